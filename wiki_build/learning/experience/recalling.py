"""`recall`: by task type, then by tags and environment, to one or two entries."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date

from wiki_build.errors import WikiError
from wiki_build.learning.experience.entries import (
    Entry,
    Experience,
    Read,
    changing,
    key_of,
    task_mark,
)
from wiki_build.learning.experience.keeping import clean_environment, line_of, tags_of, type_of
from wiki_build.learning.experience.notes import Part
from wiki_build.learning.experience.results import Match, Recalled
from wiki_build.pipeline.notes.markup import unescaped
from wiki_build.project import EXPERIENCE_FOLDER, USES_FOLDER, Project
from wiki_build.store.records import Problem
from wiki_build.text.language import fold, has_unspaced_script, size
from wiki_build.text.words import content_stems, held_by, stem, words

_MOST_ENTRIES, _MOST_TAGS = 2, 12
# In characters, for the additions to one entry.
_ROOM = 4000
_VERSION = re.compile(r"v?(\d+(?:\.\d+)*)(.*)")


@dataclass(frozen=True)
class Need:
    task_type: str
    tags: tuple[str, ...]
    environment: dict[str, str]
    task: str


def recall(project: Project, need: Need, *, record: bool = True) -> Recalled:
    need = Need(
        type_of(need.task_type),
        tags_of(need.tags),
        clean_environment(need.environment),
        line_of(need.task, "task"),
    )
    known = Experience(project)
    chosen, reason = _route(known, need)
    matches = tuple(_match(known, entry, need) for entry in chosen)
    problems = list(known.problems)
    if record and known.entries:
        read = {entry.name: entry.note.revision for entry in chosen}
        try:
            with changing(project, known.kept_out) as now:
                if read:
                    kind, mark = chosen[0].note.task_type, task_mark(need.task)
                    now.record(Read(time=now.now, entries=read, task_type=kind, mark=mark))
                now.show_statuses()
                problems = now.problems
        except WikiError as error:
            # A project that cannot be written to can still be read.
            problems.append(Problem(USES_FOLDER, f"has no record of this use: {error}"))
    found = Recalled(matches, reason, problems=tuple(problems))
    return found if matches else replace(found, task_types=_task_types(known))


def _of_type(entries: list[Entry], task_type: str) -> list[Entry]:
    kind = key_of(task_type)
    same = [entry for entry in entries if key_of(entry.note.task_type) == kind]
    return same or [e for e in entries if _is_kind_of(kind, key_of(e.note.task_type))]


def _is_kind_of(one: str, other: str) -> bool:
    """Whether either task type's key is part of the other, as "sql" is of "sql-report"."""
    short, long = sorted((one, other), key=len)
    return f"-{short}-" in f"-{long}-" or (has_unspaced_script(short) and short in long)


def _route(known: Experience, need: Need) -> tuple[list[Entry], str]:
    """The entries, or why there is none."""
    if not known.entries:
        return [], f"Nothing has been learnt yet: {EXPERIENCE_FOLDER}/ has no entry."
    if not need.task_type:
        return [], "No task type was named."
    typed = _of_type([entry for entry in known.entries if not entry.is_archived], need.task_type)
    if not typed:
        return [], f"No entry in use has the task type {need.task_type}."
    shared = {entry.name: _shared_tags(entry, need.tags) for entry in typed}
    tagged = [entry for entry in typed if shared[entry.name] or not need.tags]
    if not tagged:
        return [], f"No entry for {need.task_type} concerns {' or '.join(need.tags)}."
    fits = {entry.name: _best_fit(entry, need.environment) for entry in tagged}
    usable = [entry for entry in tagged if not fits[entry.name].conflicts]
    if not usable:
        nearest = max(tagged, key=lambda entry: (shared[entry.name], fits[entry.name].score))
        return [], (
            f"What is known of {need.task_type} is for another environment. The nearest entry is "
            f"{nearest.name}: {'; '.join(fits[nearest.name].differences)}. To read it all the "
            "same, leave that out of the environment."
        )
    asked = content_stems(need.task) if len(usable) > 1 else set()

    def rank(entry: Entry) -> tuple[object, ...]:
        status = known.status(entry)[0]
        alike = len(held_by(_situation(entry), asked)) if asked else 0
        by_fit = (shared[entry.name], status != "stale", fits[entry.name].score, alike)
        return (*by_fit, status == "verified", entry.last_alive or date.min)

    return sorted(usable, key=rank, reverse=True)[:_MOST_ENTRIES], ""


