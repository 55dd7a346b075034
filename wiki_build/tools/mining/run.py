"""One run of mining, from the places to the notes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from wiki_build.pipeline.report import ModelUse, NoProgress, Progress
from wiki_build.project import Project
from wiki_build.store.ledger import Ledger, open_ledger
from wiki_build.store.lock import mining_lock
from wiki_build.store.records import Candidate, ChatRecord, Exchange, Problem
from wiki_build.tools.mining import selecting
from wiki_build.tools.mining.candidates import find_candidates
from wiki_build.tools.mining.formats.interface import Chat, Skipped
from wiki_build.tools.mining.notes import date_of, forget_chats, is_deleted, settle, shown_title
from wiki_build.tools.mining.places import Place, chats_in, places_for
from wiki_build.tools.opinions import ON_CHATS, texts_of_chat

# A dry run leaves each a "candidate".
Outcome = Literal["kept", "review", "dropped", "candidate"]
_FIRST_RUN = "first mining"
_EARLIEST = date(1971, 1, 1)


class Looked(Struct):
    path: str
    core: bool
    exists: bool
    conversations: int = 0


class Excerpt(Struct, frozen=True):
    tool: str
    conversation: str
    title: str
    date: str
    category: str
    # Why it is a candidate, or the writer's reason for its verdict.
    reason: str
    outcome: Outcome
    note: str = ""


class Mined(Struct):
    dry_run: bool
    # The day from which conversations were read, or "" for all.
    since: str
    sources: list[Looked] = []
    # Counts of conversations: those with something unread, and the others by the reason.
    read: int = 0
    passed_over: dict[str, int] = {}
    # Those whose topic is yet to come up often enough, and those that had nothing new.
    remembered: int = 0
    known: int = 0
    candidates: list[Excerpt] = []
    # All that wait in `wiki review`, from earlier runs too.
    to_review: int = 0
    failed: list[Problem] = []
    warnings: list[Problem] = []
    model: ModelUse = field(default_factory=ModelUse)

    def having(self, outcome: str) -> list[Excerpt]:
        return [excerpt for excerpt in self.candidates if excerpt.outcome == outcome]


class _ChatReader:
    """Takes chats into the records of conversations. Nothing is counted twice."""

    def __init__(self, project: Project, records: dict[str, ChatRecord], since: float) -> None:
        self._project, self._records, self._since = project, records, since
        self._settings = project.settings.mine
        self._by_mark: dict[str, list[ChatRecord]] = defaultdict(list)
        for record in records.values():
            self._index(record)
        # By conversation. One that is in two exports is counted once.
        self.unread: dict[str, list[Exchange]] = defaultdict(list)
        self._passed_over: dict[str, str] = {}

    def read(self, places: Sequence[Place], report: Mined, progress: Progress) -> None:
        progress.stage("Reading chats")
        for place in places:
            looked, skipped = Looked(str(place.path), place.is_core, place.path.exists()), Skipped()
            for found in chats_in(place, skipped):
                if isinstance(found, Problem):
                    report.failed.append(Problem(selecting.clean(found.path), found.reason))
                else:
                    looked.conversations += 1
                    self._take(found, is_core=place.is_core)
            report.sources.append(looked)
            report.warnings += [
                Problem(looked.path, f"{what} were left out ({count:,}).")
                for what, count in sorted((+skipped).items())
            ]
        reasons = (why for key, why in self._passed_over.items() if key not in self.unread)
        report.read, report.passed_over = len(self.unread), dict(Counter(reasons).most_common())

    def _take(self, chat: Chat, *, is_core: bool) -> None:
        key = selecting.key_of(chat)
        # One that was read before stays in view, also if that took `--since`.
        since = 0 if key in self._records else self._since
        if reason := selecting.objection(chat, self._settings, since):
            self._passed_over.setdefault(key, reason)
            return
        if key not in self._records:
            self._records[key] = self._index(selecting.record_for(chat))
        record = self._records[key]
        if is_deleted(self._project, record):
            self._passed_over[key] = "deleted"
            return
        record.is_core |= is_core
        seen = {each for mark in record.kin for kin in self._by_mark[mark] for each in kin.seen}
        now = self._project.clock().timestamp()
        exchanges = selecting.unread_exchanges(chat, seen, len(record.seen), now)
        if not exchanges:
            self._passed_over[key] = "unchanged"
            return
        self.unread[key] += exchanges
        record.seen = list(dict.fromkeys([*record.seen, *map(selecting.mark_of, chat.messages)]))
        record.title = selecting.title_of(chat)
        texts = (message.text[: selecting.MAX_MESSAGE] for message in chat.messages)
        record.category = selecting.category_of(record.title, texts, self._settings.categories)

    def _index(self, record: ChatRecord) -> ChatRecord:
        for mark in record.kin:
            self._by_mark[mark].append(record)
        return record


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
        reader = _ChatReader(project, records, datetime.combine(since, time()).timestamp())
        reader.read(places, report, progress)
        found, report.known = find_candidates(project, ledger, records, reader.unread, progress)
        report.remembered = sum(any(t.exchanges for t in r.topics) for r in records.values())
        candidates = waiting | {key: _joined(waiting.get(key), found[key]) for key in found}
        candidates = {k: c for k, c in candidates.items() if not is_deleted(project, records[k])}
        # From here on, whatever fails leaves the candidates waiting for review.
        with ledger.transaction():
            ledger.moments.put({_FIRST_RUN: first})
            ledger.chats.put({k: r for k, r in records.items() if r != ledger.chats.get(k)})
            ledger.candidates.replace(waiting, candidates)
        if dry_run:
            for key, candidate in candidates.items():
                report.candidates.append(_excerpt(records[key], candidate, "candidate"))
        else:
            _let_writer_decide(project, ledger, report, schedule, progress)
            left = (key for key in found if key in ledger.candidates)
            report.candidates += (_excerpt(records[k], candidates[k], "review") for k in left)
            report.to_review = ledger.candidates.count()
    report.candidates.sort(key=lambda each: (not each.category, each.category, each.date))
    return report


def _joined(earlier: Candidate | None, later: Candidate) -> Candidate:
    sections = (*earlier.sections, *later.sections) if earlier else later.sections
    return replace(later, sections=tuple(dict.fromkeys(sections)))


def _let_writer_decide(
    project: Project, ledger: Ledger, report: Mined, schedule: str, progress: Progress
) -> None:
    records, candidates = ledger.chats.all(), ledger.candidates.all()
    texts = {k: texts_of_chat(k, records[k].title, each.sections) for k, each in candidates.items()}
    opinions = ON_CHATS.ask(project, ledger, texts, progress, schedule)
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


def _excerpt(record: ChatRecord, candidate: Candidate, outcome: Outcome, note: str = "") -> Excerpt:
    title, day = shown_title(record, candidate), date_of(candidate)
    return Excerpt(
        record.tool, record.id, title, day, record.category, candidate.reason, outcome, note
    )
