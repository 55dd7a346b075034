"""Evaluating rules, and again only where something that they read has changed.

A change marks its direct readers dirty. Before a rule is read, all that it reads is brought up to
date, and then its own dirty targets run. One that comes out the same marks nothing. No rule may
read itself, directly or not. Nothing reaches the ledger before `commit`.
"""

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from wiki_build.engine.graph import Graph, RuleState, encode, is_alike
from wiki_build.engine.results import decoded, published_result, read_column
from wiki_build.engine.rules import NEW_CODE, Explainer, Input, Kind, Rule, RuleSet
from wiki_build.hashing import digest_bytes
from wiki_build.store.ledger import Ledger
from wiki_build.store.records import Trace

T = TypeVar("T")
# Is given a rule and the items that it is about to run for, and yields those.
Tracker = Callable[[Rule[Any], list[str]], Iterable[str]]

# A hash in a trace is only ever compared with the next one of the same key.
_HASH_LENGTH = 12


@dataclass(slots=True)
class _Table:
    """What is known of one input or rule. An item that is absent or None has the hash ""."""

    kind: Kind[Any]
    # By item, so that all traces share one string for each.
    keys: dict[str, str] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    # Whether those two are complete; and then their hash, once someone has needed it.
    is_whole: bool = False
    whole_digest: str = ""
    # The revision at which it was up to date, and how often it has changed.
    revision: int = -1
    changes: int = 0
    # Of an input: what it was last provided with.
    stamp: object = None
    # The items to run, each with the reason if that is no change in what it reads; or all, and why.
    dirty: dict[str, str] = field(default_factory=dict)
    all_dirty: str = ""
    # What has changed in that which it searches through.
    unsearched: set[str] = field(default_factory=set)
    # Of an index, by key: its items, and their entries with a hash.
    holders: dict[str, set[str]] = field(default_factory=dict)
    found: dict[str, tuple[dict[str, Any], str]] = field(default_factory=dict)
    # The items that this build has made or dropped.
    touched: set[str] = field(default_factory=set)

    def key(self, item: str) -> str:
        return self.keys.get(item) or self.keys.setdefault(item, self.kind.key(item))


