"""The stages in order. `assets/` runs the same functions as the steps of a Dagster job."""

from collections.abc import Iterable, Mapping
from functools import partial

from wiki_build.build.adopting import adopt_edits
from wiki_build.build.changes import file_changes, make_report
from wiki_build.build.compose import compose_pages
from wiki_build.build.embed import (
    Encoder,
    Encoding,
    embed_pages,
    encode_shard,
    keep_vectors,
    plan_encoding,
)
from wiki_build.build.extract import accept_documents, plan_readings, read_shard
from wiki_build.build.feedback import take_in_feedback
from wiki_build.build.first_look import report_if_idle
from wiki_build.build.gate import Gate
from wiki_build.build.gating import must_compose_again
from wiki_build.build.link import link_pages
from wiki_build.build.planning import plan_pages, read_with_writer
from wiki_build.build.progress import Progress
from wiki_build.build.publish import publish
from wiki_build.build.recipes import has_new_recipe
from wiki_build.build.render import render_files
from wiki_build.build.report import Report
from wiki_build.build.state import Build
from wiki_build.build.survey import Request, Survey
from wiki_build.build.workers import Workers
from wiki_build.documents.model import Document
from wiki_build.ledger.lock import writer_lock
from wiki_build.ledger.records import Problem
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.project import Project


def read(build: Build, shards: Iterable[Mapping[str, Document]]) -> None:
    adopt_edits(build)
    for documents in shards:
        accept_documents(build, documents)
    read_with_writer(build)


def compose(build: Build) -> Encoding:
    plan_pages(build)
    build.checkpoint()
    compose_pages(build)
    take_in_feedback(build)
    return plan_encoding(build)


def link(build: Build) -> None:
    embed_pages(build)
    link_pages(build)
    render_files(build)


def judge(build: Build, gate: Gate | None, encode: Encoder | None = encode_shard) -> None:
    """Until nothing is staged that must not be published. Verdicts and holds only grow."""
    while must_compose_again(build, gate):
        build.rewind()
        compose_pages(build)
        take_in_feedback(build)
        encoding = plan_encoding(build)
        if encode:
            encode(encoding, partial(keep_vectors, build))
        link(build)
    if build.writer and build.judge:
        declined = build.judge.chat.declined | build.writer.declined
        build.warnings += [Problem(build.paths[source], why) for source, why in declined.items()]


def derive(build: Build, gate: Gate | None = None) -> None:
    """Every stage but encoding and publishing, for a build that asks no model."""
    read(build, [read_shard(plan_readings(build))])
    compose(build)
    link(build)
    judge(build, gate, encode=None)


def run_stages(build: Build, gate: Gate) -> Report:
    """The caller holds the writer's lock."""
    read(build, [read_shard(plan_readings(build))])
    encode_shard(compose(build), partial(keep_vectors, build))
    link(build)
    judge(build, gate)
    return publish(build, gate)


def run_pipeline(
    project: Project,
    ledger: Ledger,
    request: Request,
    gate: Gate,
    progress: Progress | None = None,
    workers: Workers | None = None,
) -> Report:
    """One whole build. The caller holds the writer's lock."""
    workers = workers or Workers()
    build = Build(project, ledger, request, progress, relay=workers.relay)
    read(build, [read_shard(plan_readings(build, workers))])
    workers.encode(compose(build), partial(keep_vectors, build))
    link(build)
    judge(build, gate, workers.encode)
    return publish(build, gate)


def plan_build(project: Project, request: Request) -> Report:
    """What a build would do. Where text is new, the pages and the models' use are estimates."""
    if idle := report_if_idle(project, request):
        return idle
    with open_ledger(project.ledger_file, snapshot=True) as ledger:
        build = Build(project, ledger, request, approach="price")
        derive(build)
        report = make_report(build, file_changes(build))
    report.new_recipe = (
        bool(report.model.calls) and request.outdated != "keep" and has_new_recipe(project)
    )
    return report


def build_directly(
    project: Project, request: Request, gate: Gate, survey: Survey | None = None
) -> Report:
    """A build in this process, without Dagster. The next run there records what it changed."""
    with writer_lock(project.state), open_ledger(project.ledger_file, write=True) as ledger:
        return run_stages(Build(project, ledger, request, survey=survey), gate)
