"""A PDF's page without text that lies off it or is invisible, and its comments.

The page is changed in memory only: PDFium loses the spacing of letters when it saves one.
"""

import ctypes
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pypdfium2.raw as pdfium

from wiki_build.readers.hidden.findings import Findings

_Edges = tuple[float, float, float, float]
_SEGMENTS_OF_A_LETTER = 20


def clear_page(findings: Findings, page: Any, number: int) -> None:
    for text in _comments(page):
        findings.comment(text, f"page {number}", f"p. {number}")
    if findings.keeps_hidden or not (unseen := _unseen(page)):
        return
    with closing(page.get_textpage()) as layer:
        # More than one character, and the two bytes that end a text.
        worded = [d for d in unseen if pdfium.FPDFTextObj_GetText(d, layer, None, 0) > 4]
    findings.withholds("hidden passage", len({round(_edges(drawn)[1] / 10) for drawn in worded}))
    for drawn in unseen:
        page.remove_obj(drawn)
        drawn.close()


def _unseen(page: Any) -> list[Any]:
    sheet, found = page.get_bbox(), page.get_objects([pdfium.FPDF_PAGEOBJ_TEXT])
    texts = [(drawn, _edges(drawn), _is_invisible(drawn)) for drawn in found]
    unseen = [drawn for drawn, edges, _ in texts if not _touch(edges, sheet)]
    invisible = [(d, edges) for d, edges, is_so in texts if is_so and _touch(edges, sheet)]
    # It is an OCR layer if it is all that the page has, or lies on a scan or on drawn letters.
    if 0 < len(invisible) < len(texts):
        pictures = [
            _edges(drawn)
            for drawn in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE, pdfium.FPDF_PAGEOBJ_PATH])
            if not 0 <= pdfium.FPDFPath_CountSegments(drawn) < _SEGMENTS_OF_A_LETTER
        ]
        unseen += (d for d, edges in invisible if not any(_touch(edges, p) for p in pictures))
    return unseen


def _is_invisible(text: Any) -> bool:
    mode = pdfium.FPDFTextObj_GetTextRenderMode(text)
    colour = [ctypes.c_uint() for _ in range(4)]
    is_filled = mode == pdfium.FPDF_TEXTRENDERMODE_FILL
    is_clear = is_filled and pdfium.FPDFPageObj_GetFillColor(text, *colour) and not colour[3].value
    return bool(is_clear or mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE)


def _edges(drawn: Any) -> _Edges:
    edges: _Edges = drawn.get_bounds()
    while drawn := drawn.container:
        edges = drawn.get_matrix().on_rect(*edges)
    return edges


def _touch(one: _Edges, other: _Edges) -> bool:
    return not (one[0] > other[2] or other[0] > one[2] or one[1] > other[3] or other[1] > one[3])


def _comments(page: Any) -> Iterator[str]:
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        note = pdfium.FPDFPage_GetAnnot(page, index)
        if pdfium.FPDFAnnot_GetSubtype(note) in (
            pdfium.FPDF_ANNOT_TEXT,
            pdfium.FPDF_ANNOT_HIGHLIGHT,
        ):
            size = pdfium.FPDFAnnot_GetStringValue(note, b"Contents", None, 0)
            text = (ctypes.c_ushort * size)()
            pdfium.FPDFAnnot_GetStringValue(note, b"Contents", text, size)
            yield bytes(text).decode("utf-16-le", "replace").replace("\0", "")
        pdfium.FPDFPage_CloseAnnot(note)
