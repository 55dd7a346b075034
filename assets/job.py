"""The one job that does every build: stages that fan out and gather, then publishing."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from typing import Any, Literal

import dagster as dg

from assets.checks import SPECS, check_results
from assets.recording import record_pending
from assets.session import Session
from assets.workers.crew import Crew
from checks.gate import Rules
from wiki_build.build.pipeline import run_pipeline
from wiki_build.build.survey import Occasion, Request
from wiki_build.learning.exports.refreshing import refresh_bundles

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


@dg.op
def build_wiki(
    config: BuildConfig, session: dg.ResourceParam[Session], crew: dg.ResourceParam[Crew]
) -> None:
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
    session.report = run_pipeline(
        session.project, session.ledger, request, Rules(), session.progress, crew
    )
    crew.dismiss()
    refresh_bundles(session.project, session.report)


@dg.op(
    ins=_AFTER,
    out={"result": dg.Out(), **{spec.get_python_identifier(): dg.Out() for spec in SPECS}},
)
def record_items(
    context: dg.OpExecutionContext, session: dg.ResourceParam[Session]
) -> Iterator[Any]:
    """Last, because events are slow and the wiki should not wait for them."""
    record_pending(context, session.project, session.ledger, session.progress)
    report, generation = session.report, session.ledger.published()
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
    return record_items(build_wiki())._asdict()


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
