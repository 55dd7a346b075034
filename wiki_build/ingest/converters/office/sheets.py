"""A workbook's sheets without their hidden rows and columns, and reading those of Excel's files.

A filter is only a view, so its rows are read. Excel marks them as it marks rows hidden by hand, so
a hidden row in a filtered range stays out only if it plainly passes the filter. Conditional formats
are not worked out.
"""

import fnmatch
import html
import io
import operator
import re
import struct
import zipfile
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice, pairwise
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

import anydoc
import olefile
import xlrd
from lxml import etree

from wiki_build.ingest.converters import grids, marks
from wiki_build.ingest.converters.interface import Converted, Findings
from wiki_build.ingest.converters.office.package import (
    ON,
    Element,
    Package,
    choose_forms,
    get,
    name_of,
    remove,
    words_in,
)
from wiki_build.ingest.converters.office.writing import Node, Writer, plain
from wiki_build.ingest.parsing.model import place_mark
from wiki_build.text.phrases import counted

# Top, left, bottom and right.
Area = tuple[int, int, int, int]
# In the order in which an .xls file numbers them.
_COMPARISONS = {"lessThan": "lt", "equal": "eq", "lessThanOrEqual": "le", "greaterThan": "gt"}
_COMPARISONS |= {"notEqual": "ne", "greaterThanOrEqual": "ge"}
_SPACE = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006/relationships"
_NEGATIVE_BY_COLOUR = re.compile(r"^([^;]+?)((?:_.)?);\[(?!\$)\w+\](?=\1(?:_.)?(?:;|$))")
_BUILT_IN: dict[str | int, str] = {17: "mmm-yy", 18: "h:mm", 20: "h:mm", 22: "d h:mm"}

# What Excel writes above a thread of comments, for its older versions.
_THREAD = re.compile(r"\A\[.*?linkid=870924\s*(?:Comment:)?", re.DOTALL)
_HIDES_TEXT = re.compile(r'(?:(?:"[^"]*"|\\.|[^;"\\])*;){3}(?!.*(@|general))', re.IGNORECASE)
_TICK_BOX = re.compile(
    r'(?s)<\w+:ClientData ObjectType="Checkbox".*?Anchor>\s*(?P<column>\d+),[^,]*,\s*(?P<row>\d+)'
)
_BATCH = 20_000
# Codes of [MS-XLS]: of records, and of the kinds of drawn objects.
_SHEET, _OBJECT, _FILTER, _NEWER_FILTER = 0x85, 0x5D, 0x9E, 0x87E
_OBJECTS = {5: "chart", 6: "text box", 8: "picture", 11: "tick box"}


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
            met.append(getattr(operator, _COMPARISONS[name])(*map(float, pair)))
        else:
            is_like = fnmatch.fnmatchcase(text, pair[1].replace("[", "[[]"))
            met.append(name == ("equal" if is_like else "notEqual"))
    return any(met) and (all(met) or not rule.needs_all)


def workbook(sheets: Sequence[Sheet], findings: Findings) -> Converted:
    writer, blocks, texts = Writer(findings), [], []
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
            known[number, code] = _as_coarse(" ".join(map(_slot_text, row[1:])), code)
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


def _slot_text(slot: Node) -> str:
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


# Excel's files.
#
# anydoc is asked only for the numbers: it drops strikes, and refuses a sheet of 700,000 cells.


class _Cell(NamedTuple):
    row: int
    column: int
    value: str
    is_number: bool
    # Its format's code, or the number of a built-in one.
    code: str | int
    # The marks that its font calls for.
    tags: list[str]


def read_excel(data: bytes, findings: Findings) -> Converted:
    found = _xlsx(data, findings) if data.startswith(b"PK") else _xls(data, findings)
    return workbook(list(found), findings)


def _fill(sheet: Sheet, cells: Iterator[_Cell], from_1904: bool, findings: Findings) -> None:
    filled = (cell for cell in cells if cell.value.strip())
    while batch := list(islice(filled, _BATCH)):
        numbers = iter(shown([(c.value, c.code) for c in batch if c.is_number], from_1904))
        for row, column, value, is_number, code, tags in batch:
            text = next(numbers) if is_number else "" if _HIDES_TEXT.match(str(code)) else value
            # To hide only zeros is a matter of looks.
            if not text and (value in ("0", "0.0") or not findings.withholds("hidden cell")):
                text = value.removesuffix(".0") if is_number else value
            if text:
                sheet.cells[row][column] = marks.marked(text.strip(), tags)


