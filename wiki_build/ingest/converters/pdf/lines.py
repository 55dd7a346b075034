"""Words at places on a page, from PDFium or from OCR, and the lines that they make.

`x` grows in the direction of reading, also where that is from right to left, and `y` downwards.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from wiki_build.text.language import UNSPACED

WIDE = f"{UNSPACED}\u3001-\u303f\uff01-\uff60"
_LETTER = re.compile(r"\w")
RTL = "\u0590-\u065f\u066d-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_STOP = re.compile(r"[.!?:。！？：؟][\"'”’)）\]]*$")
_MARKER = re.compile(
    r"[•◦▪▫‣●○■◆◇►▶➢➤∙⁃]|(?:[-–*·]|\d{1,3}[.)])(?= )|\d{1,3}[、．](?!\d)"
    # These open an item too, but are part of its words.
    r"|(?=[☐☒☑□✓✔](?!.*[☐☒☑□✓✔√])|(?:\[\d{1,3}\]|\(\d{1,3}\)|\(?(?:[a-z]|[ivx]{1,4})\)"
    r"|[a-z]\.) |（.{1,2}）)"
)
_look = attrgetter("y", "size", "style", "link")


@dataclass(slots=True, eq=False)
class Word:
    text: str
    left: float
    right: float
    # Of the baseline.
    y: float
    size: float
    # "bold", "mono", "struck", a form's "value" or nothing. A "table" or "figure" has no size.
    style: str = ""
    follows_space: bool = True
    # 1 if it runs in the page's direction, -1 if against it, and 0 if it has no direction.
    flow: int = 1
    link: str = ""
    # From OCR, which tells nothing by the order of its words.
    opens_column: bool = False
    # A table's cells, or a figure's labels.
    rows: "Rows" = ()

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2


class Span(NamedTuple):
    text: str
    # "mono", "struck", "sup", "sub" or nothing.
    style: str = ""
    link: str = ""


@dataclass
class Page:
    number: int
    words: list[Word]
    top: float
    bottom: float
    # What runs in other directions, such as the label of an axis.
    turned: list[list[Word]] = field(default_factory=list)
    is_ocr: bool = False
    is_slide: bool = False


class Line:
    def __init__(self, words: Iterable[Word]) -> None:
        self.words: list[Word] = []
        for word in sorted(words, key=lambda word: word.left):
            # Some programs make bold by printing a word several times.
            if not (self.words and _repeats(word, self.words[-1])):
                self.words.append(word)
        main = max(self.words, key=lambda word: word.size * min(3, len(word.text)))
        self.y, self.size = main.y, main.size
        self.left, self.right = self.words[0].left, max(word.right for word in self.words)
        # Whether it reaches the edge of its column, so that its sentence may go on below.
        self.is_full = False

    @cached_property
    def style(self) -> str:
        """That of all its words. Code may have a comment in Chinese."""
        styles = {word.style for word in self.words if _LETTER.search(word.text)}
        if self.words[0].style == "mono" and re.search(f"(#|//) ?[{WIDE}]", self.text):
            return "mono"
        styles = styles or {word.style for word in self.words}
        return "bold" if styles == {"bold", "mono"} else "" if len(styles) > 1 else styles.pop()

    @cached_property
    def spans(self) -> list[Span]:
        if self.cells[1:]:
            return [span for cell in self.cells for span in (Span(" "), *cell.spans)][1:]
        spans: list[Span] = []
        against: list[int] = []
        last = self.words[0]
        for word in self.words:
            style, gap = word.style * (word.style in ("mono", "struck")), word.left - last.right
            if word.size < 0.9 * self.size:
                rise = (self.y - word.y) / self.size
                style = "sup" if rise > 0.2 else "sub" if rise < -0.1 else style
            if spans and gap > (0.02 if word.follows_space else 0.17) * self.size:
                is_alike = (style, word.link) == spans[-1][1:]
                spans.append(Span(" ", style, word.link) if is_alike else Span(" "))
            if word.flow < 0:
                against.append(len(spans))
            spans.append(Span(word.text, style, word.link))
            if against and (word.flow > 0 or word is self.words[-1]):
                run, against = slice(against[0], against[-1] + 1), []
                spans[run] = spans[run][::-1]
            last = word
        return spans

    @cached_property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)

    @cached_property
    def marker(self) -> str | None:
        """The bullet or number, if it opens an item of a list."""
        found = _MARKER.match(self.text)
        is_code = self.style == "mono" and self.text[0].isascii()
        return found[0] if found and self.text[found.end() :] and not is_code else None

    @cached_property
    def cells(self) -> list["Line"]:
        """Its parts between wide gaps. A bullet stays with its item."""
        cells = [[first := self.words[0]]]
        for word in self.words[1:]:
            last = cells[-1][-1]
            is_marker = last is first and len(last.text) < 6 and _MARKER.match(f"{last.text} ")
            if word.left - last.right > (3 if is_marker else 0.8) * self.size:
                cells.append([])
            cells[-1].append(word)
        return list(map(Line, cells)) if cells[1:] else [self]

    @property
    def ends_sentence(self) -> bool:
        return _STOP.search(self.text[-6:]) is not None


Rows = Sequence[Sequence[Sequence[Line]]]


def lines_of(words: Iterable[Word]) -> list[Line]:
    """From the top down. A table or a figure is a line of its own."""
    rows: list[list[Word]] = []
    apart, y, size = [], -1e9, 0.0
    for word in sorted(words, key=lambda word: word.y):
        if not word.size:
            apart.append([word])
        elif word.y - y > 0.55 * min(max(size, word.size), 1.6 * min(size, word.size)):
            rows.append([word])
            y, size = word.y, word.size
        else:
            rows[-1].append(word)
            if word.size > size:
                y, size = word.y, word.size
    return sorted(map(Line, rows + apart), key=lambda line: line.y)


def phrases(words: Iterable[Word]) -> list[Word]:
    """Words of one style and line as one, which makes all that follows much quicker."""
    joined: list[Word] = []
    for word in words:
        last = joined[-1] if joined else word
        is_prose = word.follows_space and word.style != "mono" and last.flow >= 0
        is_next = 0.1 * word.size < word.left - last.right < 0.5 * word.size
        if is_prose and is_next and _look(last) == _look(word):
            last.text, last.right = f"{last.text} {word.text}", word.right
        else:
            joined.append(word)
    return joined


def within(words: Iterable[Word], box: tuple[float, float, float, float]) -> list[Word]:
    left, top, right, bottom = box
    row = (word for word in words if top <= word.y - word.size / 3 < bottom)
    return [word for word in row if left <= word.middle < right]


def replace(words: list[Word], parts: Iterable[Word], whole: Word) -> None:
    """In the order of drawing, the whole goes where its parts or the nearest word were."""
    gone = set(parts)
    nearest = min(words, key=lambda w: abs(w.y - whole.y) + abs(w.left - whole.left), default=None)
    near = next((word for word in words if word in gone), nearest)
    words.insert(words.index(near) if near else 0, whole)
    words[:] = (word for word in words if word not in gone)


def _repeats(word: Word, last: Word) -> bool:
    is_over = word.right - last.right < 0.1 * word.size and word.left < last.right - word.size / 6
    return is_over and word.text in last.text
