"""A page's visible words, links, comments and form fields, from PDFium."""

import ctypes
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from wiki_build.ingest.converters.interface import Findings
from wiki_build.ingest.converters.pdf.lines import RTL, Word
from wiki_build.text.language import CONTROL
from wiki_build.text.words import commonness

Edges = tuple[float, float, float, float]
_SEGMENTS_OF_A_LETTER = 20
_COMMENTS = pdfium.FPDF_ANNOT_TEXT, pdfium.FPDF_ANNOT_HIGHLIGHT
_UNSEEN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_LAYER = "OC\0".encode("utf-16-le")
UNKNOWN = "\ufffd"
_IS_RTL = re.compile(f"[{RTL}]")
_JOINED = re.compile(f"[{RTL}]{{2}}")
# PDFium gives a hyphen that ends a line as U+FFFE or U+0002, with no break after it.
_TOKEN = re.compile(f"[{RTL}]|[^ \t\r\n\xa0\ufffe\x02{RTL}]+[\ufffe\x02]?|[\ufffe\x02]")
_BOLD = re.compile(r"bold|black|heavy|demi|-medi(ital)?$|^(cm|ec|sf)(ss)?(bx|b\d|sx)|[-.]bd?i?$")
_MONO = re.compile(
    r"mono(?!type)|courier|consol|menlo|monaco|typewriter|code|nimbusmon|iosevka"
    r"|^..(sl|i|xb?|b)?tt"
)
# Fonts for Chinese and Japanese prose have a fixed pitch too, and so has that of OCR programs.
_PROSE = re.compile(r"sun|song|hei|kai|ming|mincho|gothic|batang|gulim|cjk|glyphless|[^ -~]")
# Ligatures, radicals and Arabic's joined forms look like the usual characters.
_VARIANT = re.compile("[\u2e80-\u2fdf\uf900-\ufdff\ufe70-\ufefc]")
_USUAL = str.maketrans(
    "⺠⻄⻅⻆⻉⻋⻓⻔⻘⻚⻛⻜⻝⻢⻣⻤⻥⻦⻩⻬⻮⻰\ufffe\x02\xad\u2010\u2011"
    # The boxes and bullets of Wingdings and Symbol.
    "\uf0a8\uf06f\uf071\uf072\uf0a3\uf0fe\uf0fd\uf078\uf052\uf053\uf054\uf0fc\uf0b7\uf0a7\uf0d8",
    "民西见角贝车长门青页风飞食马骨鬼鱼鸟黄齐齿龙-----☐☐☐☐☐☒☒☒☒☒☒✓•••",
    "\u200b\ufeff\u200e\u200f",
)
_ACCENTS = dict(zip("´¨ˆ˜¸ˇ˚", "\u0301\u0308\u0302\u0303\u0327\u030c\u030a", strict=True))
_ACCENTED = re.compile(f"([{''.join(_ACCENTS)}])([A-Za-zı])")
_TEX_LIGATURES = dict(
    zip(b"\v\f\r\16\17\33\34\35\36\37", ["ff", "fi", "fl", "ffi", "ffl"] * 2, strict=True)
)


def clear_page(page: Any, number: int, findings: Findings) -> dict[Any, Edges]:
    """Takes out the text that a viewer does not show. Gives what the page still draws, and where.

    The page is changed in memory only: PDFium loses the spacing of letters when it saves one.
    """
    for note, _, _ in annotations(page):
        if pdfium.FPDFAnnot_GetSubtype(note) in _COMMENTS:
            text = utf16(pdfium.FPDFAnnot_GetStringValue, note, b"Contents")
            findings.comment(text, f"page {number}", f"p. {number}")
    objects = {drawn: _edges(drawn) for drawn in page.get_objects()}
    if findings.keeps_hidden or not (unseen := _unseen(objects, page)):
        return objects
    with closing(page.get_textpage()) as layer:
        # More than one character, and the two bytes that end a text.
        worded = [d for d in unseen if pdfium.FPDFTextObj_GetText(d, layer, None, 0) > 4]
    findings.withheld["hidden passage"] += len({round(objects[drawn][1] / 10) for drawn in worded})
    for drawn in unseen:
        del objects[drawn]
        page.remove_obj(drawn)
        drawn.close()
    return objects


