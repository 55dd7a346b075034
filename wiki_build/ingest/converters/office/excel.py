"""The sheets of an Excel workbook.

anydoc is asked only for the numbers: it drops strikes, and refuses a sheet of 700,000 cells.
"""

import html
import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice, pairwise
from typing import NamedTuple

import anydoc
import olefile
import xlrd
from lxml import etree

from wiki_build.ingest.converters.interface import Converted, Findings
from wiki_build.ingest.converters.marks import SHIFTS, marked
from wiki_build.ingest.converters.office import sheets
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
from wiki_build.ingest.converters.office.sheets import COMPARISONS, Area, Rule, Sheet, shown
from wiki_build.ingest.converters.office.writing import plain
from wiki_build.text.phrases import counted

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


class _Cell(NamedTuple):
    row: int
    column: int
    value: str
    is_number: bool
    # Its format's code, or the number of a built-in one.
    code: str | int
    # The marks that its font calls for.
    tags: list[str]


def read(data: bytes, findings: Findings) -> Converted:
    found = _xlsx(data, findings) if data.startswith(b"PK") else _xls(data, findings)
    return sheets.workbook(list(found), findings)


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
                sheet.cells[row][column] = marked(text.strip(), tags)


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
            yield Sheet(name, {y: dict(enumerate(map(sheets.slot_text, row))) for y, row in rows})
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
        sheet.lost.update(_OBJECTS[kind] for kind in kinds if kind in _OBJECTS)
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
            tests.append(([*COMPARISONS][{0xC: 2, 0xE: 5}.get(test[0], test[1]) - 1], value))
    return Rule(int.from_bytes(record[:2], "little"), not record[2] & 3, tests)


def _xls_cells(book: xlrd.Book, sheet: xlrd.sheet.Sheet) -> Iterator[_Cell]:
    fonts = {f.font_index: _marks(f.escapement, f.struck_out) for f in book.font_list}
    for y, row in enumerate(sheet.get_rows()):
        for x, cell in enumerate(row):
            style, text = book.xf_list[cell.xf_index], str(cell.value)
            key, tags = style.format_key, fonts.get(style.font_index, [])
            if starts := sheet.rich_text_runlist_map.get((y, x)):
                runs, tags = pairwise([(0, style.font_index), *starts, (None, 0)]), []
                text = "".join(marked(text[a:b], fonts.get(font, [])) for (a, font), (b, _) in runs)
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
                    text = "".join(marked(t, tags if own is None else own) for t, own in runs)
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
            _add_rest(sheet, rows.root, package, path)
            yield sheet
    if unsaved:
        findings.warnings.append(
            f"has {counted(len(unsaved), 'formula')} with no saved result, shown as written. "
            "Open it in a spreadsheet program, recalculate it and save it."
        )


def _add_rest(sheet: Sheet, root: Element, package: Package, path: str) -> None:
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
        sheet.lost["chart"] += anchor.find(".//{*}chart") is not None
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
    return _marks(look.get("vertAlign"), look.get("strike") in ON)


def _marks(position: object, is_struck: bool) -> list[str]:
    return [SHIFTS.get(position, ""), "del" if is_struck else ""]


def _area(reference: str) -> Area:
    """Of such as "B2:C7", from 0."""
    found = re.findall(r"([A-Z]+)\$?(\d*)", reference.upper()) or [("A", "")]
    corners = [(int(row or 1) - 1, _column(letters)) for letters, row in found]
    return *corners[0], *corners[-1]


@cache
def _column(letters: str) -> int:
    return sum((ord(c) - 64) * 26**at for at, c in enumerate(letters.upper()[::-1])) - 1
