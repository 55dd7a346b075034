"""Emptying a worksheet's hidden cells, a row at a time. One that hides nothing is not parsed."""

import io
import re
import zlib
from collections.abc import Iterator
from copy import deepcopy
from itertools import chain

from lxml import etree
from openpyxl.utils.cell import (
    column_index_from_string,
    coordinate_to_tuple,
    get_column_letter,
    range_boundaries,
)

from wiki_build.readers.hidden.findings import Findings
from wiki_build.readers.hidden.package import ON, Package, parsed
from wiki_build.readers.hidden.xlsx.filters import Filter
from wiki_build.readers.hidden.xlsx.values import Values
from wiki_build.readers.html.tree import Element

# Each opens with plain letters, which makes the search quick.
_SIGNS = (rb"hidden\s*=\s*.[1t]", rb"ht(?<=\sht)\s*=\s*.[0.]", rb"idth\s*=\s*.[0.]")
_ROWS = re.compile(rb"(<(?:\w+:)?sheetData\b[^<>/]*>).*(</(?:\w+:)?sheetData\s*>)", re.DOTALL)
_LAST_COLUMN = 16_384
_BATCH = 1000


class Sheet:
    def __init__(self, package: Package, path: str, values: Values, findings: Findings) -> None:
        self._values, self._findings = values, findings
        self._rows: set[int] = set()
        self._columns: set[int] = set()
        xml = package.archive.read(path)
        if xml.startswith((b"\xff\xfe", b"\xfe\xff")):
            xml = etree.tostring(parsed(xml))
        styled = (rb"s=.%b\D" % style.encode() for style in values.hiding_styles)
        if "0" not in values.hiding_styles and not any(
            re.search(sign, xml) for sign in (*_SIGNS, *styled)
        ):
            return
        frame = parsed(_ROWS.sub(rb"\1\2", xml))
        for span in frame.iterfind("{*}cols/{*}col"):
            if self._stays_hidden(span, "width", 0.1):
                last = min(int(span.get("max", span.get("min"))), _LAST_COLUMN)
                self._columns.update(range(int(span.get("min")), last + 1))
        self._filters = [
            Filter(element, values)
            for holder in (frame, *map(package.read, package.related(path, "table")))
            for element in holder.iterfind("{*}autoFilter")
        ]
        self._merged = {
            coordinate_to_tuple(area.get("ref").partition(":")[0]): area
            for area in frame.iterfind("{*}mergeCells/{*}mergeCell")
        }
        # For each column: a merged area's value that waits for a row that is shown, and the area.
        self._waiting: dict[int, tuple[Element, Element]] = {}
        self._emptied_columns: set[int] = set()
        if (rows := frame.find("{*}sheetData")) is not None:
            body = [zlib.compress(batch, 1) for batch in self._batches(xml, rows)]
            findings.withholds("hidden column", len(self._emptied_columns))
            rows.text = "\ue000"
            head, _, tail = etree.tostring(frame).partition(b"&#57344;")
            package.changed[path] = chain([head], map(zlib.decompress, body), [tail])

    def shows(self, address: str) -> bool:
        row, column = coordinate_to_tuple(address)
        return row not in self._rows and column not in self._columns

    def _stays_hidden(self, line: Element, extent: str, least: float, keep: bool = False) -> bool:
        """Of a row or a column. Afterwards its `hidden` alone says so."""
        is_hidden = line.attrib.pop("hidden", "") in ON and not keep
        if float(line.get(extent) or least) < least:
            is_hidden = not keep
            del line.attrib[extent]
        if is_hidden := is_hidden and not self._findings.keeps_hidden:
            line.set("hidden", "1")
        return is_hidden

    def _batches(self, xml: bytes, rows: Element) -> Iterator[bytes]:
        number, batch = 0, []
        tag = rows.tag.replace("sheetData", "row")
        for _, row in etree.iterparse(io.BytesIO(xml), tag=tag, resolve_entities=False):
            number = int(float(row.get("r", number + 1)))
            self._settle(row, number)
            batch.append(etree.tostring(row, with_tail=False))
            row.clear()
            while row.getprevious() is not None:
                del row.getparent()[0]
            if len(batch) == _BATCH:
                yield b"".join(batch)
                batch = []
        yield b"".join(batch)

    def _settle(self, row: Element, number: int) -> None:
        cells, column = {}, 0
        for cell in row.iterchildren("{*}c"):
            letters = cell.get("r", "").rstrip("0123456789")
            cells[column := column_index_from_string(letters) if letters else column + 1] = cell
        is_filtered = row.get("hidden") in ON and any(
            each.may_hide(number, cells) for each in self._filters
        )
        if is_hidden := self._stays_hidden(row, "ht", 1, is_filtered):
            self._rows.add(number)
        has_lost = False
        for column, cell in cells.items():
            if not len(cell):
                continue
            if self._values.is_hidden(cell):
                self._findings.withholds("hidden cell", not is_hidden)
            elif not is_hidden and column not in self._columns:
                continue
            elif self._moves(cell, number, column):
                pass
            elif is_hidden:
                has_lost = True
            else:
                self._emptied_columns.add(column)
            cell[:] = []
            cell.attrib.pop("t", None)
        self._findings.withholds("hidden row", has_lost)
        if self._waiting and not is_hidden:
            self._place_waiting(row, number, cells)

    def _moves(self, cell: Element, row: int, column: int) -> bool:
        """A merged area shows its value for as long as any part of the area is shown."""
        if (area := self._merged.get((row, column))) is None:
            return False
        _, _, right, bottom = range_boundaries(area.get("ref"))
        shown = next((at for at in range(column, right + 1) if at not in self._columns), None)
        if shown is None or (row in self._rows and row == bottom):
            return False
        self._waiting[shown] = deepcopy(cell), area
        return True

    def _place_waiting(self, row: Element, number: int, cells: dict[int, Element]) -> None:
        for column, (cell, area) in self._waiting.items():
            if number <= range_boundaries(area.get("ref"))[3]:
                cells[column] = cell
                end = area.get("ref").rpartition(":")[2]
                area.set("ref", f"{get_column_letter(column)}{number}:{end}")
        for column, cell in cells.items():
            cell.set("r", f"{get_column_letter(column)}{number}")
        row[:] = [cells[column] for column in sorted(cells)]
        self._waiting = {}
