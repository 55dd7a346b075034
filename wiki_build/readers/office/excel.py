"""The sheets of an Excel workbook.

anydoc is asked only for the numbers: it drops strikes, and refuses a sheet of 700,000 cells.
"""

import fnmatch
import io
import operator
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

import anydoc
import xlrd
from lxml import etree

from wiki_build.readers.hidden.findings import Findings
from wiki_build.readers.interface import Converted
from wiki_build.readers.office.marks import marked, unmarked
from wiki_build.readers.office.numbers import shown, slot_text
from wiki_build.readers.office.package import ON, Element, Package, get, name_of, remove, words_in
from wiki_build.readers.office.sheets import Sheet, workbook
from wiki_build.readers.office.writing import plain
from wiki_build.text.phrases import counted

# A format's code or the number of a built-in one, and the marks that the font calls for.
Style = tuple[str | int, list[str]]
# What Excel writes above a thread of comments, for its older versions.
_THREAD = re.compile(r"\A\[.*?linkid=870924\s*(?:Comment:)?", re.DOTALL)
_HIDES_TEXT = re.compile(r'(?:(?:"[^"]*"|\\.|[^;"\\])*;){3}(?!.*(@|general))', re.IGNORECASE)
_COMPARISONS = {"equal": "eq", "notEqual": "ne", "lessThan": "lt", "greaterThan": "gt"}
_COMPARISONS |= {"lessThanOrEqual": "le", "greaterThanOrEqual": "ge"}


def read(data: bytes, findings: Findings) -> Converted:
    unsaved: list[str] = []
    sheets = _xlsx(data, findings, unsaved) if data.startswith(b"PK") else _xls(data, findings)
    result = workbook(list(sheets), findings)
    warning = (
        f"has {counted(len(unsaved), 'formula')} with no saved result, shown as written. "
        "Open it in a spreadsheet program, recalculate it and save it."
    )
    return replace(result, warnings=(*result.warnings, warning)) if unsaved else result


def _fill(
    sheet: Sheet,
    cells: Iterator[tuple[int, int, str, bool, Style]],
    from_1904: bool,
    findings: Findings,
) -> None:
    """Each cell has its row, its column, its value, whether that is a number, and its style."""
    saved = [cell for cell in cells if cell[2].strip()]
    numbers = iter(shown([(cell[2], cell[4][0]) for cell in saved if cell[3]], from_1904))
    for row, column, value, is_number, (code, tags) in saved:
        text = next(numbers) if is_number else "" if _HIDES_TEXT.match(str(code)) else value
        # To hide only zeros is a matter of looks.
        if not text and (value in ("0", "0.0") or not findings.withholds("hidden cell")):
            text = value.removesuffix(".0") if is_number else value
        if text:
            sheet.cells[row][column] = marked(text.strip(), tags)


def _xls(data: bytes, findings: Findings) -> Iterator[Sheet]:
    try:
        book = xlrd.open_workbook(
            file_contents=data,
            formatting_info=True,
            logfile=io.StringIO(),
            ragged_rows=True,
        )
    except Exception:
        # xlrd stumbles over one file in eighty. anydoc too leaves out what is hidden.
        name = "Sheet1"
        for block in anydoc.to_document(data, "xlsx").blocks:
            name = plain(block.content) or name
            rows = enumerate(block.table.grid if block.table else ())
            yield Sheet(name, {y: dict(enumerate(map(slot_text, row))) for y, row in rows})
        return
    fonts = {
        at: [{1: "sup", 2: "sub"}.get(f.escapement, ""), "del" * f.struck_out]
        for at, f in enumerate(book.font_list)
    }

    def cells(own: xlrd.sheet.Sheet) -> Iterator[tuple[int, int, str, bool, Style]]:
        for y, row in enumerate(own.get_rows()):
            for x, cell in enumerate(row):
                style, text = book.xf_list[cell.xf_index], str(cell.value)
                code = (
                    book.format_map[style.format_key].format_str if style.format_key > 49 else None
                )
                tags = fonts.get(style.font_index, [])
                if runs := own.rich_text_runlist_map.get((y, x)):
                    runs = pairwise([(0, style.font_index), *runs, (None, 0)])
                    text, tags = (
                        "".join(marked(text[a:b], fonts.get(f, [])) for (a, f), (b, _) in runs),
                        [],
                    )
                elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
                    text = str(bool(cell.value)).upper()
                elif cell.ctype == xlrd.XL_CELL_ERROR:
                    text = xlrd.error_text_from_code.get(cell.value, "#N/A")
                yield y, x, text, isinstance(cell.value, float), (code or style.format_key, tags)

    for own in book.sheets():
        if not (own.visibility and findings.withholds("hidden sheet")):
            sheet = Sheet(
                own.name, merged=[(a, c, b - 1, d - 1) for a, b, c, d in own.merged_cells]
            )
            sheet.hidden_rows = {
                y for y, row in own.rowinfo_map.items() if row.hidden or not row.height
            }
            sheet.hidden_columns = {
                x for x, column in own.colinfo_map.items() if column.hidden or not column.width
            }
            sheet.comments = [(*cell, note.text) for cell, note in own.cell_note_map.items()]
            _fill(sheet, cells(own), bool(book.datemode), findings)
            yield sheet


