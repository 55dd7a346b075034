"""Saving what questions teach: votes, follow-ups, gaps, and source text that no page held."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace as replace_fields
from itertools import islice
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.answering.aliases import is_understood
from wiki_build.answering.ask import ask
from wiki_build.answering.browsing import find_page
from wiki_build.answering.forms import differ_in_particulars
from wiki_build.answering.query import LONGEST_QUERY, cleaned, embed, telling_words
from wiki_build.answering.results import Answer, Filters, Question, Step, Turn
from wiki_build.answering.rewriting import leans, refers_back
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import UsageError, WikiError
from wiki_build.learning.access import Access
from wiki_build.learning.requests import Feedback, FeedbackSaved, Gap, Gaps, Vote
from wiki_build.pipeline.notes import records
from wiki_build.pipeline.notes.feedback import (
    WITHHELD,
    FeedbackRecord,
    PageFinder,
    PageMark,
    Reading,
    RecordKind,
    passage_mark,
    wording_key,
)
from wiki_build.pipeline.notes.records import WriteBack
from wiki_build.pipeline.rules.reading import document_of
from wiki_build.project import (
    FEEDBACK_FOLDER,
    FOLLOW_UPS_FOLDER,
    GAPS_FOLDER,
    PRIVATE_GAPS_FOLDER,
    WRITE_BACK_FOLDER,
    Project,
)
from wiki_build.text.language import detect_language
from wiki_build.text.phrases import UNSURE, WRITTEN_BACK, openings_of, phrase
from wiki_build.text.secrets import fit_to_keep

_SAYS_SO = re.compile(
    r"^\W*(?:(?:no|sorry|oh|不是?|抱歉)\W+)?"
    r"(?:I meant?\b|in other words|(?:let me|to) rephrase|put (?:another way|differently)"
    r"|我是说|我是想问|我的意思是|我指的是|换句话说|换个说法|也就是说)",
    re.IGNORECASE,
)
# Cosines: of the two questions, and of the words that went and those that came in their place.
# Opposites, such as "upload" and "download", are nearly as close as these.
_SAME_QUESTION, _SAME_WORDS = 0.75, 0.65
_RELATED_QUESTION = 0.45
_MOST_PAGES = 20


def kind_of_follow_up(snapshot: Snapshot, before: Turn, question: str) -> RecordKind:
    """Whether an answered question asks a failed one again in other words, or moves on.

    A wrong alias gives wrong answers, and a missed one only a gap, so a doubt goes to review.
    """
    failures = openings_of("Nothing found.", UNSURE)
    if before.pages or not before.answer.startswith(failures):
        return "follow-up"
    if _SAYS_SO.match(question):
        return "rewording"
    if refers_back(question) or differ_in_particulars(before.question, question):
        return "follow-up"
    old, new = telling_words(before.question), telling_words(question)
    went, came = (" ".join(a[t] for t in a if t not in b) for a, b in ((old, new), (new, old)))
    vectors = embed(snapshot, [before.question, question, went, came])
    # One that only leaves words out asks for less.
    has_same_words = not went or (came and vectors[2] @ vectors[3] >= _SAME_WORDS)
    cosine = vectors[0] @ vectors[1]
    if has_same_words and cosine >= _SAME_QUESTION and is_understood(snapshot, question):
        return "rewording"
    return "possible rewording" if cosine >= _RELATED_QUESTION else "follow-up"


def save_vote(access: Access, given: Feedback) -> FeedbackSaved:
    """With the path that its answer took."""
    access.scope.require(FEEDBACK_FOLDER)
    if given.vote not in get_args(Vote):
        raise UsageError(f"{given.vote} is not a vote. Give up or down.")
    if not (question := fit_to_keep(given.question, "The question")):
        raise UsageError("The question is empty. Give it in the words in which it was asked.")
    if max(len(given.cited), len(given.expected)) > _MOST_PAGES:
        raise UsageError(f"That is too many pages for one answer. Name {_MOST_PAGES} at most.")
    snapshot = access.snapshot()
    # An answer gives paths, and such a page may have gone since.
    remaining = (name for name in given.cited if snapshot.page_named(name) or name[-3:] != ".md")
    cited = _marks(snapshot, (find_page(snapshot, name) for name in remaining))
    expected = _marks(snapshot, (find_page(snapshot, name) for name in given.expected))
    follows = WITHHELD if given.follows.strip() and leans(question) else ""
    comment, trail = fit_to_keep(given.comment, "The comment"), _trail(snapshot, given.trail)
    record = FeedbackRecord(
        _now(access.project), given.vote, question, follows, comment, cited, expected, trail
    )
    file = _save_record(access.project, FEEDBACK_FOLDER, record)
    reading = Reading(record, PageFinder(snapshot.pages, snapshot.source_path))
    aliased = sorted(snapshot.pages[page].path for page in reading.aliased)
    to_review = sorted(snapshot.pages[page].path for page in reading.to_review)
    return FeedbackSaved(file, aliased, to_review)


def _save_follow_up(project: Project, snapshot: Snapshot, question: str, answer: Answer) -> None:
    *earlier, before, last = answer.history
    record = FeedbackRecord(
        _now(project),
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
    _save_record(project, FOLLOW_UPS_FOLDER, record)


def _save_record(project: Project, folder: str, record: object) -> str:
    with records.changing_notes(project):
        return records.append_records(project, folder, [record])


def _now(project: Project) -> str:
    return project.clock().isoformat(timespec="seconds")


def _marks(snapshot: Snapshot, pages: Iterable[str | None]) -> tuple[PageMark, ...]:
    found = (snapshot.pages[page] for page in dict.fromkeys(pages) if page)
    path_of = snapshot.source_path
    return tuple(PageMark(r.path, r.id, path_of(r.source) if r.sources else "") for r in found)


def _trail(snapshot: Snapshot, steps: Sequence[Step]) -> tuple[PageMark, ...]:
    """Without the reasons, which are made of sources' words, or pages that have gone since."""
    origins: dict[str, str] = {}
    for step in steps:
        if step.page in snapshot.ids:
            origins.setdefault(step.page, step.origin if step.origin in snapshot.ids else "")
    marks = _marks(snapshot, map(snapshot.ids.get, origins))
    return tuple(replace(mark, origin=origins[mark.path]) for mark in marks)


