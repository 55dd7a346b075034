"""A wiki on this machine."""

from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Self, TypeVar

from serve.building import build_here
from serve.interface import WikiReader
from serve.operations.base import Operation, Q, R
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
from wiki_build.answering.scope import Scope
from wiki_build.answering.scoped.edition import limited
from wiki_build.answering.source_texts import read_source
from wiki_build.errors import ForbiddenError, WikiError
from wiki_build.learning.access import Access, Builder
from wiki_build.learning.noticing import notice
from wiki_build.ledger.store import open_ledger
from wiki_build.project import Project
from wiki_build.walking.ask import ask
from wiki_build.walking.following import links_of
from wiki_build.walking.searching import search

T = TypeVar("T")


class Wiki(WikiReader):
    """Threads may share it. It follows builds and changes of `wiki.toml`."""

    def __init__(
        self, root: Path | str = ".", *, scope: Scope | None = None, build: Builder = build_here
    ) -> None:
        """`build` is how it publishes a decision or an answer that it has saved."""
        project = Project.open(root)
        self.root = project.root
        self.scope = (scope or Scope()).found_in(project)
        self._build = build
        self._editions = Editions()

    def close(self) -> None:
        self._editions = Editions()

    def within(self, scope: Scope) -> Self:
        """The same wiki, as far as both scopes allow. They share what is loaded."""
        narrower = copy(self)
        narrower.scope = self.scope & scope
        return narrower

    def answer(self, question: Question, on_step: OnStep | None = None) -> Answer:
        access = self._access()
        settings = access.project.settings

        def answered(edition: Edition) -> Answer:
            answer = ask(edition, question, settings, on_step)
            may_learn = question.record and settings.asking.record and not self.scope.is_read_only
            return notice(access, edition, question, answer) if may_learn else answer

        return self._read(answered)

    def perform(self, operation: Operation[Q, R], request: Q) -> R:
        if operation.writes:
            self.scope.require_writing()
        return operation.run(self._access(), request)

    def page(self, name: str) -> Page:
        return browsing.read_page(self.edition(), name)

    def links(self, name: str, question: str = "") -> list[PageLink]:
        return self._read(lambda edition: links_of(edition, name, question))

    def source(self, path: str) -> SourceText:
        return read_source(self.edition(), path)

    def graph(self) -> Graph:
        return browsing.graph(self.edition())

    def health(self) -> Health:
        project = Project.open(self.root)
        with open_ledger(project.ledger_file) as ledger:
            last = ledger.published()
        has_model = project.settings.models.navigator is not None
        if last.number and self.scope.folders is not None:
            last = self.edition().generation
        return Health(
            True, last.number, last.time, last.page_count, "model" if has_model else "local"
        )

    def explain(self, name: str) -> Explanation:
        if self.scope.folders is not None:
            raise ForbiddenError("An explanation may name any page. Ask for it without a scope.")
        return explain(self.edition(), name)

    def edition(self) -> Edition:
        """The newest generation, for several reads that must agree."""
        return limited(self._editions.newest(Project.open(self.root)), self.scope)

    def _search(self, query: str, limit: int, filters: Filters) -> list[Hit]:
        synonyms = Project.open(self.root).settings.synonyms
        return self._read(lambda edition: search(edition, query, limit, filters, synonyms))

    def _index(self, filters: Filters) -> list[Entry]:
        return browsing.index(self.edition(), filters)

    def _access(self) -> Access:
        return Access(Project.open(self.root), self.scope, self.edition, self._build)

    def _read(self, read: Callable[[Edition], T]) -> T:
        edition = self.edition()
        try:
            return read(edition)
        except WikiError:
            # Later builds clear away an old generation's search table.
            if (newest := self.edition()) is edition:
                raise
        return read(newest)
