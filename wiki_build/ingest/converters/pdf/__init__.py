"""Reading pages of fixed layout: a PDF, or a scan or photo of text.

`text`, `graphics` and `ocr` find a page's words, and `running_headers` drops those of its margins.
`layout` makes blocks of the rest, and `blocks` finds the headings among them and gives Markdown.
"""

import io
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from itertools import groupby, pairwise
from statistics import median
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium
import tablers
from PIL import Image, ImageOps, ImageSequence

from wiki_build import extras
from wiki_build.ingest.converters import interface
from wiki_build.ingest.converters.interface import Converted, Findings, UnreadableError
from wiki_build.ingest.converters.pdf import ocr, text
from wiki_build.ingest.converters.pdf.blocks import (
    Bookmarks,
    mark_headings,
    title_key,
    usual_size,
    written,
)
from wiki_build.ingest.converters.pdf.graphics import Graphics, area
from wiki_build.ingest.converters.pdf.layout import add_ruled_tables, blocks_of
from wiki_build.ingest.converters.pdf.lines import Page, phrases
from wiki_build.ingest.converters.pdf.running_headers import drop_running_headers
from wiki_build.ingest.converters.pdf.text import UNKNOWN, Frame, is_invisible, utf16
from wiki_build.ingest.pictures import KINDS, on_white, shows_print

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
    pages, faults, bookmarks = [], defaultdict(list), {}
    with closing(document), tablers.Document(bytes=data) as ruled:
        document.init_forms()
        for number in range(1, len(document) + 1):
            try:
                with closing(document[number - 1]) as source:
                    page, fault = _page(source, number, ruled, findings)
                pages.append(page)
            except pypdfium2.PdfiumError:
                fault = "damaged"
            faults[fault].append(number)
        stated = utf16(pdfium.FPDF_GetMetaText, document, b"Title")
        for entry in document.get_toc():
            if (target := entry.get_dest()) and (index := target.get_index()) is not None:
                key = title_key(utf16(pdfium.FPDFBookmark_GetTitle, entry))
                bookmarks[index + 1, key] = entry.level + 1
    if not pages:
        raise UnreadableError(_DAMAGED)
    fix = "cannot be read there." if extras.is_installed("ocr") else extras.needs("ocr")
    said = [_FAULTS[f].format(pages=_page_list(faults[f]), fix=fix) for f in _FAULTS if faults[f]]
    result = _laid_out(pages, bookmarks, stated, is_paged=True)
    if not result.own_text:
        why = "has only pictures, with no text." if findings.figures else "has only blank pages."
        return Converted("", why_empty=said[0] if said else why)
    findings.warnings += said
    return result


def convert_image(data: bytes, findings: Findings) -> Converted:
    """A TIFF file may have several pages."""
    if not extras.is_installed("ocr"):
        return Converted("", why_empty=f"looks like a scan, and so {extras.needs('ocr')}")
    file = Image.open(io.BytesIO(data), formats=KINDS)
    frames = ImageSequence.Iterator(file) if file.format == "TIFF" else [file]
    pictures = (on_white(ImageOps.exif_transpose(frame)) for frame in frames)
    pages = [ocr.read_page(number, picture) for number, picture in enumerate(pictures, 1)]
    if not any(map(ocr.has_text, pages)):
        return Converted("", why_empty="is a picture with too little text to make a page.")
    return _laid_out(pages, {}, "", is_paged=len(pages) > 1)


