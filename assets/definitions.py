"""The code location of the jobs, schedules and sensors. What is due is decided in `wiki_build`."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import dagster as dg

from assets import current_project
from assets.keys import plain_name
from assets.recording import is_behind
from assets.run import JOB_TAG, build_in_turn, build_job, record_job, run_config, unfinished_runs
from assets.tasks import health_job, task_job
from wiki_build.errors import WikiError
from wiki_build.ledger.lock import is_building
from wiki_build.ledger.store import open_ledger
from wiki_build.project import Project
from wiki_build.settings.table import seconds
from wiki_build.settings.unattended import Schedule
from wiki_build.slots import zone_of
from wiki_build.text.markup import code_span
from wiki_build.unattended.agenda import due_jobs, missed_schedules, request_for
from wiki_build.unattended.changes import ON_CHANGE, change_to_build
from wiki_build.unattended.windows import tick

# In seconds: what a schedule has to start its own run, before the sensor does it.
_HEAD_START = 90
_RECORDING = "(recording)"
_BUILD = build_job(build_in_turn)
Requests = Iterator[dg.RunRequest | dg.SkipReason]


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
