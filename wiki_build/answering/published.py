"""One published generation, for reading."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

from wiki_build.build.indexing import search_rows
from wiki_build.build.targets import CARD
from wiki_build.errors import UsageError
from wiki_build.ledger.records import PageRecord
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.project import WIKI_FOLDER, Project
from wiki_build.rebuilder import Kind, load_result
from wiki_build.search.index import SearchIndex
from wiki_build.search.table import SearchTable
from wiki_build.text.language import fold

T = TypeVar("T")


class Published:
    def __init__(self, project: Project, ledger: Ledger) -> None:
        self.project = project
        self.ledger = ledger
        self.generation = ledger.published()
        self._values: dict[str, Any] = {}
        if not self.generation.number:
            raise UsageError(f"Nothing has been built in {project.root} yet. Run `wiki build`.")

    def value(self, kind: Kind[T], item: str) -> T:
        if kind.key(item) not in self._values:
            self._values[kind.key(item)] = load_result(self.ledger, kind, item)
        value: T = self._values[kind.key(item)]
        return value

    def source_path(self, source: str) -> str:
        """A person's words have a path in place of an id."""
        record = self.ledger.sources.get(source)
        return record.path if record else source

    def page_named(self, name: str) -> str | None:
        """The id of the page with that path, title or file name."""
        path = self.project.relative(name).removeprefix(f"{WIKI_FOLDER}/")
        found = [page for page, record in self.pages.items() if record.path == path]
        found = found or [page for page in self.pages if fold(name) in self._short_names(page)]
        if len(found) > 1:
            choices = ", ".join(sorted(self.pages[page].path for page in found))
            raise UsageError(f"Several pages are called {name}. Name one of: {choices}.")
        return found[0] if found else None

    def _short_names(self, page: str) -> set[str]:
        card = self.value(CARD, page)
        file = card.path.rpartition("/")[2]
        names = (card.title, file, file.removesuffix(".md"), card.path.removesuffix(".md"))
        return set(map(fold, names))

    @cached_property
    def pages(self) -> dict[str, PageRecord]:
        return self.ledger.pages.all()

    @cached_property
    def table(self) -> SearchTable:
        folder = self.project.search_folder / self.generation.search_table
        return SearchTable(folder, self.generation.search_version)

    @cached_property
    def search_index(self) -> SearchIndex:
        model, recent = self.generation.model, self.generation.search_recent
        left = (page for page in recent if page in self.pages)
        rows = [row for page in left for row in search_rows(page, self.value, self.ledger, model)]
        return SearchIndex(self.table, frozenset(recent), rows)


@contextmanager
def open_published(project: Project) -> Iterator[Published]:
    """While this is open, a build's commit waits, so keep it short."""
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        yield Published(project, ledger)
