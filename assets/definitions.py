"""The code location of the jobs, schedules and sensors. What is due is decided in `wiki_build`."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import dagster as dg
import msgspec

from assets import current_project
from assets.recording import is_behind, plain_name
from assets.run import (
    JOB_TAG,
    build_in_turn,
    build_job,
    is_cancelled,
    record_job,
    run_config,
    unfinished_runs,
)
from checks.health.examination import examine, examine_on_schedule, write_report
from checks.health.findings import KINDS
from wiki_build.answering.timetable import zone_of
from wiki_build.errors import WikiError
from wiki_build.project import Project
from wiki_build.schedule.jobs import (
    ask_standing_question,
    mine_on_schedule,
    refresh_on_schedule,
    run_script,
)
from wiki_build.schedule.turns import (
    ON_CHANGE,
    Outcome,
    Turn,
    change_to_build,
    due_jobs,
    missed_schedules,
    request_for,
    taking_turn,
    tick,
)
from wiki_build.settings.schedules import Schedule
from wiki_build.settings.table import seconds
from wiki_build.store.ledger import open_ledger
from wiki_build.store.lock import is_building
from wiki_build.text.markup import code_span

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
# In seconds: what a schedule has to start its own run, before the sensor does it.
_HEAD_START = 90
_RECORDING = "(recording)"
_BUILD = build_job(build_in_turn)
Requests = Iterator[dg.RunRequest | dg.SkipReason]


# For the jobs that are not builds. None holds up a build while it reads.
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


@dg.definitions
def defs() -> dg.Definitions:
    schedules = current_project().settings.schedules
    jobs = {n: _BUILD if s.job == "build" else task_job(n, s) for n, s in schedules.items()}
    timed = {ON_CHANGE: _BUILD} | {n: jobs[n] for n, s in schedules.items() if s.cron}

    def work_is_due(context: dg.SensorEvaluationContext, project: Project) -> Requests:
        """Starts retries, missed ticks, and what waited for a file to lie unchanged."""
        for name in missed_schedules(project, by=_HEAD_START):
            if not _is_stopped(context.instance, name):
                tick(project, name)
        return _due_runs(context, project, timed)

    def follower(name: str) -> dg.SensorDefinition:
        about = f"Runs after {code_span(schedules[name].after)}."
        look = partial(_due_runs, jobs={name: jobs[name]})
        return _sensor(look, 5, plain_name(name), about, job=jobs[name])

    return dg.Definitions(
        jobs=[_BUILD, record_job, health_job, *(j for j in jobs.values() if j is not _BUILD)],
        schedules=[_schedule(n, s, jobs[n]) for n, s in schedules.items() if s.cron],
        sensors=[
            _sensor(work_is_due, 5, jobs=list({j.name: j for j in timed.values()}.values())),
            _sensor(sources_changed, 30, job=_BUILD),
            _sensor(builds_unrecorded, 15, job=record_job),
            *(follower(name) for name, schedule in schedules.items() if schedule.after),
        ],
    )


def _due_runs(
    context: dg.SensorEvaluationContext, project: Project, jobs: Mapping[str, dg.JobDefinition]
) -> Requests:
    busy = _busy(context.instance)
    due = [name for name in due_jobs(project) if name in jobs and name not in busy]
    yield from (_run(project, name, job_name=jobs[name].name) for name in due)
    if not due:
        yield dg.SkipReason("Nothing is due.")


def _sensor(
    look: Callable[..., Requests], interval: int, name: str = "", about: str = "", **target: Any
) -> dg.SensorDefinition:
    def evaluate(context: dg.SensorEvaluationContext) -> Requests:
        try:
            yield from look(context, current_project())
        except WikiError as error:
            yield dg.SkipReason(str(error))

    return dg.SensorDefinition(
        name or look.__name__,
        evaluation_fn=evaluate,
        description=about or look.__doc__,
        minimum_interval_seconds=interval,
        default_status=dg.DefaultSensorStatus.RUNNING,
        **target,
    )


def sources_changed(context: dg.SensorEvaluationContext, project: Project) -> Requests:
    """Builds a change that the watcher has not, once it has stood for the quiet period."""
    is_busy = is_building(project.state) or ON_CHANGE in _busy(context.instance)
    change, now = None if is_busy else change_to_build(project), project.clock().timestamp()
    state = change.state if change else ""
    before, _, since = (context.cursor or "").partition(" ")
    if state != before:
        context.update_cursor(f"{state} {now}")
    if state and state == before and now - float(since) >= seconds(project.settings.watch.quiet):
        yield _run(project, ON_CHANGE)
    else:
        yield dg.SkipReason("No change waits.")


def builds_unrecorded(context: dg.SensorEvaluationContext, project: Project) -> Requests:
    """Records what the watcher has built."""
    is_busy = is_building(project.state) or _RECORDING in _busy(context.instance)
    with open_ledger(project.ledger_file) as ledger:
        has_work = not is_busy and is_behind(context.instance, ledger)
    if has_work:
        yield dg.RunRequest(tags={JOB_TAG: _RECORDING})
    else:
        yield dg.SkipReason("Nothing waits to be recorded.")


def _schedule(name: str, schedule: Schedule, job: Any) -> dg.ScheduleDefinition:
    def evaluate(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        project = current_project()
        if not (name in project.settings.schedules and project.settings.schedules[name].cron):
            return dg.SkipReason("It is no longer in wiki.toml.")
        reason = tick(project, name, head_start=_HEAD_START)
        return dg.SkipReason(reason) if reason else _run(project, name)

    return dg.ScheduleDefinition(
        plain_name(name),
        job=job,
        cron_schedule=schedule.cron_fields,
        execution_timezone=zone_of(schedule).key,
        execution_fn=evaluate,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )


def _run(project: Project, name: str, job_name: str | None = None) -> dg.RunRequest:
    is_build = name in project.settings.build_jobs
    config = run_config(request_for(project, name)) if is_build else None
    return dg.RunRequest(job_name=job_name, run_config=config, tags={JOB_TAG: name})


def _busy(instance: dg.DagsterInstance) -> set[str]:
    return {run.tags[JOB_TAG] for run in unfinished_runs(instance, JOB_TAG)}


def _is_stopped(instance: dg.DagsterInstance, name: str) -> bool:
    """By a person, in the UI."""
    states = instance.all_instigator_state()
    return any(s.instigator_name == plain_name(name) and not s.is_running for s in states)
