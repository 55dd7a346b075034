"""The models' stored replies. They are only ever added to, so an earlier state finds its own."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from wiki_build.hashing import digest_bytes, digest_value
from wiki_build.models.prompt import Item
from wiki_build.settings.models import ModelSettings
from wiki_build.store.ledger import Ledger
from wiki_build.store.records import ReplyRecord

T = TypeVar("T")
_RANK = attrgetter("rank")


@dataclass(frozen=True)
class ReplyKind(Generic[T]):
    name: str
    value_type: type[T]
    # The keys by which a reply is looked up, if those are not its sources.
    keys: Callable[[T], Iterable[str]] | None = None

    def record(self, recipe: str, sources: Iterable[str], value: T) -> ReplyRecord:
        encoded = msgspec.Raw(msgspec.json.encode(value))
        return ReplyRecord(self.name, recipe, tuple(sorted(set(sources))), encoded)


@dataclass(frozen=True)
class Stored(Generic[T]):
    value: T
    sources: tuple[str, ...]
    # An outdated reply, from another model or prompt, only stands in until it is asked again.
    is_current: bool


@dataclass(frozen=True, eq=False)
class Reply(Generic[T]):
    """A row of the ledger, which is decoded only if it is needed."""

    kind: ReplyKind[T]
    record: ReplyRecord
    is_current: bool
    # Those of the preferred recipe come first, and of one recipe the earliest.
    rank: tuple[int, str]

    @cached_property
    def stored(self) -> Stored[T]:
        value = msgspec.json.decode(self.record.value, type=self.kind.value_type)
        return Stored(value, self.record.sources, self.is_current)

    @cached_property
    def mark(self) -> str:
        return f"{digest_bytes(bytes(self.record.value))[:12]}{self.is_current:d}"


class Replies:
    def __init__(
        self, rows: Mapping[str, ReplyRecord], current: Sequence[str], used: Sequence[str]
    ) -> None:
        """The recipes that count, and all that builds have used, each the preferred first."""
        self.recipes = recipe_order(current, used)
        self._current = set(current)
        self._ranks = {recipe: rank for rank, recipe in enumerate(self.recipes[1])}
        self._rows: dict[str, list[tuple[str, ReplyRecord]]] = defaultdict(list)
        self._replies: dict[str, list[Reply[Any]]] = defaultdict(list)
        self._by_key: dict[str, dict[str, tuple[Reply[Any], ...]]] = defaultdict(dict)
        self._last: tuple[str, ReplyRecord | None] = "", None
        self.count = 0
        self._take(rows)

    def add(self, records: Iterable[ReplyRecord]) -> dict[str, ReplyRecord]:
        """Returns the rows for the ledger."""
        numbered = enumerate(records, int(self._last[0] or 0) + 1)
        self._take(rows := {f"{number:012d}": record for number, record in numbered})
        return rows

    def catch_up(self, ledger: Ledger) -> bool:
        """With what others have stored since. False if any that it has are gone."""
        key, record = self._last
        is_whole = ledger.replies.get(key) == record
        self._take(ledger.replies.after(key))
        return is_whole and self.count == ledger.replies.count()

    def of(self, kind: ReplyKind[T]) -> list[Stored[T]]:
        self.by_key(kind)
        return in_order(self._replies[kind.name])

    def by_key(self, kind: ReplyKind[T]) -> Mapping[str, tuple[Reply[T], ...]]:
        known, found = self._replies[kind.name], self._by_key[kind.name]
        new: dict[str, list[Reply[T]]] = defaultdict(list)
        for number, record in self._rows[kind.name][len(known) :]:
            rank = self._ranks.get(record.recipe, len(self._ranks)), number
            known.append(reply := Reply(kind, record, record.recipe in self._current, rank))
            for key in set(kind.keys(reply.stored.value) if kind.keys else record.sources):
                new[key].append(reply)
        for key, replies in new.items():
            found[key] = tuple(sorted((*found.get(key, ()), *replies), key=_RANK))
        return found

    def count_of(self, kind: str) -> int:
        return len(self._rows[kind])

    def _take(self, rows: Mapping[str, ReplyRecord]) -> None:
        self.count += len(rows)
        for row in rows.items():
            self._rows[row[1].kind].append(row)
            self._last = row


def recipe_order(current: Sequence[str], used: Sequence[str]) -> tuple[list[str], list[str]]:
    """All that decides which replies count, and which comes first."""
    return list(current), list(dict.fromkeys((*current, *used)))


def in_order(*groups: Iterable[Reply[T]] | None) -> list[Stored[T]]:
    replies = {reply for group in groups for reply in group or ()}
    return [reply.stored for reply in sorted(replies, key=_RANK)]


# The texts that a model has declined. They are stored, so that none is sent to it again.


class _Refusal(Struct, frozen=True):
    model: str
    # Of the kind of question and the text.
    key: str
    message: str


_REFUSALS = ReplyKind("refusal", _Refusal)


class Refusals:
    """Of one model, whatever its instructions were."""

    def __init__(self, replies: Replies, model: ModelSettings) -> None:
        self._model = digest_value([model.name, model.command])[:12]
        stored = (reply.value for reply in replies.of(_REFUSALS))
        self._messages = {each.key: each.message for each in stored if each.model == self._model}

    def of(self, kind: str, item: Item) -> str:
        """What the model said in declining it, or ""."""
        return self._messages.get(_key(kind, item), "") if self._messages else ""

    def add(self, kind: str, item: Item, message: str) -> ReplyRecord:
        refusal = _Refusal(self._model, _key(kind, item), message)
        self._messages[refusal.key] = message
        return _REFUSALS.record(self._model, item.sources, refusal)

    def version(self) -> object:
        return self._messages


def _key(kind: str, item: Item) -> str:
    # An item whose key is its place has a `wording`, which is the same wherever it moves.
    return digest_value([kind, getattr(item, "wording", item.key)])[:16]
