"""Running the build job in this process, as `wiki build` does."""

import dagster as dg

from assets.instance import open_instance
from assets.job import definitions
from assets.session import Session
from checks.health.summary import summarise
from wiki_build.build.progress import NoProgress, Progress
from wiki_build.build.report import Report
from wiki_build.build.survey import Request, report_if_idle
from wiki_build.ledger.lock import writer_lock
from wiki_build.ledger.store import open_ledger
from wiki_build.project import Project


def run_build(
    project: Project, request: Request, progress: Progress | None = None, *, wait: bool = True
) -> Report:
    progress = progress or NoProgress()
    with writer_lock(project.state, wait=wait, on_wait=progress.stage):
        # While we waited, the settings may have changed, or the other build done our work.
        project = Project.open(project.root, project.clock)
        if idle := report_if_idle(project, request):
            return idle
        with (
            open_ledger(project.ledger_file, write=True) as ledger,
            open_instance(project, ledger) as instance,
        ):
            session = Session(project, ledger, progress)
            options = {
                "targets": list(request.targets),
                "force": request.force,
                "allow_empty": request.allow_empty,
                "outdated": request.outdated or "",
                "leave_changes": request.leave_changes,
                "asks_about": list(request.asks_about),
                "occasion": request.occasion,
                "schedule": request.schedule,
            }
            try:
                definitions(session).resolve_job_def("build").execute_in_process(
                    run_config={
                        "ops": {"wiki": {"ops": {"find_changes": {"config": options}}}},
                        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
                    },
                    instance=instance,
                )
            except dg.DagsterExecutionInterruptedError as error:
                raise KeyboardInterrupt from error
    assert session.report is not None
    session.report.health = summarise(project)
    return session.report
