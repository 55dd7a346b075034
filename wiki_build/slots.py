"""The times that a schedule's cron line stands for, in seconds since the epoch."""

from datetime import datetime
from zoneinfo import ZoneInfo

from wiki_build.ledger.records import JobRecord
from wiki_build.settings.unattended import Schedule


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
