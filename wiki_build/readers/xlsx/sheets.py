"""A worksheet's cells as text.

openpyxl's read-only rows trust the size that a sheet declares, and tell nothing of merged cells,
links or missing results. The parser behind them gives all that in one pass.
"""

import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from wiki_build.readers.grids.layout import check_size
from wiki_build.readers.number_formats import shown

# By row, then by column.
Cells = dict[int, dict[int, str]]


@dataclass
class Tally:
    formulas: int = 0
    unsaved: int = 0
    zeros: int = 0
    hidden_columns: int = 0
    hidden_rows: int = 0


class _Parser(WorkSheetParser):  # type: ignore[misc]
    def __init__(self, source: object, sheet: Any, tally: Tally) -> None:
        book = sheet.parent
        formats = book._date_formats, book._timedelta_formats
        super().__init__(source, sheet._shared_strings, True, book.epoch, *formats)
        self._tally = tally

    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell: dict[str, Any] = super().parse_cell(element)
        if element.find(FORMULA_TAG) is not None:
            self._tally.formulas += 1
            self._tally.zeros += cell["value"] == 0 and cell["data_type"] == "n"
            if cell["value"] is None and element.get("t") != "str":
                self._tally.unsaved += 1
                formula = self.parse_formula(element)
                cell["value"] = getattr(
                    formula, "text", formula if isinstance(formula, str) else "="
                )
        return cell


def grid_of(sheet: Any, archive: zipfile.ZipFile, tally: Tally) -> list[list[str]]:
    cells: Cells = {}
    with archive.open(sheet._worksheet_path) as source:
        parser = _Parser(source, sheet, tally)
        for _, row in parser.parse():
            for cell in row:
                if cell["value"] is not None and (text := _text(sheet, cell)):
                    cells.setdefault(cell["row"], {})[cell["column"]] = text
    used = {column for row in cells.values() for column in row}
    check_size(len(cells), len(used))
    _add_links(cells, parser.hyperlinks.hyperlink, archive, get_rels_path(sheet._worksheet_path))
    if parser.merged_cells:
        _fill_merged(cells, sorted(used), [area.bounds for area in parser.merged_cells.mergeCell])
    hidden = {
        column
        for span in parser.column_dimensions.values()
        if span.get("hidden") in ("1", "true")
        for column in used
        if int(span["min"]) <= column <= int(span["max"])
    }
    tally.hidden_columns += len(hidden)
    # They stay, since a filter hides rows in the same way.
    marks = (parser.row_dimensions.get(str(row), {}).get("hidden") for row in cells)
    tally.hidden_rows += sum(mark in ("1", "true") for mark in marks)
    columns = [column for column in _with_gaps(used) if column not in hidden]
    return [[cells.get(row, {}).get(column, "") for column in columns] for row in _with_gaps(cells)]


def _text(sheet: Any, cell: dict[str, Any]) -> str:
    if isinstance(cell["value"], str):
        return str(unescape(cell["value"])).strip()
    return shown(cell["value"], ReadOnlyCell(sheet, **cell).number_format)


def _with_gaps(numbers: Iterable[int]) -> list[int]:
    """One empty row or column stands for any number of them."""
    return sorted({each for number in numbers for each in (number, number + 1)})[:-1]


def _add_links(cells: Cells, links: list[Any], archive: zipfile.ZipFile, relations: str) -> None:
    if not links or relations not in archive.namelist():
        return
    addresses = {relation.id: relation.Target for relation in get_dependents(archive, relations)}
    for link in links:
        column, row, *_ = range_boundaries(link.ref)
        text, address = cells.get(row, {}).get(column), addresses.get(link.id, "")
        if text and address.startswith(("http://", "https://")) and text not in address:
            cells[row][column] = f"{text} ({address})"


def _fill_merged(cells: Cells, columns: list[int], areas: list[tuple[int, ...]]) -> None:
    """A merged value holds for each cell that it covers, unless it stands alone as a title does."""
    rows = sorted(cells)
    for left, top, right, bottom in areas:
        text = cells.get(top, {}).get(left)
        covered = rows[bisect_left(rows, top) : bisect_right(rows, bottom)]
        if text and sum(len(cells[row]) for row in covered) > 1:
            across = columns[bisect_left(columns, left) : bisect_right(columns, right)]
            for row in covered:
                cells[row].update(dict.fromkeys(across, text))
