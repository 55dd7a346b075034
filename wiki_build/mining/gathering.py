"""Reading the chats into the records of conversations. Nothing is counted twice."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from wiki_build.build.progress import Progress
from wiki_build.ledger.chats import ChatRecord, Exchange
from wiki_build.ledger.records import Problem
from wiki_build.mining import selecting
from wiki_build.mining.formats.interface import Chat, Oddities
from wiki_build.mining.notes import is_deleted
from wiki_build.mining.places import Place, chats_in
from wiki_build.mining.report import Looked, Mined
from wiki_build.project import Project


class Gathering:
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
            looked, oddities = (
                Looked(str(place.path), place.is_core, place.path.exists()),
                Oddities(),
            )
            for found in chats_in(place, oddities):
                if isinstance(found, Problem):
                    report.failed.append(Problem(selecting.clean(found.path), found.reason))
                else:
                    looked.conversations += 1
                    self._take(found, is_core=place.is_core)
            report.sources.append(looked)
            report.warnings += [
                Problem(looked.path, f"{what} were left out ({count:,}).")
                for what, count in sorted((+oddities).items())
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
