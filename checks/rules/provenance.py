"""Check 4: Sources lists each source, with its ingest date."""

from collections import Counter
from collections.abc import Iterator, Mapping

from checks.evidence import Evidence
from checks.facts import RESTORE, Fact, equal, expect, present
from checks.reading.log import ingest_dates
from checks.reading.page import Page
from wiki_build.ledger.records import Failure
from wiki_build.publishing.disk import LOG
from wiki_build.publishing.page import SOURCES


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
