"""A PDF's page without text that lies off it or is invisible, and its comments.

The page is changed in memory only: PDFium loses the spacing of letters when it saves one.
"""

import ctypes
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pypdfium2.raw as pdfium

from wiki_build.readers.hidden.findings import Findings

Edges = tuple[float, float, float, float]
_SEGMENTS_OF_A_LETTER = 20
_COMMENTS = pdfium.FPDF_ANNOT_TEXT, pdfium.FPDF_ANNOT_HIGHLIGHT
_UNSEEN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW


def clear_page(findings: Findings, page: Any, number: int) -> dict[Any, Edges]:
    """Gives what the page still draws, and where."""
    for note, _, _ in annotations(page):
        if pdfium.FPDFAnnot_GetSubtype(note) in _COMMENTS:
            text = utf16(pdfium.FPDFAnnot_GetStringValue, note, b"Contents")
            findings.comment(text, f"page {number}", f"p. {number}")
    objects = {drawn: _edges(drawn) for drawn in page.get_objects()}
    if findings.keeps_hidden or not (unseen := _unseen(objects, page.get_bbox())):
        return objects
    with closing(page.get_textpage()) as layer:
        # More than one character, and the two bytes that end a text.
        worded = [d for d in unseen if pdfium.FPDFTextObj_GetText(d, layer, None, 0) > 4]
    findings.withholds("hidden passage", len({round(objects[drawn][1] / 10) for drawn in worded}))
    for drawn in unseen:
        del objects[drawn]
        page.remove_obj(drawn)
        drawn.close()
    return objects


def _unseen(objects: dict[Any, Edges], sheet: Edges) -> list[Any]:
    texts = [drawn for drawn in objects if drawn.type == pdfium.FPDF_PAGEOBJ_TEXT]
    unseen = [drawn for drawn in texts if not touch(objects[drawn], sheet)]
    invisible = [d for d in texts if is_invisible(d) and touch(objects[d], sheet)]
    # It is an OCR layer if it is all that the page has, or lies on a scan or on drawn letters.
    if 0 < len(invisible) < len(texts):
        pictures = [
            edges
            for drawn, edges in objects.items()
            if drawn.type == pdfium.FPDF_PAGEOBJ_IMAGE
            or pdfium.FPDFPath_CountSegments(drawn) >= _SEGMENTS_OF_A_LETTER
        ]
        unseen += (d for d in invisible if not any(touch(objects[d], p) for p in pictures))
    return unseen


def is_invisible(text: Any) -> bool:
    mode = pdfium.FPDFTextObj_GetTextRenderMode(text)
    colour = [ctypes.c_uint() for _ in range(4)]
    is_filled = mode == pdfium.FPDF_TEXTRENDERMODE_FILL
    is_clear = is_filled and pdfium.FPDFPageObj_GetFillColor(text, *colour) and not colour[3].value
    return bool(is_clear or mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE)


def _edges(drawn: Any) -> Edges:
    """On the page, also within a group. A cropped picture is whole in the file."""
    edges: Edges = drawn.get_bounds()
    is_text, x, y = drawn.type == pdfium.FPDF_PAGEOBJ_TEXT, ctypes.c_float(), ctypes.c_float()
    while True:
        clip = not is_text and pdfium.FPDFPageObj_GetClipPath(drawn)
        for path in range(pdfium.FPDFClipPath_CountPaths(clip) if clip else 0):
            count = pdfium.FPDFClipPath_CountPathSegments(clip, path)
            some = range(0, count, 1 + count // 50)
            ends = (pdfium.FPDFClipPath_GetPathSegment(clip, path, n) for n in some)
            points = [(x.value, y.value) for e in ends if pdfium.FPDFPathSegment_GetPoint(e, x, y)]
            xs, ys = zip(*points or [edges[:2]], strict=True)
            left, bottom = max(edges[0], min(xs)), max(edges[1], min(ys))
            edges = left, bottom, min(edges[2], max(xs)), min(edges[3], max(ys))
        if not (drawn := drawn.container):
            return edges
        edges = drawn.get_matrix().on_rect(*edges)


def touch(one: Edges, other: Edges, slack: float = 0) -> bool:
    return max(one[0] - other[2], other[0] - one[2], one[1] - other[3], other[1] - one[3]) <= slack


def annotations(page: Any) -> Iterator[tuple[Any, Edges, bool]]:
    """Each with its place, and whether a viewer shows it."""
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        note, box = pdfium.FPDFPage_GetAnnot(page, index), pdfium.FS_RECTF()
        pdfium.FPDFAnnot_GetRect(note, box)
        xs, ys = sorted((box.left, box.right)), sorted((box.bottom, box.top))
        edges = xs[0], ys[0], xs[1], ys[1]
        is_shown = touch(edges, page.get_bbox()) and xs[0] < xs[1] and ys[0] < ys[1]
        yield note, edges, is_shown and not pdfium.FPDFAnnot_GetFlags(note) & _UNSEEN
        pdfium.FPDFPage_CloseAnnot(note)


def utf16(getter: Any, *arguments: Any) -> str:
    text = (ctypes.c_ushort * getter(*arguments, None, 0))()
    getter(*arguments, text, ctypes.sizeof(text))
    return bytes(text).decode("utf-16-le", "replace").replace("\0", "")
