"""The ledger, without the rows of what is hidden."""

import copy
from collections.abc import Collection
from typing import Generic, TypeVar

from wiki_build.answering.scoped.view import ScopeView
from wiki_build.ledger.store import Ledger, Rows

T = TypeVar("T")


def scoped_ledger(view: ScopeView) -> Ledger:
    """A view of the whole snapshot's. Vectors are by text and decisions by id, so they stay."""
    whole = view.whole.ledger
    keys = {"sources": view.sources, "texts": view.sources, "pages": view.pages}
    ledger = copy.copy(whole)
    for name, rows in vars(whole).items():
        if isinstance(rows, Rows) and name not in ("generations", "vectors", "decisions"):
            setattr(ledger, name, _Among(rows, keys.get(name, ())))
    return ledger


class _Among(Generic[T]):
    """The reading half of `Rows`."""

    def __init__(self, rows: Rows[T], keys: Collection[str]) -> None:
        self._rows, self._keys = rows, keys

    def get(self, key: str) -> T | None:
        return self._rows.get(key) if key in self._keys else None

    def all(self) -> dict[str, T]:
        rows = self._rows.all() if self._keys else {}
        return {key: value for key, value in rows.items() if key in self._keys}

    def keys(self) -> list[str]:
        return sorted(key for key in self._keys if key in self._rows)

    def __contains__(self, key: str) -> bool:
        return key in self._keys and key in self._rows
