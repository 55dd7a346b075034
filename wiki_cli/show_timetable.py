"""The schedules and the queue as text for a person."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wiki_build.answering.timetable import Job, Waiting

_MOST_NAMED = 8


def job(job: Job) -> str:
    times = f"last tick {_time(job.last_tick)}, last success {_time(job.last_success)}"
    if job.overdue:
        times += "; overdue"
    elif job.next_tick:
        times += f", next {_time(job.next_tick)}"
    return f"{job.name} ({job.job}, {job.when}): {times}"


def queue(entries: Sequence[Waiting], said_elsewhere: Container[str] = ()) -> list[str]:
    """Those that have one cause and one next try share their lines."""
    paths = defaultdict(list)
    for entry in entries:
        paths[_standing(entry), entry.reason].append(entry.path)
    lines = []
    for (standing, reason), own in paths.items():
        more = f" and {len(own) - _MOST_NAMED} more" * (len(own) > _MOST_NAMED)
        lines.append(f"{', '.join(own[:_MOST_NAMED])}{more}: {standing}")
        lines += [f"  {reason}"] * bool(reason and reason not in said_elsewhere)
    return lines


def _standing(entry: Waiting) -> str:
    tries = f"{entry.tries} {'try' if entry.tries == 1 else 'tries'}"
    match entry.state:
        case "retrying":
            until = f"until {_time(entry.guard)}"
            return f"{tries} failed; next try {_time(entry.next_try)}, {until}"
        case "given up":
            return f"given up after {tries}"
        case "settling" | "due":
            return f"{entry.state}, to start {_time(entry.next_try)}"
    return entry.state


def _time(time: str | None) -> str:
    return time[:19].replace("T", " ") if time else "never"
