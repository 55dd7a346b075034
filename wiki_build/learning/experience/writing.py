"""Writing a note, an addition to it, and its status. `parsing` reads them back.

Notes are read by their fixed words, so a heading or label must never change.
"""

import re
from collections.abc import Iterator
from datetime import date

from wiki_build.ingest.converters.interface import document, heading, list_item
from wiki_build.ingest.parsing.hidden import QUERY_LANGUAGES
from wiki_build.learning.experience.matching import spelt
from wiki_build.learning.experience.results import Lesson, Status
from wiki_build.text.front_matter import FRONT_MATTER, dump_fields
from wiki_build.text.language import Language, fold, one_line, shorten
from wiki_build.text.markup import as_prose, code_span, escape, fenced
from wiki_build.text.sentences import split_sentences

SCENARIO, CAUSE, STEPS, PARAMETERS = "Scenario", "Cause of failure", "Steps", "Parameters"
VERIFICATION, CORRECTION, ADDITION = "Verification", "Correction to a skill", "Added on {date}"
ENVIRONMENT, TAGS, OWNER, STATUS = "Environment", "Tags", "Owner", "Status"
SKILL_SAYS, SHOULD_SAY = "The skill {skill} says:", "It should say:"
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
_FENCE = re.compile(r"(?P<indent>[ \t]*(?:(?:[-*+]|\d+[.)]) +)?)(?P<mark>`{3,}(?!.*`)|~{3,})(.*)")
_CODE_SPAN = r"(?<!`)(?P<ticks>`+)(?!`)(?P<code>[^\n]+?)(?<!`)(?P=ticks)(?!`)"
_TAG_SIGN = re.compile(r"(?<![^\s，。；：、！？])#(?=\S)")
_ESCAPE_OR_CODE = re.compile(rf"\\(?P<sign>[!-/:-@\[-`{{-~])|{_CODE_SPAN.removeprefix('(?<!`)')}")
_TITLE_SIZE = 72
STATUS_LINE = re.compile(r"> \*\*(?:Status: [a-z]+\.|状态：\w+)\*\*")


def say(label: str, language: Language, **values: object) -> str:
    return (_CHINESE[label] if language == "zh" else label).format(**values)


def lead_in(label: str, language: Language) -> str:
    return say(label, language) + ("：" if language == "zh" else ": ")


def label_of(words: str) -> str:
    """In either language and any case, or "" for a person's own words."""
    return _BY_SPELLING.get(fold(words.strip(" *:：")), "")


# A caller's words as Markdown, and back. A command must come back just as it was given.


def stretches(text: str) -> Iterator[tuple[list[str], bool]]:
    """Runs of lines, each with whether it is a fenced block. A fence that stays open is none."""
    lines, start, at = text.split("\n"), 0, 0
    while at < len(lines):
        end = _closing_line(lines, at)
        if end is not None:
            yield lines[start:at], False
            yield lines[at : end + 1], True
            start, at = end + 1, end
        at += 1
    yield lines[start:], False


def has_open_fence(text: str) -> bool:
    """Markdown takes all that follows one for code."""
    return any(_FENCE.match(line) for lines, code in stretches(text) if not code for line in lines)


def _closing_line(lines: list[str], at: int) -> int | None:
    if not (opening := _FENCE.match(lines[at])):
        return None
    mark = opening["mark"]
    closes = (
        number
        for number in range(at + 1, len(lines))
        if (line := lines[number].strip()).startswith(mark) and not line.strip(mark[0])
    )
    return next(closes, None)


def code_in(fence: list[str]) -> str:
    indent = len(fence[-1]) - len(fence[-1].lstrip(" "))
    return "\n".join(re.sub(rf"^ {{0,{indent}}}", "", line) for line in fence[1:-1])


