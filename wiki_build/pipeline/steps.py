"""The steps of a build, in order.

The rules derive all that can be derived. The steps between them do what no rule may: read files,
ask models, encode text and give names. Each hands the outcome to the rules as inputs.
"""

from dataclasses import replace

from wiki_build.pipeline.adopting import adopt_edits
from wiki_build.pipeline.asking import compose_topics, plan_pages
from wiki_build.pipeline.changes import file_changes, make_report
from wiki_build.pipeline.checking import Checker, hear_judge, inspected
from wiki_build.pipeline.consulting import has_new_recipe
from wiki_build.pipeline.draft import Draft, Edits, Hold, Sources, render_files, render_manifest
from wiki_build.pipeline.embedding import Encoder, embed_pages
from wiki_build.pipeline.feedback import take_in_feedback
from wiki_build.pipeline.holding import further_holds
from wiki_build.pipeline.keeping_edits import follow_edits
from wiki_build.pipeline.linking import link_pages
from wiki_build.pipeline.naming import date_pages, name_pages
from wiki_build.pipeline.overview import place_pages
from wiki_build.pipeline.providing import presume, provide_start
from wiki_build.pipeline.publish import publish
from wiki_build.pipeline.reading import read_sources
from wiki_build.pipeline.report import Progress, Report
from wiki_build.pipeline.state import Build, begin_build
from wiki_build.pipeline.survey import Request, Survey, report_if_idle
from wiki_build.pipeline.workers import Workers
from wiki_build.project import Project
from wiki_build.store.ledger import Ledger, open_ledger
from wiki_build.store.lock import writer_lock
from wiki_build.store.records import Problem


def derive(build: Build, checker: Checker | None = None, workers: Workers | None = None) -> Draft:
    """Without `workers` no text is encoded, and without a `checker` nothing is checked."""
    provide_start(build)
    sources = read_sources(build, workers or Workers())
    edits = adopt_edits(build)
    sources, foreseen = plan_pages(build, sources)
    encoder = Encoder(workers.encode if workers else None, foreseen)
    holds: dict[str, Hold] = {}
    named: set[str] = set()
    # Until nothing is in the draft that must not be published. Verdicts and holds only grow.
    while True:
        draft = _draft(build, sources, edits, holds, named, encoder)
        if follow_edits(draft):
            continue
        draft = inspected(draft, checker)
        if hear_judge(draft):
            continue
        if not (more := further_holds(draft)):
            break
        holds = holds | more
    if not (build.writer and build.writer.approach == "price"):
        presume(build, False)
    build.db.update()
    return replace(draft, warnings=[*draft.warnings, *edits.warnings, *_declined(build)])


def _draft(
    build: Build,
    sources: Sources,
    edits: Edits,
    holds: dict[str, Hold],
    named: set[str],
    encoder: Encoder,
) -> Draft:
    """`named` gathers the families whose pages have been named in this build."""
    naming = name_pages(build, sources, edits, holds, named)
    compose_topics(build, sources)
    pages = date_pages(build, naming.pages)
    feedback, bad_records = take_in_feedback(build, pages)
    embedding = embed_pages(build, pages, encoder)
    probes, unlinked = link_pages(build, sources)
    pages = place_pages(naming, pages)
    manifest, losses = render_manifest(build, sources)
    files, figures, of_pages = render_files(build, manifest)
    warnings = [*sources.warnings, *naming.warnings, *bad_records, *embedding.warnings, *of_pages]
    return Draft(
        build=build,
        sources=sources,
        edits=edits,
        holds=holds,
        pages=pages,
        withheld=naming.withheld,
        feedback=feedback,
        model=embedding.model,
        chosen_model=embedding.chosen_model,
        embedded=frozenset(encoder.missing),
        files=files,
        figures=figures,
        probes=probes,
        skipped=[*sources.skipped, *unlinked],
        warnings=warnings,
        losses=losses,
    )


def _declined(build: Build) -> list[Problem]:
    declined = (
        build.judge.chat.declined | build.writer.declined if build.writer and build.judge else {}
    )
    return [Problem(build.path_of(source), why) for source, why in declined.items()]


def run_pipeline(
    project: Project,
    ledger: Ledger,
    request: Request,
    checker: Checker,
    progress: Progress | None = None,
    workers: Workers | None = None,
    survey: Survey | None = None,
) -> Report:
    """One whole build. The caller holds the writer's lock."""
    workers = workers or Workers()
    build = begin_build(project, ledger, request, progress, relay=workers.relay, survey=survey)
    return publish(derive(build, checker, workers), checker)


def plan_build(project: Project, request: Request) -> Report:
    """What a build would do. Where text is new, the pages and the models' use are estimates."""
    if idle := report_if_idle(project, request):
        return idle
    with open_ledger(project.ledger_file, snapshot=True) as ledger:
        draft = derive(begin_build(project, ledger, request, approach="price"))
        report = make_report(draft, file_changes(draft))
    report.new_recipe = (
        bool(report.model.calls) and request.outdated != "keep" and has_new_recipe(project)
    )
    return report


def build_directly(
    project: Project,
    request: Request,
    checker: Checker,
    survey: Survey | None = None,
    progress: Progress | None = None,
) -> Report:
    """A build in this process, without Dagster. The next run there records what it changed."""
    with writer_lock(project.state), open_ledger(project.ledger_file, write=True) as ledger:
        return run_pipeline(project, ledger, request, checker, progress, survey=survey)
