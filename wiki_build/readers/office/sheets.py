"""A workbook's sheets, without their hidden rows and columns, whichever format they came in.

A filter is only a view, so its rows are read. Excel marks them as it marks rows hidden by hand, so
a hidden row in a filtered range stays out only if it plainly passes the filter. Conditional formats
are not worked out.
"""

import fnmatch
import operator
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from wiki_build.documents.places import place_mark
from wiki_build.readers import grids
from wiki_build.readers.hidden.findings import Findings
from wiki_build.readers.interface import Converted
from wiki_build.readers.office import marks
from wiki_build.readers.office.writing import Writer

# Top, left, bottom and right.
Area = tuple[int, int, int, int]
# In the order in which an .xls file numbers them.
COMPARISONS = {"lessThan": "lt", "equal": "eq", "lessThanOrEqual": "le", "greaterThan": "gt"}
COMPARISONS |= {"notEqual": "ne", "greaterThanOrEqual": "ge"}


class Rule(NamedTuple):
    """What a filter asks of a column. One that is not tried, such as "top 10", has no tests."""

    column: int
    needs_all: bool
    # Each a comparison and a value.
    tests: list[tuple[str, str]]


@dataclass
class Sheet:
    name: str
    # As shown, by row and then by column. Both count from 0.
    cells: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merged: list[Area] = field(default_factory=list)
    # Each with its row and column. What is drawn is a text box's words or a picture.
    comments: list[tuple[int, int, str]] = field(default_factory=list)
    drawn: list[tuple[int, int, str | bytes]] = field(default_factory=list)
    # What it shows that is not read, such as charts.
    lost: Counter[str] = field(default_factory=Counter)

    def draw(self, row: int, column: int, *contents: str | bytes) -> None:
        self.drawn += [(row, column, each) for each in contents if each]

    def shows(self, row: int, column: int) -> bool:
        return row not in self.hidden_rows and column not in self.hidden_columns

    def unfilter(self, area: Area, rules: Sequence[Rule]) -> None:
        """A filter is only a view, but it marks a row just as hiding it by hand does."""
        top, left, bottom, _ = area
        for y in [y for y in self.hidden_rows if top < y <= bottom]:
            if not all(_passes(rule, self.cells[y].get(left + rule.column, "")) for rule in rules):
                self.hidden_rows.remove(y)


def _passes(rule: Rule, cell: str) -> bool:
    text, met = marks.unmarked(cell).casefold(), []
    for name, wanted in rule.tests:
        pair = re.sub("[,$€£¥ ]", "", text), wanted.strip().casefold()
        if all(re.fullmatch(r"-?\d*\.?\d+", each) for each in pair):
            met.append(getattr(operator, COMPARISONS[name])(*map(float, pair)))
        else:
            is_like = fnmatch.fnmatchcase(text, pair[1].replace("[", "[[]"))
            met.append(name == ("equal" if is_like else "notEqual"))
    return any(met) and (all(met) or not rule.needs_all)


def workbook(sheets: Sequence[Sheet], findings: Findings) -> Converted:
    writer, blocks, texts = Writer(), [], []
    writer.lost = sum((sheet.lost for sheet in sheets), writer.lost)
    shown = [(sheet, grid) for sheet in sheets if (grid := _grid(sheet, findings)) or sheet.drawn]
    for sheet, grid in shown:
        place = sheet.name if grids.DEFAULT_NAME.match(sheet.name) else f"sheet {sheet.name}"
        blocks += [place_mark(place), *grids.blocks(grid, sheet.name, len(shown) == 1)]
        texts += [" ".join(dict.fromkeys(row)) for row in grid]
        blocks += [writer.drawn(each) for *cell, each in sheet.drawn if sheet.shows(*cell)]
        for row, column, text in sheet.comments:
            if sheet.shows(row, column):
                findings.comment(text, f"cell {_letters(column)}{row + 1} of {sheet.name}", place)
    result = writer.finish(blocks, "\n".join(texts))
    return result if shown else replace(result, why_empty="has no values on a visible sheet")


def _grid(sheet: Sheet, findings: Findings) -> list[list[str]]:
    if findings.keeps_hidden:
        sheet.hidden_rows = sheet.hidden_columns = set()
    cells = sheet.cells
    rows, used = sorted(cells), sorted({column for row in cells.values() for column in row})
    grids.check_size(len(rows), len(used))
    lost = {column for column in used if column in sheet.hidden_columns}
    findings.withholds("hidden row", sum(bool(cells[row]) for row in sheet.hidden_rows & {*rows}))
    findings.withholds("hidden column", len(lost))
    # A merged value holds for each cell that it covers, unless it stands alone as a title does.
    for top, left, bottom, right in sheet.merged:
        text = cells.get(top, {}).get(left)
        down = rows[bisect_left(rows, top) : bisect_right(rows, bottom)]
        across = used[bisect_left(used, left) : bisect_right(used, right)]
        is_alone = sum(len(cells[row]) for row in down) == 1 and sheet.shows(top, left)
        for row in down if text and not is_alone else ():
            cells[row].update(dict.fromkeys(across, text or ""))
    rows = [row for row in rows if row not in sheet.hidden_rows and cells[row].keys() - lost]
    columns = _with_gaps({*used} - lost, sheet.hidden_columns)
    lines = (cells.pop(y, {}) for y in _with_gaps(rows, sheet.hidden_rows))
    return [[line.get(x, "") for x in columns] for line in lines]


def _with_gaps(numbers: Iterable[int], hidden: set[int]) -> list[int]:
    """One empty row or column stands for any number of them, and a hidden one is no gap."""
    kept: list[int] = []
    for number in sorted(numbers):
        between = range(kept[-1] + 1, number) if kept else ()
        kept += [*islice((each for each in between if each not in hidden), 1), number]
    return kept


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
