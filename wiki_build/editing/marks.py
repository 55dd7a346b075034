"""Short hashes of a page's built pieces and fields, which its seal holds.

By them a clone tells what a person typed from what an earlier version of the source said.
"""

import base64
import hashlib

from wiki_build.editing.fields import entries_of
from wiki_build.editing.notes import Note
from wiki_build.editing.pieces import parts_of

_SIZE = 4


def mark_of(said: object) -> str:
    """Of a piece's form, or of a field's key and value."""
    return base64.b64encode(hashlib.sha256(repr(said).encode()).digest()[:3]).decode()


def marks_of(built: str, note: Note | None) -> tuple[set[str], set[str]]:
    """Those of the fields, and of the pieces. A title or a field that was edited has none."""
    front_matter, pieces = parts_of(built)
    note = note or Note("")
    own = {*note.added, *note.dropped}
    own.update(key for key in ("title", "summary", "category") if getattr(note, key))
    entries = entries_of(front_matter or "").values()
    return (
        {mark_of(entry) for entry in entries if entry[0] not in own},
        {mark_of(piece.form) for piece in pieces[bool(note.title) :] if piece.words},
    )


def packed_marks(built: str, note: Note | None) -> str:
    return ".".join("".join(sorted(marks)) for marks in marks_of(built, note))


def unpacked_marks(packed: str) -> tuple[set[str], set[str]]:
    fields, pieces = (
        {part[at : at + _SIZE] for at in range(0, len(part), _SIZE)}
        for part in packed.partition(".")[::2]
    )
    return fields, pieces
