"""An OpenDocument text, presentation or spreadsheet, without what it hides."""

import re
from collections.abc import Iterator
from itertools import product

import anydoc
from lxml import etree

from wiki_build.readers.grids import check_size
from wiki_build.readers.hidden.findings import Findings
from wiki_build.readers.interface import Converted
from wiki_build.readers.office import marks, outline
from wiki_build.readers.office.package import Element, Package, get, name_of, remove
from wiki_build.readers.office.pptx import Box, in_reading_order
from wiki_build.readers.office.sheets import Sheet, workbook

Look = dict[str, str]
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_SPACES, _BOXES = ("s", "tab", "line-break"), ("control", "fieldmark")
_POINTS = {"cm": 28.35, "mm": 2.835, "in": 72, "pt": 1, "pc": 12}


def read(data: bytes, findings: Findings) -> Converted:
    package = Package(data)
    if b"encryption-data" in package.read("meta-inf/manifest.xml"):
        raise anydoc.EncryptedError
    content, common = package.tree("content.xml"), package.tree("styles.xml")
    body, rules = content.findall("{*}body/*")[0], _Rules(common, content, findings)
    if name_of(body) == "spreadsheet":
        return workbook(list(_sheets(body, rules, package)), findings)
    if name_of(body) == "presentation":
        for number, page in enumerate(body.iterfind("{*}page"), 1):
            _settle_slide(page, f"slide {number}", rules, common)
        document = anydoc.to_document(package.saved(), "odp")
        first = next((page for page in body.iterfind("{*}page") if len(page) > 1), ())
        has_cover = len(first) <= 3 and all(get(s, "class") != "outline" for s in first)
        return outline.slides(document, outline.split_slides(document), _words(body), has_cover)
    remove(*body.iter("{*}table-of-content"))
    for mark in list(body.iter("{*}change", "{*}change-start")):
        _settle_deletion(mark, body, findings)
    remove(*body.iterfind("{*}tracked-changes"))
    rules.settle(body, {})
    # anydoc reads only the shapes that are frames, and that stand in a paragraph.
    for shape in body.findall(f".//{_DRAW}custom-shape[{_TEXT}p]") + body.findall(
        f".//{_DRAW}rect"
    ):
        box = shape.makeelement(f"{_DRAW}text-box")
        box[:], shape.tag = list(shape), f"{_DRAW}frame"
        shape.append(box)
    for shape in body.findall(f"{_DRAW}*"):
        shape.addprevious(holder := shape.makeelement(f"{_TEXT}p"))
        holder.append(shape)
    return outline.prose(anydoc.to_document(package.saved(), "odt"), _words(body))


class _Rules:
    def __init__(self, common: Element, content: Element, findings: Findings) -> None:
        self.findings = findings
        self._boxes = {get(box, "id"): box for box in content.iter("{*}checkbox")}
        styles = (*common.iterfind("{*}styles/{*}style"), *content.iterfind("*/{*}style"))
        self._looks = {
            get(style, "name"): {
                key.rpartition("}")[2]: value
                for part in (style, *style)
                for key, value in part.items()
            }
            for style in styles
        }

    def look(self, name: str, depth: int = 0) -> Look:
        own = self._looks.get(name, {})
        found = self.look(own.get("parent-style-name", ""), depth + 1) if own and depth < 20 else {}
        return found | own | ({"role": "title"} if marks.TITLE_STYLE.fullmatch(name) else {})

    def settle(self, element: Element, around: Look, place: str = "") -> None:
        """Takes out what is hidden in it, and marks its text."""
        own, name = self.look(get(element, "style-name")), name_of(element)
        look = {k: v for k, v in around.items() if name not in ("note", "frame")} | own
        is_hidden = {get(element, "display"), own.get("display")} & {"none", "false", "printer"}
        is_hidden_if = (
            get(element, "is-hidden") == "true"
            or element.find("{*}hidden-paragraph[@" + _TEXT + "is-hidden='true']") is not None
        )
        if name == "annotation":
            self.findings.comment(_words(element), place, place)
        noun = "hidden shape" if element.tag.startswith(_DRAW) else "hidden passage"
        if name in ("annotation", "script", "forms", "note-citation") or (
            (is_hidden or is_hidden_if)
            and name not in ("sequence", "chapter")
            and self.findings.withholds(noun)
        ):
            element.clear(keep_tail=True)
        elif name == "control" and (box := self._boxes.get(get(element, "control"))) is not None:
            element.text = (
                f"{'☒' if get(box, 'current-state') == 'checked' else '☐'} {get(box, 'label')} "
            )
        elif name == "fieldmark" and get(element, "type").endswith("CHECKBOX"):
            element.text = "☒ " if any(get(part, "value") == "true" for part in element) else "☐ "
        elif element.tag.startswith(_TEXT):
            element.text = _marked(element.text, look)
        for child in element:
            self.settle(child, look, place)
            child.tail = _marked(child.tail, look)


def _marked(text: str | None, look: Look) -> str | None:
    if not (text and text.strip()):
        return text
    position = look.get("text-position", "0").split()[0]
    shift = (
        "" if not position.strip("0%.") else "sub" if position.startswith(("sub", "-")) else "sup"
    )
    strike = look.get("text-line-through-style") or look.get("text-line-through-type", "none")
    text = marks.marked(text, [shift, "del" * (strike != "none")])
    return text + (
        marks.TITLE if "role" in look else marks.sized(2 * _length(look.get("font-size", "")) or 24)
    )


