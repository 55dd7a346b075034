"""Deciding what is stale, and remembering why.

A target is fresh while the hashes of its inputs equal those in its trace. Its readers name its
output's hash among their inputs, so a result that comes out the same stops a change there.
Nothing reaches the ledger before `commit`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from wiki_build.errors import WikiError
from wiki_build.hashing import code_version, digest_bytes
from wiki_build.ledger.records import Trace
from wiki_build.ledger.store import Ledger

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
        self, ledger: Ledger, describe: Callable[[str], str], *, trust_traces: bool = True
    ) -> None:
        self._ledger = ledger
        self._describe = describe
        self._generation = ledger.published().number + 1
        self._before = ledger.traces.all() if trust_traces else {}
        self._demands: dict[str, str] = {}
        self._demand_on_all = ""
        self._decoded: dict[str, Any] = {}
        # The targets that this build needed, and the results of those that ran.
        self.traces: dict[str, Trace] = {}
        self.results: dict[str, bytes] = {}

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
        trace = self._before.get(key)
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

    def input(self, kind: Kind[Any], item: str) -> dict[str, str]:
        """A target, as an input of another."""
        key = kind.key(item)
        return {key: self.traces[key].digest}

    def value(self, kind: Kind[T], item: str) -> T:
        key = kind.key(item)
        if key not in self._decoded:
            self._decoded[key] = load_result(self._ledger, kind, item, self._before.get(key))
        result: T = self._decoded[key]
        return result

    def has_usable_result(self, kind: Kind[Any], item: str) -> bool:
        """Whether this code made the stored result, and no new one is demanded."""
        key = kind.key(item)
        trace = self._before.get(key)
        if trace is None or self._demand_on(key):
            return False
        return trace.inputs[CODE_INPUT] == code_version()[:_HASH_LENGTH]

    def changed(self, kind: Kind[Any], item: str) -> bool:
        return self._has_changed(kind.key(item))

    def was_built(self, kind: Kind[Any], item: str) -> bool:
        return kind.key(item) in self._before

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
        return published_result(self._ledger, kind, item)

    def commit(self) -> None:
        self._ledger.traces.replace(self._before, self.traces)
        self._ledger.results.delete(self._before.keys() - self.traces.keys())
        self._ledger.results.put(self.results)

    def _demand_on(self, key: str) -> str:
        return self._demands.get(key, self._demand_on_all)

    def _has_changed(self, key: str) -> bool:
        return key not in self._before or self._before[key].digest != self.traces[key].digest

    def _explain(self, key: str, now: Inputs) -> tuple[str, tuple[str, ...]]:
        """The direct reason for a run, and the changes outside the build that led to it."""
        trace = self._before.get(key)
        old = trace.inputs if trace else {CODE_INPUT: now[CODE_INPUT]}
        # Comparing both sets of names also catches inputs that came or went.
        changed = [name for name in {**now, **old} if old.get(name) != now.get(name)]
        direct: list[str] = []
        upstream: list[str] = []
        outside: list[str] = []
        for name in changed:
            verb = "changed" if name in old and name in now else "is new" if name in now else "went"
            direct.append(f"{self._describe(name)} {verb}")
            if name in self.results and self._has_changed(name):
                upstream += self.traces[name].causes
            elif name in self._before and name not in self.traces:
                upstream.append(f"{self._describe('item:' + name.partition(':')[2])} was removed")
            elif verb == "changed":
                outside.append(direct[-1])
        if demand := self._demand_on(key):
            direct, upstream = [demand, *direct], [demand, *upstream]
        # An input that only came or went is a consequence, unless there is no other cause.
        causes = tuple(dict.fromkeys(upstream or outside or direct))
        if trace is None:
            # Every input is new to a new target; the first is where it came from.
            return "it had not been built before", causes[:1]
        return _listed(direct), causes[:_MOST_NAMED]


def load_result(ledger: Ledger, kind: Kind[T], item: str, trace: Trace | None = None) -> T:
    key = kind.key(item)
    stored, trace = ledger.results.get(key), trace or ledger.traces.get(key)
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


def as_outdated(trace: Trace) -> Trace:
    """Its result can still be read, but it says nothing of its inputs, and must run again."""
    return Trace({CODE_INPUT: ""}, trace.digest, "", (), trace.generation)


def _with_recipe(inputs: Inputs) -> dict[str, str]:
    everything = {**inputs, CODE_INPUT: code_version()}
    return {name: digest[:_HASH_LENGTH] for name, digest in everything.items()}


def _listed(phrases: list[str]) -> str:
    rest = len(phrases) - _MOST_NAMED
    return "; ".join(phrases[:_MOST_NAMED]) + (f"; and {rest} more" if rest > 0 else "")
