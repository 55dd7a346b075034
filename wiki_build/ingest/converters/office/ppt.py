"""A PowerPoint 97 presentation, without what it hides. Records' codes are those of [MS-PPT].

Text comes in the order in which it was drawn, and a table's cells one after another.
"""

import struct
from collections.abc import Iterator

import anydoc

from wiki_build.ingest.converters.hidden import Findings
from wiki_build.ingest.converters.interface import Converted
from wiki_build.ingest.converters.office import marks, writing
from wiki_build.ingest.converters.office.compound import (
    SHAPES,
    Compound,
    Record,
    described,
    is_hidden,
    number,
    pictures_in,
    records_in,
)
from wiki_build.ingest.converters.office.pptx import Box
from wiki_build.ingest.converters.office.writing import Node, plain

_COMMENT = 0x2EE0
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
    size = struct.unpack_from("<ii", main, dict(deck)[0x3E9].start)
    store = pictures_in(main, deck, stream)
    # Each slide's own records, and those of its text in the outline.
    slides: list[tuple[list[Record], list[Record]]] = []
    for listed in (span for code, span in deck if code == 0xFF0 and main[span.start - 8] == 15):
        for code, span in records_in(main, listed):
            slides += [(parts[number(main, span.start)], [])] if code == 0x3F3 else []
            slides[-1][1].append((code, span))
    pictures, hidden = {}, set()
    for at, (own, outlined) in enumerate(slides, 1):
        is_skipped = any(code == 0x3F9 and main[span.start + 10] & 4 for code, span in own)
        if is_skipped and findings.withholds("hidden slide"):
            hidden.add(at)
            _blank(main, own + outlined)
        else:
            shown = _settle(main, own, outlined, size, findings)
            pictures[at] = [store[n] for n in shown if n in store]
            for code, span in (
                r for c, comment in own if c == _COMMENT for r in records_in(main, comment)
            ):
                if code == 0xFBA and main[span.start - 8] == 0x10:
                    findings.comment(
                        main[span].decode("utf-16-le", "replace"), f"slide {at}", f"slide {at}"
                    )
    names = (main[span][:64].decode("utf-16-le", "ignore") for code, span in deck if code == 0xFB7)
    fonts = dict(enumerate(name.partition("\0")[0] for name in names))
    own_text = _mark_text(file, [r for own, outlined in slides for r in outlined + own], fonts)
    for own, _ in slides:
        # Its colour scheme, which follows its shapes, becomes a text that marks its end.
        at = dict(own)[0x7F0].start - 8
        main[at : at + 40] = struct.pack(
            "<2HII2HI20s", 0, 0xF9F, 4, 0, 0, 0xFA0, 20, marks.SLIDE.encode("utf-16-le")
        )
    notes = (record for own in parts.values() if own[0][0] == 0x3F0 for record in own)
    document = file.document("ppt", own_text + _mark_text(file, [*notes], fonts))
    contents: list[list[Node]] = [[]]
    for block in document.blocks:
        if plain(block.content) == marks.SLIDE:
            contents.append([])
        elif block.kind != "block_quote":
            contents[-1].append(block)
        elif len(contents) - 1 not in (0, *hidden) and not findings.withholds(
            "speaker note", 1, "speaker-notes"
        ):
            contents[-2].append(block)
    return writing.slides(document, contents[:-1], own_text, pictures)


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
    spans = {
        key: slice(at, min(at + 8 + number(main, at + 4), len(main))) for key, at in offsets.items()
    }
    return {
        key: records for key, span in spans.items() if (records := list(records_in(main, span)))
    }


def _settle(
    main: bytearray,
    records: list[Record],
    outlined: list[Record],
    size: tuple[int, ...],
    findings: Findings,
) -> Iterator[int]:
    """Blanks the shapes that are not shown, and gives the numbers of the others' pictures."""
    skipped = 0
    for code, span in (r for r in records if r[0] in SHAPES and r[1].start > skipped):
        own, settings = described(main, code, span)
        noun = "hidden shape" * is_hidden(settings)
        if at := own.get(0xF010):
            top, left, right, bottom = struct.unpack_from(
                "<4h" if main[at - 4] == 8 else "<4i", main, at
            )
            noun = noun or "off-slide shape" * Box(left, top, right, bottom).is_outside(*size)
        is_furniture = 0xBC3 in own and main[own[0xBC3] + 4] in (7, 8, 9, 10)
        says_something = code == 0xF003 or 0xF00D in own or 0x104 in settings
        if is_furniture or (noun and findings.withholds(noun, says_something)):
            inner, skipped = list(records_in(main, span)), span.stop
            heads = [at for at, (kind, _) in enumerate(outlined) if kind == 0xF9F]
            named = (heads[number(main, s.start)] for kind, s in inner if kind == 0xF9E)
            _blank(main, inner + [record for at in named for record in outlined[at + 1 : at + 2]])
        elif 0x104 in settings:
            yield settings[0x104]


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
        elif code == 0xF9F:
            texts.append("")
        elif code == 0xFA1:
            for run, look in _runs(main, span, len(texts[-1])):
                shift = look.get(_SHIFT, 0)
                tags = ["sup" if shift > 0 else "sub"] * bool(shift)
                for index, sign in enumerate(texts[-1][run], run.start):
                    is_symbol = "\uf020" <= sign <= "\uf0ff"
                    font = fonts.get(
                        look.get(_SYMBOL_FONT if is_symbol else _FONT, -1), "Symbol" * is_symbol
                    )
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
