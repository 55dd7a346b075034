"""What a file defines, as a tree of runs of whole lines, and what it imports."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from tree_sitter import Node

from wiki_build.ingest.parsing.code.comments import Comment, Source
from wiki_build.ingest.parsing.code.languages import (
    Language,
    every_node,
    holds_function,
    name_node,
    rows_of,
    text_of,
)
from wiki_build.ingest.parsing.model import Import
from wiki_build.text.language import one_line, shorten

Kind = Literal["module", "class", "function", "value", "tests"]
_LONGEST_NAME = 80
# These stand before a definition, as nodes of their own.
_PREFIXES = ("attribute_item", "decorator")
_PACKAGE = re.compile(r"(?:package|namespace)\s+([\w.]+)")
_QUOTED = re.compile(r"[\"'`]([^\"'`\n]+)[\"'`]")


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
            is_scope = self._language.is_a(self._language.scopes, inner.type)
            if is_scope or node.type == "ERROR" or _only_holds_classes(node):
                labels = [inner.child_by_field_name(name) for name in ("name", "condition")]
                yield from self._flattened([c for c in inner.named_children if c not in labels])
            else:
                yield node

    def _unwrapped(self, node: Node) -> Node:
        while self._language.is_a(self._language.wrappers, node.type) and node.named_children:
            node = [c for c in node.named_children if c.type != "comment"][-1:][0]
        return node

    def _definition(self, whole: Node, start: int, docs: list[Comment]) -> Definition | None:
        language, node = self._language, self._unwrapped(whole)
        groups = (language.classes, language.functions, language.values)
        if not any(language.is_a(group, node.type) for group in groups):
            return None
        named = node.child_by_field_name("type") if node.type == "impl_item" else name_node(node)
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
        found.owner = _owner(node, name)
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
        if language.is_a(language.classes, node.type):
            return "class" if _has_members(node) else "value"
        if node.type == "mod_item" and node.child_by_field_name("body"):
            return "tests" if "cfg(test)" in self._source.lines[start] else "class"
        is_function = language.is_a(language.functions, node.type) or holds_function(named)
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


def _owner(node: Node, name: str) -> str:
    if receiver := re.search(r"(\w+)(?:\[.*\])?\)$", text_of(node.child_by_field_name("receiver"))):
        return receiver[1]
    if node.type == "impl_item":
        return "".join(re.findall(r"\w+", name.partition("<")[0])[-1:])
    return found[1] if (found := re.match(r"(\w+)(?:::|\.prototype\.)", name)) else ""


# What a file imports, as it is written. `links.imports` finds out where that is.


def imports_in(root: Node, language: Language) -> tuple[str, tuple[Import, ...]]:
    """The package that the file says it is in, and its imports."""
    package, names = "", dict[str, dict[str, None]]()
    for node in every_node(root):
        if not language.is_a(language.imports, node.type):
            continue
        if node.type.startswith("package") or "namespace" in node.type:
            package = package or "".join(_PACKAGE.findall(text_of(node))[:1])
        else:
            for module, name in _READERS.get(language.name, _javascript)(node, root):
                names.setdefault(module, {})[name] = None
    return package, tuple(Import(module, tuple(own)) for module, own in names.items())


def _python(node: Node, root: Node) -> Iterator[tuple[str, str]]:
    module = "".join(text_of(node.child_by_field_name("module_name")).split())
    named = node.children_by_field_name("name")
    names = [text_of(each.child_by_field_name("name") or each) for each in named]
    yield from ((module, name) if module else (name, "") for name in names or [""])


def _javascript(node: Node, root: Node) -> Iterator[tuple[str, str]]:
    if node.type == "call_expression":
        function = node.child_by_field_name("function")
        if function and function.child_count < 2 and text_of(function) in ("require", "import"):
            bound = node.parent.child_by_field_name("name") if node.parent else None
            for module in _QUOTED.findall(text_of(node))[:1]:
                yield from ((module, name) for name in re.findall(r"\w+", text_of(bound)) or [""])
    elif source := node.child_by_field_name("source"):
        clause = re.sub(r"(?s)//[^\n]*|/\*.*?\*/|\bas\s+[\w$]+", "", text_of(node))
        words = re.findall(r"[\w$]+", re.split(r"[\"']", clause)[0])
        names = [word for word in words if word not in ("import", "export", "type", "from")]
        yield from ((text_of(source)[1:-1], name) for name in names or [""])


def _go(node: Node, root: Node) -> Iterator[tuple[str, str]]:
    path = text_of(node.child_by_field_name("path"))[1:-1]
    name = text_of(node.child_by_field_name("name")) or re.sub(r".*/(?!v\d+$)|/v\d+$", "", path)
    used = re.findall(rf"\b{re.escape(name)}\.([A-Z]\w*)", text_of(root))
    yield from ((path, each) for each in used or [""])


def _rust(node: Node, root: Node) -> Iterator[tuple[str, str]]:
    if node.type == "mod_item":
        if not node.child_by_field_name("body"):
            yield "self", text_of(node.child_by_field_name("name"))
        return
    # In a module inside the file, `super` is the file itself.
    is_nested = node.parent is not None and node.parent.type == "declaration_list"
    tree = re.sub(r"//.*|\s+as\s+\w+", "", text_of(node.child_by_field_name("argument")))
    prefixes = [""]
    for path, mark in re.findall(r"([^{},]*)([{},]|$)", "".join(tree.split())):
        if mark == "{":
            prefixes.append(prefixes[-1] + path)
        elif path:
            module, _, name = (prefixes[-1] + path).rpartition("::")
            if module and not (is_nested and module.startswith("super")):
                yield module, "" if name in ("self", "*") else name
        if mark == "}" and len(prefixes) > 1:
            prefixes.pop()


def _java(node: Node, root: Node) -> Iterator[tuple[str, str]]:
    if found := re.search(r"\s((?:[a-z_]\w*\.)+)([A-Z]\w*|\*)", text_of(node)):
        yield found[1][:-1], found[2].strip("*")


def _csharp(node: Node, root: Node) -> Iterator[tuple[str, str]]:
    yield from ((module, "") for module in re.findall(r"([\w.]+)\s*;", text_of(node)))


def _c(node: Node, root: Node) -> Iterator[tuple[str, str]]:
    """The quotes or brackets are kept, since they say where to look."""
    yield text_of(node.child_by_field_name("path")).strip(), ""


def _ruby(node: Node, root: Node) -> Iterator[tuple[str, str]]:
    method = text_of(node.child_by_field_name("method"))
    if method in ("require", "require_relative", "autoload"):
        for path in _QUOTED.findall(text_of(node))[:1]:
            yield f"./{path}" if method == "require_relative" else path, ""


_READERS = {
    "python": _python,
    "go": _go,
    "rust": _rust,
    "java": _java,
    "csharp": _csharp,
    "c": _c,
    "cpp": _c,
    "ruby": _ruby,
}
