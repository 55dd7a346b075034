"""From a source's text to its document, its outline, and what the writer found in it."""

import posixpath
import sys
from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from wiki_build.distill import instructions
from wiki_build.distill.boundaries import Division, Stretch, divide, stretches_of
from wiki_build.distill.distilling import BlockItem
from wiki_build.distill.findings import Finding, Findings, find_claims
from wiki_build.distill.groups import Group
from wiki_build.distill.history import with_fates
from wiki_build.distill.notes import Notebook
from wiki_build.distill.replies import in_order
from wiki_build.engine.database import Database
from wiki_build.engine.rules import ONCE
from wiki_build.ingest.admission import without_marker
from wiki_build.ingest.converters.loading import parse_text
from wiki_build.ingest.formats import format_of, syntax_of
from wiki_build.ingest.parsing.metadata import shown_keys
from wiki_build.ingest.parsing.model import Document, Remark, Surroundings
from wiki_build.ingest.parsing.reader import read_document
from wiki_build.ingest.parsing.templates import site_values
from wiki_build.ingest.paths import is_filed_answer, is_kept_whole
from wiki_build.ingest.scan import folder_of, is_within
from wiki_build.pages.editions import Edition, Stated, find_successors, read_edition
from wiki_build.pages.outline import Outline, make_outline
from wiki_build.pages.rendering.listings import natural_order
from wiki_build.pages.titles import file_number, without_file_number
from wiki_build.pipeline.manifest import row_of
from wiki_build.pipeline.notes.decisions import is_superseded
from wiki_build.pipeline.rules.inputs import (
    BOUNDARIES,
    CONTENTS,
    DISTILLED,
    DIVIDED,
    FILES,
    NOTES,
    QUOTED,
    REFUSALS,
    REOPENED,
    SETTLEMENTS,
    SITE,
    SOURCES,
    SUPERSESSIONS,
    WRITE_BACK,
    index,
    rule,
    settings,
    source_path,
    source_text,
)
from wiki_build.project import NOTES_FOLDER
from wiki_build.settings import PageSettings
from wiki_build.store.records import ManifestRow

_natural_order = lru_cache(maxsize=2**16)(natural_order)


@rule(ONCE)
def source_order_of(db: Database, _: str) -> dict[str, int]:
    paths = {source: record.path for source, record in db.all(SOURCES).items()}
    ordered = sorted(paths, key=lambda source: (_natural_order(paths[source]), paths[source]))
    return {source: number for number, source in enumerate(ordered)}


@rule(SOURCES)
def surroundings_of(db: Database, source: str) -> Surroundings:
    """A rule of its own, so that a file which has only moved is not parsed again."""
    path = source_path(db, source)
    in_vault = any(is_within(path, vault) for vault in db.get(FILES, "vaults"))
    keys = shown_keys(settings(db), path, in_vault)
    if format_of(path) != "markdown":
        return Surroundings(keys)

    def text_of(file: str) -> str | None:
        holder = db.maybe(SITE, file)
        return holder and source_text(db, holder)

    return Surroundings(keys, site_values(path, source_text(db, source), text_of))


@rule(SOURCES, "the text of {}")
def document_of(db: Database, source: str) -> Document:
    text, around = _unmarked_text(db, source), db.get(surroundings_of, source)
    return parse_text(text, _syntax(db, source), settings(db).reading, around)


@rule(SOURCES)
def manifest_row_of(db: Database, source: str) -> ManifestRow:
    return row_of(source_path(db, source), db.get(document_of, source))


@rule(DIVIDED, "the list of topics of {}")
def division_of(db: Database, source: str) -> Division:
    text = _unmarked_text(db, source)

    def read_again(breaks: Sequence[int]) -> Document:
        return read_document(text, _syntax(db, source), breaks, db.get(surroundings_of, source))

    return divide(stretches(db, source), in_order(db.maybe(BOUNDARIES, source)), text, read_again)


@rule(DISTILLED, "the list of claims of {}")
def findings_of(db: Database, source: str) -> Findings:
    book = notebook(db, source)
    found = find_claims(book, _unmarked_text(db, source), db.maybe(WRITE_BACK, source) or ())
    return _with_declined(db, found, book)


@index(SOURCES)
def file_numbers_of(db: Database, source: str) -> dict[str, bool]:
    number = file_number(path := source_path(db, source))
    return {} if number is None else {f"{posixpath.dirname(path)}/{number}": True}


