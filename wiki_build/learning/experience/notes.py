"""The note of an entry: writing it, and reading it as a person may have written or changed it.

Notes are read by their fixed words, so a heading or label must never change. Lines end in "\\n".
"""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, lru_cache
from typing import NamedTuple

from wiki_build.hashing import digest_value
from wiki_build.ingest.converters.interface import document, heading, list_item
from wiki_build.ingest.parsing.draft import PLACEHOLDER
from wiki_build.ingest.parsing.hidden import without_hidden
from wiki_build.ingest.parsing.metadata import read_metadata
from wiki_build.ingest.parsing.model import distinct_tags
from wiki_build.learning.experience.results import Lesson, Status
from wiki_build.pipeline.notes import markup
from wiki_build.text import front_matter
from wiki_build.text.front_matter import string_of, strings_of
from wiki_build.text.language import Language, detect_language, fold, one_line, shorten
from wiki_build.text.markup import code_span, fenced
from wiki_build.text.sentences import split_sentences

SCENARIO, CAUSE, STEPS, PARAMETERS = "Scenario", "Cause of failure", "Steps", "Parameters"
VERIFICATION, CORRECTION, ADDITION = "Verification", "Correction to a skill", "Added on {date}"
ENVIRONMENT, TAGS, OWNER, STATUS = "Environment", "Tags", "Owner", "Status"
SKILL_SAYS, SHOULD_SAY = "The skill {skill} says:", "It should say:"
# What a reader does on an entry's word, and what must therefore be proven.
INSTRUCTIONS = (STEPS, PARAMETERS, CORRECTION)
_SECTIONS = (SCENARIO, CAUSE, VERIFICATION, *INSTRUCTIONS)
UNPROVEN = "Its steps have yet to work on two different tasks."
PROVEN = "Its steps have worked on two different tasks."
UNUSED = "It has not been known to work since {date}."
FAILING = "It failed the last two times that it was followed."
GIVEN_UP = "It failed on {count} different tasks in a row."
NO_REASON = "No reason was given."

_CHINESE = {
    SCENARIO: "适用场景",
    CAUSE: "失败原因",
    STEPS: "步骤",
    PARAMETERS: "参数",
    VERIFICATION: "验证方法",
    CORRECTION: "对技能的修正",
    ADDITION: "补充于 {date}",
    ENVIRONMENT: "环境",
    TAGS: "标签",
    OWNER: "负责人",
    STATUS: "状态",
    SKILL_SAYS: "技能 {skill} 写的是：",
    SHOULD_SAY: "应改为：",
    UNPROVEN: "这些步骤还没有在两个不同的任务上奏效。",
    PROVEN: "这些步骤已在两个不同的任务上奏效。",
    UNUSED: "自 {date} 以来没有奏效的记录。",
    FAILING: "最近两次照做都失败了。",
    GIVEN_UP: "连续在 {count} 个不同的任务上失败。",
    NO_REASON: "未说明原因。",
    "draft": "草稿",
    "verified": "已验证",
    "stale": "疑似过期",
    "archived": "已归档",
}
_BY_SPELLING = {fold(word): label for label, zh in _CHINESE.items() for word in (label, zh)}
_TITLE_SIZE = 72
_STATUS_LINE = re.compile(r"> \*\*(?:Status: [a-z]+\.|状态：\w+)\*\*")
_HEADING = re.compile(r"(#{1,6}) +(.*)")
_ADDITION = re.compile(r"## +(?:Added on|补充于) *(.*)")
_FACT = re.compile(r"[-*] +([^:：]{1,20})[:：]\**(.*)")
_SEPARATOR = r"[,，、;；]"
_SETTING = re.compile(r"(.+?)(?:\s*(?:==?|: )\s*|\s+(?=v?\d))(.+)")


def say(label: str, language: Language, **values: object) -> str:
    return (_CHINESE[label] if language == "zh" else label).format(**values)


def _lead_in(label: str, language: Language) -> str:
    return say(label, language) + ("：" if language == "zh" else ": ")


def _label_of(words: str) -> str:
    """In either language and any case, or "" for a person's own words."""
    return _BY_SPELLING.get(fold(words.strip(" *:：")), "")


def environment_of(settings: Iterable[str]) -> dict[str, str]:
    """From such as "python=3.12", "python 3.12" and "docker"."""
    found = {}
    for setting in filter(None, (one_line(each).strip("= ") for each in settings)):
        pair = _SETTING.fullmatch(setting)
        found[pair[1] if pair else setting] = pair[2] if pair else ""
    return found