def to_markdown(text: str) -> str:
    """Code stays code, and all else is text."""
    blocks = []
    for lines, is_code in stretches(text):
        if is_code:
            language = lines[0].strip().lstrip("`~").strip()
            # Obsidian would run a query, and a build leaves it out.
            is_query = language.lower() in QUERY_LANGUAGES
            blocks.append(fenced(code_in(lines), "" if is_query else language))
        else:
            blocks += map(_paragraph, re.split(r"\n\s*\n", "\n".join(lines).strip("\n")))
    return "\n\n".join(filter(None, blocks))


def _paragraph(text: str) -> str:
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    # Only a fence keeps the indentation of a script.
    if any(line[0] in " \t" for line in lines):
        return fenced(text)
    return "\n".join(as_prose(_line(line)) for line in lines)


def _line(text: str) -> str:
    pieces, position = [], 0
    for span in re.finditer(_CODE_SPAN, text):
        pieces += [escaped(text[position : span.start()]), span[0]]
        position = span.end()
    return "".join([*pieces, escaped(text[position:])])


def escaped(text: str) -> str:
    return _TAG_SIGN.sub(r"\\#", escape(text))


def unescaped(markdown: str) -> str:
    """For an agent, which might copy a backslash into a command."""
    return "\n".join(
        line if is_code else _ESCAPE_OR_CODE.sub(lambda found: found["sign"] or found[0], line)
        for lines, is_code in stretches(markdown)
        for line in lines
    )


def code_spans(markdown: str) -> list[str]:
    return [span["code"].strip() for span in re.finditer(_CODE_SPAN, markdown)]


# A note and its parts.


def title_of(lesson: Lesson) -> str:
    opening = split_sentences(one_line(lesson.scenario))[0].replace("`", "").rstrip(".。")
    return lesson.title or shorten(opening, _TITLE_SIZE).removesuffix("…") or lesson.task_type


def sections_of(lesson: Lesson, language: Language) -> dict[str, str]:
    """The Markdown under each label."""
    steps = (list_item(f"{n}. ", to_markdown(step)) for n, step in enumerate(lesson.steps, 1))
    parameters = (f"- {code_span(f'{name}={value}')}" for name, value in lesson.parameters.items())
    correction = (
        say(SKILL_SAYS, language, skill=code_span(lesson.skill)),
        fenced(lesson.skill_step, "text"),
        say(SHOULD_SAY, language),
        fenced(lesson.corrected_step, "text"),
    )
    return {
        SCENARIO: to_markdown(lesson.scenario),
        CAUSE: to_markdown(lesson.cause),
        STEPS: "\n".join(steps),
        PARAMETERS: "\n".join(parameters),
        VERIFICATION: to_markdown(lesson.verification),
        CORRECTION: "\n\n".join(correction) if lesson.skill else "",
    }


def new_note(lesson: Lesson, name: str, today: date, language: Language) -> str:
    sections = sections_of(lesson, language)
    blocks = [
        heading(1, title_of(lesson)),
        sections.pop(SCENARIO),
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
    blocks = [
        heading(2, say(ADDITION, language, date=today.isoformat())),
        sections.get(SCENARIO, ""),
        _facts(lesson, tags, language),
        *_headed(3, {k: text for k, text in sections.items() if k != SCENARIO}, language),
    ]
    return document(blocks)


def _facts(lesson: Lesson, tags: tuple[str, ...], language: Language) -> str:
    facts = {
        ENVIRONMENT: ", ".join(map(code_span, spelt(lesson.environment))),
        TAGS: ", ".join(map(code_span, tags)),
        OWNER: escaped(lesson.owner),
    }
    return "\n".join(f"- {lead_in(key, language)}{text}" for key, text in facts.items() if text)


def _headed(level: int, sections: dict[str, str], language: Language) -> list[str]:
    return [f"{heading(level, say(k, language))}\n\n{text}" for k, text in sections.items() if text]


def status_line(status: Status, reason: str, language: Language) -> str:
    words = lead_in(STATUS, language) + say(status, language) + "." * (language == "en")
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
