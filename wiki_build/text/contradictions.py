"""Statements that are the same but for a figure or a negation."""

import re
from decimal import Decimal
from typing import NamedTuple

from wiki_build.text.language import size
from wiki_build.text.numbers import numbers_in

# A shorter sentence leaves its subject to those around it.
_SHORTEST = 24
_SPELT = (
    "two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|fifteen|twenty|thirty|forty|fifty"
    "|sixty|seventy|eighty|ninety"
)
_HAN_NUMERALS = "一二两三四五六七八九十百千万"
# "One" and 一 are more often articles than figures, and 第 makes a number a name.
_STATED_FIGURE = re.compile(
    rf"(?<![\w.#第-])(?<!第 )\d+(?:[.,:]\d+)*(?![\d-])|\b(?:{_SPELT})\b"
    rf"|(?<![第{_HAN_NUMERALS}])(?!一[^{_HAN_NUMERALS}])[{_HAN_NUMERALS}]+",
    re.ASCII,
)
# A number after a capitalised word names something, as in "Pump 3" and "Listing 10".
_LABEL = re.compile(r"\b([A-Z][A-Za-z]*) (?=\d)")
_NEGATION = re.compile(r"\b(?:not|never|no)\b|n't\b|[不没未]")
_IRREGULAR = {"’": "'", "cannot": "can not", "can't": "can not", "won't": "will not"}
# What a negation brings with it or takes away: "burns" becomes "does not burn".
_IDLE = re.compile(r"\b(?:do|does|did|always|an?)\b|e?s\b|e\b|[^\w#+<>=%$€£¥°-]")
_LEANS_ON_CONTEXT = re.compile(
    r"(it|its|they|their|this|that|these|those|he|she|here|now|then|otherwise)\b"
    r"|[它他她这那该此其]|否则",
    re.IGNORECASE,
)


class Shape(NamedTuple):
    # What is left without the figures and negations.
    frame: str
    figures: tuple[str, ...]
    is_negated: bool


def stands_by_itself(text: str) -> bool:
    is_statement = not text.endswith((":", "：", "?", "？"))
    return is_statement and size(text) >= _SHORTEST and not _LEANS_ON_CONTEXT.match(text)


def shape_of(sentence: str) -> Shape:
    text = _LABEL.sub(r"\1_", sentence).lower()
    for written, plain in _IRREGULAR.items():
        text = text.replace(written, plain)
    figures = tuple(_STATED_FIGURE.findall(text))
    text, negations = _NEGATION.subn("", _STATED_FIGURE.sub("#", text) if figures else text)
    return Shape(_IDLE.sub("", text), figures, negations % 2 == 1)


def clash(one: Shape, other: Shape) -> str:
    """The one thing in which they differ, or "" if both can hold."""
    if one.frame != other.frame:
        return ""
    figures = sum(_value(a) != _value(b) for a, b in zip(one.figures, other.figures, strict=False))
    # Two changes describe another case: "at 5 m it is 3 bar", "at 9 m it is 4 bar".
    if figures + (one.is_negated != other.is_negated) != 1:
        return ""
    return "a figure" if figures else "a negation"


def _value(figure: str) -> tuple[Decimal, ...]:
    """Equal for "9" and "nine"."""
    return tuple(max(numbers_in(part), default=Decimal()) for part in figure.split(":"))