def _xls(data: bytes, findings: Findings) -> Iterator[Sheet]:
    options = {"formatting_info": True, "ragged_rows": True, "logfile": io.StringIO()}
    try:
        book = xlrd.open_workbook(file_contents=data, **options)
    except Exception:
        # xlrd fails on some files that Excel opens. anydoc too leaves out what is hidden.
        name = "Sheet1"
        for block in anydoc.to_document(data, "xlsx").blocks:
            name = plain(block.content) or name
            rows = enumerate(block.table.grid if block.table else ())
            yield Sheet(name, {y: dict(enumerate(map(_slot_text, row))) for y, row in rows})
        return
    records = _records(data)
    for own in book.sheets():
        if own.visibility and findings.withholds("hidden sheet"):
            continue
        sheet = Sheet(own.name, merged=[(a, c, b - 1, d - 1) for a, b, c, d in own.merged_cells])
        sheet.hidden_rows = {y for y, r in own.rowinfo_map.items() if r.hidden or not r.height}
        sheet.hidden_columns = {x for x, c in own.colinfo_map.items() if c.hidden or not c.width}
        sheet.comments = [(*cell, note.text) for cell, note in own.cell_note_map.items()]
        _fill(sheet, _xls_cells(book, own), bool(book.datemode), findings)
        rest = records.get(own.number, [])
        kinds = (record[4] for code, record in rest if code == _OBJECT)
        findings.lost.update(_OBJECTS[kind] for kind in kinds if kind in _OBJECTS)
        # A filter's range is a name, which xlrd cannot always follow.
        with suppress(LookupError, xlrd.XLRDError):
            name = book.name_and_scope_map["_filterdatabase", own.number]
            _, top, bottom, left, right = name.area2d()
            rules = [_xls_rule(code, record) for code, record in rest if code != _OBJECT]
            sheet.unfilter((top, left, bottom - 1, right - 1), rules)
        yield sheet


def _records(data: bytes) -> dict[int, list[tuple[int, bytes]]]:
    """By sheet, those of drawn objects and filters, which xlrd passes over."""
    file = olefile.OleFileIO(io.BytesIO(data))
    stream = file.openstream("Workbook" if file.exists("Workbook") else "Book").read()
    starts: dict[int, list[tuple[int, bytes]]] = {}
    at, own = 0, list[tuple[int, bytes]]()
    while at + 4 <= len(stream):
        code, length = struct.unpack_from("<HH", stream, at)
        own, record, at = starts.get(at, own), stream[at + 4 : at + 4 + length], at + 4 + length
        if code == _SHEET and record[5] == 0:
            starts[int.from_bytes(record[:4], "little")] = []
        elif code in (_OBJECT, _FILTER, _NEWER_FILTER):
            own.append((code, record))
    return dict(enumerate(starts.values()))


def _xls_rule(code: int, record: bytes) -> Rule:
    if code == _NEWER_FILTER or record[2] & 0x10:
        return Rule(0, False, [])
    tests, at = [], 24
    for test in (record[4:14], record[14:24]):
        value = str(struct.unpack("<d", test[2:])[0]) if test[0] == 4 else ""
        if test[0] == 2:
            value = str(xlrd.sheet.unpack_RK(test[2:6]))
        elif test[0] == 6:
            value, at = xlrd.biffh.unpack_unicode_update_pos(record, at, known_len=test[6])
        if test[0]:
            tests.append(([*_COMPARISONS][{0xC: 2, 0xE: 5}.get(test[0], test[1]) - 1], value))
    return Rule(int.from_bytes(record[:2], "little"), not record[2] & 3, tests)


