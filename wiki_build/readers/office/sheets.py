"""A workbook's sheets, without their hidden rows and columns, whichever format they came in."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from wiki_build.documents.places import place_mark
from wiki_build.readers import grids, markup
from wiki_build.readers.hidden.findings import Findings
from wiki_build.readers.interface import Converted
from wiki_build.readers.office.writing import Writer


@dataclass
class Sheet:
    name: str
    # As shown, by row and then by column. Both count from 0.
    cells: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    # Top, left, bottom and right.
    merged: list[tuple[int, int, int, int]] = field(default_factory=list)
    # Each with its row and column. What is drawn is a text box's words or a picture.
    comments: list[tuple[int, int, str]] = field(default_factory=list)
    drawn: list[tuple[int, int, str | bytes]] = field(default_factory=list)

    def draw(self, row: int, column: int, *contents: str | bytes) -> None:
        self.drawn += [(row, column, each) for each in contents if each]

    def shows(self, row: int, column: int) -> bool:
        return row not in self.hidden_rows and column not in self.hidden_columns


def workbook(sheets: Sequence[Sheet], findings: Findings) -> Converted:
    writer, blocks, texts = Writer(), [], []
    shown = [(sheet, grid) for sheet in sheets if (grid := _grid(sheet, findings)) or sheet.drawn]
    for sheet, grid in shown:
        place = sheet.name if grids.DEFAULT_NAME.match(sheet.name) else f"sheet {sheet.name}"
        blocks += [place_mark(place), *grids.blocks(grid, sheet.name, len(shown) == 1)]
        texts += [" ".join(dict.fromkeys(row)) for row in grid]
        for each in (each for *cell, each in sheet.drawn if sheet.shows(*cell)):
            blocks.append(markup.paragraph(each) if isinstance(each, str) else writer.figure(each))
        for row, column, text in sheet.comments:
            if sheet.shows(row, column):
                findings.comment(text, f"cell {_letters(column)}{row + 1} of {sheet.name}", place)
    if not shown:
        return Converted("", why_empty="has no values on a visible sheet")
    return writer.finish(blocks, "\n".join(texts))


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
    return [
        [cells.get(y, {}).get(x, "") for x in columns] for y in _with_gaps(rows, sheet.hidden_rows)
    ]


def _with_gaps(numbers: Iterable[int], hidden: set[int]) -> list[int]:
    """One empty row or column stands for any number of them, and a hidden one is no gap."""
    kept: list[int] = []
    for number in sorted(numbers):
        between = range(kept[-1] + 1, number) if kept else ()
        kept += [*islice((each for each in between if each not in hidden), 1), number]
    return kept


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
