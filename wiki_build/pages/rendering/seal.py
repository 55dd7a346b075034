"""The last line of each Markdown file, by which it is known as ours even without the ledger.

It holds a hash of the file's path and of the text above it, so neither an edit nor a copy passes.
"""

import base64
import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from wiki_build.hashing import digest_text
from wiki_build.text.language import fold

_SEAL = re.compile(
    r"^<!-- wiki-build ([0-9a-f]{16})(?: ([0-9a-f]{16}))?(?: r(\d{1,9}))?(?: =([\w+/.]*))? -->",
    re.MULTILINE,
)


class Seal(NamedTuple):
    check: str = ""
    # For a page or a copy, the hash of what it says.
    says: str = ""
    is_intact: bool = False
    # For a page: the revision of the note that was laid over it, if any; and its `Marks`, packed.
    revision: int | None = None
    marks: str = ""


class Marks(NamedTuple):
    """Short hashes of the fields and pieces that a build wrote, by which a clone tells what a
    person typed from what an earlier version of the source said."""

    fields: frozenset[str]
    pieces: frozenset[str]

    @classmethod
    def of(cls, fields: Iterable[object], forms: Iterable[str]) -> "Marks":
        return cls(frozenset(map(_mark, fields)), frozenset(map(_mark, forms)))

    @classmethod
    def unpacked(cls, packed: str) -> "Marks":
        return cls(*(frozenset(re.findall("....", part)) for part in packed.partition(".")[::2]))

    def has_field(self, key_and_value: object) -> bool:
        return _mark(key_and_value) in self.fields

    def has_piece(self, form: str) -> bool:
        return _mark(form) in self.pieces


def sealed(path: str, text: str, says: str = "") -> str:
    body = text.rstrip("\n") + "\n\n"
    return f"{body}<!-- wiki-build {' '.join(filter(None, (_check(path, body), says)))} -->\n"


def with_marks(text: str, revision: int | None, marks: Marks) -> str:
    """`text` has just been sealed."""
    edited = "" if revision is None else f"r{revision} "
    packed = ".".join("".join(sorted(each)) for each in marks)
    return f"{text.rstrip().removesuffix('-->')}{edited}={packed} -->\n"


def seal_of(path: str, text: str) -> Seal | None:
    matches = list(_SEAL.finditer(text))
    if not matches:
        return None
    last = matches[-1]
    is_intact = last[1] == _check(path, text[: last.start()]) and not text[last.end() :].strip()
    return Seal(last[1], last[2] or "", is_intact, int(last[3]) if last[3] else None, last[4] or "")


def check_of(text: str) -> str:
    """It names the version that a build wrote, also once that is edited or moved."""
    return "".join(seal[0] for seal in _SEAL.findall(text)[-1:])


def unsealed(text: str) -> str:
    return text[: text.rindex("<!-- wiki-build ")].rstrip("\n")


def without_seal(text: str) -> str:
    """Wherever an edit has left it. Its line stays, so that the others keep their numbers."""
    seals = list(_SEAL.finditer(text))
    return text[: seals[-1].start()] + text[seals[-1].end() :] if seals else text


def _check(path: str, body: str) -> str:
    return digest_text(f"{fold(path)}\0{body}")[:16]


def _mark(said: object) -> str:
    return base64.b64encode(hashlib.sha256(repr(said).encode()).digest()[:3]).decode()
