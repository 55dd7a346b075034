"""Finding tables by the gutters between their columns, with or without rules."""

import re
from collections.abc import Iterator, Sequence

from wiki_build.readers.pdf.cells import FARTHEST_WRAP, Rows, rows_of
from wiki_build.readers.pdf.lists import marker_of
from wiki_build.readers.pdf.model import CAPTION, Line

_Gap = tuple[float, float]
# At the right margin: an equation's number, or the kind of a definition.
_TAG = re.compile(r"\(\d+(?:\.\d+)?[a-z]?\)|\[[A-Za-z ]{4,}\]")
# From baseline to baseline, in font sizes.
_FARTHEST_ROW = 3.6


def tables_in(lines: Sequence[Line]) -> Iterator[tuple[range, Rows]]:
    start = free = 0
    while start < len(lines):
        end = _end(lines, start) if _may_open_table(lines, start) else start
        first = start
        # A tall cell may begin above its neighbours.
        while (
            end > start
            and first > free
            and _hangs_over(lines[first - 1], lines[first], lines[start])
        ):
            first -= 1
        if end - start > 1 and (rows := rows_of(lines[first:end])):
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
    return [] if len(gaps) == 1 and _TAG.fullmatch(pieces[-1].text) else gaps


def _may_open_table(lines: Sequence[Line], index: int) -> bool:
    line = lines[index]
    is_item = marker_of(line) == line.pieces[0].text
    # A justified line may have a wide gap, but the paragraph goes on across it.
    gaps = _gaps(lines, index)
    is_prose = len(gaps) == 1 and any(
        abs(other.y - line.y) < FARTHEST_WRAP * line.size
        and len(other.pieces) == 1
        and abs(other.left - line.left) + abs(other.right - line.right) < 1
        for other in lines[max(0, index - 1) : index + 2]
    )
    return len(gaps) > is_item and not is_prose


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
        if gaps := _gaps(lines, index):
            is_alike = any(a < right and left < b for a, b in gaps for left, right in gutters)
            # One cell may overflow or span two columns.
            if not (is_alike and len(kept) * 2 >= len(gutters)) and not _is_in_line(line, gutters):
                break
            gutters = [new or old for new, old in zip(narrowed, gutters, strict=True)]
            end, pitch = index + 1, max(pitch, step)
        elif len(kept) < len(gutters) and not (_is_in_line(line, gutters) and step < FARTHEST_WRAP):
            break
        elif _wraps(line, lines[start], gutters[0], step, pitch) and index - end < 2:
            end = index + 1
        elif step > max(FARTHEST_WRAP, pitch + 0.1):
            break
    return end


def _is_in_line(line: Line, gutters: Sequence[_Gap]) -> bool:
    return any(abs(piece.left - right) < 0.3 for piece in line.pieces for _, right in gutters)


def _wraps(line: Line, first_row: Line, gutter: _Gap, step: float, pitch: float) -> bool:
    """Whether a line with one piece is more of a cell."""
    if line.left > gutter[0]:
        return step < FARTHEST_WRAP + 0.4
    return step < min(FARTHEST_WRAP, pitch - 0.1) and line.left < first_row.left + line.size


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
    is_close = below.y - line.y < FARTHEST_WRAP * below.size and line.size < 1.2 * below.size
    return is_close and not line.level and line.left > first_row.pieces[0].right