@rule(SOURCES, "the outline of {}")
def outline_of(db: Database, source: str) -> Outline:
    path, sizes = source_path(db, source), settings(db).pages
    folder = (
        NOTES_FOLDER if is_kept_whole(path) else folder_of(path, db.get(FILES, "source folders"))
    )
    place = posixpath.relpath(path, folder)
    # The number before or after a file's must be beside it, as it is not for 7-zip.md.
    if (number := file_number(path)) is not None and any(
        db.find(file_numbers_of, f"{posixpath.dirname(path)}/{number + step}") for step in (-1, 1)
    ):
        place = without_file_number(place)
    if is_kept_whole(path):
        sizes = PageSettings(sys.maxsize, sys.maxsize, sizes.max_size)
    starts = dict(division.starts) if (division := db.maybe(division_of, source)) else {}
    outline = make_outline(divided(db, source), place, sizes, set(settings(db).page_types), starts)
    if not is_filed_answer(path):
        return outline
    # A filed answer is shown as text, so it has neither links nor parts.
    topics = tuple(replace(topic, links=()) for topic in outline.topics[:1])
    return Outline(topics, outline.category, outline.tags)


def divided(db: Database, source: str) -> Document:
    """With its paragraphs broken where the writer says that topics begin."""
    division = db.maybe(division_of, source)
    return (division and division.document) or db.get(document_of, source)


def distilled(db: Database, source: str) -> Findings | None:
    """None if its pages quote it. After a change of mode they do so until the new ones come."""
    found = db.maybe(findings_of, source)
    if found and not (found.is_complete or found.subjects) and db.maybe(QUOTED, source):
        return None
    return found


def stretches(db: Database, source: str) -> list[Stretch]:
    """One that was declined stays in one piece, and nothing waits for it."""
    found = stretches_of(source, db.get(document_of, source), settings(db).pages)
    return [each for each in found if not db.get(REFUSALS).of(instructions.BOUNDARIES, each)]


def notebook(db: Database, source: str) -> Notebook:
    notes, reopened = in_order(db.maybe(NOTES, source)), db.maybe(REOPENED, source) or {}
    return Notebook(source, db.get(document_of, source), notes, reopened)


def _syntax(db: Database, source: str) -> str:
    return syntax_of(db.get(CONTENTS, source).path)


def _unmarked_text(db: Database, source: str) -> str:
    """What pages are made from: its text with the gate's marker blanked."""
    return without_marker(source_text(db, source), settings(db).gate.marker, _syntax(db, source))


def _with_declined(db: Database, found: Findings, book: Notebook) -> Findings:
    """Nothing waits for a block that the writer has declined. It is shown as it stands."""
    items = (BlockItem(book, unit, "", ()) for unit in book.unanswered)
    remarks = {
        item.unit.number: Remark(item.unit.block.first, message)
        for item in items
        if (message := db.get(REFUSALS).of(instructions.NOTES, item))
    }
    if not remarks:
        return found
    is_complete = len(remarks) == len(book.unanswered)
    return replace(
        found,
        findings=tuple(
            replace(each, is_waiting=False, is_declined=True) if each.unit in remarks else each
            for each in found.findings
        ),
        left_out=found.left_out if found.subjects else (*found.left_out, *remarks.values()),
        warnings=tuple(remarks.values()),
        is_complete=is_complete,
        is_started=found.is_started or is_complete,
    )


# Each source's date and version, and which sources and claims are no longer in force.


@rule(SOURCES)
def edition_of(db: Database, source: str) -> Edition:
    title = "".join(topic.title for topic in db.get(outline_of, source).topics[:1])
    return read_edition(db.get(document_of, source), title, source_path(db, source))


@rule(SOURCES)
def stated_of(db: Database, source: str) -> Stated | None:
    return stated_in(source_path(db, source), db.get(outline_of, source))


@index(ONCE)
def successor_of(db: Database, _: str) -> dict[str, str]:
    stated, decided = db.all(stated_of), db.get(SUPERSESSIONS)
    if not (stated or decided):
        return {}
    paths = {source: record.path for source, record in db.all(SOURCES).items()}
    return find_successors(stated, decided, paths, db.get(FILES, "source folders"))


def stated_in(path: str, outline: Outline) -> Stated | None:
    is_old = outline.is_superseded or is_superseded(path, outline.tags)
    said = Stated(is_old, outline.superseded_by, outline.supersedes)
    return said if is_old or said.supersedes else None


def fated_findings(db: Database, group: Group) -> list[Finding]:
    old = {m.source for m in group.members if db.entry(successor_of, m.source) is not None}
    findings = [finding for member in group.members for finding in member.findings]
    return with_fates(findings, old, db.get(SETTLEMENTS))


def edition_name(db: Database, source: str) -> str:
    """Its title, with what tells it from its other editions."""
    edition = db.get(edition_of, source)
    mark = edition.version or edition.date or posixpath.basename(source_path(db, source))
    return edition.title if mark in edition.title else f"{edition.title} ({mark})"
