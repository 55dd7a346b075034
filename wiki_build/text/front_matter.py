"""Finding, reading and writing front matter.

python-frontmatter reads and writes the YAML. A pattern finds it, since that library gives no
positions, and a person's file must keep its byte order mark and its line endings.
"""

import re
from collections.abc import Mapping
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

from wiki_build.text.language import one_line

BREAK = r"(?:\r\n|\r(?!\n)|\n)"
FRONT_MATTER = re.compile(
    rf"\ufeff?(?P<whole>(?:(?P<toml>\+\+\+)|---)[ \t]*(?P<break>{BREAK})"
    rf"(?P<fields>(?:[^\r\n]*{BREAK})*?)(?(toml)\+\+\+|(?:---|\.\.\.))[ \t]*(?:{BREAK}|\Z))"
)
# Or else a document opens with a rule, and this is its text.
OPENS_WITH_KEY = re.compile(
    rf"(?:\s*#[^\r\n]*{BREAK})*\s*[\w\"'][\w\"'.-]*(?: [\w\"'.-]+){{0,2}} ?:\s"
)


class NotYamlError(ValueError):
    """The message is the parser's, on one line."""


class _Strings(yaml.BaseLoader):
    def construct_scalar(self, node: yaml.ScalarNode) -> Any:
        is_null = not node.style and node.value in ("null", "Null", "NULL", "~")
        return "" if is_null else super().construct_scalar(node)


# Ten times as quick, but deep nesting would crash it.
_FOR_OWN_TEXT = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def split_front_matter(text: str) -> tuple[str | None, str]:
    """Its YAML as it is written, or None if it has none; and the rest."""
    front = FRONT_MATTER.match(text)
    return (front["fields"], text[front.end() :]) if front and not front["toml"] else (None, text)


def with_front_matter(written: str, body: str) -> str:
    return f"---\n{written}---\n{body}"


def load_fields(written: str) -> dict[str, Any]:
    """Every scalar stays a string, so that the titles `no` and `1.10` survive."""
    try:
        fields = YAMLHandler().load(written, Loader=_Strings)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise NotYamlError(one_line(str(getattr(error, "problem", None) or error))) from error
    return fields if isinstance(fields, dict) else {}


def own_fields(dumped: str) -> dict[str, Any]:
    """Of what `dump_fields` has just written, with no None in it. None of them if it is faulty."""
    try:
        return yaml.load(dumped, _FOR_OWN_TEXT) or {}
    except yaml.YAMLError:
        return {}


def fields_of(text: str) -> dict[str, Any]:
    """None of a text whose front matter is missing or faulty."""
    try:
        return load_fields(split_front_matter(text.lstrip())[0] or "")
    except NotYamlError:
        return {}


def dump_fields(fields: Mapping[str, object], *, quickly: bool = False) -> str:
    """In their order, with no line wrapped. The quick writer spells an emoji as an escape."""
    writer = {} if quickly else {"Dumper": yaml.SafeDumper}
    return YAMLHandler().export(dict(fields), sort_keys=False, width=2**30, **writer) + "\n"


def string_of(value: object) -> str:
    # A YAML escape can spell half a surrogate pair, which no file can hold.
    return one_line(value).encode(errors="replace").decode() if isinstance(value, str) else ""


def strings_of(value: object, separator: str) -> tuple[str, ...]:
    items = re.split(separator, value) if isinstance(value, str) else value
    return tuple(filter(None, map(string_of, items))) if isinstance(items, list) else ()
