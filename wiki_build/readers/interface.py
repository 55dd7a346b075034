"""What a format's reader gives.

A reader is `convert(data: bytes) -> Converted`. It is not told the file's name, so that a move
changes no word. It writes links as the original has them, relative to the original's folder.
"""

import hashlib
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Converted:
    markdown: str
    # What was lost or had to be guessed. Each follows the file's name, as in "has 2 scanned pages".
    warnings: tuple[str, ...] = ()
    # Where there is no Markdown: why, and what to do. The file is then skipped, and has not failed.
    why_empty: str = ""
    # The text that the file shows, taken the plainest way, to find out what `markdown` lost.
    own_text: str = ""
    # The pictures inside the file, by the addresses that `markdown` gives them.
    figures: dict[str, bytes] = field(default_factory=dict)


def figure_address(picture: bytes, extension: str) -> str:
    """As in `![alt](figure:0123456789abcdef.png)`."""
    return f"figure:{hashlib.sha256(picture).hexdigest()[:16]}.{extension}"


class UnreadableError(Exception):
    """The message follows the file's name, and gives the cause and the fix."""


class StoppedError(UnreadableError):
    """The reader hung, crashed or ran out of memory."""
