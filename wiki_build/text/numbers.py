"""The numbers in a text, however they are spelt."""

import re
import unicodedata
from decimal import Decimal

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
    spelt = {han_value(run) for run in _HAN_NUMBER.findall(text)}
    for compound in re.findall(r"[a-z]+(?:-[a-z]+)?", text.lower()):
        values = [_WORDS[word] for word in compound.split("-") if word in _WORDS]
        spelt |= {*values, sum(values)} if values else set()
    return figures_in(text) | set(map(Decimal, spelt))


def han_value(run: str) -> int:
    total = group = digits = 0
    for character in run[:20]:
        if character in _HAN_DIGITS:
            digits = digits * 10 + _HAN_DIGITS[character]
        elif character in _HAN_UNITS:
            group, digits = group + (digits or 1) * _HAN_UNITS[character], 0
        else:
            total, group, digits = (total + group + digits or 1) * 10_000, 0, 0
    return total + group + digits
