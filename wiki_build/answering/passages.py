"""An edition's search table, with its pages and passages numbered so that scores are arrays."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from wiki_build.answering.edition import Edition
from wiki_build.embeddings.vectors import Vector

Numbers = NDArray[np.intp]
Mask = NDArray[np.bool_]
# A word in more passages says little about any of them.
_MOST_HOLDERS = 20_000
_NEAREST = 1000
_WORDS_KEPT = 4096


class Passages:
    """Pages go by path and passages by position, so no tie depends on the order of past builds."""

    def __init__(self, edition: Edition) -> None:
        self._table = edition.table
        self.pages = list(edition.cards)
        self.number = {page: number for number, page in enumerate(self.pages)}
        ids, pages, positions = self._table.places()
        page_of = np.array([self.number[page] for page in pages], np.intp)
        order = np.lexsort((np.array(positions), page_of))
        self.page_of: Numbers = page_of[order]
        self.position_of: Numbers = np.array(positions, np.intp)[order]
        self._by_id = np.argsort(ids[order])
        self._ids = ids[order][self._by_id]
        self._starts = np.searchsorted(self.page_of, np.arange(len(self.pages) + 1))
        self.counts: Numbers = np.diff(self._starts)
        self.holding = lru_cache(maxsize=_WORDS_KEPT)(self._holding)

    def __len__(self) -> int:
        return len(self.page_of)

    def of_page(self, page: int) -> range:
        return range(self._starts[page], self._starts[page + 1])

    def best_by_page(self, scores: Vector, passages: Numbers | None = None) -> Vector:
        """From the scores of those passages, or of all. No page gets less than 0."""
        best = np.zeros(len(self.pages), np.float32)
        np.maximum.at(best, self.page_of if passages is None else self.page_of[passages], scores)
        return best

    def cosines(self, vector: Vector, *, exactly: bool) -> Vector:
        """Unless `exactly`, one beyond the nearest counts as a little further than the last."""
        limit = len(self) if exactly else _NEAREST
        ids, found = self._table.by_vector(vector, limit)
        floor = found.min() - 0.05 if len(found) == limit else 0
        cosines = np.full(len(self), floor, np.float32)
        cosines[self._numbered(ids)] = found
        return cosines.round(3)

    def _holding(self, word: str) -> tuple[Numbers, Vector]:
        ids, scores = self._table.by_word(word, _MOST_HOLDERS)
        return self._numbered(ids), scores

    def _numbered(self, ids: NDArray[np.uint64]) -> Numbers:
        return self._by_id[np.searchsorted(self._ids, ids)]
