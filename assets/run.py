"""The jobs that build and record, as `wiki build`, the daemon and the UI run them."""

from collections.abc import Callable, Collection
from contextlib import closing, nullcontext, suppress
from dataclasses import asdict
from typing import Any, Literal

import dagster as dg
import msgspec

from assets import current_project
from assets.instance import DiscardedStorageError, open_instance
from assets.internals import log_events
from assets.recording import WIKI, record
from assets.workers import workers_for
from checks.acceptance import AcceptanceChecks
from checks.health.examination import summarise
from wiki_build.errors import WikiError
from wiki_build.learning.exports.refreshing import refresh_bundles
from wiki_build.pipeline.assets import mark_unrecorded, problems_of
from wiki_build.pipeline.report import NoProgress, Progress, Report
from wiki_build.pipeline.steps import run_pipeline
from wiki_build.pipeline.survey import (
    Occasion,
    Request,
    Survey,
    ease_next_look,
    look_first,
    take_survey,
)
from wiki_build.project import Project
from wiki_build.schedule.turns import taking_turn
from wiki_build.store.ledger import Ledger, open_ledger
from wiki_build.store.lock import writer_lock
from wiki_build.store.records import Generation

# The health counts read every page, so a small edit to a large wiki goes without them. In pages,
# in all and for each that was written.
_ALWAYS_EXAMINED, _MOST_EXAMINED_EACH = 300, 10
_MOST_PROBLEMS = 20
# On a run that the daemon started: the name of its schedule.
JOB_TAG = "wiki/job"
# On a run that holds the writer's lock from start to end.
IN_PROCESS_TAG = "wiki/in-process"
_UNFINISHED = ("QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING")
_SILENT = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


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
        options = config.model_dump() | {"outdated": config.outdated or None}
        # So that it shows as running, and as failed if the build breaks off.
        log_events(context, [WIKI])
        work(context, msgspec.convert(options, Request))

    @dg.job(executor_def=dg.in_process_executor, resource_defs={"io_manager": dg.mem_io_manager})
    def build() -> None:
        """Build what has changed, as `wiki build` does."""
        build_wiki()

    return build


def _build(
    project: Project,
    ledger: Ledger,
    request: Request,
    progress: Progress | None = None,
    survey: Survey | None = None,
) -> Report:
    """The caller holds the writer's lock."""
    with closing(workers_for(project.settings.workers)) as workers:
        checks = AcceptanceChecks()
        report = run_pipeline(project, ledger, request, checks, progress, workers, survey)
    refresh_bundles(project, report)
    return report


def build_in_turn(
    context: dg.OpExecutionContext, request: Request, chosen: Collection[str] = ()
) -> None:
    """For a run from the daemon or the UI. The `chosen` items are recorded even if unchanged."""
    # Here, since `wiki build` need not load the other jobs.
    from wiki_build.schedule.jobs import build_outcome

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
                report = _build(project, ledger, request)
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
    _fail_on_problems(published)


def _fail_on_problems(published: Generation) -> None:
    if lines := [f"{problem.path} {problem.reason}" for problem in problems_of(published)]:
        if len(lines) > _MOST_PROBLEMS:
            lines[_MOST_PROBLEMS:] = [f"There are {len(lines)} problems in all."]
        raise PublishedWithProblems("\n".join(lines), allow_retries=False)


@dg.op
def record_watched_builds(context: dg.OpExecutionContext) -> None:
    project = current_project()
    with open_ledger(project.ledger_file, write=True) as ledger:
        _fail_on_problems(record(context, project, ledger))


@dg.job(name="record", executor_def=dg.in_process_executor)
def record_job() -> None:
    """Record what the watcher has built."""
    record_watched_builds()


def run_config(request: Request) -> dict[str, Any]:
    options = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(request).items()}
    options["outdated"] = request.outdated or ""
    return {"ops": {"build_wiki": {"config": options}}}


def unfinished_runs(instance: dg.DagsterInstance, tag: str) -> list[dg.DagsterRun]:
    statuses = [dg.DagsterRunStatus[status] for status in _UNFINISHED]
    return [run for run in instance.get_runs(dg.RunsFilter(statuses=statuses)) if tag in run.tags]


def fail_abandoned_runs(instance: dg.DagsterInstance, tag: str) -> None:
    """For a caller who knows that none with that tag can be alive."""
    for run in unfinished_runs(instance, tag):
        instance.report_run_failed(run, "Its process was killed.")


def is_cancelled(instance: dg.DagsterInstance, run: str) -> bool:
    """From the UI. The end of `wiki up` interrupts a run without that."""
    found = instance.get_run_by_id(run)
    return found is not None and found.status == dg.DagsterRunStatus.CANCELING


def run_build(
    project: Project, request: Request, progress: Progress | None = None, *, wait: bool = True
) -> Report:
    progress = progress or NoProgress()
    with writer_lock(project.state, wait=wait, on_wait=progress.stage):
        # While we waited, the settings may have changed, or the other build done our work.
        project = Project.open(project.root, project.clock)
        with open_ledger(project.ledger_file) as ledger, ledger.transaction():
            survey = take_survey(project, ledger, request)
        if idle := look_first(project, request, survey).idle:
            return idle
        with open_ledger(project.ledger_file, write=True) as ledger:
            report = _run(project, ledger, request, progress, survey)
            ease_next_look(project, ledger, report)
    pages = report.pages
    if pages.total <= max(_ALWAYS_EXAMINED, _MOST_EXAMINED_EACH * len(pages.written)):
        report.health = summarise(project)
    return report


def _run(
    project: Project, ledger: Ledger, request: Request, progress: Progress, survey: Survey
) -> Report:
    reports: list[Report] = []

    def work(context: dg.OpExecutionContext, request: Request) -> None:
        reports.append(_build(project, ledger, request, progress, survey))
        _fail_on_problems(record(context, project, ledger, reports[0], progress))

    def run() -> None:
        # The report tells of those problems.
        with open_instance(project, ledger) as instance, suppress(PublishedWithProblems):
            fail_abandoned_runs(instance, IN_PROCESS_TAG)
            config, tags = run_config(request) | _SILENT, {IN_PROCESS_TAG: "true"}
            try:
                build_job(work).execute_in_process(config, instance, tags=tags)
            except dg.DagsterExecutionInterruptedError as error:
                raise KeyboardInterrupt from error

    try:
        run()
    except DiscardedStorageError:
        # If the wiki was published, the second run only records it.
        run()
    return reports[0]
