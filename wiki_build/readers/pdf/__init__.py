"""Reading a PDF: from words at places on pages to headings, paragraphs, lists, code and tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from wiki_build.readers import markup
from wiki_build.readers.interface import Converted, UnreadableError
from wiki_build.readers.pdf import legibility
from wiki_build.readers.pdf.columns import columns_of
from wiki_build.readers.pdf.contents import drop_contents
from wiki_build.readers.pdf.extraction import DAMAGED, Prepare, extract
from wiki_build.readers.pdf.footnotes import take_footnotes
from wiki_build.readers.pdf.furniture import drop_furniture
from wiki_build.readers.pdf.headings import with_headings
from wiki_build.readers.pdf.inline import Spelling
from wiki_build.readers.pdf.joining import joined
from wiki_build.readers.pdf.model import Block, Page, Span, usual_size
from wiki_build.readers.pdf.outline import Bookmark, mark_headings
from wiki_build.readers.pdf.paragraphs import blocks_of, typography_of
from wiki_build.readers.pdf.title import sensible_title
from wiki_build.readers.pdf.writing import heading_text, written


def convert(data: bytes, prepare: Prepare) -> Converted:
    pages, bookmarks, stated_title = extract(data, prepare)
    if all(page.is_damaged for page in pages):
        raise UnreadableError(DAMAGED)
    garbled = legibility.drop_garbage(pages)
    _unmark_typewriting(_spans(pages))
    body_size = usual_size(_spans(pages))
    drop_furniture(pages, body_size)
    warnings = list(legibility.losses(pages, garbled))
    if legibility.is_unreadable(pages):
        return Converted("", why_empty=legibility.why_empty(pages, garbled))
    if contents := drop_contents(pages):
        where = legibility.page_list(contents)
        warnings.append(f"has a table of contents on {where}, which was left out")
    blocks = joined(_columns(pages, bookmarks, body_size), body_size)
    if not blocks:
        return Converted("", why_empty="has only a table of contents.")
    title = sensible_title(stated_title)
    blocks = with_headings(blocks, body_size, title)
    spelling = Spelling(line.text for block in blocks for line in block.lines)
    title = next((heading_text(b, spelling) for b in blocks if b.is_title), title)
    return Converted(markup.document(written(blocks, spelling), title=title), tuple(warnings))


def _spans(pages: Sequence[Page]) -> list[Span]:
    return [span for page in pages for piece in page.all_pieces for span in piece.spans]


def _unmark_typewriting(spans: Sequence[Span]) -> None:
    """Where nearly all is monospaced and reads as sentences, that is no sign of code."""
    mono = [span for span in spans if span.font.is_mono]
    text = "".join(span.text for span in mono)
    is_all = len(text) > 0.9 * sum(len(span.text) for span in spans)
    if is_all and sum(map(text.count, "{}=;()_<>")) < 0.02 * len(text):
        for span in mono:
            span.font = span.font._replace(is_mono=False)


def _columns(
    pages: Sequence[Page], bookmarks: Sequence[Bookmark], body_size: float
) -> Iterator[list[Block]]:
    named = defaultdict(list)
    for bookmark in bookmarks:
        named[bookmark.page].append(bookmark)
    laid_out = [columns_of(page.pieces) for page in pages]
    typography = typography_of((lines for columns in laid_out for lines in columns), body_size)
    for page, columns in zip(pages, laid_out, strict=True):
        mark_headings([line for lines in columns for line in lines], named[page.number], body_size)
        footnotes = take_footnotes(columns, page, body_size)
        yield from (blocks_of(lines, page.number, typography) for lines in columns)
        yield footnotes
        for lines in (lines for pieces in page.turned for lines in columns_of(pieces)):
            blocks = blocks_of(lines, page.number, typography)
            for block in blocks:
                block.is_turned = True
            yield blocks
