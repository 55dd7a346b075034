"""Dates that cannot be right, and pages and answers that have grown stale."""

from collections.abc import Iterator
from datetime import date, timedelta

from checks.health.findings import Finding, Place
from checks.reading.page import Page
from wiki_build.answering.snapshot import Published
from wiki_build.ingest.paths import is_filed_answer
from wiki_build.ingest.scan import is_within, scan_sources
from wiki_build.pages.rendering.disk import WikiFolder
from wiki_build.pipeline.rules.filing import filing_of
from wiki_build.store.records import PageRecord

# Another clone may have built the page in a time zone that is ahead.
_LEEWAY = timedelta(days=1)
_RESTORE = "Run `wiki health --fix`, which puts the build's own date back."
_CLOCK = "Set the clock right. If it was wrong at a build, the date stays until the page changes."
STALE_AFTER_DAYS = 90


def wrong_dates(published: Published) -> Iterator[Finding]:
    wiki, today = WikiFolder(published.project.wiki), published.project.clock().date()
    written = published.ledger.files.all()
    for record in (record for record in _by_path(published) if record.origin != "person"):
        recorded = {"created": _date(record.created), "updated": _date(record.updated)}
        is_untouched = wiki.digest(record.path) == written.get(record.path)
        if is_untouched and not any(_errors(recorded, record, today)):
            continue
        page = Page(record.path, wiki.text(record.path))
        shown = {name: _date(page.field(name)) for name in recorded}
        for name, reason in _errors(shown, record, today):
            place = Place.in_page(record.path, page.field_line(name))
            yield Finding.at(place, "wrong_date", reason, _CLOCK if shown == recorded else _RESTORE)


def _errors(
    dates: dict[str, date | None], record: PageRecord, today: date
) -> Iterator[tuple[str, str]]:
    """Each wrong field, with the reason. One that holds no date is for check 2 to report."""
    created = dates["created"]
    for name, recorded in (("created", record.created), ("updated", record.updated)):
        if (day := dates[name]) is None:
            continue
        if day > today + _LEEWAY:
            yield name, f"`{name}` is {day}, which is in the future."
        elif created and day < created <= today + _LEEWAY:
            yield name, f"`{name}` is {day}, before the page was created on {created}."
        elif day.isoformat() != recorded:
            yield name, f"`{name}` is {day}, and the ledger has {recorded}."


def _date(value: object) -> date | None:
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        return None


def stale_pages(published: Published) -> Iterator[Finding]:
    """Those that have stood still for long, although their sources have not."""
    today = published.project.clock().date()
    ages = {p: (today - date.fromisoformat(r.updated)).days for p, r in published.pages.items()}
    old = [record for record in _by_path(published) if ages[record.id] >= STALE_AFTER_DAYS]
    changes = _changed_sources(published) if old else {}
    for record in old:
        changed = (
            f"{published.source_path(s)} {changes[s]}" for s in record.sources if s in changes
        )
        if how := " and ".join(changed):
            reason = f"was last updated {ages[record.id]} days ago, and {how} since it was built"
            yield Finding.at(Place.in_page(record.path), "stale_page", reason, "Run `wiki build`.")


def stale_answers(published: Published) -> Iterator[Finding]:
    for record in _by_path(published):
        for note in (s for s in record.sources if is_filed_answer(published.source_path(s))):
            if (filing := published.value(filing_of, note)).is_stale:
                reason = f"has an answer to “{filing.question}” that has lost a premise"
                fix = f"Ask again with `--file`, or delete {published.source_path(note)}."
                yield Finding.at(Place.in_page(record.path), "stale_answer", reason, fix)


def _by_path(published: Published) -> list[PageRecord]:
    return sorted(published.pages.values(), key=lambda record: record.path)


def _changed_sources(published: Published) -> dict[str, str]:
    """By id, what became of each. A source that only moved still says the same."""
    scan = scan_sources(published.project, published.generation.source_folders)
    present, changes = set(scan.documents.values()), {}
    for source in published.ledger.sources.all().values():
        if source.path in scan.documents:
            if scan.documents[source.path] != source.digest:
                changes[source.id] = "has changed"
        elif source.digest not in present and not any(
            is_within(source.path, problem.path) for problem in scan.unreachable
        ):
            changes[source.id] = "has gone"
    return changes
