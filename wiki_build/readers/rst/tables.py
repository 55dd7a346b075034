"""The Markdown for docutils' tables, whose cells may span and hold whole blocks."""

from collections.abc import Iterator

from docutils import nodes

from wiki_build.readers import markup
from wiki_build.readers.rst.inline import bold, inline
from wiki_build.text.markup import code_span


def table_blocks(table: nodes.Element) -> Iterator[str]:
    if isinstance(table[0], nodes.title):
        yield bold(table[0].children)
    parts = {part.tagname: part for part in table.next_node(nodes.tgroup).children}
    heads = _grid(parts["thead"]) if "thead" in parts else []
    header = [" ".join(dict.fromkeys(column)) for column in zip(*heads, strict=False)]
    yield from (text for _, text in markup.tables(header, _grid(parts["tbody"])))


def _grid(part: nodes.Element) -> list[list[str]]:
    """A cell that spans rows is said in each, and so is a header's that spans columns."""
    rows: list[dict[int, str]] = [{} for _ in part.children]
    for number, row in enumerate(part.children):
        column = 0
        for entry in row.children:
            while column in rows[number]:
                column += 1
            words = " ".join(filter(None, _words(entry)))
            for covered in rows[number : number + 1 + entry.get("morerows", 0)]:
                for offset in range(1 + entry.get("morecols", 0)):
                    covered[column + offset] = "" if offset and part.tagname == "tbody" else words
    return [[row[column] for column in sorted(row)] for row in rows]


def _words(node: nodes.Element) -> Iterator[str]:
    if isinstance(node, nodes.Invisible):
        return
    if isinstance(node, nodes.FixedTextElement):
        yield code_span(node.astext()) if node.astext().strip() else ""
    elif isinstance(node, nodes.image | nodes.reference):
        yield inline([node])
    elif isinstance(node, nodes.TextElement):
        yield inline(node.children)
    else:
        if isinstance(node, nodes.list_item):
            yield "•"
        yield markup.paragraph(f"{node['label']}:") if "label" in node else ""
        yield from map(code_span, filter(None, node.get("signatures", ())))
        for child in node.children:
            is_error_text = isinstance(node, nodes.system_message) and child.tagname == "paragraph"
            yield from () if is_error_text else _words(child)
