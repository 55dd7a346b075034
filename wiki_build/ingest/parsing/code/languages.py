"""What each language's grammar calls the things that a page is made of, and how it imports."""

import importlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import tree_sitter
from tree_sitter import Node

from wiki_build.ingest.parsing.model import Import

_PACKAGE = re.compile(r"(?:package|namespace)\s+([\w.]+)")
_QUOTED = re.compile(r"[\"'`]([^\"'`\n]+)[\"'`]")


@dataclass(frozen=True)
class Language:
    """Types of node are listed with spaces between them."""

    # As a code fence names it, and as people do.
    name: str
    title: str
    # The module that has its grammar, and the function there that gives it.
    grammar: str = ""
    classes: str = ""
    functions: str = ""
    # These get a heading only if they are documented, or hold a function.
    values: str = ""
    imports: str = ""
    # What is declared in these counts as declared around them.
    scopes: str = ""
    # These stand for the definition inside them.
    wrappers: str = ""
    # A class is public if the text up to its name, with the name, has a match.
    public: str = ""
    # Whether by custom a file is one class.
    has_file_per_class: bool = False
    has_macros: bool = False

    @cached_property
    def parser(self) -> tree_sitter.Parser:
        module, _, function = self.grammar.partition(".")
        grammar = getattr(importlib.import_module(module), function)()
        return tree_sitter.Parser(tree_sitter.Language(grammar))


_JAVASCRIPT = Language(
    "javascript",
    "JavaScript",
    "tree_sitter_javascript.language",
    classes="class_declaration abstract_class_declaration interface_declaration",
    functions="function_declaration generator_function_declaration function_signature "
    "method_definition method_signature abstract_method_signature",
    values="lexical_declaration variable_declaration expression_statement field_definition "
    "public_field_definition property_signature type_alias_declaration enum_declaration",
    imports="import_statement export_statement call_expression",
    scopes="internal_module module statement_block",
    wrappers="export_statement ambient_declaration",
    public=r"\s[^_\s]\S*$",
)
_TYPESCRIPT = replace(
    _JAVASCRIPT,
    name="typescript",
    title="TypeScript",
    grammar="tree_sitter_typescript.language_typescript",
)
_C = Language(
    "c",
    "C",
    "tree_sitter_c.language",
    classes="struct_specifier class_specifier type_definition",
    functions="function_definition",
    values="declaration field_declaration enum_specifier union_specifier alias_declaration "
    "preproc_def preproc_function_def",
    imports="preproc_include",
    scopes="preproc_if preproc_ifdef preproc_else preproc_elif linkage_specification "
    "namespace_definition declaration_list",
    wrappers="template_declaration",
    public=r"(^|\s)[^_\s]\S*$",
    has_macros=True,
)
LANGUAGES = {
    language.name: language
    for language in (
        Language(
            "python",
            "Python",
            "tree_sitter_python.language",
            classes="class_definition",
            functions="function_definition",
            values="expression_statement assignment type_alias_statement",
            imports="import_statement import_from_statement",
            wrappers="decorated_definition",
            public=r"\s[^_\s]\S*$",
        ),
        _JAVASCRIPT,
        _TYPESCRIPT,
        replace(_TYPESCRIPT, name="tsx", grammar="tree_sitter_typescript.language_tsx"),
        Language(
            "go",
            "Go",
            "tree_sitter_go.language",
            classes="type_declaration",
            functions="function_declaration method_declaration",
            values="const_declaration var_declaration",
            imports="import_spec package_clause",
            public=r"\s[A-Z]\w*$",
        ),
        Language(
            "rust",
            "Rust",
            "tree_sitter_rust.language",
            classes="struct_item enum_item trait_item union_item impl_item",
            functions="function_item function_signature_item macro_definition",
            values="const_item static_item type_item associated_type mod_item",
            imports="use_declaration mod_item",
            public=r"\bpub\s",
        ),
        Language(
            "java",
            "Java",
            "tree_sitter_java.language",
            classes="class_declaration interface_declaration enum_declaration record_declaration "
            "annotation_type_declaration",
            functions="method_declaration constructor_declaration",
            values="field_declaration constant_declaration enum_constant "
            "annotation_type_element_declaration",
            imports="import_declaration package_declaration",
            scopes="enum_body_declarations",
            public=r"\bpublic\s",
            has_file_per_class=True,
        ),
        _C,
        replace(_C, name="cpp", title="C++", grammar="tree_sitter_cpp.language"),
        Language(
            "csharp",
            "C#",
            "tree_sitter_c_sharp.language",
            classes="class_declaration interface_declaration struct_declaration "
            "record_declaration enum_declaration",
            functions="method_declaration constructor_declaration",
            values="property_declaration field_declaration event_field_declaration "
            "delegate_declaration enum_member_declaration",
            imports="using_directive namespace_declaration file_scoped_namespace_declaration",
            scopes="namespace_declaration declaration_list preproc_if preproc_else preproc_elif",
            public=r"\bpublic\s",
            has_file_per_class=True,
        ),
        Language(
            "ruby",
            "Ruby",
            "tree_sitter_ruby.language",
            classes="class module",
            functions="method singleton_method",
            values="assignment call",
            imports="call",
            scopes="body_statement singleton_class",
            has_file_per_class=True,
        ),
        # These have no grammar: `definitions.sections_of` reads them.
        *(Language(title.lower(), title) for title in ("TOML", "YAML", "JSON", "SQL", "shell")),
    )
}


