"""The jobs that build the wiki and record what the watcher has built."""

from collections.abc import Callable, Collection
from contextlib import closing, nullcontext
from typing import Literal

import dagster as dg

from assets import current_project
from assets.checks import problems_of
from assets.internals import log_events
from assets.keys import WIKI
from assets.recording import record
from assets.requests import JOB_TAG, is_cancelled
from assets.workers import workers_for
from checks.gate import Rules
from wiki_build.build.assets import mark_unrecorded
from wiki_build.build.pipeline import run_pipeline
from wiki_build.build.progress import Progress
from wiki_build.build.report import Report
from wiki_build.build.survey import Occasion, Request
from wiki_build.errors import WikiError
from wiki_build.learning.exports.refreshing import refresh_bundles
from wiki_build.ledger.lock import writer_lock
from wiki_build.ledger.records import Generation
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.project import Project
from wiki_build.unattended.jobs import build_outcome
from wiki_build.unattended.turns import taking_turn

_MOST_PROBLEMS = 20


class PublishedWithProblems(dg.Failure):
    """The build ran to its end, but a source or a check failed, or a page is held."""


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


def build_job(work: Callable[[dg.OpExecutionContext, Request], None]) -> dg.JobDefinition:
    @dg.op
    def build_wiki(context: dg.OpExecutionContext, config: BuildConfig) -> None:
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
        # So that it shows as running, and as failed if the build breaks off.
        log_events(context, [WIKI])
        work(context, request)

    @dg.job(executor_def=dg.in_process_executor, resource_defs={"io_manager": dg.mem_io_manager})
    def build() -> None:
        """Build what has changed, as `wiki build` does."""
        build_wiki()

    return build


def build_in_step(
    project: Project,
    ledger: Ledger,
    request: Request,
    progress: Progress | None = None,
) -> Report:
    """The caller holds the writer's lock."""
    with closing(workers_for(project.settings.workers)) as workers:
        report = run_pipeline(project, ledger, request, Rules(), progress, workers)
    refresh_bundles(project, report)
    return report


def build_in_turn(
    context: dg.OpExecutionContext, request: Request, chosen: Collection[str] = ()
) -> None:
    """For a run from the daemon or the UI. The `chosen` items are recorded even if unchanged."""
    project, name = current_project(), context.run.tags.get(JOB_TAG)
    try:
        with (
            nullcontext() if name is None else taking_turn(project, name) as turn,
            writer_lock(project.state, on_wait=context.log.info),
            open_ledger(project.ledger_file, write=True) as ledger,
        ):
            try:
                # While it waited, the settings may have changed.
                project = current_project()
                report = build_in_step(project, ledger, request)
                mark_unrecorded(ledger, chosen, "it was rebuilt from the UI")
                published = record(context, project, ledger, report)
            finally:
                if turn:
                    turn.is_cancelled = is_cancelled(context.instance, context.run.run_id)
            if turn:
                turn.outcome = build_outcome(project, turn, report)
    except WikiError as error:
        raise dg.Failure(str(error)) from error
    # After the turn: a failed source climbs the ladder by itself, and the job need not.
    fail_on_problems(published)


def fail_on_problems(published: Generation) -> None:
    if lines := [f"{problem.path} {problem.reason}" for problem in problems_of(published)]:
        if len(lines) > _MOST_PROBLEMS:
            lines[_MOST_PROBLEMS:] = [f"There are {len(lines)} problems in all."]
        raise PublishedWithProblems("\n".join(lines), allow_retries=False)


@dg.op
def record_watched_builds(context: dg.OpExecutionContext) -> None:
    project = current_project()
    with open_ledger(project.ledger_file, write=True) as ledger:
        fail_on_problems(record(context, project, ledger))


@dg.job(name="record", executor_def=dg.in_process_executor)
def record_job() -> None:
    """Record what the watcher has built."""
    record_watched_builds()
