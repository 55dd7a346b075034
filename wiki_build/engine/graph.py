"""The traces and the edges between them: those in the ledger, with one build's laid over them.

An edge leads from a key to a target whose trace has that key among its inputs. Besides the key of
a target or an input, that may be `name/all:` for all of its kind, or `name/find:key` for the
entries of an index. Under `name/has:key`, an item of an index names each of its keys.

The ledger has fewer edges than that. All that a target reads of one item shares an edge from that
item, and none is stored for its own. So those edges only say whose traces to look at.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Set
from functools import cache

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
    traces: int
    rules: dict[str, RuleState]


class Graph:
    def __init__(self, ledger: Ledger | None) -> None:
        """Without a ledger, nothing was built before."""
        self.ledger = ledger
        self._count = ledger.traces.count() if ledger else 0
        self.is_blank = not self._count
        summary = _summary_in(ledger) if ledger else None
        # Or else the traces say only what came out, and everything must run again.
        self._has_edges = summary is not None and summary.traces == self._count
        self.rules = summary.rules if summary and self._has_edges else {}
        # What this build has made or dropped, and what the ledger has for those keys.
        self.new: dict[str, Trace | None] = {}
        self.results: dict[str, object] = {}
        self._stored: dict[str, Trace | None] = {}
        self._new_edges: dict[str, list[str]] = defaultdict(list)
        # Most builds never ask for most new edges. So these targets' are yet to be noted: each with
        # the trace that it had before, and the kinds that they may have read.
        self._unnoted: dict[str, Trace | None] = {}
        self._unnoted_kinds: set[str] = set()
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
        if trace and trace.inputs:
            self._unnoted.setdefault(key, self.trace(key))
            self._unnoted_kinds |= self.rules[key.partition(":")[0]].reads
        self.results.pop(key, None)
        if trace is self.stored(key):
            self.new.pop(key, None)
            return
        self.new[key] = trace
        if result is not None:
            self.results[key] = result

    def readers(self, key: str) -> list[str]:
        """Some may have stopped reading it in this build."""
        if key.partition(":")[0].partition("/")[0] in self._unnoted_kinds:
            for reader, before in self._unnoted.items():
                for read in _reads(self.trace(reader)) - _reads(before):
                    self._new_edges[read].append(reader)
            self._unnoted, self._unnoted_kinds = {}, set()
        return self.stored_readers(key) + self._new_edges.get(key, [])

    def stored_readers(self, key: str) -> list[str]:
        if not (self.ledger and self._has_edges):
            return []
        found = self.ledger.edges.readers(start := _start_of(key))
        if start == key:
            return found
        kind = key.partition(":")[0]
        names = [name for name, state in self.rules.items() if kind in state.reads]
        found = [reader for reader in found if reader.partition(":")[0] in names]
        found += [name + start for name in names]
        return [each for each in found if key in _reads(self.stored(each))]

    def stored_keys(self, prefix: str) -> list[str]:
        """The rest of each key that begins so, and that a stored trace names."""
        return self.ledger.edges.read_under(prefix) if self.ledger and self._has_edges else []

    def commit(self, names: Iterable[str]) -> None:
        """Within a transaction. The traces of kinds that have no name here are dropped."""
        ledger = self.ledger
        assert ledger
        self.new |= dict.fromkeys(ledger.traces.keys_outside(f"{name}:" for name in names))
        self._commit_edges(ledger)
        self._count += sum(bool(self.new[key]) - bool(self.stored(key)) for key in self.new)
        ledger.traces.delete(key for key, trace in self.new.items() if trace is None)
        # In the order of the keys, so that a kind lies together in the file.
        ledger.traces.put({key: trace for key in sorted(self.new) if (trace := self.new[key])})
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
        self._new_edges, self._unnoted, self._unnoted_kinds = defaultdict(list), {}, set()
        return is_same

    def is_as_stored(self, ledger: Ledger) -> bool:
        return _summary_in(ledger) == _Summary(self._count, self.rules)

    def _commit_edges(self, ledger: Ledger) -> None:
        if not self._has_edges:
            ledger.edges.clear()
        lost: list[tuple[str, str]] = []
        added: dict[str, list[str]] = defaultdict(list)
        start_of = cache(_start_of)
        for key in sorted(self.new):
            own = key[key.index(":") :]
            starts = set(map(start_of, _reads(self.new[key]))) - {own}
            if before := self.stored(key):
                old = set(map(start_of, before.inputs)) - {own}
                lost += ((start, key) for start in old - starts)
                starts -= old
            for start in starts:
                added[start].append(key)
        ledger.edges.delete(lost)
        ledger.edges.add((start, key) for start in sorted(added) for key in added[start])


def _reads(trace: Trace | None) -> Set[str]:
    return trace.inputs.keys() if trace else set()


def _start_of(read: str) -> str:
    """Where the stored edge for it starts: at `:item`, if it names an item."""
    kind, _, item = read.partition(":")
    return f":{item}" if item and "/" not in kind else read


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
