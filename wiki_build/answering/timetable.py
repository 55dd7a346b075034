"""When schedules tick, and when one is overdue. Times are in seconds since the epoch."""

from datetime import datetime
from zoneinfo import ZoneInfo

from wiki_build.settings.schedules import Schedule
from wiki_build.store import retries
from wiki_build.store.records import JobRecord, QueueEntry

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
