"""The times that schedules stand for, and the queue and the jobs as `wiki status` shows them.

A cron line's times are in seconds since the epoch.
"""

from datetime import datetime
from zoneinfo import ZoneInfo

from msgspec import Struct

from wiki_build.project import Project
from wiki_build.settings.schedules import Schedule
from wiki_build.store import retries
from wiki_build.store.ledger import Ledger
from wiki_build.store.records import JobRecord, QueueEntry, QueueState

# In seconds.
OVERDUE_AFTER = 900


def zone_of(schedule: Schedule) -> ZoneInfo:
    import tzlocal

    try:
        return ZoneInfo(schedule.timezone or tzlocal.get_localzone_name() or "UTC")
    except (LookupError, ValueError, OSError):  # As when TZ holds a rule, and not a name.
        return ZoneInfo("UTC")


def slot_after(schedule: Schedule, time: float) -> float:
    return _nearest(schedule, int(time), reverse=False)


def latest_slot(schedule: Schedule, now: float) -> float:
    return _nearest(schedule, int(now) + 1, reverse=True)


def timing_of(schedule: Schedule) -> str:
    return f"{schedule.cron_fields} {schedule.timezone}".strip()


def last_served(schedule: Schedule, record: JobRecord) -> float | None:
    """None if its times are new, so that it has missed nothing."""
    return record.slot if schedule.cron and record.cron == timing_of(schedule) else None


def _nearest(schedule: Schedule, time: int, *, reverse: bool) -> float:
    from cronsim import CronSim

    start = datetime.fromtimestamp(time, zone_of(schedule))
    return next(CronSim(schedule.cron_fields, start, reverse=reverse)).timestamp()


class Waiting(Struct):
    # A source's path; or else "schedule NAME", "the build" or "the webhook".
    path: str
    state: QueueState
    reason: str
    tries: int
    next_try: str | None
    guard: str | None


class Job(Struct):
    name: str
    job: str
    # Its cron line and zone, or the schedule that it follows.
    when: str
    last_tick: str | None
    last_success: str | None
    next_tick: str | None
    overdue: bool


def queue_of(project: Project, ledger: Ledger) -> list[Waiting]:
    now = project.clock().timestamp()
    entries = {key: retries.as_of(entry, now) for key, entry in ledger.queue.all().items()}
    return [
        Waiting(subject_of(key), e.state, e.reason, e.tries, _time(e.next_try), _time(e.guard))
        for key, e in entries.items()
    ]


def jobs_of(project: Project, ledger: Ledger) -> list[Job]:
    now, jobs = project.clock().timestamp(), []
    for name, schedule in project.settings.schedules.items():
        record, entry = ledger.jobs.get(name) or JobRecord(), ledger.queue.get(retries.JOB + name)
        when = f"{schedule.cron} {schedule.timezone}".strip() or f"after {schedule.after}"
        next_tick = slot_after(schedule, now) if schedule.cron else None
        times = _time(record.last_tick), _time(record.last_success), _time(next_tick)
        is_overdue = overdue_since(schedule, record, entry, now, 0) is not None
        jobs.append(Job(name, schedule.job, when, *times, is_overdue))
    return jobs


def subject_of(key: str) -> str:
    if key.startswith(retries.SOURCE):
        return key.removeprefix(retries.SOURCE)
    names = {retries.NEWS: "the webhook", retries.JOB: "the build"}
    return names.get(key) or f"schedule {key.removeprefix(retries.JOB)}"


def overdue_since(
    schedule: Schedule,
    record: JobRecord,
    entry: QueueEntry | None,
    now: float,
    awake_since: float,
) -> float | None:
    """The time by which it should have ticked, started or ended, if that is well past."""
    expected = []
    if (served := last_served(schedule, record)) is not None:
        expected.append(slot_after(schedule, served))
    if entry and (time := entry.guard if entry.state == "running" else entry.next_try):
        expected.append(time)
    late = [time for time in expected if now - max(time, awake_since) >= OVERDUE_AFTER]
    return min(late, default=None)


def _time(time: float | None) -> str | None:
    if time is None:
        return None
    return datetime.fromtimestamp(time).astimezone().isoformat(timespec="seconds")
