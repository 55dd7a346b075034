"""Checks 2 to 5, on the form of a page."""

import posixpath
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping

from checks.evidence import Evidence
from checks.reading.markdown import ingest_dates
from checks.reading.page import Page, spellings
from checks.suite import RESTORE, Fact, at_most, equal, expect, present
from wiki_build.pages.rendering.disk import LOG
from wiki_build.pages.rendering.page import RELATED, SOURCES
from wiki_build.settings import PageType
from wiki_build.store.records import Failure
from wiki_build.text.language import fold

_TEXT, _LIST, _DATE = "text", "a list of texts", "a date, as in 2030-01-31"
_FORMS = {
    "title": _TEXT,
    "type": _TEXT,
    "tags": _LIST,
    "sources": _LIST,
    "created": _DATE,
    "updated": _DATE,
}
_FIELD_FIX = "Correct the front matter, or run `wiki build`."
# A disk allows 255. Windows allows a whole path little more, so some is left for the folders.
_MOST_BYTES = 200
# The wiki's own files, and those that coding agents load as instructions.
_RESERVED = {"index", "log", "schema", "readme", "agents", "claude", "gemini", "skill"}
_NAME_FIX = "Rename the page, with `wiki rename` if a build named it."


# Check 2: the six fields are there and well formed, and the type matches the folder.


def field_facts(pages: Iterable[Page], types: Mapping[str, PageType]) -> Iterator[Fact]:
    for page in pages:
        reason = "the front matter is missing, or is not valid YAML."
        yield present(page.fields is not None, Failure(page.path, 1, reason, _FIELD_FIX))
        if page.fields is not None:
            for name, form in _FORMS.items():
                yield _field_fact(page, name, page.fields.get(name), form)
            if isinstance(kind := page.fields.get("type"), str):
                yield from _type_facts(page, kind, types)


def _field_fact(page: Page, name: str, value: object, form: str) -> Fact:
    is_missing = value is None or (name == "sources" and not value)
    reason = f"the field `{name}` is {'missing or empty' if is_missing else f'not {form}'}."
    failure = Failure(page.path, page.field_line(name), reason, _FIELD_FIX)
    if form == _DATE:
        return expect("date", str(value), failure)
    return equal("nothing" if is_missing else _form_of(value), form, failure)


def _form_of(value: object) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return _LIST
    return _TEXT if isinstance(value, str) and value else "something else"


def _type_facts(page: Page, kind: str, types: Mapping[str, PageType]) -> Iterator[Fact]:
    line = page.field_line("type")
    fix = f"Use one of {', '.join(types)}, or add it under [types] in wiki.toml."
    yield expect("known type", kind, Failure(page.path, line, f"no type is called `{kind}`.", fix))
    if kind in types and not (page.note and page.note.is_placed):
        folder = types[kind].folder
        reason = f"a page of type `{kind}` belongs in {folder}/."
        fix = "Correct the type, move the page back, or run `wiki build`."
        yield equal(posixpath.dirname(page.path), folder, Failure(page.path, line, reason, fix))


# Check 3: the sections of the page's type, in order, and no others.


def section_facts(evidence: Evidence) -> Iterator[Fact]:
    for page in evidence.pages:
        if page_type := _type_of(page, evidence.settings.page_types):
            yield from _order_facts(page, (*page_type.sections, RELATED, SOURCES))
        yield from _required_facts(page)


def _type_of(page: Page, types: Mapping[str, PageType]) -> PageType | None:
    """A type that is unknown is for check 2 to report."""
    by_folder = (each for each in types.values() if each.folder == posixpath.dirname(page.path))
    return types.get(str((page.fields or {}).get("type"))) or next(by_folder, None)


def _order_facts(page: Page, names: tuple[str, ...]) -> Iterator[Fact]:
    fix = f"The sections are {', '.join(names)}; a heading of your own takes `###`. {RESTORE}"
    before = -1
    for number, section in enumerate(page.sections[1:]):
        line = page.line(section.row)
        if section.level == 1:
            reason = "a page has one title, above its sections."
            yield at_most(number, 0, Failure(page.path, line, reason, RESTORE))
            continue
        ranks = [rank for rank, name in enumerate(names) if section.name in spellings(name)]
        reason = f"“{section.name}” is no section of this type of page."
        yield present(bool(ranks), Failure(page.path, line, reason, fix))
        if ranks:
            rank = next((rank for rank in ranks if rank > before), ranks[0])
            reason = f"the section “{section.name}” is out of order, or is there twice."
            yield at_most(before + 1, rank, Failure(page.path, line, reason, fix))
            before = rank


