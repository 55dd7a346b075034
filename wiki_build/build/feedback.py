"""Part of stage 4: what feedback says of each page, and which votes wait for a person."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from wiki_build.build.holding import review_item
from wiki_build.build.state import Build
from wiki_build.build.targets import LESSONS
from wiki_build.hashing import digest_value
from wiki_build.ledger.decisions import ACCEPTED, REJECTED
from wiki_build.ledger.records import ReviewItem
from wiki_build.notes.feedback import WITHHELD, FeedbackRecord, PageFinder, keyed
from wiki_build.notes.lessons import Lessons, Reading, lessons_of
from wiki_build.text.language import one_line, shorten

_MOST_SHOWN, _LONGEST_SHOWN = 10, 400


def take_in_feedback(build: Build) -> None:
    """A look-up across the wiki, like that of links: each page's share is its target's input."""
    build.warnings += build.feedback.problems
    build.lessons = lessons_of([*_readings(build).values()])
    for page, lessons in build.lessons.items():
        inputs = {f"feedback:{page}": digest_value(lessons)}
        if build.rebuilder.is_stale(LESSONS, page, inputs):
            build.rebuilder.put(LESSONS, page, inputs, lessons)


def link_weights(build: Build, page: str) -> dict[str, float]:
    return build.lessons.get(page, Lessons()).weights


def pages_with_new_feedback(build: Build) -> list[str]:
    """The paths of those whose aliases, link weights or votes in review have changed."""
    made, before = build.rebuilder, build.ledger.review.all()
    pages = {page for page in build.lessons if made.changed(LESSONS, page)}
    pages |= {p for p in build.composed if p not in build.lessons and made.was_built(LESSONS, p)}
    paths = {item.path for item in feedback_items(build) if item.id not in before}
    return sorted(paths | {build.paths[page] for page in pages})


def feedback_items(build: Build) -> Iterator[ReviewItem]:
    """One for each page. Its subject names the votes, so a decision is on those and no later."""
    settled = {(page, key) for page, key, _ in _decided(build)}
    waiting: dict[str, dict[str, Reading]] = defaultdict(dict)
    for key, reading in _readings(build).items():
        for page in reading.to_review:
            if (page, key) not in settled:
                waiting[page][key] = reading
    for page, votes in waiting.items():
        faults = dict.fromkeys(_fault(reading) for reading in votes.values())
        reason = ", and ".join(faults) + f" ({len(votes):,} times)" * (len(votes) > 1) + "."
        said = dict.fromkeys(_told(build, reading) for reading in reversed(votes.values()))
        subject = f"feedback:{page}:{'+'.join(votes)}"
        item = review_item("feedback", subject, build.paths[page], reason, "", "")
        yield replace(item, diff="\n".join([*said][:_MOST_SHOWN]))


def _readings(build: Build) -> dict[str, Reading]:
    decided = {(key, decision) for _, key, decision in _decided(build)}
    finder, readings = PageFinder(build.pages, build.paths), {}
    for key, record in keyed(build.feedback.rows):
        is_confirmed = record.kind == "possible rewording" and (key, ACCEPTED) in decided
        if (key, REJECTED) not in decided:
            taken = replace(record, kind="rewording") if is_confirmed else record
            readings[key] = Reading(taken, finder)
    return readings


def _decided(build: Build) -> Iterator[tuple[str, str, str]]:
    for subject, decision in build.decisions.reviewed.items():
        if subject.startswith("feedback:"):
            page, _, keys = subject.removeprefix("feedback:").partition(":")
            yield from ((page, key, decision) for key in keys.split("+"))


def _fault(reading: Reading) -> str:
    if reading.record.kind != "down":
        return "may be what a question that found nothing meant"
    return "gave an answer that was voted down" if reading.blamed else "should have been found"


def _told(build: Build, reading: Reading) -> str:
    record = reading.record
    expected = ", ".join(build.paths[page] for page in reading.approved if reading.blamed)
    parts = {
        "Asked": record.question,
        "  after": _question_before(build, record),
        "  expected": expected,
        "  comment": record.comment,
    }
    if record.kind != "down":
        parts = {"Found nothing": record.follows, "  then asked": record.question}
    shown = {label: shorten(one_line(text), _LONGEST_SHOWN) for label, text in parts.items()}
    return "\n".join(f"{label}: {text}" for label, text in shown.items() if text)


def _question_before(build: Build, vote: FeedbackRecord) -> str:
    """The machine on which it was asked has it in the record of the follow-up."""
    rows = reversed(build.feedback.rows) if vote.follows == WITHHELD else ()
    same = (r for r in rows if r.question == vote.question and r.time <= vote.time)
    return next((r.follows for r in same if r.follows not in ("", WITHHELD)), vote.follows)
