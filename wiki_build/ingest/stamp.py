"""The stamp: one line in a Markdown source's front matter, which gives its ingest date."""

import datetime
import re
import tomllib
from typing import Any

import yaml

from wiki_build.ingest.decode import NotTextError, codec_of, decode
from wiki_build.project import STAMP_KEY
from wiki_build.text.front_matter import BREAK, FRONT_MATTER, OPENS_WITH_KEY

_BOM = "\ufeff"
# Another tool may take these for front matter, which it would not find below a new one.
_DOUBTFUL_OPENING = re.compile(
    rf"(?:<!--(?:(?!-->)(?s:.))*-->)?\s*(?:(?:---|\+\+\+|;;;)[ \t]*{BREAK}|\{{\s*\")"
)
_LINE = re.compile(rf"(?<![^\r\n])([\"']?){STAMP_KEY}\1[ \t]*[:=][^\r\n]*(?P<break>{BREAK})")


class UnstampableError(Exception):
    """The message says why, and what to do."""


def stamp_in(text: str) -> str | None:
    """The date of its stamp, if it has a valid one."""
    value = str(_readable_fields(text).get(STAMP_KEY))
    try:
        return value if datetime.date.fromisoformat(value).isoformat() == value else None
    except ValueError:
        return None


def without_stamp(text: str) -> str:
    """The same before and after stamping. So front matter that holds nothing else goes too."""
    if not (front := FRONT_MATTER.match(text)):
        return text
    line = (
        _LINE.search(text, *front.span("fields")) if STAMP_KEY in _readable_fields(text) else None
    )
    if front["fields"] == (line[0] if line else ""):
        return text[: front.start("whole")] + text[front.end("whole") :]
    return text[: line.start()] + text[line.end() :] if line else text


def stamped(data: bytes, date: str) -> bytes | None:
    """A file's bytes with the stamp, or None if it is blank or cannot take one safely."""
    try:
        return stamp_or_refuse(data, date)
    except (NotTextError, UnstampableError):
        return None


def stamp_or_refuse(data: bytes, date: str) -> bytes:
    codec = codec_of(data)
    text = data.decode(codec)
    if not text.removeprefix(_BOM).strip():
        raise UnstampableError("it is blank. Write something in it.")
    if stamp_in(text) == date:
        return data
    start, end, new = _edit(text, date)
    edited = text[:start] + new + text[end:]
    if _readable_fields(edited) != _readable_fields(text) | {STAMP_KEY: date}:
        raise UnstampableError(
            "one more line would change what its front matter means. Write each key at the start "
            f"of a line, and delete any `{STAMP_KEY}`."
        )
    # Spliced, since a legacy encoding may not give the same bytes back.
    first, last = (len(text[:offset].encode(codec)) for offset in (start, end))
    result = data[:first] + new.encode(codec) + data[last:]
    if not _reads_as(result, edited):
        raise UnstampableError("its encoding would then be unclear. Save it as UTF-8.")
    return result


def _edit(text: str, date: str) -> tuple[int, int, str]:
    """The span to replace, and what to put there."""
    if front := FRONT_MATTER.match(text):
        _fields(front)
        line = f'{STAMP_KEY} = "{date}"' if front["toml"] else f"{STAMP_KEY}: {date}"
        if old := _LINE.search(text, *front.span("fields")):
            return old.start(), old.start("break"), line
        # At the end of TOML it would belong to the last table.
        place = front.start("fields") if front["toml"] else front.end("fields")
        return place, place, line + front["break"]
    start = int(text.startswith(_BOM))
    if _DOUBTFUL_OPENING.match(text, start):
        raise UnstampableError(
            "it opens like front matter, but has none that can be read. Begin it with `key: value` "
            "lines between two lines of `---`."
        )
    ending = found[0] if (found := re.search(BREAK, text)) else "\n"
    return start, start, ending.join(["---", f"{STAMP_KEY}: {date}", "---", ""])


def _fields(front: re.Match[str]) -> dict[str, Any]:
    written, language = re.sub(BREAK, "\n", front["fields"]), "TOML" if front["toml"] else "YAML"
    if not written.strip():
        return {}
    try:
        if front["toml"]:
            # As text, since a `nan` is not equal to itself.
            return tomllib.loads(written, parse_float=str)
        fields = yaml.load(written, Loader=yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UnstampableError(f"its front matter is not valid {language}. Correct it.") from error
    if not (isinstance(fields, dict) and OPENS_WITH_KEY.match(written)):
        raise UnstampableError(
            "what stands between its opening lines of `---` is not a list of `key: value` lines. "
            "Make it one, or put one above it."
        )
    return fields


def _readable_fields(text: str) -> dict[str, Any]:
    front = FRONT_MATTER.match(text)
    try:
        return _fields(front) if front else {}
    except UnstampableError:
        return {}


def _reads_as(data: bytes, text: str) -> bool:
    try:
        return decode(data)[0] == re.sub(BREAK, "\n", text.removeprefix(_BOM))
    except NotTextError:
        return False
