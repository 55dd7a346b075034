"""The last line of each Markdown file, by which it is known as ours even without the ledger.

It holds a hash of the file's path and of the text above it, so neither an edit nor a copy passes.
"""

import re
from typing import NamedTuple

from wiki_build.hashing import digest_text
from wiki_build.text.language import fold

_SEAL = re.compile(
    r"^<!-- wiki-build ([0-9a-f]{16})(?: ([0-9a-f]{16}))?(?: r(\d{1,9}))?(?: =([\w+/.]*))? -->",
    re.MULTILINE,
)


class Seal(NamedTuple):
    check: str
    # For a page or a copy, the hash of what it says.
    says: str
    is_intact: bool
    # For a page: the revision of the note that was laid over it, if any; and see `packed_marks`.
    revision: int | None
    marks: str


def sealed(path: str, text: str, says: str = "") -> str:
    body = text.rstrip("\n") + "\n\n"
    return f"{body}<!-- wiki-build {' '.join(filter(None, (_check(path, body), says)))} -->\n"


def with_marks(text: str, revision: int | None, marks: str) -> str:
    """`text` has just been sealed."""
    edited = "" if revision is None else f"r{revision} "
    return f"{text.rstrip().removesuffix('-->')}{edited}={marks} -->\n"


def seal_of(path: str, text: str) -> Seal | None:
    matches = list(_SEAL.finditer(text))
    if not matches:
        return None
    last = matches[-1]
    is_intact = last[1] == _check(path, text[: last.start()]) and not text[last.end() :].strip()
    return Seal(last[1], last[2] or "", is_intact, int(last[3]) if last[3] else None, last[4] or "")


def unsealed(text: str) -> str:
    return text[: text.rindex("<!-- wiki-build ")].rstrip("\n")


def without_seal(text: str) -> str:
    """Wherever an edit has left it. Its line stays, so that the others keep their numbers."""
    seals = list(_SEAL.finditer(text))
    return text[: seals[-1].start()] + text[seals[-1].end() :] if seals else text


def _check(path: str, body: str) -> str:
    return digest_text(f"{fold(path)}\0{body}")[:16]
