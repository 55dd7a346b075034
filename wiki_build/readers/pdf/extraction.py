"""Opening a PDF, and taking from it the pages, the outline and the title."""

import ctypes
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from statistics import median
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from wiki_build.readers.interface import UnreadableError
from wiki_build.readers.pdf.fonts import is_from_ocr
from wiki_build.readers.pdf.model import Page
from wiki_build.readers.pdf.outline import Bookmark
from wiki_build.readers.pdf.pieces import Overlay, pieces_of
from wiki_build.readers.pdf.words import Style, TextLayer, Word, turned_box

# Is given each of PDFium's pages and its number, before the page is read.
Prepare = Callable[[Any, int], None]
_Edges = tuple[float, float, float, float]
_LARGEST_MARK = 16
_DEEPEST_FORM = 8
_REFUSALS = {
    pdfium.FPDF_ERR_PASSWORD: "is protected by a password. Save a copy without one, as with "
    "`qpdf --decrypt --password=...`.",
    pdfium.FPDF_ERR_SECURITY: "is encrypted in a way that only its own viewer can open. "
    "Save or print an unprotected copy from there.",
}
DAMAGED = "is a damaged or incomplete PDF. Download or export it again, or repair it with qpdf."


class Extracted(NamedTuple):
    pages: list[Page]
    bookmarks: list[Bookmark]
    title: str


def extract(data: bytes, prepare: Prepare) -> Extracted:
    if b"%PDF-" not in data[:1024]:
        raise UnreadableError("is not a PDF. Give it the right extension, or download it again.")
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        raise UnreadableError(_REFUSALS.get(error.err_code, DAMAGED)) from error
    with closing(document):
        pages = [_page(document, index, prepare) for index in range(len(document))]
        title = _utf16(pdfium.FPDF_GetMetaText, document, b"Title")
        return Extracted(pages, list(_bookmarks(document)), title)


def _page(document: Any, index: int, prepare: Prepare) -> Page:
    try:
        with closing(document[index]) as source:
            prepare(source, index + 1)
            with closing(source.get_textpage()) as layer:
                words = list(TextLayer(layer.raw).words())
            return _laid_out(Page(index + 1), words, source, list(_links(document, source)))
    except pypdfium2.PdfiumError:
        return Page(index + 1, is_damaged=True)


def _laid_out(page: Page, words: list[Word], source: Any, links: list[tuple[_Edges, str]]) -> Page:
    directions = defaultdict(list)
    for word in _with_true_sizes(words):
        directions[word.style.direction].append(word)
    main = max(directions, key=lambda way: sum(len(w.text) for w in directions[way]), default=0)
    sheet, overlay = turned_box(source.get_bbox(), main), Overlay()
    page.height = sheet.bottom - sheet.top
    for edges, link in links:
        overlay.add(turned_box(edges, main), link)
    for kind, edges in _graphics(source):
        width, height = edges[2] - edges[0], edges[3] - edges[1]
        if kind == pdfium.FPDF_PAGEOBJ_IMAGE:
            page.pictured += width * height / max(1, page.height * (sheet.right - sheet.left))
            continue
        page.drawings += 1
        if max(width, height) < _LARGEST_MARK:
            overlay.add(turned_box(edges, main))
    page.pieces = pieces_of(directions.pop(main, []), overlay)
    for piece in page.pieces:
        piece.y -= sheet.top
    page.turned = [pieces_of(others, Overlay()) for others in directions.values()]
    return page


def _with_true_sizes(words: list[Word]) -> list[Word]:
    """OCR guesses each line's size anew, and a bitmap font may claim any."""
    words = [word for word in words if math.isfinite(word.left + word.right + word.y)]
    if guessed := [word for word in words if is_from_ocr(word.style.font)]:
        usual = median(word.style.size for word in guessed)
        for word in guessed:
            if 0.7 < word.style.size / usual < 1.3:
                word.style = word.style._replace(size=usual)
    tiny: dict[Style, list[Word]] = defaultdict(list)
    for word in words:
        if word.style.size < 2:
            tiny[word.style].append(word)
    for style, alike in tiny.items():
        size = max(style.size, round(2 * median((w.right - w.left) / len(w.text) for w in alike)))
        for word in alike:
            word.style = style._replace(size=size)
    return words


def _graphics(page: Any) -> Iterator[tuple[int, _Edges]]:
    """Images and paths, with their bounds."""
    bounds = [ctypes.c_float() for _ in range(4)]

    def within(drawn: Any, matrix: Any, depth: int) -> Iterator[tuple[int, _Edges]]:
        kind = pdfium.FPDFPageObj_GetType(drawn)
        if kind == pdfium.FPDF_PAGEOBJ_FORM and depth < _DEEPEST_FORM:
            own = pdfium.FS_MATRIX()
            pdfium.FPDFPageObj_GetMatrix(drawn, own)
            inner = pypdfium2.PdfMatrix.from_raw(own).multiply(matrix)
            for index in range(pdfium.FPDFFormObj_CountObjects(drawn)):
                yield from within(pdfium.FPDFFormObj_GetObject(drawn, index), inner, depth + 1)
        elif kind != pdfium.FPDF_PAGEOBJ_TEXT and pdfium.FPDFPageObj_GetBounds(drawn, *bounds):
            yield kind, matrix.on_rect(*(edge.value for edge in bounds))

    identity = pypdfium2.PdfMatrix()
    for index in range(pdfium.FPDFPage_CountObjects(page.raw)):
        yield from within(pdfium.FPDFPage_GetObject(page.raw, index), identity, 0)


def _links(document: Any, page: Any) -> Iterator[tuple[_Edges, str]]:
    position, link, box = ctypes.c_int(), pdfium.FPDF_LINK(), pdfium.FS_RECTF()
    while pdfium.FPDFLink_Enumerate(page, position, ctypes.byref(link)):
        action = pdfium.FPDFLink_GetAction(link)
        if action and pdfium.FPDFLink_GetAnnotRect(link, box):
            address = ctypes.create_string_buffer(2048)
            pdfium.FPDFAction_GetURIPath(document, action, address, len(address))
            if address.value.lower().startswith((b"http://", b"https://")):
                edges = box.left, box.bottom, box.right, box.top
                yield edges, address.value.decode(errors="replace")


def _bookmarks(document: Any) -> Iterator[Bookmark]:
    for entry in document.get_toc():
        destination = entry.get_dest()
        if destination and (index := destination.get_index()) is not None:
            title = _utf16(pdfium.FPDFBookmark_GetTitle, entry)
            yield Bookmark(title, entry.level + 1, index + 1)


def _utf16(getter: Any, *arguments: Any) -> str:
    text = ctypes.create_string_buffer(getter(*arguments, None, 0))
    getter(*arguments, text, len(text))
    return text.raw.decode("utf-16-le", "replace").replace("\0", "").strip()
