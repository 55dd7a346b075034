"""What a cell holds, and whether its number format shows it."""

import re
from functools import cached_property

from lxml import etree
from openpyxl.styles.numbers import BUILTIN_FORMATS

from wiki_build.readers.hidden.package import Package, words_in
from wiki_build.readers.html.tree import Element
from wiki_build.readers.number_formats import hides, shown


class Values:
    def __init__(self, package: Package, workbook: str) -> None:
        self._package, self._workbook = package, workbook
        self._styles_path = next(iter(package.related(workbook, "styles")), "xl/styles.xml")
        styles = package.read(self._styles_path)
        codes = {str(number): code for number, code in BUILTIN_FORMATS.items()}
        for entry in styles.iterfind("{*}numFmts/{*}numFmt"):
            codes[entry.get("numFmtId")] = entry.get("formatCode", "")
        self._formats = {
            str(at): codes.get(style.get("numFmtId"), "General")
            for at, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        }
        self.hiding_styles = {
            style
            for style, code in self._formats.items()
            if hides(1, code) or hides(-1, code) or hides("", code)
        }

    def show_all(self) -> None:
        for style in self.hiding_styles:
            styles = self._package.edit(self._styles_path).find("{*}cellXfs")
            styles[int(style)].set("numFmtId", "0")
        self.hiding_styles = set()

    def is_hidden(self, cell: Element) -> bool:
        if (style := cell.get("s", "0")) not in self.hiding_styles:
            return False
        return hides("" if (number := _number(cell)) is None else number, self._formats[style])

    def of(self, cell: Element | None) -> tuple[str, float | None]:
        """The cell's text as it is shown, and its number if it is one."""
        if cell is None:
            return "", None
        if (number := _number(cell)) is not None:
            return shown(number, self._formats.get(cell.get("s", "0"), "General")), number
        value = cell.findtext("{*}v") or words_in(cell)
        if cell.get("t") == "b":
            return shown(value == "1"), None
        return self._strings[int(value)] if value and cell.get("t") == "s" else value, None

    @cached_property
    def _strings(self) -> list[str]:
        strings = []
        for path in self._package.related(self._workbook, "sharedStrings"):
            source = self._package.archive.open(path)
            for _, item in etree.iterparse(source, tag="{*}si", resolve_entities=False):
                etree.strip_elements(item, "{*}rPh")
                strings.append(words_in(item))
                item.clear()
        return strings


def _number(cell: Element) -> float | None:
    value = cell.findtext("{*}v") or ""
    is_number = cell.get("t", "n") == "n" and re.fullmatch(r"-?\d*\.?\d+([eE][-+]?\d+)?", value)
    return float(value) if is_number else None
