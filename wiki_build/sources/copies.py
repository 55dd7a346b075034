"""Where the Markdown copy of a converted source lies. Each path gives the other."""

from wiki_build.project import WIKI_FOLDER
from wiki_build.sources.formats import is_converted

COPIES = "sources/"
_UP = "_up"


def copy_path(source: str) -> str:
    """From wiki/. No part of it leads out of that folder, or is hidden."""
    parts = (
        _UP if part == ".." else "_" * part.startswith((".", "_")) + part
        for part in source.split("/")
    )
    return f"{COPIES}{'/'.join(parts)}.md"


def cited_path(source: str) -> str:
    """The file whose lines a citation counts, from the project."""
    return f"{WIKI_FOLDER}/{copy_path(source)}" if is_converted(source) else source


def original_path(cited: str) -> str:
    """The inverse of `cited_path`."""
    if not cited.startswith(folder := f"{WIKI_FOLDER}/{COPIES}"):
        return cited
    inside = cited.removeprefix(folder).removesuffix(".md")
    parts = (".." if part == _UP else part.removeprefix("_") for part in inside.split("/"))
    source = "/".join(parts)
    return source if cited_path(source) == cited else cited
