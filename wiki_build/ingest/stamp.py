"""The stamp: one line in a Markdown source's front matter, which gives its ingest date."""

import datetime
import re
import tomllib
from collections.abc import Iterator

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
_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# The parser's time grows with the square of the depth.
_DEEPEST = 100


class UnstampableError(Exception):
    """The message says why, and what to do."""


class BrokenFrontMatterError(Exception):
    """The message says what is wrong with it."""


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
        try:
            top_fields(front)
        except BrokenFrontMatterError as error:
            raise UnstampableError(f"its front matter {error}. Correct it.") from error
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


def _reads_as(data: bytes, text: str) -> bool:
    try:
        return decode(data)[0] == re.sub(BREAK, "\n", text.removeprefix(_BOM))
    except NotTextError:
        return False


# The fields at the top level, among which the stamp and the gate's switches stand.


def top_fields(front: re.Match[str]) -> dict[str, str | None]:
    """Of a match of `FRONT_MATTER`. A list or a table has None for its value."""
    written = re.sub(BREAK, "\n", front["fields"])
    try:
        if front["toml"]:
            fields = tomllib.loads(written).items()
            return {k: None if isinstance(v, list | dict) else str(v) for k, v in fields}
        # Otherwise the reader takes it for text, and the fields would show on a page.
        if written.strip() and not OPENS_WITH_KEY.match(written):
            raise BrokenFrontMatterError("does not begin with `key: value` lines")
        nodes = list(_top_nodes(written))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        place = f" near line {mark.line + 2}" if mark else ""
        language = "TOML" if front["toml"] else "YAML"
        raise BrokenFrontMatterError(f"is not valid {language}{place}") from error
    return {key: value for key, value in zip(nodes[::2], nodes[1::2], strict=False) if key}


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


def _readable_fields(text: str) -> dict[str, str | None]:
    try:
        return top_fields(front) if (front := FRONT_MATTER.match(text)) else {}
    except BrokenFrontMatterError:
        return {}
