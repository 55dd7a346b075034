"""The last generation's traces and results, read when they are first needed.

A target's key is `kind:item`. A kind of which many are asked for is read in one pass.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from wiki_build.ledger.columns import Column, read_column
from wiki_build.ledger.records import Trace
from wiki_build.ledger.store import Ledger

_MOST_ONE_BY_ONE = 500


class StoredTargets:
    def __init__(self, ledger: Ledger | None, columns: dict[str, Column]) -> None:
        """`columns` has what was read of this generation before. With no ledger there are none."""
        self._ledger = ledger
        self._columns = columns
        self._traces: dict[str, Trace | None] = {}
        self._asked: Counter[str] = Counter()

    def trace(self, key: str) -> Trace | None:
        if self._ledger is None or key in self._traces:
            return self._traces.get(key)
        prefix = key[: key.find(":") + 1]
        self._asked[prefix] += 1
        if not prefix or self._asked[prefix] < _MOST_ONE_BY_ONE:
            self._traces[key] = self._ledger.traces.get(key)
        elif self._asked[prefix] == _MOST_ONE_BY_ONE:
            decode = msgspec.json.Decoder(Trace).decode
            self._traces |= {k: decode(row) for k, row in self._ledger.traces.stored_under(prefix)}
        return self._traces.get(key)

    def digest(self, key: str) -> str | None:
        kind, _, item = key.partition(":")
        if kind in self._columns:
            return self._columns[kind].digests.get(item)
        trace = self.trace(key)
        return trace.digest if trace else None

    def value(self, kind: str, item: str, result_type: type) -> Any:
        """None unless it has been read with all of its kind, and is sound."""
        self._asked[kind] += 1
        if kind in self._columns or self._asked[kind] >= _MOST_ONE_BY_ONE:
            return self.column(kind, result_type).values.get(item)
        return None

    def column(self, kind: str, result_type: type) -> Column:
        if kind not in self._columns:
            ledger = self._ledger
            self._columns[kind] = read_column(ledger, kind, result_type) if ledger else Column()
        return self._columns[kind]

    def readers(self, kind: str, items: Sequence[str]) -> set[str]:
        """The items of a kind whose traces name any of these."""
        keys = self._ledger.traces.keys_holding(items, f"{kind}:") if self._ledger else ()
        return {key.partition(":")[2] for key in keys}

    def move_on(self, gone: Iterable[str], made: Mapping[str, tuple[str, Any]]) -> None:
        """To the generation just committed. `made` has each new result's hash and value."""
        for kind, _, item in (key.partition(":") for key in gone):
            if column := self._columns.get(kind):
                column.digests.pop(item, None)
                column.values.pop(item, None)
        for key, (digest, value) in made.items():
            kind, _, item = key.partition(":")
            if column := self._columns.get(kind):
                column.digests[item], column.values[item] = digest, value
