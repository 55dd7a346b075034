"""One published generation, for reading."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

from wiki_build.errors import UsageError
from wiki_build.ledger.records import PageRecord
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.project import Project
from wiki_build.rebuilder import Kind, load_result
from wiki_build.search.table import SearchTable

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
        record = self.ledger.sources.get(source)
        assert record, source
        return record.path

    @cached_property
    def pages(self) -> dict[str, PageRecord]:
        return self.ledger.pages.all()

    @cached_property
    def table(self) -> SearchTable:
        folder = self.project.search_folder / self.generation.search_table
        return SearchTable(folder, self.generation.search_version)


@contextmanager
def open_published(project: Project) -> Iterator[Published]:
    """While this is open, a build's commit waits, so keep it short."""
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        yield Published(project, ledger)
