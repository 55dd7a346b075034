"""Writing a tree as blocks of Markdown."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
from urllib.parse import unquote

from wiki_build.readers import markup
from wiki_build.readers.html import tables
from wiki_build.readers.html.flow import HARD_BREAK, Block, Flow, indented
from wiki_build.readers.html.inline import Marks, Run, destination
from wiki_build.readers.html.parsing import TOO_DEEP
from wiki_build.readers.html.tree import BLOCKS, HEADINGS, LISTS, Element, anchors_of, text_of
from wiki_build.readers.interface import UnreadableError
from wiki_build.text.language import one_line
from wiki_build.text.markup import code_span, escape, fenced

# Of lists, quotes and tables. The Markdown reader follows a few more.
MAX_NESTING = 40
_STYLES = {"b": "b", "strong": "b", "dt": "b", "summary": "b", "legend": "b", "sub": "sub"}
_STYLES |= {"i": "i", "em": "i", "cite": "i", "dfn": "i", "var": "i", "sup": "sup"}
_STYLES |= {"s": "del", "del": "del", "strike": "del"} | dict.fromkeys(HEADINGS, "b")
_CODE = ("code", "tt", "kbd", "samp")
_STRUCTURES = {*LISTS, "blockquote", "pre", "table", "hr"}


@dataclass(frozen=True)
class Place:
    """What holds for all that lies within an element."""

    # The anchors that are written, and so can be linked to.
    anchors: Set[str]
    marks: Marks = Marks()  # noqa: RUF009
    depth: int = 0
    # In a cell or a heading, where there can be no blocks.
    is_one_line: bool = False


def blocks_of(parent: Element, place: Place) -> list[Block]:
    if place.depth > MAX_NESTING:
        raise UnreadableError(TOO_DEEP)
    flow = Flow()
    # Wrappers are not recursed into, since tags that were left open nest very deeply.
    stack: list[tuple[Element | str | None, Marks]] = [*_content(parent, place.marks)]
    while stack:
        item, marks = stack.pop()
        if item is None:
            flow.end_paragraph()
        elif isinstance(item, str):
            flow.runs.append(Run(item, marks))
        elif item.tag == "br":
            flow.end_line()
        elif item.tag in _STRUCTURES or (item.tag in HEADINGS and not place.depth):
            flow.end_paragraph()
            flow.anchors += (a for e in item.iter() for a in anchors_of(e) if a in place.anchors)
            for block in _structure(item, replace(place, marks=marks, depth=place.depth + 1)):
                flow.add(block)
        else:
            if item.tag in BLOCKS:
                flow.end_paragraph()
                flow.has_term |= item.tag == "dt"
                flow.is_defining |= item.tag == "dd"
                stack.append((None, marks))
            flow.anchors += (anchor for anchor in anchors_of(item) if anchor in place.anchors)
            flow.runs += _atom(item, marks, place)
            stack += _content(item, _marks_within(item, marks, place))
    flow.end_paragraph()
    if flow.anchors and flow.blocks:
        last = flow.blocks.pop()
        flow.blocks.append(replace(last, anchors=(*last.anchors, *flow.anchors)))
    return flow.blocks


def _content(element: Element, marks: Marks) -> Iterator[tuple[Element | str, Marks]]:
    """Last first."""
    for child in reversed(element):
        if child.tail:
            yield child.tail, marks
        yield child, marks
    if element.text:
        yield element.text, marks


def _marks_within(element: Element, marks: Marks, place: Place) -> Marks:
    if element.tag == "a" and (address := element.get("href")):
        is_dead = address.startswith("#") and unquote(address[1:]) not in place.anchors
        return marks if is_dead else marks._replace(link=address)
    if element.tag in _CODE:
        return marks._replace(is_code=True)
    if marks.is_code and _STYLES.get(element.tag) not in ("sub", "sup", "del"):
        return marks
    if re.search(r"font-weight:\s*(bold|[6-9]00)", element.get("style", "")):
        marks = marks if element.tag in BLOCKS else marks.adding("b")
    return marks.adding(_STYLES[element.tag]) if element.tag in _STYLES else marks


def _atom(element: Element, marks: Marks, place: Place) -> list[Run]:
    """What an element without text stands for."""
    if element.tag == "img":
        words, source = one_line(element.get("alt", "")), element.get("src", "")
        if not source:
            return [Run(f" {words} " if words else "", marks)]
        return [Run(f"![{escape(words)}]({destination(source)})", Marks(marks.link), True)]
    if element.tag == "input" and place.depth:
        return [Run("☑ " if "checked" in element.attrib else "☐ ")]
    if element.tag == "wiki-note":
        return [Run(f"[^{element.get('label')}]", is_markdown=True)]
    if element.tag == "wiki-formula":
        return [Run(element.get("markdown", ""), is_markdown=True)]
    return []


def _structure(element: Element, place: Place) -> list[Block]:
    if element.tag == "hr":
        return []
    if element.tag == "pre":
        code = "".join(element.itertext())
        if place.is_one_line:
            return [Block(code_span(line.strip())) for line in code.split("\n") if line.strip()]
        return [Block(fenced(code, element.get("lang", "")), "code")] * bool(code.strip())
    if element.tag in HEADINGS:
        return _heading(element, place)
    if element.tag == "table":
        return _table(element, place)
    if element.tag in LISTS:
        return _list(element, place)
    blocks = blocks_of(element, place)
    if place.is_one_line or not blocks:
        return blocks
    lines = "\n\n".join(block.text for block in blocks).split("\n")
    return [Block("\n".join(f"> {line}" if line else ">" for line in lines), "quote")]


def _one_line(element: Element, place: Place, joint: str) -> str:
    blocks = blocks_of(element, replace(place, is_one_line=True))
    lines = (line for block in blocks for line in block.text.split(HARD_BREAK))
    # No block can open here.
    return joint.join(re.sub(r"^(\d*)\\(?=[#>:+.)-])", r"\1", line) for line in lines)


def _heading(element: Element, place: Place) -> list[Block]:
    for inner in element.iterdescendants("a", "b", "strong", "span"):
        inner.tag, _ = "span", inner.attrib.pop("style", None)
    text = _one_line(element, replace(place, marks=Marks(styles=place.marks.styles & {"del"})), " ")
    if not text_of(element) and text.startswith("!["):
        return [Block(text)]
    text = re.sub(r"(?<!\S)#+$", r"\\\g<0>", text)
    return [Block(f"{'#' * int(element.tag[1])} {text}", "heading")] if text else []


def _list(element: Element, place: Place) -> list[Block]:
    items: list[tuple[str, list[Block]]] = []
    number = tables.whole_number(element.get("start"), 1)
    for child in _with_items_only(element):
        blocks = blocks_of(child, place)
        if len(blocks) == 1 and blocks[0].kind == "list" and items:
            items[-1][1].extend(blocks)
        elif len(blocks) == 1 and blocks[0].kind == "list" and len(element) == 1:
            return blocks
        elif blocks:
            number = tables.whole_number(child.get("value"), number)
            items.append((f"{number}. " if element.tag == "ol" else "- ", blocks))
            number += 1
    if place.is_one_line:
        bulleted = ((marker.replace("-", "•"), blocks) for marker, blocks in items)
        return [Block(m * (not i) + b.text) for m, bs in bulleted for i, b in enumerate(bs)]
    text = "\n".join(indented(marker, blocks, len(marker)) for marker, blocks in items)
    text = re.sub(r"(?m)^- [☐☑] ", _task, text)
    return [Block(text, "list")] if items else []


def _task(box: re.Match[str]) -> str:
    return "- [x] " if "☑" in box[0] else "- [ ] "


def _with_items_only(element: Element) -> list[Element]:
    """Its children, once whatever stands between its items has been made an item."""
    items, loose = [], None
    for content, _ in reversed([*_content(element, Marks())]):
        if not isinstance(content, str) and content.tag == "li":
            items.append(content)
            loose = None
        elif loose is not None or not isinstance(content, str) or content.strip():
            if loose is None:
                items.append(loose := element.makeelement("li"))
            if isinstance(content, str):
                loose.append(element.makeelement("span"))
                loose[-1].text = content
            else:
                content.tail = None
                loose.append(content)
    return items


def _table(element: Element, place: Place) -> list[Block]:
    captions, header, rows = tables.read(element, lambda cell: _one_line(cell, place, "<br>"))
    blocks = [Block(markup.as_prose(caption)) for caption in captions]
    if place.is_one_line:
        return blocks + [Block(", ".join(filter(None, row))) for row in (header, *rows) if any(row)]
    if rows or any(header):
        blocks += (Block(table, "table") for _, table in markup.tables(header, rows))
    return blocks
