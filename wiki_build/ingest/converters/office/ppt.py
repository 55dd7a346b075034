"""A PowerPoint 97 presentation, without what it hides. Records' codes are those of [MS-PPT].

Text comes in the order in which it was drawn, and a table's cells one after another.
"""

import struct
from collections.abc import Iterator
from itertools import pairwise

import anydoc

from wiki_build.ingest.converters import marks
from wiki_build.ingest.converters.interface import Converted, Findings
from wiki_build.ingest.converters.office import compound, slides
from wiki_build.ingest.converters.office.compound import Compound, Record, number, records_in

_DECK_SIZE, _SLIDE_LIST, _SLIDE_ENTRY, _SHOW_SETTINGS, _NOTES = 0x3E9, 0xFF0, 0x3F3, 0x3F9, 0x3F0
_TEXT_HEAD, _IN_OUTLINE, _TEXT_STYLES, _STRING, _FONT_NAME = 0xF9F, 0xF9E, 0xFA1, 0xFBA, 0xFB7
_COMMENT, _COLOURS, _PLACEHOLDER, _ANCHOR, _TEXT_BOX = 0x2EE0, 0x7F0, 0xBC3, 0xF010, 0xF00D
_TEXT_WIDTHS = {0xFA0: 2, 0xFA8: 1}
# The bits of a mask that each call for a field, and its length. That of tab stops varies.
_PARAGRAPH = [(0xF, 2), (0x20, 4), *((1 << b, 2) for b in (4, 6, 7, 8, 10, 11, 12, 13, 14, 15))]
_PARAGRAPH += [(1 << 20, 0), (1 << 16, 2), (0xE0000, 2), (1 << 21, 2)]
_RUN = [(0xFFFF, 2), *((1 << b, 2) for b in (16, 21, 22, 23, 17)), (1 << 18, 4), (1 << 19, 2)]
_FONT, _SYMBOL_FONT, _SHIFT = 1 << 16, 1 << 23, 1 << 19


def read(data: bytes, findings: Findings) -> Converted:
    file = Compound(data, "PowerPoint Document")
    main, user, stream = file.main, file.stream("Current User"), file.stream("Pictures")
    if number(user, 12) == 0xF3D1C4DF:
        raise anydoc.EncryptedError
    parts = _parts(main, number(user, 16))
    deck = parts[number(main, number(user, 16) + 24)]
    size = struct.unpack_from("<ii", main, dict(deck)[_DECK_SIZE].start)
    store = compound.pictures_in(main, deck, stream)
    # Each slide's own records, and those of its text in the outline.
    listed: list[tuple[list[Record], list[Record]]] = []
    # There are such lists of the masters and of the notes too.
    for where in (s for code, s in deck if code == _SLIDE_LIST and main[s.start - 8] == 15):
        for code, span in records_in(main, where):
            if code == _SLIDE_ENTRY:
                listed.append((parts[number(main, span.start)], []))
            listed[-1][1].append((code, span))
    # By the numbers of the slides that are shown.
    pictures: dict[int, list[bytes]] = {}
    for at, (own, outlined) in enumerate(listed, 1):
        is_skipped = any(code == _SHOW_SETTINGS and main[s.start + 10] & 4 for code, s in own)
        if is_skipped and findings.withholds("hidden slide"):
            _blank(main, own + outlined)
            continue
        shown = _settle(main, own, outlined, size, findings)
        pictures[at] = [store[n] for n in shown if n in store]
        for text in _comments(main, own):
            findings.comment(text, f"slide {at}", f"slide {at}")
    names = (main[s][:64].decode("utf-16-le", "ignore") for code, s in deck if code == _FONT_NAME)
    fonts = dict(enumerate(name.partition("\0")[0] for name in names))
    own_text = _mark_text(file, [r for own, outlined in listed for r in outlined + own], fonts)
    for own, _ in listed:
        # Its colour scheme, which follows its shapes, becomes a text that marks its end.
        at, mark = dict(own)[_COLOURS].start - 8, marks.SLIDE.encode("utf-16-le")
        struct.pack_into("<2HII2HI20s", main, at, 0, _TEXT_HEAD, 4, 0, 0, 0xFA0, 20, mark)
    notes = [record for own in parts.values() if own[0][0] == _NOTES for record in own]
    document = file.document("ppt", own_text + _mark_text(file, notes, fonts))
    contents = []
    for at, (own_blocks, following) in enumerate(pairwise(slides.split(document)), 1):
        # A slide's notes come after its end.
        said = [block for block in following if slides.is_note(block) and at in pictures]
        said = [] if findings.withholds("speaker note", len(said), "speaker-notes") else said
        contents.append([block for block in own_blocks if not slides.is_note(block)] + said)
    return slides.written(document, contents, own_text, findings, pictures)


