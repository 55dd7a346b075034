"""A wiki on this machine."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from serve.interface import WikiReader
from wiki_build.answering import browsing
from wiki_build.answering.edition import Edition, Editions
from wiki_build.answering.explain import Explanation, explain
from wiki_build.answering.results import (
    Answer,
    Entry,
    Filters,
    Graph,
    Health,
    Hit,
    OnStep,
    Page,
    PageLink,
    Question,
    SourceText,
)
from wiki_build.answering.search import search
from wiki_build.errors import WikiError
from wiki_build.ledger.store import open_ledger
from wiki_build.project import Project
from wiki_build.walking.ask import ask
from wiki_build.walking.following import links_of

T = TypeVar("T")


class Wiki(WikiReader):
    """Threads may share it. It follows builds and changes of `wiki.toml`."""

    def __init__(self, root: Path | str = ".") -> None:
        self.root = Project.open(root).root
        self._editions = Editions()

    def close(self) -> None:
        self._editions = Editions()

    def answer(self, question: Question, on_step: OnStep | None = None) -> Answer:
        settings = Project.open(self.root).settings
        return self._read(lambda edition: ask(edition, question, settings, on_step))

    def page(self, name: str) -> Page:
        return browsing.read_page(self.edition(), name)

    def links(self, name: str, question: str = "") -> list[PageLink]:
        return self._read(lambda edition: links_of(edition, name, question))

    def source(self, path: str) -> SourceText:
        return browsing.read_source(self.edition(), path)

    def graph(self) -> Graph:
        return browsing.graph(self.edition())

    def health(self) -> Health:
        project = Project.open(self.root)
        with open_ledger(project.ledger_file) as ledger:
            last = ledger.published()
        has_model = project.settings.models.navigator is not None
        return Health(
            True, last.number, last.time, last.page_count, "model" if has_model else "local"
        )

    def explain(self, name: str) -> Explanation:
        return explain(self.edition(), name)

    def edition(self) -> Edition:
        """The newest generation, for several reads that must agree."""
        return self._editions.newest(Project.open(self.root))

    def _search(self, query: str, limit: int, filters: Filters) -> list[Hit]:
        return self._read(lambda edition: search(edition, query, limit, filters))

    def _index(self, filters: Filters) -> list[Entry]:
        return browsing.index(self.edition(), filters)

    def _read(self, read: Callable[[Edition], T]) -> T:
        edition = self.edition()
        try:
            return read(edition)
        except WikiError:
            # Later builds clear away an old generation's search table.
            if (newest := self.edition()) is edition:
                raise
        return read(newest)
