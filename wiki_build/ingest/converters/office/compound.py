"""Word 97 and PowerPoint 97 files: their drawings, and changing their text without moving any."""

import io
import re
from collections.abc import Iterable, Iterator
from types import SimpleNamespace

import anydoc
import olefile

from wiki_build.ingest.converters.office.writing import Node

# anydoc drops this character.
_NOTHING = 0x1F
# A code of [MS-ODRAW] or [MS-PPT], and where the record's content lies.
Record = tuple[int, slice]
Data = bytes | bytearray
SHAPES = GROUP, SHAPE = 0xF003, 0xF004
# The setting of a shape that numbers its picture.
PICTURE = 0x104


class Compound:
    def __init__(self, data: bytes, main: str) -> None:
        self._file, self._main = io.BytesIO(data), main
        self._streams = olefile.OleFileIO(self._file, write_mode=True)
        self.main = bytearray(self.stream(main))
        self._changes: list[tuple[int, int, str]] = []

    def stream(self, name: str) -> bytes:
        return bytes(self._streams.openstream(name).read() if self._streams.exists(name) else b"")

    def put(self, offset: int, width: int, text: str) -> None:
        """In the place of one character of that many bytes."""
        self._changes.append((offset, width, text))

    def document(self, kind: "anydoc.Format", all_text: str) -> Node:
        """Letters that the text does not use stand in for what was put, while anydoc reads it."""
        free = [code for code in range(0xC0, 0x100) if chr(code) not in all_text]
        codes = dict(zip(dict.fromkeys(t for *_, t in self._changes if t), free, strict=False))
        for offset, width, text in self._changes:
            if code := codes.get(text) if text else _NOTHING:
                self.main[offset : offset + width] = code.to_bytes(width, "little")
        self._streams.write_stream(self._main, bytes(self.main))
        document = anydoc.to_document(self._file.getvalue(), kind)
        return _translated(document, {code: text for text, code in codes.items()})


def _translated(node: Node, table: dict[int, str]) -> Node:
    if isinstance(node, list):
        return [_translated(each, table) for each in node]
    if isinstance(node, str | bytes | int | None):
        return node.translate(table) if isinstance(node, str) else node
    names = (name for name in vars(type(node)) if name[0] != "_")
    return SimpleNamespace(**{name: _translated(getattr(node, name), table) for name in names})


def records_in(main: Data, within: slice, depth: int = 0) -> Iterator[Record]:
    at = within.start
    while at + 8 <= min(within.stop, len(main)) and depth < 64:
        code, length = number(main, at + 2, 2), number(main, at + 4)
        span = slice(at + 8, min(at + 8 + length, within.stop))
        yield code, span
        if main[at] & 15 == 15 or code == 0x138B:  # The last holds what later versions added.
            yield from records_in(main, span, depth + 1)
        at = span.stop


def described(data: Data, code: int, span: slice) -> tuple[dict[int, int], dict[int, int]]:
    """Where a shape's records begin, and its settings. A group's are those of its first member."""
    end = span.start + 8 + number(data, span.start + 4) if code == GROUP else span.stop
    own = {kind: within.start for kind, within in records_in(data, slice(span.start, end))}
    count = number(data, own[0xF00B] - 8, 2) >> 4 if 0xF00B in own else 0
    places = range(own.get(0xF00B, 0), len(data), 6)[:count]
    return own, {number(data, at, 2) & 0x3FFF: number(data, at + 2) for at in places}


def is_hidden(settings: dict[int, int]) -> bool:
    return settings.get(0x3BF, 0) & 0x20002 == 0x20002


def pictures_in(data: Data, records: Iterable[Record], stream: bytes) -> dict[int, bytes]:
    """By the numbers that shapes give them. One of a kind that is not shown is empty."""
    starts = (number(data, span.start + 28) for code, span in records if code == 0xF007)
    saved = (stream[at + 25 : at + 8 + number(stream, at + 4)] for at in starts)
    found = (re.match(b"(?s).{0,19}?((?:\x89PNG|\xff\xd8\xff).*)", each) for each in saved)
    return {key: picture[1] if picture else b"" for key, picture in enumerate(found, 1)}


def number(data: Data, offset: int, length: int = 4, signed: bool = False) -> int:
    return int.from_bytes(data[offset : offset + length], "little", signed=signed)
