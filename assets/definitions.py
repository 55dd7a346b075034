"""The code location that builds. It stays small however large the wiki grows."""

import re
from collections.abc import Iterator
from contextlib import nullcontext

import dagster as dg

from assets import current_project
from assets.health import health_job
from assets.job import definitions
from assets.requests import JOB_TAG, is_cancelled
from assets.scheduling import scheduling
from assets.session import Session
from wiki_build.ledger.lock import writer_lock
from wiki_build.ledger.store import open_ledger
from wiki_build.unattended.jobs import build_outcome
from wiki_build.unattended.turns import taking_turn


@dg.resource
def project_session(context: dg.InitResourceContext) -> Iterator[Session]:
    assert context.run and context.log and context.instance
    project, name = current_project(), context.run.tags.get(JOB_TAG)
    with (
        nullcontext() if name is None else taking_turn(project, name) as turn,
        writer_lock(project.state, on_wait=context.log.info),
        open_ledger(project.ledger_file, write=True) as ledger,
    ):
        # While it waited, the settings may have changed.
        session = Session(current_project(), ledger)
        try:
            yield session
        finally:
            if turn and session.report:
                turn.outcome = build_outcome(project, turn, session.report)
            elif turn:
                turn.is_cancelled = is_cancelled(context.instance, context.run.run_id)
                turn.failure = _failure_of(context.instance, context.run.run_id) or turn.failure


def _failure_of(instance: dg.DagsterInstance, run: str) -> str:
    """A resource is not told that a step has failed."""
    for entry in instance.all_logs(run, of_type=dg.DagsterEventType.STEP_FAILURE):
        if error := entry.get_dagster_event().step_failure_data.error:
            return re.sub(
                r"^(wiki_build|dagster)[\w.]*: ", "", (error.cause or error).message
            ).strip()
    return ""


@dg.definitions
def defs() -> dg.Definitions:
    return dg.Definitions.merge(
        definitions(project_session),
        dg.Definitions(jobs=[health_job]),
        scheduling(current_project().settings.schedules),
    )
