"""What a local wiki and a client of a server both offer."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Self

from serve.operations import Operations
from serve.operations.base import Several, as_tuple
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
    Turn,
)


class WikiReader(Operations):
    """Each call reads the newest published generation, and that one alone."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None:
        """Let go of what it holds."""

    def ask(
        self,
        question: str,
        *,
        explorers: int = 1,
        verify: bool = False,
        local: bool = False,
        history: Sequence[Turn] = (),
        types: Several = (),
        tags: Several = (),
        folders: Several = (),
        record: bool = True,
        on_step: OnStep | None = None,
    ) -> Answer:
        """For a follow-up, pass the last answer's `history`. `on_step` sees the walk as it goes."""
        labels = as_tuple(types), as_tuple(tags), as_tuple(folders)
        asked = Question(question, explorers, verify, local, tuple(history), *labels, record)
        return self.answer(asked, on_step)

    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        types: Several = (),
        tags: Several = (),
        folders: Several = (),
    ) -> list[Hit]:
        """The best passage of each of the best pages."""
        return self._search(query, limit, Filters(*map(as_tuple, (types, tags, folders))))

    def index(
        self, *, types: Several = (), tags: Several = (), folders: Several = ()
    ) -> list[Entry]:
        return self._index(Filters(*map(as_tuple, (types, tags, folders))))

    @abstractmethod
    def answer(self, question: Question, on_step: OnStep | None = None) -> Answer:
        """`ask`, with its arguments in one value."""

    @abstractmethod
    def page(self, name: str) -> Page:
        """By its path, title or file name."""

    @abstractmethod
    def links(self, name: str, question: str = "") -> list[PageLink]:
        """A page's links in both directions; with a question, the eight that fit it best."""

    @abstractmethod
    def source(self, path: str) -> SourceText:
        """The text that citations of `path` count their lines in."""

    @abstractmethod
    def graph(self) -> Graph: ...

    @abstractmethod
    def health(self) -> Health: ...

    @abstractmethod
    def _search(self, query: str, limit: int, filters: Filters) -> list[Hit]: ...

    @abstractmethod
    def _index(self, filters: Filters) -> list[Entry]: ...