def spelt(environment: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" if value else name for name, value in environment.items()]


# Reading a note.


class NoEntryError(Exception):
    """The message says why, and what to do."""


class Correction(NamedTuple):
    skill: str
    step: str
    corrected: str


@dataclass
class Part:
    """What a note first said, or one addition."""

    date: date | None
    environment: dict[str, str] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    # All its Markdown but the title and the status, and that under each label.
    text: str = ""
    sections: dict[str, str] = field(default_factory=dict)

    @property
    def instructions(self) -> tuple[str, ...]:
        return tuple(plainly(self.sections.get(label, "")) for label in INSTRUCTIONS)

    @property
    def correction(self) -> Correction | None:
        text = self.sections.get(CORRECTION, "")
        steps = [markup.code_in(lines).strip() for lines, code in markup.stretches(text) if code]
        names = markup.code_spans(text.partition("\n")[0])
        return Correction(names[0], *steps[:2]) if names and len(steps) > 1 and steps[0] else None


@dataclass(frozen=True)
class Note:
    id: str
    title: str
    task_type: str
    # As they are written, which only for "archived" is the last word.
    status: str
    reason: str
    status_line: str
    parts: tuple[Part, ...]

    @property
    def tags(self) -> tuple[str, ...]:
        return distinct_tags(tag for part in self.parts for tag in part.tags)

    @property
    def language(self) -> Language:
        if self.status_line:
            return "zh" if self.status_line.startswith("> **状态") else "en"
        return detect_language(self.parts[0].text)

    @cached_property
    def revision(self) -> str:
        """It changes with the instructions alone. Without their headings, all text is taken so."""
        first, *added = self.parts
        opening = first.instructions if any(first.instructions) else (plainly(first.text),)
        later = {part.instructions for part in added if any(part.instructions)}
        return digest_value(sorted({opening, *later}))[:12]


def plainly(markdown: str) -> str:
    """Spacing and final stops make no difference. Case and indentation do, in a command."""
    lines = (re.sub(r"(?<=\S)\s+", " ", line).rstrip() for line in markdown.split("\n"))
    return "\n".join(re.sub(r"(?<=[\w`])[.。]$", "", line) for line in lines if line)


@lru_cache(maxsize=2**14)
def parse_note(text: str) -> Note:
    text = PLACEHOLDER.sub("", without_hidden(text.removeprefix("\ufeff"), in_vault=True).text)
    written, body = front_matter.split_front_matter(text)
    try:
        fields = {str(k).lower(): v for k, v in front_matter.load_fields(written or "").items()}
    except front_matter.NotYamlError as error:
        raise NoEntryError("has front matter that is not valid YAML. Correct it.") from error
    if not (written and (task_type := string_of(fields.get("task_type")))):
        raise NoEntryError("has no `task_type` in its YAML front matter. Add one.")
    # To YAML, `tags: #pdf` is a comment.
    has_signs = "#" in written
    tags = read_metadata(text)[0].tags if has_signs else _items(fields.get("tags"), r"[,，、\s]+")
    environment = environment_of(_items(fields.get("environment"), _SEPARATOR))
    first = Part(_date(string_of(fields.get("date"))), environment, tuple(tags))
    title, status_line, parts = _read_body(body, first)
    return Note(
        string_of(fields.get("id")),
        string_of(fields.get("title")) or title,
        task_type,
        string_of(fields.get("status")).lower(),
        string_of(fields.get("reason")),
        status_line,
        tuple(parts),
    )


def _items(value: object, separator: str) -> list[str]:
    if isinstance(value, dict):
        return spelt({string_of(name): string_of(each) for name, each in value.items()})
    if isinstance(value, list):
        return [item for each in value for item in _items(each, "\n")]
    return list(strings_of(value, separator))


def _date(text: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(text.strip()[:10])
    return None


def _read_body(body: str, first: Part) -> tuple[str, str, list[Part]]:
    title, status, parts = "", "", [first]
    label, depth = SCENARIO, 6
    for line, is_code in markup.lines_of(body):
        heading = None if is_code else _HEADING.match(line)
        if heading and heading[1] == "#" and not title:
            title = markup.unescaped(heading[2].strip())
            continue
        if not is_code and not status and _STATUS_LINE.match(line):
            status = line.rstrip()
            continue
        if heading and (added := _ADDITION.match(line)):
            parts.append(Part(_date(added[1])))
            label, depth = SCENARIO, 6
        elif heading and _label_of(heading[2]) in _SECTIONS:
            label, depth = _label_of(heading[2]), len(heading[1])
        elif heading and len(heading[1]) <= depth:
            label, depth = "", 6
        elif is_code or label in INSTRUCTIONS or not _take_fact(line, parts[-1]):
            parts[-1].sections[label] = parts[-1].sections.get(label, "") + line + "\n"
        parts[-1].text += line + "\n"
    for part in parts:
        part.text = re.sub(r"\n{3,}(?=## )", "\n\n", part.text).strip("\n")
        part.sections = {label: text.strip("\n") for label, text in part.sections.items()}
    return title, status, parts


def _take_fact(line: str, part: Part) -> bool:
    if not (fact := _FACT.match(line)):
        return False
    label = _label_of(fact[1])
    items = markup.code_spans(fact[2]) or strings_of(fact[2], _SEPARATOR)
    if label == ENVIRONMENT:
        part.environment |= environment_of(items)
    elif label == TAGS:
        part.tags += tuple(items)
    return label in (ENVIRONMENT, TAGS, OWNER)


# Writing a note, an addition to it, and its status.


def title_of(lesson: Lesson) -> str:
    opening = split_sentences(one_line(lesson.scenario))[0].replace("`", "").rstrip(".。")
    return lesson.title or shorten(opening, _TITLE_SIZE).removesuffix("…") or lesson.task_type


def sections_of(lesson: Lesson, language: Language) -> dict[str, str]:
    """The Markdown under each label."""
    steps = (list_item(f"{n}. ", markup.to_markdown(s)) for n, s in enumerate(lesson.steps, 1))
    parameters = (f"- {code_span(f'{name}={value}')}" for name, value in lesson.parameters.items())
    correction = (
        say(SKILL_SAYS, language, skill=code_span(lesson.skill)),
        fenced(lesson.skill_step, "text"),
        say(SHOULD_SAY, language),
        fenced(lesson.corrected_step, "text"),
    )
    return {
        SCENARIO: markup.to_markdown(lesson.scenario),
        CAUSE: markup.to_markdown(lesson.cause),
        STEPS: "\n".join(steps),
        PARAMETERS: "\n".join(parameters),
        VERIFICATION: markup.to_markdown(lesson.verification),
        CORRECTION: "\n\n".join(correction) if lesson.skill else "",
    }


def new_note(lesson: Lesson, name: str, today: date, language: Language) -> str:
    sections = sections_of(lesson, language)
    blocks = [
        markup.plain_heading(1, title_of(lesson)),
        sections[SCENARIO],
        _facts(lesson, (), language),
        status_line("draft", say(UNPROVEN, language), language),
        *_headed(2, sections, language),
    ]
    return document(
        blocks,
        type="experience",
        id=name,
        task_type=lesson.task_type,
        # So that the page and the index show it.
        category=lesson.task_type,
        tags=lesson.tags,
        date=today.isoformat(),
        status="draft",
    )


def addition(
    lesson: Lesson, sections: dict[str, str], tags: tuple[str, ...], today: date, language: Language
) -> str:
    title = heading(2, say(ADDITION, language, date=today.isoformat()))
    scenario, facts = sections.get(SCENARIO, ""), _facts(lesson, tags, language)
    return document([title, scenario, facts, *_headed(3, sections, language)])


def _facts(lesson: Lesson, tags: tuple[str, ...], language: Language) -> str:
    facts = {
        ENVIRONMENT: ", ".join(map(code_span, spelt(lesson.environment))),
        TAGS: ", ".join(map(code_span, tags)),
        OWNER: markup.escaped(lesson.owner),
    }
    return "\n".join(f"- {_lead_in(key, language)}{text}" for key, text in facts.items() if text)


def _headed(level: int, sections: dict[str, str], language: Language) -> list[str]:
    """The scenario stands first, with no heading."""
    shown = ((label, text) for label, text in sections.items() if text and label != SCENARIO)
    return [f"{heading(level, say(label, language))}\n\n{text}" for label, text in shown]


def status_line(status: Status, reason: str, language: Language) -> str:
    words = _lead_in(STATUS, language) + say(status, language) + "." * (language == "en")
    return f"> **{words}** {markup.escaped(reason)}"


def with_addition(text: str, added: str) -> str:
    gap = "" if text.endswith("\n\n") else "\n" if text.endswith("\n") else "\n\n"
    return text + gap + added


def with_status(text: str, line: str, changed: dict[str, str]) -> str:
    """Only the status line changes, and those keys of the front matter. An empty one goes."""
    front = front_matter.FRONT_MATTER.match(text)
    assert front, "a note without front matter is no entry"
    fields = markup.with_fields(front["fields"], changed)
    closing = text[front.end("fields") : front.end()].removesuffix("\n")
    body = _with_status_line(text[front.end() :], line)
    return f"{text[: front.start('fields')]}{fields}{closing}\n{body}"


def _with_status_line(body: str, status: str) -> str:
    """In the old one's place, or else before the first section."""
    lines = body.split("\n")
    prose = [n for n, (_, is_code) in enumerate(markup.lines_of(body)) if not is_code]
    if old := [n for n in prose if _STATUS_LINE.match(lines[n])]:
        lines[old[0]] = status
    elif headings := [n for n in prose if lines[n].startswith("## ")]:
        lines.insert(headings[0], f"{status}\n")
    else:
        return with_addition(body or "\n", f"{status}\n")
    return "\n".join(lines)