def _unseen(objects: dict[Any, Edges], page: Any) -> list[Any]:
    texts = [drawn for drawn in objects if drawn.type == pdfium.FPDF_PAGEOBJ_TEXT]
    sheet, switched_off = page.get_bbox(), _in_hidden_layers(texts, page.pdf)
    is_gone = {d: d in switched_off or not touch(objects[d], sheet) for d in texts}
    unseen = [drawn for drawn in texts if is_gone[drawn]]
    invisible = [drawn for drawn in texts if not is_gone[drawn] and is_invisible(drawn)]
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


def _in_hidden_layers(texts: list[Any], document: Any) -> set[Any]:
    """PDFium tells whether a layer is on only by drawing it, so each is tried on a spare page."""
    layers: dict[bytes, tuple[Any, list[Any]]] = {}
    for text in texts:
        for mark in _layers_of(text):
            layers.setdefault(bytes(mark), (mark, []))[1].append(text)
    if not layers:
        return set()
    with closing(document.new_page(len(layers), 1)) as spare:
        for x, (mark, _) in enumerate(layers.values()):
            dot = pdfium.FPDFPageObj_CreateNewRect(x, 0, 1, 1)
            pdfium.FPDFPath_SetDrawMode(dot, pdfium.FPDF_FILLMODE_WINDING, False)
            pdfium.FPDFPageObj_AddExistingMark(dot, mark)
            pdfium.FPDFPage_InsertObject(spare, dot)
        shades = spare.render().to_pil().convert("L").tobytes()
    document.del_page(len(document) - 1)
    dots = zip(shades, layers.values(), strict=True)
    return {text for shade, (_, members) in dots if shade > 127 for text in members}


def _layers_of(drawn: Any) -> Iterator[Any]:
    """The marks that put it, or a group that holds it, into a layer."""
    for index in range(pdfium.FPDFPageObj_CountMarks(drawn)):
        mark = pdfium.FPDFPageObj_GetMark(drawn, index)
        name, length = (ctypes.c_ushort * 3)(), ctypes.c_ulong()
        pdfium.FPDFPageObjMark_GetName(mark, name, ctypes.sizeof(name), length)
        if length.value == len(_LAYER) and bytes(name) == _LAYER:
            yield mark
    if drawn.container:
        yield from _layers_of(drawn.container)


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


class Frame(NamedTuple):
    """From the file's coordinates to those in which text is read."""

    # In degrees, anticlockwise.
    direction: int
    is_mirrored: bool

    def box(self, edges: Edges) -> Edges:
        """Gives left, top, right and bottom."""
        x0, y0, x1, y1 = edges[0], -edges[3], edges[2], -edges[1]
        if self.direction:
            turn = pypdfium2.PdfMatrix().rotate(self.direction, ccw=True)
            x0, y0, x1, y1 = turn.on_rect(x0, y0, x1, y1)
        return (-x1, y0, -x0, y1) if self.is_mirrored else (x0, y0, x1, y1)