def _settle_deletion(mark: Element, body: Element, findings: Findings) -> None:
    """Its text lies apart, or between this mark and its end. One that is let in is struck out."""
    name = get(mark, "change-id")
    for region in body.iterfind("{*}tracked-changes/*[{*}deletion]"):
        if get(region, "id") == name:
            remove(*region.iter("{*}change-info", "{*}annotation"))
            if not findings.withholds("tracked deletion"):
                mark.text = marks.marked(_words(region), ["del"])


def _settle_slide(page: Element, place: str, rules: _Rules, common: Element) -> None:
    findings = rules.findings
    if rules.look(get(page, "style-name")).get("visibility") == "hidden" and findings.withholds(
        "hidden slide"
    ):
        page[:] = []
    for notes in page.findall("{*}notes"):
        if findings.withholds("speaker note", bool(_words(notes)), "speaker-notes"):
            remove(notes)
    remove(
        *(s for s in page if get(s, "class") in ("page-number", "date-time", "footer", "header"))
    )
    rules.settle(page, {}, place)
    etree.strip_tags(page, f"{_DRAW}g", f"{_DRAW}a")
    masters = [
        get(m, "page-layout-name")
        for m in common.iter("{*}master-page")
        if get(m, "name") == get(page, "master-page-name")
    ]
    layouts = [
        layout[0] for layout in common.iter("{*}page-layout") if get(layout, "name") in masters
    ]
    width, height = (
        _length(get(next(iter(layouts), None), side)) for side in ("page-width", "page-height")
    )
    boxes = {}
    for shape in page:
        moved = re.findall(r"translate ?\((\S+) (\S+)\)", get(shape, "transform")) or [("", "")]
        x, y = (_length(get(shape, side) or own) for side, own in zip("xy", moved[0], strict=True))
        box = Box(x, y, x + _length(get(shape, "width")), y + _length(get(shape, "height")))
        if not (box.is_outside(width, height) and findings.withholds("off-slide shape")):
            boxes[shape] = box
    page[:] = [page.makeelement(f"{_DRAW}frame"), *in_reading_order(boxes)]
    # As the first of the slide's titles, since those are read first.
    page[0].set("{urn:oasis:names:tc:opendocument:xmlns:presentation:1.0}class", "title")
    etree.SubElement(etree.SubElement(page[0], f"{_DRAW}text-box"), f"{_TEXT}p").text = marks.SLIDE


def _sheets(body: Element, rules: _Rules, package: Package) -> Iterator[Sheet]:
    for table in body.iterfind("{*}table"):
        if rules.look(get(table, "style-name")).get(
            "display"
        ) == "false" and rules.findings.withholds("hidden sheet"):
            continue
        sheet, styles = Sheet(get(table, "name")), dict[int, str]()
        for xs, column in _repeated(table.iter("{*}table-column"), "columns"):
            sheet.hidden_columns.update(xs if get(column, "visibility") == "collapse" else ())
            styles |= dict.fromkeys(xs, get(column, "default-cell-style-name"))
        for ys, row in _repeated(table.iter("{*}table-row"), "rows"):
            sheet.hidden_rows.update(ys if get(row, "visibility") == "collapse" else ())
            for xs, cell in _repeated(iter(row), "columns"):
                y, x = ys.start, xs.start
                sheet.comments += [(y, x, _words(note)) for note in cell.iterfind("{*}annotation")]
                for shape in cell.iterfind(f"{_DRAW}*"):
                    pictures = (
                        package.read(get(image, "href").lower())
                        for image in shape.iterfind("{*}image")
                    )
                    if get(shape, "display") != "none":
                        sheet.draw(y, x, _words(shape), *pictures)
                cell[:] = cell.findall("{*}p") if name_of(cell) == "table-cell" else []
                rules.settle(
                    cell,
                    rules.look(
                        get(cell, "style-name")
                        or get(row, "default-cell-style-name")
                        or styles.get(x, "")
                    ),
                )
                text, value = (
                    marks.LOOKS.sub("", _words(cell)),
                    get(cell, "value") or get(cell, "string-value"),
                )
                if (
                    not text
                    and value not in ("", "0")
                    and not rules.findings.withholds("hidden cell")
                ):
                    text = value
                check_size(len(ys) * bool(text), len(xs))
                for down, across in product(ys, xs) if text else ():
                    sheet.cells[down][across] = text
                if rows := get(cell, "number-rows-spanned"):
                    sheet.merged.append(
                        (
                            y,
                            x,
                            y + int(rows) - 1,
                            x + int(get(cell, "number-columns-spanned") or 1) - 1,
                        )
                    )
        yield sheet


def _repeated(elements: Iterator[Element], lines: str) -> Iterator[tuple[range, Element]]:
    at = 0
    for element in elements:
        yield (
            range(at, at := at + min(int(get(element, f"number-{lines}-repeated") or 1), 2**20)),
            element,
        )


def _words(element: Element) -> str:
    def text(node: Element) -> str:
        gap = "\n" * (name_of(node) in ("p", "h")) + " " * (name_of(node) in _SPACES)
        own = node.text if node.tag.startswith(_TEXT) or name_of(node) in _BOXES else ""
        return gap + (own or "") + "".join(text(c) + (c.tail or "") for c in node) + gap.strip(" ")

    return re.sub("\n+", "\n", text(element)).strip()


def _length(text: str) -> float:
    """In points."""
    found = re.fullmatch(r"(-?\d*\.?\d+)(\w\w)", text)
    return float(found[1]) * _POINTS.get(found[2], 0) if found else 0
