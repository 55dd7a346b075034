"""The one job that does every build: stages that fan out and gather, then publishing."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any, Literal

import dagster as dg

from assets.checks import SPECS, check_results
from assets.recording import record_assets
from assets.session import Session
from assets.workers.crew import Crew
from checks.gate import Rules
from wiki_build.build import pipeline
from wiki_build.build.embed import Encoding, keep_vectors
from wiki_build.build.extract import plan_readings
from wiki_build.build.publish import publish
from wiki_build.build.survey import Occasion, Request
from wiki_build.learning.exports.refreshing import refresh_bundles

# A step costs several events, so shards are few and large.
_SOURCES_PER_SHARD = 200
_TEXTS_PER_SHARD = 20_000
_DESCRIPTION = "The whole wiki. Materialize it to build what has changed."
_AFTER = {"after": dg.In(dg.Nothing)}


class BuildConfig(dg.Config):
    """The options of `wiki build`."""

    targets: list[str] = []  # noqa: RUF012 (Dagster's models copy their defaults)
    force: bool = False
    allow_empty: bool = False
    outdated: Literal["", "keep", "redo"] = ""
    leave_changes: bool = False
    asks_about: list[str] = []  # noqa: RUF012
    occasion: Occasion = "person"
    schedule: str = ""


@dg.op(out=dg.DynamicOut())
def find_changes(
    config: BuildConfig, session: dg.ResourceParam[Session], crew: dg.ResourceParam[Crew]
) -> Iterator[Any]:
    request = Request(
        tuple(config.targets),
        config.force,
        config.allow_empty,
        config.outdated or None,
        config.leave_changes,
        tuple(config.asks_about),
        config.occasion,
        config.schedule,
    )
    readings = plan_readings(session.begin(request, crew.relay))
    for start in range(0, len(readings), _SOURCES_PER_SHARD):
        yield dg.DynamicOutput(readings[start : start + _SOURCES_PER_SHARD], str(start))


@dg.op
def read_sources(
    readings: list[Any], session: dg.ResourceParam[Session], crew: dg.ResourceParam[Crew]
) -> dict[str, Any]:
    return crew.read(readings, session.progress.advance)


@dg.op
def extract_claims(shards: list[Any], session: dg.ResourceParam[Session]) -> None:
    pipeline.read(session.build, shards)


@dg.op(ins=_AFTER, out=dg.DynamicOut())
def compose_pages(session: dg.ResourceParam[Session]) -> Iterator[Any]:
    encoding = pipeline.compose(session.build)
    texts = list(encoding.texts.items())
    for start in range(0, len(texts), _TEXTS_PER_SHARD):
        shard = Encoding(encoding.model, dict(texts[start : start + _TEXTS_PER_SHARD]))
        yield dg.DynamicOutput(shard, str(start))


@dg.op
def embed_passages(
    encoding: Encoding, session: dg.ResourceParam[Session], crew: dg.ResourceParam[Crew]
) -> int:
    crew.encode(encoding, partial(keep_vectors, session.build))
    return len(encoding.texts)


@dg.op
def link_pages(
    context: dg.OpExecutionContext, embedded: list[int], session: dg.ResourceParam[Session]
) -> None:
    pipeline.link(session.build)
    context.add_output_metadata({"passages embedded": sum(embedded)})


@dg.op(ins=_AFTER)
def judge_pages(session: dg.ResourceParam[Session], crew: dg.ResourceParam[Crew]) -> None:
    pipeline.judge(session.build, Rules(), crew.encode)
    crew.dismiss()


@dg.op(ins=_AFTER)
def publish_wiki(session: dg.ResourceParam[Session]) -> None:
    session.report = publish(session.build, Rules())
    refresh_bundles(session.project, session.report)


@dg.op(
    ins=_AFTER,
    out={"result": dg.Out(), **{spec.get_python_identifier(): dg.Out() for spec in SPECS}},
)
def record_items(
    context: dg.OpExecutionContext, session: dg.ResourceParam[Session]
) -> Iterator[Any]:
    """Last, because events are slow and the wiki should not wait for them."""
    record_assets(context, session.build)
    report, generation = session.report, session.build.ledger.published()
    assert report is not None
    problems = {problem.path: problem.reason for problem in (*generation.failed, *generation.held)}
    for path, reason in problems.items():
        context.log.error("%s %s", path, reason)
    metadata: dict[str, Any] = {
        "generation": generation.number,
        "pages": report.pages.total,
        "pages written": len(report.pages.written),
        "pages removed": len(report.pages.removed),
        "passages embedded": report.embedded,
        "model calls": report.model.calls,
        "model tokens": report.model.tokens,
        "model cost": report.model.cost,
        "failed or held": dg.MetadataValue.json(dict(problems)),
    }
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        output = dg.Output(None, data_version=dg.DataVersion(generation.outputs), metadata=metadata)
    yield output
    yield from check_results(report)


@dg.graph_multi_asset(
    outs={"result": dg.AssetOut(key="wiki", group_name="wiki", description=_DESCRIPTION)},
    check_specs=SPECS,
)
def wiki() -> Any:
    encodings = compose_pages(extract_claims(find_changes().map(read_sources).collect()))
    staged = link_pages(encodings.map(embed_passages).collect())
    return record_items(publish_wiki(judge_pages(staged)))._asdict()


build_job = dg.define_asset_job(
    "build",
    selection=[wiki],
    executor_def=dg.in_process_executor,
    description="Build what has changed, as `wiki build` does.",
)


@dg.resource(required_resource_keys={"session"})
def build_crew(context: dg.InitResourceContext) -> Iterator[Crew]:
    """A resource, so that the workers are let go however the run ends."""
    assert context.instance and context.run
    project = context.resources.session.project
    with closing(Crew(project, context.instance, context.run.run_id)) as crew:
        yield crew


def definitions(session: object) -> dg.Definitions:
    return dg.Definitions(
        assets=[wiki],
        jobs=[build_job],
        executor=dg.in_process_executor,
        resources={"session": session, "crew": build_crew, "io_manager": dg.mem_io_manager},
    )
