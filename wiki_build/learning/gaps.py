"""The questions that found nothing. No build reads their records."""

from collections import defaultdict
from itertools import islice

from msgspec import Struct

from wiki_build.answering.query import LONGEST_QUERY, cleaned
from wiki_build.answering.results import Answer, Question, Turn
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import UsageError
from wiki_build.learning.access import Access
from wiki_build.learning.feedback import now, save_record
from wiki_build.learning.votes import Gap, Gaps
from wiki_build.notes.cleaning import fit_to_keep
from wiki_build.notes.feedback import passage_mark
from wiki_build.notes.lessons import wording_key
from wiki_build.notes.records import read_together
from wiki_build.project import GAPS_FOLDER, PRIVATE_GAPS_FOLDER, Project
from wiki_build.walking.ask import ask
from wiki_build.walking.follow_ups import leans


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
    record = GapRecord(now(project), question, follows, answer.generation, tuple(sorted(quoted)))
    save_record(project, PRIVATE_GAPS_FOLDER, record)


def open_gaps(access: Access, limit: int) -> Gaps:
    access.scope.require(GAPS_FOLDER)
    if limit < 1:
        raise UsageError(f"A limit of {limit} leaves no questions. Give 1 or more.")
    records = read_together(access.project, (GAPS_FOLDER, PRIVATE_GAPS_FOLDER), GapRecord)
    repeats = defaultdict(list)
    for record in records.rows:
        if key := wording_key(record.question):
            repeats[key, wording_key(record.follows)].append(record)
    ranked = sorted(repeats.values(), key=lambda same: (len(same), same[-1].time), reverse=True)
    snapshot = access.snapshot()
    still_open = (same for same in ranked if not _is_answered(access.project, snapshot, same[-1]))
    gaps = [
        Gap(same[-1].question, len(same), same[0].time, same[-1].time, same[-1].follows)
        for same in islice(still_open, min(limit, len(ranked)) + 1)
    ]
    warnings = [f"{problem.path}: {problem.reason}" for problem in records.problems]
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
