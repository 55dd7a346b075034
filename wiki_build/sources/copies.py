"""Where the Markdown copy and the figures of a converted source lie. Each path gives the other."""

import re

from wiki_build.project import WIKI_FOLDER
from wiki_build.sources.formats import is_converted

COPIES = "sources/"
# The group is the name of its file.
FIGURE = re.compile(r"figure:([0-9a-f]{16}\.(?:png|jpe?g|gif|webp))\b")
_FIGURE_PATH = re.compile(FIGURE.pattern.replace("figure:", r"\.figures/") + r"\Z")
_UP = "_up"


def copy_path(source: str) -> str:
    """From wiki/. No part of it leads out of that folder, or is hidden."""
    parts = (
        _UP if part == ".." else "_" * part.startswith((".", "_")) + part
        for part in source.split("/")
    )
    return f"{COPIES}{'/'.join(parts)}.md"


def figure_path(source: str, name: str) -> str:
    """From wiki/."""
    return f"{copy_path(source).removesuffix('.md')}.figures/{name}"


def is_figure(path: str) -> bool:
    """`path` starts at the project."""
    return path.startswith(f"{WIKI_FOLDER}/{COPIES}") and bool(_FIGURE_PATH.search(path))


def cited_path(source: str) -> str:
    """The file whose lines a citation counts, from the project."""
    return f"{WIKI_FOLDER}/{copy_path(source)}" if is_converted(source) else source


def original_path(cited: str) -> str:
    """The inverse of `cited_path`. For a figure too, it is the source."""
    if not cited.startswith(folder := f"{WIKI_FOLDER}/{COPIES}"):
        return cited
    copy = _FIGURE_PATH.sub(".md", cited)
    inside = copy.removeprefix(folder).removesuffix(".md")
    parts = (".." if part == _UP else part.removeprefix("_") for part in inside.split("/"))
    source = "/".join(parts)
    return source if cited_path(source) == copy else cited
