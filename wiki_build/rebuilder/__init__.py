"""Deciding what is stale, and remembering why.

A target is fresh while the hashes of its inputs equal those in its trace. Its readers name its
output's hash among their inputs, so a result that comes out the same stops a change there.
Targets that no change can reach are carried over unseen. Nothing reaches the ledger before
`commit`.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, TypeVar

import msgspec

from wiki_build.hashing import digest_bytes
from wiki_build.ledger.columns import Column
from wiki_build.ledger.records import Trace
from wiki_build.ledger.store import Ledger
from wiki_build.ledger.targets import StoredTargets
from wiki_build.rebuilder.reasons import Explainer
from wiki_build.rebuilder.results import Kind, load_result, published_result
from wiki_build.rebuilder.traces import Inputs, as_traced, is_by_this_code

T = TypeVar("T")


class Rebuilder:
    def __init__(
        self,
        ledger: Ledger,
        describe: Callable[[str], str],
        *,
        trust_traces: bool = True,
        columns: dict[str, Column] | None = None,
    ) -> None:
        """`columns` has the results that this process has already read from the ledger."""
        self._ledger = ledger
        self._describe = describe
        self._generation = ledger.published().number + 1
        self._trusts_traces = trust_traces
        self._before = StoredTargets(
            ledger if trust_traces else None, {} if columns is None else columns
        )
        self._demands: dict[str, str] = {}
        self._demand_on_all = ""
        self._decoded: dict[str, Any] = {}
        # By kind: the items that there are, and those that have gone.
        self._carried: dict[str, tuple[Collection[str], Collection[str]]] = {}
        self._dropped: list[str] = []
        # The targets that this build looked at, and the results of those that ran.
        self.traces: dict[str, Trace] = {}
        self.results: dict[str, bytes] = {}

    def carry(
        self, kinds: Iterable[Kind[Any]], items: Collection[str], gone: Collection[str]
    ) -> None:
        """These items' targets stay as they are unless they are looked at."""
        self._carried |= {kind.name: (items, gone) for kind in kinds}

    def demand(self, key: str, reason: str) -> None:
        """Make a target run although its inputs may be unchanged."""
        self._demands.setdefault(key, reason)

    def demand_all(self, reason: str) -> None:
        self._demand_on_all = reason

    def ensure(self, kind: Kind[T], item: str, inputs: Inputs, make: Callable[[], T]) -> None:
        if self.is_stale(kind, item, inputs):
            self.put(kind, item, inputs, make())

    def is_stale(self, kind: Kind[Any], item: str, inputs: Inputs) -> bool:
        """If it is, the caller must `put` a result."""
        key, now = kind.key(item), as_traced(inputs)
        if key in self.results:
            # It has run in this build, and a reply that came since may have changed an input.
            return self.traces[key].inputs != now
        trace = self._before.trace(key)
        if trace is None or self._demand_on(key) or trace.inputs != now:
            return True
        self.traces[key] = trace
        return False

    def put(self, kind: Kind[T], item: str, inputs: Inputs, result: T) -> None:
        key = kind.key(item)
        self.results[key] = msgspec.json.encode(result, order="deterministic")
        self._decoded[key] = result
        now, before = as_traced(inputs), self._before.trace(key)
        explainer = Explainer(self._describe, self._causes_of, self._is_removed)
        reason, causes = explainer.why(before.inputs if before else None, now, self._demand_on(key))
        self.traces[key] = Trace(
            now, digest_bytes(self.results[key]), reason, causes, self._generation
        )

    def trace(self, key: str) -> Trace | None:
        """As this build would leave it."""
        return self.traces.get(key) or (self._before.trace(key) if self._carries(key) else None)

    def input(self, kind: Kind[Any], item: str) -> dict[str, str]:
        """A target, as an input of another."""
        key = kind.key(item)
        return {key: self._digest(key)}

    def inputs(self, kind: Kind[Any], items: Iterable[str]) -> dict[str, str]:
        digests = self._before.column(kind.name, kind.result_type).digests
        digests = digests | {item: self.traces[kind.key(item)].digest for item in self.ran(kind)}
        return {f"{kind.name}:{item}": digests[item] for item in items}

    def value(self, kind: Kind[T], item: str) -> T:
        key = kind.key(item)
        if key not in self._decoded:
            found = self._before.value(kind.name, item, kind.result_type)
            self._decoded[key] = load_result(self._ledger, kind, item) if found is None else found
        result: T = self._decoded[key]
        return result

    def values(self, kind: Kind[T], items: Iterable[str]) -> dict[str, T]:
        known = self._before.column(kind.name, kind.result_type).values
        known = known | {item: self._decoded[kind.key(item)] for item in self.ran(kind)}
        return {item: known[item] if item in known else self.value(kind, item) for item in items}

    def ran(self, kind: Kind[Any]) -> set[str]:
        """The items whose targets were made in this build, changed or not."""
        prefix = kind.key("")
        return {key[len(prefix) :] for key in self.results if key.startswith(prefix)}

    def all_changed(self, kind: Kind[Any]) -> set[str]:
        return {item for item in self.ran(kind) if self.changed(kind, item)}

    def readers(self, kind: Kind[Any], items: Sequence[str]) -> set[str]:
        """Those of a kind that were last made from something of these items'."""
        return self._before.readers(kind.name, items)

    def has_usable_result(self, kind: Kind[Any], item: str) -> bool:
        """Whether this code made the stored result, and no new one is demanded."""
        key = kind.key(item)
        trace = self._before.trace(key)
        return trace is not None and not self._demand_on(key) and is_by_this_code(trace)

    def changed(self, kind: Kind[Any], item: str) -> bool:
        return self._has_changed(kind.key(item))

    def was_built(self, kind: Kind[Any], item: str) -> bool:
        return self._before.digest(kind.key(item)) is not None

    def checkpoint(self) -> Callable[[], None]:
        """Returns the way back to here: all that ran since is as if it had not."""
        tables: tuple[dict[str, Any], ...] = self.traces, self.results, self._decoded, self._demands
        copies = [dict(table) for table in tables]

        def rewind() -> None:
            for table, copy in zip(tables, copies, strict=True):
                table.clear()
                table.update(copy)

        return rewind

    def published(self, kind: Kind[T], item: str) -> T | None:
        """None also if it cannot be read."""
        found: T | None = self._before.value(kind.name, item, kind.result_type)
        return published_result(self._ledger, kind, item) if found is None else found

    def previous(self, kind: Kind[T], item: str) -> T | None:
        """As `published`, for whoever must know what has changed: a damaged one is an error."""
        found = self.published(kind, item)
        if found is None and self.was_built(kind, item):
            return load_result(self._ledger, kind, item)
        return found

    def commit(self) -> None:
        ledger = self._ledger
        if self._trusts_traces:
            others = ledger.traces.keys_outside(f"{kind}:" for kind in self._carried)
            self._dropped = [key for key in others if key not in self.traces]
        self._dropped += [f"{k}:{item}" for k, (_, gone) in self._carried.items() for item in gone]
        ledger.traces.delete(self._dropped)
        ledger.results.delete(self._dropped)
        # In the order of the keys, so that a kind lies together in the file.
        ledger.traces.put({key: self.traces[key] for key in sorted(self.results)})
        ledger.results.put(dict(sorted(self.results.items())))

    def move_on(self) -> None:
        """After the commit: brings the `columns` up to date."""
        made = {key: (self.traces[key].digest, self._decoded[key]) for key in self.results}
        self._before.move_on(self._dropped, made)

    def _carries(self, key: str) -> bool:
        kind, _, item = key.partition(":")
        return kind in self._carried and item in self._carried[kind][0]

    def _digest(self, key: str) -> str:
        if key in self.traces:
            return self.traces[key].digest
        digest = self._before.digest(key) if self._carries(key) else None
        if digest is None:
            raise KeyError(key)
        return digest

    def _demand_on(self, key: str) -> str:
        return self._demands.get(key, self._demand_on_all)

    def _has_changed(self, key: str) -> bool:
        return key in self.results and self._before.digest(key) != self.traces[key].digest

    def _causes_of(self, key: str) -> tuple[str, ...] | None:
        return self.traces[key].causes if self._has_changed(key) else None

    def _is_removed(self, key: str) -> bool:
        return self._before.digest(key) is not None and self.trace(key) is None
