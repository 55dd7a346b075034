"""A worksheet's cells as text.

openpyxl's read-only rows trust the size that a sheet declares, and tell nothing of merged cells,
links or missing results. The parser behind them gives all that in one pass.
"""

import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from typing import Any

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from wiki_build.readers.grids.layout import check_size
from wiki_build.readers.grids.marks import marked
from wiki_build.readers.number_formats import shown

# By row, then by column.
Cells = dict[int, dict[int, str]]
_LAST_COLUMN = 16_384


@dataclass
class Tally:
    formulas: int = 0
    unsaved: int = 0
    zeros: int = 0


class _Parser(WorkSheetParser):  # type: ignore[misc]
    def __init__(self, source: object, sheet: Any, tally: Tally) -> None:
        book = sheet.parent
        formats = book._date_formats, book._timedelta_formats
        super().__init__(source, sheet._shared_strings, True, book.epoch, *formats, True)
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
    book = sheet.parent
    tags = {at: _tags(book._fonts[style.fontId]) for at, style in enumerate(book._cell_styles)}
    with archive.open(sheet._worksheet_path) as source:
        parser = _Parser(source, sheet, tally)
        for _, row in parser.parse():
            for cell in row:
                if cell["value"] is not None and (text := _text(sheet, cell, tags)):
                    cells.setdefault(cell["row"], {})[cell["column"]] = text
    used = {column for row in cells.values() for column in row}
    check_size(len(cells), len(used))
    _add_links(cells, parser.hyperlinks.hyperlink, archive, get_rels_path(sheet._worksheet_path))
    if parser.merged_cells:
        _fill_merged(cells, sorted(used), [area.bounds for area in parser.merged_cells.mergeCell])
    # A hidden row or column is empty by now, and is no gap in a table.
    hidden_columns = {
        column
        for span in parser.column_dimensions.values()
        if span.get("hidden") == "1"
        for column in range(int(span["min"]), min(int(span["max"]), _LAST_COLUMN) + 1)
    }
    hidden_rows = {
        int(row) for row, own in parser.row_dimensions.items() if own.get("hidden") == "1"
    }
    columns, rows = _with_gaps(used, hidden_columns), _with_gaps(cells, hidden_rows)
    return [[cells.get(row, {}).get(column, "") for column in columns] for row in rows]


def _text(sheet: Any, cell: dict[str, Any], tags: dict[int, list[str]]) -> str:
    value, usual = cell["value"], tags.get(cell["style_id"] or 0, [])
    if not isinstance(value, str | list | tuple):
        return reduce(marked, usual, shown(value, ReadOnlyCell(sheet, **cell).number_format))
    pieces = (
        reduce(marked, _tags(run.font) if hasattr(run, "font") else usual, unescape(str(run)))
        for run in ([value] if isinstance(value, str) else value)
    )
    return "".join(pieces).strip()


def _tags(font: Any) -> list[str]:
    shift = {"superscript": ["sup"], "subscript": ["sub"]}.get(font.vertAlign, [])
    return [*shift, "del"] if font.strike else shift


def _with_gaps(numbers: Iterable[int], hidden: set[int]) -> list[int]:
    """One empty row or column stands for any number of them."""
    kept: list[int] = []
    for number in sorted(numbers):
        between = range(kept[-1] + 1, number) if kept else ()
        kept += [*islice((each for each in between if each not in hidden), 1), number]
    return kept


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
