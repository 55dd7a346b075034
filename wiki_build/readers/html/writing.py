"""The Markdown of a tree. HTML pages, books and Word documents all end here."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from wiki_build.readers.html import tree
from wiki_build.readers.html.blocks import Place, blocks_of
from wiki_build.readers.html.boxes import settle_boxes
from wiki_build.readers.html.flow import Block, indented
from wiki_build.readers.html.footnotes import take_footnotes
from wiki_build.readers.html.tree import Element
from wiki_build.text.markup import loose_key

# Numbered by a program, for an index or for scripts.
_GENERATED = re.compile(r"index-.*|(?:id[mp]?|cb|_Hlk|OLE_LINK)[\d.-]+|[0-9a-f-]{32,36}")
_LINKABLE = ("a", "span", "dt", "table", "figure", "section", *tree.HEADINGS)


def markdown_blocks(root: Element, *, is_linked_to: bool = False) -> list[str]:
    """`is_linked_to` keeps the anchors that other files may use, and not only this one."""
    notes = take_footnotes(root)
    for part in (root, *notes.values()):
        settle_boxes(part)
    links = (link for part in (root, *notes.values()) for link in part.iter("a"))
    wanted = {unquote(link.get("href", "").partition("#")[2]) for link in links}
    anchors = {
        anchor
        for anchor, element in tree.by_anchor(root).items()
        if loose_key(anchor) and (anchor in wanted or (is_linked_to and _is_place(anchor, element)))
    }
    written = list(_with_anchors(blocks_of(root, Place(anchors))))
    for label, note in notes.items():
        written.append(indented(f"[^{label}]: ", blocks_of(note, Place(anchors, depth=1)), 4))
    return written


def are_only_headings(blocks: list[str]) -> bool:
    return all(block.startswith(("#", "<a id=")) for block in blocks)


def _is_place(anchor: str, element: Element) -> bool:
    opening = next(iter(element), element)
    if element.tag == "section" or tree.is_within(opening, *tree.HEADINGS):
        return True
    is_linkable = element.tag in _LINKABLE or "section" in tree.classes(element)
    is_empty = element.tag != "span" or not (element.text or len(element))
    return is_linkable and is_empty and not _GENERATED.fullmatch(anchor)


def _with_anchors(blocks: list[Block]) -> Iterator[str]:
    """Anchors get a line above the block that they name, where no quote takes them in."""
    headings: set[str] = set()
    for block in blocks:
        names = {loose_key(anchor): re.sub(r"[^\w.:-]", "-", anchor) for anchor in block.anchors}
        if block.kind == "heading" and (own := loose_key(block.text)) not in headings:
            headings.add(own)
            names.pop(own, None)
        if names:
            yield "".join(f'<a id="{name}"></a>' for name in names.values())
        yield block.text
