"""Telling words from glyphs with no meaning, and saying which pages could not be read."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from wiki_build.readers.pdf.model import UNKNOWN, Font, Page, Piece, Span
from wiki_build.text.words import commonness

_OCR = "Run OCR on it, as with `ocrmypdf {}`."
_NO_MAP = "fonts do not say which characters they draw (no Unicode map)"
# Of a scanned page, a stamp or a number may be text.
_MOST_STAMPED = 80
_RANGES_SHOWN = 8
# Where TeX's bitmap fonts differ from ASCII.
_TEX = str.maketrans(
    dict(
        zip(
            "\x0b\x0c\x0d\x0e\x0f\x1b\x1c\x1d\x1e\x1f",
            ["ff", "fi", "fl", "ffi", "ffl"] * 2,
            strict=True,
        )
    )
)


def drop_garbage(pages: Sequence[Page]) -> list[int]:
    """Gives the numbers of the pages that lost text. A lone symbol stays as a sign of a gap."""
    unmapped: dict[Font, list[Span]] = defaultdict(list)
    for span in (s for page in pages for piece in page.all_pieces for s in piece.spans):
        if span.is_unmapped:
            unmapped[span.font].append(span)
    for spans in unmapped.values():
        # With no map PDFium gives the glyphs' numbers, which in some fonts are those of ASCII.
        is_legible = _reads_as_words(" ".join(span.text for span in spans[:2000]))
        for span in spans:
            text = span.text.translate(_TEX)
            span.text = re.sub("[^ -~]" if is_legible else "[^ ]", UNKNOWN, text)
    garbled = []
    for page in pages:
        if any(UNKNOWN * 3 in piece.text for piece in page.all_pieces):
            garbled.append(page.number)
        for pieces in (page.pieces, *page.turned):
            pieces[:] = filter(_is_legible, pieces)
    return garbled


def _reads_as_words(text: str) -> bool:
    words = text.split()
    known = sum(len(w) > 1 and w.isalpha() and w.isascii() and commonness(w) > 4 for w in words)
    return known >= 3 and known * 4 > len(words)


def _is_legible(piece: Piece) -> bool:
    text = piece.text.replace(" ", "")
    return text.count(UNKNOWN) * 2 < len(text.strip())


def is_scanned(page: Page) -> bool:
    if not (pieces := page.all_pieces):
        return page.pictured > 0.1
    is_stamp = sum(len(p.text) for p in pieces) < _MOST_STAMPED and all(p.size < 14 for p in pieces)
    return page.pictured > 0.5 and is_stamp


def is_unreadable(pages: Sequence[Page]) -> bool:
    texts = {re.sub(r"\d+", "", piece.text) for page in pages for piece in page.all_pieces}
    return len(texts) < 3 and all(is_scanned(page) or not page.all_pieces for page in pages)


def why_empty(pages: Sequence[Page], garbled: Sequence[int]) -> str:
    if garbled:
        return f"has text that cannot be read: its {_NO_MAP}. {_OCR.format('--force-ocr')}"
    if any(map(is_scanned, pages)):
        return f"is a scan, with no text layer. {_OCR.format('--force-ocr')}"
    if any(page.pictured or page.drawings > 20 for page in pages):
        return "has only drawings. If they show words, run OCR on it, as with `ocrmypdf`."
    return "has only blank pages."


def losses(pages: Sequence[Page], garbled: Sequence[int]) -> Iterator[str]:
    if scanned := [page.number for page in pages if is_scanned(page)]:
        where = page_list(scanned)
        yield f"has a scan or picture with no text layer on {where}. {_OCR.format('--redo-ocr')}"
    if garbled:
        where = page_list(garbled)
        yield f"has text left out on {where}: its {_NO_MAP}. {_OCR.format('--force-ocr')}"
    if damaged := [page.number for page in pages if page.is_damaged]:
        yield f"is damaged on {page_list(damaged)}, left out. Download or export it again."


def page_list(numbers: Sequence[int]) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    shown = [f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs[:_RANGES_SHOWN]]
    more = sum(map(len, runs[_RANGES_SHOWN:]))
    return f"{'pp.' if numbers[1:] else 'p.'} {', '.join(shown)}" + f" and {more} more" * bool(more)
