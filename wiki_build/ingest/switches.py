"""The switches in a Markdown source's front matter, and its marker. Every survey reads them all."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from wiki_build.ingest.stamp import BrokenFrontMatterError, top_fields
from wiki_build.text.front_matter import FRONT_MATTER, OPENS_WITH_KEY
from wiki_build.text.language import fold

State = Literal["on", "off", "unset", "unclear"]

_WORDS: dict[State, str] = {
    "on": "true yes y on 1 x ✓ ✔ ✅ ☑ 是 是的 真 对 對 开 開",
    "off": "false no n off 0 ✗ ✘ ❌ ☐ 否 不 不是 假 关 關",
    "unset": "null ~",
}
_STATES = {word: state for state, words in _WORDS.items() for word in words.split()}
# A fence may open an item of a list, or stand in a quotation.
_FENCE = re.compile(r"(?:[\s>]|[-*+] |\d+[.)] )*(`{3,}(?!.*`)|~{3,})(.*)")
_INDENTED_CODE = ("    ", "\t")


def read_switches(text: str, names: Sequence[str]) -> dict[str, State]:
    written = {fold(key.strip()): value for key, value in _fields(text).items()}
    return {name: _state(written.get(fold(name.strip()), "")) for name in names}


def _state(value: str | None) -> State:
    if value is None:
        return "unclear"
    # An emoji may come with a selector for its style.
    word = fold(value).strip().removesuffix("\ufe0f")
    return _STATES.get(word, "unclear") if word else "unset"


def _fields(text: str) -> dict[str, str | None]:
    if front := FRONT_MATTER.match(text):
        return top_fields(front)
    opening, _, rest = text.lstrip().partition("\n")
    if opening.strip() == "---" and OPENS_WITH_KEY.match(rest):
        fault = "is never closed by `---`" if text.startswith("---") else "is not on line 1"
        raise BrokenFrontMatterError(fault)
    return {}


# The marker: a line of the user's choosing that admits its file, and is no part of the text.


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
