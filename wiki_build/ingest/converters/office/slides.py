"""Slides: the order of their shapes and a section for each in any format, and reading a .pptx."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import anydoc
from lxml import etree

from wiki_build.ingest.converters import interface, marks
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
from wiki_build.ingest.converters.office.sheets import shown
from wiki_build.ingest.converters.office.writing import Node, Writer, could_be_heading, plain
from wiki_build.ingest.parsing.model import place_mark
from wiki_build.text.language import detect_language, one_line, size

# A shorter title over nothing only opens a section.
_STATEMENT_SIZE, _COVER_SIZE = 25, 400

_GRAPHICS = ("pic", "graphicFrame")
_FURNITURE = ("ftr", "hdr", "sldNum", "dt", "sldImg")
_START = (
    '<p:sp xmlns:p="{}" xmlns="http://schemas.openxmlformats.org/drawingml/2006/main">'
    "<p:txBody><p><pPr><buNone/></pPr><r><t>{}</t></r></p></p:txBody></p:sp>"
)
_PLACEHOLDER = "*/{*}nvPr/{*}ph"
_TITLES = ("title", "ctrTitle")


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def is_outside(self, width: float, height: float) -> bool:
        sides = ((self.left, self.right, width), (self.top, self.bottom, height))
        return any(start >= length > 0 or (end <= 0 and start < 0) for start, end, length in sides)


def in_reading_order(boxes: dict[Element, Box]) -> list[Element]:
    """Cut at the widest gap, again and again, so that a column stays under its label."""
    cuts = []
    for axis in (1, 0):
        shapes, reach = sorted(boxes, key=lambda shape: boxes[shape][axis]), -math.inf
        for at, shape in enumerate(shapes):
            start, end = boxes[shape][axis], boxes[shape][axis + 2]
            # Boxes that overlap a little still count as apart.
            if at and start + (end - start) / 10 >= reach:
                cuts.append((start - reach, shapes[:at], shapes[at:]))
            reach = max(reach, end)
    if not cuts or len(boxes) > 200:
        return sorted(boxes, key=lambda shape: (boxes[shape].top, boxes[shape].left))
    _, *sides = max(cuts, key=lambda cut: cut[0])
    return [shape for side in sides for shape in in_reading_order({s: boxes[s] for s in side})]


def split(document: Node) -> list[list[Node]]:
    """The blocks before, between and after the paragraphs that hold only a slide's mark."""
    parts: list[list[Node]] = [[]]
    for block in document.blocks:
        if plain(block.content) == marks.SLIDE:
            parts.append([])
        else:
            parts[-1].append(block)
    return parts


def is_note(block: Node) -> bool:
    return bool(block.kind == "block_quote")


def written(
    document: Node,
    slides: Sequence[Sequence[Node]],
    own_text: str,
    findings: Findings,
    pictures: Mapping[int, Sequence[bytes]] = {},
) -> Converted:
    """`pictures` are by slide, where anydoc does not place them."""
    writer, sections, previous, level = Writer(findings, document), list[str](), "", 2
    for number, blocks in enumerate(slides, 1):
        # Slides made on an empty layout have their title in a box at the top.
        tops = [b for b in blocks[:1] if blocks[1:] and could_be_heading(plain(b.content))]
        heading = next(iter([block for block in blocks if block.kind == "heading"] + tops), None)
        title = one_line(plain(heading.content)) if heading else ""
        rest = [block for block in blocks if block is not heading]
        body = [*writer.blocks([block for block in rest if not is_note(block)])]
        body += filter(None, map(writer.figure, pictures.get(number, ())))
        body += (_note("\n\n".join(writer.blocks(note.blocks))) for note in filter(is_note, rest))
        is_cover = number == 1 and _says_little(rest)
        if not body and not is_cover and size(title) >= _STATEMENT_SIZE:
            # Headings alone are not cited, and here the title is all that the slide says.
            body = [interface.paragraph(title)]
        if title or body:
            sections.append(place_mark(f"slide {number}"))
        # A slide without a title, or with that of the one before, goes on with its subject.
        if title not in ("", previous):
            is_divider = not (body or rest or is_cover or pictures.get(number))
            sections.append(writer.heading(1 if is_cover else 2 if is_divider else level, heading))
            previous, level = title, 3 if is_divider else level
        sections += body
    return writer.finish(sections, own_text)


