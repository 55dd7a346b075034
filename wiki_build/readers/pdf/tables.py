"""Finding tables by the gutters between their columns, with or without rules."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from wiki_build.readers.pdf.lists import is_marker
from wiki_build.readers.pdf.model import CAPTION, Line, Piece, lines_of

Rows = list[list[list[Line]]]
_Gap = tuple[float, float]
# At the right margin: an equation's number, or the kind of a definition.
_TAG = re.compile(r"\(\d+(?:\.\d+)?[a-z]?\)|\[[A-Z][a-z ]+\]")
# From baseline to baseline, in font sizes.
_FARTHEST_ROW, _FARTHEST_WRAP = 3.6, 1.6


def tables_in(lines: Sequence[Line]) -> Iterator[tuple[range, Rows]]:
    start = free = 0
    while start < len(lines):
        end = _end(lines, start) if _gaps(lines, start) else start
        first = start
        # A tall cell may begin above its neighbours.
        while (
            end > start
            and first > free
            and _hangs_over(lines[first - 1], lines[first], lines[start])
        ):
            first -= 1
        if end - start > 1 and (rows := _rows(lines[first:end])):
            yield range(first, end), rows
            start = free = end
        else:
            start = max(start + 1, end - 30)


def _gaps(lines: Sequence[Line], index: int) -> list[_Gap]:
    """Between a line's pieces, and those of cells that are centred half a line lower or higher."""
    line = lines[index]
    if line.level:
        return []
    near = (o for o in lines[max(0, index - 1) : index + 2] if abs(o.y - line.y) < 0.9 * line.size)
    pieces = sorted((piece for other in near for piece in other.pieces), key=lambda p: p.left)
    gaps, reach = [], pieces[0].right
    for piece in pieces[1:]:
        if piece.left - reach > 0.5 * piece.size:
            gaps.append((reach, piece.left))
        reach = max(reach, piece.right)
    is_labelled = is_marker(pieces[0].text) or _TAG.fullmatch(pieces[-1].text)
    return [] if len(gaps) == 1 and is_labelled else gaps


def _end(lines: Sequence[Line], start: int) -> int:
    gutters, end, pitch = _gaps(lines, start), start + 1, 0.0
    size = lines[start].size
    for index in range(start + 1, len(lines)):
        line = lines[index]
        step = (line.y - lines[index - 1].y) / size
        if (
            line.level
            or step > _FARTHEST_ROW
            or line.size > 1.25 * size
            or CAPTION.match(line.text)
        ):
            break
        narrowed = [_narrowed(gutter, line) for gutter in gutters]
        kept = [gutter for gutter in narrowed if gutter]
        if _gaps(lines, index):
            # One cell may overflow or span two columns.
            if len(kept) * 2 < len(gutters):
                break
            gutters = [new or old for new, old in zip(narrowed, gutters, strict=True)]
            end, pitch = index + 1, max(pitch, step)
        elif len(kept) < len(gutters):
            break
        elif _wraps(line, lines[start], gutters[0], step, pitch) and end == index:
            end = index + 1
        elif step > max(_FARTHEST_WRAP, pitch + 0.1):
            break
    return end


def _wraps(line: Line, first_row: Line, gutter: _Gap, step: float, pitch: float) -> bool:
    """Whether a line with one piece is more of a cell."""
    if line.left > gutter[0]:
        return step < _FARTHEST_WRAP + 0.4
    return step < min(_FARTHEST_WRAP, pitch - 0.1) and line.left < first_row.left + line.size


def _narrowed(gutter: _Gap, line: Line) -> _Gap | None:
    left, right = gutter
    for piece in line.pieces:
        if piece.left < right and piece.right > left:
            if piece.left - left > right - piece.right:
                right = piece.left
            else:
                left = piece.right
    return (left, right) if right - left > 0.4 * line.size else None


def _hangs_over(line: Line, below: Line, first_row: Line) -> bool:
    is_close = below.y - line.y < _FARTHEST_WRAP * line.size
    return is_close and not line.level and line.left > first_row.pieces[0].right


def _rows(lines: Sequence[Line]) -> Rows:
    pieces = sorted((piece for line in lines for piece in line.pieces), key=lambda p: p.order)
    if all(line.is_code for line in lines) or not (edges := _edges(pieces, len(lines))):
        return []
    column = {p: sum(p.left + min(p.right - p.left, p.size) / 2 > e for e in edges) for p in pieces}
    # Cells are mostly drawn one by one, row by row, which tells which lines belong together.
    if sum(b.y < a.y - a.size and column[b] > column[a] for a, b in pairwise(pieces)) and not any(
        column[b] < column[a] for a, b in pairwise(pieces)
    ):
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
        return step > _FARTHEST_WRAP + (0.2 if column[piece] == 0 else 1)
    wraps = column[piece] > 0 and step < _FARTHEST_WRAP and piece.text[0].islower()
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