def _xlsx(data: bytes, findings: Findings, unsaved: list[str]) -> Iterator[Sheet]:
    package = Package(data)
    main = package.first("", "officeDocument", "xl/workbook.xml")
    book, looks = package.tree(main), package.tree(package.first(main, "styles"))
    codes = {e.get("numFmtId"): e.get("formatCode") for e in looks.iterfind("{*}numFmts/*")}
    fonts = {str(at): _tags(font) for at, font in enumerate(looks.iterfind("{*}fonts/*"))}
    styles: dict[str, Style] = {
        str(at): (
            codes.get(xf.get("numFmtId")) or int(xf.get("numFmtId") or 0),
            fonts.get(xf.get("fontId"), []),
        )
        for at, xf in enumerate(looks.iterfind("{*}cellXfs//{*}xf"))
    }
    strings = {
        str(at): _runs(item)
        for at, item in enumerate(package.tree(package.first(main, "sharedStrings")))
    }
    from_1904 = any(each.get("date1904") in ON for each in book.iter("{*}workbookPr"))

    def cells(
        rows: "etree.iterparse[Element]", sheet: Sheet
    ) -> Iterator[tuple[int, int, str, bool, Style]]:
        y = -1
        for _, row in rows:
            x, y = -1, int(float(row.get("r", y + 2))) - 1
            if row.get("hidden") in ON or float(row.get("ht") or 1) < 1:
                sheet.hidden_rows.add(y)
            for cell in row.iterchildren("{*}c"):
                x, kind = _area(cell.get("r"))[1] if cell.get("r") else x + 1, cell.get("t", "n")
                parts = {name_of(part): part for part in cell}
                text, (code, tags) = (
                    cell.findtext("{*}v") or "",
                    styles.get(cell.get("s", "0"), (0, [])),
                )
                if kind == "s" or "is" in parts:
                    runs = _runs(parts["is"]) if "is" in parts else strings.get(text.strip(), [])
                    text, tags = (
                        "".join(marked(t, tags if own is None else own) for t, own in runs),
                        [],
                    )
                elif kind == "b" and text:
                    text = "TRUE" if text in ON else "FALSE"
                elif "f" in parts and not text and kind != "str":
                    unsaved.append(text := f"={parts['f'].text or ''}")
                yield (
                    y,
                    x,
                    text,
                    kind == "n" and "is" not in parts and text[:1] != "=",
                    (code, tags),
                )
            row.clear()

    for entry in book.iterfind("{*}sheets/{*}sheet"):
        path, sheet = package.related(main).get(get(entry, "id"), ""), Sheet(entry.get("name", ""))
        if path in package.names and not (
            entry.get("state", "visible") != "visible" and findings.withholds("hidden sheet")
        ):
            rows = etree.iterparse(
                io.BytesIO(package.read(path)), tag="{*}row", resolve_entities=False
            )
            _fill(sheet, cells(rows, sheet), from_1904, findings)
            _add_rest(sheet, rows.root, package, path)
            yield sheet


