"""The search table with the pages that have changed since, scored as a fresh table would be."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import compress

import numpy as np

from wiki_build.embeddings.vectors import Vector, row_products
from wiki_build.search.rows import Row, searchable, vector_matrix
from wiki_build.search.table import Numbers, SearchTable, lengths_of, tokens_of

# BM25's constants, as LanceDB has them.
_K1, _B = 1.2, 0.75
_PIECE = re.compile(r"[^\W_]+")


class SearchIndex:
    """Rows go by their numbers: first the table's, and then the recent ones."""

    def __init__(self, table: SearchTable, outdated: Collection[str], recent: Sequence[Row]):
        """The table's rows of `outdated` pages no longer count."""
        self._table, self._recent, self._vectors = table, recent, vector_matrix(recent)
        self.pages = [*table.pages, *(row.page for row in recent)]
        self.positions = np.array([*table.positions, *(row.position for row in recent)], np.intp)
        self.is_current = np.ones(len(self.pages), bool)
        self.is_current[: len(table.pages)] = [page not in outdated for page in table.pages]
        own = np.array([row.vector is not None for row in recent], bool)
        self.has_vector = np.concatenate([table.has_vector, own])
        self._count = int(self.is_current.sum())
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        for number, row in enumerate(recent, len(table.pages)):
            for token, count in Counter(tokens_of(row.text)).items():
                self._counts[token][number] = count
        lengths = np.concatenate([table.lengths, lengths_of([row.text for row in recent])])
        self._damping = _damping(lengths, lengths[self.is_current])
        self._table_damping = _damping(table.lengths, table.lengths)

    def rows(self) -> list[Row]:
        return list(compress([*self._table.rows(), *self._recent], self.is_current))

    def cosines(self, vector: Vector) -> Vector:
        """They mean something only for the rows that have a vector."""
        return np.concatenate(
            [
                row_products(matrix, vector)
                if matrix.shape[1] == len(vector)
                else np.zeros(len(matrix), "f4")
                for matrix in (self._table.vectors, self._vectors)
            ]
        )

    def holding(self, word: str) -> tuple[Numbers, Vector]:
        """The rows that have all of the word's tokens, with their BM25 scores."""
        pieces = _PIECE.findall(searchable(word))
        found = [self._holding(piece, token) for piece in pieces for token in tokens_of(piece)[:1]]
        rows, scores = found[0] if found else (np.empty(0, np.intp), np.empty(0, np.float32))
        for others, their_scores in found[1:]:
            rows, ours, theirs = np.intersect1d(rows, others, True, return_indices=True)
            scores = scores[ours] + their_scores[theirs]
        return rows, scores

    def _holding(self, piece: str, token: str) -> tuple[Numbers, Vector]:
        # A score is rarity * (K1 + 1) / (1 + damping / count). LanceDB's rarity and damping are of
        # the table as it was written, so the count is worked back from them.
        rows, scores = self._table.holding(piece)
        best = _rarity(len(rows), len(self._table.pages)) * (_K1 + 1)
        by_count = (best / scores.astype(float) - 1) / self._table_damping[rows]
        recent, kept = self._counts.get(token, {}), self.is_current[rows]
        rows = np.concatenate([rows[kept], np.fromiter(recent, np.intp)])
        by_count = np.concatenate([by_count[kept], 1 / np.fromiter(recent.values(), float)])
        best = _rarity(len(rows), self._count) * (_K1 + 1)
        return rows, (best / (1 + self._damping[rows] * by_count)).astype(np.float32)


def _rarity(holders: int, count: int) -> float:
    return math.log1p((count - holders + 0.5) / (holders + 0.5))


def _damping(lengths: Numbers, among: Numbers) -> Vector:
    """A word counts for less in a row that is longer than most."""
    mean = among.mean() if among.any() else 1
    return (_K1 * (1 - _B + _B * lengths / mean)).astype(np.float32)
