"""The numbers in a text, however they are spelt, and statements that contradict each other."""

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from wiki_build.text.language import size
from wiki_build.text.markup import LOWERED, RAISED

_FIGURE = re.compile(r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?", re.ASCII)
_NEGATIVE = re.compile(
    rf"(?i)(?:(?<![A-Za-z\d%°)./年月日点-])[-−]|minus |negative |零下|负)[$€£]?({_FIGURE.pattern})",
    re.ASCII,
)
_HAN_NUMBER = re.compile("[零〇一二两三四五六七八九十百千万]+")
_HAN_DIGITS = dict(
    zip("零〇一二两三四五六七八九", (0, 0, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9), strict=True)
)
_HAN_UNITS = {"十": 10, "百": 100, "千": 1000}
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August"),
    *("September", "October", "November", "December"),
)
_SERIES = (
    (1, "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
        "sixteen seventeen eighteen nineteen"),
    (1, "first second third fourth fifth sixth seventh eighth ninth tenth"),
    (1, " ".join(MONTHS).lower()),
    (1, "once twice"),
    (10, "ten twenty thirty forty fifty sixty seventy eighty ninety hundred"),
)  # fmt: skip
_WORDS = {"zero": 0} | {
    word: step * place for step, series in _SERIES for place, word in enumerate(series.split(), 1)
}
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


def figures_in(text: str) -> set[Decimal]:
    """Those written in digits."""
    # 10⁶ is not 106.
    apart = re.sub(f"[{RAISED}{LOWERED}]+", r" \g<0> ", text)
    found = _FIGURE.findall(unicodedata.normalize("NFKC", apart))
    return {Decimal(figure.replace(",", "")) for figure in found}


def turns_a_sign(said: str, evidence: str) -> bool:
    """Whether it has 5 for what the evidence has only as -5, or the other way round."""

    def signed(text: str) -> set[Decimal]:
        below = figures_in(" ".join(_NEGATIVE.findall(text)))
        return figures_in(_NEGATIVE.sub(" ", text)) | {-figure for figure in below}

    known = signed(evidence)
    return any(-figure in known for figure in signed(said) - known)


def numbers_in(text: str) -> set[Decimal]:
    """Also those in words, and months, which a restatement may well give in digits."""
    spelt = {_han_value(run) for run in _HAN_NUMBER.findall(text)}
    for compound in re.findall(r"[a-z]+(?:-[a-z]+)?", text.lower()):
        values = [_WORDS[word] for word in compound.split("-") if word in _WORDS]
        spelt |= {*values, sum(values)} if values else set()
    return figures_in(text) | set(map(Decimal, spelt))


def _han_value(run: str) -> int:
    total = group = digits = 0
    for character in run[:20]:
        if character in _HAN_DIGITS:
            digits = digits * 10 + _HAN_DIGITS[character]
        elif character in _HAN_UNITS:
            group, digits = group + (digits or 1) * _HAN_UNITS[character], 0
        else:
            total, group, digits = (total + group + digits or 1) * 10_000, 0, 0
    return total + group + digits


# Statements that are the same but for a figure or a negation.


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
