"""What each language's grammar calls the things that a page is made of."""

import importlib
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Parser
from collections.abc import Iterator

from tree_sitter import Node

_NAMES = ("identifier", "constant", "destructor_name", "operator_name", "scope_resolution")
_FUNCTION_VALUES = {"arrow_function", "function_expression", "generator_function"}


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

    def is_a(self, group: str, node_type: str) -> bool:
        return node_type in _as_set(group)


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
        # These have no grammar: `reader.sections_of` reads them.
        *(Language(title.lower(), title) for title in ("TOML", "YAML", "JSON", "SQL", "shell")),
    )
}


@cache
def parser_for(language: Language) -> "Parser":
    import tree_sitter

    module, _, function = language.grammar.partition(".")
    grammar = getattr(importlib.import_module(module), function)()
    return tree_sitter.Parser(tree_sitter.Language(grammar))


@cache
def _as_set(group: str) -> frozenset[str]:
    return frozenset(group.split())


# Small questions about a syntax tree. Rows count from 0.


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


def name_node(node: Node) -> Node | None:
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
    holders = ("declarator", "_spec", "_spec_list", "_alias", "assignment", "variable_declaration")
    inner = inner or next(
        (
            child
            for child in node.named_children
            if child.type.endswith((*holders, "assignment_expression"))
            or (node.type.endswith("declarator") and child.type.endswith(_NAMES))
        ),
        None,
    )
    return name_node(inner) if inner else None


def holds_function(name: Node) -> bool:
    """As in `const f = () => {}`, or a C prototype."""
    if (holder := name.parent) is None:
        return False
    value = holder.child_by_field_name("value") or holder.child_by_field_name("right")
    return holder.type == "function_declarator" or bool(value and value.type in _FUNCTION_VALUES)
