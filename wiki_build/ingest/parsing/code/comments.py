"""Comments and docstrings on lines of their own, without their marks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tree_sitter import Node

from wiki_build.ingest.parsing.code.languages import rows_of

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
        found, last_mark = list[Comment](), ""
        for rows in map(rows_of, filter(self.has_own_lines, nodes)):
            if _DIRECTIVE.match(self.lines[rows[0]]):
                continue
            mark = opening[0][-1] if (opening := _LINE_MARK.match(self.lines[rows[0]])) else ""
            lines = tuple(_blanked(self.lines[row], _LINE_MARK) for row in rows)
            if not mark:
                found.append(self._block_comment(rows))
            elif mark == last_mark and found[-1].rows.stop == rows[0]:
                found[-1] = replace(found[-1], lines=found[-1].lines + lines)
            else:
                found.append(Comment(rows[0], lines, is_inner=mark == "!"))
            last_mark = mark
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
