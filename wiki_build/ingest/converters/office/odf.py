"""An OpenDocument text, presentation or spreadsheet, without what it hides."""

import re
from collections.abc import Iterator
from itertools import product

import anydoc
from lxml import etree

from wiki_build.ingest.converters import marks
from wiki_build.ingest.converters.grids import check_size
from wiki_build.ingest.converters.interface import Converted, Findings
from wiki_build.ingest.converters.office import slides, writing
from wiki_build.ingest.converters.office.package import Element, Package, get, name_of, remove
from wiki_build.ingest.converters.office.sheets import Sheet, workbook

Look = dict[str, str]
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_SPACES, _BOXES = ("s", "tab", "line-break"), ("control", "fieldmark")
_UNREAD = ("annotation", "script", "forms", "note-citation")
_UNSHOWN = {"none", "false", "printer"}
_FURNITURE = ("page-number", "date-time", "footer", "header")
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
        return slides.written(document, slides.split(document)[1:], _words(body), findings)
    remove(*body.iter("{*}table-of-content"), *body.iterfind("{*}tracked-changes"))
    rules.settle(body, {})
    # anydoc reads only the shapes that are frames, and that stand in a paragraph.
    for shape in list(body.iter(f"{_DRAW}custom-shape", f"{_DRAW}rect", f"{_DRAW}ellipse")):
        box = shape.makeelement(f"{_DRAW}text-box")
        box[:], shape.tag = list(shape), f"{_DRAW}frame"
        shape.append(box)
    for shape in body.findall(f"{_DRAW}*"):
        shape.addprevious(holder := shape.makeelement(f"{_TEXT}p"))
        holder.append(shape)
    return writing.prose(anydoc.to_document(package.saved(), "odt"), _words(body), findings)


class _Rules:
    def __init__(self, common: Element, content: Element, findings: Findings) -> None:
        self.findings = findings
        self._boxes = {get(box, "id"): box for box in content.iter("{*}checkbox")}
        self._layers = {get(each, "name"): get(each, "display") for each in common.iter("{*}layer")}
        changes = content.iterfind(".//{*}tracked-changes/*[{*}deletion]")
        self._deletions = {get(change, "id"): _words(change) for change in changes}
        self._is_deleting = False
        self._looks: dict[str, Look] = {}
        for style in (*common.iterfind("{*}styles/{*}style"), *content.iterfind("*/{*}style")):
            pairs = (pair for part in (style, *style) for pair in part.items())
            self._looks[get(style, "name")] = {key.rpartition("}")[2]: v for key, v in pairs}

    def look(self, name: str, depth: int = 0) -> Look:
        own = self._looks.get(name, {})
        found = self.look(own.get("parent-style-name", ""), depth + 1) if own and depth < 20 else {}
        return found | own | ({"role": "title"} if marks.TITLE_STYLE.fullmatch(name) else {})

    def settle(self, element: Element, around: Look, place: str = "") -> None:
        """Takes out what is hidden in it, and marks its text."""
        own, name = self.look(get(element, "style-name")), name_of(element)
        look = {k: v for k, v in around.items() if name not in ("note", "frame")} | own
        noun = "hidden shape" if element.tag.startswith(_DRAW) else "hidden passage"
        if name == "annotation":
            self.findings.comment(_words(element), place, place)
        if name in _UNREAD or (self._hides(element, own) and self.findings.withholds(noun)):
            element.clear(keep_tail=True)
        elif (deleted := self._deletions.get(get(element, "change-id"))) is not None:
            # Its text lies apart, or between two marks.
            self._is_deleting = name == "change-start"
            if not self.findings.withholds("tracked deletion", name != "change-end"):
                element.text = marks.marked(deleted, ["del"])
        elif name == "control" and (box := self._boxes.get(get(element, "control"))) is not None:
            is_ticked = get(box, "current-state") == "checked"
            element.text = f"{marks.tick_box(is_ticked)}{get(box, 'label')} "
        elif name == "fieldmark" and get(element, "type").endswith("CHECKBOX"):
            element.text = marks.tick_box(any(get(part, "value") == "true" for part in element))
        elif element.tag.startswith(_TEXT):
            element.text = self._marked(element.text, look)
        for child in element:
            self.settle(child, look, place)
            child.tail = self._marked(child.tail, look)

    def _hides(self, element: Element, look: Look) -> bool:
        of_layer = self._layers.get(get(element, "layer"))
        fields = (element, *element.iterfind("{*}hidden-paragraph"))
        return (
            bool({get(element, "display"), look.get("display"), of_layer} & _UNSHOWN)
            or any(get(field, "is-hidden") == "true" for field in fields)
            or (self._is_deleting and element.tag.startswith(_DRAW))
        )

    def _marked(self, text: str | None, look: Look) -> str | None:
        if not (text and text.strip()):
            return text
        if self._is_deleting and not self.findings.keeps_hidden:
            return None
        position = look.get("text-position", "0").split()[0].strip("0%.")
        shift = position and ("sub" if position.startswith(("sub", "-")) else "sup")
        strike = look.get("text-line-through-style") or look.get("text-line-through-type", "none")
        size = marks.sized(2 * _length(look.get("font-size", "")) or 24, "role" in look)
        text = marks.as_drawn(text, look.get("font-name", "").rstrip("1"))
        text = marks.marked(text, [shift, "del" * (self._is_deleting or strike != "none")])
        return text + size


