"""Changing the text of a Word 97 or PowerPoint 97 file, in which nothing may move."""

import io
from types import SimpleNamespace

import anydoc
import olefile

from wiki_build.readers.office.writing import Node

# anydoc drops this character.
_NOTHING = 0x1F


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


def number(data: bytes | bytearray, offset: int, length: int = 4, signed: bool = False) -> int:
    return int.from_bytes(data[offset : offset + length], "little", signed=signed)
