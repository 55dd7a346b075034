"""What the checks look at: the wiki on disk, or the one that a build has staged."""

import posixpath
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple

import msgspec
from msgspec import Struct

from checks.reading.markdown import ingest_dates
from checks.reading.page import Page
from checks.reading.source import Anchors, SourceWords
from wiki_build.engine.results import published_result
from wiki_build.errors import WikiError
from wiki_build.ingest.admission import without_marker
from wiki_build.ingest.converters.cache import text_on_disk
from wiki_build.ingest.converters.loading import parse_text
from wiki_build.ingest.formats import format_of, syntax_of
from wiki_build.ingest.parsing.metadata import shown_keys
from wiki_build.ingest.parsing.model import Document, Surroundings
from wiki_build.ingest.parsing.templates import site_values
from wiki_build.ingest.paths import is_figure
from wiki_build.pages.editing.notes import Note, load_notes
from wiki_build.pages.rendering.disk import (
    INDEX,
    LOG,
    PAGES_JSON,
    SOURCES_JSON,
    WikiFolder,
    is_guide,
    is_guides_place,
    is_page,
)
from wiki_build.pipeline.draft import Draft
from wiki_build.pipeline.manifest import rows_in
from wiki_build.pipeline.rules.inputs import OWN
from wiki_build.pipeline.rules.rendering import listing_of, page_of
from wiki_build.pipeline.survey import Request, Survey, take_survey
from wiki_build.project import WIKI_FOLDER, Project
from wiki_build.store.ledger import Ledger
from wiki_build.store.records import ManifestRow
from wiki_build.text.language import Phrasebook, fold

# A page that has been read takes a hundred times its size.
_MOST_KEPT = 500


class Listed(Struct, frozen=True, gc=False):
    """A row of `meta/pages.json`. A page with no sources is a person's."""

    path: str
    title: str
    sources: tuple[str, ...]
    summary: str = ""


# A build reads its own and the last, each twice, and most leave it as it was.
@lru_cache(maxsize=2)
def listed_in(pages_json: str | None) -> dict[str, Listed] | None:
    try:
        return {row.path: row for row in msgspec.json.decode(pages_json or "", type=list[Listed])}
    except msgspec.DecodeError:
        return None


class PassedIndex(NamedTuple):
    """The index as it passed in the last build, and the pages that it had to list."""

    files: Mapping[str, str]
    listed: Mapping[str, Listed]


