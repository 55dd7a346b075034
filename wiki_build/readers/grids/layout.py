"""Finding the tables on a grid, each with its title and notes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from wiki_build.readers.grids.headers import SAMPLE, Row, filled, heads, is_all_text, split_header
from wiki_build.readers.interface import UnreadableError
from wiki_build.text.language import size

MAX_CELLS = 20_000_000
_LONGEST_TITLE = 120
_MOST_TABLES_ABREAST = 20
_REMARK = re.compile(r"^\w+[:：] ?\d|[.。]$")


@dataclass(frozen=True)
class Table:
    title: str
    notes: Sequence[str]
    header: Row
    rows: Sequence[Row]
    footnotes: Sequence[str]


@dataclass
class _Region:
    above: list[Row]
    rows: list[Row]
    below: list[Row] = field(default_factory=list)


def check_size(height: int, width: int) -> None:
    if height * width > MAX_CELLS:
        raise UnreadableError(f"has a table of more than {MAX_CELLS:,} cells. Split it.")


def tables_in(grid: Sequence[Row]) -> list[Table]:
    """Cells are plain text. Rows may be empty, and differ in length."""
    width = max(map(len, grid), default=0)
    check_size(len(grid), width)
    rows = [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in grid]
    return [_table(region) for side in _sides(rows) for region in _regions(side)]


def _sides(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    """An empty column parts two tables only if their rows do not match."""
    used = [any(column) for column in zip(*rows, strict=True)]
    gaps = [at for at in range(2, len(used) - 2) if used[at - 1] and not used[at]]
    start = 0
    for gap in gaps[:_MOST_TABLES_ABREAST]:
        left, right = [row[start:gap] for row in rows], [row[gap:] for row in rows]
        own, other = _rows_of_table(left), _rows_of_table(right)
        if own and other and own != other:
            yield left
            start = gap
    yield [row[start:] for row in rows] if start else rows


def _rows_of_table(rows: Sequence[Row]) -> range:
    """Empty unless they follow each other, as a few optional columns would not."""
    wide = [number for number, row in enumerate(rows) if len(filled(row)) > 1]
    is_table = len(wide) > 2 and wide[-1] - wide[0] < len(wide)
    return range(wide[0], wide[-1] + 1) if is_table else range(0)


def _regions(rows: Sequence[Row]) -> list[_Region]:
    runs = [list(run) for has_text, run in groupby(rows, any) if has_text]
    if all(len(filled(row)) == 1 for run in runs for row in run):
        return _lone_column(runs)
    # Above the first table, empty rows mean nothing.
    opening = _preamble([row for run in runs for row in run])
    regions: list[_Region] = []
    waiting: list[Row] = []
    for run in runs:
        count = len(run) if opening > len(run) else opening if not regions else _preamble(run)
        opening = max(0, opening - count)
        waiting += run[:count]
        if not (body := run[count:]):
            continue
        if regions and not _starts_table(body, regions[-1].rows, is_titled=bool(waiting)):
            regions[-1].rows += waiting + body[body[0] == regions[-1].rows[0] :]
        elif regions and count:
            regions[-1].below = waiting[:-count]
            regions.append(_Region(run[:count], body))
        else:
            regions.append(_Region(waiting, body))
        waiting = []
    regions[-1].below = waiting
    return regions


def _lone_column(runs: list[list[Row]]) -> list[_Region]:
    rows: list[Row] = [filled(row) for run in runs for row in run]
    is_titled = len(runs) > 1 and len(runs[0]) <= 3 and len(runs[0]) < len(runs[1])
    count = len(runs[0]) if is_titled else 0
    is_prose = len(rows) == 1 or any(size(row[0]) > _LONGEST_TITLE for row in rows)
    return [_Region(rows, []) if is_prose else _Region(rows[:count], rows[count:])] if rows else []


def _preamble(rows: Sequence[Row]) -> int:
    """How many rows stand above the header: lone cells, or pairs such as "Exported: today"."""
    widths = [len(filled(row)) for row in rows]
    first = next((at for at, width in enumerate(widths) if width > 1), len(rows))
    for at in range(first + 1, min(first + SAMPLE, len(rows) - 1)):
        if widths[at] > 2:
            is_pairs = all(not any(row[_start(row) + 2 :]) for row in rows[first:at])
            verdict = heads(rows[at], rows[at + 1 : at + SAMPLE])
            is_header = is_all_text(rows[at]) and widths[at] > 3 if verdict is None else verdict
            # Over a header with an empty corner, a pair names groups of columns.
            is_aligned = _start(rows[at]) <= _start(rows[first])
            if widths[first] == 2 and is_pairs and is_header and is_aligned:
                return at
            break
    return first


def _start(row: Row) -> int:
    return next(at for at, cell in enumerate(row) if cell)


def _starts_table(rows: Sequence[Row], before: Sequence[Row], *, is_titled: bool) -> bool:
    """Or else the empty row before them was only a gap in the table."""
    if len(before) < 2 or len(rows) < 2:
        return False
    if rows[0] == before[0]:
        return is_titled
    if (verdict := heads(rows[0], rows[1:SAMPLE])) is not None:
        return verdict
    if not is_all_text(rows[0]):
        return False
    has_other_columns = _columns(rows[:SAMPLE]) != _columns(before[:SAMPLE])
    is_beyond = not set(_columns(rows[:1])) <= set(_columns(before[:SAMPLE]))
    lacks_values = bool(heads(rows[0], before[1:SAMPLE]))
    return is_beyond or lacks_values or (is_titled and has_other_columns)


def _columns(rows: Sequence[Row]) -> list[int]:
    return [at for at, column in enumerate(zip(*rows, strict=True)) if any(column)]


def _table(region: _Region) -> Table:
    notes = [_sentence(row) for row in region.above]
    is_titled = (len(notes) > 1 or region.rows) and region.above and _is_title(region.above[0])
    title = notes.pop(0) if is_titled else ""
    columns = _columns(region.rows)
    rows: Sequence[Row] = [[row[at] for at in columns] for row in region.rows]
    header, rows = split_header(rows) if rows else ((), ())
    return Table(title, notes, header, rows, [_sentence(row) for row in region.below])


def _is_title(row: Row) -> bool:
    words = _sentence(row)
    return len(filled(row)) == 1 and size(words) <= _LONGEST_TITLE and not _REMARK.search(words)


def _sentence(row: Row) -> str:
    first, *rest = filled(row)
    first = re.sub(r"^#+ ", "", first)
    joint = " " if first.endswith((":", "：")) else ", "
    return joint.join([first, ", ".join(rest)]) if rest else first
