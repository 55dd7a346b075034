"""What only its author sees of a note: `%%` comments, and what plugins would run."""

import re
from collections.abc import Iterator

from wiki_build.documents.code_map import CodeMap
from wiki_build.documents.metadata import FIELD_COMMENT, read_metadata
from wiki_build.documents.omissions import Omission
from wiki_build.documents.syntax import PARSER

COMMENT = "a comment"
# What `wiki export` keeps in AGENTS.md, which may be a source.
EXPORTED_SECTION = re.compile(
    r"^<!-- wiki-export (?P<name>[a-z0-9-]+) (?P<check>[0-9a-f]{16}) -->"
    r"(?P<body>.{0,20000}?)^<!-- /wiki-export (?P=name) -->",
    re.MULTILINE | re.DOTALL,
)
_UNCLOSED = "this %% comment is never closed, so the rest is left out. Close it, or write \\%%."
_QUERIES = ("dataview", "dataviewjs", "tasks", "base")
_SIGN_OF_ANY = re.compile(
    rf"%%|<%|<!-- wiki-export |(?:```|~~~) *(?:{'|'.join(_QUERIES)})", re.IGNORECASE
)
_COMMAND = re.compile(r"<%(?:[-_]?\*(?s:.{0,20000}?)|[-_+ ]*(?:await )?tp\.(?s:.{0,2000}?))%>")
_AFTER_NUMBER = re.compile(r"(?:\d|%[\d.]*[dfs])\Z")


def private_parts(text: str) -> list[Omission]:
    if not _SIGN_OF_ANY.search(text):
        return []
    code, position = CodeMap(text, PARSER), 0
    found: list[Omission] = []
    while opening := code.search("%%|<%(?!%)|<!-- wiki-export ", position):
        position = opening.end()
        if part := _part_from(opening, text):
            found.append(part)
            position = part.end
            if code.block_at(position - 1):
                # A fence that opened in it has turned what follows inside out.
                code = CodeMap(_blotted(text, found), PARSER)
    return sorted([*found, *_queries(text, code, found)])


def without_comments(text: str) -> str:
    """With every line where it was."""
    *head, body = text.split("\n", read_metadata(text)[1])
    for start, end, what, _ in reversed(private_parts(body)):
        if what == COMMENT:
            body = body[:start] + "\n" * body.count("\n", start, end) + body[end:]
    return "\n".join([*(FIELD_COMMENT.sub("", line) for line in head), body])


def _part_from(opening: re.Match[str], text: str) -> Omission | None:
    start = opening.start()
    if opening[0] == "<%":
        command = _COMMAND.match(text, start)
        return command and Omission(*command.span(), "a template's command")
    if opening[0] != "%%":
        section = EXPORTED_SECTION.match(text, start)
        return section and Omission(*section.span(), "what `wiki export` wrote")
    if _is_percent_sign(text, start):
        return None
    if (closer := text.find("%%", opening.end())) < 0:
        return Omission(start, len(text), COMMENT, _UNCLOSED)
    return Omission(start, closer + 2, COMMENT)


def _is_percent_sign(text: str, at: int) -> bool:
    """As in "from 5%% to 6%%", but not in "since 2020%%or so%%"."""

    def follows_number(offset: int) -> bool:
        return bool(_AFTER_NUMBER.search(text, max(0, offset - 8), offset))

    if not follows_number(at):
        return False
    rest = text[at + 2 : at + 2000].partition("\n")[0]
    if re.match(r"[^\W\d]", rest) and rest.count("%%") % 2:
        return False
    return not rest.count("%%") % 2 or follows_number(at + 2 + rest.find("%%"))


def _blotted(text: str, parts: list[Omission]) -> str:
    pieces: list[str] = []
    position = 0
    for start, end, *_ in parts:
        pieces += text[position:start], re.sub("[`~$<]", "x", text[start:end])
        position = end
    return "".join([*pieces, text[position:]])


def _queries(text: str, code: CodeMap, hidden: list[Omission]) -> Iterator[Omission]:
    for start, end, language in code.blocks:
        if language in _QUERIES and not any(part.start <= start < part.end for part in hidden):
            fence = re.compile("[`~]").search(text, start)
            yield Omission(fence.start() if fence else start, end, "a query")
