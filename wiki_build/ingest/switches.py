"""The switches in a Markdown source's front matter, and its marker. Every survey reads them all."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import Literal

import yaml

from wiki_build.text.front_matter import FRONT_MATTER, OPENS_WITH_KEY
from wiki_build.text.language import fold

State = Literal["on", "off", "unset", "unclear"]

_WORDS: dict[State, str] = {
    "on": "true yes y on 1 x ✓ ✔ ✅ ☑ 是 是的 真 对 對 开 開",
    "off": "false no n off 0 ✗ ✘ ❌ ☐ 否 不 不是 假 关 關",
    "unset": "null ~",
}
_STATES = {word: state for state, words in _WORDS.items() for word in words.split()}
_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# The parser's time grows with the square of the depth.
_DEEPEST = 100
# A fence may open an item of a list, or stand in a quotation.
_FENCE = re.compile(r"(?:[\s>]|[-*+] |\d+[.)] )*(`{3,}(?!.*`)|~{3,})(.*)")
_INDENTED_CODE = ("    ", "\t")


class BrokenFrontMatterError(Exception):
    """The message says what is wrong with it."""


def read_switches(text: str, names: Sequence[str]) -> dict[str, State]:
    written = {fold(key.strip()): value for key, value in _fields(text)}
    return {name: _state(written.get(fold(name.strip()), "")) for name in names}


def _state(value: str | None) -> State:
    if value is None:
        return "unclear"
    # An emoji may come with a selector for its style.
    word = fold(value).strip().removesuffix("\ufe0f")
    return _STATES.get(word, "unclear") if word else "unset"


def _fields(text: str) -> list[tuple[str, str | None]]:
    """The keys at the top level, each with its value, or None for a list or a table."""
    if not (front := FRONT_MATTER.match(text)):
        opening, _, rest = text.lstrip().partition("\n")
        if opening.strip() == "---" and OPENS_WITH_KEY.match(rest):
            fault = "is never closed by `---`" if text.startswith("---") else "is not on line 1"
            raise BrokenFrontMatterError(fault)
        return []
    written = front["fields"]
    try:
        if front["toml"]:
            fields = tomllib.loads(written).items()
            return [(k, None if isinstance(v, list | dict) else str(v)) for k, v in fields]
        # Otherwise the reader takes it for text, and the switches would show on a page.
        if written.strip() and not OPENS_WITH_KEY.match(written):
            raise BrokenFrontMatterError("does not begin with a line like `key: value`")
        nodes = list(_top_nodes(written))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        place = f" near line {mark.line + 2}" if mark else ""
        language = "TOML" if front["toml"] else "YAML"
        raise BrokenFrontMatterError(f"is not valid {language}{place}") from error
    return [(key, value) for key, value in zip(nodes[::2], nodes[1::2], strict=False) if key]


def _top_nodes(written: str) -> Iterator[str | None]:
    """Keys and values in turn. The quick loader itself would crash on deep nesting."""
    depth = 0
    for event in yaml.parse(written, _PARSER):
        if depth == 1 and isinstance(event, yaml.NodeEvent):
            yield event.value if isinstance(event, yaml.ScalarEvent) else None
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _DEEPEST:
            raise RecursionError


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
