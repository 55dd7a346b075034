"""Running the build job in this process, as `wiki build` does."""

from contextlib import suppress

import dagster as dg

from assets.instance import DiscardedStorageError, open_instance
from assets.job import PublishedWithProblems, build_in_step, build_job, fail_on_problems
from assets.recording import record
from assets.requests import IN_PROCESS_TAG, fail_abandoned_runs, run_config
from checks.health.summary import summarise
from wiki_build.build.first_look import ease_next_look, report_if_idle
from wiki_build.build.progress import NoProgress, Progress
from wiki_build.build.report import Report
from wiki_build.build.survey import Request
from wiki_build.ledger.lock import writer_lock
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.project import Project

_SILENT = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_build(
    project: Project, request: Request, progress: Progress | None = None, *, wait: bool = True
) -> Report:
    progress = progress or NoProgress()
    with writer_lock(project.state, wait=wait, on_wait=progress.stage):
        # While we waited, the settings may have changed, or the other build done our work.
        project = Project.open(project.root, project.clock)
        if idle := report_if_idle(project, request):
            return idle
        with open_ledger(project.ledger_file, write=True) as ledger:
            reports: list[Report] = []
            try:
                _run(project, ledger, request, progress, reports)
            except DiscardedStorageError:
                # If the wiki was published, the second run only records it.
                _run(project, ledger, request, progress, reports)
            report = reports[0]
            ease_next_look(project, ledger, report)
    report.health = summarise(project)
    return report


def _run(
    project: Project, ledger: Ledger, request: Request, progress: Progress, reports: list[Report]
) -> None:
    def work(context: dg.OpExecutionContext, request: Request) -> None:
        reports.append(build_in_step(project, ledger, request, progress))
        fail_on_problems(record(context, project, ledger, reports[0], progress))

    # The report tells of those problems.
    with open_instance(project, ledger) as instance, suppress(PublishedWithProblems):
        fail_abandoned_runs(instance, IN_PROCESS_TAG)
        try:
            build_job(work).execute_in_process(
                run_config=run_config(request) | _SILENT,
                tags={IN_PROCESS_TAG: "true"},
                instance=instance,
            )
        except dg.DagsterExecutionInterruptedError as error:
            raise KeyboardInterrupt from error
