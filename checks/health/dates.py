"""Dates in the front matter that cannot be right."""

from collections.abc import Iterator
from datetime import date, timedelta

from checks.health.findings import Finding, Place
from checks.reading.page import Page
from wiki_build.answering.published import Published
from wiki_build.ledger.records import PageRecord
from wiki_build.publishing.disk import WikiFolder

# Another clone may have built the page in a time zone that is ahead.
_LEEWAY = timedelta(days=1)
_RESTORE = "Run `wiki health --fix`, which puts the build's own date back."
_CLOCK = "Set the clock right. If it was wrong at a build, the date stays until the page changes."


def wrong_dates(published: Published) -> Iterator[Finding]:
    wiki, today = WikiFolder(published.project.wiki), published.project.clock().date()
    written = published.ledger.files.all()
    for record in sorted(published.pages.values(), key=lambda record: record.path):
        if record.origin == "person":
            continue
        recorded = {"created": _date(record.created), "updated": _date(record.updated)}
        is_untouched = wiki.digest(record.path) == written.get(record.path)
        if is_untouched and not any(_errors(recorded, record, today)):
            continue
        page = Page(record.path, wiki.text(record.path))
        shown = {name: _date((page.fields or {}).get(name)) for name in recorded}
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