class Database:
    def __init__(self, rules: RuleSet, ledger: Ledger, *, is_trusting: bool = True) -> None:
        """Unless it `is_trusting`, it derives everything again, and cannot commit."""
        self.rules = rules
        self._graph = Graph(ledger if is_trusting else None)
        self._tables = {name: _Table(kind) for name, kind in (rules.inputs | rules.rules).items()}
        self._revision = self._began = 0
        self._reads: dict[str, str] | None = None
        self._updating: list[str] = []
        # By name: the rules that are over it, and those that search through it.
        self._over: dict[str, list[_Table]] = {name: [] for name in self._tables}
        self._searchers: dict[str, list[_Table]] = {name: [] for name in self._tables}
        for name, rule in rules.rules.items():
            table, state = self._tables[name], self._graph.rules.get(name)
            if state is None or state.version != rule.version:
                self._graph.rules[name] = RuleState(rule.version, set())
                table.all_dirty = NEW_CODE
            if not isinstance(rule.over, tuple):
                self._over[rule.over.name].append(table)
            for kind in rule.search.through if rule.search else ():
                self._searchers[kind.name].append(table)
        self.begin(ledger)

    def begin(
        self,
        ledger: Ledger,
        name_of: Callable[[str], str] = str,
        track: Tracker = lambda _, items: items,
    ) -> None:
        """A build, which must provide every input anew. `name_of` gives an item's, for reasons."""
        self._ledger, self._track = ledger, track
        self._graph.ledger = self._graph.ledger and ledger
        self._explainer = Explainer(self.rules, name_of)
        self._generation = ledger.published().number + 1
        self._revision = self._began = self._revision + 1
        self.runs = 0

    def provide(self, source: Input[T], values: Mapping[str, T], stamp: object = None) -> None:
        """All of an input's values, which must not be changed afterwards.

        A caller who can tell that they are those of last time gives an equal `stamp`.
        """
        table, version = self._tables[source.name], source.version
        last, table.stamp, table.revision = table.stamp, stamp, self._revision
        if stamp is not None and stamp == last:
            return
        self._load(table)
        known, table.values = table.values.get, dict(values)
        differing = [k for k, v in values.items() if known(k) is not v and known(k) != v]
        for item in (*differing, *(table.digests.keys() - values.keys())):
            digest = ""
            if item in values:
                digest = _hash(encode(version(values[item]) if version else values[item]))
            if digest != table.digests.get(item, ""):
                self._revision += 1
                self._set_input(table, item, digest)
        table.revision = self._revision

    def demand(self, rule: Rule[Any], item: str, reason: str = "") -> None:
        """Makes a target run, although what it reads may be unchanged."""
        self._tables[rule.name].dirty[item] = reason
        self._revision += 1

    def demand_all(self, reason: str) -> None:
        for name in self.rules.rules:
            self._tables[name].all_dirty = reason
        self._revision += 1

    def get(self, kind: Kind[T], item: str = "") -> T:
        value = self.maybe(kind, item)
        if value is None and not self._exists(kind, item):
            raise KeyError(f"{kind.name}:{item}")
        return value  # type: ignore[return-value]

    def maybe(self, kind: Kind[T], item: str = "") -> T | None:
        """None if there is no such item, which is then a dependency too."""
        table = self._current(kind)
        value: T | None = table.values.get(item)
        if value is None and not table.is_whole:
            value = self._value(table, item)
        if self._reads is not None:
            self._reads[table.key(item)] = table.digests.get(item, "")
        return value

    def all(self, kind: Kind[T | None]) -> Mapping[str, T]:
        """By item, in no set order, and without those that are None."""
        table = self._current(kind)
        self._load(table)
        if self._reads is not None:
            table.whole_digest = table.whole_digest or _hash(encode(table.digests))
            self._reads[f"{kind.name}/all:"] = table.whole_digest
        return table.values

    def find(self, index: Rule[dict[str, T]], key: str) -> Mapping[str, T]:
        """The entries that items have filed under a key, in the order of the items."""
        table = self._current(index)
        if key not in table.found:
            holders = self._holders(table, key)
            items = sorted(holders) if len(holders) <= (index.most or 0) else ()
            entries = {item: self._value(table, item)[key] for item in items}
            table.found[key] = entries, _hash(encode(entries)) if entries else ""
        entries, digest = table.found[key]
        if self._reads is not None:
            self._reads[sys.intern(f"{index.name}/find:{key}")] = digest
        return entries

    def entry(self, index: Rule[dict[str, T]], key: str) -> T | None:
        """The same, in an index that is made once for all."""
        return self.find(index, key).get("")

    def peek(self, kind: Kind[T], item: str = "") -> T:
        """Without depending on it: for a rule's `search`, and for a store that only grows."""
        value: T = self._value(self._current(kind), item)
        return value

    def as_it_stands(self, kind: Kind[T]) -> Mapping[str, T]:
        """All its values, whether or not they are up to date."""
        self._load(table := self._tables[kind.name])
        return table.values

    def published(self, rule: Rule[T], item: str) -> T | None:
        """The last generation's result, if it can be read. Nothing depends on it."""
        return published_result(self._ledger, rule, item)

    def update(self, *rules: Rule[Any]) -> None:
        """Those, or all."""
        for rule in rules or self.rules.rules.values():
            self._current(rule)

    def changes(self, rule: Rule[Any]) -> int:
        """A number that grows whenever one of its results changes."""
        return self._current(rule).changes

    def ran(self, rule: Rule[Any]) -> dict[str, Trace]:
        """The targets that this build made, changed or not."""
        new, touched = self._graph.new, self._current(rule).touched
        return {item: trace for item in touched if (trace := new.get(rule.key(item)))}

    def changed(self, rule: Rule[Any]) -> set[str]:
        """Those of them that are new or differ from the last generation's."""
        stored = (
            (item, self._graph.stored(rule.key(item)), t) for item, t in self.ran(rule).items()
        )
        return {item for item, old, new in stored if old is None or old.digest != new.digest}

    def trace(self, rule: Rule[Any], item: str) -> Trace | None:
        self._current(rule)
        return self._graph.trace(rule.key(item))

    def encoded(self, rule: Rule[Any], item: str) -> bytes | None:
        """As it would be stored, for a target that ran."""
        result = self._graph.results.get(rule.key(item))
        return None if result is None else encode(result)

    def commit(self) -> None:
        """Within a transaction."""
        self.update()
        self._graph.commit(self._tables)

    def end(self) -> bool:
        """Lets go of what only this build needed. True if another can begin on what is left."""
        for table in self._tables.values():
            table.touched, table.keys, kind = set(), {}, table.kind
            if isinstance(kind, Rule) and not table.is_whole and kind.keeps != "nothing":
                table.values, table.digests, table.found, table.holders = {}, {}, {}, {}
        return self._graph.clear()

    def is_of(self, ledger: Ledger) -> bool:
        return self._graph.is_as_stored(ledger)

    def _current(self, kind: Kind[Any]) -> _Table:
        table = self._tables[kind.name]
        if table.revision != self._revision:
            if isinstance(kind, Rule):
                self._update(kind, table)
            elif table.revision < self._began:
                raise RuntimeError(f"the input {kind.name} is read before it is provided")
        if self._reads is not None:
            self._graph.rules[self._updating[-1]].reads.add(kind.name)
        return table

    def _update(self, rule: Rule[Any], table: _Table) -> None:
        if rule.name in self._updating:
            raise RuntimeError(f"rules read each other: {' → '.join((*self._updating, rule.name))}")
        outer, self._reads = self._reads, None
        self._updating.append(rule.name)
        try:
            upstream = [self._tables[name].kind for name in self._graph.rules[rule.name].reads]
            upstream += [] if isinstance(rule.over, tuple) else [rule.over]
            for kind in (*upstream, *(rule.search.through if rule.search else ())):
                self._current(kind)
            self._mark_searched_and_all(rule, table)
            while table.dirty:
                for item in self._track(rule, list(table.dirty)):
                    self._run(rule, table, item, table.dirty.pop(item))
            # An emptied dict keeps its size.
            table.revision, table.dirty = self._revision, {}
        finally:
            self._reads = outer
            self._updating.pop()

    def _mark_searched_and_all(self, rule: Rule[Any], table: _Table) -> None:
        if table.all_dirty:
            ledger = self._graph.ledger
            keys = ledger.traces.keys(rule.key("")) if ledger else ()
            reason = "" if self._graph.is_blank else table.all_dirty
            items = (*self._items(rule.over), *(key.partition(":")[2] for key in keys))
            table.dirty |= dict.fromkeys(items, reason)
        elif rule.search and table.unsearched:
            for item, reason in list(rule.search.reaches(self, table.unsearched)):
                table.dirty.setdefault(item, reason)
        table.all_dirty, table.unsearched = "", set()

    def _run(self, rule: Rule[Any], table: _Table, item: str, demand: str) -> None:
        key, graph, explainer = table.key(item), self._graph, self._explainer
        before, stored = graph.trace(key), graph.stored(key)
        trace = value = None
        if not self._exists(rule, item):
            causes: tuple[str, ...] = (f"{explainer.name_of(item)} was removed",)
        else:
            self.runs += 1
            value, reads = self._call(rule, item)
            if rule.most is not None:
                reads |= {f"{rule.name}/has:{k}": _hash(encode(v)) for k, v in value.items()}
            result = None if value is None else encode(reads if rule.keeps == "nothing" else value)
            digest = digest_bytes(result) if result else ""
            reason, causes = explainer.why(stored.inputs if stored else None, reads, demand)
            # What ran earlier in this build may have come back to what it was.
            if stored and not demand and (stored.inputs, stored.digest) == (reads, digest):
                trace = stored
            else:
                why = (reason, causes) if rule.description else ("", ())
                trace = Trace(reads, digest, *why, self._generation)
        graph.put(key, trace, value if rule.keeps == "result" else None)
        table.touched.add(item)
        _store(table, item, trace.digest if trace else "", value)
        if (before.digest if before else "") != (trace.digest if trace else ""):
            self._note_change(table, item, causes)
            if rule.most is None:
                self._announce(rule, item, has_come_or_gone=False)
        if rule.most is not None:
            self._refile(rule, table, item, before, trace, causes)

    def _call(self, rule: Rule[Any], item: str) -> tuple[Any, dict[str, str]]:
        reads: dict[str, str] = {}
        outer, self._reads = self._reads, reads
        self._updating.append(rule.name)
        try:
            return rule.function(self, item), reads
        finally:
            self._reads = outer
            self._updating.pop()

    def _set_input(self, table: _Table, item: str, digest: str) -> None:
        source, key = table.kind, table.key(item)
        assert isinstance(source, Input)
        was_there, stored = item in table.digests, self._graph.stored(key)
        trace = Trace({}, digest, "", (), self._generation) if digest else None
        self._graph.put(key, stored if is_alike(stored, trace) else trace)
        _store(table, item, digest, table.values.get(item))
        cause = self._explainer.change(key, stored.digest if stored else None, digest)
        self._note_change(table, item, () if source.is_consequence else (cause,))
        self._announce(source, item, has_come_or_gone=was_there != bool(digest))

    def _note_change(self, table: _Table, item: str, causes: tuple[str, ...]) -> None:
        table.changes += 1
        # Its readers are dirty already, unless someone has read it since the last change.
        if table.whole_digest or f"{table.kind.name}/all:" not in self._explainer.causes:
            self._mark_readers(f"{table.kind.name}/all:", causes)
        table.whole_digest = ""
        self._mark_readers(table.key(item), causes)

    def _mark_readers(self, key: str, causes: tuple[str, ...]) -> None:
        self._explainer.causes[key] = causes
        for reader in self._graph.readers(key):
            name, _, item = reader.partition(":")
            if name in self._tables:
                self._tables[name].dirty.setdefault(item, "")

    def _announce(self, kind: Kind[Any], item: str, *, has_come_or_gone: bool) -> None:
        for table in self._searchers[kind.name]:
            table.unsearched.add(item)
        for table in self._over[kind.name] if has_come_or_gone else ():
            table.dirty.setdefault(item, "")

    def _refile(
        self,
        index: Rule[Any],
        table: _Table,
        item: str,
        before: Trace | None,
        now: Trace | None,
        causes: tuple[str, ...],
    ) -> None:
        prefix = f"{index.name}/has:"
        old, new = (before.inputs if before else {}), (now.inputs if now else {})
        for edge in {edge for edge, _ in old.items() ^ new.items() if edge.startswith(prefix)}:
            holders = self._holders(table, key := edge.removeprefix(prefix))
            count = len(holders)
            (holders.add if edge in new else holders.discard)(item)
            if min(count, len(holders)) <= (index.most or 0):
                table.found.pop(key, None)
                self._mark_readers(f"{index.name}/find:{key}", causes)
                self._announce(index, key, has_come_or_gone=not (count and holders))

    def _holders(self, table: _Table, key: str) -> set[str]:
        if key not in table.holders:
            stored = self._graph.stored_readers(f"{table.kind.name}/has:{key}")
            table.holders[key] = {reader.partition(":")[2] for reader in stored}
        return table.holders[key]

    def _exists(self, kind: Kind[Any], item: str) -> bool:
        over = kind.over if isinstance(kind, Rule) else kind
        if isinstance(over, tuple):
            return item in over
        table = self._tables[over.name]
        return (
            item in table.digests if isinstance(over, Input) else bool(self._holders(table, item))
        )

    def _items(self, over: Kind[Any] | tuple[str, ...]) -> Iterable[str]:
        if isinstance(over, tuple):
            return over
        table = self._tables[over.name]
        if isinstance(over, Input):
            return table.values
        return {*self._graph.stored_keys(f"{over.name}/has:"), *table.holders}

    def _value(self, table: _Table, item: str) -> Any:
        value, rule = table.values.get(item), table.kind
        if value is not None or table.is_whole or not isinstance(rule, Rule):
            return value
        trace = self._graph.trace(rule.key(item))
        if trace is None or not trace.digest:
            return None
        if rule.keeps != "result":
            value = self._call(rule, item)[0]
        elif (value := decoded(rule, self._ledger.results.get(rule.key(item)), trace)) is None:
            self._run(rule, table, item, "its stored result was damaged")
            return table.values.get(item)
        _store(table, item, trace.digest, value)
        return value

    def _load(self, table: _Table) -> None:
        kind, graph = table.kind, self._graph
        if not table.is_whole and graph.ledger and not graph.is_blank:
            result_type = kind.result_type if isinstance(kind, Rule) else object
            column = read_column(graph.ledger, kind.name, result_type)
            for item in column.digests.keys() - table.touched - table.digests.keys():
                if isinstance(kind, Input) or item in column.values:
                    _store(table, item, column.digests[item], column.values.get(item))
                elif column.digests[item] and item not in table.dirty:
                    self._value(table, item)
        table.is_whole = True


def _store(table: _Table, item: str, digest: str, value: object) -> None:
    if digest:
        table.digests[item] = digest[:_HASH_LENGTH]
    else:
        table.digests.pop(item, None)
    if value is None:
        table.values.pop(item, None)
    else:
        table.values[item] = value


def _hash(data: bytes) -> str:
    return digest_bytes(data)[:_HASH_LENGTH]