def words_of(page: Any, objects: dict[Any, Edges]) -> dict[Frame, list[Word]]:
    """By direction, in the order of drawing."""
    for each, edges in objects.items():
        # PDFium skips text with no width, as a lone letter has if no font on this machine draws it.
        if edges[2] - edges[0] < 0.01 and each.type == pdfium.FPDF_PAGEOBJ_TEXT:
            pdfium.FPDFTextObj_SetTextRenderMode(each, pdfium.FPDF_TEXTRENDERMODE_STROKE)
            each.transform(pypdfium2.PdfMatrix())
    layer = page.get_textpage()
    handle, count = layer.raw, layer.count_chars()
    units = (ctypes.c_ushort * (2 * count + 1))()
    if pdfium.FPDFText_GetText(handle, 0, count, units) == count + 1:
        text = "".join(map(chr, units[:count]))
    else:
        text = "".join(chr(pdfium.FPDFText_GetUnicode(handle, i) % 0x110000) for i in range(count))
    is_mirrored = 0 < len(_IS_RTL.findall(text)) > len(re.findall("[A-Za-z]", text))
    found: dict[Frame, list[Word]] = defaultdict(list)
    unmapped, first, last, previous = [], pdfium.FS_RECTF(), pdfium.FS_RECTF(), b""
    tokens = list(_tokens(text, handle))[::-1]
    while tokens:
        start, end, drawn = tokens.pop()
        if drawn != previous:
            frame, y, size, style = _style(handle, start, is_mirrored)
            words, previous = found[frame], drawn
            is_unmapped = pdfium.FPDFText_HasUnicodeMapError(handle, start) == 1
        pdfium.FPDFText_GetLooseCharBox(handle, start, first)
        pdfium.FPDFText_GetLooseCharBox(handle, end - 1, last)
        token, left, right, flow = text[start:end], first.left, last.right, 1
        if frame != (0, False) or right < left:
            left, bottom = min(left, last.left), min(first.bottom, last.bottom)
            right, top = max(first.right, right), max(first.top, last.top)
            left, _, right, _ = frame.box((left, bottom, right, top))
        widest = 1.1 if token.isalpha() or not token.isascii() else 0.63
        is_spread = size > 2 and right - left > (widest * len(token) + 0.3) * size
        if is_spread and len(token) > 1 and max(token) < "\ud800":
            # Wide spacing of letters may part two cells, with no space between them.
            tokens += ((index, index + 1, drawn) for index in reversed(range(start, end)))
            continue
        if is_mirrored or not (token.isascii() and token.isalpha()):
            token = token if is_unmapped else _usual(token)
            flow = any(map(str.isalnum if is_mirrored else str.isalpha, token))
            flow *= 1 if is_mirrored == bool(_IS_RTL.match(token)) else -1
        if words and words[-1].left == left and words[-1].y == y and _IS_RTL.match(token):
            # The letters of a ligature, which PDFium has turned round with the rest.
            words[-1].text = token + words[-1].text
        elif token and math.isfinite(left + right + y):
            # A bitmap font may claim any size.
            size = size if size > 2 else max(1, round(first.top - first.bottom))
            is_spaced = text[start - 1] == " " and not is_mirrored and flow >= 0
            words.append(Word(token, left, right, y, size, style, is_spaced, flow))
            if start and words[1:] and _JOINED.match(text, start - 1):
                # Joined letters may have boxes that do not meet.
                one, other = sorted(words[-2:], key=lambda word: word.left)
                one.right = other.left if 0 < other.left - one.right < size / 2 else one.right
            unmapped += words[-1:] * is_unmapped
    _guess(unmapped)
    return found


def _tokens(text: str, handle: Any) -> Iterator[tuple[int, int, bytes]]:
    """Each within one text object, and so of one style. Calls cost most, so few are made."""
    for token in _TOKEN.finditer(text):
        start, end = token.span()
        drawn = bytes(pdfium.FPDFText_GetTextObject(handle, start))
        if drawn != bytes(pdfium.FPDFText_GetTextObject(handle, end - 1)):
            for index in range(start + 1, end):
                if (following := bytes(pdfium.FPDFText_GetTextObject(handle, index))) != drawn:
                    yield start, index, drawn
                    start, drawn = index, following
        yield start, end, drawn


def _style(handle: Any, index: int, is_mirrored: bool) -> tuple[Frame, float, float, str]:
    """Gives the direction, the baseline, the size and the style."""
    pdfium.FPDFText_GetCharOrigin(handle, index, x := ctypes.c_double(), y := ctypes.c_double())
    m, name, flags = pdfium.FS_MATRIX(), ctypes.create_string_buffer(256), ctypes.c_int()
    pdfium.FPDFText_GetMatrix(handle, index, m)
    pdfium.FPDFText_GetFontInfo(handle, index, name, len(name), flags)
    size = pdfium.FPDFText_GetFontSize(handle, index)
    angle = math.degrees(math.atan2(m.b * size, m.a * size))
    size = abs(size * (m.a * m.d - m.b * m.c)) / (math.hypot(m.a, m.b) or 1)
    frame = Frame(round(angle / 15) * 15 % 360, is_mirrored)
    base = frame.box((x.value, y.value) * 2)[1] if frame.direction else -y.value
    return frame, base, round(size, 1), _font_style(name.value, bool(flags.value & 1))


@lru_cache(2**10)
def _font_style(name: bytes, has_fixed_pitch: bool) -> str:
    font = name.decode("latin-1").lower().split("+")[-1].replace("unicode", "")
    if _MONO.search(font) or (has_fixed_pitch and not _PROSE.search(font)):
        return "mono"
    return "bold" if _BOLD.search(font) else ""


