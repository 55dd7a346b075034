"""A Word 97 document, without what it hides. Offsets and codes are those of [MS-DOC].

Text boxes and pictures that float beside the text come at the end.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, pairwise

import anydoc

from wiki_build.ingest.converters import marks
from wiki_build.ingest.converters.interface import Converted, Findings
from wiki_build.ingest.converters.office import compound, writing
from wiki_build.ingest.converters.office.compound import Compound, number, records_in

Look = dict[int, int]
_DELETED, _HIDDEN, _SHIFT, _STYLE, _DATA = 0x0800, 0x083C, 0x2A48, 0x4A30, 0x6A03
_DOUBLE_STRIKE, _FONT, _SYMBOL = 0x2A53, 0x4A4F, 0x6A09
# Where the file's head says that each of its tables lies.
_PIECES, _RUNS, _PARAGRAPHS, _STYLES, _FONTS = 0x1A2, 0xFA, 0x102, 0xA2, 0x112
_ANCHORS, _TEXT_BOXES, _DRAWINGS = 0x1DA, 0x25A, 0x22A
# Those of the notes' marks, and of their texts.
_FOOTNOTES, _ENDNOTES = (0xAA, 0xB2), (0x20A, 0x212)
# What a built-in style is for. The key is ours.
_ROLE, _TITLE, _CONTENTS = 0, 62, range(19, 28)
# The ends of paragraphs and cells, and the marks of fields.
_STRUCTURE = "\r\x07\x0c\x13\x14\x15"


def read(data: bytes, findings: Findings) -> Converted:
    file = Compound(data, "WordDocument")
    main = file.main
    if number(main, 0x0A, 2) & 0x100:
        raise anydoc.EncryptedError
    if number(main, 0, 2) != 0xA5EC:
        raise ValueError("older than Word 97")
    table = file.stream("1Table" if number(main, 0x0A, 2) & 0x200 else "0Table")

    def part(entry: int) -> bytes:
        return table[number(main, entry) :][: number(main, entry + 4)]

    places = list(_places(part(_PIECES), len(main)))
    text = [
        chr(number(main, at, 2)) if width == 2 else main[at : at + 1].decode("cp1252", "replace")
        for at, width, _ in places
    ]
    # Where the text, footnotes, headers, macros, comments, endnotes and text boxes each begin.
    starts = [0, *accumulate(number(main, at) for at in range(0x4C, 0x68, 4))]
    looks = _looks(main, places, text, part(_RUNS), part(_PARAGRAPHS), _styles(part(_STYLES)))
    for references, notes, start in ((*_FOOTNOTES, starts[1]), (*_ENDNOTES, starts[5])):
        spans = pairwise(start + at for at in _numbers(part(notes), 4, closed=True))
        for at, (first, last) in zip(_numbers(part(references), 6), spans, strict=False):
            if looks[at].get(_HIDDEN) or looks[at].get(_DELETED):  # A note is as its mark is.
                looks[first:last] = [looks[at]] * (last - first)
    whole, previous, fonts = "".join(text), "", _fonts(part(_FONTS))
    anchors, gone = _numbers(anchored := part(_ANCHORS), 30), set[int]()
    ids = {at: number(anchored, 4 * len(anchors) + 4 + 26 * n) for n, at in enumerate(anchors)}
    for index, (look, (at, width, _)) in enumerate(zip(looks, places, strict=True)):
        sign = text[index]
        noun = "tracked deletion" if look.get(_DELETED) else "hidden passage" * look.get(_HIDDEN, 0)
        is_new = noun != previous and sign not in _STRUCTURE and sign != "\x01"
        if (noun and findings.withholds(noun, is_new)) or look.get(_ROLE) in _CONTENTS:
            gone.add(ids.get(index, 0))
            text[index] = sign * (sign in _STRUCTURE)
        elif sign > " ":
            opens_title = look.get(_ROLE) == _TITLE and whole[index - 1 : index] in ("", "\r")
            text[index] = _marked(sign, look, fonts) + marks.TITLE * opens_title
        previous = noun if is_new or not noun else previous
        if text[index] != sign:
            file.put(at, width, text[index])
    fields = file.stream("Data")
    for box in re.finditer("\x13 *FORMCHECKBOX *(\x01) *\x14?\x15", whole):
        sign = _tick_box(fields, looks[box.start(1)].get(_DATA, 0))
        for index in range(*box.span()) if text[box.start() + 2] else ():
            file.put(*places[index][:2], sign * (index == box.start()))
    body, footnotes, _, _, comments, *_ = (_paragraphs(text[a:b]) for a, b in pairwise(starts))
    for comment in comments:
        findings.comment(marks.as_plain(comment))
    # anydoc reads nothing that floats beside the text.
    boxes = [starts[6] + at for at in _numbers(part(_TEXT_BOXES), 26, closed=True)]
    art, floating = part(_DRAWINGS), list[str | bytes]()
    store = compound.pictures_in(art, records_in(art, slice(0, 8 + number(art, 4))), bytes(main))
    for shape in _shapes(art, gone, findings):
        if 0 < (n := shape.get(0x80, 0) >> 16) < len(boxes):
            floating += _paragraphs(text[boxes[n - 1] : boxes[n]])
        if (picture := shape.get(compound.PICTURE, 0)) in store:
            floating.append(store[picture])
    main[6:8] = main[0x3C:0x3E] = b"\x09\x04"  # So that one-byte text is read as Western.
    own_text = "\n".join(body + footnotes)
    return writing.prose(file.document("doc", whole), own_text, findings, floating)


def _marked(sign: str, look: Look, fonts: dict[int, str]) -> str:
    font = look.get(_FONT, -1)
    if sign == "(" and look.get(_SYMBOL, 0) >> 16:  # The bracket only stands for a symbol.
        sign, font = chr(look[_SYMBOL] >> 16), look[_SYMBOL] & 0xFFFF
    drawn = marks.as_drawn(sign, fonts.get(font, ""))
    return marks.marked(drawn, [marks.SHIFTS.get(look.get(_SHIFT), "")])


def _shapes(art: bytes, gone: set[int], findings: Findings) -> Iterator[dict[int, int]]:
    """The settings of those that the text shows. `gone` are the ids of those in hidden text."""
    at = 8 + number(art, 4)
    while at < len(art) and art[at]:  # The drawing of the headers.
        at += 9 + number(art, at + 5)
    skipped = 0
    for code, span in records_in(art, slice(at + 1, at + 9 + number(art, at + 5))):
        if code in compound.SHAPES and span.start > skipped:
            own, settings = compound.described(art, code, span)
            is_gone = number(art, own.get(0xF00A, 0)) in gone
            if is_gone or (compound.is_hidden(settings) and findings.withholds("hidden shape")):
                skipped = span.stop
            elif code == compound.SHAPE:
                yield settings


def _fonts(table: bytes) -> dict[int, str]:
    names, at = [], 4
    while at < len(table):
        entry, at = table[at : at + table[at] + 1], at + table[at] + 1
        names.append(entry[40:].decode("utf-16-le", "ignore").partition("\0")[0])
    return dict(enumerate(names))


def _tick_box(data: bytes, at: int) -> str:
    field = data[at + 68 : at + 268]
    state, default = number(field, 4, 2) >> 2 & 31, number(field, 14 + 2 * number(field, 10, 2), 2)
    return marks.tick_box(default if state == 25 else state)


def _paragraphs(units: list[str]) -> list[str]:
    """Without the instructions of fields."""
    text = "".join(units).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = re.sub("\x13[^\x14\x15]*|[\0-\x06\x08\x14\x15\x1f]", "", text)
    return re.split("[\r\x07\x0c]", text.replace("\x1e", "-"))


def _places(pieces: bytes, limit: int) -> Iterator[tuple[int, int, bytes]]:
    """Of each character: its offset, its width, and the properties that a quick save gave it."""
    added = []
    while pieces[0] == 1:
        added.append(pieces[3 : 3 + number(pieces, 1, 2)])
        pieces = pieces[3 + len(added[-1]) :]
    edges = _numbers(pieces[5:], 12, closed=True)
    for index, (first, last) in enumerate(pairwise(edges)):
        entry = pieces[5 + 4 * len(edges) + 8 * index :][:8]
        width, change = 1 if entry[5] & 0x40 else 2, number(entry, 6, 2)
        code = {0x41: _DELETED, 0x5C: _HIDDEN, 0x68: _SHIFT}.get(change >> 1 & 0x7F, 1)
        extra = added[change >> 1] if change & 1 else code.to_bytes(2, "little") + entry[7:]
        start = (number(entry, 2) & 0x3FFFFFFF) * width // 2
        for at in range(start, min(start + (last - first) * width, limit), width):
            yield at, width, extra


def _looks(
    main: bytearray,
    places: list[tuple[int, int, bytes]],
    text: list[str],
    runs: bytes,
    paragraphs: bytes,
    styles: dict[int, Look],
) -> list[Look]:
    def spans(index: bytes, entry_size: int) -> list[tuple[int, int]]:
        """Where each begins, and where its properties lie."""
        found = [(-1, 0)]
        for entry in range(4 * (len(index) // 8 + 1), len(index), 4):
            page = 512 * (number(index, entry) & 0x3FFFFF)
            count = main[page + 511]
            for k in range(count):
                own = 2 * main[page + 4 * (count + 1) + k * entry_size]
                found.append((number(main, page + 4 * k), own and page + own))
        return sorted(found)

    saved = bytes(main)

    @cache
    def look_of(style: int, at: int, extra: bytes) -> Look:
        own = slice(at + 1, at + 1 + main[at]) if at else slice(0)
        direct = _properties(saved[own] + extra)
        if direct.keys() & {_DELETED, _DOUBLE_STRIKE}:  # Either becomes a strike that anydoc knows.
            main[own] = re.sub(b"(\x00\x08|\x53\\*)[\x01\x81]", b"\x37\x08\x01", saved[own])
        of_paragraph, of_run = styles.get(style, {}), styles.get(direct.get(_STYLE, -1), {})
        found = of_paragraph | {key: on for key, on in of_run.items() if on and key != _ROLE}
        return _applied(found, direct)

    by_run, by_paragraph, looks, style = spans(runs, 1), spans(paragraphs, 13), [], 0
    # From the end, since a paragraph's style is that of its last character.
    for (at, _, extra), sign in zip(reversed(places), reversed(text), strict=True):
        if sign in "\r\x07\x0c":
            own = by_paragraph[bisect_right(by_paragraph, (at, 2**32)) - 1][1]
            style = own and number(main, own + (1 if main[own] else 2), 2)
        looks.append(look_of(style, by_run[bisect_right(by_run, (at, 2**32)) - 1][1], extra))
    return looks[::-1]


def _styles(sheet: bytes) -> dict[int, Look]:
    entries, at = [], 2 + number(sheet, 0, 2)
    for _ in range(number(sheet, 2, 2)):
        entries.append(sheet[at + 2 : (at := at + 2 + number(sheet, at, 2))])

    def look(entry: bytes, depth: int = 0) -> Look:
        at = number(sheet, 4, 2) + 4 + 2 * number(entry, number(sheet, 4, 2), 2)
        kind, base = number(entry, 2, 2) & 15, number(entry, 2, 2) >> 4
        for _ in range({1: 1, 3: 2}.get(kind, 0)):  # Those of paragraphs and tables come first.
            at += 2 + (number(entry, at, 2) + 1) // 2 * 2
        has_base = entry and base < len(entries) and depth < 20
        inherited = look(entries[base], depth + 1) if has_base else {}
        own = _properties(entry[at + 2 :][: number(entry, at, 2)])
        return _applied(inherited, own) | {_ROLE: number(entry, 0, 2) & 0xFFF}

    return dict(enumerate(map(look, entries)))


def _applied(base: Look, own: Look) -> Look:
    """A switch may be set to be as in the style, or to be the opposite."""
    switches = {
        key: own[key] & 1 ^ (base.get(key, 0) if own[key] & 0x80 else 0)
        for key in own.keys() & {_HIDDEN, _DELETED}
    }
    return base | own | switches


def _properties(data: bytes) -> Look:
    found, at = {}, 0
    while at + 2 < len(data):
        code = number(data, at, 2)
        length = (1, 1, 2, 4, 2, 2, data[at + 2] + 1, 3)[code >> 13]
        found[code], at = number(data, at + 2, length), at + 2 + length
    return found


def _numbers(data: bytes, entry_size: int, closed: bool = False) -> list[int]:
    """The positions with which a list opens. `closed` includes that of its end."""
    return [number(data, 4 * at) for at in range((len(data) - 4) // entry_size + closed)]
