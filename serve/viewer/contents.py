"""The pages in the order of `index.md`: by category and source, each below its parent."""

import re
from dataclasses import dataclass

from serve.viewer.addresses import linked_path
from wiki_build.answering.browsing import index
from wiki_build.answering.edition import Edition
from wiki_build.answering.results import Entry, Filters
from wiki_build.build.targets import LISTING
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.disk import INDEX

_ROW = re.compile(r"^( *)- (?:\[\[([^|\n]+)\||\[(?:\\.|[^\]\\\n])*\]\(([^)\n]+)\))", re.MULTILINE)


@dataclass(frozen=True)
class Row(Entry):
    depth: int


@dataclass(frozen=True)
class Contents:
    # Of the project's folder.
    name: str
    pages: list[Row]


def contents(edition: Edition) -> Contents:
    entries = {f"{WIKI_FOLDER}/{entry.path}": entry for entry in index(edition, Filters())}
    depths = {
        f"{name}.md" if name else linked_path(file, url): len(indent) // 2
        for file, text in edition.value(LISTING, INDEX).items()
        for indent, name, url in _ROW.findall(text)
    }
    rows = [
        Row(**vars(entries[path]), depth=depths.get(path, 0))
        for path in dict.fromkeys([*depths, *entries])
        if path in entries
    ]
    return Contents(edition.project.root.name, rows)
