"""The ledger and the search table, without the rows of what is hidden."""

import copy
from collections.abc import Collection
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from wiki_build.answering.scoped.sight import Sight
from wiki_build.embeddings.vectors import Vector
from wiki_build.ledger.store import Ledger, Rows
from wiki_build.search.table import Row, RowIds, SearchTable

T = TypeVar("T")


def scoped_ledger(sight: Sight) -> Ledger:
    """A view of the whole edition's copy. Vectors are by text and decisions by id, so they stay."""
    whole = sight.whole.ledger
    keys = {"sources": sight.sources, "texts": sight.sources, "pages": sight.pages}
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


class ScopedTable(SearchTable):
    def __init__(self, folder: Path, version: int, pages: Collection[str]) -> None:
        super().__init__(folder, version)
        ids, owners, positions = super().places()
        kept = [number for number, page in enumerate(owners) if page in pages]
        self._pages, self._hidden = pages, len(ids) - len(kept)
        self._places = ids[kept], [owners[n] for n in kept], [positions[n] for n in kept]

    def places(self) -> tuple[RowIds, list[str], list[int]]:
        return self._places

    def rows(self) -> list[Row]:
        return [row for row in super().rows() if row.page in self._pages]

    def _scores(self, search: Any, column: str, limit: int) -> tuple[RowIds, Vector]:
        """It asks for so many that hidden rows cannot crowd out the others."""
        ids, scores = super()._scores(search, column, limit + self._hidden)
        kept = np.flatnonzero(np.isin(ids, self._places[0]))[:limit]
        return ids[kept], scores[kept]