def _xls_cells(book: xlrd.Book, sheet: xlrd.sheet.Sheet) -> Iterator[_Cell]:
    fonts = {f.font_index: _font_tags(f.escapement, f.struck_out) for f in book.font_list}
    for y, row in enumerate(sheet.get_rows()):
        for x, cell in enumerate(row):
            style, text = book.xf_list[cell.xf_index], str(cell.value)
            key, tags = style.format_key, fonts.get(style.font_index, [])
            if starts := sheet.rich_text_runlist_map.get((y, x)):
                runs, tags = pairwise([(0, style.font_index), *starts, (None, 0)]), []
                text = "".join(
                    marks.marked(text[a:b], fonts.get(font, [])) for (a, font), (b, _) in runs
                )
            elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
                text = str(bool(cell.value)).upper()
            elif cell.ctype == xlrd.XL_CELL_ERROR:
                text = xlrd.error_text_from_code.get(cell.value, "#N/A")
            code = key if key < 50 else book.format_map[key].format_str or key
            yield _Cell(y, x, text, isinstance(cell.value, float), code, tags)


def _xlsx(data: bytes, findings: Findings) -> Iterator[Sheet]:
    package = Package(data)
    main = package.first("", "officeDocument", "xl/workbook.xml")
    kinds = ("styles", "sharedStrings")
    book, looks, shared = package.tree(main), *(package.tree(package.first(main, k)) for k in kinds)
    codes = {e.get("numFmtId"): e.get("formatCode") for e in looks.iterfind("{*}numFmts/*")}
    fonts = {str(at): _tags(font) for at, font in enumerate(looks.iterfind("{*}fonts/*"))}
    styles = {}
    for at, style in enumerate(looks.iterfind("{*}cellXfs//{*}xf")):
        key = style.get("numFmtId") or "0"
        styles[str(at)] = codes.get(key) or int(key), fonts.get(style.get("fontId"), [])
    strings = {str(at): _runs(item) for at, item in enumerate(shared)}
    from_1904 = any(each.get("date1904") in ON for each in book.iter("{*}workbookPr"))
    unsaved: list[str] = []

    def cells(rows: Iterator[tuple[str, Element]], sheet: Sheet) -> Iterator[_Cell]:
        y = -1
        for _, row in rows:
            x, y = -1, int(float(row.get("r", y + 2))) - 1
            if row.get("hidden") in ON or float(row.get("ht") or 1) < 1:
                sheet.hidden_rows.add(y)
            for cell in row.iterchildren("{*}c"):
                x = _column(cell.get("r").rstrip("0123456789")) if cell.get("r") else x + 1
                parts, kind = {name_of(part): part for part in cell}, cell.get("t", "n")
                text = parts["v"].text or "" if "v" in parts else ""
                code, tags = styles.get(cell.get("s", "0"), (0, []))
                is_number = kind == "n" and bool(text)
                if kind == "s" or "is" in parts:
                    runs = _runs(parts["is"]) if "is" in parts else strings.get(text.strip(), [])
                    text = "".join(marks.marked(t, tags if own is None else own) for t, own in runs)
                    tags = []
                elif kind == "b" and text:
                    text = "TRUE" if text in ON else "FALSE"
                elif "f" in parts and not text and kind != "str":
                    unsaved.append(text := f"={parts['f'].text or ''}")
                yield _Cell(y, x, text, is_number, code, tags)
            row.clear()

    for entry in book.iterfind("{*}sheets/{*}sheet"):
        path, sheet = package.related(main).get(get(entry, "id"), ""), Sheet(entry.get("name", ""))
        is_hidden = entry.get("state", "visible") != "visible"
        if (xml := package.read(path)) and not (is_hidden and findings.withholds("hidden sheet")):
            rows = etree.iterparse(io.BytesIO(xml), tag="{*}row", resolve_entities=False)
            _fill(sheet, cells(rows, sheet), from_1904, findings)
            _add_rest(sheet, rows.root, package, path, findings)
            yield sheet
    if unsaved:
        findings.warnings.append(
            f"has {counted(len(unsaved), 'formula')} with no saved result, shown as written. "
            "Open it in a spreadsheet program, recalculate it and save it."
        )


