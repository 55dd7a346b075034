"""A document read again, with its paragraphs broken where the writer says that topics begin."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

from msgspec import Struct

from wiki_build.documents.draft import Draft
from wiki_build.documents.model import Document
from wiki_build.writing.boundaries import Boundaries, Stretch
from wiki_build.writing.quotes import find_quote
from wiki_build.writing.replies import Stored
from wiki_build.writing.units import block_span, source_span


class Division(Struct, frozen=True):
    is_complete: bool
    # None where nothing divides it.
    document: Document | None = None
    # A topic's title, by the position of its first block.
    starts: tuple[tuple[int, str], ...] = ()


def divide(
    stretches: Sequence[Stretch],
    stored: Sequence[Stored[Boundaries]],
    text: str,
    read_again: Callable[[Sequence[int]], Document],
) -> Division:
    """`read_again` parses the text with a paragraph ending at each of some offsets."""
    settled = [stretch.settle(stored) for stretch in stretches]
    is_complete = all(is_settled for _, is_settled in settled)
    draft = Draft(text)
    titles = {
        source_span(unit, span, draft)[1][0]: start.title
        for starts, _ in settled
        for unit, start in starts
        if (span := find_quote(start.opens, unit.text))
    }
    if not titles:
        return Division(is_complete)
    document = read_again(sorted(titles))
    ends = [block_span(block, draft)[1] for block in document.blocks]
    starts = {bisect_right(ends, offset): title for offset, title in sorted(titles.items())}
    return Division(is_complete, document, tuple(starts.items()))
