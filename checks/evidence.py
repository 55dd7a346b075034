"""What the rules look at: the wiki on disk, or the one that a build has staged."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

import msgspec
from msgspec import Struct

from checks.reading.page import Page
from wiki_build.editing.notes import Note
from wiki_build.project import WIKI_FOLDER, Project
from wiki_build.publishing.disk import PAGES_JSON
from wiki_build.sources.formats import syntax_of
from wiki_build.sources.marker import without_marker


class Listed(Struct, frozen=True):
    """A row of `meta/pages.json`. A page with no sources is a person's."""

    path: str
    title: str
    sources: tuple[str, ...]
    summary: str = ""


# A build reads it twice, and most leave it as it was.
@lru_cache(maxsize=1)
def listed_in(pages_json: str | None) -> dict[str, Listed] | None:
    try:
        return {row.path: row for row in msgspec.json.decode(pages_json or "", type=list[Listed])}
    except msgspec.DecodeError:
        return None


class PassedIndex(NamedTuple):
    """The index as it passed in the last build, and the pages that are described anew since."""

    files: Mapping[str, str]
    described_anew: set[str]


class Evidence(ABC):
    project: Project
    # The files under wiki/, and the pages among them that are to be read whole.
    wiki_files: Collection[str]
    page_paths: Collection[str]
    # The sources and the files beside them, from the project's root.
    source_files: Collection[str]
    # By the page's path.
    notes: Mapping[str, Note]
    # By source; None without a ledger.
    ingested: Mapping[str, str] | None

    def __init__(self, project: Project) -> None:
        self.project, self.settings = project, project.settings
        self._pages: dict[str, Page] = {}
        self._lines: dict[str, list[str] | None] = {}

    @abstractmethod
    def wiki_text(self, path: str) -> str | None: ...

    @abstractmethod
    def source_text(self, path: str) -> str | None: ...

    @abstractmethod
    def built_source_text(self, path: str) -> str | None:
        """The text that the pages were made from, if that is known."""

    @abstractmethod
    def published(self, page: Page) -> Page | None:
        """The version that a build accepted: the page itself, an earlier one, or none known."""

    @abstractmethod
    def without_edits(self, path: str) -> str:
        """An edited page as its sources give it, or "" if that is not known for its present text.

        A person's markup can swallow the build's, and their words hold no page back.
        """

    @abstractmethod
    def is_distilled(self, page: Page) -> bool: ...

    @property
    def passed_index(self) -> PassedIndex | None:
        return None

    @cached_property
    def listed(self) -> dict[str, Listed] | None:
        """None if the list of pages is missing or damaged."""
        return listed_in(self.wiki_text(PAGES_JSON))

    @property
    def pages(self) -> Iterable[Page]:
        return map(self.page, sorted(self.page_paths))

    def page(self, path: str) -> Page:
        if path not in self._pages:
            text, note = self.wiki_text(path) or "", self.notes.get(path)
            self._pages[path] = Page(path, text, note, self.without_edits(path) if note else "")
        return self._pages[path]

    def source_lines(self, path: str) -> list[str] | None:
        if path not in self._lines:
            text = self.unmarked(path, self.source_text(path))
            self._lines[path] = None if text is None else text.removesuffix("\n").split("\n")
        return self._lines[path]

    def unmarked(self, path: str, text: str | None) -> str | None:
        """A source's text without the gate's marker, which a cited list may have in its midst."""
        return text and without_marker(text, self.settings.gate.marker, syntax_of(path))

    def exists(self, path: str) -> bool:
        """`path` starts at the project."""
        inside = path.removeprefix(f"{WIKI_FOLDER}/")
        if inside != path and path.endswith(".md"):
            return inside in self.wiki_files
        try:
            return path in self.source_files or (self.project.root / path).exists()
        except (OSError, ValueError):
            return False
