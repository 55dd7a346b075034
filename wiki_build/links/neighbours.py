"""Each page's nearest pages, with exact scores and ties broken by name."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from wiki_build.models.vectors import POINT_SCALE, Vector

NEIGHBOUR_COUNT = 15
_BLOCK = 256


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
        for rows, scores in self._scores(pages):
            scores[np.arange(len(rows)), rows] = 0
            for row, own in zip(rows, scores, strict=True):
                near = np.flatnonzero(own >= max(1, np.partition(own, -count)[-count]))
                best = near[np.argsort(-own[near], kind="stable")[:count]]
                yield self._ids[row], Neighbours(tuple((self._ids[i], int(own[i])) for i in best))

    def best_scores_against(self, pages: Sequence[str]) -> Iterator[tuple[str, int, str]]:
        """Every page, with its score against the nearest of `pages`, and which that is."""
        best, which = np.zeros(len(self._ids), dtype=int), np.zeros(len(self._ids), dtype=int)
        for rows, scores in self._scores(pages):
            highest = scores.max(axis=0)
            which = np.where(highest > best, np.array(rows)[scores.argmax(axis=0)], which)
            best = np.maximum(best, highest)
        nearest = (self._ids[row] for row in which.tolist())
        return zip(self._ids, best.tolist(), nearest, strict=True)

    def _scores(self, pages: Sequence[str]) -> Iterator[tuple[list[int], NDArray[np.int64]]]:
        for start in range(0, len(pages), _BLOCK):
            rows = [self._rows[page] for page in pages[start : start + _BLOCK]]
            products = (self._points[rows] @ self._points.T).astype(np.int64)
            yield rows, products * 1000 // POINT_SCALE**2


def could_enter(neighbours: Neighbours, score: int) -> bool:
    is_full = len(neighbours.scores) == NEIGHBOUR_COUNT
    return score >= (neighbours.scores[-1][1] if is_full else 1)
