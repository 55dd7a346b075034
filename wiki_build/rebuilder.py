"""Deciding what is stale, and remembering why.

A target is fresh while the hashes of its inputs equal those in its trace. Its readers name its
output's hash among their inputs, so a result that comes out the same stops a change there.
Targets that no change can reach are carried over unseen. Nothing reaches the ledger before
`commit`.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from wiki_build.errors import WikiError
from wiki_build.hashing import code_version, digest_bytes
from wiki_build.ledger.columns import Column
from wiki_build.ledger.records import Trace
from wiki_build.ledger.store import Ledger
from wiki_build.ledger.targets import StoredTargets

T = TypeVar("T")
Inputs = Mapping[str, str]
CODE_INPUT = "the code of wiki-build"
_MOST_NAMED = 3
# Traces hold dozens of hashes each; 96 bits of one are plenty to tell that it changed.
_HASH_LENGTH = 24


@dataclass(frozen=True)
class Kind(Generic[T]):
    """A family of targets, one per source or page, with the type of their results."""

    name: str
    result_type: type[T]

    def key(self, item: str) -> str:
        return f"{self.name}:{item}"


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
        key, now = kind.key(item), _with_recipe(inputs)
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
        now = _with_recipe(inputs)
        reason, causes = self._explain(key, now)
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
        if trace is None or self._demand_on(key):
            return False
        return trace.inputs[CODE_INPUT] == code_version()[:_HASH_LENGTH]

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
        """The last build's result, if it can be read."""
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

    def _explain(self, key: str, now: Inputs) -> tuple[str, tuple[str, ...]]:
        """The direct reason for a run, and the changes outside the build that led to it."""
        trace = self._before.trace(key)
        if trace is None:
            return "it had not been built before", self._first_cause(key, now)
        old = trace.inputs
        # Comparing both sets of names also catches inputs that came or went.
        changed = [name for name in {**now, **old} if old.get(name) != now.get(name)]
        direct: list[str] = []
        upstream: list[str] = []
        outside: list[str] = []
        for name in changed:
            verb = "changed" if name in old and name in now else "is new" if name in now else "went"
            direct.append(f"{self._describe(name)} {verb}")
            if self._has_changed(name):
                upstream += self.traces[name].causes
            elif name not in now and self._before.digest(name) and not self.trace(name):
                upstream.append(f"{self._describe('item:' + name.partition(':')[2])} was removed")
            elif verb == "changed":
                outside.append(direct[-1])
        if demand := self._demand_on(key):
            direct, upstream = [demand, *direct], [demand, *upstream]
        # An input that only came or went is a consequence, unless there is no other cause.
        causes = tuple(dict.fromkeys(upstream or outside or direct))
        return _listed(direct), causes[:_MOST_NAMED]

    def _first_cause(self, key: str, now: Inputs) -> tuple[str, ...]:
        """Every input is new to a new target; the first is where it came from."""
        if demand := self._demand_on(key):
            return (demand,)
        for name in now:
            if self._has_changed(name) and self.traces[name].causes:
                return self.traces[name].causes[:1]
        first = next(iter(now))
        return () if first == CODE_INPUT else (f"{self._describe(first)} is new",)


def load_result(ledger: Ledger, kind: Kind[T], item: str) -> T:
    key = kind.key(item)
    stored, trace = ledger.results.get(key), ledger.traces.get(key)
    try:
        if stored is not None and trace is not None and digest_bytes(stored) == trace.digest:
            return msgspec.json.decode(stored, type=kind.result_type)
        cause = "is damaged"
    except msgspec.ValidationError:
        cause = "is from another release"
    raise WikiError(
        f"The ledger's result for {key} {cause}. Run `wiki build --force` to derive it again."
    )


def published_result(ledger: Ledger, kind: Kind[T], item: str) -> T | None:
    """The last build's result, if it can be read."""
    try:
        return load_result(ledger, kind, item)
    except WikiError:
        return None


def state_of_traces(ledger: Ledger) -> tuple[str, int]:
    """While this is as the last build left it, no trace is outdated, and none was deleted."""
    return code_version(), ledger.traces.count()


def as_outdated(trace: Trace) -> Trace:
    """Its result can still be read, but it says nothing of its inputs, and must run again."""
    return Trace({CODE_INPUT: ""}, trace.digest, "", (), trace.generation)


def _with_recipe(inputs: Inputs) -> dict[str, str]:
    everything = {**inputs, CODE_INPUT: code_version()}
    return {name: digest[:_HASH_LENGTH] for name, digest in everything.items()}


def _listed(phrases: list[str]) -> str:
    rest = len(phrases) - _MOST_NAMED
    return "; ".join(phrases[:_MOST_NAMED]) + (f"; and {rest} more" if rest > 0 else "")
