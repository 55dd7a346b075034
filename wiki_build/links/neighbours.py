"""Each page's nearest pages, with exact scores and ties broken by name."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from wiki_build.models.vectors import POINT_SCALE, Vector

NEIGHBOUR_COUNT = 15
_BLOCK = 256
# Products this far apart cannot have the same score.
_STEP = POINT_SCALE**2 // 1000 + 1


class Neighbours(Struct, frozen=True):
    # Page id to cosine in thousandths, the nearest first.
    scores: tuple[tuple[str, int], ...]


class Space:
    def __init__(self, ids: Sequence[str], points: Vector) -> None:
        """`ids` must be in the order of the pages' names."""
        self._ids = ids
        self._rows = {page: row for row, page in enumerate(ids)}
        self._points = points
        self._found: dict[str, Neighbours] = {}

    def nearest(self, page: str) -> Neighbours:
        if page not in self._found:
            # Whoever has asked for so many will ask for all, and blocks are far quicker.
            is_for_all = len(self._found) > _BLOCK + len(self._ids) // 20
            self._found.update(self._nearest(self._ids if is_for_all else [page]))
        return self._found[page]

    def _nearest(self, pages: Sequence[str]) -> Iterator[tuple[str, Neighbours]]:
        count = min(NEIGHBOUR_COUNT, len(self._ids))
        for rows, products in self._products(pages):
            products[np.arange(len(rows)), rows] = 0
            for row, own in zip(rows, products, strict=True):
                # Only those that may round to the last score of the list need a score.
                near = np.flatnonzero(own > max(0, np.partition(own, -count)[-count] - _STEP))
                scores = _scores(own[near])
                best = (n for n in np.argsort(-scores, kind="stable")[:count] if scores[n] > 0)
                found = tuple((self._ids[near[n]], int(scores[n])) for n in best)
                yield self._ids[row], Neighbours(found)

    def best_scores_against(self, pages: Sequence[str]) -> Iterator[tuple[str, int, str]]:
        """Every page, with its score against the nearest of `pages`, and which that is."""
        best, which = np.zeros(len(self._ids), np.float32), np.zeros(len(self._ids), dtype=int)
        for rows, products in self._products(pages):
            highest = products.max(axis=0)
            nearer = np.flatnonzero(highest > best)
            which[nearer] = np.array(rows)[products[:, nearer].argmax(axis=0)]
            best = np.maximum(best, highest)
        nearest = (self._ids[row] for row in which.tolist())
        return zip(self._ids, _scores(best).tolist(), nearest, strict=True)

    def _products(self, pages: Sequence[str]) -> Iterator[tuple[list[int], Vector]]:
        for start in range(0, len(pages), _BLOCK):
            rows = [self._rows[page] for page in pages[start : start + _BLOCK]]
            yield rows, self._points[rows] @ self._points.T


def _scores(products: Vector) -> NDArray[np.int64]:
    return products.astype(np.int64) * 1000 // POINT_SCALE**2


def could_enter(neighbours: Neighbours, score: int) -> bool:
    is_full = len(neighbours.scores) == NEIGHBOUR_COUNT
    return score >= (neighbours.scores[-1][1] if is_full else 1)
