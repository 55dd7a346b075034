"""Part of check 1: the summary and the link reasons, which cite nothing, are as published."""

import re
from collections.abc import Iterator

import msgspec

from checks.evidence import Evidence
from checks.facts import RESTORE, Fact, equal, present
from checks.reading.citations import LINK, target_of
from checks.reading.page import Page
from wiki_build.ledger.records import Failure
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.disk import LINKS_JSON
from wiki_build.publishing.page import RELATED, SOURCES
from wiki_build.text.phrases import phrase

_RELATED_ROW = re.compile(rf"- ({LINK}) — (.*)")
_FIXED_ROWS = {
    phrase(english, language)
    for english in ("Linked from:", "No related pages yet.")
    for language in ("en", "zh")
}


def description_facts(evidence: Evidence, page: Page, published: Page | None) -> Iterator[Fact]:
    yield from _stray_rows(page)
    if published is page:
        return
    summary = (page.fields or {}).get("summary")
    if published:
        accepted = (published.fields or {}).get("summary")
    else:
        row = (evidence.listed or {}).get(page.path)
        accepted = row.summary if row else summary
    if summary is not None and summary != (page.note and page.note.summary):
        reason = "the summary is not the one that was published."
        yield equal(
            summary, accepted, Failure(page.path, page.field_line("summary"), reason, RESTORE)
        )
    known = {reason for _, _, reason in _reasons(published)} if published else set()
    outgoing = {} if published else _outgoing_reasons(evidence, page)
    for number, target, said in _reasons(page):
        # Without a ledger, only the page's own links have their reasons on record.
        is_known = said in known if published else outgoing.pop(target, said) == said
        reason = "the reason for this link is not one that was published."
        yield present(is_known, Failure(page.path, page.line(number), reason, RESTORE))


def _stray_rows(page: Page) -> Iterator[Fact]:
    known = {row for row, _, _ in _reasons(page)}
    known |= {each.row for each in page.source_rows} | {each.row for each in page.quotes}
    for section in (RELATED, SOURCES):
        # With the heading of Sources gone, its rows stand under Related.
        if section == RELATED and page.section(SOURCES) is None:
            continue
        for row, text in page.rows_under(section):
            reason = f"this text under {section} has no citation."
            failure = Failure(page.path, page.line(row), reason, RESTORE)
            yield present(row in known or text.strip() in _FIXED_ROWS, failure)


def _reasons(page: Page) -> Iterator[tuple[int, str, str]]:
    for row, text in page.rows_under(RELATED):
        if match := _RELATED_ROW.fullmatch(text):
            path = target_of(match[1], page.path).path
            if path not in page.sources:
                yield row, path, match[2].strip()


def _outgoing_reasons(evidence: Evidence, page: Page) -> dict[str, str]:
    try:
        rows = msgspec.json.decode(evidence.wiki_text(LINKS_JSON) or "")
        return {f"{WIKI_FOLDER}/{r['to']}": r["reason"] for r in rows if r["from"] == page.path}
    except (msgspec.DecodeError, LookupError, TypeError):
        return {}
