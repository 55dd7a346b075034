"""Cutting a long run of text so that an edit moves no cut far from itself."""

import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple


class Piece(NamedTuple):
    text: str
    size: int
    # How bad a place the start of this piece is for a cut; 0 is the best.
    penalty: int = 0


def local_cuts(pieces: Sequence[Piece], limit: int) -> list[range]:
    """Group pieces into runs of at most `limit`, unless a single piece is larger.

    A cut falls before each piece that ranks best among its neighbours, by penalty and then by a
    hash of its opening. Filling runs from the top would let one insertion shift all later cuts.
    """
    starts = [0, *accumulate(piece.size for piece in pieces)]
    total, reach = starts[-1], limit // 5
    if total <= limit:
        return [range(len(pieces))]
    ranks = [(piece.penalty, zlib.crc32(piece.text[:40].encode())) for piece in pieces]
    cuts = [0]
    for index in range(1, len(pieces)):
        if reach <= starts[index] <= total - reach:
            first = bisect_left(starts, starts[index] - reach)
            last = min(bisect_right(starts, starts[index] + reach), len(pieces))
            if all(ranks[index] < ranks[other] for other in range(first, last) if other != index):
                cuts.append(index)
    runs = []
    for first, end in pairwise([*cuts, len(pieces)]):
        # Repeated text has no best place, so what is still too long is filled from its top.
        for index in range(first + 1, end):
            if starts[index + 1] - starts[first] > limit:
                runs.append(range(first, index))
                first = index
        runs.append(range(first, end))
    return runs
