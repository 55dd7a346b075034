"""One run of mining, from the places to the notes."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from wiki_build.build.progress import NoProgress, Progress
from wiki_build.ledger.chats import Candidate, ChatRecord
from wiki_build.ledger.lock import mining_lock
from wiki_build.ledger.records import Problem
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.mining.candidates import find_candidates
from wiki_build.mining.deciding import forget_chats, settle
from wiki_build.mining.gathering import Gathering
from wiki_build.mining.notes import date_of, is_deleted, shown_title
from wiki_build.mining.places import places_for
from wiki_build.mining.report import Excerpt, Mined
from wiki_build.mining.worth import Opinions, ask_writer
from wiki_build.project import Project

_FIRST_RUN = "first mining"
_EARLIEST = date(1971, 1, 1)


def mine(
    project: Project,
    paths: Sequence[Path] = (),
    *,
    since: date | None = None,
    is_core: bool = False,
    dry_run: bool = False,
    schedule: str = "",
    progress: Progress | None = None,
) -> Mined:
    """A dry run works on a private copy of the ledger, and asks no model."""
    places, progress = places_for(project, paths, is_core=is_core), progress or NoProgress()
    file = project.ledger_file
    with (
        nullcontext() if dry_run else mining_lock(project.state),
        open_ledger(file, write=not dry_run, scratch=dry_run) as ledger,
    ):
        # The horizon never moves on, or a late export would lose the days before it came.
        first = ledger.moments.get(_FIRST_RUN) or project.clock().timestamp()
        days = timedelta(project.settings.mine.first_days)
        since = max(since or (datetime.fromtimestamp(first) - days).date(), _EARLIEST)
        report = Mined(dry_run, since.isoformat() if since > _EARLIEST else "")
        forget_chats(project, ledger)
        records, waiting = ledger.chats.all(), ledger.candidates.all()
        gathering = Gathering(project, records, datetime.combine(since, time()).timestamp())
        gathering.read(places, report, progress)
        found = find_candidates(project, ledger, records, gathering.unread, report, progress)
        candidates = waiting | {key: _joined(waiting.get(key), found[key]) for key in found}
        candidates = {k: c for k, c in candidates.items() if not is_deleted(project, records[k])}
        # From here on, whatever fails leaves the candidates waiting for review.
        with ledger.transaction():
            ledger.moments.put({_FIRST_RUN: first})
            ledger.chats.put({k: r for k, r in records.items() if r != ledger.chats.get(k)})
            ledger.candidates.replace(waiting, candidates)
        if dry_run:
            report.candidates = [
                _excerpt(records[k], c, "candidate") for k, c in candidates.items()
            ]
        else:
            opinions = ask_writer(project, ledger, candidates, records, schedule, progress)
            _follow(project, ledger, opinions, records, report)
            left = (key for key in found if key in ledger.candidates)
            report.candidates += [_excerpt(records[k], candidates[k], "review") for k in left]
            report.to_review = len(ledger.candidates.keys())
    report.candidates.sort(key=lambda each: (not each.category, each.category, each.date))
    return report


def _joined(earlier: Candidate | None, later: Candidate) -> Candidate:
    sections = (*earlier.sections, *later.sections) if earlier else later.sections
    return replace(later, sections=tuple(dict.fromkeys(sections)))


def _follow(
    project: Project,
    ledger: Ledger,
    opinions: Opinions,
    records: Mapping[str, ChatRecord],
    report: Mined,
) -> None:
    candidates = ledger.candidates.all()
    for key, verdicts in opinions.given.items():
        candidate = candidates[key]
        kept = [(s, v) for s, v in zip(candidate.sections, verdicts, strict=True) if v.is_kept]
        note = settle(project, ledger, key, [section for section, _ in kept])
        told = replace(candidate, reason=(kept[0][1] if kept else verdicts[0]).reason)
        report.candidates.append(_excerpt(records[key], told, "kept" if note else "dropped", note))
    report.model = opinions.use
    problems = report.failed if opinions.has_failed else report.warnings
    for cause in dict.fromkeys(opinions.missing.values()):
        problems.append(Problem("the writer", f"gave no verdict, so candidates wait. {cause}"))


def _excerpt(
    record: ChatRecord,
    candidate: Candidate,
    outcome: Literal["kept", "review", "dropped", "candidate"],
    note: str = "",
) -> Excerpt:
    title, day = shown_title(record, candidate), date_of(candidate)
    return Excerpt(
        record.tool, record.id, title, day, record.category, candidate.reason, outcome, note
    )
