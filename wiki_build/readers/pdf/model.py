"""Text on a page. Lengths are in points, as the text is read: x grows rightward and y downward."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Literal, NamedTuple

from wiki_build.text.language import UNSPACED

# Written without spaces: the characters, and their full-width punctuation.
WIDE_LETTERS = f"{UNSPACED}\u2e80-\u2fdf\u3001-\u303f\uff01-\uff60"
WIDE = re.compile(f"[{WIDE_LETTERS}]")
WIDE_STOP = re.compile("[\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f]")
UNKNOWN = "\ufffd"
CAPTION = re.compile(
    r"(?:Table|Figure|Fig\.|Listing|[表图]) ?[A-Z]?[\d.-]*\d(?:[.:：]| [A-Z]|$| [^ -~])"
)
_OPENS_WORDS = re.compile(r"""(?:^|\s)(?://|#|/?\*|--|;|<!--)|^[$%] |["'`=]$|>$""")
_NOT_WIDE = re.compile(f"[^\\s{WIDE_LETTERS}]")
_SENTENCE_END = re.compile(r"[.!?:。！？：…][\"'”’)）」\]]*$")


class Font(NamedTuple):
    name: str = ""
    is_bold: bool = False
    is_mono: bool = False


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


@dataclass(slots=True)
class Span:
    text: str
    font: Font
    size: float
    link: str = ""
    is_raised: bool = False
    # The file does not say which characters its glyphs stand for.
    is_unmapped: bool = False
    footnote: str = ""
    is_lowered: bool = False


@dataclass(slots=True, eq=False)
class Piece:
    """Words on one baseline with no wide gap between them: a line of a column, or of a cell."""

    spans: list[Span]
    left: float
    right: float
    y: float
    size: float
    first_word_width: float
    # Its position in the order of drawing, which is mostly that of reading.
    order: int = 0

    @property
    def text(self) -> str:
        return text_of(self.spans)


@dataclass(eq=False)
class Line:
    pieces: list[Piece]
    # Above 0 where the outline names it as a heading; `continues` on that heading's later lines.
    level: int = 0
    continues: bool = False

    def __post_init__(self) -> None:
        main = max(self.pieces, key=lambda piece: piece.right - piece.left)
        self.y, self.size = main.y, main.size
        self.left, self.right = self.pieces[0].left, max(piece.right for piece in self.pieces)

    def rename(self, text: str) -> None:
        self.spans, self.text = [Span(text, self.spans[0].font, self.size)], text

    @cached_property
    def spans(self) -> list[Span]:
        spans = list(self.pieces[0].spans)
        for piece in self.pieces[1:]:
            spans += [Span(" ", spans[-1].font, piece.size), *piece.spans]
        return spans

    @cached_property
    def text(self) -> str:
        return text_of(self.spans)

    @cached_property
    def is_code(self) -> bool:
        if not self.spans[0].font.is_mono:
            return False
        others = [c for s in self.spans if not s.font.is_mono for c in s.text if c.isalnum()]
        # Monospaced fonts lack Chinese, so that a comment or a string in it is set in another.
        code = text_of(takewhile(lambda span: span.font.is_mono, self.spans))
        if not others or self.text.endswith(("。", "，", "：")):
            return not others or bool(re.search(r"(?:^|\s)(?://|#|/?\*)\s", self.text))
        return bool(_OPENS_WORDS.search(code) and not _NOT_WIDE.search("".join(others)))

    @cached_property
    def is_bold(self) -> bool:
        # Code and Chinese often have no bold face.
        plain = "".join(s.text for s in self.spans if not (s.font.is_bold or s.font.is_mono))
        has_bold = any(s.font.is_bold and any(map(str.isalnum, s.text)) for s in self.spans)
        return has_bold and not any(map(str.isalpha, plain))

    @cached_property
    def ends_sentence(self) -> bool:
        words = text_of(span for span in self.spans if not span.is_raised)
        return _SENTENCE_END.search(words.rstrip()[-8:]) is not None


@dataclass
class Page:
    number: int
    height: float = 0
    pieces: list[Piece] = field(default_factory=list)
    # Text that runs in other directions than most of the page's, by direction.
    turned: list[list[Piece]] = field(default_factory=list)
    # The share of the page that images cover.
    pictured: float = 0
    drawings: int = 0
    is_damaged: bool = False

    @property
    def all_pieces(self) -> list[Piece]:
        return [piece for pieces in (self.pieces, *self.turned) for piece in pieces]


@dataclass(eq=False)
class Block:
    kind: Literal["paragraph", "item", "heading", "code", "table", "footnote"]
    lines: list[Line]
    page: int
    last_page: int = 0
    level: int = 0
    # A list item's bullet or number, or a footnote's label.
    marker: str = ""
    # Rows of cells, each of lines.
    rows: list[list[list[Line]]] = field(default_factory=list)
    # The edges of the column in which it ends.
    margins: tuple[float, float] = (0, 0)
    # It runs in another direction than its page, as a stamp or the label of an axis does.
    is_turned: bool = False
    is_title: bool = False

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)

    @property
    def size(self) -> float:
        return max(line.size for line in self.lines)


def text_of(spans: Iterable[Span]) -> str:
    return "".join([span.text for span in spans])


def usual_size(spans: Iterable[Span]) -> float:
    """That of most of the prose, or of the code if there is nothing else."""
    prose, code = Counter[float](), Counter[float]()
    for span in spans:
        (code if span.font.is_mono else prose)[span.size] += len(span.text)
    sizes = prose or code
    return max(sizes, key=lambda size: (sizes[size], size), default=10)


def lines_of(pieces: Iterable[Piece]) -> list[Line]:
    """From the top down."""
    rows: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda piece: piece.y):
        if rows and piece.y - rows[-1][0].y < 0.45 * max(piece.size, rows[-1][0].size):
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [Line(sorted(row, key=lambda piece: piece.left)) for row in rows]
