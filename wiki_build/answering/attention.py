"""All that needs a person, each with the command that settles it."""

from collections.abc import Sequence

from msgspec import Struct

from wiki_build import ladder
from wiki_build.answering.timetable import Waiting, subject_of
from wiki_build.build.report import Report
from wiki_build.ledger.records import Generation, ReviewItem
from wiki_build.project import WIKI_FOLDER


class Need(Struct, frozen=True):
    # From the project's root.
    path: str
    reason: str
    command: str


def needs(published: Generation, pending: Report, items: Sequence[ReviewItem]) -> list[Need]:
    # A plan asks no model, and so does not know that one was down.
    failed = pending.sources.failed or (published.failed if pending.model.calls else ())
    found = [
        *(Need(problem.path, problem.reason, "wiki build") for problem in failed),
        *(
            Need(f"{WIKI_FOLDER}/{path}", "has a hand edit that is not taken in yet.", "wiki build")
            for path in pending.pages.adopted
        ),
        *map(_to_review, items),
    ]
    reviewed = {item.path for item in items}
    for check in published.checks:
        for failure in (f for f in check.failures if f.path not in reviewed):
            reason = f"fails check {check.number} at line {failure.line}: {failure.reason}"
            found.append(Need(failure.path, reason, "wiki check"))
    return found


def with_queue(found: Sequence[Need], queue: Sequence[Waiting], *, is_kept: bool) -> list[Need]:
    """What will be tried again needs nobody, and a job that was given up does."""
    in_hand = {entry.path for entry in queue if is_kept and entry.next_try}
    paths = {need.path for need in found}
    given_up = (e for e in queue if e.state == "given up" and e.path not in paths)
    return [
        *(need for need in found if not (need.path in in_hand and need.command == "wiki build")),
        *(Need(entry.path, entry.reason, _way_to_try(entry.path)) for entry in given_up),
    ]


def _way_to_try(subject: str) -> str:
    if subject == subject_of(ladder.NEWS):
        return "wiki doctor --notify"
    return "wiki ui" if subject.startswith("schedule ") else "wiki build"


def _to_review(item: ReviewItem) -> Need:
    reason = f"{item.reason} `wiki review {item.id}` shows the choice."
    return Need(f"{WIKI_FOLDER}/{item.path}", reason, f"wiki review accept {item.id}")