def _add_rest(sheet: Sheet, root: Element, package: Package, path: str) -> None:
    """What a sheet says outside its rows."""
    for span in root.iterfind("{*}cols/{*}col"):
        if span.get("hidden") in ON or float(span.get("width") or 1) < 0.1:
            sheet.hidden_columns.update(
                range(int(span.get("min")) - 1, min(int(span.get("max")), 2**14))
            )
    sheet.merged = [_area(area.get("ref")) for area in root.iterfind("{*}mergeCells/*")]
    for holder in (root, *map(package.tree, package.related(path, "/table").values())):
        for rules in holder.iterfind("{*}autoFilter[@ref]"):
            # A filter is only a view, but it marks a row just as hiding it by hand does.
            top, left, bottom, _ = _area(rules.get("ref"))
            sheet.hidden_rows -= {
                y
                for y in sheet.hidden_rows
                if top < y <= bottom and not _passes(rules, sheet.cells[y], left)
            }
    addresses = package.related(path, "/hyperlink")
    for link in root.iterfind("{*}hyperlinks/*"):
        (y, x, *_), address = _area(link.get("ref")), addresses.get(get(link, "id"), "")
        if address.startswith(("http://", "https://")) and sheet.cells[y].get(x, "") not in address:
            sheet.cells[y][x] += f" ({address})"
    for comment in package.tree(package.first(path, "comments")).iterfind("*/{*}comment"):
        sheet.comments.append((*_area(comment.get("ref"))[:2], _THREAD.sub("", words_in(comment))))
    drawing = package.first(path, "drawing")
    for anchor in package.tree(drawing):
        y, x = (int(anchor.findtext(f".//{{*}}from/{{*}}{name}") or 0) for name in ("row", "col"))
        remove(
            *(n.getparent().getparent() for n in anchor.iter("{*}cNvPr") if n.get("hidden") in ON),
            *anchor.iter("{*}Fallback"),
        )
        pictures = (
            package.related(drawing).get(get(blip, "embed"), "") for blip in anchor.iter("{*}blip")
        )
        sheet.draw(y, x, words_in(anchor), *map(package.read, pictures))


def _passes(rules: Element, cells: Mapping[int, str], left: int) -> bool:
    """Whether the row plainly does. Criteria such as a colour or "top 10" are not tried."""

    def meets(text: str, test: Element) -> bool:
        name, wanted = test.get("operator", "equal"), test.get("val", "").strip().casefold()
        if re.fullmatch(
            r"-?\d*\.?\d+ -?\d*\.?\d+", pair := f"{re.sub('[,$€£¥ ]', '', text)} {wanted}"
        ):
            return bool(getattr(operator, _COMPARISONS[name])(*map(float, pair.split())))
        is_like = fnmatch.fnmatchcase(text, wanted.replace("[", "[[]"))
        return bool(name == ("equal" if is_like else "notEqual"))

    for rule in rules.iterfind("{*}filterColumn/*"):
        text = unmarked(cells.get(left + int(rule.getparent().get("colId", 0)), "")).casefold()
        passes = (all if rule.get("and") in ON else any)(meets(text, test) for test in rule)
        if (len(rule) or rule.attrib) and not (passes or (not text and rule.get("blank") in ON)):
            return False
    return True


def _runs(item: Element) -> list[tuple[str, list[str] | None]]:
    """A text's pieces, each with the marks of its own font if it has one."""
    return [
        (
            re.sub(
                r"_x00([01][\dA-F]|5F)_", lambda c: "_" if c[1] == "5F" else " ", text.text or ""
            ),
            next(map(_tags, text.getparent().iterfind("{*}rPr")), None),
        )
        for text in item.iter("{*}t")
        if name_of(text.getparent()) != "rPh"
    ]


def _tags(font: Element) -> list[str]:
    look = {name_of(each): each.get("val", "1") for each in font}
    shift = {"superscript": "sup", "subscript": "sub"}.get(look.get("vertAlign", ""), "")
    return [shift, "del" * (look.get("strike") in ON)]


def _area(reference: str) -> tuple[int, int, int, int]:
    """Top, left, bottom and right of such as "B2:C7", from 0."""
    corners = [
        (int(row or 1) - 1, sum((ord(c) - 64) * 26**at for at, c in enumerate(letters[::-1])) - 1)
        for letters, row in re.findall(r"([A-Z]+)\$?(\d*)", reference.upper()) or [("A", "")]
    ]
    return *corners[0], *corners[-1]
