"""Sorting the pieces of a table into rows and columns."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from wiki_build.readers.pdf.model import Line, Piece, lines_of

Rows = list[list[list[Line]]]
# From baseline to baseline within a cell, in font sizes.
FARTHEST_WRAP = 1.6


def rows_of(lines: Sequence[Line]) -> Rows:
    """None if the columns are not clear."""
    pieces = sorted((piece for line in lines for piece in line.pieces), key=lambda p: p.order)
    if all(line.is_code for line in lines) or not (
        edges := _with_shared_starts(_edges(pieces, len(lines)), lines)
    ):
        return []
    column = {p: sum(p.left + min(p.right - p.left, p.size) / 2 > e for e in edges) for p in pieces}
    # Cells are mostly drawn one by one, row by row, which tells which lines belong together.
    if all(column[a] <= column[b] for a, b in pairwise(pieces)):
        pieces = [piece for line in lines for piece in line.pieces]
    rows: list[list[list[Piece]]] = []
    for last, piece in zip([None, *pieces], pieces, strict=False):
        if last is None or _opens_row(last, piece, column):
            rows.append([[] for _ in range(len(edges) + 1)])
        rows[-1][column[piece]].append(piece)
    if sum(sum(map(bool, row)) > 1 for row in rows) < 2:
        return []
    cells = [[lines_of(cell) for cell in row] for row in rows]
    columns = [[row[index] for row in cells if row[index]] for index in range(len(edges) + 1)]
    return cells if sum(map(_is_aligned, columns[1:])) * 2 > len(edges) else []


def _opens_row(last: Piece, piece: Piece, column: dict[Piece, int]) -> bool:
    step = (piece.y - last.y) / piece.size
    if column[piece] <= column[last] and step > 0.5 and _is_bold(last) > _is_bold(piece):
        return True
    if column[piece] == column[last]:
        return step > FARTHEST_WRAP + (0.2 if column[piece] == 0 else 1)
    wraps = column[piece] > 0 and step < FARTHEST_WRAP and piece.text[0].islower()
    return column[piece] < column[last] and step > 0.5 and not wraps


def _is_bold(piece: Piece) -> bool:
    return all(span.font.is_bold for span in piece.spans)


def _edges(pieces: Sequence[Piece], lines: int) -> list[float]:
    """Where each column but the first begins. In a long table a few cells may cross a gutter."""
    events = sorted(event for p in pieces for event in ((p.left, 1), (p.right, -1)))
    edges: list[float] = []
    crossing = lines // 8
    depth = peak = 0
    best: tuple[int, float, float] | None = None
    for (x, change), (following, _) in pairwise(events):
        depth += change
        if depth > crossing and best:
            edges.append(best[2])
            best = None
        peak = max(peak, depth)
        if depth <= crossing < peak and following - x > 0.3 * pieces[0].size:
            gap = (depth, x - following, following - 0.1)
            if best and best[0] == depth == 0:
                edges.append(best[2])  # A column that is mostly empty.
                best = None
            best = min(best or gap, gap)
    return [*edges, best[2]] if best and best[0] == 0 else edges


def _with_shared_starts(edges: list[float], lines: Sequence[Line]) -> list[float]:
    """Where long cells cover a gutter, the column beside it still begins at one place."""
    lefts_before = defaultdict(list)
    for before, piece in (pair for line in lines for pair in pairwise(line.pieces)):
        lefts_before[round(piece.left, 1)].append(before.left)
    rows = sum(len(line.pieces) > 1 for line in lines)
    for start, lefts in sorted(lefts_before.items()):
        is_known = any(max(lefts) < edge < start + 1 for edge in edges)
        if len(lefts) > max(1, rows / 3) and not is_known:
            edges = sorted([*edges, start - 0.2])
    return edges


def _is_aligned(cells: list[list[Line]]) -> bool:
    """Gaps in justified prose may stand under each other too, but not exactly."""
    tops = [cell[0] for cell in cells]
    for share in (0, 0.5, 1):
        places = sorted(line.left + share * (line.right - line.left) for line in tops)
        agreeing = sum(b - a < 0.6 for a, b in pairwise(places))
        if agreeing and agreeing * 2 >= len(places) - 1:
            return True
    # A heading may be centred over a cell that is not.
    return len(tops) == 2 and tops[0].is_bold and not tops[1].is_bold
