"""The values that a page takes from its site's settings and data, as in `{{ site.title }}`."""

import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache

import yaml

from wiki_build.text.front_matter import string_of

_JEKYLL, _MKDOCS = ("_config.yml", "_config.yaml"), ("mkdocs.yml", "mkdocs.yaml")
_HUGO = ("hugo.toml", "hugo.yaml", "config.toml", "config.yaml")
_DATA_ENDINGS = (".yml", ".yaml", ".json")
_VARIABLE = re.compile(r"""\{\{(?:[<%]\s*param\s+["']?|-?\s*)(\.?[A-Za-z_][\w.-]*)""")


def holds_site_values(path: str) -> bool:
    folder, name = posixpath.split(path)
    is_data = posixpath.basename(folder) == "_data" and name.endswith(_DATA_ENDINGS)
    return is_data or name in (*_JEKYLL, *_MKDOCS, *_HUGO)


def site_values(path: str, text: str, text_of: Callable[[str], str | None]) -> dict[str, str]:
    """Those that the text names, each from the nearest file above it that has one."""
    values: dict[str, str] = {}
    parts = path.split("/")
    for name in sorted(set(_VARIABLE.findall(text))):
        found = (
            _value(text_of(posixpath.join(*parts[:depth], file)) or "", file, keys)
            for depth in reversed(range(len(parts)))
            for file, keys in _places(name.strip(".").split("."))
        )
        if value := next(filter(None, found), ""):
            values[name.lower()] = value
    return values


def _places(names: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each file that may have it, with the keys that lead to it there."""
    owner, *rest = names
    if owner.lower() == "site":
        yield from ((file, rest) for file in (*_JEKYLL, *_HUGO))
    yield from ((file, rest if owner == "config" else ["extra", *names]) for file in _MKDOCS)
    yield from ((file, ["params", *names]) for file in _HUGO)
    data = names[2:] if names[:2] == ["site", "data"] else names
    yield from ((f"_data/{data[0]}{ending}", data[1:]) for ending in _DATA_ENDINGS if data)


def _value(text: str, file: str, keys: list[str]) -> str:
    found = _parsed(text, file.endswith(".toml")) if text else None
    for key in keys:
        entries = found.items() if isinstance(found, dict) else ()
        found = next((value for name, value in entries if name.lower() == key.lower()), None)
    return string_of(str(found) if isinstance(found, int | float) else found)


@lru_cache(maxsize=32)
def _parsed(text: str, is_toml: bool) -> object:
    with suppress(yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError):
        return tomllib.loads(text) if is_toml else yaml.load(text.expandtabs(2), yaml.BaseLoader)
    return None
