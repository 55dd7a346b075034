"""What a file defines, as a tree of runs of whole lines, with the comments that document it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise, starmap
from typing import Literal

from tree_sitter import Node

from wiki_build.ingest.parsing.code.languages import (
    Language,
    every_node,
    field_text,
    is_a,
    rows_of,
    text_of,
)
from wiki_build.text.language import one_line, shorten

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

Kind = Literal["module", "class", "function", "value", "tests"]
_LONGEST_NAME = 80
_NAMES = ("identifier", "constant", "destructor_name", "operator_name", "scope_resolution")
_HOLDERS = (
    *("declarator", "_spec", "_spec_list", "_alias"),
    *("assignment", "assignment_expression", "variable_declaration"),
)
_FUNCTION_VALUES = {"arrow_function", "function_expression", "generator_function"}
# These stand before a definition, as nodes of their own.
_PREFIXES = ("attribute_item", "decorator")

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


# The definitions in a syntax tree.


@dataclass
class Definition:
    kind: Kind
    name: str
    # With its documentation; and the row of its name.
    rows: range
    named_at: int = 0
    # Its own documentation, and what is said of things inside it that have no heading.
    docs: list[Comment] = field(default_factory=list)
    remarks: list[Comment] = field(default_factory=list)
    members: list["Definition"] = field(default_factory=list)
    is_public: bool = False
    # The class that it belongs to, although it stands outside it.
    owner: str = ""


class DefinitionFinder:
    def __init__(self, source: Source, language: Language) -> None:
        self._source, self._language = source, language

    def module(self, root: Node) -> Definition:
        module = Definition("module", "", range(len(self._source.lines)))
        self._fill(module, root.named_children)
        return module

    def _fill(self, outer: Definition, children: Sequence[Node]) -> None:
        nodes = list(self._flattened(children))
        comments = self._source.comments([n for n in nodes if n.type.endswith("comment")])
        above = {comment.rows.stop: comment for comment in comments if comment.is_prose}
        code = [node for node in nodes if not node.type.endswith("comment")]
        strings = {n: doc for n, node in enumerate(code) if (doc := self._docstring(node))}
        outer.docs += [strings[0]] if 0 in strings else []
        # No two definitions share a line.
        free = 0 if outer.kind == "module" else outer.named_at + 1
        start, lines = None, self._source.lines
        in_comments = {row for comment in comments for row in comment.rows}
        # In C they are prose in their own right.
        if self._language.has_macros:
            in_comments -= {row for each in comments if each.is_long_text for row in each.rows}
        for number, node in enumerate(code):
            rows = rows_of(node)
            start = rows.start if start is None else start
            if node.type in _PREFIXES:
                continue
            doc = self._doc_above(above, start, free, is_first=not number)
            docs = [each for each in (doc, strings.get(number + 1)) if each]
            is_apart = start >= free and self._source.begins_line(node)
            if is_apart and (found := self._definition(node, start, docs)):
                # Other comments above it go with it, as code.
                between = range(free, found.rows.start)
                if outer.members and all(r in in_comments or not lines[r].strip() for r in between):
                    found.rows = range(free, found.rows.stop)
                outer.members.append(found)
                rows = found.rows
            free, start = max(free, rows.stop), None
        first_row = rows_of(code[0]).start if code else outer.rows.stop
        taken = {doc.first for member in outer.members for doc in member.docs}
        for comment in comments:
            is_header = outer.kind == "module" and comment.first < first_row
            if is_header and comment.first not in taken:
                outer.docs += [comment] if comment.is_prose or comment.is_licence else []
            elif self._language.has_macros and comment.first not in taken and comment.is_long_text:
                # Macros hide many a declaration, and some headers put the words after it.
                outer.remarks.append(comment)
        outer.docs.sort(key=lambda doc: doc.first)

    def _doc_above(
        self, above: dict[int, Comment], row: int, free: int, *, is_first: bool
    ) -> Comment | None:
        """A directive may stand between, and so may a blank line after a `/** */`."""
        lines = self._source.lines
        while row > free and row not in above and lines[row - 1].lstrip().startswith(("//", "/*")):
            row -= 1
        if row > free and not lines[row - 1].strip() and not is_first:
            spaced = above.get(row - 1)
            row -= bool(spaced and lines[spaced.first].lstrip().startswith("/**"))
        doc = above.get(row)
        if doc is None or doc.is_inner or doc.first < free or (is_first and doc.is_licence):
            return None
        return doc

    def _flattened(self, nodes: Sequence[Node]) -> Iterator[Node]:
        for node in nodes:
            inner = self._unwrapped(node)
            if inner.type == "expression_statement" and inner.named_child_count == 1:
                inner = inner.named_children[0]
            is_scope = is_a(inner, self._language.scopes)
            if is_scope or node.type == "ERROR" or _only_holds_classes(node):
                labels = [inner.child_by_field_name(name) for name in ("name", "condition")]
                yield from self._flattened([c for c in inner.named_children if c not in labels])
            else:
                yield node

    def _unwrapped(self, node: Node) -> Node:
        while is_a(node, self._language.wrappers) and node.named_children:
            node = [c for c in node.named_children if c.type != "comment"][-1]
        return node

    def _definition(self, whole: Node, start: int, docs: list[Comment]) -> Definition | None:
        language, node = self._language, self._unwrapped(whole)
        if not is_a(node, f"{language.classes} {language.functions} {language.values}"):
            return None
        named = node.child_by_field_name("type") if node.type == "impl_item" else _name_node(node)
        if named is None or not (name := one_line(text_of(named)).lstrip(":")):
            return None
        kind = self._kind(node, named, start)
        if kind == "value" and not docs:
            return None
        # A string after a statement documents only a value.
        docs = [doc for doc in docs if doc.first < start or kind == "value"]
        spans = [range(start, rows_of(whole).stop), *(doc.rows for doc in docs)]
        rows = range(min(span.start for span in spans), max(span.stop for span in spans))
        found = Definition(kind, shorten(name, _LONGEST_NAME), rows, named.start_point[0], docs)
        opening = (whole.text or b"")[: named.end_byte - whole.start_byte].decode(errors="replace")
        found.is_public = bool(re.search(language.public, opening))
        found.owner = owner_of(node, name)
        if node.type == "impl_item":
            found.name = shorten(one_line(opening), _LONGEST_NAME)
        if kind == "class" and (body := node.child_by_field_name("body")):
            # A comment before the first statement may be parsed as standing outside the body.
            before = [child for child in node.named_children if child.type == "comment"]
            self._fill(found, [*before, *body.named_children])
            if language.has_macros:
                found.is_public &= bool(found.docs or found.members)
        elif kind == "function" and language.name == "python":
            self._document_function(found, node)
        return found

    def _kind(self, node: Node, named: Node, start: int) -> Kind:
        language = self._language
        if is_a(node, language.classes):
            return "class" if _has_members(node) else "value"
        if node.type == "mod_item" and node.child_by_field_name("body"):
            return "tests" if "cfg(test)" in self._source.lines[start] else "class"
        is_function = is_a(node, language.functions) or _holds_function(named)
        return "function" if is_function else "value"

    def _document_function(self, function: Definition, node: Node) -> None:
        body = node.child_by_field_name("body")
        statements = [c for c in body.named_children if c.type != "comment"] if body else []
        function.docs += filter(None, map(self._docstring, statements[:1]))
        # Sphinx takes these for the documentation of attributes.
        marked = [n for n in every_node(node) if n.type == "comment" and text_of(n)[:2] == "#:"]
        function.remarks = self._source.comments(marked)

    def _docstring(self, node: Node) -> Comment | None:
        return self._source.docstring(node) if self._language.name == "python" else None


def _has_members(node: Node) -> bool:
    """Or else it only names a type, or announces one."""
    if node.type == "type_declaration":
        return node.named_child_count == 1 and not text_of(node).startswith("type (")
    if node.type == "type_definition":
        inner = node.child_by_field_name("type")
        return inner is not None and inner.type == "struct_specifier" and _has_members(inner)
    return not node.type.endswith("_specifier") or node.child_by_field_name("body") is not None


def _only_holds_classes(node: Node) -> bool:
    """Ruby's modules serve as namespaces too."""
    body = node.child_by_field_name("body") if node.type == "module" else None
    inside = {child.type for child in body.named_children} if body else set()
    return bool(inside & {"class", "module"})


