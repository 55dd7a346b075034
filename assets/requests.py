"""How a run is told what to do, and how it is found again."""

from dataclasses import asdict
from typing import Any

import dagster as dg

from wiki_build.build.survey import Request

# On a run that the daemon started: the name of its schedule.
JOB_TAG = "wiki/job"
# On a run that holds the writer's lock from start to end.
IN_PROCESS_TAG = "wiki/in-process"
_UNFINISHED = ("QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING")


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
