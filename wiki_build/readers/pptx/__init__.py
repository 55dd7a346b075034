"""Reading a PowerPoint presentation: a section for each slide."""

import io
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pptx import Presentation

from wiki_build.documents.places import place_mark
from wiki_build.readers import markup
from wiki_build.readers.archives import open_archive
from wiki_build.readers.interface import Converted, UnreadableError
from wiki_build.readers.pptx.shapes import shape_blocks, shapes_in
from wiki_build.readers.pptx.text import placeholder_type, text_blocks
from wiki_build.text.language import detect_language, one_line, size

_LONGEST_TITLE = 120


def convert(data: bytes) -> Converted:
    names = open_archive(data, "a PowerPoint presentation").namelist()
    if not any(name.startswith("ppt/") for name in names):
        raise UnreadableError("is not a PowerPoint presentation. Give it its true extension.")
    lost: Counter[str] = Counter()
    blocks: list[str] = []
    previous, has_body = "", False
    slides: list[Any] = list(Presentation(io.BytesIO(data)).slides)
    for number, slide in enumerate(slides, 1):
        if slide.element.get("show") in ("0", "false"):
            lost["hidden slide"] += 1
            continue
        shapes = shapes_in(slide)
        heading = _title_shape(shapes)
        title = one_line(heading.text_frame.text) if heading is not None else ""
        own = [
            b for shape in shapes if shape is not heading for b in shape_blocks(shape, lost) if b
        ]
        own += _notes(slide)
        if not (title or own):
            continue
        is_cover = not blocks and bool(title) and _is_cover(shapes)
        has_body |= bool(own)
        blocks.append(place_mark(f"slide {number}"))
        # A slide without a title, or with that of the one before, goes on with its subject.
        if title != previous:
            blocks.append(markup.heading(1 if is_cover else 2, title))
        if not own and not is_cover and _is_statement(slide):
            # Headings alone are not cited, and here the title is all that the slide says.
            own, has_body = [markup.paragraph(title)], True
        blocks += own
        previous = title or previous
    if any(name.startswith("ppt/comments/") for name in names):
        lost["comment thread"] += sum(name.startswith("ppt/comments/") for name in names)
    counts = ", ".join(markup.counted(count, noun) for noun, count in sorted(lost.items()))
    warnings = (f"was read without {counts}",) if counts else ()
    if not has_body:
        return Converted("", warnings, "has no text on a visible slide, beyond a title")
    return Converted(markup.document(blocks), warnings)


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
    is_text = all(shape.has_text_frame for shape in shapes)
    return (
        is_text
        and sum(len(shape.text_frame.text.split("\n")) for shape in shapes) <= 2
        and "obj" not in kinds
    )


def _is_statement(slide: Any) -> bool:
    """As against one that only opens a section."""
    return slide.slide_layout.element.get("type") != "secHead"


def _notes(slide: Any) -> Iterator[str]:
    shape = slide.notes_slide.notes_placeholder if slide.has_notes_slide else None
    if shape is not None and (notes := "\n\n".join(text_blocks(shape))):
        label = "备注：" if detect_language(notes) == "zh" else "Speaker notes:"
        gap = "\n\n" if notes.startswith(("- ", "1. ")) else " "
        yield markup.quote(f"**{label}**{gap}{notes}")
