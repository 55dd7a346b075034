"""What a file imports, as it is written. `links.imports` finds out where that is."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from wiki_build.documents.code.languages import Language
from wiki_build.documents.code.nodes import every_node, text_of
from wiki_build.documents.model import Import

_PACKAGE = re.compile(r"(?:package|namespace)\s+([\w.]+)")
_QUOTED = re.compile(r"[\"'`]([^\"'`\n]+)[\"'`]")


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
