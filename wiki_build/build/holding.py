"""Part of stage 7: which staged pages cannot be published as they are."""

import difflib
from collections.abc import Iterator
from typing import Literal

from wiki_build.build.page_plan import Hold
from wiki_build.build.state import Build
from wiki_build.build.targets import PAGE
from wiki_build.hashing import digest_text
from wiki_build.ledger.decisions import ACCEPTED, REJECTED
from wiki_build.ledger.records import Failure, PageRecord, ReviewItem
from wiki_build.publishing.seal import without_seal

_JUDGES_FIX = "Correct its source, or overrule the judge with `wiki review`."


def hold_pages(build: Build) -> bool:
    """True if more is held than before, so that the pages must be composed again."""
    holds = {}
    for page, record in build.pages.items():
        if not record.sources:
            continue
        if earlier := build.holds.get(page):
            # Even what was accepted before fails now.
            if any(_rule_failures(build, record)):
                holds[page] = Hold(earlier.item, earlier.failures, True, earlier.is_confirmed)
        elif hold := _for_faults(build, record) or _for_approval(build, record):
            holds[page] = hold
    build.holds |= holds
    return bool(holds)


def review_item(
    kind: Literal["held", "conflict", "page", "link", "merge"],
    subject: str,
    path: str,
    reason: str,
    before: str,
    after: str,
) -> ReviewItem:
    old, new = (without_seal(text).strip("\n").splitlines() for text in (before, after))
    diff = list(difflib.unified_diff(old, new, n=2, lineterm=""))[2:]
    return ReviewItem(digest_text(subject)[:7], kind, path, reason, "\n".join(diff), subject)


def held_subject(record: PageRecord) -> str:
    return f"held:{record.id}:{record.says}"


def is_overruled(build: Build, path: str) -> bool:
    """Whether a person has accepted that page as it is, whatever a check says."""
    pages = (record for record in build.pages.values() if record.path == path)
    return any(build.decisions.reviewed.get(held_subject(page)) == ACCEPTED for page in pages)


def _for_faults(build: Build, record: PageRecord) -> Hold | None:
    failures = (*_rule_failures(build, record), *_objections(build, record))
    decision = build.decisions.reviewed.get(subject := held_subject(record))
    if not failures or decision == ACCEPTED:
        return None
    check, first = failures[0]
    reason = f"fails check {check}: {first.reason.rstrip('.')}."
    before = build.rebuilder.published(PAGE, record.id)
    item = review_item(
        "held",
        subject,
        record.path,
        reason,
        before.text if before else "",
        build.files[record.path],
    )
    return Hold(item, failures, before is None, decision == REJECTED)


def _for_approval(build: Build, record: PageRecord) -> Hold | None:
    decision = build.decisions.reviewed.get(subject := f"page:{record.id}")
    was_published = record.id in build.pages_before or record.path in build.recovered.by_path
    if decision == ACCEPTED or was_published or not (decision or build.settings.review):
        return None
    reason = "is new, and waits for approval."
    item = review_item("page", subject, record.path, reason, "", build.files[record.path])
    return Hold(item, (), True, decision == REJECTED)


def _rule_failures(build: Build, record: PageRecord) -> Iterator[tuple[int, Failure]]:
    for check in build.checks:
        yield from ((check.number, f) for f in check.failures if f.path == record.path)


def _objections(build: Build, record: PageRecord) -> Iterator[tuple[int, Failure]]:
    for said in build.judge.verdicts.objections if build.judge else ():
        if (said.page, said.says) == (record.id, record.says):
            yield said.check, Failure(record.path, 1, f"the judge says: {said.reason}", _JUDGES_FIX)
