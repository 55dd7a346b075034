"""Citations, in every flavor."""

import posixpath
import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from wiki_build.project import WIKI_FOLDER
from wiki_build.sources.copies import original_path
from wiki_build.sources.formats import format_of

LINK = r"\[(?:\\.|[^\[\]\\\n])*\]\([^\s()]*\)|\[\[[^\[\]\n]+\]\]"
_LINES = r"L\d{1,9}(?:–\d{1,9})?"
PLACE = (
    rf"\[(?:(?:\\.|[^\[\]\\\n])* )?{_LINES}\]\([^\s()]+\)"
    rf"|\[\[[^\[\]|\n]+\|(?:[^\[\]\n]* )?{_LINES}\]\]"
)
CITATION = re.compile(rf"\((?:{PLACE})(?:, (?:{PLACE}))*\)")
LINE_FRAGMENT = re.compile(r"L(\d{1,9})(?:-L(\d{1,9}))?")


class Place(NamedTuple):
    source: str
    first: int
    last: int

    def __str__(self) -> str:
        return f"{self.source} L{self.first}" + f"–{self.last}" * (self.last != self.first)

    def holds(self, other: "Place") -> bool:
        return self.source == other.source and self.first <= other.first <= other.last <= self.last


class Target(NamedTuple):
    label: str
    # From the project's root.
    path: str
    fragment: str


# Several rules ask about each link.
@lru_cache(maxsize=20_000)
def path_of_url(url: str, origin: str) -> tuple[str, str]:
    """The path from the project's root, and the fragment. `origin` is a file under wiki/."""
    address, _, fragment = url.partition("#")
    name, here = unquote(address.partition("?")[0]), f"{WIKI_FOLDER}/{origin}"
    path = posixpath.join(posixpath.dirname(here), name) if name else here
    return posixpath.normpath(path).lstrip("/"), unquote(fragment)


def target_of(link: str, origin: str) -> Target:
    """Of a link in the form that a build writes."""
    if link.endswith("]]"):
        target, _, label = link[2:-2].partition("|")
        name, _, fragment = target.partition("#")
        # The label of a row under Sources tells notes.txt from notes.txt.md.
        is_whole = format_of(name) and not name.endswith(".md") and label != f"{name}.md"
        is_copy = original_path(name) != name
        return Target(label, name if is_whole or is_copy else f"{name}.md", fragment)
    label, _, url = link[1:-1].rpartition("](")
    return Target(label, *path_of_url(url, origin))


def labelled_lines(label: str) -> tuple[int, int]:
    first, _, last = label.rpartition("L")[2].partition("–")
    return int(first), int(last or first)


def fragment_lines(fragment: str) -> tuple[int, int] | None:
    match = LINE_FRAGMENT.fullmatch(fragment)
    return (int(match[1]), int(match[2] or match[1])) if match else None


def place_of(link: str, origin: str, sources: Collection[str]) -> Place | None:
    """None for an author's link that only looks like a citation, as one to an "L2" cache."""
    label, path, fragment = target_of(link, origin)
    path = original_path(path)
    if path not in sources and f"{path}.md" in sources:
        path += ".md"
    if path in sources or (format_of(path) and fragment_lines(fragment)):
        return Place(path, *labelled_lines(label))
    return None
