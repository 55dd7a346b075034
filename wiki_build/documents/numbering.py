"""The numbers that people put before headings: "2.1", "三、", "Chapter 4"."""

import re
from typing import NamedTuple

_DIGITS = "零一二三四五六七八九"
_CHINESE = "[一二三四五六七八九十]{1,3}"
# Each captures the number. Only the first may have several parts.
_STYLES = (
    r"(\d{1,2}(?:\.\d{1,2})+)\.?[ \t\u3000]+|(\d{1,2})(?:[.)][ \t]+|[、．][ \t]*)",
    rf"({_CHINESE})[、．.][ \t]*",
    rf"[（(]({_CHINESE})[）)][ \t]*",
    *(rf"第({_CHINESE}|\d{{1,3}}){unit}[ \t\u3000：:、]*" for unit in ("章", "节", "部分")),
    *(rf"(?i:{word}) (\d{{1,3}})\b[.:]?[ \t]*" for word in ("chapter", "part", "section", "step")),
    r"([A-H])\.[ \t]+",
)
NUMBER = re.compile("|".join(_STYLES))


class Number(NamedTuple):
    # Numbers of one style belong to one outline.
    style: int
    parts: tuple[int, ...]

    @classmethod
    def of(cls, match: re.Match[str]) -> "Number":
        group = match.lastindex or 0
        return cls(max(2, group), tuple(map(_value, match[group].split("."))))

    @property
    def rank(self) -> tuple[int, int]:
        """The same for all headings of one level."""
        return self.style, len(self.parts)

    def follows(self, before: "Number") -> bool:
        """As 2.1 does 2 and 1.4, and as 3 does 2.4."""
        parts = self.parts
        while self.style == before.style and parts:
            *above, last = parts
            if before.parts[: len(parts)] == (*above, last - 1) or before.parts == parts:
                return self.parts != before.parts[: len(self.parts)]
            if last != 1:
                break
            parts = parts[:-1]
        return False


def _value(number: str) -> int:
    if number.isdecimal():
        return int(number)
    if number.isascii():
        return ord(number) - ord("A") + 1
    tens, ten, ones = number.rpartition("十")
    return (max(1, _DIGITS.find(tens[:1])) * 10 if ten else 0) + _DIGITS.find(ones[:1])
