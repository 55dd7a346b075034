"""Reading a note, which a person may have written or changed."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from wiki_build.hashing import digest_value
from wiki_build.ingest.parsing.draft import PLACEHOLDER
from wiki_build.ingest.parsing.hidden import without_hidden
from wiki_build.ingest.parsing.metadata import read_metadata
from wiki_build.ingest.parsing.model import distinct_tags
from wiki_build.learning.experience import writing
from wiki_build.learning.experience.matching import environment_of, spelt
from wiki_build.learning.experience.writing import (
    STATUS_LINE,
    code_in,
    code_spans,
    label_of,
    stretches,
    unescaped,
)
from wiki_build.text.front_matter import (
    NotYamlError,
    load_fields,
    split_front_matter,
    string_of,
    strings_of,
)
from wiki_build.text.language import Language, detect_language

# What a reader does on an entry's word, and what must therefore be proven.
INSTRUCTIONS = (writing.STEPS, writing.PARAMETERS, writing.CORRECTION)
_SECTIONS = (writing.SCENARIO, writing.CAUSE, writing.VERIFICATION, *INSTRUCTIONS)
_HEADING = re.compile(r"(#{1,6}) +(.*)")
_ADDITION = re.compile(r"## +(?:Added on|补充于) *(.*)")
_FACT = re.compile(r"[-*] +([^:：]{1,20})[:：]\**(.*)")
_SEPARATOR = r"[,，、;；]"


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
        text = self.sections.get(writing.CORRECTION, "")
        steps = [code_in(lines).strip() for lines, is_code in stretches(text) if is_code]
        names = code_spans(text.partition("\n")[0])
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
def parse_note(raw: str) -> Note:
    text = re.sub(r"\r\n?", "\n", raw.removeprefix("\ufeff"))
    text = PLACEHOLDER.sub("", without_hidden(text, in_vault=True).text)
    written, body = split_front_matter(text)
    fields = _fields(written or "")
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


def _fields(written: str) -> dict[str, Any]:
    try:
        return {str(key).lower(): value for key, value in load_fields(written).items()}
    except NotYamlError as error:
        raise NoEntryError("has front matter that is not valid YAML. Correct it.") from error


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
    label, depth = writing.SCENARIO, 6
    for line, is_code in ((line, code) for lines, code in stretches(body) for line in lines):
        heading = None if is_code else _HEADING.match(line)
        if heading and heading[1] == "#" and not title:
            title = unescaped(heading[2].strip())
            continue
        if not is_code and not status and STATUS_LINE.match(line):
            status = line.rstrip()
            continue
        if heading and (added := _ADDITION.match(line)):
            parts.append(Part(_date(added[1])))
            label, depth = writing.SCENARIO, 6
        elif heading and label_of(heading[2]) in _SECTIONS:
            label, depth = label_of(heading[2]), len(heading[1])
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
    label = label_of(fact[1])
    items = code_spans(fact[2]) or strings_of(fact[2], _SEPARATOR)
    if label == writing.ENVIRONMENT:
        part.environment |= environment_of(items)
    elif label == writing.TAGS:
        part.tags += tuple(items)
    return label in (writing.ENVIRONMENT, writing.TAGS, writing.OWNER)
