"""A caller's words as Markdown, and back. A command must come back just as it was given."""

import re
from collections.abc import Iterator

from wiki_build.documents.hidden import QUERY_LANGUAGES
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
