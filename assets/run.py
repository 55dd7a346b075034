"""Running the build job in this process, as `wiki build` does."""

import dagster as dg

from assets.instance import DiscardedStorageError, open_instance
from assets.job import definitions
from assets.requests import IN_PROCESS_TAG, fail_abandoned_runs, run_config
from assets.session import Session
from checks.health.summary import summarise
from wiki_build.build.first_look import ease_next_look, report_if_idle
from wiki_build.build.progress import NoProgress, Progress
from wiki_build.build.report import Report
from wiki_build.build.survey import Request
from wiki_build.ledger.lock import writer_lock
from wiki_build.ledger.store import open_ledger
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
            session = Session(project, ledger, progress)
            try:
                _run(session, request)
            except DiscardedStorageError:
                # If the wiki was published, the second run only records it.
                published = session.report
                _run(session, request)
                session.report = published or session.report
            assert session.report is not None
            ease_next_look(project, ledger, session.report)
    session.report.health = summarise(project)
    return session.report


def _run(session: Session, request: Request) -> None:
    with open_instance(session.project, session.ledger) as instance:
        fail_abandoned_runs(instance, IN_PROCESS_TAG)
        try:
            definitions(session).resolve_job_def("build").execute_in_process(
                run_config=run_config(request) | _SILENT,
                tags={IN_PROCESS_TAG: "true"},
                instance=instance,
            )
        except dg.DagsterExecutionInterruptedError as error:
            raise KeyboardInterrupt from error