# The questions that found nothing. No build reads their records.


class GapRecord(Struct, frozen=True, omit_defaults=True):
    time: str
    question: str
    # The question before it, if it makes no sense without that.
    follows: str = ""
    generation: int = 0
    # Where a chat model gave up: the `passage_mark` of what would have been quoted without it.
    passed_over: tuple[str, ...] = ()


def save_gap(project: Project, snapshot: Snapshot, asked: Question, answer: Answer) -> None:
    question = fit_to_keep(asked.question, "The question")
    before = asked.history[-1].question if asked.history and leans(question) else ""
    follows = fit_to_keep(before, "The question before it")
    quoted = _quoted(project, snapshot, question, follows) if answer.policy == "model" else set()
    record = GapRecord(_now(project), question, follows, answer.generation, tuple(sorted(quoted)))
    _save_record(project, PRIVATE_GAPS_FOLDER, record)


def open_gaps(access: Access, limit: int) -> Gaps:
    access.scope.require(GAPS_FOLDER)
    if limit < 1:
        raise UsageError(f"A limit of {limit} leaves no questions. Give 1 or more.")
    saved = records.read_together(access.project, (GAPS_FOLDER, PRIVATE_GAPS_FOLDER), GapRecord)
    repeats = defaultdict(list)
    for record in saved.rows:
        if key := wording_key(record.question):
            repeats[key, wording_key(record.follows)].append(record)
    ranked = sorted(repeats.values(), key=lambda same: (len(same), same[-1].time), reverse=True)
    snapshot = access.snapshot()
    still_open = (same for same in ranked if not _is_answered(access.project, snapshot, same[-1]))
    gaps = [
        Gap(same[-1].question, len(same), same[0].time, same[-1].time, same[-1].follows)
        for same in islice(still_open, min(limit, len(ranked)) + 1)
    ]
    warnings = [f"{problem.path}: {problem.reason}" for problem in saved.problems]
    return Gaps(gaps[:limit], len(gaps) > limit, warnings)


def _is_answered(project: Project, snapshot: Snapshot, gap: GapRecord) -> bool:
    # The number alone may be that of a build in another clone.
    if gap.generation == snapshot.generation.number and gap.time >= snapshot.generation.time:
        return False
    return bool(_quoted(project, snapshot, gap.question, gap.follows).difference(gap.passed_over))


def _quoted(project: Project, snapshot: Snapshot, question: str, follows: str) -> set[str]:
    """By a walk that costs no model call."""
    asked = Question(cleaned(question)[:LONGEST_QUERY], local=True, history=(Turn(follows),))
    if not asked.question:
        return set()
    answer = ask(snapshot, asked, project.settings, None)
    return {passage_mark(citation.quote) for citation in answer.citations if answer.found}


# Noting the source text that an answer needed, so that the next build puts it on a page.


def _write_back(access: Access, snapshot: Snapshot, answer: Answer) -> Answer:
    """The record says nothing but what the caller may read, so it needs no folder in the scope."""
    project, marks = access.project, ""
    wanted: dict[tuple[str, str], str] = {}
    for number, cited in enumerate(answer.citations if answer.found else (), start=1):
        path = cited.original or cited.source
        source = None if cited.page else snapshot.source_ids.get(path)
        if source and not _is_on_hidden_page(snapshot, source):
            passages = (p for b in snapshot.value(document_of, source).blocks for p in b.passages)
            there = (p for p in passages if p.first <= cited.lines[0] <= p.last)
            wanted |= {(source, p.key): path for p in there if cited.quote in p.quote}
            marks += f"[{number}]"
    if not wanted:
        return answer
    today = project.clock().date().isoformat()
    with records.changing_notes(project):
        known = records.read_records(project, WRITE_BACK_FOLDER, WriteBack).rows
        new = wanted.keys() - {(row.source_id, row.passage) for row in known}
        rows = [WriteBack(wanted[source, key], key, source, today) for source, key in sorted(new)]
        if rows:
            records.append_records(project, WRITE_BACK_FOLDER, rows)
    notice = phrase(WRITTEN_BACK, detect_language(answer.history[-1].question), words=marks)
    return replace_fields(answer, warnings=[*answer.warnings, notice])


def _is_on_hidden_page(snapshot: Snapshot, source: str) -> bool:
    """Then its text may be on a page already, and would not be shown there anyway."""
    hidden = snapshot.whole.pages.keys() - snapshot.pages.keys()
    return any(source in snapshot.whole.pages[page].sources for page in hidden)


def notice(access: Access, snapshot: Snapshot, question: Question, answer: Answer) -> Answer:
    """Keeps what a question teaches. A project that cannot be written to can still be asked."""
    # What a filter kept out of reach is not missing from the wiki.
    if not answer.found and question.filters == Filters() and access.scope.allows(GAPS_FOLDER):
        with suppress(WikiError):
            save_gap(access.project, snapshot, question, answer)
    if len(answer.history) > 1 and access.scope.allows(FEEDBACK_FOLDER):
        with suppress(WikiError):
            _save_follow_up(access.project, snapshot, question.question, answer)
    with suppress(WikiError):
        return _write_back(access, snapshot, answer)
    return answer
