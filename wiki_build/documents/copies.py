"""Reading the Markdown copy of a converted source, in which Obsidian's signs are only text."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from msgspec.structs import replace

from wiki_build.documents.markdown import Dialect, read_markdown
from wiki_build.documents.model import Block, Document
from wiki_build.documents.places import Places, places_in


def read_copy(text: str, breaks: Sequence[int] = ()) -> Document:
    document, places = read_markdown(text, breaks, dialect=Dialect()), places_in(text)
    marks = {line for line, _ in places}
    left_out = tuple(remark for remark in document.left_out if remark.line not in marks)
    blocks = _with_page_anchors(document.blocks, places)
    return replace(document, blocks=blocks, places=places, left_out=left_out)


def _with_page_anchors(blocks: tuple[Block, ...], places: Places) -> tuple[Block, ...]:
    """So that a link to `manual.pdf#page=2` finds what stands there."""
    named = list(blocks)
    for line, place in places:
        index = bisect_left(blocks, line, key=lambda block: block.last)
        if index < len(blocks) and (pages := re.match(r"pp?\. (\d+)(?:\D(\d+))?", place)):
            anchors = (f"page={number}" for number in pages.groups() if number)
            named[index] = replace(named[index], anchors=(*named[index].anchors, *anchors))
    return tuple(named)
