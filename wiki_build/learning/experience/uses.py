"""The records in notes/uses, and what they say of an entry's present steps."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime

from msgspec import Struct

from wiki_build.hashing import digest_text
from wiki_build.text.markup import loose_key

TASKS_TO_VERIFY, FAILURES_TO_DOUBT, TASKS_TO_ARCHIVE = 2, 2, 4


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="event"):
    time: datetime
    # By name, the revision of each entry's steps.
    entries: dict[str, str] = {}
    task: str = ""
    task_type: str = ""


class Read(Event, frozen=True, kw_only=True, omit_defaults=True, tag="recall"):
    # In place of the task, whose words the caller did not choose to share. See `task_mark`.
    mark: str = ""


class Outcome(Event, frozen=True, kw_only=True, omit_defaults=True, tag="outcome"):
    worked: bool
    skill: str = ""
    seconds: float | None = None
    interventions: int | None = None
    note: str = ""


class Archived(Event, frozen=True, tag="archive"):
    """An entry that is brought back after this starts afresh."""


Use = Read | Outcome | Archived


def task_key(task: str) -> str:
    """Case and punctuation make no other task, but "1.12" is not "11.2"."""
    return loose_key(re.sub(r"(?<=\d)[\W_]+(?=\d)", "x", task))


def task_mark(task: str) -> str:
    """By it an outcome finds the recall for the same task."""
    return digest_text(task_key(task))[:12]


@dataclass
class Tally:
    reads: int = 0
    worked: int = 0
    failed: int = 0
    last_failure: str = ""
    # The different tasks that it has worked on, and each failure since the last success.
    tasks: set[str] = field(default_factory=set)
    streak: list[str] = field(default_factory=list)
    # Of any revision.
    first_seen: date | None = None
    last_worked: date | None = None

    @property
    def is_failing(self) -> bool:
        return len(self.streak) >= FAILURES_TO_DOUBT

    def add(self, outcome: Outcome) -> None:
        if outcome.worked:
            self.worked += 1
            self.tasks.add(task_key(outcome.task))
            self.streak = []
            return
        self.failed += 1
        self.last_failure = outcome.note or self.last_failure
        self.streak.append(task_key(outcome.task))
        if self.is_failing:
            self.tasks = set()


def tally_of(name: str, revision: str, uses: Iterable[Use]) -> Tally:
    """`uses` are those that name the entry."""
    tally = Tally()
    for use in uses:
        day = use.time.date()
        tally.first_seen = tally.first_seen or day
        if isinstance(use, Outcome) and use.worked:
            tally.last_worked = max(day, tally.last_worked or day)
        if isinstance(use, Archived):
            tally = Tally(first_seen=tally.first_seen, last_worked=tally.last_worked)
        elif use.entries[name] != revision:
            continue
        elif isinstance(use, Outcome):
            tally.add(use)
        else:
            tally.reads += 1
    return tally
