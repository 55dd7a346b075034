"""The writer's stored replies. They are only ever added to, so an earlier state finds its own."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from wiki_build.hashing import digest_value
from wiki_build.ledger.records import ReplyRecord

T = TypeVar("T")


@dataclass(frozen=True)
class ReplyKind(Generic[T]):
    name: str
    value_type: type[T]

    def record(self, recipe: str, sources: Iterable[str], value: T) -> ReplyRecord:
        encoded = msgspec.Raw(msgspec.json.encode(value))
        return ReplyRecord(self.name, recipe, tuple(sorted(set(sources))), encoded)


@dataclass(frozen=True)
class Stored(Generic[T]):
    value: T
    sources: tuple[str, ...]
    # An outdated reply, from another model or prompt, only stands in until it is asked again.
    is_current: bool


class Replies:
    def __init__(
        self, rows: Mapping[str, ReplyRecord], current: Sequence[str], used: Sequence[str]
    ) -> None:
        """The recipes that count, and all that builds have used, each the preferred first."""
        self._current = set(current)
        self._ranks = {recipe: rank for rank, recipe in enumerate(dict.fromkeys((*current, *used)))}
        self._rows: dict[str, ReplyRecord] = {}
        self._keys: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._decoded: dict[str, Stored[Any]] = {}
        self._last = 0
        for key, record in rows.items():
            self._index(key, record)

    def add(self, records: Iterable[ReplyRecord]) -> dict[str, ReplyRecord]:
        """Returns the rows for the ledger."""
        rows = {f"{number:012d}": record for number, record in enumerate(records, self._last + 1)}
        for key, record in rows.items():
            self._index(key, record)
        return rows

    def of(self, kind: ReplyKind[T], source: str = "") -> list[Stored[T]]:
        """Those of the preferred recipe first, and of one recipe the earliest."""
        keys = self._in_order(kind, source)
        for key in keys:
            if key not in self._decoded:
                record = self._rows[key]
                value = msgspec.json.decode(record.value, type=kind.value_type)
                self._decoded[key] = Stored(value, record.sources, record.recipe in self._current)
        return [self._decoded[key] for key in keys]

    def has(self, kind: str) -> bool:
        return bool(self._keys[kind, ""])

    def digest(self, kind: ReplyKind[Any], source: str) -> str:
        rows = (self._rows[key] for key in self._in_order(kind, source))
        return digest_value([(row.value, row.recipe in self._current) for row in rows])

    def _in_order(self, kind: ReplyKind[Any], source: str) -> list[str]:
        keys, ranks = self._keys[kind.name, source], self._ranks
        return sorted(keys, key=lambda key: ranks.get(self._rows[key].recipe, len(ranks)))

    def _index(self, key: str, record: ReplyRecord) -> None:
        self._rows[key] = record
        self._last = int(key)
        for source in ("", *record.sources):
            self._keys[record.kind, source].append(key)
