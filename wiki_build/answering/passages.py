"""A snapshot's search table, with its pages and passages numbered so that scores are arrays."""

import numpy as np
from numpy.typing import NDArray

from wiki_build.answering.snapshot import Snapshot
from wiki_build.embeddings.vectors import Vector
from wiki_build.search.table import Numbers

Mask = NDArray[np.bool_]
_NEAREST = 1000
_HIDDEN = -1


class Passages:
    """Pages go by path and passages by position, so no tie depends on the order of past builds.

    Under a scope, the rows of hidden pages get no number, and so are never found.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._table = table = snapshot.whole.table
        self.pages = list(snapshot.cards)
        self.number = {page: number for number, page in enumerate(self.pages)}
        self._shown = None if snapshot is snapshot.whole else frozenset(self.pages)
        page_of = np.array([self.number.get(page, _HIDDEN) for page in table.pages], np.intp)
        shown = np.flatnonzero(page_of != _HIDDEN)
        rows = shown[np.lexsort((table.positions[shown], page_of[shown]))]
        self.page_of: Numbers = page_of[rows]
        self.position_of: Numbers = table.positions[rows]
        self._by_row = np.full(len(page_of), _HIDDEN)
        self._by_row[rows] = np.arange(len(shown))
        self._starts = np.searchsorted(self.page_of, np.arange(len(self.pages) + 1))
        self.counts: Numbers = np.diff(self._starts)
        firsts: dict[tuple[str, ...], int] = {}
        sources = (tuple(card.sources[:1]) or (page,) for page, card in snapshot.cards.items())
        self._document = np.array([firsts.setdefault(s, n) for n, s in enumerate(sources)], np.intp)

    def __len__(self) -> int:
        return len(self.page_of)

    def of_page(self, page: int) -> range:
        return range(self._starts[page], self._starts[page + 1])

    def best_by_page(self, scores: Vector, passages: Numbers | None = None) -> Vector:
        """From the scores of those passages, or of all. No page gets less than 0."""
        best = np.zeros(len(self.pages), np.float32)
        np.maximum.at(best, self.page_of if passages is None else self.page_of[passages], scores)
        return best

    def best_of_document(self, page_scores: Vector) -> Vector:
        """For each page, the best score among those with its main source."""
        best = page_scores.copy()
        np.maximum.at(best, self._document, page_scores)
        return best[self._document]

    def cosines(self, vector: Vector, among: frozenset[str] | None) -> Vector:
        """One beyond the nearest of those pages counts as a little further than the last."""
        rows, found = self._table.nearest(vector, _NEAREST, self._shown if among is None else among)
        cosines = np.full(len(self), found.min() - 0.05 if len(found) == _NEAREST else 0, "f4")
        cosines[self._by_row[rows]] = found
        return cosines.round(3)

    def holding(self, word: str, *, in_part: bool = False) -> tuple[Numbers, Vector]:
        """The passages that have the word, with their BM25 scores."""
        rows, scores = self._table.holding(word, in_part)
        is_shown = self._by_row[rows] != _HIDDEN
        return self._by_row[rows[is_shown]], scores[is_shown]


def highest(scores: Vector, count: int) -> list[int]:
    """Their places, the best first. Of equals, the earlier one wins."""
    least = np.partition(scores, -count)[-count] if 0 < count < len(scores) else -np.inf
    places = np.flatnonzero(scores >= least)
    best: list[int] = places[np.argsort(-scores[places], kind="stable")[:count]].tolist()
    return best
