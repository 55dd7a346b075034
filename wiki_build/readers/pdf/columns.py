"""Putting a page's columns in the order of reading."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from wiki_build.readers.pdf.model import Line, Piece, lines_of

# In font sizes.
_NARROWEST = 10
# No cell of a table is expected to have so many lines.
_TALL = 12
_MOST_COLUMNS = 6


def columns_of(pieces: list[Piece]) -> list[list[Line]]:
    """What spans the page goes with the column before it or after it, or stands alone."""
    return [lines_of(part) for drawn in _as_drawn(pieces) for part in _as_placed(drawn) if part]


def _as_drawn(pieces: list[Piece]) -> Iterator[list[Piece]]:
    """Most programs finish a column, and go up to the next. In a table they do so in each row."""
    for _ in range(2 * _MOST_COLUMNS):
        if not (found := _next_column(pieces)):
            break
        index, gutter = found
        top = pieces[index]
        spanning = (p for p in pieces[index:] if p.left < gutter - p.size and p.right > top.left)
        bottom = min((p.y for p in spanning if p.y > top.y), default=math.inf)
        # A browser draws some parts of both columns last.
        late = {p for p in pieces[index:] if p.left < gutter and p.y < bottom - 4 * p.size}
        yield [*pieces[:index], *(p for p in pieces[index:] if p in late)]
        pieces = [p for p in pieces[index:] if p not in late]
    yield pieces


def _next_column(pieces: list[Piece]) -> tuple[int, float] | None:
    """The position of its first piece, and where the column before it ends."""
    steps = Counter(round(b.left) for a, b in pairwise(pieces) if _steps_right(a, b))
    for index, (last, piece) in enumerate(pairwise(pieces), 1):
        if not _steps_right(last, piece) or last.y - piece.y < 1.8 * piece.size:
            continue
        beside = [p for p in pieces[max(0, index - 400) : index] if p.y > piece.y - piece.size]
        before = [other for other in beside if other.right < piece.left]
        if len(before) < 0.8 * len(beside):
            continue
        lines = lines_of(before)
        is_wide = max(line.right - line.left for line in lines) > _NARROWEST * piece.size
        is_lone = steps[round(piece.left)] == 1 and sum(len(x.pieces) > 1 for x in lines) < 2
        if is_wide and len(lines) >= (3 if is_lone else _TALL):
            return index, max(line.right for line in lines)
    return None


def _steps_right(last: Piece, piece: Piece) -> bool:
    return piece.left > last.right and piece.y < last.y + piece.size / 2


def _as_placed(pieces: list[Piece], depth: int = 1) -> Iterator[list[Piece]]:
    """For columns that are drawn in another order: a gutter with full lines on both sides."""
    edges = Counter(round(p.left) for p in pieces if p.right - p.left > _NARROWEST * p.size)
    for edge in sorted(edge for edge, count in edges.most_common(_MOST_COLUMNS) if count >= 4):
        gutter = edge - 2
        bands: list[list[Piece]] = [[]]
        for line in lines_of(pieces) if depth < _MOST_COLUMNS and edge > min(edges) + 50 else ():
            if any(piece.left < gutter < piece.right for piece in line.pieces):
                bands += [line.pieces, []]
            else:
                bands[-1] += line.pieces
        sides = [
            ([p for p in band if p.left < gutter], [p for p in band if p.left >= gutter])
            for band in bands
        ]
        verdicts = [_are_columns(left, right) for left, right in sides]
        if not any(verdicts):
            continue
        across: list[Piece] = []
        for (left, right), are_columns in zip(sides, verdicts, strict=True):
            if are_columns:
                yield from (across, left, *_as_placed(right, depth + 1))
                across = []
            else:
                across += left + right
        yield across
        return
    yield pieces


def _are_columns(left: list[Piece], right: list[Piece]) -> bool:
    for side in (left, right):
        if len(side) < 4:
            return False
        lines = lines_of(side)
        width = max(line.right for line in lines) - min(line.left for line in lines)
        is_full = median(p.right - p.left for p in side) > max(
            0.7 * width, _NARROWEST * side[0].size
        )
        # Cells begin anew on each line, and prose runs on.
        runs_on = sum(line.text[0].islower() or line.text[0] > "\u2e80" for line in lines)
        if (
            not is_full
            or runs_on * 3 < len(lines)
            or sum(x.is_code for x in lines) * 2 > len(lines)
        ):
            return False
    return True
