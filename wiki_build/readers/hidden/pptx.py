"""A presentation without speaker notes, comments, and slides and shapes that are never shown."""

import cmath
import math
from collections.abc import Iterator, Sequence

from wiki_build.readers.hidden.findings import Findings
from wiki_build.readers.hidden.package import (
    ON,
    Package,
    is_repeat,
    relation_id,
    remove,
    words_in,
)
from wiki_build.readers.html.tree import Element

_SHAPES = ("{*}sp", "{*}pic", "{*}graphicFrame", "{*}grpSp")
_FURNITURE = ("ftr", "hdr", "sldNum", "dt")
_ON_MASTER = {"title": "title", "ctrTitle": "title"} | {kind: kind for kind in _FURNITURE}


def without_hidden(data: bytes, findings: Findings) -> bytes:
    package = Package(data, "a PowerPoint presentation")
    main = package.main("ppt/presentation.xml")
    deck, relations = package.read(main), package.relations(main)
    size = _point(deck.find("{*}sldSz"), "cx", "cy")
    for number, entry in enumerate(deck.iterfind("{*}sldIdLst/{*}sldId"), 1):
        path = relations[relation_id(entry)].path
        slide = package.edit(path)
        own = findings
        if slide.attrib.pop("show", "1") not in ON and findings.withholds("hidden slide"):
            # It stays, empty, so that the others keep their numbers. Nothing of it is let in.
            own = Findings(())
            for shape in list(slide.iter(*_SHAPES)):
                remove(shape)
        layouts = package.related(path, "slideLayout")
        masters = [master for at in layouts for master in package.related(at, "slideMaster")]
        _settle_shapes(slide, [package.edit(at) for at in (*layouts, *masters)], size, own)
        for notes in package.related(path, "notesSlide"):
            shapes = [s for s in package.edit(notes).iter("{*}sp") if _kind(s) not in _FURNITURE]
            if own.withholds("speaker note", any(map(words_in, shapes)), "speaker-notes"):
                for shape in shapes:
                    remove(shape)
        for comments in map(package.edit, package.related(path, "comments")):
            for text in comments.iter("{*}text", "{*}txBody"):
                place = f"slide {number}"
                own.comment(words_in(text) or text.text or "", place, place)
            comments.clear()
    return package.saved()


def _settle_shapes(
    slide: Element, patterns: Sequence[Element], size: complex, findings: Findings
) -> None:
    # An animation may bring a shape on to the slide.
    moved = {e.get("spid") for e in slide.iterfind(".//{*}animMotion//{*}spTgt")}
    for shape in list(slide.iter(*_SHAPES)):
        name = shape.find("*/{*}cNvPr")
        if name is None or slide not in shape.iterancestors():
            continue
        names = (part.find("*/{*}cNvPr") for part in (shape, *shape.iterancestors("{*}grpSp")))
        is_moved = any(each is not None and each.get("id") in moved for each in names)
        if name.attrib.pop("hidden", "") in ON:
            noun = "hidden shape"
        elif size and not is_moved and _is_outside(list(_corners(shape, patterns)), size):
            noun = "off-slide shape"
        else:
            continue
        says_something = words_in(shape) or name.get("descr") or shape.tag.endswith("Frame")
        if findings.withholds(noun, bool(says_something) and not is_repeat(shape)):
            remove(shape)


def _is_outside(corners: Sequence[complex], size: complex) -> bool:
    across, down = [corner.real for corner in corners], [corner.imag for corner in corners]
    return bool(corners) and any(
        min(places) >= length or (max(places) <= 0 and min(places) < 0)
        for places, length in ((across, size.real), (down, size.imag))
    )


def _corners(shape: Element, patterns: Sequence[Element]) -> Iterator[complex]:
    """On the slide. A group has none, since each of its members is judged."""
    frames = (frame for each in _inherited(shape, patterns) if (frame := _frame(each)) is not None)
    if shape.tag.endswith("}grpSp") or (frame := next(frames, None)) is None:
        return
    for corner in (0, 1, 1j, 1 + 1j):
        point = _placed(corner, frame)
        for outer in map(_frame, shape.iterancestors("{*}grpSp")):
            if outer is not None:
                start = point - _point(outer.find("{*}chOff"), "x", "y")
                span = _point(outer.find("{*}chExt"), "cx", "cy")
                if span.real and span.imag:
                    point = _placed(complex(start.real / span.real, start.imag / span.imag), outer)
        yield point


def _placed(share: complex, frame: Element) -> complex:
    """Where a point lies that is given as shares of the frame's width and height."""
    span = _point(frame.find("{*}ext"), "cx", "cy")
    across = (share.real - 0.5) * span.real * (-1 if frame.get("flipH") in ON else 1)
    down = (share.imag - 0.5) * span.imag * (-1 if frame.get("flipV") in ON else 1)
    turn = cmath.rect(1, math.radians(float(frame.get("rot", 0)) / 60_000))
    return _point(frame.find("{*}off"), "x", "y") + span / 2 + complex(across, down) * turn


def _inherited(shape: Element, patterns: Sequence[Element]) -> Iterator[Element]:
    """The shape, and then the placeholders behind it on the layout and the master."""
    yield shape
    for pattern in patterns if _kind(shape) else ():
        for other in filter(_kind, pattern.iter("{*}sp")):
            if pattern.tag.endswith("}sldLayout"):
                is_same = _placeholder(other).get("idx", "0") == _placeholder(shape).get("idx", "0")
            else:
                is_same = _kind(other) == _ON_MASTER.get(_kind(shape), "body")
            if is_same:
                yield other
                break


def _frame(shape: Element) -> Element | None:
    frames = (*shape.iterfind("{*}xfrm"), *shape.iterfind("*/{*}xfrm"))
    return next((frame for frame in frames if frame.find("{*}off") is not None), None)


def _placeholder(shape: Element) -> Element:
    return shape.find("*/{*}nvPr/{*}ph")


def _kind(shape: Element) -> str:
    return "" if (found := _placeholder(shape)) is None else str(found.get("type", "obj"))


def _point(element: Element | None, across: str, down: str) -> complex:
    if element is None:
        return 0
    return complex(float(element.get(across, 0)), float(element.get(down, 0)))
