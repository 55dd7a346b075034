"""Check 3: the sections of the page's type, in order, and no others."""

import posixpath
from collections.abc import Iterator, Mapping

from checks.evidence import Evidence
from checks.facts import RESTORE, Fact, at_most, present
from checks.reading.page import Page, spellings
from wiki_build.ledger.records import Failure
from wiki_build.publishing.page import RELATED, SOURCES
from wiki_build.settings import PageType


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
