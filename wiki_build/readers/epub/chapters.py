"""Giving a book's files the headings that its table of contents promises."""

from collections.abc import Iterator, Sequence
from itertools import islice

from wiki_build.readers.epub.package import Entry
from wiki_build.readers.html import tree
from wiki_build.readers.html.tree import Element
from wiki_build.text.markup import loose_key

# A chapter's number or a motto may stand above its heading.
_OPENING_BLOCKS = 3


def head_chapters(root: Element, entries: Sequence[Entry], last_level: int) -> int:
    """Ranks the headings below the book's title, and gives the level of the last chapter.

    A file without an entry continues that of `last_level`.
    """
    anchors = tree.by_anchor(root)
    levels: dict[Element, int] = {}
    for entry in entries:
        start = anchors.get(entry.anchor) if entry.anchor else root
        if start is not None and entry.label:
            heading = _heading_at(start, entry.label, levels)
            levels.setdefault(heading, entry.depth + 1)
    # The ranks as written and the levels given, of the headings above the present one.
    above: list[tuple[int, int]] = []
    floor = last_level
    for heading in list(root.iter(*tree.HEADINGS)):
        rank = int(heading.tag[1])
        above = [(other, level) for other, level in above if other < rank]
        unlisted = above[-1][1] + 1 if above else 2 if rank == 1 else max(2, min(rank, floor) + 1)
        level = levels.get(heading, unlisted)
        above.append((rank, level))
        heading.tag, last_level = f"h{min(6, level)}", levels.get(heading, last_level)
    return last_level


def _heading_at(start: Element, label: str, taken: dict[Element, int]) -> Element:
    """The one that is there, or a paragraph with the label's words, or a new one."""
    opening = list(islice(_text_blocks_from(start), _OPENING_BLOCKS))
    wanted = loose_key(label)
    for index, block in enumerate(opening):
        said = loose_key(tree.text_of(block))
        if block.tag in tree.HEADINGS and (not index or said in wanted or wanted in said):
            if block not in taken or said == wanted:
                return block
        elif said == wanted and block.tag in ("p", "div") and not tree.has(block, *tree.BLOCKS):
            block.tag = "h1"
            return block
    heading = start.makeelement("h1")
    heading.text = label
    if opening and opening[0].getparent() is not None:
        outer = (e for e in opening[0].iterancestors("table", "blockquote", *tree.LISTS))
        [opening[0], *outer][-1].addprevious(heading)
    else:
        start.append(heading)
    return heading


def _text_blocks_from(start: Element) -> Iterator[Element]:
    seen = set()
    for element in _onward(start):
        holders = [element] * bool((element.text or "").strip())
        holders += [element.getparent()] * bool((element.tail or "").strip())
        for holder in holders:
            block = tree.enclosing(holder, *tree.HEADINGS)
            block = tree.enclosing(holder, *tree.BLOCKS) if block is None else block
            if block is not None and block not in seen:
                seen.add(block)
                yield block


def _onward(start: Element) -> Iterator[Element]:
    yield from start.iter()
    for part in tree.lineage(start):
        for sibling in part.itersiblings():
            yield from sibling.iter()
