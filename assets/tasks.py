"""A job for each schedule that is not a build. None holds up a build while it reads."""

from collections.abc import Callable

import dagster as dg

from assets import current_project
from assets.keys import plain_name
from assets.requests import is_cancelled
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
