"""Writing a note, an addition to it, and its status. `parsing` reads them back."""

import re
from datetime import date

from wiki_build.learning.experience import labels
from wiki_build.learning.experience.labels import lead_in, say
from wiki_build.learning.experience.matching import spelt
from wiki_build.learning.experience.results import Lesson, Status
from wiki_build.learning.experience.wording import escaped, stretches, to_markdown
from wiki_build.readers.markup import document, heading, list_item
from wiki_build.text.front_matter import FRONT_MATTER, dump_fields
from wiki_build.text.language import Language, one_line, shorten
from wiki_build.text.markup import code_span, fenced
from wiki_build.text.sentences import split_sentences

_TITLE_SIZE = 72
STATUS_LINE = re.compile(r"> \*\*(?:Status: [a-z]+\.|状态：\w+)\*\*")


def title_of(lesson: Lesson) -> str:
    opening = split_sentences(one_line(lesson.scenario))[0].replace("`", "").rstrip(".。")
    return lesson.title or shorten(opening, _TITLE_SIZE).removesuffix("…") or lesson.task_type


def sections_of(lesson: Lesson, language: Language) -> dict[str, str]:
    """The Markdown under each label."""
    steps = (list_item(f"{n}. ", to_markdown(step)) for n, step in enumerate(lesson.steps, 1))
    parameters = (f"- {code_span(f'{name}={value}')}" for name, value in lesson.parameters.items())
    correction = (
        say(labels.SKILL_SAYS, language, skill=code_span(lesson.skill)),
        fenced(lesson.skill_step, "text"),
        say(labels.SHOULD_SAY, language),
        fenced(lesson.corrected_step, "text"),
    )
    return {
        labels.SCENARIO: to_markdown(lesson.scenario),
        labels.CAUSE: to_markdown(lesson.cause),
        labels.STEPS: "\n".join(steps),
        labels.PARAMETERS: "\n".join(parameters),
        labels.VERIFICATION: to_markdown(lesson.verification),
        labels.CORRECTION: "\n\n".join(correction) if lesson.skill else "",
    }


def new_note(lesson: Lesson, name: str, today: date, language: Language) -> str:
    sections = sections_of(lesson, language)
    blocks = [
        heading(1, title_of(lesson)),
        sections.pop(labels.SCENARIO),
        _facts(lesson, (), language),
        status_line("draft", say(labels.UNPROVEN, language), language),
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
    blocks = [
        heading(2, say(labels.ADDITION, language, date=today.isoformat())),
        sections.get(labels.SCENARIO, ""),
        _facts(lesson, tags, language),
        *_headed(3, {k: text for k, text in sections.items() if k != labels.SCENARIO}, language),
    ]
    return document(blocks)


def _facts(lesson: Lesson, tags: tuple[str, ...], language: Language) -> str:
    facts = {
        labels.ENVIRONMENT: ", ".join(map(code_span, spelt(lesson.environment))),
        labels.TAGS: ", ".join(map(code_span, tags)),
        labels.OWNER: escaped(lesson.owner),
    }
    return "\n".join(f"- {lead_in(key, language)}{text}" for key, text in facts.items() if text)


def _headed(level: int, sections: dict[str, str], language: Language) -> list[str]:
    return [f"{heading(level, say(k, language))}\n\n{text}" for k, text in sections.items() if text]


def status_line(status: Status, reason: str, language: Language) -> str:
    words = lead_in(labels.STATUS, language) + say(status, language) + "." * (language == "en")
    return f"> **{words}** {escaped(reason)}"


def line_end_of(raw: str) -> str:
    return found[0] if (found := re.search(r"\r\n?|\n", raw)) else "\n"


def with_addition(raw: str, added: str) -> str:
    end = line_end_of(raw)
    gap = "" if raw.endswith(end * 2) else end if raw.endswith(end) else end * 2
    return raw + gap + added.replace("\n", end)


def with_status(raw: str, line: str, changed: dict[str, str]) -> str:
    """Only the status line changes, and those keys of the front matter. An empty one goes."""
    front, end = FRONT_MATTER.match(raw), line_end_of(raw)
    assert front, "a note without front matter is no entry"
    fields = front["fields"]
    for key, value in changed.items():
        fields = _with_field(fields, key, value, end)
    closing = raw[front.end("fields") : front.end()]
    body = _with_line(raw[front.end() :], line, end)
    return (
        raw[: front.start("fields")] + fields + closing + end * closing.endswith(("-", ".")) + body
    )


def _with_field(fields: str, key: str, value: str, end: str) -> str:
    line = dump_fields({key: value}).replace("\n", end) if value else ""
    old = re.search(rf"(?i)(?<![^\r\n]){key}:.*?(?:\r\n?|\n)(?:[ \t].*?(?:\r\n?|\n))*", fields)
    return fields[: old.start()] + line + fields[old.end() :] if old else fields + line


def _with_line(body: str, status: str, end: str) -> str:
    """In the old one's place, or else before the first section."""
    mark = "\r" if end == "\r" else "\n"
    tail = end.removesuffix(mark)
    rows = [
        (line, is_code) for lines, is_code in stretches(body.replace(mark, "\n")) for line in lines
    ]
    lines, prose = [line for line, _ in rows], [n for n, row in enumerate(rows) if not row[1]]
    if old := [n for n in prose if STATUS_LINE.match(lines[n])]:
        lines[old[0]] = status + tail
    elif headings := [n for n in prose if lines[n].startswith("## ")]:
        lines[headings[0] : headings[0]] = [status + tail, tail]
    else:
        return with_addition(body.replace("\n", mark) or end, status + "\n")
    return mark.join(lines)
