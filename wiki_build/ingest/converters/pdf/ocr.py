"""The words in a picture, by RapidOCR's models for English and Chinese."""

import math
import os
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import pairwise
from statistics import median
from typing import Any

import numpy as np
from PIL.Image import Image

from wiki_build.ingest.converters.isolation import renew_time_limit
from wiki_build.ingest.converters.pdf.lines import Page, Word
from wiki_build.text.language import size

LONGEST_SIDE = 2000
_SURE = 0.8
# In heights of a line.
_GUTTER = 0.5
_FEWEST_LETTERS = 45
# A line's corners, clockwise from the top left, its text, and the model's confidence.
_Found = tuple[list[complex], str, float]


def read_page(number: int, picture: Image) -> Page:
    renew_time_limit()
    found = _lines(picture)
    # It may lie on its side or upside down, and then little is read with confidence.
    is_upright = 2 * sum(map(_is_level, found)) > len(found)
    for angle in (180,) if is_upright else (90, 270):
        if _read_well(found) * 2 >= len(found) - 2:
            break
        renew_time_limit()
        turned = picture.rotate(angle, expand=True)
        found = max(found, _lines(turned), key=_read_well)
    found = [line for line in found if line[2] > 0.6 and line[1].strip()]
    # Each corner is a complex number, so that one division takes out the skew.
    edges = sorted((box[1] - box[0] for box, _, _ in found), key=abs)[len(found) // 2 :]
    slope = median([math.atan2(edge.imag, edge.real) for edge in edges] or [0])
    # The layout expects points, so the usual line is given the usual size.
    scale = median([abs(box[3] - box[0]) for box, text, _ in found for _ in text] or [1]) / 13
    unit = complex(math.cos(slope), math.sin(slope)) * scale
    words = []
    for box, text, _ in found:
        first, _, third, last = (corner / unit for corner in box)
        height = max(1, 0.8 * abs(last - first))
        y = (first.imag + third.imag) / 2 + height / 3
        left, right = first.real + height / 4, third.real - height / 4
        words.append(Word(text.strip(), left, right, y, height))
    for word in words:
        word.opens_column = sum(abs(w.left - word.left) < word.size / 4 for w in words) > 3
    return Page(number, evened(words), 0, picture.height / scale, is_ocr=True)


def has_text(page: Page) -> bool:
    """More than a logo, a sign in a photo or the labels of a chart."""
    sizes = [size(word.text) for word in page.words]
    return sum(sizes) >= _FEWEST_LETTERS and max(sizes) >= _FEWEST_LETTERS / 3


def evened(words: list[Word]) -> list[Word]:
    """OCR guesses the size of each line anew."""
    usual = median([word.size for word in words for _ in word.text] or [0])
    for word in words:
        word.size = usual if 0.65 < word.size / usual < 1.35 else word.size
    return words


def _lines(picture: Image) -> list[_Found]:
    result = _engine()(picture.convert("RGB"), return_word_box=True)
    if not getattr(result, "txts", None):
        return []
    pixels = np.asarray(picture.convert("L"))
    lines = zip(result.boxes, result.txts, result.scores, result.word_results, strict=False)
    return [part for line in lines for part in _parts(pixels, *line)]


def _parts(pixels: Any, corners: Any, text: str, score: float, words: Any) -> Iterator[_Found]:
    """The model takes two columns for one line if the gutter is narrow, so blanks are measured."""
    box, end = [complex(*corner) for corner in corners], 0
    height = abs(box[3] - box[0])
    for (word, _, one), (_, _, other) in pairwise(words):
        end = text.find(word, end) + len(word)
        left, right = max(0, int(one[1][0] - height / 4)), int(other[0][0] + height / 4)
        between = pixels[int(one[1][1] + height / 5) : int(one[2][1] - height / 5), left:right]
        inked = np.flatnonzero(np.ptp(between, axis=0) > 60) if between.size else np.zeros(0)
        blanks = np.diff([0, *inked, right - left])
        is_gutter = blanks.max() > _GUTTER * height and word[-1:] not in "，。、；："
        if is_gutter and box[0].real < left < right < box[1].real:
            blank = left + [0, *inked][blanks.argmax()] - box[0].real
            along = (box[1] - box[0]) / (box[1] - box[0]).real
            # Each part gets the margin that the model leaves around a line.
            stop, start = along * (blank + height / 5), along * (blank + blanks.max() - height / 5)
            yield [box[0], box[0] + stop, box[3] + stop, box[3]], text[:end], score
            box, text, end = [box[0] + start, box[1], box[2], box[3] + start], text[end:], 0
    yield box, text, score


def _is_level(line: _Found) -> bool:
    return abs(line[0][1] - line[0][0]) * 1.5 > abs(line[0][3] - line[0][0])


def _read_well(lines: list[_Found]) -> int:
    return sum(line[2] > _SURE and _is_level(line) for line in lines)


@cache
def _engine() -> Any:
    # Or ONNX Runtime reports its use to its maker.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR

    # With the paths of the models in its wheel, it downloads none.
    models = list((files("rapidocr") / "models").iterdir())
    paths = {
        f"{step}.model_path": next(str(m) for m in models if f"_{step.lower()}_" in m.name)
        for step in ("Det", "Rec")
    }
    settings = {"Global.use_cls": False, "Global.text_score": 0, "Det.limit_side_len": 320}
    return RapidOCR(params=paths | settings | {"Global.log_level": "error"})
