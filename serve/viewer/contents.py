"""The pages in the order of `index.md`."""

from dataclasses import dataclass

from wiki_build.answering.browsing import index
from wiki_build.answering.contents import index_depths
from wiki_build.answering.edition import Edition
from wiki_build.answering.results import Entry, Filters


@dataclass(frozen=True)
class Row(Entry):
    depth: int


@dataclass(frozen=True)
class Contents:
    # Of the project's folder.
    name: str
    pages: list[Row]


def contents(edition: Edition) -> Contents:
    entries = {entry.path: entry for entry in index(edition, Filters())}
    depths = edition.derived(index_depths)
    rows = [Row(**vars(entries[path]), depth=depth) for path, depth in depths.items()]
    return Contents(edition.project.root.name, rows)
