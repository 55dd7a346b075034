"""All entries with their status, as the notes and the records give it. No build is needed."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime
from difflib import get_close_matches
from pathlib import Path
from typing import cast

from msgspec import Struct

from wiki_build.errors import NotFoundError, WikiError
from wiki_build.hashing import digest_text
from wiki_build.ingest.decode import NotTextError, codec_of
from wiki_build.learning.experience import writing
from wiki_build.learning.experience.parsing import NoEntryError, Note, parse_note
from wiki_build.learning.experience.results import Standing, Status
from wiki_build.learning.experience.writing import status_line, with_status
from wiki_build.pipeline.notes.records import append_records, read_records, save_note, saving
from wiki_build.project import EXPERIENCE_FOLDER, USES_FOLDER, Project
from wiki_build.store.lock import notes_lock
from wiki_build.store.records import Problem
from wiki_build.text.language import Language, fold
from wiki_build.text.markup import loose_key

TASKS_TO_VERIFY, FAILURES_TO_DOUBT, TASKS_TO_ARCHIVE = 2, 2, 4


# The records in notes/uses, and what they say of an entry's present steps.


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


# The entries.


@dataclass
class Entry:
    name: str
    path: str
    # With its BOM and its line ends.
    raw: str
    note: Note

    @property
    def is_archived(self) -> bool:
        return self.note.status == "archived"


class Shelf:
    """Change it only within `held`."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.now = project.clock().replace(microsecond=0)
        records = read_records(project, USES_FOLDER, cast("type[Use]", Use))
        self.problems: list[Problem] = records.problems
        self.uses: list[Use] = []
        self.uses_of: dict[str, list[Use]] = defaultdict(list)
        for use in records.rows:
            self._enter(use)
        self.entries = _named(list(self._read_notes()))

    def find(self, name: str) -> Entry:
        """By its name, its note's path or its title."""
        wanted = fold(name.strip())
        for spelling in ("{0.name}", "{0.path}", "{0.name}.md", "{0.note.title}"):
            if found := [e for e in self.entries if fold(spelling.format(e)) == wanted]:
                return found[0]
        near = get_close_matches(wanted, [entry.name for entry in self.entries], 1)
        fix = f"Did you mean {near[0]}?" if near else "Give its name as `recall` does."
        raise NotFoundError(f"No entry in {EXPERIENCE_FOLDER}/ is called {name}. {fix}")

    def tally(self, entry: Entry) -> Tally:
        uses = self.uses_of.get(entry.name, [])
        # It starts afresh only when it is brought back.
        counted = [u for u in uses if not isinstance(u, Archived)] if entry.is_archived else uses
        return tally_of(entry.name, entry.note.revision, counted)

    def last_alive(self, entry: Entry) -> date | None:
        tally = self.tally(entry)
        days = [*(part.date for part in entry.note.parts), tally.last_worked]
        return max(filter(None, days), default=tally.first_seen)

    def status(self, entry: Entry, language: Language = "en") -> tuple[Status, str]:
        tally, alive = self.tally(entry), self.last_alive(entry)
        if entry.is_archived:
            return "archived", entry.note.reason or writing.say(writing.NO_REASON, language)
        if tally.is_failing:
            return "stale", writing.say(writing.FAILING, language)
        if alive and (self.now.date() - alive).days >= self.project.settings.experience.stale_after:
            return "stale", writing.say(writing.UNUSED, language, date=alive)
        if len(tally.tasks) >= TASKS_TO_VERIFY:
            return "verified", writing.say(writing.PROVEN, language)
        return "draft", writing.say(writing.UNPROVEN, language)

    def standing(self, entry: Entry) -> Standing:
        note, tally = entry.note, self.tally(entry)
        skills = (part.correction.skill for part in note.parts if part.correction)
        return Standing(
            entry.name,
            entry.path,
            note.title or entry.name,
            note.task_type,
            *self.status(entry),
            reads=tally.reads,
            worked=tally.worked,
            failed=tally.failed,
            tasks=len(tally.tasks),
            last_failure=tally.last_failure,
            skills=tuple(dict.fromkeys(skills)),
        )

    def record(self, use: Use) -> None:
        append_records(self.project, USES_FOLDER, [use])
        self._enter(use)

    def save(self, entry: Entry, raw: str) -> None:
        try:
            note = parse_note(raw)
        except NoEntryError as error:
            raise WikiError(
                f"{entry.path} was left as it is, since its front matter cannot take a change. "
                "Write each key at the start of a line."
            ) from error
        save_note(self.project, entry.path, raw)
        entry.raw, entry.note = raw, note

    def set_archived(self, entry: Entry, reason: str) -> None:
        """With no reason, it is brought back."""
        status: Status = "archived" if reason else "draft"
        language = entry.note.language
        line = status_line(status, reason or writing.say(writing.UNPROVEN, language), language)
        self.save(entry, with_status(entry.raw, line, {"status": status, "reason": reason}))

    def show_statuses(self) -> None:
        """A note is written only when its status changes, so a use rebuilds no page."""
        for entry in self.entries:
            note = entry.note
            status, reason = self.status(entry, note.language)
            # A person's note that claims nothing is left alone while it is a draft.
            is_unmarked = status == "draft" and not (note.status or note.status_line)
            line = status_line(status, reason, note.language)
            if not is_unmarked and (note.status, note.status_line) != (status, line):
                try:
                    self.save(entry, with_status(entry.raw, line, {"status": status}))
                except WikiError as error:
                    cause = str(error).removeprefix(entry.path).strip()
                    self.problems.append(Problem(entry.path, cause))

    def _enter(self, use: Use) -> None:
        self.uses.append(use)
        for name in use.entries:
            self.uses_of[name].append(use)

    def _read_notes(self) -> Iterator[Entry]:
        for file in _note_files(self.project.root / EXPERIENCE_FOLDER):
            path = file.relative_to(self.project.root).as_posix()
            try:
                if file.is_symlink() or not file.is_file():
                    raise OSError(0, "it is not a plain file")
                data = file.read_bytes()
                raw = data.decode(codec_of(data))
                note = parse_note(raw)
                yield Entry(note.id or file.stem, path, raw, note)
            except OSError as error:
                reason = f"cannot be read: {error.strerror}. Put a readable file in its place."
                self.problems.append(Problem(path, reason))
            except (NotTextError, NoEntryError) as error:
                self.problems.append(Problem(path, f"is never recalled: it {error}"))


@contextmanager
def held(project: Project) -> Iterator[Shelf]:
    with saving(".wiki/notes.lock"), notes_lock(project.state):
        yield Shelf(project)


def _note_files(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        shown = (name for name in names if name.isprintable() and not name.startswith("."))
        found += [Path(parent, name) for name in shown if name.lower().endswith(".md")]
    return sorted(found)


def _named(entries: list[Entry]) -> list[Entry]:
    """A renamed note keeps its `id`, and so its records. A copy of one goes by its path."""
    taken = set()
    for entry in sorted(entries, key=lambda entry: Path(entry.path).stem != entry.name):
        if fold(entry.name) in taken:
            entry.name = entry.path.removeprefix(f"{EXPERIENCE_FOLDER}/")
        taken.add(fold(entry.name))
    return entries