def owner_of(node: Node, name: str) -> str:
    if receiver := re.search(r"(\w+)(?:\[.*\])?\)$", field_text(node, "receiver")):
        return receiver[1]
    if node.type == "impl_item":
        return "".join(re.findall(r"\w+", name.partition("<")[0])[-1:])
    return found[1] if (found := re.match(r"(\w+)(?:::|\.prototype\.)", name)) else ""


def _name_node(node: Node) -> Node | None:
    """The name that a definition gives, however deep in its declarator."""
    if node.type.endswith(_NAMES) or node.type == "member_expression":
        return node
    if node.type == "call":  # As in Ruby's `attr_reader :size`.
        arguments = node.child_by_field_name("arguments")
        first = arguments.named_child(0) if arguments and arguments.named_child_count else None
        return first if first and first.type == "simple_symbol" else None
    if name := node.child_by_field_name("name") or node.child_by_field_name("property"):
        return name
    inner = node.child_by_field_name("declarator") or node.child_by_field_name("left")
    holders = _HOLDERS + _NAMES if node.type.endswith("declarator") else _HOLDERS
    inner = inner or next((c for c in node.named_children if c.type.endswith(holders)), None)
    return _name_node(inner) if inner else None


def _holds_function(name: Node) -> bool:
    """As in `const f = () => {}`, or a C prototype."""
    if (holder := name.parent) is None:
        return False
    value = holder.child_by_field_name("value") or holder.child_by_field_name("right")
    return holder.type == "function_declarator" or bool(value and value.type in _FUNCTION_VALUES)


# The sections of a configuration file or a script. They are told by their lines, since a template
# of one, or a dialect of SQL, follows no grammar.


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
        Definition("value", shorten(name, _LONGEST_NAME), range(*ends), row)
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
