"""`learn`: a lesson becomes an entry, or an addition to the entry that it resembles."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from wiki_build.errors import UsageError
from wiki_build.ingest.parsing.model import distinct_tags
from wiki_build.learning.experience import notes
from wiki_build.learning.experience.entries import Entry, Experience, changing, key_of
from wiki_build.learning.experience.notes import Note, Part
from wiki_build.learning.experience.results import Learned, Lesson, Value
from wiki_build.pages.naming import slug, wanted_path
from wiki_build.pipeline.notes.markup import has_open_fence
from wiki_build.pipeline.notes.records import free_paths
from wiki_build.project import EXPERIENCE_FOLDER, Project
from wiki_build.text.language import Language, detect_language, fold, one_line, primary, size
from wiki_build.text.secrets import LONGEST_TEXT, fit_to_keep
from wiki_build.text.words import content_stems

LONGEST_LINE = 500
_MOST_ITEMS = 100
# Long enough for "exit 0", and for three Chinese characters.
_SHORTEST = 6
_FILLER = re.compile(
    r"(?:\b(?:n/?a|none|nothing|null|todo|tbd|unknown|ok|okay|done|yes|no|not|yet|i|we|it|this|that"
    r"|the|is|was|has|been|just|now|and|fine|fix(?:ed)?|solved?|work(?:s|ed)?|problem|issue|bug"
    r"|success(?:ful(?:ly)?)?|(?:un)?(?:tested|verified|checked)|looks?|good|see|above|should)\b"
    r"|执行|成功|已经?|解决|修复|问题|验证|测试|完成|暂无|未知|没有|[我了未无待]|[\W_])",
    re.IGNORECASE,
)
_STEP_NUMBER = re.compile(r"^(?:\d{1,2}[.)]|[-*]) +")
# Shares of their words: of the scenario and the cause, or less of those and nearly all the steps.
_SAME_SITUATION, _LIKE_SITUATION, _SAME_STEPS = 0.5, 0.25, 0.8
_SITUATION = (notes.SCENARIO, notes.CAUSE)
# An addition leaves out each of these that is as the note first gave it.
_UNITS = ((notes.SCENARIO,), (notes.CAUSE,), (notes.VERIFICATION,), notes.INSTRUCTIONS)


# What a lesson must have to be kept.


def line_of(text: str, what: str) -> str:
    line = one_line(fit_to_keep(text, f"`{what}`"))
    if len(line) > LONGEST_LINE:
        raise UsageError(f"`{what}` is too long. Keep it within {LONGEST_LINE} characters.")
    return line


def type_of(task_type: str) -> str:
    line = line_of(task_type, "task_type")
    return slug(line) if re.search(r"[^\W_]", line) else ""


def tags_of(tags: Iterable[str]) -> tuple[str, ...]:
    lines = (line_of(tag, "tags") for tag in tags)
    return distinct_tags(part.strip() for line in lines for part in re.split("[,，、;；]", line))


def clean_environment(environment: Mapping[str, str]) -> dict[str, str]:
    # Whole, since it is the name that shows a value to be a secret.
    return notes.environment_of(
        line_of(setting, "environment") for setting in notes.spelt(environment)
    )


def cleaned(lesson: Lesson) -> Lesson:
    """Without secrets, control characters and empty items."""
    for name in ("tags", "environment", "steps", "parameters"):
        if len(getattr(lesson, name)) > _MOST_ITEMS:
            raise UsageError(f"There are too many `{name}`. Give {_MOST_ITEMS} at most.")
    if sum(map(len, lesson.steps)) > LONGEST_TEXT:
        raise UsageError(f"`steps` are too long. Keep them within {LONGEST_TEXT:,} characters.")
    steps = (_STEP_NUMBER.sub("", fit_to_keep(step, "`steps`")) for step in lesson.steps)
    texts = ("scenario", "cause", "verification", "skill_step", "corrected_step")
    lines = ("owner", "title", "skill", "entry")
    return Lesson(
        task_type=type_of(lesson.task_type),
        tags=tags_of(lesson.tags),
        environment=clean_environment(lesson.environment),
        steps=tuple(filter(None, steps)),
        parameters=dict(_parameter(*item) for item in lesson.parameters.items() if item[0].strip()),
        **{name: fit_to_keep(getattr(lesson, name), f"`{name}`") for name in texts},
        **{name: line_of(getattr(lesson, name), name) for name in lines},
    )


def _parameter(name: str, value: Value) -> tuple[str, str]:
    is_plain = isinstance(value, str) and "\n" not in value and value == one_line(value) != ""
    written = value if is_plain else json.dumps(value, ensure_ascii=False)
    name = line_of(name, "parameters")
    # With its name, which may show it to be a secret.
    whole = fit_to_keep(f"{name}={written}", "`parameters`")
    return name, whole[len(name) + 1 :]


def lacks_of(lesson: Lesson) -> list[str]:
    correction = (lesson.skill, lesson.skill_step, lesson.corrected_step)
    needs = {
        "Not findable: give a `task_type`, such as pdf-to-markdown.": lesson.task_type,
        "Not findable: give `tags`, such as the tools and formats that it concerns.": lesson.tags,
        "Not findable: give a `scenario`, which says when it applies.": _says(lesson.scenario),
        "Not reproducible: give the `environment` with its versions, such as python=3.12.": (
            lesson.environment
        ),
        "Not reproducible: give `steps` that someone else could follow.": (
            _says(" ".join(lesson.steps))
        ),
        "Not reproducible: give a `verification`, which says how the result was checked.": (
            _says(lesson.verification)
        ),
        "Adds nothing: give the `cause` of the failure, the `parameters` that worked, or a "
        "correction to a skill.": _says(lesson.cause) or lesson.parameters or any(correction),
        "A correction needs the `skill`, the `skill_step` as it stands, and a `corrected_step` "
        "that differs from it.": (
            not any(correction) or (all(correction) and lesson.skill_step != lesson.corrected_step)
        ),
        "Nobody answers for it: give an `owner`.": lesson.owner,
    }
    return [lack for lack, is_met in needs.items() if not is_met]


def _says(text: str) -> bool:
    """False for such as "it works now" and "not tested"."""
    rest = _FILLER.sub("", text)
    return size(rest) >= 3 and size(text) >= _SHORTEST


# Keeping it.


def learn(project: Project, lesson: Lesson) -> Learned:
    lesson = cleaned(lesson)
    if lacks := lacks_of(lesson):
        return Learned("refused", lacks=tuple(lacks))
    # The tables of words are slow to load, and other writers need not wait for that.
    content_stems(f"{lesson.scenario} {lesson.cause}")
    with changing(project) as known:
        kind = key_of(lesson.task_type)
        peers = [entry for entry in known.entries if key_of(entry.note.task_type) == kind]
        named = known.find(lesson.entry) if lesson.entry else None
        if named and named.is_archived:
            raise UsageError(f"{named.name} is archived. Leave out `entry`, to start a new one.")
        if twin := next((e for e in ([named] if named else peers) if _holds(e.note, lesson)), None):
            return Learned("refused", known.standing(twin), (_nothing_new(twin),))
        entry = named or _most_alike(peers, lesson)
        is_appended = entry is not None and _append(known, entry, lesson)
        entry = entry if entry and is_appended else _create(known, lesson)
        known.show_statuses()
        standing, problems = known.standing(entry), tuple(known.problems)
        return Learned("appended" if is_appended else "created", standing, problems=problems)


def _nothing_new(twin: Entry) -> str:
    if twin.is_archived:
        return f"Adds nothing: {twin.name} says the same, and was archived. {twin.note.reason}"
    return f"Adds nothing: {twin.name} says all of it already."


def _said(sections: dict[str, str], unit: tuple[str, ...]) -> list[str]:
    return [notes.plainly(sections.get(label, "")) for label in unit]


def _in_full(note: Note, part: Part) -> dict[str, str]:
    """With what an addition has left out."""
    return {
        label: (part if any(_said(part.sections, unit)) else note.parts[0]).sections.get(label, "")
        for unit in _UNITS
        for label in unit
    }


def _new_tags(note: Note, lesson: Lesson) -> tuple[str, ...]:
    own = set(map(key_of, note.tags))
    return tuple(tag for tag in lesson.tags if key_of(tag) not in own)


def _holds(note: Note, lesson: Lesson) -> bool:
    """Word for word, since a figure or a "not" may be all that is new."""
    sections = notes.sections_of(lesson, note.language)
    given = [unit for unit in _UNITS if any(_said(sections, unit))]
    environment = set(map(fold, notes.spelt(lesson.environment)))
    return not _new_tags(note, lesson) and any(
        environment <= set(map(fold, notes.spelt(part.environment)))
        and all(_said(sections, unit) == _said(_in_full(note, part), unit) for unit in given)
        for part in note.parts
    )


def _most_alike(peers: list[Entry], lesson: Lesson) -> Entry | None:
    situation = content_stems(f"{lesson.scenario} {lesson.cause}")
    steps = content_stems(" ".join(lesson.steps))

    def likeness(sections: dict[str, str]) -> float:
        share = _overlap(situation, content_stems(" ".join(_said(sections, _SITUATION))))
        if _LIKE_SITUATION <= share < _SAME_SITUATION:
            # The numbers of the steps are no words of theirs.
            own = re.sub(r"(?m)^\d+", "", sections[notes.STEPS])
            return share if _overlap(steps, content_stems(own)) >= _SAME_STEPS else 0
        return share if share >= _SAME_SITUATION else 0

    scored = [
        (max(likeness(_in_full(entry.note, part)) for part in entry.note.parts), entry)
        for entry in peers
        if not entry.is_archived
    ]
    score, best = max(scored, key=lambda pair: pair[0], default=(0, None))
    return best if score else None


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(1, len(one | other))


def _append(known: Experience, entry: Entry, lesson: Lesson) -> bool:
    """False if it would not be seen there, as after a comment or a fence that is never closed."""
    note = entry.note
    sections, first = notes.sections_of(lesson, note.language), note.parts[0].sections
    same = [unit for unit in _UNITS if _said(sections, unit) == _said(first, unit)]
    new = {label: text for label, text in sections.items() if all(label not in u for u in same)}
    added = notes.addition(lesson, new, _new_tags(note, lesson), known.now.date(), note.language)
    text = notes.with_addition(entry.text, added)
    if has_open_fence(note.parts[-1].text) or len(notes.parse_note(text).parts) <= len(note.parts):
        return False
    known.save(entry, text)
    return True


def _create(known: Experience, lesson: Lesson) -> Entry:
    wanted = PurePosixPath(wanted_path(notes.title_of(lesson), EXPERIENCE_FOLDER)).stem
    # The records of a deleted entry are not to pass to a new one.
    taken = {fold(name) for use in known.uses for name in use.entries}
    taken.update(fold(entry.name) for entry in known.entries)
    free = (
        PurePosixPath(p).stem for p in free_paths(known.project, f"{EXPERIENCE_FOLDER}/{wanted}")
    )
    name = next(name for name in free if fold(name) not in taken)
    text = notes.new_note(lesson, name, known.now.date(), _language(known.project, lesson))
    entry = Entry(name, f"{EXPERIENCE_FOLDER}/{name}.md", text, notes.parse_note(text))
    known.save(entry, text)
    known.entries.append(entry)
    return entry


def _language(project: Project, lesson: Lesson) -> Language:
    chosen = primary(project.settings.language)
    return detect_language(f"{lesson.scenario} {lesson.cause}") if chosen == "auto" else chosen
