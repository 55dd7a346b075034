"""Checks 2 to 5, on the form of a page."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from checks.evidence import Evidence, OnDisk, Staged
from checks.reading.page import Page
from checks.suite import RESTORE, Fact, at_most, equal, expect, failure_at, present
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


def fields(evidence: Evidence, page: Page) -> Iterator[Fact]:
    reason = "the front matter is missing, or is not valid YAML."
    yield present(page.fields is not None, Failure(page.path, 1, reason, _FIELD_FIX))
    if page.fields is not None:
        for name, form in _FORMS.items():
            yield _field_fact(page, name, page.fields.get(name), form)
        if isinstance(kind := page.fields.get("type"), str):
            yield from _type_facts(page, kind, evidence.settings.page_types)


def fields_of_moved_pages(disk: OnDisk) -> Iterator[Fact]:
    return (fact for page in disk.moved_pages for fact in fields(disk, page))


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


def sections(evidence: Evidence, page: Page) -> Iterator[Fact]:
    types, folder = evidence.settings.page_types, posixpath.dirname(page.path)
    # A type that is unknown is for check 2 to report.
    by_folder = next((each for each in types.values() if each.folder == folder), None)
    if page_type := types.get(str(page.field("type")), by_folder):
        yield from _order_facts(page, (*page_type.sections, RELATED, SOURCES))
    yield from _required_facts(page)


def _order_facts(page: Page, names: tuple[str, ...]) -> Iterator[Fact]:
    fix = f"The sections are {', '.join(names)}; a heading of your own takes `###`. {RESTORE}"
    before = -1
    for number, section in enumerate(page.sections[1:]):
        if section.level == 1:
            reason = "a page has one title, above its sections."
            yield at_most(number, 0, failure_at(page, section.row, reason))
            continue
        ranks = [rank for rank, name in enumerate(names) if section.name in page.spellings(name)]
        reason = f"“{section.name}” is no section of this type of page."
        yield present(bool(ranks), failure_at(page, section.row, reason, fix))
        if ranks:
            rank = next((rank for rank in ranks if rank > before), ranks[0])
            reason = f"the section “{section.name}” is out of order, or is there twice."
            yield at_most(before + 1, rank, failure_at(page, section.row, reason, fix))
            before = rank


def _required_facts(page: Page) -> Iterator[Fact]:
    if not any(piece.level == 1 for piece in page.struck):
        has_title = any(section.level == 1 for section in page.sections)
        first = next(iter(page.markdown.block_starts), 0)
        yield present(has_title, failure_at(page, first, "the title is missing."))
    last = page.section(SOURCES)
    row = last.row if last else page.markdown.text.rstrip().count("\n")
    for name in (RELATED, SOURCES):
        is_there = page.section(name) is not None or page.is_section_struck(name)
        yield present(is_there, failure_at(page, row, f"the section {name} is missing."))


# Check 4: Sources lists each source, with its ingest date.


def sources(evidence: Evidence, page: Page) -> Iterator[Fact]:
    is_as_built = evidence.published(page) is page
    yield from _listing_facts(page, is_as_built)
    for source, date, row in page.source_rows:
        wanted = evidence.ingested.get(source)
        if not evidence.has_ledger:
            wanted = None if is_as_built else wanted or evidence.logged_dates.get(source)
        if wanted:
            reason = f"{source} was ingested on {wanted}, and this gives {date or 'no date'}."
            yield equal(date, wanted, failure_at(page, row, reason, "Put that date back."))
        else:
            yield expect("date", date, failure_at(page, row, f"{source} has no valid ingest date."))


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
        is_row_struck = any(source in piece.text.replace("\\", "") for piece in page.struck)
        if not (is_row_struck or page.is_section_struck(SOURCES)):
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


# Check 5: the file's name is safe on every system.


def names_staged(staged: Staged) -> Iterator[Fact]:
    return _name_facts(staged, staged.page_paths, staged.draft.files)


def names_on_disk(disk: OnDisk) -> Iterator[Fact]:
    paths = [*disk.page_paths, *(page.path for page in disk.moved_pages)]
    return _name_facts(disk, paths, paths)


def _name_facts(evidence: Evidence, due: Iterable[str], all_pages: Iterable[str]) -> Iterator[Fact]:
    """`all_pages` leaves out people's own files, which must hold no page back."""
    placed = {path for path, note in evidence.notes.items() if note.is_placed}
    paths = set(due) - placed
    namesakes: dict[str, list[str]] = {fold(path): [] for path in paths}
    for path in all_pages if paths else ():
        if (folded := fold(path)) in namesakes:
            namesakes[folded].append(path)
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
