"""The order in which a person reads a slide, which is not that in which it was drawn."""

from collections.abc import Callable
from typing import Any

Extent = Callable[[Any], tuple[float, float]]

# Boxes that overlap by less than this share of their size still count as apart.
_SLACK = 0.1


def in_reading_order(shapes: list[Any]) -> list[Any]:
    """From the top, but columns one after the other, each with the label above it."""
    bands = _apart(shapes, _vertical)
    if len(bands) == 1:
        columns = _apart(shapes, _horizontal)
        if len(columns) == 1:
            return sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0))
        return [shape for column in columns for shape in in_reading_order(column)]
    ordered: list[Any] = []
    while bands:
        band = bands.pop(0)
        count = len(_apart(band, _horizontal))
        if count > 1 and bands and _labels(band, bands[0], count):
            columns = _apart(band + bands.pop(0), _horizontal)
            ordered += [shape for column in columns for shape in in_reading_order(column)]
        else:
            ordered += in_reading_order(band)
    return ordered


def _labels(upper: list[Any], lower: list[Any], columns: int) -> bool:
    """Whether the upper band has a shorter text over each column of the lower."""
    if not len(_apart(lower, _horizontal)) == len(_apart(upper + lower, _horizontal)) == columns:
        return False
    return max(map(_length, upper)) <= min(map(_length, lower))


def _length(shape: Any) -> int:
    return len(shape.text_frame.text) if shape.has_text_frame else 0


def _apart(shapes: list[Any], extent: Extent) -> list[list[Any]]:
    groups: list[list[Any]] = []
    reach = 0.0
    for (start, end), shape in sorted(((extent(s), s) for s in shapes), key=lambda pair: pair[0]):
        if not groups or start > reach:
            groups.append([])
            reach = end
        groups[-1].append(shape)
        reach = max(reach, end)
    return groups


def _vertical(shape: Any) -> tuple[float, float]:
    return _core(shape.top or 0, shape.height or 0)


def _horizontal(shape: Any) -> tuple[float, float]:
    return _core(shape.left or 0, shape.width or 0)


def _core(start: int, length: int) -> tuple[float, float]:
    return start + length * _SLACK, start + length * (1 - _SLACK)
