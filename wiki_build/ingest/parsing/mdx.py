"""The JavaScript in MDX. Without it, components are read as other tags are."""

import re
from collections.abc import Iterator

from wiki_build.ingest.parsing.draft import Omission, Span, indentation_between
from wiki_build.ingest.parsing.syntax import MDX_PARSER, CodeMap
from wiki_build.text.sentences import line_before

_JAVASCRIPT = (
    r"(?P<statement>^(?:import\s+(?:[\"'{*]|[\w$]+(?:\s*,|\s+from\s+[\"']))"
    r"|export\s+(?:[{*]|(?:const|let|var|default|function|async|class)\b)))"
    r"|(?P<comment>\{\s*/\*|\{(?:\s*+//.*)++\s*\})|(?P<space>\{(?:' '|\" \")\})|(?P<fragment></?>)"
    r"|<(?P<closing>/?)(?P<name>[A-Za-z][\w.-]*)(?=[\s/>])"
)
_TOKEN = re.compile(
    r""""(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`|[{}()\[\]]|\n[ \t]*\n"""
)
_PROPERTY = re.compile(
    r"""\s*(?:(?P<end>/?>)|(?:[\w:-]+\s*=\s*)?(?P<brace>\{)"""
    r"""|[\w:-]+(?:\s*=\s*(?:"[^"]*"|'[^']*'))?)"""
)
_STRING = re.compile(r"""\{(?:"[^"\\\n]*"|'[^'\\\n]*')\}""")
_COMMENT_END = re.compile(r"\*/\s*\}")
# A bracket that is not closed within so much never is.
_LONGEST_CODE = 100_000


def javascript_in(text: str) -> list[Omission]:
    code, position = CodeMap(text, MDX_PARSER), 0
    omissions: list[Omission] = []
    opened: list[tuple[str, Span]] = []
    while found := code.search(_JAVASCRIPT, position):
        start, position = found.span()
        if found["statement"]:
            if not line_before(text, max(0, start - 1)).strip():
                position = _end_of_code(text, start, is_statement=True) or position
                omissions.append(Omission(start, position, "an import or export"))
        elif found["comment"] and found[0].endswith("}"):
            omissions.append(Omission(start, position, "a comment"))
        elif found["comment"]:
            if closer := _COMMENT_END.search(text, position):
                position = closer.end()
                omissions.append(Omission(start, position, "a comment"))
        elif found["space"]:
            omissions += Omission(start, start + 2), Omission(position - 2, position)
        elif found["fragment"]:
            omissions.append(Omission(start, position))
        elif rest := _rest_of_tag(text, position):
            position = rest[0]
            omissions += rest[1]
            if found["closing"]:
                omissions += _indentation(text, opened, found["name"], start)
            elif not text.endswith("/>", 0, position):
                opened.append((found["name"], (start, position)))
    return omissions


def _end_of_code(text: str, start: int, *, is_statement: bool) -> int | None:
    """A statement ends at an empty line outside brackets, and an expression with its brace."""
    depth, first_gap = 0, None
    for token in _TOKEN.finditer(text, start, start + _LONGEST_CODE):
        depth += (token[0] in "{([") - (token[0] in "})]")
        if token[0][0] == "\n":
            first_gap = first_gap or token.start()
            if is_statement and depth <= 0:
                return token.start()
        elif not is_statement and not depth:
            return token.end()
    if not is_statement:
        return None
    return first_gap if depth and first_gap else len(text.rstrip())


def _rest_of_tag(text: str, position: int) -> tuple[int, list[Omission]] | None:
    """Where it ends, and what must go for it to be HTML."""
    omissions: list[Omission] = []
    while (found := _PROPERTY.match(text, position)) and not found["end"]:
        position = found.end()
        if not found["brace"]:
            continue
        if string := _STRING.match(text, position - 1):
            position = string.end()
            omissions += [Omission(brace, brace + 1) for brace in (string.start(), position - 1)]
        elif end := _end_of_code(text, position - 1, is_statement=False):
            position = end
            omissions.append(Omission(found.start(), end))
        else:
            return None
    if found is None:
        return None
    # On a line of its own, the bracket would begin a quote.
    return found.end(), [*omissions, Omission(found.start(), found.start("end"))]


def _indentation(
    text: str, opened: list[tuple[str, Span]], name: str, at: int
) -> Iterator[Omission]:
    """Of what the closing tag at `at` ends. Those that were opened since are closed with it."""
    if places := [place for place, (other, _) in enumerate(opened) if other == name]:
        yield from indentation_between(text, opened[places[-1]][1], at)
        del opened[places[-1] :]