def _situation(entry: Entry) -> str:
    return "\n".join([entry.note.title, *(part.text for part in entry.note.parts)])


def _shared_tags(entry: Entry, tags: tuple[str, ...]) -> float:
    """A tag that is only among its words counts for half, since two writers seldom tag alike."""
    own, shared = set(map(key_of, entry.note.tags)), 0.0
    for tag in tags:
        if key_of(tag) in own:
            shared += 1
        elif stems := set(map(stem, words(tag))):
            shared += 0.5 * (held_by(_situation(entry), stems) == stems)
    return shared


def _match(known: Experience, entry: Entry, need: Need) -> Match:
    """Of many additions, it shows the newest that suit the environment."""
    first, *added = entry.note.parts
    shown: set[int] = set()
    room = _ROOM
    conflicts = [_fit(entry, part, need.environment).conflicts for part in added]
    for number in sorted(range(len(added)), key=lambda n: (conflicts[n], -n)):
        if not shown or size(added[number].text) <= room:
            shown.add(number)
            room -= size(added[number].text)
    texts = [first.text, *(added[number].text for number in sorted(shown))]
    if len(shown) < len(added):
        texts.append(f"[Additions not shown: {len(added) - len(shown)}. They are in {entry.path}.]")
    differences = _best_fit(entry, need.environment).differences
    return Match(known.standing(entry), unescaped("\n\n".join(texts)), differences)


def _task_types(known: Experience) -> dict[str, tuple[str, ...]]:
    spellings: dict[str, str] = {}
    tags: dict[str, Counter[str]] = defaultdict(Counter)
    for note in (entry.note for entry in known.entries if not entry.is_archived):
        tags[spellings.setdefault(key_of(note.task_type), note.task_type)].update(note.tags)
    return {
        kind: tuple(tag for tag, _ in counts.most_common(_MOST_TAGS))
        for kind, counts in sorted(tags.items())
    }


# How well an entry's environment suits the caller's.


@dataclass(frozen=True)
class Fit:
    # Another value, or another major version.
    conflicts: bool
    score: float
    differences: tuple[str, ...]


def _best_fit(entry: Entry, wanted: Mapping[str, str]) -> Fit:
    fits = (_fit(entry, part, wanted) for part in entry.note.parts)
    return max(fits, key=lambda fit: (not fit.conflicts, fit.score))


def _fit(entry: Entry, part: Part, wanted: Mapping[str, str]) -> Fit:
    """What only one of the two names says nothing either way."""
    own = part.environment or entry.note.parts[0].environment
    values = {fold(name): value for name, value in own.items()}
    scores, differences = [], []
    for name, value in wanted.items():
        if (theirs := values.get(fold(name))) is not None:
            scores.append(_likeness(fold(value), fold(theirs)))
            differences += [f"{name} is {theirs} there, and {value} here"] * (scores[-1] < 1)
    return Fit(0 in scores, sum(scores), tuple(differences))


def _likeness(one: str, other: str) -> float:
    if not (one and other) or one == other:
        return 1
    first, second = _VERSION.fullmatch(one), _VERSION.fullmatch(other)
    if not (first and second):
        return 0
    pairs = zip(first[1].split("."), second[1].split("."), strict=False)
    same = [a.lstrip("0") == b.lstrip("0") for a, b in pairs]
    if all(same) and (first[2] == second[2] or {first[2], second[2]} == {"", ".x"}):
        return 1
    agreeing = [*same, False].index(False)
    return agreeing / (agreeing + 1)
