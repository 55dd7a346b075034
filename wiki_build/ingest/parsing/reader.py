"""Choosing the reader for a source. A function from values to values, fit for any worker."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from wiki_build.ingest.parsing.code.languages import LANGUAGES
from wiki_build.ingest.parsing.markdown import read_markdown
from wiki_build.ingest.parsing.metadata import read_metadata
from wiki_build.ingest.parsing.model import (
    ALONE,
    Block,
    Document,
    Places,
    Remark,
    Surroundings,
    places_in,
)
from wiki_build.ingest.parsing.passages import with_contexts
from wiki_build.ingest.parsing.plain_text import read_plain_text


def read_copy(text: str, breaks: Sequence[int] = ()) -> Document:
    document, places = read_markdown(text, breaks, syntax="copy"), places_in(text)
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


WITH_PROPERTIES = ("markdown", "mdx")
READERS: dict[str, Callable[..., Document]] = {
    "markdown": read_markdown,
    "mdx": partial(read_markdown, syntax="mdx"),
    "text": read_plain_text,
    "copy": read_copy,
}


def read_document(
    text: str, source_format: str, breaks: Sequence[int] = (), around: Surroundings = ALONE
) -> Document:
    """A paragraph ends at each of the offsets in `breaks`."""
    return with_contexts(_read(text, source_format, breaks, around))


def _read(text: str, source_format: str, breaks: Sequence[int], around: Surroundings) -> Document:
    try:
        if source_format in LANGUAGES:
            from wiki_build.ingest.parsing.code.reader import read_code

            return read_code(text, source_format)
        if source_format in WITH_PROPERTIES:
            return READERS[source_format](text, breaks, around)
        return READERS[source_format](text, breaks)
    except MemoryError:
        raise
    except Exception as error:  # Whatever one file does to a parser, it must not stop the rest.
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else repr(error)
        warning = Remark(1, f"could not be read as {source_format} ({cause}); read as plain text")
        metadata, rows, _ = read_metadata(text)
        body = "\n" * rows + "".join(text.split("\n", rows)[rows:])
        return Document(read_plain_text(body).blocks, metadata, (warning,))