class Evidence(ABC):
    # The files under wiki/, and the pages among them that are to be checked.
    wiki_files: Collection[str]
    page_paths: Collection[str]
    # The sources and the files beside them, from the project's root.
    source_files: Collection[str]
    # By the page's path.
    notes: Mapping[str, Note]
    # By source, the date. Without a ledger, it is what the pages that nobody has edited say.
    ingested: Mapping[str, str]
    has_ledger = True
    # The entries that the log should have, the oldest first, and how many of the last are new.
    log_entries: Sequence[str]
    new_entries = 0
    survey: Survey

    def __init__(self, project: Project, most_kept: int | None) -> None:
        """`most_kept` is how many pages or sources may stay in memory once they are read."""
        self.project, self.settings = project, project.settings
        self.page = lru_cache(most_kept)(self._read_page)
        self.anchors = lru_cache(most_kept)(self._read_anchors)
        self.exists = cache(self._exists)
        # The sources as they are, and as they were when the pages were made from them.
        self.words = SourceWords(partial(self._unmarked, self.source_text), most_kept)
        self.built_words = SourceWords(partial(self._unmarked, self.built_source_text), most_kept)

    @abstractmethod
    def wiki_text(self, path: str) -> str | None: ...

    @abstractmethod
    def source_text(self, path: str) -> str | None: ...

    @abstractmethod
    def without_edits(self, path: str) -> str:
        """An edited page as its sources give it, or "" if that is not known for its present text.

        A person's markup can swallow the build's, and their words hold no page back.
        """

    @abstractmethod
    def is_distilled(self, page: Page) -> bool: ...

    def built_source_text(self, path: str) -> str | None:
        """The text that the pages were made from, if that is known."""
        return self.source_text(path)

    def published(self, page: Page) -> Page | None:
        """The version that a build accepted: the page itself, an earlier one, or none known."""
        return page

    def passed_index(self) -> PassedIndex:
        return PassedIndex({}, {})

    @property
    def pages(self) -> Iterable[Page]:
        return map(self.page, sorted(self.page_paths))

    @cached_property
    def listed(self) -> dict[str, Listed] | None:
        """None if the list of pages is missing or damaged."""
        return listed_in(self.wiki_text(PAGES_JSON))

    @cached_property
    def books(self) -> list[Phrasebook]:
        """The words of its headings, which a clone has in `meta/decisions.json`."""
        return list(self.settings.phrasebooks(self.survey.decisions.phrases).values())

    @cached_property
    def logged_dates(self) -> dict[str, str]:
        return ingest_dates(self.wiki_text(LOG) or "")

    @cached_property
    def files_by_name(self) -> dict[str, list[str]]:
        """From the project's root, the wiki's first."""
        paths = defaultdict(list)
        pages = (f"{WIKI_FOLDER}/{path}" for path in self.wiki_files)
        for path in (*sorted(pages), *sorted(self.source_files)):
            paths[fold(posixpath.basename(path))].append(path)
        return paths

    def _exists(self, path: str) -> bool:
        """`path` starts at the project."""
        inside = path.removeprefix(f"{WIKI_FOLDER}/")
        if inside != path and path.endswith(".md"):
            return inside in self.wiki_files
        try:
            return path in self.source_files or (self.project.root / path).exists()
        except (OSError, ValueError):
            return False

    def _read_page(self, path: str) -> Page:
        text, note = self.wiki_text(path) or "", self.notes.get(path)
        return Page(path, text, note, self.without_edits(path) if note else "", self.books)

    def _read_anchors(self, path: str) -> Anchors | None:
        inside = path.removeprefix(f"{WIKI_FOLDER}/")
        text = self.source_text(path) if inside == path else self.wiki_text(inside)
        if text is None:
            return None
        # A person's change to a heading must not hold back the pages that link to it.
        if inside in self.notes:
            struck = (piece.text for piece in self.page(inside).struck)
            text = "\n\n".join([text, self.without_edits(inside), *struck])
        return Anchors(text)

    def _unmarked(self, text_of: Callable[[str], str | None], path: str) -> str | None:
        """A source's text without the gate's marker, which a cited list may have in its midst."""
        text = text_of(path)
        return text and without_marker(text, self.settings.gate.marker, syntax_of(path))


class Staged(Evidence):
    """The wiki as a build is about to publish it. The judge has ruled on what a model wrote."""

    def __init__(self, draft: Draft, pages: Collection[str]) -> None:
        super().__init__(draft.build.project, _MOST_KEPT)
        self.draft, self._files, self.survey = draft, draft.files, draft.build.survey
        records, own = draft.pages, draft.db.all(OWN)
        self.page_paths = {path for path in pages if self._files.pages[path] not in own}
        # The build's own files go unless they are in the draft, and the others stay.
        staying = draft.edits.not_ours | draft.sources.spared_pages | {records[p].path for p in own}
        self.wiki_files = self._files.keys() | (staying & draft.build.survey.wiki_files.keys())
        self._ids = {record.path: source for source, record in draft.sources.live.items()}
        self.source_files = self._ids.keys() | draft.build.survey.scan.attachments
        self.notes = {records[p].path: n for p, n in draft.edits.notes.items() if p in records}
        self.ingested = {record.path: record.ingested for record in draft.sources.live.values()}
        earlier = draft.build.ledger.log.all()
        self.log_entries = list({**earlier, **draft.log_entries}.values())
        self.new_entries = len(self.log_entries) - len(earlier)

    def _exists(self, path: str) -> bool:
        if is_figure(path):
            return path.removeprefix(f"{WIKI_FOLDER}/") in self.draft.figures
        return super()._exists(path)

    def wiki_text(self, path: str) -> str | None:
        if path in self._files:
            return self._files[path]
        return self.draft.build.wiki.text(path) if path in self.wiki_files else None

    def source_text(self, path: str) -> str | None:
        return self.draft.sources.text_of(self._ids[path]) if path in self._ids else None

    def passed_index(self) -> PassedIndex:
        db, published = self.draft.db, self.survey.published
        files, pages = (
            (db.published if name in db.changed(listing_of) else db.get)(listing_of, name)
            for name in (INDEX, PAGES_JSON)
        )
        has_passed = not published.held and all(check.passed for check in published.checks)
        listed = listed_in(pages[PAGES_JSON]) if has_passed and pages else None
        return PassedIndex(files, listed) if files and listed else super().passed_index()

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


