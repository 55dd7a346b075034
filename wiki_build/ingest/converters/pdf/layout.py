"""From the words of pages to paragraphs, items, code and tables, in the order of reading."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median
from typing import Any

import tablers

from wiki_build.ingest.converters.pdf.blocks import Block
from wiki_build.ingest.converters.pdf.lines import Line, Page, Rows, Word, lines_of, replace, within
from wiki_build.ingest.converters.pdf.text import Edges, Frame

_CAPTION = re.compile(r"(?i)(fig(ure)?\.?|table|图|表) ?\d")

_ITEM = re.compile(r"\d\d?(\.\d+)*\.?")
_FINDING = {"min_rows": 2, "min_columns": 2, "close_unclosed_boundaries": True}
_Row = list[list[Line]]
_Spans = list[tuple[float, float]]


def blocks_of(pages: Sequence[Page], body: float) -> list[Block]:
    columns = [
        (page, lines_of(word for piece in column for word in piece.words))
        for page in pages
        for words in (page.words, *page.turned)
        for column in _columns(_pieces(words), page.is_slide)
    ]
    # By the size of type, how far apart the lines of a paragraph are.
    steps = defaultdict(list)
    for _, lines in columns:
        for n, line in enumerate(lines):
            around = lines[max(0, n - 4) : n + 5]
            width = max(x.right for x in around if x.size or x is line) - line.left
            slack = max(4 * line.size, width / (9 if line.ends_sentence else 4))
            line.is_full = line.right - line.left > max(9 * line.size, width - slack)
        for above, line in pairwise(lines):
            if above.is_full and not above.ends_sentence and above.size == line.size > 0:
                steps[line.size].append(line.y - above.y)
    leading = {size: min(median(found), 2.4 * size) for size, found in steps.items() if found[1:]}
    blocks: list[Block] = []
    for page, lines in columns:
        last = None
        for line in _with_tables(lines):
            if not line.size:
                blocks.append(Block(line.style, [line], page))
                continue
            if last:
                step = (line.y - last.lines[-1].y) / leading.get(line.size, 1.3 * line.size)
            else:
                # A paragraph goes on in the next column, after what stands at the foot of this one.
                aside = (b for b in blocks[:-12:-1] if b.size > 0.95 * line.size)
                aside = (b for b in aside if not (page.is_slide or _CAPTION.match(b.lines[0].text)))
                last, step = next(aside, None), 0
            if last and last.page.is_ocr == page.is_ocr and _continues(last, line, step, body):
                last.lines.append(line)
                last.last_page = page.number
            else:
                kind = "code" if line.style == "mono" else "paragraph"
                blocks.append(last := Block(kind if line.marker is None else "item", [line], page))
    return [b for b in blocks if b.lines[0].text not in ("•", "●", "○") or b.lines[1:]]


def _continues(block: Block, line: Line, step: float, body: float) -> bool:
    """`step` is in lines, and 0 at the top of a column."""
    above, indent = block.lines[-1], (line.left - block.lines[-1].left) / line.size
    is_open = above.is_full and not above.ends_sentence
    if block.kind == "code":
        is_near = step < 3.2 and (step > 0 or abs(indent) < 8)
        return is_near and line.style == "mono" and line.marker is None
    if abs(above.size - line.size) > 0.12 * line.size or step > 1.22:
        return False
    # A dash or a number may open a line in the middle of a sentence.
    may_run_on = is_open and block.kind != "item"
    if line.marker is not None and not (may_run_on and line.marker.isascii()):
        return False
    is_row = above.cells[1:] and not (above.is_full and step)
    if is_row or "value" in (above.words[-1].style, line.words[-1].style):
        return False
    if "....." in above.text.replace(" ", ""):
        return False
    if step and indent < -8 and not block.lines[1:] and block.kind != "item":
        return False
    if line.size > 1.15 * min(body, 14) and not is_open:  # A heading of several lines?
        is_under = indent > -1 or abs(line.left + line.right - above.left - above.right) < line.size
        has_ended = above.ends_sentence and above.text[-1] != ":"
        is_new = has_ended or line.text[0].isdigit() or above.style != line.style
        return step > 0 and is_under and not is_new
    if (block.style == "bold") != (line.style == "bold") and not line.text[0].islower():
        return False
    if is_open or not step:
        is_prose = line.size < 1.3 * body and (bool(block.lines[1:]) or not line.text[0].isupper())
        return is_open and (step > 0 or (is_prose and line.style != "mono"))
    if line.style == "mono":
        return False
    if not above.is_full:
        return line.text[0].islower() and not above.ends_sentence and block.kind != "item"
    return abs(indent) < 0.6 or (len(block.lines) == 1 and (indent > 0) == (block.kind == "item"))


def _pieces(words: list[Word]) -> list[Line]:
    """Words that were drawn side by side, one after another. A value joins its label."""
    runs: list[list[Word]] = []
    for word in (word for word in words if word.style != "value"):
        last = runs[-1][-1] if runs else word
        gap, size = max(word.left - last.right, last.left - word.right), max(word.size, last.size)
        is_apart = word.opens_column or gap > 0.9 * size or abs(word.y - last.y) > size / 2
        if is_apart or not (runs and word.size and last.size):
            runs.append([])
        runs[-1].append(word)
    pieces = list(map(Line, runs))
    for value in (word for word in words if word.style == "value"):
        before = [p for p in pieces if abs(p.y - value.y) < p.size / 2 and p.left < value.left]
        aligned = (p for p in pieces if value.left - 10 < p.left < value.right)
        above = [p for p in aligned if 0 < value.y - p.y < 3 * p.size]
        label = max(before, key=lambda p: p.left, default=None)
        if not label or label.words[-1].style == "value" or value.left - label.right > 150:
            label = max(above, key=lambda p: (p.y, -p.left), default=label)
        if label and label.size:
            value.left, value.right = label.right + label.size / 4, label.right + label.size / 2
            value.y, value.size = label.y, label.size
            pieces[pieces.index(label)] = Line([*label.words, value])
        else:
            pieces.append(Line([value]))
    return pieces


def _columns(pieces: list[Line], is_slide: bool, depth: int = 1) -> Iterator[list[Line]]:
    """Cuts at the gutter that parts the most running text, between the lines that cross it."""
    starts = [round(p.left) for p in pieces if is_slide or _is_running(p)]
    first = min(starts, default=0)
    edges = Counter(x for x in starts if x > first + 80).most_common(6)
    cuts = {x - 6: _bands(pieces, x - 6, is_slide) for x, _ in sorted(edges)}
    parted = {x: sum(len(band) * is_parted for is_parted, band in cuts[x]) for x in cuts}
    gutter = max(parted, key=parted.__getitem__, default=0)
    if not parted.get(gutter) or depth > 5:
        yield pieces
        return
    lowest = max((p.y for p in pieces if p.left < gutter < p.right), default=-1e9)
    for is_parted, run in groupby(cuts[gutter], lambda pair: pair[0]):
        held = {piece for _, band in run for piece in band}
        parts = [joined := [p for p in pieces if p in held]]
        if is_parted:
            right = [p for p in joined if p.left >= gutter]
            # The heading of what spans the page below may be short.
            foot = max(p.y + 1.5 * p.size for p in right)
            below = [p for p in joined if foot < p.y < lowest]
            below *= len(below) < 3
            parts = [[p for p in joined if p.left < gutter and p not in below], right, below]
        for part in filter(None, parts):
            yield from _columns(part, is_slide, depth + 1)


def _bands(pieces: list[Line], gutter: float, is_slide: bool) -> list[tuple[bool, list[Line]]]:
    """The lines that cross and what lies between them, each with whether it has two columns."""
    crossing = [p.y for p in pieces if p.left < gutter < p.right]
    number = {p: sum(1 + (p.y > y + 2) for y in crossing if p.y > y - 2) for p in pieces}
    bands = (list(b) for _, b in groupby(sorted(pieces, key=number.__getitem__), number.get))
    return [(_are_columns(band, gutter, is_slide), band) for band in bands]


def _is_running(piece: Line) -> bool:
    """Text or an item of a list, rather than a cell."""
    return piece.right - piece.left > 8 * piece.size > 0 or len(piece.marker or "") == 1


def _are_columns(band: list[Line], gutter: float, is_slide: bool) -> bool:
    # Most programs finish a column before they begin the next, but draw a table row by row.
    turns = sum((a.left < gutter) != (b.left < gutter) for a, b in pairwise(band))
    sides = [p for p in band if p.left < gutter], [p for p in band if p.left >= gutter]
    if any(p.left < gutter < p.right for p in band) or min(map(len, sides)) < 2:
        return False
    if is_slide and turns == 1:
        # Two text boxes, unless their lines pair up as labels and values do.
        is_paired = all(any(abs(p.y - q.y) < 2 for q in sides[0]) for p in sides[1])
        return not is_paired or any(p.marker for p in band)
    is_by_row = turns > max(3, min(map(len, sides)) / 4)
    for side in sides:
        wide = [p for p in side if _is_running(p)]
        if len(wide) < max(3, len(side) / 8):
            return False
        # Further columns may follow.
        nearest = min(p.right for p in wide)
        end = max(p.right for p in wide if p.left < nearest)
        side, wide = ([p for p in some if p.left < end] for some in (side, wide))
        width = end - min(p.left for p in wide)
        full = [p for p in wide if p.right - p.left > 0.75 * width and p.style != "mono"]
        # Cells begin anew on each line, and prose runs on.
        runs_on = sum(not p.text[0].isupper() and p.text[0].isalpha() for p in full)
        if is_by_row and (len(full) < max(4, 0.55 * len(side)) or runs_on * 2 < len(full)):
            return False
    return True


# Tables: ruled ones as tablers finds their cells, and others by the gaps between their columns.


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


def _with_tables(lines: list[Line]) -> Iterator[Line]:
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
