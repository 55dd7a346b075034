"""When there is news, how it is worded, and telling it once.

News is plain text, which each service escapes in its own way.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from wiki_build.answering.timetable import overdue_since, subject_of
from wiki_build.errors import WikiError
from wiki_build.hashing import digest_value
from wiki_build.messages import by_reason, some
from wiki_build.project import Project
from wiki_build.schedule import webhook
from wiki_build.settings.table import seconds
from wiki_build.store import retries
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import JobRecord, NewsItem, Problem, QueueEntry

_MOST_NAMED = 3
_MOST_DETAILED = 100
_LABELS = {
    "added": "Sources added",
    "changed": "Sources changed",
    "moved": "Sources moved",
    "removed": "Sources removed",
    "pages_written": "Pages written",
    "pages_removed": "Pages removed",
    "pages_held": "Pages held for `wiki review`",
}
# Then the clock has jumped: the machine slept, and what is late is about to be made up.
_LONGEST_BLINK = 120
_BROKEN_FOR = 600
_SETTINGS = f"{retries.SOURCE}all work"
_MOST_KEPT = 200
_OVERDUE = "it should have run or ended by now. Look at it in Dagster's UI."


class Message(NamedTuple):
    text: str
    # For a receiver of plain JSON.
    details: dict[str, object]


def compose(
    project: str, items: Sequence[NewsItem], given_up: Sequence[Problem], overdue: Sequence[Problem]
) -> Message:
    """What needs a person comes first, since a service may cut the end off."""
    changes = _gathered(items)
    cost = round(sum(item.cost for item in items), 6)
    lines = [*_problems("Gave up on", given_up), *_problems("Overdue:", overdue)]
    lines += changes_in_words(changes, most=_MOST_NAMED)
    lines += [f"Cost: {cost:.4f}"] * bool(cost)
    told = [item for item in items if item.text]
    lines += [f"{item.job}: {item.text}" for item in told]
    details = {
        "project": project,
        "changes": {what: paths[:_MOST_DETAILED] for what, paths in changes.items()},
        "cost": cost,
        "given_up": [{"path": p.path, "reason": p.reason} for p in given_up[:_MOST_DETAILED]],
        "overdue": [problem.path for problem in overdue],
        "jobs": [{"name": item.job, "output": item.text} for item in told],
    }
    return Message("\n".join([f"Wiki {project}", *lines]), details)


def changes_in_words(changes: Mapping[str, Sequence[str]], most: int | None) -> list[str]:
    return [
        f"{label} ({len(changes[what])}): {some(changes[what], most)}"
        for what, label in _LABELS.items()
        if what in changes
    ]


def _gathered(items: Iterable[NewsItem]) -> dict[str, list[str]]:
    paths: dict[str, set[str]] = defaultdict(set)
    for item in items:
        for what, own in item.changes.items():
            paths[what].update(own)
    paths["changed"] -= paths["added"]
    return {what: sorted(own) for what, own in paths.items() if own}


def _problems(label: str, problems: Iterable[Problem]) -> list[str]:
    lines = [f"{label} {line}" for line in by_reason(problems, _MOST_NAMED)]
    rest = len(lines) - _MOST_NAMED
    return lines[:_MOST_NAMED] + [f"And {rest} more; see `wiki status`."] * (rest > 0)


class Notifier:
    """It lives outside Dagster, so that it can tell when that has stopped."""

    def __init__(self, on_message: Callable[[str], None]) -> None:
        self._on_message = on_message
        self._awake_since = self._last_look = self._last_sent = -math.inf
        self._readable_at = math.inf
        self._is_break_told = False

    def look(self, project: Project, settings_error: str = "") -> None:
        """With a `settings_error`, the project has the last settings that could be read."""
        now = project.clock().timestamp()
        if now - self._last_look > _LONGEST_BLINK:
            self._awake_since = now
        self._last_look = now
        with open_ledger(project.ledger_file) as ledger, ledger.transaction():
            queue, records, items = ledger.queue.all(), ledger.jobs.all(), ledger.news.all()
        sending = queue.pop(retries.NEWS, None)
        untold = _untold(project, queue)
        untold |= self._broken_settings(settings_error, now)
        overdue = self._overdue(project, queue, records)
        if not (untold or overdue or self._are_builds_settled(project, queue, items)):
            items = {key: item for key, item in items.items() if item.text}
        if not (untold or overdue or items):
            return
        version = digest_value([[*items], [*untold], overdue, project.settings.notify])
        sending = retries.as_of(sending, now) if sending else None
        if sending and sending.state == "given up" and sending.version != version:
            sending = None
        if sending and not sending.is_due(now):
            return
        message = compose(
            project.root.name,
            list(items.values()),
            [Problem(subject_of(key), entry.reason) for key, entry in untold.items()],
            [Problem(subject_of(retries.JOB + name), _OVERDUE) for name in overdue],
        )
        if self._send(project, message, replace(sending or QueueEntry(), version=version)):
            self._last_sent = now
            self._is_break_told |= _SETTINGS in untold
            _mark_told(project, items, untold, overdue)

    def _broken_settings(self, error: str, now: float) -> dict[str, QueueEntry]:
        """Nothing runs without them. For a few minutes, someone may still be typing."""
        self._readable_at = min(self._readable_at, now) if error else now
        self._is_break_told &= bool(error)
        if self._is_break_told or now - self._readable_at < _BROKEN_FOR:
            return {}
        return {_SETTINGS: QueueEntry("given up", error)}

    def _are_builds_settled(
        self, project: Project, queue: Mapping[str, QueueEntry], items: Mapping[str, NewsItem]
    ) -> bool:
        """A build and its retries are one piece of news, and so is a burst of saves."""
        settings, now = project.settings, project.clock().timestamp()
        built = [item for item in items.values() if not item.text]
        if not built:
            return False
        if now >= retries.guard_after(built[0].time, settings.retry):
            return True
        states = {entry.state for entry in queue.values() if entry.job in settings.build_jobs}
        if states & {"running", "retrying", "settling"}:
            return False
        is_calm = now - built[-1].time >= seconds(settings.watch.quiet)
        has_waited = now - self._last_sent >= seconds(settings.notify.gap)
        return any(item.job for item in built) or (is_calm and has_waited)

    def _overdue(
        self, project: Project, queue: Mapping[str, QueueEntry], records: Mapping[str, JobRecord]
    ) -> dict[str, float]:
        now, found = project.clock().timestamp(), {}
        for name, schedule in project.settings.schedules.items():
            record, entry = records.get(name, JobRecord()), queue.get(retries.JOB + name)
            since = overdue_since(schedule, record, entry, now, self._awake_since)
            if since is not None and since != record.told_overdue:
                found[name] = since
        return found

    def _send(self, project: Project, message: Message, sending: QueueEntry) -> bool:
        settings = project.settings
        try:
            if webhook.is_configured(settings.notify):
                webhook.send(settings.notify, message.text, message.details)
        except WikiError as error:
            entry = retries.failed(sending, str(error), project.clock().timestamp(), settings.retry)
            with open_ledger(project.ledger_file, write=True) as ledger, ledger.transaction():
                ledger.queue.put({retries.NEWS: entry})
                ledger.news.delete(ledger.news.keys()[:-_MOST_KEPT])
            self._on_message(f"A message could not be sent. {error}")
            return False
        self._on_message(message.text)
        return True


def _untold(project: Project, queue: Mapping[str, QueueEntry]) -> dict[str, QueueEntry]:
    """What stops one build as a whole stops the others too, and is one failure."""
    builds = {retries.JOB + name for name in project.settings.build_jobs}
    told_of_builds = {queue[key].told for key in builds & queue.keys()}
    return {
        key: entry
        for key, entry in queue.items()
        if (entry.state in ("given up", "capped") or entry.is_postponed)
        and retries.gist_of(entry.reason) not in (told_of_builds if key in builds else [entry.told])
    }


def _mark_told(
    project: Project,
    items: Mapping[str, NewsItem],
    failures: Mapping[str, QueueEntry],
    overdue: Mapping[str, float],
) -> None:
    with open_ledger(project.ledger_file, write=True) as ledger, ledger.transaction():
        ledger.news.delete(items)
        ledger.queue.delete([retries.NEWS])
        for key, told in failures.items():
            if entry := ledger.queue.get(key):
                ledger.queue.put({key: replace(entry, told=retries.gist_of(told.reason))})
        for name, since in overdue.items():
            record = ledger.jobs.get(name) or JobRecord()
            ledger.jobs.put({name: replace(record, told_overdue=since)})
