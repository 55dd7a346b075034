"""What the steps of a build find, and the wiki's files. None of it is stored before publishing."""

from collections.abc import Iterator, KeysView, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from wiki_build.engine.database import Database
from wiki_build.hashing import digest_text
from wiki_build.ingest.tracking import SourceChanges
from wiki_build.pages.editing.notes import Note
from wiki_build.pages.rendering.disk import (
    DECISIONS_JSON,
    INDEX,
    LINKS_JSON,
    PAGES_JSON,
    SCHEMA,
    SOURCES_JSON,
    is_guides_place,
    is_page,
)
from wiki_build.pipeline.manifest import Present, rows_in
from wiki_build.pipeline.meta import one_row_a_line
from wiki_build.pipeline.notes.feedback import Reading
from wiki_build.pipeline.rules.inputs import OwnPage
from wiki_build.pipeline.rules.overview import guides
from wiki_build.pipeline.rules.placing import in_reading_order
from wiki_build.pipeline.rules.reading import manifest_row_of
from wiki_build.pipeline.rules.rendering import (
    copy_file_of,
    copy_text,
    listing_files_of,
    listing_texts,
    page_file_of,
    page_of,
)
from wiki_build.pipeline.state import Build
from wiki_build.store.decisions import shared_rows
from wiki_build.store.ledger import Ledger
from wiki_build.store.records import (
    CheckResult,
    Failure,
    ManifestRow,
    PageRecord,
    Problem,
    ReviewItem,
    SourceRecord,
)


@dataclass
class Sources:
    """From reading them. They go by their ids, and those that are gone have records too."""

    ledger: Ledger
    records: dict[str, SourceRecord] = field(default_factory=dict)
    changes: SourceChanges = field(default_factory=SourceChanges)
    new_texts: dict[str, str] = field(default_factory=dict)
    # Those whose files are the same, and were converted to other text.
    reconverted: set[str] = field(default_factory=set)
    # By path: those that are to be stamped, each with its bytes before and after.
    stamps: dict[str, tuple[bytes, bytes]] = field(default_factory=dict)
    # Those that the writer may be asked about, and the new ones that it has not begun.
    in_scope: set[str] = field(default_factory=set)
    unstarted: set[str] = field(default_factory=set)
    # Whether changes were left for later for the sake of other targets, and to which files.
    is_partial: bool = False
    deferred: set[str] = field(default_factory=set)
    # Pages unknown to the ledger, whose sources could not be read or were left for later.
    spared_pages: set[str] = field(default_factory=set)
    failed: list[Problem] = field(default_factory=list)
    skipped: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    @cached_property
    def live(self) -> dict[str, SourceRecord]:
        return {source: record for source, record in self.records.items() if not record.removed}

    def text_of(self, source: str) -> str:
        if source in self.new_texts:
            return self.new_texts[source]
        return self.ledger.texts.get(source) or ""


@dataclass
class Edits:
    """What people have typed under wiki/. It is brought in line with each draft."""

    # By file as they were read, and by page as they are now.
    stored: dict[str, Note]
    notes: dict[str, Note]
    # The files that a person wrote or changed. Once its every word is in a note, one is adopted.
    not_ours: set[str]
    adopted: set[str] = field(default_factory=set)
    # Those of them that only a formatter has changed.
    reformatted: set[str] = field(default_factory=set)
    # By path: edited copies in which the typed words cannot be told from the source's.
    put_aside: dict[str, str] = field(default_factory=dict)
    # Whether they have followed their passages into the text of another converter.
    are_repinned: bool = False
    warnings: list[Problem] = field(default_factory=list)


@dataclass
class Naming:
    """From giving the pages their ids and names."""

    build: Build
    sources: Sources
    edits: Edits
    # Those that readers get, and those that they do not while they are held.
    pages: dict[str, PageRecord] = field(default_factory=dict)
    withheld: dict[str, PageRecord] = field(default_factory=dict)
    own: dict[str, OwnPage] = field(default_factory=dict)
    # By page, the notes of the filed answers that it shows.
    answers: dict[str, list[str]] = field(default_factory=dict)
    warnings: list[Problem] = field(default_factory=list)


@dataclass(frozen=True)
class Hold:
    """Why a page is not published as it was drafted."""

    item: ReviewItem
    # By check number.
    failures: tuple[tuple[int, Failure], ...]
    # Or else it keeps what was last accepted of it.
    is_withheld: bool
    # A person has agreed that it should not be published, so nothing waits.
    is_confirmed: bool


@dataclass(frozen=True)
class Files(Mapping[str, str]):
    """The texts that the wiki should hold, by path. Each is fetched when it is needed."""

    db: Database
    digests: dict[str, str]
    # By path: the page, the source of the copy, the name of the listing, or else the text.
    pages: Mapping[str, str]
    copies: Mapping[str, str]
    listings: Mapping[str, str]
    texts: Mapping[str, str] = field(default_factory=dict)

    def with_text(self, path: str, text: str) -> "Files":
        digests, texts = self.digests | {path: digest_text(text)}, {**self.texts, path: text}
        return Files(self.db, digests, self.pages, self.copies, self.listings, texts)

    def __getitem__(self, path: str) -> str:
        if path in self.texts:
            return self.texts[path]
        if path in self.pages:
            return self.db.get(page_of, self.pages[path]).text
        if path in self.copies:
            return copy_text(self.db, self.copies[path])
        return listing_texts(self.db, self.listings[path])[path]

    def __contains__(self, path: object) -> bool:
        return path in self.digests

    def __iter__(self) -> Iterator[str]:
        return iter(self.digests)

    def __len__(self) -> int:
        return len(self.digests)

    def keys(self) -> KeysView[str]:
        return self.digests.keys()