def _laid_out(
    pages: Sequence[Page], bookmarks: Bookmarks, stated: str, is_paged: bool
) -> Converted:
    """`stated` is the title in the file's properties."""
    words = [word for page in pages for word in page.words if word.size]
    mono = "".join(word.text for word in words if word.style == "mono")
    # Where nearly all is monospaced and reads as sentences, that is no sign of code.
    is_typed = len(mono) > 0.9 * sum(len(word.text) for word in words)
    if is_typed and len(mono) > 50 * len(re.findall("[{}=;()_<>]", mono)):
        for word in words:
            word.style = word.style.replace("mono", "")
    body = usual_size(pages)
    drop_running_headers(pages, body)
    words = [word for page in pages for part in (page.words, *page.turned) for word in part]
    cells = [line for word in words for row in word.rows for cell in row for line in cell]
    own_text = "\n".join([word.text for word in words if word.size] + [line.text for line in cells])
    blocks = blocks_of(pages, body)
    title = mark_headings(blocks, body, bookmarks, stated)
    tags = ["ocr"] if 2 * sum(block.page.is_ocr for block in blocks) > len(blocks) else []
    markdown = interface.document(written(blocks, is_paged), title=title, tags=tags)
    return Converted(markdown, own_text=own_text)


def _page(source: Any, number: int, ruled: Any, findings: Findings) -> tuple[Page, str]:
    """With what keeps it from being read, if anything."""
    objects, rotation = text.clear_page(source, number, findings), source.get_rotation()
    source.set_rotation(0)
    found, sheet = text.words_of(source, objects), source.get_bbox()
    frame = max(found, key=lambda f: sum(len(w.text) for w in found[f]), default=Frame(0, False))
    words, graphics = found.pop(frame, []), Graphics(source, objects, frame)
    pictured = sum(map(area, graphics.images)) / max(1, area(sheet))
    # The file's own OCR text lies over the scan, unseen.
    is_ocr = pictured > 0.5 and 2 * sum(map(is_invisible, objects)) > len(objects)
    letters = sum(len(word.text) for word in words)
    if not words:
        is_scan = pictured > 0.1 or len(graphics.paths) > 20
    elif letters < _MOST_STAMPED and all(word.size < 14 for word in words):
        is_scan = pictured > 0.5
    else:
        # A larger stamp on a scan, or a slide with a background.
        large = (d for d in objects if area(objects[d]) > 0.7 * area(sheet))
        images = (d.get_bitmap().to_pil() for d in large if d.type == pdfium.FPDF_PAGEOBJ_IMAGE)
        is_scan = letters < 4 * _MOST_STAMPED and not is_ocr
        is_scan = is_scan and any(shows_print(image, _MORE_THAN_A_LOGO) for image in images)
    is_unmapped = sum(UNKNOWN * 3 in word.text for word in words) > min(4, len(words) / 4)
    fault = "unmapped" if is_unmapped else "scan" if is_scan else ""
    if fault and extras.is_installed("ocr"):
        scale = ocr.LONGEST_SIDE / max(source.get_size())
        page = ocr.read_page(number, source.render(scale, rotation).to_pil())
        if ocr.has_text(page) or (page.words and not words and pictured > 0.9):
            return page, ""
        fault = "unmapped" if is_unmapped else ""
    # A lone symbol within a line stays, as a sign of the gap.
    pairs = pairwise(words[:1] + words)
    words = [w for last, w in pairs if w.text.strip(UNKNOWN) or (w.y == last.y and not fault)]
    # Large words that run aslant are a watermark.
    turned = [[w for w in found[f] if f.direction % 90 == 0 or w.size < 24] for f in found]
    words = [] if fault == "scan" else ocr.evened(words) if is_ocr else words
    text.add_annotations(source, frame, words, findings)
    graphics.add_marks(words)
    graphics.add_rules(words)
    if words and graphics.may_have_table:
        graphics.tables = add_ruled_tables(words, ruled.get_page(number - 1), sheet, frame)
    graphics.add_figures(words, findings)
    # A slide is wide, and has no room for many lines of its type.
    left, top, right, bottom = frame.box(sheet)
    sizes = [word.size for word in words if word.size] or [0]
    is_slide = right - left > bottom - top and 45 * median(sizes) > bottom - top
    return Page(number, phrases(words), top, bottom, turned, is_ocr, is_slide), fault


def _page_list(numbers: Sequence[int]) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    shown = [f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    return f"{'pp.' if numbers[1:] else 'p.'} {', '.join(shown[:8])}{' and more' * bool(shown[8:])}"
