"""The wiki and its sources as they are on disk, with the ledger if there is one."""

from functools import cached_property

from checks.evidence import Evidence, Listed, listed_in
from checks.reading.page import Page
from wiki_build.build.rules.rendering import listing_of, page_of
from wiki_build.build.survey import Request, take_survey
from wiki_build.editing.notes import load_notes
from wiki_build.engine.results import published_result
from wiki_build.ledger.store import Ledger
from wiki_build.project import Project
from wiki_build.publishing.disk import PAGES_JSON, WikiFolder, is_page
from wiki_build.readers.keeping import text_on_disk


class OnDisk(Evidence):
    def __init__(self, project: Project, ledger: Ledger) -> None:
        super().__init__(project)
        self.ledger = ledger
        self._texts: dict[str, str | None] = {}
        self.survey = take_survey(project, ledger, Request(allow_empty=True))
        self.has_ledger = bool(self.survey.published.number)
        self.sources = {s.path: s for s in ledger.sources.all().values() if not s.removed}
        self._records = {record.path: record for record in ledger.pages.all().values()}
        self._folder = WikiFolder(project.wiki)
        self.wiki_files = self.survey.wiki_files
        self.source_files = self.survey.scan.documents.keys() | self.survey.scan.attachments
        self.notes = {note.page: note for note in load_notes(project)}
        self.ingested = (
            {path: record.ingested for path, record in self.sources.items()}
            if self.has_ledger
            else None
        )
        self.page_paths = [path for path in self.wiki_files if self._is_built(path)]

    @cached_property
    def listed(self) -> dict[str, Listed] | None:
        stored = published_result(self.ledger, listing_of, PAGES_JSON)
        return listed_in(stored[PAGES_JSON] if stored else self.wiki_text(PAGES_JSON))

    @cached_property
    def missing_pages(self) -> list[Listed]:
        rows = (self.listed or {}).values()
        return [row for row in rows if row.sources and row.path not in self.wiki_files]

    @cached_property
    def moved_pages(self) -> list[Page]:
        """Pages that a person has renamed or moved since the last build."""
        titles = [row.title for row in self.missing_pages]
        others = set(self.wiki_files if titles else ()) - {*self.page_paths, *(self.listed or ())}
        pages = (self.page(p) for p in sorted(others) if is_page(p) and self._folder.seal(p))
        return [page for page in pages if (page.fields or {}).get("title") in titles]

    def wiki_text(self, path: str) -> str | None:
        return self._folder.text(path) if path in self.wiki_files else None

    def source_text(self, path: str) -> str | None:
        if path not in self._texts:
            self._texts[path] = text_on_disk(self.project, path)
            if self._texts[path] is None and path in self.survey.scan.documents:
                # It cannot be read, which check 7 says. Its pages are those of its last good text.
                self._texts[path] = self.built_source_text(path)
        return self._texts[path]

    def built_source_text(self, path: str) -> str | None:
        return self.ledger.texts.get(self.sources[path].id) if path in self.sources else None

    def published(self, page: Page) -> Page | None:
        if self.survey.wiki_files[page.path] == self.ledger.files.get(page.path):
            return page
        record = self._records.get(page.path)
        if record and (stored := published_result(self.ledger, page_of, record.id)):
            return Page(page.path, stored.text, stored.note)
        return page if self.is_sealed(page.path) else None

    def without_edits(self, path: str) -> str:
        record = self._records.get(path)
        stored = published_result(self.ledger, page_of, record.id) if record else None
        return stored.built if stored and stored.text == self.wiki_text(path) else ""

    def is_distilled(self, page: Page) -> bool:
        if record := self._records.get(page.path):
            return record.is_distilled
        return self.settings.mode == "distill" or bool(page.quotes)

    def is_sealed(self, path: str) -> bool:
        seal = self._folder.seal(path)
        return seal is not None and seal.is_intact

    def _is_built(self, path: str) -> bool:
        if not is_page(path):
            return False
        if self.listed is None:
            return self._folder.seal(path) is not None
        # A copy's seal is broken, since that covers the path.
        return bool(self.listed[path].sources) if path in self.listed else self.is_sealed(path)
