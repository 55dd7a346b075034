"""The traces and the edges between them: those in the ledger, with one build's laid over them.

An edge leads from a key to a target whose trace has that key among its inputs. Besides the key of
a target or an input, that may be `name/all:` for all of its kind, or `name/find:key` for the
entries of an index. Under `name/has:key`, an item of an index names each of its keys.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from wiki_build.store.ledger import Ledger
from wiki_build.store.records import Trace

# The row of the results that has a `_Summary`.
_SUMMARY = ":summary"
_AT_ONCE = 1000
encode = msgspec.json.Encoder(order="deterministic").encode


class RuleState(Struct):
    version: str
    # The inputs and rules that any of its targets has read.
    reads: set[str]


class _Summary(Struct):
    # By this a missing trace is noticed.
    count: int
    rules: dict[str, RuleState]


class Graph:
    def __init__(self, ledger: Ledger | None) -> None:
        """Without a ledger, nothing was built before."""
        self.ledger = ledger
        self._count = ledger.traces.count() if ledger else 0
        self.is_blank = not self._count
        summary = _summary_in(ledger) if ledger else None
        # Or else the traces say only what came out, and everything must run again.
        self._has_edges = summary is not None and summary.count == self._count
        self.rules = summary.rules if summary and self._has_edges else {}
        # What this build has made or dropped, and what the ledger has for those keys.
        self.new: dict[str, Trace | None] = {}
        self.results: dict[str, object] = {}
        self._stored: dict[str, Trace | None] = {}
        self._new_edges: dict[str, list[str]] = defaultdict(list)
        self._is_committed = False

    def stored(self, key: str) -> Trace | None:
        if self.ledger is None or self.is_blank:
            return None
        if key not in self._stored:
            trace = self.ledger.traces.get(key)
            self._stored[key] = trace if self._has_edges else trace and replace(trace, inputs={})
        return self._stored[key]

    def trace(self, key: str) -> Trace | None:
        return self.new[key] if key in self.new else self.stored(key)

    def put(self, key: str, trace: Trace | None, result: object = None) -> None:
        before = self.trace(key)
        known = before.inputs if before else {}
        for read in trace.inputs if trace else ():
            if read not in known:
                self._new_edges[read].append(key)
        self.results.pop(key, None)
        if trace is self.stored(key):
            self.new.pop(key, None)
            return
        self.new[key] = trace
        if result is not None:
            self.results[key] = result

    def readers(self, key: str) -> list[str]:
        """Some may have stopped reading it in this build."""
        return self.stored_readers(key) + self._new_edges.get(key, [])

    def stored_readers(self, key: str) -> list[str]:
        return self.ledger.edges.readers(key) if self.ledger and self._has_edges else []

    def stored_keys(self, prefix: str) -> list[str]:
        """The rest of each key that begins so, and that a stored trace names."""
        return self.ledger.edges.read_under(prefix) if self.ledger and self._has_edges else []

    def commit(self, names: Iterable[str]) -> None:
        """Within a transaction. The traces of kinds that have no name here are dropped."""
        ledger = self.ledger
        assert ledger
        self.new |= dict.fromkeys(ledger.traces.keys_outside(f"{name}:" for name in names))
        if not self._has_edges:
            ledger.edges.clear()
        ledger.edges.delete(self._lost_edges())
        # In the order of the keys, so that a kind lies together in the file.
        ledger.edges.add(
            (read, reader)
            for read in sorted(self._new_edges)
            for reader in self._new_edges[read]
            if (trace := self.trace(reader)) and read in trace.inputs
        )
        self._count += sum(bool(self.new[key]) - bool(self.stored(key)) for key in self.new)
        ledger.traces.delete(key for key, trace in self.new.items() if trace is None)
        ledger.traces.put({key: trace for key, trace in sorted(self.new.items()) if trace})
        ledger.results.delete([key for key in self.new.keys() - self.results if self.stored(key)])
        # Encoded only now, and in parts, since together they would take much memory.
        keys = sorted(self.results)
        for start in range(0, len(keys), _AT_ONCE):
            ledger.results.put({k: encode(self.results[k]) for k in keys[start : start + _AT_ONCE]})
        ledger.results.put({_SUMMARY: encode(_Summary(self._count, self.rules))})
        self._has_edges, self._is_committed, self.is_blank = True, True, False

    def clear(self) -> bool:
        """Lets go of this build's part. True if the ledger has the same, but for the reasons."""
        is_same = self._is_committed or all(
            is_alike(t, self.stored(k)) for k, t in self.new.items()
        )
        self.new, self.results, self._stored, self._is_committed = {}, {}, {}, False
        self._new_edges.clear()
        return is_same

    def is_as_stored(self, ledger: Ledger) -> bool:
        return _summary_in(ledger) == _Summary(self._count, self.rules)

    def _lost_edges(self) -> Iterator[tuple[str, str]]:
        for key, trace in self.new.items():
            if before := self.stored(key):
                kept: Mapping[str, str] = trace.inputs if trace else {}
                yield from ((read, key) for read in before.inputs if read not in kept)


def is_alike(one: Trace | None, other: Trace | None) -> bool:
    return (one and (one.inputs, one.digest)) == (other and (other.inputs, other.digest))


def drop_traces(ledger: Ledger, kept: Collection[str] = ()) -> None:
    """All must then be derived again. The results of the `kept` targets can still be read."""
    traces = {key: trace for key in kept if (trace := ledger.traces.get(key))}
    ledger.edges.clear()
    ledger.traces.delete(ledger.traces.keys())
    ledger.results.delete(set(ledger.results.keys()) - traces.keys())
    ledger.traces.put({k: Trace({}, t.digest, "", (), t.generation) for k, t in traces.items()})


def _summary_in(ledger: Ledger) -> _Summary | None:
    try:
        return msgspec.json.decode(ledger.results.get(_SUMMARY) or b"", type=_Summary)
    except msgspec.DecodeError:
        return None
