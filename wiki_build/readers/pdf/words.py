"""A page's words, from PDFium. Calls cost most, so only the ends of each word are asked about."""

import ctypes
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from wiki_build.readers.pdf.fonts import font_named
from wiki_build.readers.pdf.model import WIDE_LETTERS, Box, Font

# Fonts mostly change between these. PDFium gives a hyphen that ends a line as U+FFFE or U+0002.
_TOKEN = re.compile(
    rf"[{WIDE_LETTERS}]+|[^\W{WIDE_LETTERS}]+|[\ud800-\udbff][\udc00-\udfff]|([^ \t\r\n])\1*"
)
_SKEW = 8
_OUTLINED = pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE


class Style(NamedTuple):
    font: Font
    size: float
    # In degrees, anticlockwise.
    direction: int


@dataclass(slots=True)
class Word:
    text: str
    style: Style
    left: float
    right: float
    y: float
    follows_space: bool
    is_unmapped: bool


def turned_point(x: float, y: float, direction: int) -> tuple[float, float]:
    """From the file's coordinates to those of text that runs in a direction."""
    if not direction:
        return x, -y
    cos, sin = math.cos(math.radians(direction)), math.sin(math.radians(direction))
    return x * cos + y * sin, x * sin - y * cos


def turned_box(edges: tuple[float, float, float, float], direction: int) -> Box:
    x0, y0 = turned_point(edges[0], edges[1], direction)
    x1, y1 = turned_point(edges[2], edges[3], direction)
    return Box(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))


class TextLayer:
    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self._fonts: dict[bytes, Font] = {}
        self._styles: dict[bytes, Style] = {}
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._box, self._matrix = pdfium.FS_RECTF(), pdfium.FS_MATRIX()

    def words(self) -> Iterator[Word]:
        text = self._text()
        for token in _TOKEN.finditer(text):
            start, end = token.span()
            style = self._style(start)
            word = self._word(text, start, end, style)
            is_whole = end - start == 1 or (
                0 < word.right - word.left < 1.1 * style.size * (end - start)
                and self._style(end - 1) == style
                and abs(self._origin(end - 1, style)[1] - word.y) < style.size / 2
                # A digit within a word may be raised or lowered, as in H₂O.
                and (
                    token[0].isalpha()
                    or all(self._style(at) == style for at in range(start + 1, end - 1))
                )
            )
            if is_whole or "\ud800" <= text[start] <= "\udbff":
                yield word
            else:
                yield from (self._word(text, i, i + 1, self._style(i)) for i in range(start, end))

    def _text(self) -> str:
        """One character for each of PDFium's, so that positions agree."""
        count = max(0, pdfium.FPDFText_CountChars(self._handle))
        units = (ctypes.c_ushort * (2 * count + 1))()
        if pdfium.FPDFText_GetText(self._handle, 0, count, units) == count + 1:
            return "".join(map(chr, units[:count]))
        codes = (pdfium.FPDFText_GetUnicode(self._handle, index) for index in range(count))
        return "".join(chr(min(code, 0x10FFFF)) for code in codes)

    def _word(self, text: str, start: int, end: int, style: Style) -> Word:
        left, y = self._origin(start, style)
        box = self._box
        pdfium.FPDFText_GetLooseCharBox(self._handle, end - 1, box)
        right = box.right
        if style.direction:
            right = turned_box((box.left, box.bottom, box.right, box.top), style.direction).right
        is_unmapped = pdfium.FPDFText_HasUnicodeMapError(self._handle, start) == 1
        return Word(text[start:end], style, left, right, y, text[start - 1] in " \t", is_unmapped)

    def _origin(self, index: int, style: Style) -> tuple[float, float]:
        pdfium.FPDFText_GetCharOrigin(self._handle, index, self._x, self._y)
        return turned_point(self._x.value, self._y.value, style.direction)

    def _style(self, index: int) -> Style:
        drawn = pdfium.FPDFText_GetTextObject(self._handle, index)
        if (address := bytes(drawn)) not in self._styles:
            matrix = self._matrix
            pdfium.FPDFText_GetMatrix(self._handle, index, matrix)
            size = pdfium.FPDFText_GetFontSize(self._handle, index)
            # The height across the baseline, which slanting and stretching leave alone.
            area = abs(matrix.a * matrix.d - matrix.b * matrix.c)
            height = abs(size) * area / (math.hypot(matrix.a, matrix.b) or 1)
            angle = math.degrees(math.atan2(matrix.b * size, matrix.a * size))
            if not math.isfinite(angle + height):
                angle, height = 0, 1
            square = round(angle / 90) * 90
            direction = square if abs(angle - square) < _SKEW else round(angle)
            font = self._font(drawn, index)
            # A font with no bold face is made bold by outlining it.
            if pdfium.FPDFTextObj_GetTextRenderMode(drawn) == _OUTLINED:
                font = font._replace(is_bold=True)
            self._styles[address] = Style(font, max(0.1, round(height, 1)), direction % 360)
        return self._styles[address]

    def _font(self, drawn: Any, index: int) -> Font:
        if (address := bytes(pdfium.FPDFTextObj_GetFont(drawn))) not in self._fonts:
            name, flags = ctypes.create_string_buffer(256), ctypes.c_int()
            pdfium.FPDFText_GetFontInfo(self._handle, index, name, len(name), flags)
            self._fonts[address] = font_named(name.value.decode("latin-1"), flags.value)
        return self._fonts[address]
