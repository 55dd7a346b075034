"""All that waits for a person to accept or reject it."""

from collections.abc import Iterator, Sequence

from wiki_build.pages.editing.notes import Change
from wiki_build.pages.editing.overlay import Overlay
from wiki_build.pages.rendering.disk import LOG
from wiki_build.pipeline.changes import FileChanges
from wiki_build.pipeline.draft import Draft
from wiki_build.pipeline.feedback import feedback_items
from wiki_build.pipeline.holding import review_item
from wiki_build.pipeline.rules.linking import links_of
from wiki_build.pipeline.rules.placing import name_of
from wiki_build.pipeline.rules.rendering import page_of
from wiki_build.store.decisions import link_subject
from wiki_build.store.records import CheckResult, ReviewItem

_BOTH_CHANGED = "has a passage that was changed both by hand and in its source."
_PASSAGE_GONE = "had a hand edit at a passage that its source no longer has."
_DOUBTFUL = "was edited from an unknown version, so this may be a person's text or an old source's."
_SOURCES_GONE = "has lost its sources, and stays for the sake of a hand edit."


def review_items(
    draft: Draft, done: FileChanges, checks: Sequence[CheckResult]
) -> list[ReviewItem]:
    items = [hold.item for hold in draft.holds.values() if not hold.is_confirmed]
    for path, reason in done.held.items():
        staged = draft.files.get(path, "")
        items.append(
            review_item("held", f"file:{path}", path, reason, draft.build.wiki.text(path), staged)
        )
    for check in checks:
        for failure in check.failures:
            if failure.path == LOG and LOG not in done.held:
                reason = f"fails check {check.number}: {failure.reason}"
                items.append(review_item("held", f"opinion:{check.number}", LOG, reason, "", ""))
    for page in (
        draft.pages if draft.build.settings.review else draft.edits.notes.keys() & draft.pages
    ):
        items += [*_conflicts(draft, page), *_links(draft, page)]
    for page, note in draft.edits.notes.items():
        for change in (change for change in note.changes if change.is_lapsed and change.text):
            reason = _DOUBTFUL if change.is_doubtful else _PASSAGE_GONE
            subject = conflict_subject(page, change)
            items.append(review_item("conflict", subject, note.page, reason, change.text, ""))
    items += feedback_items(draft)
    return list({item.id: item for item in items}.values())


def conflict_subject(page: str, change: Change) -> str:
    return f"conflict:{page}:{change.first_digest or change.digest}"


def _conflicts(draft: Draft, page: str) -> Iterator[ReviewItem]:
    if (note := draft.edits.notes.get(page)) is None:
        return
    record, text = draft.pages[page], draft.db.get(page_of, page)
    if record.origin == "edits":
        if not note.is_kept:
            yield review_item(
                "conflict", f"remnant:{page}", record.path, _SOURCES_GONE, text.text, ""
            )
        return
    overlay = Overlay(text.built, note)
    for conflict in overlay.conflicts:
        change, successor = conflict.change, conflict.successor
        theirs = "" if successor is None else overlay.built.pieces[successor].words
        reason = _DOUBTFUL if change.is_doubtful else _BOTH_CHANGED if theirs else _PASSAGE_GONE
        subject = conflict_subject(page, change)
        yield review_item("conflict", subject, record.path, reason, change.text, theirs)


def _links(draft: Draft, page: str) -> Iterator[ReviewItem]:
    build = draft.build
    for link in draft.db.get(links_of, page).waiting if build.settings.review else ():
        reason = f"would link to {build.path_of(link.to)}."
        row = f"- {draft.db.get(name_of, link.to).title} — {link.reason}"
        yield review_item("link", link_subject(page, link.to), build.path_of(page), reason, "", row)