def _settle_slide(page: Element, place: str, rules: _Rules, common: Element) -> None:
    findings = rules.findings
    is_hidden = rules.look(get(page, "style-name")).get("visibility") == "hidden"
    if is_hidden and findings.withholds("hidden slide"):
        page[:] = []
    for notes in page.findall("{*}notes"):
        if findings.withholds("speaker note", bool(_words(notes)), "speaker-notes"):
            remove(notes)
    remove(*(shape for shape in page if get(shape, "class") in _FURNITURE))
    rules.settle(page, {}, place)
    etree.strip_tags(page, f"{_DRAW}g", f"{_DRAW}a")
    sizes = {get(each, "name"): each.find("*") for each in common.iter("{*}page-layout")}
    layouts = {get(m, "name"): get(m, "page-layout-name") for m in common.iter("{*}master-page")}
    size = sizes.get(layouts.get(get(page, "master-page-name"), ""))
    width, height = _length(get(size, "page-width")), _length(get(size, "page-height"))
    boxes = {}
    for shape in page:
        moved = re.findall(r"translate ?\((\S+) (\S+)\)", get(shape, "transform")) or [("", "")]
        x, y = (_length(get(shape, side) or own) for side, own in zip("xy", moved[0], strict=True))
        box = slides.Box(x, y, x + _length(get(shape, "width")), y + _length(get(shape, "height")))
        if not (box.is_outside(width, height) and findings.withholds("off-slide shape")):
            boxes[shape] = box
    page[:] = [page.makeelement(f"{_DRAW}frame"), *slides.in_reading_order(boxes)]
    # As the first of the slide's titles, since those are read first.
    page[0].set("{urn:oasis:names:tc:opendocument:xmlns:presentation:1.0}class", "title")
    etree.SubElement(etree.SubElement(page[0], f"{_DRAW}text-box"), f"{_TEXT}p").text = marks.SLIDE


def _sheets(body: Element, rules: _Rules, package: Package) -> Iterator[Sheet]:
    for table in body.iterfind("{*}table"):
        is_hidden = rules.look(get(table, "style-name")).get("display") == "false"
        if is_hidden and rules.findings.withholds("hidden sheet"):
            continue
        sheet, styles = Sheet(get(table, "name")), dict[int, str]()
        for shapes in table.iterfind("{*}shapes"):
            _add_attached(sheet, -1, -1, shapes, package, rules.findings)
        for xs, column in _repeated(table.iter("{*}table-column"), "columns"):
            sheet.hidden_columns.update(xs if get(column, "visibility") == "collapse" else ())
            styles |= dict.fromkeys(xs, get(column, "default-cell-style-name"))
        for ys, row in _repeated(table.iter("{*}table-row"), "rows"):
            sheet.hidden_rows.update(ys if get(row, "visibility") == "collapse" else ())
            for xs, cell in _repeated(iter(row), "columns"):
                usual = get(row, "default-cell-style-name") or styles.get(xs.start, "")
                _add_attached(sheet, ys.start, xs.start, cell, package, rules.findings)
                if text := _cell_text(cell, get(cell, "style-name") or usual, rules):
                    check_size(len(ys), len(xs))
                    for y, x in product(ys, xs):
                        sheet.cells[y][x] = text
        yield sheet


def _add_attached(
    sheet: Sheet, y: int, x: int, cell: Element, package: Package, findings: Findings
) -> None:
    sheet.comments += [(y, x, _words(note)) for note in cell.iterfind("{*}annotation")]
    for shape in cell.iterfind(f"{_DRAW}*"):
        paths = (get(image, "href").lower() for image in shape.iterfind("{*}image"))
        if shape.find("{*}object") is not None:
            findings.lost["embedded object"] += 1
        elif get(shape, "display") != "none":
            sheet.draw(y, x, _words(shape), *map(package.read, paths))
    down, across = (int(get(cell, f"number-{lines}-spanned") or 1) for lines in ("rows", "columns"))
    if down * across > 1:
        sheet.merged.append((y, x, y + down - 1, x + across - 1))


def _cell_text(cell: Element, style: str, rules: _Rules) -> str:
    is_covered = name_of(cell) != "table-cell"
    cell[:] = [] if is_covered else [*cell.iterfind("{*}p"), *cell.iterfind("{*}control")]
    rules.settle(cell, rules.look(style))
    text, value = marks.LOOKS.sub("", _words(cell)), get(cell, "value") or get(cell, "string-value")
    if text or value in ("", "0") or rules.findings.withholds("hidden cell"):
        return text
    return value


def _repeated(elements: Iterator[Element], lines: str) -> Iterator[tuple[range, Element]]:
    at = 0
    for element in elements:
        count = min(int(get(element, f"number-{lines}-repeated") or 1), 2**20)
        yield range(at, at := at + count), element


def _words(element: Element) -> str:
    def text(node: Element) -> str:
        if node is not element and name_of(node) in ("annotation", "change-info"):
            return ""
        gap = "\n" * (name_of(node) in ("p", "h")) + " " * (name_of(node) in _SPACES)
        own = node.text if node.tag.startswith(_TEXT) or name_of(node) in _BOXES else ""
        return gap + (own or "") + "".join(text(c) + (c.tail or "") for c in node) + gap.strip(" ")

    return re.sub("\n+", "\n", text(element)).strip()


def _length(text: str) -> float:
    """In points."""
    found = re.fullmatch(r"(-?\d*\.?\d+)(\w\w)", text)
    return float(found[1]) * _POINTS.get(found[2], 0) if found else 0
