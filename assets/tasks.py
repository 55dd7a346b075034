"""The jobs that are not builds. None holds up a build while it reads."""

from collections.abc import Callable
from typing import Any

import dagster as dg
import msgspec

from assets import current_project
from assets.keys import plain_name
from assets.run import is_cancelled
from checks.health.examination import examine
from checks.health.findings import KINDS
from checks.health.html import write_report
from checks.health.scheduled import examine_on_schedule
from wiki_build.errors import WikiError
from wiki_build.project import Project
from wiki_build.settings.unattended import Schedule
from wiki_build.unattended.jobs import ask_standing_question, run_script
from wiki_build.unattended.mining import mine_on_schedule
from wiki_build.unattended.refreshing import refresh_on_schedule
from wiki_build.unattended.turns import Outcome, Turn, taking_turn

_WORK: dict[str, Callable[[Project, Turn], Outcome]] = {
    "health": examine_on_schedule,
    "refresh": refresh_on_schedule,
    "ask": ask_standing_question,
    "script": run_script,
    "mine": mine_on_schedule,
}
_MOST_SHOWN = 2000
# An event is no place for thousands of rows, and the report has them all.
_MOST_FINDINGS = 50


def task_job(name: str, schedule: Schedule) -> dg.JobDefinition:
    job_name = f"{schedule.job}_{plain_name(name)}"

    @dg.op(name=f"run_{job_name}")
    def work(context: dg.OpExecutionContext) -> None:
        try:
            project = current_project()
            if (now := project.settings.schedules.get(name)) is None or now.job not in _WORK:
                raise WikiError(f"wiki.toml no longer has a {schedule.job} job called {name}.")
            with taking_turn(project, name) as turn:
                try:
                    turn.outcome = outcome = _WORK[now.job](project, turn)
                finally:
                    turn.is_cancelled = is_cancelled(context.instance, context.run.run_id)
        except WikiError as error:
            raise dg.Failure(str(error)) from error
        context.add_output_metadata(
            {"output": outcome.output[:_MOST_SHOWN], "is news": outcome.news is not None}
        )

    @dg.job(name=job_name, executor_def=dg.in_process_executor)
    def job() -> None:
        work()

    return job


@dg.op
def examine_wiki(context: dg.OpExecutionContext) -> None:
    """Fails if the wiki has a fault, as `wiki health` does. Advice alone is a success."""
    try:
        project = current_project()
        health = examine(project)
        write_report(project, health)
    except WikiError as error:
        raise dg.Failure(str(error)) from error
    rows = msgspec.json.decode(msgspec.json.encode(health.findings))
    shown = {kind: [row for row in rows if row["kind"] == kind] for kind in health.counts}
    metadata: dict[str, Any] = {
        **{about.several: health.counts.get(kind, 0) for kind, about in KINDS.items()},
        "findings": dg.MetadataValue.json({k: v[:_MOST_FINDINGS] for k, v in shown.items()}),
        "report": dg.MetadataValue.path(project.root / health.report),
    }
    if not health.ok:
        raise dg.Failure(health.verdict, metadata)
    context.add_output_metadata(metadata)


@dg.job(
    name="health",
    executor_def=dg.in_process_executor,
    description="Find faults and give advice, as `wiki health` does.",
)
def health_job() -> None:
    examine_wiki()
