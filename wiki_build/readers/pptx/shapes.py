"""The Markdown for each kind of shape."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pptx.oxml import parse_xml
from pptx.shapes.group import GroupShape

from wiki_build.readers import markup
from wiki_build.readers.pptx.graphics import chart_blocks, diagram_blocks
from wiki_build.readers.pptx.order import in_reading_order
from wiki_build.readers.pptx.text import RELATION, inline, placeholder_type, plain, text_blocks
from wiki_build.text.language import detect_language
from wiki_build.text.phrases import phrase

# As in "Page 12 of 30".
_LONGEST_NUMBER = 16
_FILE_NAME = re.compile(r"\S.*\.(png|jpe?g|gif|svg|bmp|tiff?|[ew]mf|webp)", re.IGNORECASE)


def _is_furniture(shape: Any) -> bool:
    """What is on every slide, or is only drawn."""
    if shape.element.find("*/{*}cNvPr") is None:
        return True
    if shape.has_text_frame:
        is_number = shape.element.find(".//{*}fld[@type='slidenum']") is not None
        words = plain(shape.element).strip()
        if not words or (is_number and len(words) < _LONGEST_NUMBER):
            return True
    is_line = shape.element.tag.endswith("}cxnSp")
    return is_line or placeholder_type(shape) in ("ftr", "hdr", "sldNum", "dt")


def shapes_in(container: Any) -> list[Any]:
    """Of a slide or a group, in reading order."""
    # python-pptx passes over a shape that is saved in two forms, as one with a formula is.
    for forms in container.element.findall(".//{*}spTree/{*}AlternateContent"):
        if len(forms) and len(forms[0]):
            forms.getparent().replace(forms, forms[0][0])
    return in_reading_order([shape for shape in container.shapes if not _is_furniture(shape)])


def shape_blocks(shape: Any, lost: Counter[str]) -> Iterator[str]:
    element = shape.element
    if isinstance(shape, GroupShape):
        for member in shapes_in(shape):
            yield from shape_blocks(member, lost)
    elif shape.has_text_frame:
        yield from text_blocks(shape)
    elif (table := element.find(".//{*}tbl")) is not None:
        yield from _table(table, shape.part)
    elif (chart := element.find(".//{*}graphicData/{*}chart")) is not None:
        blocks = list(chart_blocks(_related(shape, chart.get(f"{RELATION}id"))))
        lost.update(["chart"] * (not blocks))
        yield from blocks
    elif (diagram := element.find(".//{*}graphicData/{*}relIds")) is not None:
        yield from diagram_blocks(_related(shape, diagram.get(f"{RELATION}dm")))
    elif words := _description(element.find("*/{*}cNvPr")):
        yield f"*{markup.paragraph(phrase('image: {words}', detect_language(words), words=words))}*"
    else:
        lost["undescribed picture" if element.tag.endswith("}pic") else "embedded object"] += 1


def _related(shape: Any, relation: str) -> Any:
    return parse_xml(shape.part.related_part(relation).blob)


def _description(settings: Any) -> str:
    words: str = (settings.get("descr") or settings.get("title") or "").strip()
    # Programs put the file's name here, and Office adds a remark after an empty line.
    words = re.sub(r"\n\n.*(automatically generated|AI-generated|自动生成).*", "", words)
    words = re.sub(r"(^fig:)?  \S+\.\w{3,4}$", "", words)
    return "" if _FILE_NAME.fullmatch(words) else words


def _table(table: Any, part: Any) -> Iterator[str]:
    rows: list[list[str]] = []
    for row in table.iterfind("{*}tr"):
        cells: list[str] = []
        for column, cell in enumerate(row.iterfind("{*}tc")):
            if cell.get("vMerge") in ("1", "true") and rows and column < len(rows[-1]):
                cells.append(rows[-1][column])
            elif cell.get("hMerge") in ("1", "true") and cells and not rows:
                cells.append(cells[-1])
            else:
                cells.append(" ".join(inline(paragraph, part) for paragraph in cell.iter("{*}p")))
        rows.append(cells)
    if rows := [row for row in rows if "".join(row).strip()]:
        yield from (text for _, text in markup.tables(rows[0], rows[1:]))
