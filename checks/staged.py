"""The wiki as a build is about to publish it."""

import copy
from collections.abc import Collection

from checks.evidence import Evidence, PassedIndex
from checks.reading.page import Page
from wiki_build.build.state import Build
from wiki_build.build.targets import CARD, LISTING, PAGE
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.disk import INDEX, PAGES_JSON
from wiki_build.sources.copies import is_figure


class Staged(Evidence):
    def __init__(self, build: Build, pages: Collection[str]) -> None:
        super().__init__(build.project)
        self.build, self.memory = build, build.memory
        self._records = {record.path: record for record in build.pages.values()}
        self._ids = {record.path: source for source, record in build.live_sources.items()}
        built = {path for path, record in self._records.items() if record.origin == "sources"}
        self.page_paths = built & build.files.keys() & set(pages)
        # The build's own files go unless they are staged, and the others stay.
        staying = build.not_ours | build.spared_pages() | (self._records.keys() - built)
        self.wiki_files = build.files.keys() | (staying & build.survey.wiki_files.keys())
        self.source_files = self._ids.keys() | build.survey.scan.attachments
        self.notes = {build.pages[p].path: n for p, n in build.notes.items() if p in build.pages}
        self.ingested = {record.path: record.ingested for record in build.live_sources.values()}

    def reading(self, pages: Collection[str]) -> "Staged":
        """The same, of which only these pages are read whole."""
        part = copy.copy(self)
        part.page_paths, part._pages, part._lines = pages, {}, {}
        return part

    def exists(self, path: str) -> bool:
        if is_figure(path):
            return path.removeprefix(f"{WIKI_FOLDER}/") in self.build.figures
        return super().exists(path)

    def wiki_text(self, path: str) -> str | None:
        if path in self.build.files:
            return self.build.files[path]
        return self.build.wiki.text(path) if path in self.wiki_files else None

    def source_text(self, path: str) -> str | None:
        return self.build.text_of(self._ids[path]) if path in self._ids else None

    def built_source_text(self, path: str) -> str | None:
        return self.source_text(path)

    def published(self, page: Page) -> Page:
        """The judge has ruled on what a model wrote in it."""
        return page

    @property
    def passed_index(self) -> PassedIndex | None:
        build, published = self.build, self.build.survey.published
        if not build.is_narrow or published.held or not all(c.passed for c in published.checks):
            return None
        described = {build.paths[page] for page in build.rebuilder.ran(CARD)}
        if build.rebuilder.changed(LISTING, PAGES_JSON):
            described |= self._listed_unlike_their_cards()
        return PassedIndex(build.rebuilder.published(LISTING, INDEX) or {}, described)

    def _listed_unlike_their_cards(self) -> set[str]:
        """A row that has passed need not agree with a list that was written again."""
        listed = self.listed or {}
        return {
            card.path
            for card in self.build.rebuilder.values(CARD, self.build.pages).values()
            if (row := listed.get(card.path))
            and (row.title != card.title or row.summary != card.summary)
        }

    def without_edits(self, path: str) -> str:
        return self.build.rebuilder.value(PAGE, self._records[path].id).built

    def is_distilled(self, page: Page) -> bool:
        return self._records[page.path].is_distilled


class Written(Staged):
    """The same build, once its files are on disk."""

    def __init__(self, build: Build) -> None:
        super().__init__(build, ())
        # The build has seen these on the disk, and left them alone.
        seen = {path for path, _ in build.survey.wiki_files.items() & build.digests.items()}
        seen -= build.wiki.removed
        self.wiki_files = {
            path for path in self.wiki_files if path in seen or (build.project.wiki / path).exists()
        }

    def wiki_text(self, path: str) -> str | None:
        # The list of pages says what the disk should hold.
        if path == PAGES_JSON:
            return super().wiki_text(path)
        return self.build.wiki.text(path) if path in self.wiki_files else None
