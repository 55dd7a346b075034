"""Each page's nearest pages, with exact scores and ties broken by name."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from wiki_build.embeddings.vectors import POINT_SCALE, Vector

NEIGHBOUR_COUNT = 15


class Neighbours(Struct, frozen=True):
    # Page id to cosine in thousandths, the nearest first.
    scores: tuple[tuple[str, int], ...]


class Space:
    def __init__(self, ids: Sequence[str], points: Vector) -> None:
        """`ids` must be in the order of the pages' names."""
        self._ids = ids
        self._rows = {page: row for row, page in enumerate(ids)}
        self._points = points

    def nearest(self, page: str) -> Neighbours:
        row = self._rows[page]
        scores = self._scores(row)
        scores[row] = 0
        best = np.argsort(-scores, kind="stable")[:NEIGHBOUR_COUNT]
        return Neighbours(tuple((self._ids[i], int(scores[i])) for i in best if scores[i] > 0))

    def best_scores_against(self, pages: Sequence[str]) -> dict[str, tuple[int, str]]:
        """For every page, its score against the nearest of `pages`, and which that is."""
        best, which = np.zeros(len(self._ids)), np.zeros(len(self._ids), dtype=int)
        for row in (self._rows[page] for page in pages):
            scores = self._scores(row)
            which[scores > best] = row
            best = np.maximum(best, scores)
        return {page: (int(best[i]), self._ids[which[i]]) for i, page in enumerate(self._ids)}

    def _scores(self, row: int) -> NDArray[np.int64]:
        products: NDArray[np.int64] = (self._points @ self._points[row]).astype(np.int64)
        return products * 1000 // POINT_SCALE**2


def could_enter(neighbours: Neighbours, score: int) -> bool:
    is_full = len(neighbours.scores) == NEIGHBOUR_COUNT
    return score >= (neighbours.scores[-1][1] if is_full else 1)
