"""What feedback says of each page, and which votes wait for a person."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from wiki_build.pipeline.draft import Draft
from wiki_build.pipeline.holding import review_item
from wiki_build.pipeline.notes.feedback import (
    WITHHELD,
    FeedbackRecord,
    PageFinder,
    Reading,
    draw_lessons,
    keyed,
)
from wiki_build.pipeline.notes.records import read_together
from wiki_build.pipeline.rules.composing import lessons_of
from wiki_build.pipeline.rules.inputs import FEEDBACK
from wiki_build.pipeline.state import Build
from wiki_build.project import FEEDBACK_FOLDER, FOLLOW_UPS_FOLDER
from wiki_build.store.decisions import ACCEPTED, REJECTED
from wiki_build.store.records import PageRecord, Problem, ReviewItem
from wiki_build.text.language import one_line, shorten

_MOST_SHOWN, _LONGEST_SHOWN = 10, 400


def take_in_feedback(
    build: Build, pages: Mapping[str, PageRecord]
) -> tuple[dict[str, Reading], list[Problem]]:
    """Returns the records by their names, and the faults in their files."""
    records = read_together(build.project, (FOLLOW_UPS_FOLDER, FEEDBACK_FOLDER), FeedbackRecord)
    decided = {(key, decision) for _, key, decision in _decided(build)}
    finder, readings = PageFinder(pages if records.rows else {}, build.path_of), {}
    for key, record in keyed(records.rows):
        is_confirmed = record.kind == "possible rewording" and (key, ACCEPTED) in decided
        if (key, REJECTED) not in decided:
            taken = replace(record, kind="rewording") if is_confirmed else record
            readings[key] = Reading(taken, finder)
    build.db.provide(FEEDBACK, draw_lessons([*readings.values()]))
    return readings, records.problems


def pages_with_new_feedback(draft: Draft) -> list[str]:
    """The paths of those whose aliases, link weights or votes in review have changed."""
    ledger, path_of = draft.build.ledger, draft.build.path_of
    taught = {key.partition(":")[2] for key in ledger.traces.keys(lessons_of.key(""))}
    untaught = (taught & draft.pages.keys()) - draft.db.all(FEEDBACK).keys()
    pages = draft.db.changed(lessons_of) | untaught
    paths = {item.path for item in feedback_items(draft) if item.id not in ledger.review}
    return sorted(paths.union(map(path_of, pages)))


def feedback_items(draft: Draft) -> Iterator[ReviewItem]:
    """One for each page. Its subject names the votes, so a decision is on those and no later."""
    settled = {(page, key) for page, key, _ in _decided(draft.build)}
    waiting: dict[str, dict[str, Reading]] = defaultdict(dict)
    for key, reading in draft.feedback.items():
        for page in reading.to_review:
            if (page, key) not in settled:
                waiting[page][key] = reading
    for page, votes in waiting.items():
        faults = dict.fromkeys(_fault(reading) for reading in votes.values())
        reason = ", and ".join(faults) + f" ({len(votes):,} times)" * (len(votes) > 1) + "."
        said = dict.fromkeys(_told(draft, reading) for reading in reversed(votes.values()))
        subject = f"feedback:{page}:{'+'.join(votes)}"
        item = review_item("feedback", subject, draft.pages[page].path, reason, "", "")
        yield replace(item, diff="\n".join([*said][:_MOST_SHOWN]))


def _decided(build: Build) -> Iterator[tuple[str, str, str]]:
    for subject, decision in build.decisions.reviewed.items():
        if subject.startswith("feedback:"):
            page, _, keys = subject.removeprefix("feedback:").partition(":")
            yield from ((page, key, decision) for key in keys.split("+"))


def _fault(reading: Reading) -> str:
    if reading.record.kind != "down":
        return "may be what a question that found nothing meant"
    return "gave an answer that was voted down" if reading.blamed else "should have been found"


def _told(draft: Draft, reading: Reading) -> str:
    record = reading.record
    expected = ", ".join(draft.pages[page].path for page in reading.approved if reading.blamed)
    parts = {
        "Asked": record.question,
        "  after": _question_before(draft, record),
        "  expected": expected,
        "  comment": record.comment,
    }
    if record.kind != "down":
        parts = {"Found nothing": record.follows, "  then asked": record.question}
    shown = {label: shorten(one_line(text), _LONGEST_SHOWN) for label, text in parts.items()}
    return "\n".join(f"{label}: {text}" for label, text in shown.items() if text)


def _question_before(draft: Draft, vote: FeedbackRecord) -> str:
    """The machine on which it was asked has it in the record of the follow-up."""
    if vote.follows != WITHHELD:
        return vote.follows
    rows = (each.record for each in reversed([*draft.feedback.values()]))
    same = (r for r in rows if r.question == vote.question and r.time <= vote.time)
    return next((r.follows for r in same if r.follows not in ("", WITHHELD)), vote.follows)
