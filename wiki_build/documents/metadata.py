"""A source's front matter."""

import contextlib
import re
import tomllib
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

from wiki_build.documents.model import Metadata, Remark
from wiki_build.text.language import one_line

_FRONT_MATTER = re.compile(r"---[ \t]*\n((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_TOML_FRONT_MATTER = re.compile(r"\+\+\+[ \t]*\n((?:.*\n)*?)\+\+\+[ \t]*(?:\n|\Z)")
_OPENS_WITH_KEY = re.compile(
    r"(?:\s*#.*\n)*\s*(?:\{|[\w\"'][\w\"'.-]*(?: [\w\"'.-]+){0,2} ?:(?:\s|$))"
)


def load_front_matter(text: str) -> dict[str, Any]:
    """Every scalar stays a string, so that the titles `no` and `1.10` survive."""
    fields = YAMLHandler().load(text, Loader=yaml.BaseLoader)
    return fields if isinstance(fields, dict) else {}


def read_metadata(text: str) -> tuple[Metadata, int, list[Remark]]:
    """The metadata, the number of lines that it takes, and warnings."""
    if match := _TOML_FRONT_MATTER.match(text):
        with contextlib.suppress(tomllib.TOMLDecodeError):
            return _metadata(tomllib.loads(match[1])), match[1].count("\n") + 2, []
    match = _FRONT_MATTER.match(text)
    # A document may also open with a rule, and then this is its text.
    if not match or (match[1].strip() and not _OPENS_WITH_KEY.match(match[1])):
        return Metadata(), 0, []
    rows = match[1].count("\n") + 2
    try:
        return _metadata(load_front_matter(match[1])), rows, []
    except (yaml.YAMLError, RecursionError) as error:
        cause = one_line(str(getattr(error, "problem", None) or error))
        if "\n\n" in match[1]:
            return Metadata(), 0, [Remark(1, f"front matter is not YAML ({cause}); read as text")]
        message = f"front matter is not valid YAML ({cause}) and was ignored. Correct it."
        return Metadata(), rows, [Remark(1, message)]


def _metadata(written: dict[str, Any]) -> Metadata:
    fields = {str(key).lower(): value for key, value in written.items()}
    tags = strings_of(fields.get("tags") or fields.get("tag"), r"[,，\s]+")
    return Metadata(
        title=string_of(fields.get("title")),
        type=string_of(fields.get("type")).lower(),
        category=string_of(fields.get("category")),
        description=string_of(fields.get("description") or fields.get("summary")),
        tags=tuple(dict.fromkeys(tag.lstrip("#").replace(" ", "-") for tag in tags)),
        aliases=strings_of(fields.get("aliases") or fields.get("alias"), r"[,，]"),
    )


def string_of(value: object) -> str:
    # A YAML escape can spell half a surrogate pair, which no file can hold.
    return one_line(value).encode(errors="replace").decode() if isinstance(value, str) else ""


def strings_of(value: object, separator: str) -> tuple[str, ...]:
    items = re.split(separator, value) if isinstance(value, str) else value
    return tuple(filter(None, map(string_of, items))) if isinstance(items, list) else ()
