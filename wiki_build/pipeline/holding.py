"""Which pages of a draft cannot be published as they are."""

import difflib
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from wiki_build.hashing import digest_text, digest_value
from wiki_build.ingest.parsing.model import without_refs
from wiki_build.pages.rendering.seal import without_seal
from wiki_build.pipeline.draft import Draft, Hold
from wiki_build.pipeline.rules.composing import claims_of
from wiki_build.pipeline.rules.placing import in_reading_order, placement_of
from wiki_build.pipeline.rules.rendering import page_of
from wiki_build.store.decisions import ACCEPTED, REJECTED
from wiki_build.store.records import Failure, PageRecord, ReviewItem

_JUDGES_FIX = "Correct its source, or overrule the judge with `wiki review`."


def further_holds(draft: Draft) -> dict[str, Hold]:
    """By page. With any, the draft must be made again."""
    build = draft.build
    decided = {
        name: decision
        for subject, decision in build.decisions.reviewed.items()
        for name in subject.split(":")[1:]
        if subject.startswith("page:")
    }
    failing = {failure.path for check in draft.checks for failure in check.failures}
    doubted = {draft.files.pages[path] for path in failing & draft.files.pages.keys()}
    doubted.update(said.page for said in (build.judge.verdicts.objections if build.judge else ()))
    if decided or build.settings.review:
        doubted |= draft.pages.keys() - build.pages_before.keys()
    holds = {}
    for page in in_reading_order(draft.db, doubted & draft.pages.keys()):
        if not (record := draft.pages[page]).sources:
            continue
        if earlier := draft.holds.get(page):
            # Even what was accepted before fails now.
            if any(_rule_failures(draft, record)) and not is_overruled(draft, record.path):
                holds[page] = Hold(earlier.item, earlier.failures, True, earlier.is_confirmed)
        elif hold := _for_faults(draft, record) or _for_approval(draft, record, decided):
            holds[page] = hold
    return holds


def review_item(
    kind: Literal["held", "conflict", "page", "link", "merge", "version", "dispute", "feedback"],
    subject: str,
    path: str,
    reason: str,
    before: str,
    after: str,
) -> ReviewItem:
    return ReviewItem(digest_text(subject)[:7], kind, path, reason, diff_of(before, after), subject)


def diff_of(before: str, after: str) -> str:
    old, new = (without_seal(text).strip("\n").splitlines() for text in (before, after))
    return "\n".join(list(difflib.unified_diff(old, new, n=2, lineterm=""))[2:])


def judge_says(reason: str) -> str:
    return f"the judge says: {reason.rstrip('.')}."


def statement_hash(draft: Draft, page: str) -> str:
    """Of what the page says, apart from anything that a person typed."""
    body = draft.db.get(claims_of, page)
    said = [without_refs(claim.block.parts) for claim in body.claims]
    return digest_value([body.opening, [*said, *body.composed]])[:16]


def is_overruled(draft: Draft, path: str) -> bool:
    """Whether a person has accepted that page, whatever the checks now say of it."""
    record = draft.pages.get(draft.files.pages.get(path, ""))
    subject = record and record.sources and _held_subject(draft, record, _failures(draft, record))
    return draft.build.decisions.reviewed.get(subject or "") == ACCEPTED


def _failures(draft: Draft, record: PageRecord) -> tuple[tuple[int, Failure], ...]:
    return *_rule_failures(draft, record), *_objections(draft, record)


def _held_subject(draft: Draft, record: PageRecord, failures: Sequence[tuple[int, Failure]]) -> str:
    """A decision is on these faults, wherever they come to stand; for the judge's, on this text."""
    faults = sorted({(check, re.sub(r"L\d+(–\d+)?", "", f.reason)) for check, f in failures})
    text = statement_hash(draft, record.id) if any(_objections(draft, record)) else ""
    return f"held:{record.id}:{digest_value([faults, text])[:16]}"


def _for_faults(draft: Draft, record: PageRecord) -> Hold | None:
    if not (failures := _failures(draft, record)):
        return None
    subject = _held_subject(draft, record, failures)
    if (decision := draft.build.decisions.reviewed.get(subject)) == ACCEPTED:
        return None
    check, first = failures[0]
    reason = f"fails check {check}: {first.reason.rstrip('.')}."
    before = draft.db.published(page_of, record.id)
    texts = before.text if before else "", draft.files[record.path]
    item = review_item("held", subject, record.path, reason, *texts)
    return Hold(item, failures, before is None, decision == REJECTED)


def _for_approval(draft: Draft, record: PageRecord, decided: Mapping[str, str]) -> Hold | None:
    # Its id is another in a clone after a move, or after a change of mode.
    file = posixpath.basename(draft.build.path_of(record.source))
    name = digest_value([file, draft.db.get(placement_of, record.id).plan.title])[:12]
    decision = decided.get(record.id) or decided.get(name)
    needs_approval = decision != ACCEPTED and (decision or draft.build.settings.review)
    if not needs_approval or _was_published(draft, record):
        return None
    subject, reason = f"page:{record.id}:{name}", "is new, and waits for approval."
    item = review_item("page", subject, record.path, reason, "", draft.files[record.path])
    return Hold(item, (), True, decision == REJECTED)


def _was_published(draft: Draft, record: PageRecord) -> bool:
    in_its_place = (old for old in draft.build.pages_before.values() if old.path == record.path)
    return draft.build.was_published(record.id) or any(
        old.source in record.sources for old in in_its_place
    )


def _rule_failures(draft: Draft, record: PageRecord) -> Iterator[tuple[int, Failure]]:
    for check in draft.checks:
        yield from ((check.number, f) for f in check.failures if f.path == record.path)


def _objections(draft: Draft, record: PageRecord) -> Iterator[tuple[int, Failure]]:
    for said in draft.build.judge.verdicts.objections if draft.build.judge else ():
        if said.page == record.id and said.says == statement_hash(draft, record.id):
            yield said.check, Failure(record.path, 1, judge_says(said.reason), _JUDGES_FIX)
