"""One run of mining, from the places to the notes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from datetime import date, datetime, time, timedelta
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from wiki_build.hashing import digest_text
from wiki_build.pipeline.report import ModelUse, NoProgress, Progress
from wiki_build.project import Project
from wiki_build.settings import MiningSettings
from wiki_build.store.ledger import Ledger, open_ledger
from wiki_build.store.lock import mining_lock
from wiki_build.store.records import Candidate, ChatRecord, Exchange, Problem
from wiki_build.text.language import CONTROL, TERMINAL_ESCAPE, UNSPACED, fold, one_line, shorten
from wiki_build.text.secrets import masked
from wiki_build.tools.mining.candidates import find_candidates
from wiki_build.tools.mining.formats.interface import Chat, Message, Skipped
from wiki_build.tools.mining.notes import date_of, forget_chats, is_deleted, settle, shown_title
from wiki_build.tools.mining.places import Place, chats_in, places_for
from wiki_build.tools.opinions import ON_CHATS, texts_of_chat

Reason = Literal["automatic", "short", "untitled", "old", "unchanged", "deleted"]
# In characters. No assistant writes so much at once, so a longer message is a pasted log or file.
MAX_MESSAGE = 500_000
_TITLE_SIZE = 80
_SURROGATE = re.compile("[\ud800-\udfff]")
# A keyword in the title counts as so many in the text.
_TITLE_WEIGHT = 3
# A dry run leaves each a "candidate".
Outcome = Literal["kept", "review", "dropped", "candidate"]
_FIRST_RUN = "first mining"
_EARLIEST = date(1971, 1, 1)


# Which conversations are read, and what in each has not been read before.


def objection(chat: Chat, settings: MiningSettings, since: float) -> Reason | None:
    """Age comes last, so that each conversation counted as old is one that `--since` would read."""
    if chat.is_automatic:
        return "automatic"
    if len(chat.messages) < max(1, settings.min_messages):
        return "short"
    if settings.needs_title and not chat.title.strip():
        return "untitled"
    return "old" if 0 < chat.last_active < since else None


def key_of(chat: Chat) -> str:
    return f"{chat.tool}:{_name(chat.id) or _opening(chat)}"


def record_for(chat: Chat) -> ChatRecord:
    kin = [key_of(chat), _opening(chat)]
    kin += [key_of(chat._replace(id=chat.origin))] if chat.origin else []
    folder = re.split(r"[/\\]", chat.folder.rstrip("/\\"))[-1]
    return ChatRecord(chat.tool, key_of(chat).partition(":")[2], folder=_name(folder), kin=kin)


def title_of(chat: Chat) -> str:
    return shorten(one_line(clean(chat.title[:MAX_MESSAGE])), _TITLE_SIZE)


def clean(text: str) -> str:
    """Fit to be stored, shown and sent."""
    text = re.sub("\r\n?|[\u2028\u2029]", "\n", _SURROGATE.sub("\ufffd", text))
    return masked(CONTROL.sub("", TERMINAL_ESCAPE.sub("", text)))[0]


def mark_of(message: Message) -> str:
    """By content, since exports change a message without changing its time."""
    return digest_text(f"{message.is_person}{_SURROGATE.sub('', message.text.strip())}")[:12]


def unread_exchanges(chat: Chat, seen: set[str], first_number: int, now: float) -> list[Exchange]:
    """A question that was read before comes again with its further replies."""
    exchanges: list[Exchange] = []
    for turn in _turns(chat.messages):
        if unread := [message for message in turn if not _is_seen(message, seen)]:
            question = "\n\n".join(_fitted(message) for message in turn if message.is_person)
            answers = tuple(_fitted(message) for message in unread if not message.is_person)
            time = max(message.time for message in unread) or chat.last_active or now
            exchanges.append(Exchange(question, answers, time, first_number + len(exchanges)))
    return exchanges


def category_of(title: str, texts: Iterable[str], categories: Mapping[str, Sequence[str]]) -> str:
    """The one whose keywords come most often, or ""."""
    heading, body = fold(title), fold("\n".join(texts))
    counts: Counter[str] = Counter()
    for name, keywords in categories.items():
        if keywords:
            find = _finder(tuple(keywords)).findall
            counts[name] = _TITLE_WEIGHT * len(find(heading)) + len(find(body))
    return next((name for name, count in counts.most_common(1) if count), "")


@cache
def _finder(keywords: tuple[str, ...]) -> re.Pattern[str]:
    """A word is found whole, so that "ai" is not in "rain". Chinese has no such borders."""
    letter = f"[^\\W{UNSPACED}]"
    patterns = []
    for word in map(fold, keywords):
        # Its start is tested after it is found, which is much quicker.
        start = f"(?<!{letter}.{{{len(word)}}})" if re.match(letter, word) else ""
        end = f"s?(?!{letter})" if re.match(letter, word[-1]) else ""
        patterns.append(re.escape(word) + start + end)
    return re.compile("|".join(patterns))


def _is_seen(message: Message, seen: set[str]) -> bool:
    return any(mark_of(message._replace(text=t)) in seen for t in {message.text, message.logged})


def _turns(messages: Sequence[Message]) -> Iterator[list[Message]]:
    turn: list[Message] = []
    for message in messages:
        if message.is_person and turn and not turn[-1].is_person:
            yield turn
            turn = []
        turn.append(message)
    yield turn


def _fitted(message: Message) -> str:
    # Masked first, since half a key would not be recognised.
    text = clean(message.text)
    if len(text) <= MAX_MESSAGE:
        return text
    return f"{text[:MAX_MESSAGE]}\n\n({len(text) - MAX_MESSAGE:,} more characters are left out)"


def _opening(chat: Chat) -> str:
    """A branch or a resumed session begins with the same words at the same moment."""
    first = chat.messages[:2]
    return digest_text(f"{[*map(mark_of, first)]}{(first and first[0].time) or chat.id!a}")[:16]


def _name(text: str) -> str:
    return one_line(clean(text[:200]))


# The run, and its report.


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
                    report.failed.append(Problem(clean(found.path), found.reason))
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
        key = key_of(chat)
        # One that was read before stays in view, also if that took `--since`.
        since = 0 if key in self._records else self._since
        if reason := objection(chat, self._settings, since):
            self._passed_over.setdefault(key, reason)
            return
        if key not in self._records:
            self._records[key] = self._index(record_for(chat))
        record = self._records[key]
        if is_deleted(self._project, record):
            self._passed_over[key] = "deleted"
            return
        record.is_core |= is_core
        seen = {each for mark in record.kin for kin in self._by_mark[mark] for each in kin.seen}
        now = self._project.clock().timestamp()
        exchanges = unread_exchanges(chat, seen, len(record.seen), now)
        if not exchanges:
            self._passed_over[key] = "unchanged"
            return
        self.unread[key] += exchanges
        record.seen = list(dict.fromkeys([*record.seen, *map(mark_of, chat.messages)]))
        record.title = title_of(chat)
        texts = (message.text[:MAX_MESSAGE] for message in chat.messages)
        record.category = category_of(record.title, texts, self._settings.categories)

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
