"""A person's or an agent's words as the Markdown of a note, and back.

Code stays code, and all else is text. A command must come back just as it was given.
"""

import re
from collections.abc import Iterator, Mapping

from wiki_build.ingest.converters.interface import heading
from wiki_build.ingest.parsing.hidden import QUERY_LANGUAGES
from wiki_build.text.front_matter import dump_fields
from wiki_build.text.markup import as_prose, escape, fenced

_FENCE = re.compile(r"(?P<indent>[ \t]*(?:(?:[-*+]|\d+[.)]) +)?)(?P<mark>`{3,}(?!.*`)|~{3,})(.*)")
_CODE_SPAN = r"(?<!`)(?P<ticks>`+)(?!`)(?P<code>[^\n]+?)(?<!`)(?P=ticks)(?!`)"
_TAG_SIGN = re.compile(r"(?<![^\s，。；：、！？])#(?=\S)")
_ESCAPE_OR_CODE = re.compile(rf"\\(?P<sign>[!-/:-@\[-`{{-~])|{_CODE_SPAN.removeprefix('(?<!`)')}")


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


def lines_of(text: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it belongs to a fenced block."""
    return ((line, is_code) for lines, is_code in stretches(text) for line in lines)


def has_open_fence(text: str) -> bool:
    """Markdown takes all that follows one for code."""
    return any(_FENCE.match(line) for line, is_code in lines_of(text) if not is_code)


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
    blocks = []
    for lines, is_code in stretches(text):
        if is_code:
            blocks.append(code_block(code_in(lines), lines[0].strip().lstrip("`~").strip()))
        else:
            blocks += map(_paragraph, re.split(r"\n\s*\n", "\n".join(lines).strip("\n")))
    return "\n\n".join(filter(None, blocks))


def code_block(code: str, language: str) -> str:
    """Obsidian would run a query, and a build leaves it out."""
    return fenced(code, "" if language.lower() in QUERY_LANGUAGES else language)


def _paragraph(text: str) -> str:
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    # Only a fence keeps the indentation of a script.
    if any(line[0] in " \t" for line in lines):
        return fenced(text)
    return "\n".join(map(prose_line, lines))


def prose_line(text: str) -> str:
    pieces, position = [], 0
    for span in re.finditer(_CODE_SPAN, text):
        pieces += [escaped(text[position : span.start()]), span[0]]
        position = span.end()
    return as_prose("".join([*pieces, escaped(text[position:])]))


def plain_heading(level: int, text: str) -> str:
    marks, space, words = heading(level, text).partition(" ")
    return marks + space + _TAG_SIGN.sub(r"\\#", words)


def escaped(text: str) -> str:
    """So that "#prod" makes no tag either."""
    return _TAG_SIGN.sub(r"\\#", escape(text))


def unescaped(markdown: str) -> str:
    """For an agent, which might copy a backslash into a command."""
    return "\n".join(
        line if is_code else _ESCAPE_OR_CODE.sub(lambda found: found["sign"] or found[0], line)
        for line, is_code in lines_of(markdown)
    )


def code_spans(markdown: str) -> list[str]:
    return [span["code"].strip() for span in re.finditer(_CODE_SPAN, markdown)]


def with_fields(written: str, changed: Mapping[str, object]) -> str:
    """A note's YAML, in which only these keys change, each in its place. An empty one goes."""
    for key, value in changed.items():
        entry = rf"(?im)^{key}:.*\n(?:(?:[ \t]|- ).*\n)*"
        above, *below = re.split(entry, written)
        written = "".join([above, dump_fields({key: value}) if value else "", *below])
    return written