@dataclass(frozen=True)
class Draft:
    """The wiki as it would be published."""

    build: Build
    sources: Sources
    edits: Edits
    holds: Mapping[str, Hold]
    # Those that readers get, and those that they do not while they are held.
    pages: dict[str, PageRecord]
    withheld: Mapping[str, PageRecord]
    # The records of feedback, by their names.
    feedback: Mapping[str, Reading]
    # The embedding model, and the one that "auto" stands for.
    model: str
    chosen_model: str
    # The keys of the vectors that were missing.
    embedded: frozenset[str]
    files: Files
    # The figures that the wiki should hold, each with its source.
    figures: Mapping[str, str]
    # By path: whether a file is there that a link names and the scan does not cover.
    probes: dict[str, bool]
    skipped: list[Problem]
    warnings: list[Problem]
    # The names that the code has lost, and that sources still have.
    losses: tuple[ManifestRow, ...]
    # This build's entries of the log, by key, and what the checks say of the files.
    log_entries: Mapping[str, str] = field(default_factory=dict)
    checks: list[CheckResult] = field(default_factory=list)

    @property
    def db(self) -> Database:
        return self.build.db

    def is_page(self, path: str) -> bool:
        """By its path alone, the overview or a hub could be one."""
        if not is_guides_place(path) or path in self.files.pages:
            return is_page(path)
        return not (path in self.files or path in self._guides_found)

    @cached_property
    def _guides_found(self) -> set[str]:
        """Also those that this build removes."""
        build = self.build
        known = set(filter(is_guides_place, build.files_before))
        pages = (record.path for record in build.pages_before.values())
        return known.difference(pages).union(build.recovered.hubs)

    @cached_property
    def gone_pages(self) -> set[str]:
        return self.build.pages_before.keys() - self.pages.keys()

    @property
    def failures(self) -> list[Problem]:
        """Sources that could not be read, and those that lack a reply."""
        build, failures = self.build, list(self.sources.failed)
        for source, why in build.waiting.items():
            entry = build.turns.resting(build.behind(source))
            if entry is None or entry.is_failure:
                failures.append(Problem(build.path_of(source), entry.reason if entry else why))
        return sorted(failures)


def render_manifest(build: Build, sources: Sources) -> tuple[str, tuple[ManifestRow, ...]]:
    """The text of `meta/sources.json`, and the losses in it, which follow from the last one."""
    survey, ids = build.survey, {record.path: source for source, record in sources.live.items()}
    text = build.wiki.text(SOURCES_JSON)
    before = rows_in(text) if text else survey.published.losses
    made = build.db.all(manifest_row_of)
    rows = {row.path: row for s, row in made.items() if row.hash and s not in sources.unstarted}
    if sources.spared_pages:
        # In a clone, those pages stay as they were built from these.
        rows = {r.path: r for r in before if not r.lost and r.path in survey.scan.documents} | rows
    present = Present(build.project, survey, ids, rows, lambda path: sources.text_of(ids[path]))
    losses = tuple(present.losses(before))
    return one_row_a_line([*map(rows.__getitem__, sorted(rows)), *losses]), losses


def render_files(build: Build, manifest: str) -> tuple[Files, dict[str, str], list[Problem]]:
    """All but the log; the figures, each with its source; and the pages' warnings."""
    db, on_disk = build.db, build.survey.wiki_files
    if missing := build.files_before.keys() - on_disk.keys():
        for page in (page for page in build.pages_before if build.path_of(page) in missing):
            db.demand(page_of, page, "its file was missing")
    copies, pages = db.all(copy_file_of), db.all(page_file_of)
    listings = {n: db.get(listing_files_of, n) for n in (PAGES_JSON, LINKS_JSON, SCHEMA, INDEX)}
    # In the order of writing, so that no page is published before the lines that it cites.
    digests = {file.path: file.digest for files in (copies, pages) for file in files.values()}
    digests |= {path: digest for own in listings.values() for path, digest in own.items()}
    above = guides(db)
    files = Files(
        db,
        digests | {guide.path: guide.digest for guide in above},
        {file.path: page for page, file in pages.items()},
        {file.path: source for source, file in copies.items()},
        {path: name for name, own in listings.items() for path in own},
        {guide.path: guide.text for guide in above},
    ).with_text(SOURCES_JSON, manifest)
    if (rows := shared_rows(build.decisions)) or DECISIONS_JSON in on_disk:
        files = files.with_text(DECISIONS_JSON, one_row_a_line(rows))
    figures = {path: source for source, file in copies.items() for path in file.figures}
    warned = in_reading_order(db, (page for page, file in pages.items() if file.warnings))
    return files, figures, [warning for page in warned for warning in pages[page].warnings]
