"""The marker: a line of the user's choosing that admits its file, and is no part of the text."""

import re
from collections.abc import Iterator

from wiki_build.text.language import fold

# A fence may open an item of a list, or stand in a quotation.
_FENCE = re.compile(r"(?:[\s>]|[-*+] |\d+[.)] )*(`{3,}(?!.*`)|~{3,})(.*)")
_INDENTED_CODE = ("    ", "\t")


def has_marker(text: str, marker: str, source_format: str | None) -> bool:
    return any(True for _ in _marker_rows(text, marker, source_format))


def without_marker(text: str, marker: str, source_format: str | None) -> str:
    """With spaces in its place, so that every line and offset stays where it is."""
    if not (rows := set(_marker_rows(text, marker, source_format))):
        return text
    lines = enumerate(text.split("\n"))
    return "\n".join(" " * len(line) if row in rows else line for row, line in lines)


def _marker_rows(text: str, marker: str, source_format: str | None) -> Iterator[int]:
    wanted = fold(marker.strip())
    if not wanted or wanted not in (folded := fold(text)):
        return
    opened = ""
    for row, line in enumerate(folded.split("\n")):
        fence = _FENCE.match(line)
        if opened:
            is_closed = fence and fence[1].startswith(opened) and not fence[2].strip()
            opened = "" if is_closed else opened
        elif line.strip() == wanted:
            if not (source_format == "markdown" and line.startswith(_INDENTED_CODE)):
                yield row
        elif fence and not _is_ornament(fence, source_format):
            opened = fence[1]


def _is_ornament(fence: re.Match[str], source_format: str | None) -> bool:
    """In plain text, a long row of tildes underlines a heading."""
    return source_format != "markdown" and fence[1].startswith("~~~~")
