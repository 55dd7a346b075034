"""The Markdown for docutils' blocks."""

import html
import re
from collections.abc import Iterator

from docutils import nodes

from wiki_build.readers import markup
from wiki_build.readers.rst.directives import Description
from wiki_build.readers.rst.inline import bold, footnote_mark, inline, prose
from wiki_build.readers.rst.parsing import is_unparsed
from wiki_build.readers.rst.tables import table_blocks
from wiki_build.text.markup import code_span, escape, fenced

# The level inside a list or a quote, where no heading may stand.
_NESTED = 0
_LONGEST_NAME = 60


def blocks_of(parent: nodes.Element, level: int = _NESTED) -> Iterator[str]:
    """`level` is that of the next heading."""
    for node in parent.children:
        if level:
            yield _anchors(node)
        yield from _blocks(node, level)


def _blocks(node: nodes.Element, level: int) -> Iterator[str]:
    match node.tagname:
        case "section":
            body = list(filter(None, blocks_of(node, level + 1)))
            # A heading over nothing but what was left out would only mislead.
            if body or not any(child.tagname == "Elsewhere" for child in node.children):
                yield from (_heading(level, inline(node[0].children)), *body)
        case "paragraph" | "caption" | "Elsewhere":
            yield prose(node)
        case "attribution":
            yield f"— {inline(node.children)}"
        case "image" | "reference":
            yield inline([node])
        case "rubric" if node.astext() != "Footnotes":
            yield markup.as_prose(bold(node.children))
        case "literal_block" | "doctest_block":
            language = "pycon" if node.tagname == "doctest_block" else node.get("language", "")
            yield fenced(node.astext(), language)
        case "math_block":
            formulas = re.split(r"\n\s*\n", node.astext().strip())
            yield from (f"$$\n{formula}\n$$" for formula in formulas if formula)
        case "line_block":
            lines = (markup.as_prose(inline(line.children)) for line in node.findall(nodes.line))
            yield "  \n".join(filter(None, lines))
        case "block_quote":
            yield from _quote(node)
        case "bullet_list" | "enumerated_list" | "definition_list" | "field_list" | "option_list":
            yield "\n".join(_item(node, index, item) for index, item in enumerate(node.children))
        case "table":
            yield from table_blocks(node)
        case "footnote" | "citation":
            yield f"{footnote_mark(node)}: " + markup.list_item("    ", _nested(node)).lstrip()
        case "Description":
            yield from _description(node, level)
        case "transition":
            yield "***"
        case "system_message" if is_unparsed(node):
            yield _unparsed(node.next_node(nodes.literal_block).astext(), level)
        case "figure" | "legend":
            yield from blocks_of(node)


def _nested(node: nodes.Element) -> str:
    return "\n\n".join(filter(None, blocks_of(node)))


def _heading(level: int, words: str) -> str:
    return f"{'#' * min(6, level)} " + re.sub(r"(?<= )#+$", r"\\\g<0>", words)


def _anchors(node: nodes.Element) -> str:
    """The labels on a block and inside it."""
    is_whole = not isinstance(node, nodes.section | Description)
    names = [
        name
        for element in node.findall(nodes.Element, descend=is_whole)
        if not isinstance(element, nodes.footnote | nodes.citation | nodes.substitution_definition)
        and not ("refuri" in element or "refid" in element)
        for name in element["names"]
        if node.document.nametypes.get(name)
    ]
    return "".join(f'<a id="{html.escape(name)}"></a>' for name in names)


def _quote(node: nodes.Element) -> Iterator[str]:
    if "label" in node:
        body = _nested(node)
        label = f"**{escape(node['label'])}{':' if body else '.'}**"
        yield markup.quote(_after(label, node, body))
    elif any(isinstance(child, nodes.paragraph | nodes.rubric) for child in node.children):
        yield markup.quote(_nested(node))
    else:
        # Authors indent lists, tables and code without meaning a quotation.
        yield from blocks_of(node)


def _after(label: str, node: nodes.Element, body: str) -> str:
    runs_on = node.children and isinstance(node[0], nodes.paragraph)
    return (f"{label} {body}" if runs_on else f"{label}\n\n{body}").strip()


def _item(parent: nodes.Element, index: int, item: nodes.Element) -> str:
    if isinstance(item, nodes.list_item):
        is_numbered = isinstance(parent, nodes.enumerated_list)
        marker = f"{parent.get('start', 1) + index}. " if is_numbered else "- "
        return markup.list_item(marker, _nested(item))
    *head, content = item.children
    if isinstance(item, nodes.option_list_item):
        label = code_span(head[0].astext())
    else:
        kinds = "".join(f" ({inline(part.children)})" for part in head[1:])
        label = markup.as_prose(bold(head[0].children)) + kinds
    body = _nested(content)
    colon = ":" if body and not head[-1].astext().endswith((":", "：", "?", "？", ".")) else ""
    return markup.list_item("- ", _after(label + colon, content, body))


def _description(node: Description, level: int) -> Iterator[str]:
    signatures = [signature.strip() for signature in node["signatures"] if signature.strip()]
    name = _name(node)
    if level and name:
        # Never the top level, which would make it the document's title.
        level = max(2, level)
        yield _heading(level, code_span(name))
        signatures = [signature for signature in signatures if not name.endswith(signature)]
    yield "  \n".join(map(code_span, signatures))
    yield from blocks_of(node, level and level + 1)


def _name(node: Description) -> str:
    signature: str = node["signatures"][0].strip()
    called = re.search(r"(?<![\w.:])([\w.:]+) ?\((?!\*\w+\)\()", signature)
    name = called[1] if called else signature
    if isinstance(node.parent, Description) and name.isidentifier():
        name = f"{_name(node.parent)}.{name}"
    return name if len(name) <= _LONGEST_NAME else name.split()[0]


def _unparsed(source: str, level: int) -> str:
    """Most often a title that is underlined out of turn."""
    title = re.fullmatch(r"(?:(\W)\1+\n)?(.*\w.*)\n(\W)\3+", source)
    if title is None:
        return fenced(source)
    return markup.heading(level, title[2]) if level else f"**{escape(title[2].strip())}**"