class OnDisk(Evidence):
    """The wiki and its sources as they are on disk, with the ledger if there is one."""

    def __init__(self, project: Project, ledger: Ledger) -> None:
        super().__init__(project, most_kept=None)
        no_wiki = WikiError(f"There is no wiki in {project.root} to check. Run `wiki build` first.")
        if not project.wiki.is_dir():
            raise no_wiki
        self.ledger = ledger
        self.text_on_disk = cache(partial(text_on_disk, project))
        self.survey = take_survey(project, ledger, Request(allow_empty=True))
        self.has_ledger = bool(self.survey.published.number)
        self.sources = {s.path: s for s in ledger.sources.all().values() if not s.removed}
        self._records = {record.path: record for record in ledger.pages.all().values()}
        self.folder = WikiFolder(project.wiki)
        self.wiki_files = self.survey.wiki_files
        self.page_paths = [path for path in self.wiki_files if self._is_built(path)]
        if not (self.has_ledger or self.page_paths or INDEX in self.wiki_files):
            raise no_wiki
        self.source_files = self.survey.scan.documents.keys() | self.survey.scan.attachments
        self.notes = {note.page: note for note in load_notes(project)}
        self.log_entries = list(ledger.log.all().values())
        if self.has_ledger:
            self.ingested = {path: record.ingested for path, record in self.sources.items()}
        else:
            sealed = (page for page in self.pages if self.is_sealed(page.path))
            self.ingested = {row.source: row.date for page in sealed for row in page.source_rows}

    @cached_property
    def listed(self) -> dict[str, Listed] | None:
        stored = published_result(self.ledger, listing_of, PAGES_JSON)
        return listed_in(stored[PAGES_JSON] if stored else self.wiki_text(PAGES_JSON))

    @cached_property
    def manifest(self) -> Sequence[ManifestRow]:
        text = self.wiki_text(SOURCES_JSON)
        return rows_in(text) if text else self.survey.published.losses

    @cached_property
    def guides(self) -> list[str]:
        """The overview and the hubs."""
        places = sorted(filter(is_guides_place, self.wiki_files))
        return [path for path in places if is_guide(path, self.folder.seal(path))]

    @cached_property
    def missing_pages(self) -> list[Listed]:
        rows = (self.listed or {}).values()
        return [row for row in rows if row.sources and row.path not in self.wiki_files]

    @cached_property
    def moved_pages(self) -> list[Page]:
        """Pages that a person has renamed or moved since the last build."""
        titles = [row.title for row in self.missing_pages]
        others = set(self.wiki_files if titles else ()) - {*self.page_paths, *(self.listed or ())}
        pages = (self.page(p) for p in sorted(others) if is_page(p) and self.folder.seal(p))
        return [page for page in pages if page.field("title") in titles]

    def wiki_text(self, path: str) -> str | None:
        return self.folder.text(path) if path in self.wiki_files else None

    def source_text(self, path: str) -> str | None:
        if (text := self.text_on_disk(path)) is None and path in self.survey.scan.documents:
            # It cannot be read, which check 7 says. Its pages are those of its last good text.
            return self.built_source_text(path)
        return text

    def document(self, path: str, text: str) -> Document:
        """As a build would read it, if the source had that text."""
        scan, syntax = self.survey.scan, syntax_of(path)

        def text_of(file: str) -> str | None:
            return self.source_text(file) if file in scan.documents else None

        values = site_values(path, text, text_of) if format_of(path) == "markdown" else {}
        around = Surroundings(shown_keys(self.settings, path, scan.is_in_vault(path)), values)
        unmarked = without_marker(text, self.settings.gate.marker, syntax)
        return parse_text(unmarked, syntax, self.settings.reading, around)

    def built_source_text(self, path: str) -> str | None:
        return self.ledger.texts.get(self.sources[path].id) if path in self.sources else None

    def published(self, page: Page) -> Page | None:
        if self.survey.wiki_files[page.path] == self.ledger.files.get(page.path):
            return page
        record = self._records.get(page.path)
        if record and (stored := published_result(self.ledger, page_of, record.id)):
            return Page(page.path, stored.text, stored.note, books=self.books)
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
        seal = self.folder.seal(path)
        return seal is not None and seal.is_intact

    def _is_built(self, path: str) -> bool:
        if not is_page(path) or path in self.guides:
            return False
        if self.listed is None:
            return self.folder.seal(path) is not None
        # A copy's seal is broken, since that covers the path.
        return bool(self.listed[path].sources) if path in self.listed else self.is_sealed(path)
