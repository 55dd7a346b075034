"""What the viewer lays out: a page in its parts, and the pages in the order of `index.md`."""

import re
from dataclasses import dataclass
from typing import get_args

from serve.viewer.addresses import Addresses
from serve.viewer.rendering import render
from wiki_build.answering.browsing import index, read_page
from wiki_build.answering.results import Entry, Filters
from wiki_build.answering.scoped_files import index_depths
from wiki_build.answering.snapshot import Snapshot
from wiki_build.pages.rendering.page import RELATED, SOURCES
from wiki_build.text.language import Language
from wiki_build.text.phrases import phrase

_DASH_BEFORE_REASON = re.compile(r"(?<=</a>) — ")


@dataclass(frozen=True)
class Row(Entry):
    depth: int


@dataclass(frozen=True)
class Contents:
    # Of the project's folder.
    name: str
    pages: list[Row]


def contents(snapshot: Snapshot) -> Contents:
    entries = {entry.path: entry for entry in index(snapshot, Filters())}
    depths = snapshot.derived(index_depths)
    rows = [Row(**vars(entries[path]), depth=depth) for path, depth in depths.items()]
    return Contents(snapshot.project.root.name, rows)


@dataclass(frozen=True)
class PageView(Entry):
    updated: str
    # Sanitised HTML. A page that a person wrote may be all body.
    body: str
    related: str
    cited: str


def view_page(snapshot: Snapshot, name: str) -> PageView:
    page = read_page(snapshot, name)
    addresses = Addresses(snapshot, page.path)
    body, related, cited = (render(part, addresses) for part in _parts(page.text))
    fields = {field: getattr(page, field) for field in Entry.__dataclass_fields__}
    related = _DASH_BEFORE_REASON.sub(" ", related)
    return PageView(**fields, updated=page.updated, body=body, related=related, cited=cited)


def _parts(text: str) -> tuple[str, str, str]:
    """Without the title. The closing sections are sought from the end, as code may look alike."""
    text = re.sub(r"\A# .*", "", text)
    for language in get_args(Language):
        related, sources = (text.rfind(f"\n## {phrase(s, language)}\n") for s in (RELATED, SOURCES))
        if 0 <= related < sources and text.count("\n## ", related) == 2:
            return text[:related], text[related:sources], text[sources:]
    return text, "", ""