# Small questions about a syntax tree. Rows count from 0.


def is_a(node: Node, types: str) -> bool:
    return node.type in types.split()


def field_text(node: Node, name: str) -> str:
    return text_of(node.child_by_field_name(name))


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def rows_of(node: Node) -> range:
    """Some nodes take in the end of their last line."""
    first, (last, column) = node.start_point[0], node.end_point
    return range(first, last + 1 if column or last == first else last)


def every_node(root: Node) -> Iterator[Node]:
    """In the order of the text."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.named_children)


# What a file imports, as it is written. `links.imports` finds out where that is.


def imports_in(root: Node, language: Language) -> tuple[str, tuple[Import, ...]]:
    """The package that the file says it is in, and its imports."""
    package, names, types = "", dict[str, dict[str, None]](), language.imports.split()
    for node in (node for node in every_node(root) if node.type in types):
        if node.type.startswith("package") or "namespace" in node.type:
            package = package or "".join(_PACKAGE.findall(text_of(node))[:1])
        else:
            for module, name in _READERS.get(language.name, _javascript)(node, root):
                names.setdefault(module, {})[name] = None
    return package, tuple(Import(module, tuple(own)) for module, own in names.items())


def _python(node: Node, root: Node) -> Iterator[tuple[str, str]]:
    module = "".join(field_text(node, "module_name").split())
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
    path = field_text(node, "path")[1:-1]
    name = field_text(node, "name") or re.sub(r".*/(?!v\d+$)|/v\d+$", "", path)
    used = re.findall(rf"\b{re.escape(name)}\.([A-Z]\w*)", text_of(root))
    yield from ((path, each) for each in used or [""])


def _rust(node: Node, root: Node) -> Iterator[tuple[str, str]]:
    if node.type == "mod_item":
        if not node.child_by_field_name("body"):
            yield "self", field_text(node, "name")
        return
    # In a module inside the file, `super` is the file itself.
    is_nested = node.parent is not None and node.parent.type == "declaration_list"
    tree = re.sub(r"//.*|\s+as\s+\w+", "", field_text(node, "argument"))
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
    yield field_text(node, "path").strip(), ""


def _ruby(node: Node, root: Node) -> Iterator[tuple[str, str]]:
    method = field_text(node, "method")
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
