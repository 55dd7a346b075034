"""Reading an Excel workbook: each sheet, with the values that it shows."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import openpyxl

from wiki_build.documents.places import place_mark
from wiki_build.readers import markup
from wiki_build.readers.archives import open_archive
from wiki_build.readers.grids.layout import Table, tables_in
from wiki_build.readers.grids.marks import with_tags
from wiki_build.readers.grids.writing import grid_blocks, header_warnings
from wiki_build.readers.interface import Converted, UnreadableError
from wiki_build.readers.xlsx.sheets import Tally, grid_of
from wiki_build.text.phrases import counted

_DEFAULT_NAME = re.compile(r"(sheet|tabelle|feuil|hoja|工作表) ?\d*", re.IGNORECASE)
_NOT_READ = {
    "its charts": re.compile(r"xl/charts/"),
    "its pictures": re.compile(r"xl/media/"),
}


def convert(data: bytes) -> Converted:
    archive = open_archive(data, "an Excel workbook")
    if not any(name.startswith("xl/") for name in archive.namelist()):
        raise UnreadableError("is not an Excel workbook. Give it its true extension.")
    file = io.BytesIO(data)
    book = openpyxl.load_workbook(file, read_only=True, keep_links=False, rich_text=True)
    tally = Tally()
    found = ((sheet.title, tables_in(grid_of(sheet, archive, tally))) for sheet in book.worksheets)
    sheets = [(name, tables) for name, tables in found if tables]

    left_out = [
        kind for kind, part in _NOT_READ.items() if any(map(part.match, archive.namelist()))
    ]
    if any(b"<a:t>" in archive.read(n) for n in archive.namelist() if n.startswith("xl/drawings/")):
        left_out.append("its text boxes")
    warnings = [f"was read without {', '.join(left_out)}"] if left_out else []
    if not sheets:
        return Converted("", tuple(warnings), "has no values on a visible sheet")
    warnings += _formula_warnings(tally)
    warnings += header_warnings([table for _, tables in sheets for table in tables])
    blocks = (block for sheet in sheets for block in _blocks(*sheet, is_sole=len(sheets) == 1))
    return Converted(with_tags(markup.document(blocks)), tuple(warnings))


def _blocks(name: str, tables: Sequence[Table], *, is_sole: bool) -> Iterator[str]:
    yield place_mark(name if _DEFAULT_NAME.match(name) else f"sheet {name}")
    title = tables[0].title if len(tables) == 1 else ""
    if is_sole and (title or _DEFAULT_NAME.fullmatch(name)):
        # The title, or else the file's name, says more than the sheet's.
        yield from grid_blocks(tables, 1)
    elif title and (_DEFAULT_NAME.fullmatch(name) or name.casefold() in title.casefold()):
        yield from grid_blocks(tables, 2)
    else:
        yield markup.heading(2, f"{name}: {title}" if title else name)
        yield from grid_blocks([replace(tables[0], title="")] if title else tables, 3)


def _formula_warnings(tally: Tally) -> list[str]:
    fix = "Open it in a spreadsheet program, recalculate it and save it."
    if tally.unsaved:
        count = counted(tally.unsaved, "formula")
        return [f"has {count} with no saved result, shown as written. {fix}"]
    # Some programs that calculate nothing save 0 as each result.
    return [f"has 0 as the result of every formula. {fix}"] * (tally.zeros == tally.formulas > 0)