def _required_facts(page: Page) -> Iterator[Fact]:
    if not any(piece.level == 1 for piece in page.struck):
        has_title = any(section.level == 1 for section in page.sections)
        first = page.line(next(iter(page.markdown.block_starts), 0))
        yield present(has_title, Failure(page.path, first, "the title is missing.", RESTORE))
    sources = page.section(SOURCES)
    line = page.line(sources.row if sources else page.markdown.text.rstrip().count("\n"))
    for name in (RELATED, SOURCES):
        if not page.is_section_struck(name):
            failure = Failure(page.path, line, f"the section {name} is missing.", RESTORE)
            yield present(page.section(name) is not None, failure)


# Check 4: Sources lists each source, with its ingest date.


def provenance_facts(evidence: Evidence) -> Iterator[Fact]:
    dates = _dates_on_disk(evidence) if evidence.ingested is None else evidence.ingested
    for page in evidence.pages:
        is_as_built = evidence.published(page) is page
        yield from _listing_facts(page, is_as_built)
        yield from _date_facts(page, {} if is_as_built and evidence.ingested is None else dates)


def _dates_on_disk(evidence: Evidence) -> dict[str, str]:
    """What the pages that nobody has edited say, or else the log."""
    sealed = (page for page in evidence.pages if evidence.published(page) is page)
    dates = {row.source: row.date for page in sealed for row in page.source_rows}
    return ingest_dates(evidence.wiki_text(LOG) or "") | dates


def _listing_facts(page: Page, is_as_built: bool) -> Iterator[Fact]:
    def failure(line: int, reason: str) -> Failure:
        return Failure(page.path, line, reason, RESTORE)

    section, field = page.section(SOURCES), page.field_line("sources")
    heading = page.line(section.row) if section else field
    rows = Counter(row.source for row in page.source_rows)
    cited = {place.source: page.line(row) for row, place in reversed(page.cited)}
    # Where the field is unreadable, check 2 says so.
    declared = page.declared_sources or list(cited or rows)
    for source in declared:
        if not (page.is_section_struck(SOURCES) or _is_row_struck(page, source)):
            reason = f"Sources lists {source} {rows[source]} times, and not once."
            reason = reason if rows[source] else f"Sources does not list {source}."
            yield equal(rows[source], 1, failure(heading, reason))
        # A build may name a source whose claims are all held for review.
        if len(declared) > 1 and not (is_as_built or page.struck):
            reason = f"{source} is named as a source, but nothing cites it."
            yield present(source in cited, failure(field, reason))
    for source, line in cited.items():
        reason = f"{source} is cited, but the front matter does not name it."
        yield present(source in declared, failure(line, reason))
    for row in page.source_rows:
        reason = f"Sources lists {row.source}, which the front matter does not name."
        yield present(row.source in declared, failure(page.line(row.row), reason))


def _is_row_struck(page: Page, source: str) -> bool:
    return any(source in piece.text.replace("\\", "") for piece in page.struck)


def _date_facts(page: Page, dates: Mapping[str, str]) -> Iterator[Fact]:
    for source, date, row in page.source_rows:
        line = page.line(row)
        if wanted := dates.get(source):
            reason = f"{source} was ingested on {wanted}, and this gives {date or 'no date'}."
            yield equal(date, wanted, Failure(page.path, line, reason, "Put that date back."))
        else:
            reason = f"{source} has no valid ingest date."
            yield expect("date", date, Failure(page.path, line, reason, RESTORE))


# Check 5: the file's name is safe on every system.


def name_facts(pages: Iterable[Page], all_pages: Collection[str]) -> Iterator[Fact]:
    """`all_pages` leaves out people's own files, which must hold no page back."""
    paths = [page.path for page in pages if not (page.note and page.note.is_placed)]
    namesakes: dict[str, list[str]] = {fold(path): [] for path in paths}
    for path in (path for path in all_pages if fold(path) in namesakes):
        namesakes[fold(path)].append(path)
    for path in paths:
        name = posixpath.basename(path)
        reason = "Windows, macOS or a wikilink cannot take this name."
        yield expect("safe name", name, Failure(path, 1, reason, _NAME_FIX))
        reason = f"the name is longer than {_MOST_BYTES} bytes."
        yield at_most(len(name.encode()), _MOST_BYTES, Failure(path, 1, reason, _NAME_FIX))
        reason = "the name is reserved for a file that programs read."
        is_reserved = fold(posixpath.splitext(name)[0]) in _RESERVED
        yield at_most(int(is_reserved), 0, Failure(path, 1, reason, _NAME_FIX))
        twins = sorted(namesakes[fold(path)])
        reason = f"{' and '.join(twins)} are one file on a disk that ignores case."
        yield at_most(len(twins), 1, Failure(path, 1, reason, "Rename or delete one of them."))
