"""The numbers that Word shows before items and headings. The file holds only their rules."""

import re
from collections import defaultdict
from dataclasses import dataclass

from wiki_build.readers.docx.parts import W, value
from wiki_build.readers.docx.styles import Styles
from wiki_build.readers.html.tables import whole_number
from wiki_build.readers.html.tree import Element

LEVELS = 9
_ROMAN = "m 1000 cm 900 d 500 cd 400 c 100 xc 90 l 50 xl 40 x 10 ix 9 v 5 iv 4 i 1"
_HAN_DIGITS = "零一二三四五六七八九"


@dataclass(frozen=True)
class Item:
    # From 0.
    level: int
    # "•" for any bullet, and nothing for a later paragraph of an item.
    label: str


class Numbering:
    def __init__(self, root: Element, styles: Styles) -> None:
        self._styles = styles
        self._lists = {found.get(f"{W}numId"): found for found in root.iter(f"{W}num")}
        self._kinds = {k.get(f"{W}abstractNumId"): k for k in root.iter(f"{W}abstractNum")}
        self._by_style = {value(kind, "styleLink"): kind for kind in self._kinds.values()}
        # Lists of one kind count on from one another, unless one says where it starts.
        self._counts: dict[Element, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[Element, int]] = set()

    def count(self, paragraph: Element) -> Item | None:
        """To be called for each paragraph, in order."""
        own = self._lists.get(self._styles.of_paragraph(paragraph, "numPr", "numId"))
        kind = None if own is None else self._kinds.get(value(own, "abstractNumId"))
        if own is None or kind is None:
            return None
        if link := value(kind, "numStyleLink"):
            kind = self._by_style.get(link, kind)
        rules = {
            whole_number(rule.get(f"{W}ilvl"), 0): rule
            for holder in (kind, own)
            for rule in holder.iter(f"{W}lvl")
        }
        level = whole_number(self._styles.of_paragraph(paragraph, "numPr", "ilvl"), 0)
        if (rule := rules.get(level)) is None or level >= LEVELS:
            return None
        counts, pattern = self._counts[kind], value(rule, "lvlText") or ""
        counts[level] = counts[level] + 1 if level in counts else _start(rule)
        if (own, level) not in self._begun:
            self._begun.add((own, level))
            for override in own.iterfind(f"{W}lvlOverride[@{W}ilvl='{level}']"):
                counts[level] = whole_number(value(override, "startOverride"), counts[level])
        for deeper in range(level + 1, LEVELS):
            counts.pop(deeper, None)
        if value(rule, "numFmt") == "bullet":
            return Item(level, "" if pattern.isspace() else "•")

        def shown(slot: re.Match[str]) -> str:
            other = rules.get(index := int(slot[1]) - 1, rule)
            form = value(other, "numFmt") if value(rule, "isLgl") is None else "decimal"
            return _written(counts.get(index, _start(other)), form or "decimal")

        label = re.sub(r"%([1-9])", shown, pattern).strip()
        return Item(level, label) if label else None


def _start(rule: Element) -> int:
    return whole_number(value(rule, "start"), 1)


def _written(number: int, form: str) -> str:
    text = "" if form == "none" else str(number)
    if form.endswith("Letter") and 0 < number < 200:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif form.endswith("Roman") and 0 < number < 4000:
        text = ""
        for letters, worth in re.findall(r"(\w+) (\d+)", _ROMAN):
            times, number = divmod(number, int(worth))
            text += letters * times
    elif form.startswith(("chinese", "japaneseCounting", "taiwanese")) and 0 < number < 1000:
        digits = zip(f"{number:03}", ("百", "十", ""), strict=True)
        text = "".join(_HAN_DIGITS[int(d)] + unit * (d != "0") for d, unit in digits).strip("零")
        text = re.sub("^一十", "十", text)
    return text.upper() if form.startswith("upper") else text
