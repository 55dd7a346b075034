"""Comments and docstrings on lines of their own, without their marks; and code as listings."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from wiki_build.ingest.parsing.code.languages import rows_of
from wiki_build.ingest.parsing.model import Block, Passage
from wiki_build.ingest.parsing.passages import BLOCK_SIZE, CODE_PASSAGE_SIZE, PASSAGE_SIZE
from wiki_build.text.language import shorten
from wiki_build.text.markup import backticks_around

_LINE_MARK = re.compile(r"\s*(?://+!?|#+:?)")
_BLOCK_OPENING = re.compile(r"\s*(?:/\*+!?|=begin.*)")
_BLOCK_CLOSING = re.compile(r"(?:\*+/|^=end.*)\s*$")
_STAR = re.compile(r"\s*\*+(?=\s|$)")
_QUOTES = re.compile(r"\s*[rRuU]?(\"\"\"|'''|\"|')")
# Meant for a tool, so it stays with the code.
_DIRECTIVE = re.compile(
    r"\s*(?:#!|//go:|/// *<reference|(?:#|//|/\*+)\s*(?:-\*-|\+build|eslint|@ts-|@flow|prettier-"
    r"|istanbul |jshint |nolint|noqa|NOLINT|clang-format|#(?:end)?region|(?:coding|vim|type|pylint"
    r"|mypy|pyright|ruff|flake8|fmt|rubocop|frozen_string_literal|encoding|typed) ?[:=]))"
)
_LICENCE = re.compile(
    r"copyright\b.{0,40}(?:\d{4}|\(c\)|©|authors|contributors|inc\b)|SPDX-|all rights reserved"
    r"|(?:licen[sc]ed|released|distributed) (?:to|under)|@license|free software|\(c\) \d{4}"
    r"|public licen[sc]e"
    r"|permission is hereby|without (?:any )?warrant|this (?:source code|file) is (?:gov|subj)",
    re.IGNORECASE,
)

# In words.
_LONG_TEXT = 25
# Enough for a short function, or for one step of a long one.
_PASSAGE_SIZE = 700
_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|[^\W\d_A-Za-z]+")
_KEYWORDS = frozenset(
    re.findall(
        r"\w+",
        """self this cls def fn func function let var const mut pub public private protected static
        final void if else elif end return none null nil true false str int bool any""",
    )
)


@dataclass(frozen=True)
class Comment:
    first: int
    # Each as long as in the source, with spaces where the marks were.
    lines: tuple[str, ...]
    # Whether it is about what holds it, and not about what follows.
    is_inner: bool = False
    # Whether its first line's indentation means nothing, since it follows the opening mark.
    hangs: bool = False

    @property
    def rows(self) -> range:
        return range(self.first, self.first + len(self.lines))

    @property
    def is_licence(self) -> bool:
        return bool(_LICENCE.search(" ".join(" ".join(self.lines).split())))

    @property
    def is_prose(self) -> bool:
        """Not a rule across the page, nor code that was commented out."""
        said = [line.strip() for line in self.lines if re.search(r"\w", line)]
        if self.is_inner or any(line.startswith(("@", "<", "Example")) for line in said):
            return bool(said)
        return bool(said) and not re.search(r"[;{]$|^\w+ = |^[\w.]+\(.*\)$", said[0])

    @property
    def is_long_text(self) -> bool:
        text = " ".join(self.lines)
        is_code = any(line.rstrip().endswith((";", "{")) for line in self.lines[:3])
        return len(text.split()) > _LONG_TEXT and ". " in text and not (is_code or self.is_licence)


class Source:
    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self._encoded = text.encode(errors="replace").split(b"\n")

    def begins_line(self, node: Node) -> bool:
        row, column = node.start_point
        return not self._encoded[row][:column].strip()

    def has_own_lines(self, node: Node) -> bool:
        row, column = node.end_point
        return self.begins_line(node) and not (column and self._encoded[row][column:].strip())

    def comments(self, nodes: Sequence[Node]) -> list[Comment]:
        """Neighbouring lines with the same mark are one comment."""
        found: list[Comment] = []
        run: list[str] = []
        start, last_mark = 0, ""
        for node in (*filter(self.has_own_lines, nodes), None):
            rows = rows_of(node) if node else range(0)
            line = self.lines[rows[0]] if node else ""
            mark = None if _DIRECTIVE.match(line) else _LINE_MARK.match(line)
            if run and not (mark and mark[0][-1] == last_mark and rows[0] == start + len(run)):
                found.append(Comment(start, tuple(run), is_inner=last_mark == "!"))
                run = []
            if mark:
                start, last_mark = start if run else rows[0], mark[0][-1]
                run += [_blanked(self.lines[row], _LINE_MARK) for row in rows]
            elif node and not _DIRECTIVE.match(line):
                found.append(self._block_comment(rows))
        return found

    def docstring(self, node: Node) -> Comment | None:
        if node.type == "expression_statement" and node.named_child_count == 1:
            node = node.named_children[0]
        if node.type != "string" or not self.has_own_lines(node):
            return None
        rows = rows_of(node)
        lines = self.lines[rows.start : rows.stop]
        if not (quotes := _QUOTES.match(lines[0])):
            return None
        lines[0] = _blanked(lines[0], _QUOTES)
        lines[-1] = lines[-1].rstrip().removesuffix(quotes[1]).ljust(len(lines[-1]))
        return Comment(rows.start, tuple(lines), is_inner=True, hangs=True)

    def _block_comment(self, rows: range) -> Comment:
        lines = self.lines[rows.start : rows.stop]
        lines[-1] = _BLOCK_CLOSING.sub(lambda mark: " " * len(mark[0]), lines[-1])
        lines[0] = _blanked(lines[0], _BLOCK_OPENING)
        # Stars down the side are a margin only if most lines have one.
        rest = [line for line in lines[1:] if line.strip()]
        if 2 * sum(bool(_STAR.match(line)) for line in rest) > len(rest):
            lines[1:] = [_blanked(line, _STAR) for line in lines[1:]]
        return Comment(rows.start, tuple(lines), hangs=True)


def _blanked(line: str, mark: re.Pattern[str]) -> str:
    end = found.end() if (found := mark.match(line)) else 0
    return re.sub(r"\S", " ", line[:end]) + line[end:]


# Lines of code as fenced blocks, whose passages can be found by meaning.


def listing(
    source: Sequence[str], first: int, shown: Sequence[str], language: str, about: str | None = None
) -> list[Block]:
    """`shown` are the source's lines from row `first`, perhaps without the marks of a comment.

    Code that is `about` something, such as its function's name, is given a gist.
    """
    blocks = []
    for block in _runs(shown, range(len(shown)), BLOCK_SIZE):
        passages = []
        for rows in _runs(shown, block, _PASSAGE_SIZE):
            lines = first + rows.start + 1, first + rows.stop
            quote = "\n".join(source[lines[0] - 1 : lines[1]]).strip()[:CODE_PASSAGE_SIZE]
            text = _dedented(shown, rows).strip("\n")[:CODE_PASSAGE_SIZE]
            gist = "" if about is None else _gist(about, text)
            passages.append(Passage(*lines, quote, text, is_code=True, gist=gist))
        fence = backticks_around(text := _dedented(shown, block), 3)
        parts = (f"{fence}{language}\n{text}\n{fence}",)
        lines = first + block.start + 1, first + block.stop
        blocks.append(Block("code", *lines, parts, tuple(passages)))
    return blocks


def spelled_out(code: str) -> list[str]:
    """`parseHTTPDate` is three words."""
    return [word.lower() for word in _WORD.findall(code)]


def _gist(about: str, code: str) -> str:
    said = [word for word in spelled_out(code) if len(word) > 1 and word not in _KEYWORDS]
    words = " ".join(dict.fromkeys(said))
    return shorten(f"{' '.join(spelled_out(about))}: {words}", PASSAGE_SIZE) if said else ""


def _dedented(lines: Sequence[str], rows: range) -> str:
    return textwrap.dedent("\n".join(lines[row].rstrip() for row in rows))


def _runs(lines: Sequence[str], rows: range, limit: int) -> Iterator[range]:
    """Without blank lines at their ends, and cut at a blank line where there is one."""
    start, gap, filled = None, None, 0
    last = rows.start
    for row in rows:
        if not (length := len(lines[row].strip())):
            continue
        if start is not None and row > last + 1:
            gap = last + 1, row, filled
        if start is not None and filled + length > limit:
            end, following, before = gap if gap and gap[2] > limit // 4 else (last + 1, row, filled)
            yield range(start, end)
            start, gap, filled = following, None, filled - before
        start, last, filled = row if start is None else start, row, filled + length
    if start is not None:
        yield range(start, last + 1)
