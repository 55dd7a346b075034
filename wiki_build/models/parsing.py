"""From a model's text to a typed reply. Harmless slips are repaired; nothing is made up."""

import json
import re
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from wiki_build.models.channel import BadReplyError, TooLongError

T = TypeVar("T")
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_THOUGHT = r"(?:think|thinking|reasoning)>"
_THOUGHT_END = re.compile(f"</{_THOUGHT}")
_LANDMARK = re.compile(f"</?{_THOUGHT}|[{{[]")
# A lone quote opens a string that never ends.
_STRUCTURE = re.compile(_STRING + r'|[][{}"]', re.DOTALL)
_REPAIRABLE = re.compile(_STRING + r"|,(?=\s*[]}])", re.DOTALL)
_ESCAPE = re.compile(r'\\(?:(["\\/bfnrt]|u[0-9a-fA-F]{4})|.)', re.DOTALL)
# The last form is JSON that was cut off before its first string.
_OPENS_LIKE_JSON = re.compile(r'(?:\[\s*)*\{\s*"|\[\s*"|[{[][{[\s\d,]*+\Z')
_ENDS_LINE = re.compile(r"[ \t\r]*(?:\n|```|\Z)")
# Each costs a pass over the text, and a model caught in a loop writes thousands.
_MOST_STRAY_BRACKETS = 50


def parse_reply(text: str, reply_type: type[T]) -> T:
    """The message of an error goes on from "The writer (NAME)"."""
    struct: type = reply_type
    shape = _shape(struct)
    names = [field.encode_name for field in shape.fields]
    pieces = _pieces(text)
    # Chatter may show a small example, so only the longest likely piece counts.
    likely = [p for p in pieces if p[0] == "[" or any(f'"{name}"' in p for name in names)]
    try:
        value = json.loads(_repaired(max(likely or pieces, key=len)), strict=False)
        if isinstance(value, list) and len(names) == 1:
            value = {names[0]: value}
        # Where every field has a default, any object at all would pass.
        if isinstance(value, dict) and value.keys().isdisjoint(names):
            raise msgspec.ValidationError(f"Object missing field `{names[0]}`")
        return msgspec.convert(_tidied(value, shape), reply_type, strict=False)
    except msgspec.ValidationError as error:
        raise BadReplyError(f"replied in the wrong shape: {str(error)[:200]}") from None
    except (ValueError, RecursionError):
        raise BadReplyError("replied with no valid JSON") from None


@cache
def _shape(reply_type: type) -> inspect.StructType:
    shape = inspect.type_info(reply_type)
    assert isinstance(shape, inspect.StructType)
    return shape


def _pieces(text: str) -> list[str]:
    """The outermost bracketed stretches outside any reasoning; at least one."""
    pieces: list[str] = []
    position = after_thought = strays = 0
    while strays < _MOST_STRAY_BRACKETS and (mark := _LANDMARK.search(text, position)):
        start, position = mark.span()
        if mark[0].startswith("</"):
            # Some chat templates put the opening tag in the prompt.
            pieces, after_thought = [], position
        elif mark[0].startswith("<"):
            close = _THOUGHT_END.search(text, position)
            position = after_thought = close.end() if close else len(text)
        elif end := _end_of_brackets(text, start):
            position = end
            # A list within a sentence is a footnote mark or the like.
            if mark[0] == "{" or _OPENS_LIKE_JSON.match(text, start) or _alone(text, start, end):
                pieces.append(text[start:end])
        elif _OPENS_LIKE_JSON.match(text, start):
            position = _end_of_draft(text, start)
        else:
            strays += 1
    if pieces:
        return pieces
    if text[after_thought:].strip():
        raise BadReplyError("replied with no JSON")
    raise BadReplyError("replied with reasoning only" if after_thought else "gave an empty reply")


def _end_of_brackets(text: str, start: int) -> int | None:
    depth = 0
    for token in _STRUCTURE.finditer(text, start):
        if token[0] == '"':
            break
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if not depth:
            return token.end()
    return None


def _end_of_draft(text: str, start: int) -> int:
    """JSON may be left open in reasoning, whose tag then ends a line. Else it was cut off."""
    for close in _THOUGHT_END.finditer(text, start):
        if text.startswith(("\n", "\r"), close.end()):
            return close.start()
    raise TooLongError("replied with JSON that stops midway")


def _alone(text: str, start: int, end: int) -> bool:
    before = text[text.rfind("\n", 0, start) + 1 : start].strip()
    starts_line = not before or before.endswith((">", "```", "```json"))
    return starts_line and _ENDS_LINE.match(text, end) is not None


def _repaired(piece: str) -> str:
    """Not by json-repair, which also changes sound strings and drops a "..." without a word."""
    return _REPAIRABLE.sub(lambda found: "" if found[0] == "," else _escaped(found[0]), piece)


def _escaped(string: str) -> str:
    if all(escape[1] for escape in _ESCAPE.finditer(string)):
        return string

    def mend(escape: re.Match[str]) -> str:
        if escape[0] == r"\'":
            return "'"
        # Beside an unescaped \[, \f and \b open \frac and \beta.
        return escape[0] if escape[1] not in (None, "b", "f") else "\\" + escape[0]

    return _ESCAPE.sub(mend, string)


def _tidied(value: Any, shape: inspect.Type) -> Any:
    match value, shape:
        case _, inspect.Metadata(type=inner):
            return _tidied(value, inner)
        case _, inspect.UnionType(types=options) if value is not None:
            real = [option for option in options if not isinstance(option, inspect.NoneType)]
            return _tidied(value, real[0]) if len(real) == 1 else value
        case str(), _:
            # A lone surrogate could not be written to any file.
            return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        case int(), inspect.StrType() if not isinstance(value, bool):
            return str(value)
        case list(), inspect.CollectionType(item_type=item_shape):
            return [_tidied(item, item_shape) for item in value]
        case dict(), inspect.StructType(fields=fields):
            return {
                name: _tidied(value[name], field.type)
                for field in fields
                if (name := field.encode_name) in value
                and (field.required or value[name] is not None)
            }
    return value