def _comments(main: bytearray, records: list[Record]) -> Iterator[str]:
    for comment in (span for code, span in records if code == _COMMENT):
        for code, span in records_in(main, comment):
            if code == _STRING and main[span.start - 8] == 0x10:  # The others name its author.
                yield main[span].decode("utf-16-le", "replace")


def _parts(main: bytearray, edit: int) -> dict[int, list[Record]]:
    """The records of each by its id, as it was last saved. The file also holds earlier versions."""
    offsets: dict[int, int] = {}
    while edit:
        at, earlier = number(main, edit + 20) + 8, number(main, edit + 16)
        if number(main, edit + 2, 2) != 0xFF5 or earlier >= edit:
            raise ValueError("its versions cannot be told apart")
        end, edit = min(at + number(main, at - 4), len(main)), earlier
        while at < end:
            count, first = divmod(number(main, at), 2**20)
            offsets = {first + n: number(main, at + 4 + 4 * n) for n in range(count)} | offsets
            at += 4 + 4 * count
    ends = {at: min(at + 8 + number(main, at + 4), len(main)) for at in offsets.values()}
    parts = {key: [*records_in(main, slice(at, ends[at]))] for key, at in offsets.items()}
    return {key: records for key, records in parts.items() if records}


def _settle(
    main: bytearray,
    records: list[Record],
    outlined: list[Record],
    size: tuple[int, ...],
    findings: Findings,
) -> Iterator[int]:
    """Blanks the shapes that are not shown, and gives the numbers of the others' pictures."""
    skipped = 0
    for code, span in (r for r in records if r[0] in compound.SHAPES and r[1].start > skipped):
        own, settings = compound.described(main, code, span)
        noun = "hidden shape" * compound.is_hidden(settings)
        if at := own.get(_ANCHOR):
            form = "<4h" if main[at - 4] == 8 else "<4i"
            top, left, right, bottom = struct.unpack_from(form, main, at)
            if not noun and slides.Box(left, top, right, bottom).is_outside(*size):
                noun = "off-slide shape"
        is_furniture = _PLACEHOLDER in own and main[own[_PLACEHOLDER] + 4] in (7, 8, 9, 10)
        says_something = code == compound.GROUP or _TEXT_BOX in own or compound.PICTURE in settings
        if is_furniture or (noun and findings.withholds(noun, says_something)):
            inner, skipped = list(records_in(main, span)), span.stop
            heads = [at for at, (kind, _) in enumerate(outlined) if kind == _TEXT_HEAD]
            named = (heads[number(main, s.start)] for kind, s in inner if kind == _IN_OUTLINE)
            _blank(main, inner + [record for at in named for record in outlined[at + 1 : at + 2]])
        elif compound.PICTURE in settings:
            yield settings[compound.PICTURE]


def _blank(main: bytearray, records: list[Record]) -> None:
    for code, span in records:
        if code in _TEXT_WIDTHS:
            main[span] = bytes(span.stop - span.start)


def _mark_text(file: Compound, records: list[Record], fonts: dict[int, str]) -> str:
    """Marks what is raised or lowered, puts in the symbols, and gives all the text."""
    main, texts, start, width = file.main, [""], 0, 1
    for code, span in records:
        if code in _TEXT_WIDTHS:
            start, width = span.start, _TEXT_WIDTHS[code]
            units = range(start, span.stop, width)
            texts.append("".join(chr(number(main, at, width)) for at in units))
        elif code == _TEXT_HEAD:
            texts.append("")
        elif code == _TEXT_STYLES:
            for run, look in _runs(main, span, len(texts[-1])):
                shift = look.get(_SHIFT, 0)
                tags = ["sup" if shift > 0 else "sub"] * bool(shift)
                for index, sign in enumerate(texts[-1][run], run.start):
                    font = fonts.get(look.get(_FONT, -1), "")
                    if marks.is_symbol(sign):
                        font = fonts.get(look.get(_SYMBOL_FONT, -1), "Symbol")
                    if (shown := marks.marked(marks.as_drawn(sign, font), tags)) != sign > " ":
                        file.put(start + index * width, width, shown)
    return "\n".join(texts).replace("\0", "")


def _runs(main: bytearray, span: slice, length: int) -> Iterator[tuple[slice, dict[int, int]]]:
    """The runs of a text, each with its fields by their bits. Those of paragraphs come first."""
    at = span.start
    for fields, head in ((_PARAGRAPH, 10), (_RUN, 8)):
        done = 0
        while done <= length and at < span.stop:
            count, mask, at, look = number(main, at), number(main, at + head - 4), at + head, {}
            for bits, size in (field for field in fields if mask & field[0]):
                look[bits] = number(main, at, 2, signed=True)
                at += size or 2 + 4 * number(main, at, 2)
            if fields is _RUN:
                yield slice(done, done + count), look
            done += count