def _note(markdown: str) -> str:
    label = "备注：" if detect_language(markdown) == "zh" else "Speaker notes:"
    gap = "\n\n" if markdown.startswith(("- ", "1. ")) else " "
    return interface.quote(f"**{label}**{gap}{markdown}")


def _says_little(blocks: Sequence[Node]) -> bool:
    is_listing = any(block.kind in ("list", "table") for block in blocks)
    return not is_listing and sum(size(plain(block.content)) for block in blocks) < _COVER_SIZE


# A .pptx file, without speaker notes, comments, and slides and shapes that are never shown.


def read_pptx(data: bytes, findings: Findings) -> Converted:
    package = Package(data)
    main = package.first("", "officeDocument", "ppt/presentation.xml")
    deck, paths, texts = package.tree(main), package.related(main), []
    size = _pair(deck, "sldSz", "cx", "cy")
    for number, entry in enumerate(deck.iterfind("{*}sldIdLst/{*}sldId"), 1):
        slide, own = package.tree(path := paths[get(entry, "id")]), findings
        tree, layout = slide.find("*/{*}spTree"), package.first(path, "slideLayout")
        if tree is None:
            raise ValueError(path)
        if slide.get("show", "1") not in ON and findings.withholds("hidden slide"):
            # It stays, empty, so that the others keep their numbers. Nothing of it is let in.
            tree[:], own = [], Findings()
        choose_forms(slide)
        patterns = [package.tree(layout), package.tree(package.first(layout, "slideMaster"))]
        _settle(tree, patterns, size, own)
        _mark_runs(tree)
        texts.append(words_in(tree))
        settle_charts(package, path)
        notes = package.tree(package.first(path, "notesSlide"))
        remove(*(shape for shape in notes.iter("{*}sp") if _kind(shape) in _FURNITURE))
        if own.withholds("speaker note", bool(words_in(notes)), "speaker-notes"):
            notes.clear()
        _mark_runs(notes)
        for comments in package.related(path, "/comments").values():
            for text in package.tree(comments).iter("{*}text", "{*}txBody"):
                own.comment(words_in(text) or text.text or "", f"slide {number}", f"slide {number}")
        tree.insert(0, etree.fromstring(_START.format(etree.QName(tree).namespace, marks.SLIDE)))
    if not texts:
        return Converted("", why_empty="has no slides")
    document = anydoc.to_document(package.saved(), "pptx")
    return written(document, split(document)[1:], "\n".join(texts), findings)


def _settle(
    tree: Element, patterns: Sequence[Element], size: Sequence[float], findings: Findings
) -> None:
    # An animation may bring a shape on to the slide.
    moved = {e.get("spid") for e in tree.iterfind("../..//{*}animMotion//{*}spTgt")}
    boxes = {}
    for shape in _shapes_in(tree):
        holders, words = (shape, *shape.iterancestors("{*}grpSp")), words_in(shape)
        names = [name for holder in holders for name in holder.iterfind("*/{*}cNvPr")]
        is_number = shape.find(".//{*}fld[@type='slidenum']") is not None and len(words) < 16
        if is_number or _kind(shape) in _FURNITURE or not (words or name_of(shape) in _GRAPHICS):
            continue
        box, noun = _box(shape, patterns), ""
        if any(name.get("hidden") in ON for name in names):
            noun = "hidden shape"
        elif box.is_outside(*size) and not any(name.get("id") in moved for name in names):
            noun = "off-slide shape"
        if not (noun and findings.withholds(noun)):
            boxes[shape] = box
    tree[:] = in_reading_order(boxes)


