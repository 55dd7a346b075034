"""What a process that stays, such as the watcher, keeps from one build for the next.

It only saves time: each thing in it is used only while what it was made from is the same.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from wiki_build.ledger.columns import Column
from wiki_build.ledger.records import Generation
from wiki_build.ledger.store import Rows

T = TypeVar("T")


class Memory:
    def __init__(self) -> None:
        self._wholes: dict[str, tuple[object, Any]] = {}
        self._tables: dict[str, dict[str, tuple[object, Any]]] = {}
        # The results that have been read, and their generation.
        self.columns: dict[str, Column] = {}
        self._generation: object = None

    def is_at(self, generation: Generation) -> bool:
        return self._generation == _identity(generation)

    @property
    def is_blank(self) -> bool:
        return self._generation is None

    def move_to(self, generation: Generation) -> None:
        """The `columns` have been brought up to it."""
        self._generation = _identity(generation)

    def start_over(self, generation: Generation) -> None:
        """Its results are yet to be read."""
        self.columns = {}
        self.move_to(generation)

    def whole(self, name: str, given: object, make: Callable[[], T]) -> T:
        """`given` is all that `make` depends on, and must not be changed afterwards."""
        known = self._wholes.get(name)
        if known is None or known[0] != given:
            known = self._wholes[name] = given, make()
        result: T = known[1]
        return result

    def table(self, name: str, rows: Rows[T]) -> dict[str, T]:
        """A row that has not changed is the same object again, and so compares at once."""
        stored = dict(rows.stored_under(""))
        return self.each(name, stored, lambda key: rows.decode(stored[key]))

    def forget(self, name: str) -> None:
        self._wholes.pop(name, None)

    def each(
        self, name: str, given: Mapping[str, object], make: Callable[[str], T]
    ) -> dict[str, T]:
        """The same for each item. Those that are not given are forgotten."""
        find = self._tables.get(name, {}).get
        table = self._tables[name] = {
            item: known if (known := find(item)) and known[0] == own else (own, make(item))
            for item, own in given.items()
        }
        return {item: known[1] for item, known in table.items()}


def _identity(generation: Generation) -> object:
    """Its search table may be renewed while its results stay."""
    return generation.number, generation.time, generation.seconds, generation.outputs


_KEPT: ContextVar[tuple[Path, Memory] | None] = ContextVar("memory", default=None)


@contextmanager
def remembering(root: Path) -> Iterator[Memory]:
    """For this project's builds in this thread."""
    memory = Memory()
    token = _KEPT.set((root, memory))
    try:
        yield memory
    finally:
        _KEPT.reset(token)


def memory_of(root: Path) -> Memory:
    kept = _KEPT.get()
    return kept[1] if kept and kept[0] == root else Memory()
