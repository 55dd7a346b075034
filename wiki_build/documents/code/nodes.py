"""Small questions about a syntax tree. Rows count from 0."""

from collections.abc import Iterator

from tree_sitter import Node

_NAMES = ("identifier", "constant", "destructor_name", "operator_name", "scope_resolution")
_FUNCTION_VALUES = {"arrow_function", "function_expression", "generator_function"}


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