def _mark_runs(tree: Element) -> None:
    for run in tree.iterfind(".//{*}r[{*}rPr][{*}t]"):
        shift, text = run.find("{*}rPr").get("baseline", "0"), run.find("{*}t")
        tags = ["sub" if "-" in shift else "sup"] if shift.strip("0%") else []
        for font in run.iter("{*}sym"):
            face, own = font.get("typeface"), text.text or ""
            text.text = "".join(marks.as_drawn(c, face) if marks.is_symbol(c) else c for c in own)
        is_code = any(marks.FIXED_WIDTH.search(f.get("typeface", "")) for f in run.iter("{*}latin"))
        text.text = marks.marked(text.text or "", tags) + marks.CODE * is_code


def _shapes_in(group: Element) -> list[Element]:
    return [s for own in group for s in (_shapes_in(own) if name_of(own) == "grpSp" else [own])]


def _box(shape: Element, patterns: Sequence[Element]) -> Box:
    """On the slide. A placeholder may take it from the layout or the master."""
    holders, (layout, master) = [shape], patterns
    if (own := shape.find(_PLACEHOLDER)) is not None:
        others = (other for other in layout.iter("{*}sp") if _kind(other))
        holders += [each for each in others if each.find(_PLACEHOLDER).get("idx") == own.get("idx")]
        kind = "title" if _kind(shape) in _TITLES else "body"
        holders += [each for each in master.iter("{*}sp") if _kind(each) == kind]
    paths = "{*}xfrm", "*/{*}xfrm"
    frame = next((f for each in holders for path in paths for f in each.iterfind(path)), shape)
    start, span = _pair(frame, "off", "x", "y"), _pair(frame, "ext", "cx", "cy")
    if 45 < float(frame.get("rot", 0)) / 60_000 % 180 < 135:
        start, span = [start[a] + (span[a] - span[1 - a]) / 2 for a in (0, 1)], span[::-1]
    for group in shape.iterancestors("{*}grpSp"):
        for frame in group.iterfind("{*}grpSpPr/{*}xfrm"):
            outer, inner = _pair(frame, "ext", "cx", "cy"), _pair(frame, "chExt", "cx", "cy")
            corner, origin = _pair(frame, "off", "x", "y"), _pair(frame, "chOff", "x", "y")
            for a in (0, 1):
                scale = outer[a] / inner[a] if inner[a] else 1
                start[a], span[a] = corner[a] + (start[a] - origin[a]) * scale, span[a] * scale
    return Box(start[0], start[1], start[0] + span[0], start[1] + span[1])


def settle_charts(package: Package, part: str) -> None:
    """anydoc takes a chart's saved numbers as they come, without their format or their gaps."""
    for chart in map(package.tree, package.related(part, "/chart").values()):
        for source in chart.iter("{*}cat", "{*}val", "{*}xVal", "{*}yVal"):
            levels = source.findall(".//{*}lvl") or [source]
            points = _points(levels[0])
            values = [points.get(at, "") for at in range(min(max(points, default=-1) + 1, 100_000))]
            if code := source.findtext(".//{*}formatCode"):
                values = shown([(value, code) for value in values])
            for level in levels[1:]:  # A group of categories is named at its first one.
                groups, group = _points(level), ""
                for at, value in enumerate(values):
                    group = groups.get(at, group)
                    values[at] = f"{group} {value}"
            source[:], source.tag = [], source.tag.replace("xVal", "cat").replace("yVal", "val")
            for value in values:
                etree.SubElement(source, f"{source.tag[:-3]}v").text = value


def _points(holder: Element) -> dict[int, str]:
    return {int(point.get("idx")): point.findtext("{*}v") or "" for point in holder.iter("{*}pt")}


def _kind(shape: Element) -> str:
    return "" if (found := shape.find(_PLACEHOLDER)) is None else str(found.get("type", "obj"))


def _pair(holder: Element, name: str, *attributes: str) -> list[float]:
    found = holder.find(f"{{*}}{name}")
    return [0.0 if found is None else float(found.get(each, 0)) for each in attributes]
