"""What a source's path says of it, and where its copy lies."""

import re

from wiki_build.ingest.formats import is_converted
from wiki_build.project import (
    ANSWERS_FOLDER,
    CHATS_FOLDER,
    DECISIONS_FOLDER,
    EXPERIENCE_FOLDER,
    WIKI_FOLDER,
)

COPIES = "sources/"
# The group is the name of its file.
FIGURE = re.compile(r"figure:([0-9a-f]{16}\.(?:png|jpe?g|gif|webp))\b")
_FIGURE_PATH = re.compile(FIGURE.pattern.replace("figure:", r"\.figures/") + r"\Z")
_UP = "_up"
_ID = re.compile(r"(?:^|[ _-])([0-9a-f]{32})(?:_all)?(?=(?:\.\w+)?$)")
_EXPORT = re.compile(r"(?:[0-9a-f-]{36}_)?Export(?:Block)?-[0-9a-f-]{36}(?:-Part-\d+)?")
# What holds the pages of a whole workspace.
_SECTIONS = ("Private & Shared", "私人与共享")


# Where the Markdown copy and the figures of a converted source lie. Each path gives the other.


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


# Which sources are notes that the product saved in the shape of their page.


def is_decision(path: str) -> bool:
    return _is_note_in(DECISIONS_FOLDER, path)


def is_filed_answer(path: str) -> bool:
    return _is_note_in(ANSWERS_FOLDER, path)


def is_kept_whole(path: str) -> bool:
    """No writer restates it, and its sections do not become pages."""
    return is_decision(path) or is_filed_answer(path) or _is_note_in(EXPERIENCE_FOLDER, path)


def is_saved_note(path: str) -> bool:
    """Its front matter is the product's own record."""
    return is_kept_whole(path) or _is_note_in(CHATS_FOLDER, path)


def _is_note_in(folder: str, path: str) -> bool:
    return path.startswith(f"{folder}/") and path.endswith(".md")


# Notion's exports, in which the name of each page, folder and table ends in an id.


def id_in(name: str) -> str:
    found = _ID.search(name)
    return found[1] if found else ""


def without_id(name: str) -> str:
    """A name that is nothing else stays."""
    found = _ID.search(name)
    return name[: found.start()] + name[found.end() :] if found and found.start() else name


def is_wrapper(folder_name: str) -> bool:
    return folder_name in _SECTIONS or _EXPORT.fullmatch(folder_name) is not None


def fuller_twin(name: str) -> str:
    """A table is exported as its view shows it, and again with all its rows."""
    return f"{name[:-4]}_all.csv" if name.endswith(".csv") and id_in(name) else ""
