"""Reading a PDF. PDFium gives the words and their places, and tablers the ruled tables."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import median
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium
import tablers

from wiki_build import extras
from wiki_build.ingest.converters import interface
from wiki_build.ingest.converters.hidden import Findings
from wiki_build.ingest.converters.interface import Converted, UnreadableError
from wiki_build.ingest.converters.pdf.graphics import Graphics, area
from wiki_build.ingest.converters.pdf.headings import (
    Bookmarks,
    drop_margins,
    mark_headings,
    title_key,
    usual_size,
)
from wiki_build.ingest.converters.pdf.layout import blocks_of
from wiki_build.ingest.converters.pdf.lines import Page, phrases
from wiki_build.ingest.converters.pdf.ocr import LONGEST_SIDE, evened, has_text, read_page
from wiki_build.ingest.converters.pdf.tables import add_ruled_tables
from wiki_build.ingest.converters.pdf.text import (
    UNKNOWN,
    Frame,
    add_annotations,
    clear_page,
    is_invisible,
    utf16,
    words_of,
)
from wiki_build.ingest.converters.pdf.writing import written
from wiki_build.ingest.selection import shows_print

_DAMAGED = "is a damaged or incomplete PDF. Download or export it again, or repair it with qpdf."
_REFUSALS = {
    pdfium.FPDF_ERR_PASSWORD: "is protected by a password. Save a copy without one, as with "
    "`qpdf --decrypt --password=...`.",
    pdfium.FPDF_ERR_SECURITY: "is encrypted in a way that only its own viewer can open. "
    "Save or print an unprotected copy from there.",
}
# What keeps a page from being read, and the warning that names such pages.
_FAULTS = {
    "scan": "has a scan on {pages}, and so {fix}",
    "unmapped": "has fonts with no Unicode map on {pages}, and so {fix}",
    "damaged": "is damaged on {pages}, left out. Download or export it again.",
}
# Of a scanned page, a stamp or a number may be text.
_MOST_STAMPED = 80
_MORE_THAN_A_LOGO = 60


def convert(data: bytes, findings: Findings) -> Converted:
    if b"%PDF-" not in data[:1024]:
        raise UnreadableError("is not a PDF. Give it the right extension, or download it again.")
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        raise UnreadableError(_REFUSALS.get(error.err_code, _DAMAGED)) from error
    pages, faults, figures = [], defaultdict(list), dict[str, bytes]()
    with closing(document), tablers.Document(bytes=data) as ruled:
        document.init_forms()
        for number in range(1, len(document) + 1):
            try:
                with closing(document[number - 1]) as source:
                    page, fault = _page(source, number, ruled, figures, findings)
                pages.append(page)
            except pypdfium2.PdfiumError:
                fault = "damaged"
            faults[fault].append(number)
        stated = utf16(pdfium.FPDF_GetMetaText, document, b"Title")
        bookmarks = {
            (index + 1, title_key(utf16(pdfium.FPDFBookmark_GetTitle, entry))): entry.level + 1
            for entry in document.get_toc()
            if (target := entry.get_dest()) and (index := target.get_index()) is not None
        }
    if not pages:
        raise UnreadableError(_DAMAGED)
    fix = "cannot be read there." if extras.is_installed("ocr") else extras.needs("ocr")
    warnings = tuple(
        said.format(pages=_page_list(faults[fault]), fix=fix)
        for fault, said in _FAULTS.items()
        if faults[fault]
    )
    result = laid_out(pages, bookmarks, stated)
    if not result.own_text:
        why = "has only pictures, with no text." if figures else "has only blank pages."
        return Converted("", why_empty=warnings[0] if warnings else why)
    return replace(result, warnings=warnings, figures=figures)


def laid_out(
    pages: Sequence[Page],
    bookmarks: Bookmarks | None = None,
    stated: str = "",
    is_paged: bool = True,
) -> Converted:
    words = [word for page in pages for word in page.words if word.size]
    mono = "".join(word.text for word in words if word.style == "mono")
    # Where nearly all is monospaced and reads as sentences, that is no sign of code.
    if (
        0.9 * sum(len(w.text) for w in words)
        < len(mono)
        > 50 * len(re.findall("[{}=;()_<>]", mono))
    ):
        for word in words:
            word.style = word.style.replace("mono", "")
    body = usual_size(pages)
    drop_margins(pages, body)
    words = [word for page in pages for part in (page.words, *page.turned) for word in part]
    cells = [line for word in words for row in word.rows for cell in row for line in cell]
    own_text = "\n".join([word.text for word in words if word.size] + [line.text for line in cells])
    blocks = blocks_of(pages, body)
    title = mark_headings(blocks, body, bookmarks or {}, stated)
    tags = ["ocr"] * (2 * sum(block.page.is_ocr for block in blocks) > len(blocks))
    markdown = interface.document(written(blocks, is_paged), title=title, tags=tags)
    return Converted(markdown, own_text=own_text)


def _page(
    source: Any, number: int, ruled: Any, figures: dict[str, bytes], findings: Findings
) -> tuple[Page, str]:
    """With what keeps it from being read, if anything."""
    objects = clear_page(findings, source, number)
    rotation = source.get_rotation()
    source.set_rotation(0)
    found = words_of(source, objects)
    frame = max(found, key=lambda f: sum(len(w.text) for w in found[f]), default=Frame(0, False))
    words, graphics = found.pop(frame, []), Graphics(source, objects, frame)
    left, top, right, bottom = frame.box(source.get_bbox())
    pictured = sum(map(area, graphics.images)) / max(1, area(source.get_bbox()))
    # The file's own OCR text lies over the scan, unseen.
    is_ocr = pictured > 0.5 and 2 * sum(map(is_invisible, objects)) > len(objects)
    letters = sum(len(word.text) for word in words)
    if not words:
        is_scan = pictured > 0.1 or len(graphics.paths) > 20
    elif letters < _MOST_STAMPED and all(word.size < 14 for word in words):
        is_scan = pictured > 0.5
    else:
        # A larger stamp on a scan, or a slide with a background.
        large = (d for d in objects if area(objects[d]) > 0.7 * area(source.get_bbox()))
        images = (d.get_bitmap().to_pil() for d in large if d.type == pdfium.FPDF_PAGEOBJ_IMAGE)
        is_scan = letters < 4 * _MOST_STAMPED and not is_ocr
        is_scan = is_scan and any(shows_print(image, _MORE_THAN_A_LOGO) for image in images)
    is_unmapped = sum(UNKNOWN * 3 in word.text for word in words) > min(4, len(words) / 4)
    fault = "unmapped" if is_unmapped else "scan" * is_scan
    if fault and extras.is_installed("ocr"):
        scale = LONGEST_SIDE / max(source.get_size())
        page = read_page(number, source.render(scale, rotation).to_pil())
        if has_text(page) or (page.words and not words and pictured > 0.9):
            return page, ""
        fault = "unmapped" * (fault == "unmapped")
    # A lone symbol within a line stays, as a sign of the gap.
    pairs = pairwise(words[:1] + words)
    words = [w for last, w in pairs if w.text.strip(UNKNOWN) or (w.y == last.y and not fault)]
    # Large words that run aslant are a watermark.
    turned = [
        [w for w in some if f.direction % 90 == 0 or w.size < 24] for f, some in found.items()
    ]
    words = [] if fault == "scan" else evened(words) if is_ocr else words
    add_annotations(source, frame, words, findings)
    graphics.add_marks(words)
    graphics.add_rules(words)
    if words and graphics.may_have_table:
        graphics.tables = add_ruled_tables(
            words, ruled.get_page(number - 1), source.get_bbox(), frame
        )
    graphics.add_figures(words, figures)
    # A slide is wide, and has no room for many lines of its type.
    sizes = [word.size for word in words if word.size] or [0]
    is_slide = right - left > bottom - top and 45 * median(sizes) > bottom - top
    return Page(number, phrases(words), top, bottom, turned, is_ocr, is_slide), fault


def _page_list(numbers: Sequence[int]) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    shown = [f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    return f"{'pp.' if numbers[1:] else 'p.'} {', '.join(shown[:8])}{' and more' * bool(shown[8:])}"
