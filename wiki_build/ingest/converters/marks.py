"""What anydoc's model and a grid's plain text have no place for, as characters of no text."""

import re
from collections.abc import Iterable

from wiki_build.text.language import one_line
from wiki_build.text.markup import as_read

_TAGS = ("del", "sup", "sub")
_OPENING, _CLOSING = "\ufdd0\ufdd1\ufdd2", "\ufdd3\ufdd4\ufdd5"
STRIKE = _OPENING[0] + _CLOSING[0]
# As Office names a raised or lowered run, and as its older files number one.
SHIFTS: dict[object, str] = {"superscript": "sup", "subscript": "sub", 1: "sup", 2: "sub"}
# A run in a typewriter's font; a slide's start; the sides of a number to be counted in Chinese.
CODE, SLIDE, CHINESE = "\ufdd6\ufdd7\ufdd8"
# A size of type is the character so many half points after the first of these.
SIZE, TITLE = "\U0010f000", "\U0010ffff"
LOOKS = re.compile(f"[{CODE}{SIZE}-{TITLE}]")
_MARK = re.compile(f"[{_OPENING}{_CLOSING}{CODE}{SIZE}-{TITLE}]")
SHIFTED = re.compile(f"[{_OPENING[1:]}].*?[{_CLOSING[1:]}]")
_SEAM = re.compile("|".join(end + start for start, end in zip(_OPENING, _CLOSING, strict=True)))
_WRITTEN = str.maketrans(
    dict(zip(_OPENING + _CLOSING, [f"<{e}{t}>" for e in ("", "/") for t in _TAGS], strict=True))
)
TITLE_STYLE = re.compile(r"title|标题|標題|表題|titel|titre|título|titolo", re.I)
CONTENTS_STYLE = re.compile(r"(toc|contents|目录|目錄) ?(\d|heading|标题)|table of figures", re.I)
FIXED_WIDTH = re.compile(r"courier|consolas|menlo|monaco|\bmono\b|\bcode\b|lucida console", re.I)
# These fonts draw other signs in the place of letters.
_SYMBOLS = {
    "Symbol": str.maketrans(
        "abcdefghijklmnpqrstuwxyzDFGLPQSWXY£³´»¹¸¥®¬«¯\xadÞÛÖåò¶Î·×¢²ÒÓÔâãä",
        "αβχδεφγηιϕκλμνπθρστυωξψζΔΦΓΛΠΘΣΩΞΨ≤≥×≈≠÷∞→←↔↓↑⇒⇔√∑∫∂∈•⋅′″®©™®©™",
    ),
    "Wingdings": str.maketrans("¨opqrxýþûüàèßç§nlØJL", "☐☐☐☐☐☒☒☑✗✓→→←←▪■●➢☺☹"),
    "Wingdings 2": str.maketrans("£QRSTOP", "☐☒☑☒☒✗✓"),
}
_PRIVATE = {code + 0xF000: code for code in range(0x20, 0x100)}


def is_symbol(sign: str) -> bool:
    """Such a font's letter may be saved in the range that Unicode keeps for private use."""
    return ord(sign) in _PRIVATE


def as_drawn(text: str, font: str) -> str:
    return text.translate(_PRIVATE).translate(_SYMBOLS[font]) if font in _SYMBOLS else text


def marked(text: str, tags: Iterable[str]) -> str:
    for at in (_TAGS.index(tag) for tag in tags if tag):
        if words := text.strip():
            text = text.replace(words, _OPENING[at] + one_line(words) + _CLOSING[at], 1)
    return text


def sized(half_points: float, is_title: bool) -> str:
    return TITLE if is_title else chr(ord(SIZE) + max(0, min(int(half_points), 999)))


def tick_box(is_ticked: object) -> str:
    return "☒ " if is_ticked else "☐ "


def unmarked(text: str) -> str:
    return text if text.isascii() else _MARK.sub("", text)


def closed(text: str) -> str:
    """For a text that was cut short."""
    pairs = reversed([*zip(_OPENING, _CLOSING, strict=True)])
    return text + "".join(end for start, end in pairs if text.count(start) > text.count(end))


def with_tags(markdown: str) -> str:
    markdown = _SEAM.sub("", _SEAM.sub("", LOOKS.sub("", markdown)))
    # A backslash that ends a run would escape the tag after it.
    return re.sub(rf"(?<!\\)\\(?={_MARK.pattern})", r"\\\\", markdown).translate(_WRITTEN)


def as_plain(text: str) -> str:
    """For where no tag can stand: 10⁶ keeps its power, and what is struck out goes."""
    return as_read(with_tags(text))
