"""All entries with their status, as the notes and the records give it. No build is needed."""

import os
import re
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
from wiki_build.learning.experience import notes
from wiki_build.learning.experience.results import Standing, Status
from wiki_build.pages.naming import slug
from wiki_build.pipeline.notes import records
from wiki_build.project import EXPERIENCE_FOLDER, USES_FOLDER, Project
from wiki_build.store.records import Problem
from wiki_build.text.language import Language, fold
from wiki_build.text.markup import loose_key
from wiki_build.text.words import stem

TASKS_TO_VERIFY, FAILURES_TO_DOUBT = 2, 2
# The stemmer leaves a word without vowels as it is, such as "pdfs".
_PLURAL_OF_INITIALS = re.compile(r"^([b-df-hj-np-tv-z]{3,})(?<!s)s$")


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


def key_of(name: str) -> str:
    """Equal for "PDF conversions" and "pdf-conversion". The order of the words counts."""
    parts = slug(name).split("-") if name.strip() else []
    return "-".join(stem(_PLURAL_OF_INITIALS.sub(r"\1", part)) for part in parts)


def task_key(task: str) -> str:
    """Case and punctuation make no other task, but "1.12" is not "11.2"."""
    return loose_key(re.sub(r"(?<=\d)[\W_]+(?=\d)", "x", task))


def task_mark(task: str) -> str:
    """By it an outcome finds the recall for the same task."""
    return digest_text(task_key(task))[:12]


@dataclass
class Tally:
    """How the present steps of an entry have fared."""

    reads: int = 0
    worked: int = 0
    failed: int = 0
    last_failure: str = ""
    # The different tasks that it has worked on, and each failure since the last success.
    tasks: set[str] = field(default_factory=set)
    streak: list[str] = field(default_factory=list)

    @property
    def is_failing(self) -> bool:
        return len(self.streak) >= FAILURES_TO_DOUBT

    def add(self, use: Read | Outcome) -> None:
        if isinstance(use, Read):
            self.reads += 1
        elif use.worked:
            self.worked += 1
            self.tasks.add(task_key(use.task))
            self.streak = []
        else:
            self.failed += 1
            self.last_failure = use.note or self.last_failure
            self.streak.append(task_key(use.task))
            if self.is_failing:
                self.tasks = set()


# The entries.


@dataclass
class Entry:
    name: str
    path: str
    # With its BOM, if it has one. Each "\n" stands for `line_end` in the file.
    text: str
    note: notes.Note
    line_end: str = "\n"
    # The records that name it, the oldest first.
    uses: list[Use] = field(default_factory=list)

    @property
    def is_archived(self) -> bool:
        return self.note.status == "archived"

    @property
    def tally(self) -> Tally:
        tally = Tally()
        for use in self.uses:
            if isinstance(use, Archived):
                # It starts afresh only when it is brought back.
                tally = tally if self.is_archived else Tally()
            elif use.entries[self.name] == self.note.revision:
                tally.add(use)
        return tally

    @property
    def last_alive(self) -> date | None:
        """When it was last added to or worked, or else was first used."""
        worked = (use.time.date() for use in self.uses if isinstance(use, Outcome) and use.worked)
        days = [*(part.date for part in self.note.parts if part.date), *worked]
        return max(days, default=self.uses[0].time.date() if self.uses else None)