@lru_cache(2**14)
def _usual(token: str) -> str:
    token = token.encode("utf-16", "surrogatepass").decode("utf-16", "replace").translate(_USUAL)
    token = CONTROL.sub(UNKNOWN, token)
    token = _VARIANT.sub(lambda found: unicodedata.normalize("NFKC", found[0]), token)
    # TeX draws an accent before its letter.
    token = _ACCENTED.sub(lambda found: found[2].replace("ı", "i") + _ACCENTS[found[1]], token)
    return unicodedata.normalize("NFC", re.sub("^[\ue000-\uf8ff]$", "•", token))


def _guess(unmapped: list[Word]) -> None:
    """With no Unicode map PDFium gives the glyphs' numbers, which may be those of ASCII."""
    known = sum(len(w.text) > 1 and w.text.isalpha() and commonness(w.text) > 4 for w in unmapped)
    unknown = "[^ -~]" if known * 5 > len(unmapped) else "."
    for word in unmapped:
        text = word.text.translate(_TEX_LIGATURES).replace("\ufffe", "-")
        word.text = re.sub(unknown, UNKNOWN, text)


def add_annotations(page: Any, frame: Frame, words: list[Word], findings: Findings) -> None:
    """Gives words their links, and adds what a form's fields show."""
    for note, edges, is_shown in annotations(page):
        left, top, right, bottom = box = frame.box(edges)
        kind, text, style = pdfium.FPDFAnnot_GetSubtype(note), "", "value"
        if kind == pdfium.FPDF_ANNOT_LINK:
            action = pdfium.FPDFLink_GetAction(pdfium.FPDFAnnot_GetLink(note))
            address = ctypes.create_string_buffer(2048)
            pdfium.FPDFAction_GetURIPath(page.pdf, action, address, len(address))
            for word in words if re.match(b"(?i)https?://", address.value) else ():
                if left < word.middle < right and top < word.y - 2 < bottom:
                    word.link = address.value.decode(errors="replace")
        elif kind == pdfium.FPDF_ANNOT_FREETEXT:
            text = utf16(pdfium.FPDFAnnot_GetStringValue, note, b"Contents")
        elif kind == pdfium.FPDF_ANNOT_WIDGET and page.formenv:
            text, style = _field(page.formenv, note)
        text = " ".join(text.split())
        if text and (is_shown or not findings.withholds("hidden field")):
            add_word(words, text, box, style)


def _field(*field: Any) -> tuple[str, str]:
    """Given a form and one of its annotations: what that shows, and in which style."""
    kind = pdfium.FPDFAnnot_GetFormFieldType(*field)
    if kind in (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON):
        return "☒" if pdfium.FPDFAnnot_IsChecked(*field) else "☐", ""
    value = utf16(pdfium.FPDFAnnot_GetFormFieldValue, *field)
    if kind in (pdfium.FPDF_FORMFIELD_COMBOBOX, pdfium.FPDF_FORMFIELD_LISTBOX):
        options = range(pdfium.FPDFAnnot_GetOptionCount(*field))
        chosen = (n for n in options if pdfium.FPDFAnnot_IsOptionSelected(*field, n))
        labels = (utf16(pdfium.FPDFAnnot_GetOptionLabel, *field, n) for n in chosen)
        return ", ".join(labels) or value, "value"
    is_password = pdfium.FPDFAnnot_GetFormFieldFlags(*field) & pdfium.FPDF_FORMFLAG_TEXT_PASSWORD
    return "" if is_password else value, "value"


def add_word(words: list[Word], text: str, box: Edges, style: str = "") -> None:
    """On the line of the nearest word beside it, and next to that in the order of drawing."""
    left, top, right, bottom = box
    beside = [word for word in words if top - 1 < word.y - word.size / 3 < bottom + 1]
    near = min(beside, key=lambda word: (word.y - top > 25, abs(word.middle - left)), default=None)
    y, size = (near.y, near.size) if near else (min(top + 10, bottom), 10)
    if len(text) == 1 and not style:
        right = min(right, (left + right) / 2)
        # The same box, printed under the field.
        printed = [word for word in beside if word.text in "☐□" and abs(word.left - left) <= 5]
        words[:] = (word for word in words if word not in printed)
    at = words.index(near) if near in words else len(words)
    words.insert(at, Word(text, left, right, y, size, style))
