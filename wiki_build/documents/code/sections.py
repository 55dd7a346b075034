"""The sections of a configuration file or a script. They are told by their lines, since a template
of one, or a dialect of SQL, follows no grammar."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, starmap

from wiki_build.documents.code.comments import Comment
from wiki_build.documents.code.definitions import Definition
from wiki_build.text.language import shorten

# The row on which a section is named, and its name. One with no name is the file's own.
_Start = tuple[int, str]

_COMMENT = re.compile(r"\s*(?:#(?!!)|--(?!-\s*$)|//)[#/-]*")
_SETTING = re.compile(r"\s*(?:-\s|-\*-|\[|[\w.-]+\s*=|[a-z_-][\w.-]*:|shellcheck )")
_TABLE = re.compile(r"\[\[?\s*([\w\"'][^\[\]#=,]*?)\s*\]\]?\s*(?:#.*)?$")
_KEY = re.compile(
    r"""(?:- name: *["']?([^"'#]*\w)|["']?([\w$/@.][^"'#]*?)["']?\s*:(?:\s|$|\{|\[))"""
)
_KIND = re.compile(r"(?:kind|name): *[\"']?([\w.-]+)")
_FUNCTION = re.compile(r"function\s+([\w:.-]+)|([\w:.-]+)\s*\(\)")
_STATEMENT = re.compile(
    r"(?i)(?:(?:create|alter|drop)\s+(?:[\w=]+\s+){0,4}?(?:table|view|function|procedure|trigger|type"
    r"|schema|sequence)\s+(?:if\s+(?:not\s+)?exists\s+|only\s+)?|create\s+(?:unique\s+)?index\b.*?\son\s+"
    r"|insert\s+into\s+|delete\s+from\s+|update\s+|-- name:\s*)[`\"\[]?(\w+(?:\.\w+)*)"
)
# In lines. A shorter file needs no headings, and a shorter section none inside it.
_SHORT, _LONG = 12, 25


def sections_of(lines: Sequence[str], language: str) -> Definition:
    header = _header(lines)
    file = Definition("module", "", range(len(lines)), docs=[header] if header else [])
    body = range(header.rows.stop if header else 0, len(lines))
    if language == "shell":
        file.members = [*_functions(lines, body)]
    elif language == "sql" or (language == "toml" and len(body) > _SHORT):
        pattern = _STATEMENT if language == "sql" else _TABLE
        starts = [(row, found[1]) for row in body if (found := pattern.match(lines[row]))]
        firsts = [next(run) for _, run in groupby(starts, key=lambda start: start[1])]
        file.members = _between(firsts, lines, body)
    elif len(body) > _SHORT:
        file.members = _documents(lines, body) or _keys(lines, body, 2)
    return file


def _header(lines: Sequence[str]) -> Comment | None:
    """The comment at the top, if it is sentences about the file, and no setting turned off."""
    rows = (row for row, line in enumerate(lines) if line.strip() not in ("", "---"))
    first = next((row for row in rows if not lines[row].startswith("#!")), len(lines))
    words = []
    for line in lines[first:]:
        if not (mark := _COMMENT.match(line)):
            break
        words.append(" " * mark.end() + line[mark.end() :])
    header = Comment(first, tuple(words))
    is_text = header.is_prose and not any(map(_SETTING.match, words)) and len(words) < 60
    return header if is_text or header.is_licence else None


def _between(starts: list[_Start], lines: Sequence[str], rows: range) -> list[Definition]:
    """Each reaches to the next, and has the comment above it."""
    tops = [_top(lines, row, rows.start) for row, _ in starts]
    return [
        Definition("value", shorten(name, 80), range(*ends), row)
        for (row, name), ends in zip(starts, pairwise([*tops, rows.stop]), strict=True)
        if name and ends[0] < ends[1]
    ]


def _top(lines: Sequence[str], row: int, limit: int) -> int:
    while row > limit and _COMMENT.match(lines[row - 1]) and not _STATEMENT.match(lines[row - 1]):
        row -= 1
    return row


def _documents(lines: Sequence[str], rows: range) -> list[Definition]:
    """Of a YAML file that holds several, each by its kind, or else its name."""
    borders = [rows.start, *(row for row in rows if lines[row].rstrip() == "---"), rows.stop]
    found = []
    for own in starmap(range, pairwise(borders)):
        named = ((row, name[1]) for row in own if (name := _KIND.match(lines[row])))
        found += [Definition("value", name, own, row) for row, name in named][:1]
    return found if len(found) > 1 else []


def _keys(lines: Sequence[str], rows: range, levels: int) -> list[Definition]:
    """Those of YAML or JSON that are least indented, and have lines under them."""
    keyed = {row: found for row in rows if (found := _KEY.match(lines[row].lstrip()))}
    least = min((_indent(lines[row]) for row in keyed), default=0)
    outer = [row for row in keyed if _indent(lines[row]) == least]
    # A list may stand as far left as its key.
    outer = [row for row in outer if not keyed[row][1]] or outer
    starts = [(row, "".join(keyed[row].groups(""))) for row in outer]
    sections = [
        section
        for section in _between(starts, lines, rows)
        if any(lines[row].strip(" \t}],") for row in range(section.named_at + 1, section.rows.stop))
    ]
    for section in sections:
        if levels > 1 and len(section.rows) > _LONG:
            inner = range(section.named_at + 1, section.rows.stop)
            section.members = _keys(lines, inner, levels - 1)
    return sections


def _functions(lines: Sequence[str], rows: range) -> Iterator[Definition]:
    free, opened = rows.start, None
    for row in rows:
        if found := _FUNCTION.match(lines[row]):
            opened = row, found[1] or found[2]
        if opened and re.match(r"[})]\s*(?:#.*)?$", lines[row]):
            own = range(_top(lines, opened[0], free), row + 1)
            yield Definition("function", opened[1], own, opened[0])
            free, opened = own.stop, None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
