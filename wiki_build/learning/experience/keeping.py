"""`learn`: a lesson becomes an entry, or an addition to the entry that it resembles."""

import itertools
import os
from pathlib import PurePosixPath

from wiki_build.errors import UsageError
from wiki_build.learning.experience import labels, layout
from wiki_build.learning.experience.admission import cleaned, lacks_of
from wiki_build.learning.experience.matching import key_of, overlap, spelt
from wiki_build.learning.experience.parsing import INSTRUCTIONS, Note, Part, parse_note, plainly
from wiki_build.learning.experience.results import Learned, Lesson
from wiki_build.learning.experience.shelf import Entry, Shelf, held
from wiki_build.learning.experience.wording import has_open_fence
from wiki_build.pages.naming import wanted_path
from wiki_build.project import EXPERIENCE_FOLDER, Project
from wiki_build.text.language import Language, detect_language, fold
from wiki_build.text.words import content_stems

# Shares of their words: of the scenario and the cause, or less of those and nearly all the steps.
_SAME_SITUATION, _LIKE_SITUATION, _SAME_STEPS = 0.5, 0.25, 0.8
_SITUATION = (labels.SCENARIO, labels.CAUSE)
# An addition leaves out each of these that is as the note first gave it.
_UNITS = ((labels.SCENARIO,), (labels.CAUSE,), (labels.VERIFICATION,), INSTRUCTIONS)


def learn(project: Project, lesson: Lesson) -> Learned:
    lesson = cleaned(lesson)
    if lacks := lacks_of(lesson):
        return Learned("refused", lacks=tuple(lacks))
    # The tables of words are slow to load, and other writers need not wait for that.
    content_stems(f"{lesson.scenario} {lesson.cause}")
    with held(project) as shelf:
        kind = key_of(lesson.task_type)
        peers = [entry for entry in shelf.entries if key_of(entry.note.task_type) == kind]
        named = shelf.find(lesson.entry) if lesson.entry else None
        if named and named.is_archived:
            raise UsageError(f"{named.name} is archived. Leave out `entry`, to found a new one.")
        if twin := next((e for e in ([named] if named else peers) if _holds(e.note, lesson)), None):
            return Learned("refused", shelf.standing(twin), (_nothing_new(twin),))
        entry = named or _most_alike(peers, lesson)
        is_appended = entry is not None and _append(shelf, entry, lesson)
        entry = entry if entry and is_appended else _found(shelf, lesson)
        shelf.show_statuses()
        standing, problems = shelf.standing(entry), tuple(shelf.problems)
        return Learned("appended" if is_appended else "created", standing, problems=problems)


def _nothing_new(twin: Entry) -> str:
    if twin.is_archived:
        return f"Adds nothing: {twin.name} says the same, and was archived. {twin.note.reason}"
    return f"Adds nothing: {twin.name} says all of it already."


def _said(sections: dict[str, str], unit: tuple[str, ...]) -> list[str]:
    return [plainly(sections.get(label, "")) for label in unit]


def _in_full(note: Note, part: Part) -> dict[str, str]:
    """With what an addition has left out."""
    return {
        label: (part if any(_said(part.sections, unit)) else note.parts[0]).sections.get(label, "")
        for unit in _UNITS
        for label in unit
    }


def _new_tags(note: Note, lesson: Lesson) -> tuple[str, ...]:
    known = set(map(key_of, note.tags))
    return tuple(tag for tag in lesson.tags if key_of(tag) not in known)


def _holds(note: Note, lesson: Lesson) -> bool:
    """Word for word, since a figure or a "not" may be all that is new."""
    sections = layout.sections_of(lesson, note.language)
    given = [unit for unit in _UNITS if any(_said(sections, unit))]
    environment = set(map(fold, spelt(lesson.environment)))
    return not _new_tags(note, lesson) and any(
        environment <= set(map(fold, spelt(part.environment)))
        and all(_said(sections, unit) == _said(_in_full(note, part), unit) for unit in given)
        for part in note.parts
    )


def _most_alike(peers: list[Entry], lesson: Lesson) -> Entry | None:
    situation = content_stems(f"{lesson.scenario} {lesson.cause}")
    steps = content_stems(" ".join(lesson.steps))

    def likeness(sections: dict[str, str]) -> float:
        share = overlap(situation, content_stems(" ".join(_said(sections, _SITUATION))))
        if _LIKE_SITUATION <= share < _SAME_SITUATION:
            # The numbers of the steps are no words of theirs.
            own = " ".join(line.lstrip("0123456789") for line in sections[labels.STEPS].split("\n"))
            return share if overlap(steps, content_stems(own)) >= _SAME_STEPS else 0
        return share if share >= _SAME_SITUATION else 0

    scored = [
        (max(likeness(_in_full(entry.note, part)) for part in entry.note.parts), entry)
        for entry in peers
        if not entry.is_archived
    ]
    score, best = max(scored, key=lambda pair: pair[0], default=(0, None))
    return best if score else None


def _append(shelf: Shelf, entry: Entry, lesson: Lesson) -> bool:
    """False if it would not be seen there, as after a comment or a fence that is never closed."""
    note = entry.note
    sections, first = layout.sections_of(lesson, note.language), note.parts[0].sections
    new = {
        label: sections[label]
        for label in sections
        for unit in _UNITS
        if label in unit and _said(sections, unit) != _said(first, unit)
    }
    tags, today = _new_tags(note, lesson), shelf.now.date()
    raw = layout.with_addition(entry.raw, layout.addition(lesson, new, tags, today, note.language))
    if has_open_fence(note.parts[-1].text) or len(parse_note(raw).parts) <= len(note.parts):
        return False
    shelf.save(entry, raw)
    return True


def _found(shelf: Shelf, lesson: Lesson) -> Entry:
    wanted = PurePosixPath(wanted_path(layout.title_of(lesson), EXPERIENCE_FOLDER)).stem
    # The records of a deleted entry are not to pass to a new one.
    taken = {fold(name) for name in (*shelf.uses_of, *(entry.name for entry in shelf.entries))}
    folder = shelf.project.root / EXPERIENCE_FOLDER
    name = next(
        name
        for name in (f"{wanted}{f'-{n}' * (n > 1)}" for n in itertools.count(1))
        if fold(name) not in taken and not os.path.lexists(folder / f"{name}.md")
    )
    raw = layout.new_note(lesson, name, shelf.now.date(), _language(shelf.project, lesson))
    entry = Entry(name, f"{EXPERIENCE_FOLDER}/{name}.md", raw, parse_note(raw))
    shelf.save(entry, raw)
    shelf.entries.append(entry)
    return entry


def _language(project: Project, lesson: Lesson) -> Language:
    chosen = project.settings.language
    return detect_language(f"{lesson.scenario} {lesson.cause}") if chosen == "auto" else chosen
