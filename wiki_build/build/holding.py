"""Part of stage 7: which staged pages cannot be published as they are."""

import difflib
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from wiki_build.build.focus import pages_among
from wiki_build.build.page_plan import Hold
from wiki_build.build.state import Build
from wiki_build.build.targets import CLAIMS, PAGE
from wiki_build.documents.model import without_refs
from wiki_build.hashing import digest_text, digest_value
from wiki_build.ledger.decisions import ACCEPTED, REJECTED
from wiki_build.ledger.records import Failure, PageRecord, ReviewItem
from wiki_build.publishing.seal import without_seal

_JUDGES_FIX = "Correct its source, or overrule the judge with `wiki review`."


def hold_pages(build: Build) -> bool:
    """True if more is held than before, so that the pages must be composed again."""
    decided = {
        name: decision
        for subject, decision in build.decisions.reviewed.items()
        for name in subject.split(":")[1:]
        if subject.startswith("page:")
    }
    holds = {}
    failing = {failure.path for check in build.checks for failure in check.failures}
    failing_pages = (page for page, record in build.pages.items() if record.path in failing)
    for page in pages_among(build, {*build.composed, *failing_pages}):
        if not (record := build.pages[page]).sources:
            continue
        if earlier := build.holds.get(page):
            # Even what was accepted before fails now.
            if any(_rule_failures(build, record)) and not is_overruled(build, record.path):
                holds[page] = Hold(earlier.item, earlier.failures, True, earlier.is_confirmed)
        elif hold := _for_faults(build, record) or _for_approval(build, record, decided):
            holds[page] = hold
    build.holds |= holds
    return bool(holds)


def review_item(
    kind: Literal["held", "conflict", "page", "link", "merge", "feedback"],
    subject: str,
    path: str,
    reason: str,
    before: str,
    after: str,
) -> ReviewItem:
    old, new = (without_seal(text).strip("\n").splitlines() for text in (before, after))
    diff = list(difflib.unified_diff(old, new, n=2, lineterm=""))[2:]
    return ReviewItem(digest_text(subject)[:7], kind, path, reason, "\n".join(diff), subject)


def judge_says(reason: str) -> str:
    return f"the judge says: {reason.rstrip('.')}."


def statement_hash(build: Build, page: str) -> str:
    """Of what the page says, apart from anything that a person typed."""
    body = build.rebuilder.value(CLAIMS, page)
    return digest_value([body.opening, [without_refs(c.block.parts) for c in body.claims]])[:16]


def is_overruled(build: Build, path: str) -> bool:
    """Whether a person has accepted that page, whatever the checks now say of it."""
    pages = (record for record in build.pages.values() if record.path == path and record.sources)
    subjects = (_held_subject(build, page, _failures(build, page)) for page in pages)
    return any(build.decisions.reviewed.get(subject) == ACCEPTED for subject in subjects)


def _failures(build: Build, record: PageRecord) -> tuple[tuple[int, Failure], ...]:
    return *_rule_failures(build, record), *_objections(build, record)


def _held_subject(build: Build, record: PageRecord, failures: Sequence[tuple[int, Failure]]) -> str:
    """A decision is on these faults, wherever they come to stand; for the judge's, on this text."""
    faults = sorted({(check, re.sub(r"L\d+(–\d+)?", "", f.reason)) for check, f in failures})
    text = statement_hash(build, record.id) if any(_objections(build, record)) else ""
    return f"held:{record.id}:{digest_value([faults, text])[:16]}"


def _for_faults(build: Build, record: PageRecord) -> Hold | None:
    if not (failures := _failures(build, record)):
        return None
    subject = _held_subject(build, record, failures)
    if (decision := build.decisions.reviewed.get(subject)) == ACCEPTED:
        return None
    check, first = failures[0]
    reason = f"fails check {check}: {first.reason.rstrip('.')}."
    before = build.rebuilder.published(PAGE, record.id)
    texts = before.text if before else "", build.files[record.path]
    item = review_item("held", subject, record.path, reason, *texts)
    return Hold(item, failures, before is None, decision == REJECTED)


def _for_approval(build: Build, record: PageRecord, decided: Mapping[str, str]) -> Hold | None:
    # Its id is another in a clone after a move, or after a change of mode.
    file = posixpath.basename(build.paths[record.source])
    name = digest_value([file, build.placements[record.id].plan.title])[:12]
    decision = decided.get(record.id) or decided.get(name)
    if decision == ACCEPTED or not (decision or build.settings.review):
        return None
    if _was_published(build, record):
        return None
    subject, reason = f"page:{record.id}:{name}", "is new, and waits for approval."
    item = review_item("page", subject, record.path, reason, "", build.files[record.path])
    return Hold(item, (), True, decision == REJECTED)


def _was_published(build: Build, record: PageRecord) -> bool:
    if build.was_published(record.id):
        return True
    in_its_place = (old for old in build.pages_before.values() if old.path == record.path)
    return any(old.source in record.sources for old in in_its_place)


def _rule_failures(build: Build, record: PageRecord) -> Iterator[tuple[int, Failure]]:
    for check in build.checks:
        yield from ((check.number, f) for f in check.failures if f.path == record.path)


def _objections(build: Build, record: PageRecord) -> Iterator[tuple[int, Failure]]:
    for said in build.judge.verdicts.objections if build.judge else ():
        if said.page == record.id and said.says == statement_hash(build, record.id):
            yield said.check, Failure(record.path, 1, judge_says(said.reason), _JUDGES_FIX)
