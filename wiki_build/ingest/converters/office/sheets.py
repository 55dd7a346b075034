"""A workbook's sheets, without their hidden rows and columns, whichever format they came in.

A filter is only a view, so its rows are read. Excel marks them as it marks rows hidden by hand, so
a hidden row in a filtered range stays out only if it plainly passes the filter. Conditional formats
are not worked out.
"""

import fnmatch
import io
import operator
import re
import zipfile
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

import anydoc

from wiki_build.ingest.converters import grids, marks
from wiki_build.ingest.converters.interface import Converted, Findings
from wiki_build.ingest.converters.office.writing import Node, Writer, plain
from wiki_build.ingest.parsing.model import place_mark

# Top, left, bottom and right.
Area = tuple[int, int, int, int]
# In the order in which an .xls file numbers them.
COMPARISONS = {"lessThan": "lt", "equal": "eq", "lessThanOrEqual": "le", "greaterThan": "gt"}
COMPARISONS |= {"notEqual": "ne", "greaterThanOrEqual": "ge"}
_SPACE = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006/relationships"
_NEGATIVE_BY_COLOUR = re.compile(r"^([^;]+?)((?:_.)?);\[(?!\$)\w+\](?=\1(?:_.)?(?:;|$))")
_BUILT_IN: dict[str | int, str] = {17: "mmm-yy", 18: "h:mm", 20: "h:mm", 22: "d h:mm"}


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
        """Shows the rows that the filter may be what hides."""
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
    writer, blocks, texts = Writer(findings), [], []
    findings.lost = sum((sheet.lost for sheet in sheets), findings.lost)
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
    findings.withheld["hidden row"] += sum(bool(cells[row]) for row in sheet.hidden_rows & {*rows})
    findings.withheld["hidden column"] += len(lost)
    # A merged value holds for each cell that it covers, unless it stands alone as a title does.
    for top, left, bottom, right in sheet.merged:
        text = cells.get(top, {}).get(left)
        down = rows[bisect_left(rows, top) : bisect_right(rows, bottom)]
        across = used[bisect_left(used, left) : bisect_right(used, right)]
        is_alone = sum(len(cells[row]) for row in down) == 1 and sheet.shows(top, left)
        if text and not is_alone:
            for row in down:
                cells[row].update(dict.fromkeys(across, text))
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


# Numbers as a sheet shows them. anydoc formats only a workbook's cells, so it is handed one.


def shown(values: Sequence[tuple[str, str | int]], from_1904: bool = False) -> list[str]:
    """Each is a number as it is saved, with its format's code or the number of a built-in one."""
    known = {each: text for each in values if (text := _general(*each))}
    if rest := [each for each in dict.fromkeys(values) if each not in known]:
        [block] = anydoc.to_document(_workbook(rest, from_1904), "xlsx").blocks
        for (number, code), row in zip(rest, block.table.grid if block.table else (), strict=True):
            known[number, code] = _as_coarse(" ".join(map(slot_text, row[1:])), code)
    return [known[value] for value in values]


def _general(number: str, code: str | int) -> str:
    """Most numbers have no format, and need no more than this."""
    is_plain = code in (0, "General") and re.fullmatch(r"-?[1-9]\d{0,13}(\.\d+)?", number)
    return f"{float(number):.15g}" if is_plain else ""


def _as_coarse(text: str, code: str | int) -> str:
    """anydoc writes each date with its day, each time with its seconds, and every zero."""
    if re.fullmatch(r"-?(0\.0{9,}[1-9]\d*|[1-9]\d{20,})", text):
        return f"{float(text):.15G}"
    parts = re.sub(r'"[^"]*"|\[\$.*?\]', "", _BUILT_IN.get(code, str(code))).lower()
    if "h" in parts and "s" not in parts:
        return re.sub(r"(?<=\d:\d\d):\d\d$", "", text)
    if "yy" in parts and "d" not in parts:
        return re.sub(r"^(\d{4})(-\d\d)-\d\d$", r"\1\2" if "m" in parts else r"\1", text)
    return text


def slot_text(slot: Node) -> str:
    blocks = slot.cell.blocks if slot.cell else ()
    return " ".join("".join(plain(block.content) for block in blocks).split())


def _workbook(values: Sequence[tuple[str, str | int]], from_1904: bool) -> bytes:
    styles = {code: at for at, code in enumerate(dict.fromkeys(code for _, code in values))}
    codes, uses = "", ""
    for code, at in styles.items():
        if isinstance(code, str):
            # Where only its colour shows that a number is negative, it needs a sign here.
            signed = _NEGATIVE_BY_COLOUR.sub(r"\1\2;-", code)
            codes += f'<numFmt numFmtId="{1000 + at}" formatCode={quoteattr(signed)}/>'
        uses += f'<xf numFmtId="{1000 + at if isinstance(code, str) else code}"/>'
    # The first cell keeps a row whose number is shown as nothing.
    row = '<row><c t="b"><v>0</v></c><c s="{}"><v>{}</v></c></row>'
    rows = "".join(row.format(styles[code], escape(number)) for number, code in values)
    parts = {
        "workbook.xml": f'<workbook {_SPACE} xmlns:r="{_RELATIONS}">'
        f'<workbookPr date1904="{from_1904:d}"/><sheets><sheet r:id="a"/></sheets></workbook>',
        "_rels/workbook.xml.rels": f'<Relationships xmlns="{_PACKAGE}">'
        f'<Relationship Id="a" Type="{_RELATIONS}/worksheet" Target="a.xml"/></Relationships>',
        "styles.xml": f"<styleSheet {_SPACE}><numFmts>{codes}</numFmts>"
        f"<cellXfs>{uses}</cellXfs></styleSheet>",
        "a.xml": f"<worksheet {_SPACE}><sheetData>{rows}</sheetData></worksheet>",
    }
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(f"xl/{name}", content)
    return file.getvalue()