def _add_rest(sheet: Sheet, root: Element, package: Package, path: str, findings: Findings) -> None:
    """What a sheet says outside its rows."""
    for span in root.iterfind("{*}cols/{*}col"):
        if span.get("hidden") in ON or float(span.get("width") or 1) < 0.1:
            first, last = int(span.get("min")), min(int(span.get("max")), 2**14)
            sheet.hidden_columns.update(range(first - 1, last))
    sheet.merged = [_area(area.get("ref")) for area in root.iterfind("{*}mergeCells/*")]
    for holder in (root, *map(package.tree, package.related(path, "/table").values())):
        for own in holder.iterfind("{*}autoFilter[@ref]"):
            rules = [_rule(r) for r in own.iterfind("{*}filterColumn/*") if len(r) or r.attrib]
            sheet.unfilter(_area(own.get("ref")), rules)
    addresses = package.related(path, "/hyperlink")
    for link in root.iterfind("{*}hyperlinks/*"):
        (y, x, *_), address = _area(link.get("ref")), addresses.get(get(link, "id"), "")
        if address.startswith(("http://", "https://")) and sheet.cells[y].get(x, "") not in address:
            sheet.cells[y][x] += f" ({address})"
    for comment in package.tree(package.first(path, "comments")).iterfind("*/{*}comment"):
        sheet.comments.append((*_area(comment.get("ref"))[:2], _THREAD.sub("", words_in(comment))))
    pictures = package.related(drawing := package.first(path, "drawing"))
    choose_forms(package.tree(drawing))
    for anchor in package.tree(drawing):
        y, x = (int(anchor.findtext(f".//{{*}}from/{{*}}{name}") or 0) for name in ("row", "col"))
        hidden = [name for name in anchor.iter("{*}cNvPr") if name.get("hidden") in ON]
        remove(*(name.getparent().getparent() for name in hidden))
        paths = (pictures.get(get(blip, "embed"), "") for blip in anchor.iter("{*}blip"))
        sheet.draw(y, x, words_in(anchor), *map(package.read, paths))
        findings.lost["chart"] += anchor.find(".//{*}chart") is not None
    # Tick boxes are kept in an old markup that is seldom well formed.
    controls = package.read(package.first(path, "vmlDrawing")).decode(errors="replace")
    for shape in controls.split(":shape "):
        if (box := _TICK_BOX.search(shape)) and not re.search(r"visibility: ?hidden", shape):
            x, y, sign = int(box["column"]), int(box["row"]), "☒" if "Checked>1" in shape else "☐"
            label = html.unescape(re.sub("<[^>]*>", "", shape[shape.find(">") + 1 : box.start()]))
            sheet.cells[y][x] = " ".join(f"{sheet.cells[y].get(x, '')} {sign} {label}".split())


def _rule(rule: Element) -> Rule:
    tests = [(test.get("operator", "equal"), test.get("val")) for test in rule if test.get("val")]
    tests += [("equal", "")] * (rule.get("blank") in ON)
    return Rule(int(rule.getparent().get("colId", 0)), rule.get("and") in ON, tests)


def _runs(item: Element) -> list[tuple[str, list[str] | None]]:
    """A text's pieces, each with the marks of its own font if it has one."""
    runs = []
    for part in (*item.iterfind("{*}t"), *item.iterfind("{*}r/{*}t")):
        text = re.sub(r"_x00[01][\dA-F]_", " ", part.text or "").replace("_x005F_", "_")
        runs.append((text, next(map(_tags, part.getparent().iterfind("{*}rPr")), None)))
    return runs


def _tags(font: Element) -> list[str]:
    look = {name_of(each): each.get("val", "1") for each in font}
    return _font_tags(look.get("vertAlign"), look.get("strike") in ON)


def _font_tags(position: object, is_struck: bool) -> list[str]:
    return [marks.SHIFTS.get(position, ""), "del" if is_struck else ""]


def _area(reference: str) -> Area:
    """Of such as "B2:C7", from 0."""
    found = re.findall(r"([A-Z]+)\$?(\d*)", reference.upper()) or [("A", "")]
    corners = [(int(row or 1) - 1, _column(letters)) for letters, row in found]
    return *corners[0], *corners[-1]


@cache
def _column(letters: str) -> int:
    return sum((ord(c) - 64) * 26**at for at, c in enumerate(letters.upper()[::-1])) - 1
