"""The schedules and the queue as text for a person."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wiki_build.answering.timetable import Job, Waiting


def job(job: Job) -> str:
    times = f"last tick {_time(job.last_tick)}, last success {_time(job.last_success)}"
    if job.overdue:
        times += "; overdue: is `wiki up` running?"
    elif job.next_tick:
        times += f", next {_time(job.next_tick)}"
    return f"{job.name} ({job.job}, {job.when}): {times}"


def queue(entries: Sequence[Waiting], limit: int) -> list[str]:
    """Those that have one cause and one next try share their lines."""
    paths = defaultdict(list)
    for entry in entries:
        paths[_standing(entry), entry.reason].append(entry.path)
    lines = []
    for (standing, reason), own in paths.items():
        more = f" and {len(own) - limit} more" * (len(own) > limit)
        lines += [f"{', '.join(own[:limit])}{more}: {standing}", *[f"  {reason}"] * bool(reason)]
    return lines


def _standing(entry: Waiting) -> str:
    tries = f"{entry.tries} {'try' if entry.tries == 1 else 'tries'}"
    match entry.state:
        case "retrying":
            until = f"until {_time(entry.guard)}"
            return f"{tries} failed; next try {_time(entry.next_try)} under `wiki up`, {until}"
        case "given up":
            return f"given up after {tries}"
        case "settling" | "due":
            return f"due {_time(entry.next_try)}"
    return entry.state


def _time(time: str | None) -> str:
    return time[:19].replace("T", " ") if time else "never"
