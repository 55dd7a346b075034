"""Tables: ruled ones as tablers finds their cells, and others by the gaps between their columns."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import tablers

from wiki_build.ingest.converters.pdf.lines import Line, Rows, Word, lines_of, replace, within
from wiki_build.ingest.converters.pdf.text import Edges, Frame

_ITEM = re.compile(r"\d\d?(\.\d+)*\.?")
_FINDING = {"min_rows": 2, "min_columns": 2, "close_unclosed_boundaries": True}
_Row = list[list[Line]]
_Spans = list[tuple[float, float]]


def add_ruled_tables(words: list[Word], page: Any, sheet: Edges, frame: Frame) -> list[Edges]:
    """Each takes the place of its words. `page` is tablers'. Gives where they stand."""

    def box(edges: Edges) -> Edges:
        height = sheet[3] - sheet[1]
        return frame.box((edges[0], height - edges[3], edges[2], height - edges[1]))

    places = []
    for table in tablers.find_tables(page, False, **_FINDING):
        place, cells = box(table.bbox), [box(cell.bbox) for cell in table.cells]
        free, held = [word for word in within(words, place) if word.size], {}
        for cell in cells:
            # A frame around several cells counts as a cell too.
            corners = (other[:2] for other in cells if other is not cell)
            is_frame = any(cell[0] <= x < cell[2] and cell[1] <= y < cell[3] for x, y in corners)
            if not is_frame and (inside := within(free, cell)):
                held[cell] = inside
        xs, ys = (sorted({cell[side] for cell in held}) for side in (0, 1))
        # A chart has a grid too.
        if min(len(xs), len(ys)) < 2 or len(held) < max(3, len(cells) / 4):
            continue
        taken = {word for inside in held.values() for word in inside}
        loose = [w for w in free if w not in taken and w.y > ys[0] and w.left > xs[0]]
        grid: list[_Row] = [[[] for _ in xs] for _ in ys]
        for corner, inside in [*held.items(), (None, loose)]:
            for line in lines_of(inside):
                for part in line.cells:
                    x = corner[0] if corner and not line.cells[1:] else (part.left + part.right) / 2
                    y = corner[1] if corner else part.y
                    grid[bisect(ys, y) - 1][bisect(xs, x) - 1].append(part)
        rows = [row for ruled in grid for row in _parted(ruled)]
        whole = Word("", place[0], place[2], ys[0], 0, "table", rows=rows)
        replace(words, [*taken, *loose], whole)
        places.append(place)
    return places


def _parted(row: _Row) -> Iterator[_Row]:
    """Numbers under each other are rows, though no rule runs between them."""
    labels = next(filter(None, row))
    numbers = (c for c in row if not any(map(str.isalpha, "".join(line.text for line in c))))
    beside = (
        sum(any(abs(x.y - label.y) < x.size / 2 for x in cell) for label in labels)
        for cell in numbers
        if cell is not labels
    )
    if max(beside, default=0) < max(2, min(3, len(labels))):
        yield row
        return
    ys = [line.y for line in lines_of(w for cell in row for part in cell for w in part.words)]
    for y in ys:
        yield [[x for x in cell if y == min(ys, key=lambda a: abs(a - x.y))] for cell in row]


def with_tables(lines: list[Line]) -> Iterator[Line]:
    """Lines whose gaps stand under each other become one line, which is the table."""
    start = 0
    while start < len(lines):
        end, spans = start, _Spans()
        while end < len(lines) and (wider := _with_row(spans, line := lines[end])):
            is_label = len(line.cells) == 1 and line.left < wider[0][1]
            if is_label and line.ends_sentence and not line.text[0].islower():
                break
            if end > start and line.y - lines[end - 1].y > (2.2 if is_label else 3.5) * line.size:
                break
            end, spans = end + 1, wider
        rows = _rows(lines[start:end], spans)
        while rows and rows[-1][0] and not any(rows[-1][1:]):
            end -= len(rows.pop()[0])
        if _is_table(rows):
            yield Line([Word("", spans[0][0], spans[-1][1], lines[start].y, 0, "table", rows=rows)])
            start = end
        else:
            yield lines[start]
            start += 1


def _with_row(spans: _Spans, line: Line) -> _Spans:
    """What the columns span with this line too. Nothing, if it closes too many of their gaps."""
    merged: _Spans = []
    for left, right in sorted(spans + [(cell.left, cell.right) for cell in line.cells]):
        if merged and left < merged[-1][1] + line.size / 2:
            merged[-1] = merged[-1][0], max(right, merged[-1][1])
        else:
            merged.append((left, right))
    fewest = max(2, 0.8 * len(spans), 0.7 * len(line.cells))
    return merged if line.size and len(merged) >= fewest else []


def _rows(lines: list[Line], spans: _Spans) -> list[_Row]:
    rows: list[_Row] = []
    for above, line in pairwise(lines[:1] + lines):
        columns = [next(n for n, s in enumerate(spans) if c.left <= s[1]) for c in line.cells]
        step = (line.y - above.y) / line.size
        wraps = bool(rows) and (columns[0] > 0 or not rows[-1][0] or step < 0.8)
        wraps |= len(columns) == 1 and line.text[0].islower()
        if not (wraps and step < 1.45):
            rows.append([[] for _ in spans])
        for column, cell in zip(columns, line.cells, strict=True):
            rows[-1][column].append(cell)
    return rows


def _is_table(rows: Rows) -> bool:
    cells = [cell[0] for row in rows for cell in row if cell]
    if sum(sum(map(bool, row)) > 1 for row in rows) < 2 or all(c.style == "mono" for c in cells):
        return False
    has_header = all(cell[0].style == "bold" for cell in rows[0] if cell)
    is_form = all(row[0] and row[0][0].text[-1] in ":：" for row in rows)
    is_list = all(not row[0] or _ITEM.fullmatch(row[0][0].text) for row in rows)
    if len(rows[0]) == 2 and not has_header and (is_form or is_list or not rows[2:]):
        return False
    return not any(cell.words[-1].style == "value" for cell in cells)
