"""Reading a PowerPoint presentation: a section for each slide."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pptx import Presentation

from wiki_build.documents.places import place_mark
from wiki_build.readers import markup
from wiki_build.readers.archives import open_archive
from wiki_build.readers.interface import Converted, UnreadableError
from wiki_build.readers.pptx.shapes import shape_blocks, shapes_in
from wiki_build.readers.pptx.text import placeholder_type, text_blocks, worded
from wiki_build.text.language import detect_language, size
from wiki_build.text.phrases import counted

_LONGEST_TITLE = 120
# A shorter title over nothing only opens a section.
_STATEMENT_SIZE = 25


@dataclass(frozen=True)
class _Slide:
    number: int
    # As inline Markdown.
    title: str
    blocks: list[str]
    could_be_cover: bool
    opens_section: bool


def convert(data: bytes) -> Converted:
    names = open_archive(data, "a PowerPoint presentation").namelist()
    if not any(name.startswith("ppt/") for name in names):
        raise UnreadableError("is not a PowerPoint presentation. Give it its true extension.")
    lost: Counter[str] = Counter()
    slides = []
    for number, slide in enumerate(Presentation(io.BytesIO(data)).slides, 1):
        if (found := _read(number, slide, lost)).title or found.blocks:
            slides.append(found)
    left_out = [counted(count, noun) for noun, count in sorted(lost.items())]
    warnings = (f"was read without {', '.join(left_out)}",) if left_out else ()
    if not any(slide.blocks for slide in slides):
        return Converted("", warnings, "has no text on a visible slide, beyond short titles")
    return Converted(markup.document(_outline(slides)), warnings)


def _read(number: int, slide: Any, lost: Counter[str]) -> _Slide:
    shapes = shapes_in(slide)
    heading = _title_shape(shapes)
    title = "" if heading is None else worded(heading.element)
    others = [shape for shape in shapes if shape is not heading]
    blocks = [block for shape in others for block in shape_blocks(shape, lost) if block]
    blocks += _notes(slide)
    is_divider = slide.slide_layout.element.get("type") == "secHead"
    is_statement = size(title) >= _STATEMENT_SIZE and not is_divider
    if is_statement and not blocks and number > 1:
        # Headings alone are not cited, and here the title is all that the slide says.
        blocks = [markup.as_prose(title)]
    return _Slide(number, title, blocks, _is_cover(shapes), is_divider or not (others or blocks))


def _outline(slides: list[_Slide]) -> Iterator[str]:
    previous, level = "", 2
    for slide in slides:
        yield place_mark(f"slide {slide.number}")
        # A slide without a title, or with that of the one before, goes on with its subject.
        if slide.title not in ("", previous):
            if slide is slides[0] and slide.could_be_cover:
                yield _heading(1, slide.title)
            else:
                yield _heading(2 if slide.opens_section else level, slide.title)
                level = 3 if slide.opens_section else level
            previous = slide.title
        yield from slide.blocks


def _heading(level: int, title: str) -> str:
    return f"{'#' * level} " + re.sub(r"(?<= )#+$", r"\\\g<0>", title)


def _title_shape(shapes: list[Any]) -> Any:
    texts = [shape for shape in shapes if shape.has_text_frame and shape.text_frame.text.strip()]
    for shape in texts:
        if placeholder_type(shape) in ("title", "ctrTitle"):
            return shape
    # Slides made on an empty layout have their title in a box at the top.
    if texts and len(shapes) > 1 and texts[0] is shapes[0] and not texts[0].is_placeholder:
        words = texts[0].text_frame.text.strip()
        if "\n" not in words and size(words) <= _LONGEST_TITLE and words[-1] not in ".。":
            return texts[0]
    return None


def _is_cover(shapes: list[Any]) -> bool:
    kinds = [placeholder_type(shape) for shape in shapes]
    if "ctrTitle" in kinds or "subTitle" in kinds:
        return True
    if (any(kinds) and len(shapes) > 1) or not all(shape.has_text_frame for shape in shapes):
        return False
    return sum(len(shape.text_frame.paragraphs) for shape in shapes) <= 2


def _notes(slide: Any) -> Iterator[str]:
    shape = slide.notes_slide.notes_placeholder if slide.has_notes_slide else None
    if shape is not None and (notes := "\n\n".join(text_blocks(shape))):
        label = "备注：" if detect_language(notes) == "zh" else "Speaker notes:"
        gap = "\n\n" if notes.startswith(("- ", "1. ")) else " "
        yield markup.quote(f"**{label}**{gap}{notes}")
