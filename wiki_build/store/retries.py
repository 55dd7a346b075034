"""The retry ladder: when something that failed is tried again, and when it is given up.

Times are seconds since the epoch. Nothing here waits: an entry says when its next try is due.
"""

import math
import re
from collections.abc import Mapping
from datetime import datetime, timedelta, tzinfo

from msgspec.structs import replace

from wiki_build.settings.schedules import Retry
from wiki_build.settings.table import seconds
from wiki_build.store.records import QueueEntry

SOURCE, JOB, NEWS = "source:", "job:", "news:"
# A try that is later than this was slept through. Less is only a busy machine.
SLEPT_AFTER = 600
# Providers give the end of a limit to the minute.
_RESET_MARGIN = 60


def of_kind(queue: Mapping[str, QueueEntry], kind: str) -> dict[str, QueueEntry]:
    """By path or by name."""
    return {key.removeprefix(kind): e for key, e in queue.items() if key.startswith(kind)}


def gist_of(reason: str) -> str:
    """What makes two failures the same. What follows a colon may name a request or a time."""
    return re.sub(r"[\d.,]+", "", reason.partition(": ")[0])


def guard_after(start: float, retry: Retry, zone: tzinfo | None = None) -> float:
    if retry.guard_time is None:
        return start + seconds(retry.guard)
    today = datetime.combine(datetime.fromtimestamp(start, zone).date(), retry.guard_time, zone)
    return (today if today.timestamp() > start else today + timedelta(days=1)).timestamp()


def failed(
    entry: QueueEntry, reason: str, now: float, retry: Retry, wait: float | None = None
) -> QueueEntry:
    """One rung up. An entry that has no guard yet starts a ladder.

    `wait` is how long the cause is known to last, which may be for ever.
    """
    if entry.guard is None:
        entry = replace(entry, tries=0, opened=now, guard=guard_after(now, retry), is_made_up=False)
    assert entry.guard is not None
    tries = entry.tries + 1
    next_try = now + seconds(retry.quick_wait if tries <= retry.quick_retries else retry.slow_wait)
    if wait:
        next_try = now + wait + _RESET_MARGIN
        # A schedule's window must close, and its next tick tries again anyway.
        if entry.guard <= next_try < math.inf and not entry.job:
            guard = guard_after(next_try, retry)
            entry = replace(entry, opened=next_try, guard=guard, is_postponed=True)
    entry = replace(entry, state="retrying", reason=reason, tries=tries, next_try=next_try)
    return entry if next_try < (entry.guard or 0) else given_up(entry)


def as_of(entry: QueueEntry, now: float) -> QueueEntry:
    """Past its guard it is given up, unless its try was slept through: that is made up, once."""
    if entry.next_try is None or entry.guard is None or now < entry.guard:
        return entry
    if entry.is_made_up or now - entry.next_try < SLEPT_AFTER:
        return given_up(entry)
    guard = now + entry.guard - entry.opened
    return replace(entry, tries=0, opened=now, guard=guard, next_try=now, is_made_up=True)


def given_up(entry: QueueEntry) -> QueueEntry:
    reason = entry.reason or "could not start before the time guard."
    return replace(entry, state="given up", reason=reason, next_try=None)
