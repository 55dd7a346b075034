"""Saving votes and follow-up questions, each with the path that its answer took."""

from collections.abc import Iterable, Sequence
from typing import get_args

from msgspec.structs import replace

from wiki_build.answering.browsing import find_page
from wiki_build.answering.results import Answer, Step
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import UsageError
from wiki_build.learning.access import Access
from wiki_build.learning.rewording import kind_of_follow_up
from wiki_build.learning.votes import Feedback, FeedbackSaved, Vote
from wiki_build.ledger.lock import notes_lock
from wiki_build.notes.cleaning import fit_to_keep
from wiki_build.notes.feedback import WITHHELD, FeedbackRecord, PageFinder, PageMark, passage_mark
from wiki_build.notes.lessons import Reading
from wiki_build.notes.records import append_records
from wiki_build.notes.saving import saving
from wiki_build.project import FEEDBACK_FOLDER, FOLLOW_UPS_FOLDER, Project
from wiki_build.walking.follow_ups import leans

_MOST_PAGES = 20


def save_vote(access: Access, given: Feedback) -> FeedbackSaved:
    access.scope.require(FEEDBACK_FOLDER)
    if given.vote not in get_args(Vote):
        raise UsageError(f"{given.vote} is not a vote. Give up or down.")
    if not (question := fit_to_keep(given.question, "The question")):
        raise UsageError("The question is empty. Give it in the words in which it was asked.")
    if max(len(given.cited), len(given.expected)) > _MOST_PAGES:
        raise UsageError(f"That is too many pages for one answer. Name {_MOST_PAGES} at most.")
    snapshot = access.snapshot()
    cited, expected = (
        _marks(snapshot, (find_page(snapshot, name) for name in names))
        for names in (given.cited, given.expected)
    )
    follows = WITHHELD if given.follows.strip() and leans(question) else ""
    comment, trail = fit_to_keep(given.comment, "The comment"), _trail(snapshot, given.trail)
    record = FeedbackRecord(
        now(access.project), given.vote, question, follows, comment, cited, expected, trail
    )
    file = save_record(access.project, FEEDBACK_FOLDER, record)
    reading, cards = (
        Reading(record, PageFinder(snapshot.pages, snapshot.source_path)),
        snapshot.cards,
    )
    aliased, to_review = (
        sorted(cards[page].path for page in pages) for pages in (reading.aliased, reading.to_review)
    )
    return FeedbackSaved(file, aliased, to_review)


def save_follow_up(project: Project, snapshot: Snapshot, question: str, answer: Answer) -> None:
    *earlier, before, last = answer.history
    record = FeedbackRecord(
        now(project),
        "follow-up",
        fit_to_keep(question, "The question"),
        fit_to_keep(before.question, "The question before it"),
        cited=_marks(snapshot, (snapshot.ids.get(path) for path in last.pages)),
        trail=_trail(snapshot, answer.trail),
        earlier=_marks(snapshot, map(snapshot.ids.get, before.pages)),
    )
    # A question that made no sense by itself is no name for a page.
    is_own = record.cited and not (earlier and leans(before.question))
    if is_own and (kind := kind_of_follow_up(snapshot, before, question)) != "follow-up":
        quotes = dict.fromkeys(passage_mark(citation.quote) for citation in answer.citations)
        record = replace(record, kind=kind, passages=tuple(quotes))
    save_record(project, FOLLOW_UPS_FOLDER, record)


def save_record(project: Project, folder: str, record: object) -> str:
    with saving(f"{project.relative(project.state)}/notes.lock"), notes_lock(project.state):
        return append_records(project, folder, [record])


def now(project: Project) -> str:
    return project.clock().isoformat(timespec="seconds")


def _marks(snapshot: Snapshot, pages: Iterable[str | None]) -> tuple[PageMark, ...]:
    records = (snapshot.pages[page] for page in dict.fromkeys(pages) if page)
    return tuple(
        PageMark(r.path, r.id, snapshot.source_path(r.source) if r.sources else "") for r in records
    )


def _trail(snapshot: Snapshot, steps: Sequence[Step]) -> tuple[PageMark, ...]:
    """Without the reasons, which are made of sources' words, or pages that have gone since."""
    origins: dict[str, str] = {}
    for step in steps:
        if step.page in snapshot.ids:
            origins.setdefault(step.page, step.origin if step.origin in snapshot.ids else "")
    marks = _marks(snapshot, map(snapshot.ids.get, origins))
    return tuple(replace(mark, origin=origins[mark.path]) for mark in marks)
