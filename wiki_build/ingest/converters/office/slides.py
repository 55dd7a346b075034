"""Slides, whichever format they came in: the order of their shapes, and a section for each."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wiki_build.ingest.converters import interface, marks
from wiki_build.ingest.converters.interface import Converted, Findings
from wiki_build.ingest.converters.office.package import Element
from wiki_build.ingest.converters.office.writing import Node, Writer, could_be_heading, plain
from wiki_build.ingest.parsing.model import place_mark
from wiki_build.text.language import detect_language, one_line, size

# A shorter title over nothing only opens a section.
_STATEMENT_SIZE, _COVER_SIZE = 25, 400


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