class Experience:
    """All that a project has learnt. Change it only within `changing`."""

    def __init__(self, project: Project, kept_out: set[str] | None = None) -> None:
        self.project, paths = project, _note_paths(project)
        # The paths of the notes that count for nothing. Finding them takes a scan.
        self.kept_out = records.kept_out(project, paths) if kept_out is None else kept_out
        self.now = project.clock().replace(microsecond=0)
        found = records.read_records(project, USES_FOLDER, cast("type[Use]", Use))
        self.uses, self.problems = found.rows, found.problems
        self.entries = _named(list(self._read_notes(paths)))
        self._enter(self.uses)

    def find(self, name: str) -> Entry:
        """By its name, its note's path or its title."""
        wanted = fold(name.strip())
        for spelling in ("{0.name}", "{0.path}", "{0.name}.md", "{0.note.title}"):
            if found := [e for e in self.entries if fold(spelling.format(e)) == wanted]:
                return found[0]
        near = get_close_matches(wanted, [entry.name for entry in self.entries], 1)
        fix = f"Did you mean {near[0]}?" if near else "Give its name as `recall` does."
        raise NotFoundError(f"No entry in {EXPERIENCE_FOLDER}/ is called {name}. {fix}")

    def status(self, entry: Entry, language: Language = "en") -> tuple[Status, str]:
        tally, alive = entry.tally, entry.last_alive
        if entry.is_archived:
            return "archived", entry.note.reason or notes.say(notes.NO_REASON, language)
        if tally.is_failing:
            return "stale", notes.say(notes.FAILING, language)
        if alive and (self.now.date() - alive).days >= self.project.settings.experience.stale_after:
            return "stale", notes.say(notes.UNUSED, language, date=alive)
        if len(tally.tasks) >= TASKS_TO_VERIFY:
            return "verified", notes.say(notes.PROVEN, language)
        return "draft", notes.say(notes.UNPROVEN, language)

    def standing(self, entry: Entry) -> Standing:
        note, tally = entry.note, entry.tally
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
        records.append_records(self.project, USES_FOLDER, [use])
        self._enter([use])

    def save(self, entry: Entry, text: str) -> None:
        try:
            note = notes.parse_note(text)
        except notes.NoEntryError as error:
            raise WikiError(
                f"{entry.path} was left as it is, since its front matter cannot take a change. "
                "Write each key at the start of a line."
            ) from error
        records.save_note(self.project, entry.path, text.replace("\n", entry.line_end))
        entry.text, entry.note = text, note

    def set_archived(self, entry: Entry, reason: str) -> None:
        """With no reason, it is brought back."""
        status: Status = "archived" if reason else "draft"
        language = entry.note.language
        line = notes.status_line(status, reason or notes.say(notes.UNPROVEN, language), language)
        self.save(entry, notes.with_status(entry.text, line, {"status": status, "reason": reason}))

    def show_statuses(self) -> None:
        """A note is written only when its status changes, so a use rebuilds no page."""
        for entry in self.entries:
            note = entry.note
            status, reason = self.status(entry, note.language)
            # A person's note that claims nothing is left alone while it is a draft.
            is_unmarked = status == "draft" and not (note.status or note.status_line)
            line = notes.status_line(status, reason, note.language)
            if not is_unmarked and (note.status, note.status_line) != (status, line):
                try:
                    self.save(entry, notes.with_status(entry.text, line, {"status": status}))
                except WikiError as error:
                    cause = str(error).removeprefix(entry.path).strip()
                    self.problems.append(Problem(entry.path, cause))

    def _enter(self, uses: Iterable[Use]) -> None:
        by_name = {entry.name: entry for entry in self.entries}
        for use in uses:
            for name in use.entries.keys() & by_name.keys():
                by_name[name].uses.append(use)

    def _read_notes(self, paths: list[str]) -> Iterator[Entry]:
        shown = (self.project.root / path for path in paths if path not in self.kept_out)
        for path, data in records.read_files(self.project, shown, self.problems):
            try:
                raw = data.decode(codec_of(data))
                note = notes.parse_note(text := re.sub(r"\r\n?", "\n", raw))
                yield Entry(note.id or Path(path).stem, path, text, note, line_end_of(raw))
            except (NotTextError, notes.NoEntryError) as error:
                self.problems.append(Problem(path, f"is never recalled: it {error}"))


@contextmanager
def changing(project: Project, kept_out: set[str] | None = None) -> Iterator[Experience]:
    with records.changing_notes(project):
        yield Experience(project, kept_out)


def line_end_of(text: str) -> str:
    return found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"


def _note_paths(project: Project) -> list[str]:
    found = []
    for parent, folders, names in os.walk(project.root / EXPERIENCE_FOLDER):
        folders[:] = [name for name in folders if not name.startswith(".")]
        shown = (name for name in names if name.isprintable() and not name.startswith("."))
        folder = project.relative(parent)
        found += [f"{folder}/{name}" for name in shown if name.lower().endswith(".md")]
    return sorted(found)


def _named(entries: list[Entry]) -> list[Entry]:
    """A renamed note keeps its `id`, and so its records. A copy of one goes by its path."""
    taken = set()
    for entry in sorted(entries, key=lambda entry: Path(entry.path).stem != entry.name):
        if fold(entry.name) in taken:
            entry.name = entry.path.removeprefix(f"{EXPERIENCE_FOLDER}/")
        taken.add(fold(entry.name))
    return entries
