"""Numbers as a sheet shows them. anydoc formats only a workbook's cells, so it is handed one."""

import io
import re
import zipfile
from collections.abc import Sequence
from xml.sax.saxutils import escape, quoteattr

import anydoc

from wiki_build.readers.office.writing import Node, plain

_SPACE = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006/relationships"
_BUILT_IN: dict[str | int, str] = {17: "mmm-yy", 18: "h:mm", 20: "h:mm", 22: "d h:mm"}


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
            signed = re.sub(
                r"^([^;]+?)((?:_.)?);\[(?!\$)\w+\](?=\1(?:_.)?(?:;|$))", r"\1\2;-", code
            )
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
