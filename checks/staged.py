"""The wiki as a build is about to publish it."""

import copy
from collections.abc import Collection

from checks.evidence import Evidence, PassedIndex
from checks.reading.page import Page
from wiki_build.build.draft import Draft
from wiki_build.build.rules.composing import card_of
from wiki_build.build.rules.inputs import OWN
from wiki_build.build.rules.rendering import listing_of, page_of
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.disk import INDEX, PAGES_JSON
from wiki_build.sources.copies import is_figure


class Staged(Evidence):
    def __init__(self, draft: Draft, pages: Collection[str]) -> None:
        super().__init__(draft.build.project)
        self.draft, self._files = draft, draft.files
        records, own = draft.pages, draft.db.all(OWN)
        self.page_paths = {path for path in pages if self._files.pages[path] not in own}
        # The build's own files go unless they are in the draft, and the others stay.
        staying = draft.edits.not_ours | draft.sources.spared_pages | {records[p].path for p in own}
        self.wiki_files = self._files.keys() | (staying & draft.build.survey.wiki_files.keys())
        self._ids = {record.path: source for source, record in draft.sources.live.items()}
        self.source_files = self._ids.keys() | draft.build.survey.scan.attachments
        self.notes = {records[p].path: n for p, n in draft.edits.notes.items() if p in records}
        self.ingested = {record.path: record.ingested for record in draft.sources.live.values()}

    def reading(self, pages: Collection[str]) -> "Staged":
        """The same, of which only these pages are read whole."""
        part = copy.copy(self)
        part.page_paths, part._pages, part._lines = pages, {}, {}
        return part

    def exists(self, path: str) -> bool:
        if is_figure(path):
            return path.removeprefix(f"{WIKI_FOLDER}/") in self.draft.figures
        return super().exists(path)

    def wiki_text(self, path: str) -> str | None:
        if path in self._files:
            return self._files[path]
        return self.draft.build.wiki.text(path) if path in self.wiki_files else None

    def source_text(self, path: str) -> str | None:
        return self.draft.sources.text_of(self._ids[path]) if path in self._ids else None

    def built_source_text(self, path: str) -> str | None:
        return self.source_text(path)

    def published(self, page: Page) -> Page:
        """The judge has ruled on what a model wrote in it."""
        return page

    @property
    def passed_index(self) -> PassedIndex | None:
        db, published = self.draft.db, self.draft.build.survey.published
        if published.held or not all(check.passed for check in published.checks):
            return None
        described = {self.draft.pages[page].path for page in db.ran(card_of)}
        if PAGES_JSON in db.changed(listing_of):
            described |= self._listed_unlike_their_cards()
        is_same = INDEX not in db.changed(listing_of)
        before = db.get(listing_of, INDEX) if is_same else db.published(listing_of, INDEX)
        return PassedIndex(before or {}, described)

    def _listed_unlike_their_cards(self) -> set[str]:
        """A row that has passed need not agree with a list that was written again."""
        listed = self.listed or {}
        return {
            card.path
            for card in self.draft.db.all(card_of).values()
            if (row := listed.get(card.path))
            and (row.title != card.title or row.summary != card.summary)
        }

    def without_edits(self, path: str) -> str:
        return self.draft.db.get(page_of, self._files.pages[path]).built

    def is_distilled(self, page: Page) -> bool:
        return self.draft.pages[self._files.pages[page.path]].is_distilled


class Written(Staged):
    """The same build, once its files are on disk."""

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft, ())
        # The build has seen these on the disk, and left them alone.
        found = draft.build.survey.wiki_files
        seen = {path for path, digest in draft.files.digests.items() if found.get(path) == digest}
        seen -= draft.build.wiki.removed
        self.wiki_files = {
            path
            for path in self.wiki_files
            if path in seen or (draft.build.project.wiki / path).exists()
        }

    def wiki_text(self, path: str) -> str | None:
        # The list of pages says what the disk should hold.
        if path == PAGES_JSON:
            return super().wiki_text(path)
        return self.draft.build.wiki.text(path) if path in self.wiki_files else None
