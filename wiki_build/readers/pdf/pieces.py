"""Joining words into pieces of lines, with the bullets and underscores that are drawn, not set."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from wiki_build.readers.pdf.model import (
    UNKNOWN,
    WIDE,
    WIDE_STOP,
    Box,
    Font,
    Piece,
    Span,
    usual_size,
)
from wiki_build.readers.pdf.words import Word

# In font sizes. The gap between columns is 1 or more.
_WIDEST_SPACE, _NARROWEST_SPACE = 0.8, 0.18
_STRIP = 20
# Ligatures, and radicals and compatibility ideographs, which look like the usual characters.
_VARIANT = re.compile("[\ufb00-\ufb06\u2e80-\u2fdf\uf900-\ufaff\U0002f800-\U0002fa1f]")
_REPLACED = str.maketrans(
    # Unicode gives these radicals no equivalent.
    "⺠⻁⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻫⻬⻭⻮⻯⻰⻲\ufffe\x02\xad\u2010\u2011\xa0",
    "民虎西见角贝车长门青韦页风飞食马骨鬼鱼鸟卤麦黄斉齐歯齿竜龙亀----- ",
    "\u200b\ufeff",
)
_PRIVATE = re.compile("[\ue000-\uf8ff]")
_ACCENTS = dict(zip("´¨ˆ˜¸ˇ˚", "\u0301\u0308\u0302\u0303\u0327\u030c\u030a", strict=True))


@dataclass
class Overlay:
    """Links and small shapes, by strips of the page, so that a word is compared with few."""

    strips: dict[int, list[tuple[Box, str]]] = field(default_factory=lambda: defaultdict(list))

    def add(self, box: Box, link: str = "") -> None:
        if 0 <= box.bottom - box.top < 50 * _STRIP:
            for strip in range(int(box.top // _STRIP), int(box.bottom // _STRIP) + 2):
                if len(self.strips[strip]) < 200:
                    self.strips[strip].append((box, link))

    def near(self, word: Word) -> Sequence[tuple[Box, str]]:
        return self.strips.get(int((word.y + 2) // _STRIP), ())

    def link_at(self, word: Word) -> str:
        x, y = (word.left + word.right) / 2, word.y - word.style.size / 3
        for box, link in self.near(word):
            if link and box.left <= x <= box.right and box.top <= y <= box.bottom:
                return link
        return ""

    def bullet_before(self, word: Word) -> Box | None:
        size = word.style.size
        for box, link in self.near(word):
            width, height = box.right - box.left, box.bottom - box.top
            is_dot = 0.2 * size < width < 0.6 * size and abs(width - height) < 0.2 * width
            is_level = word.y - 0.8 * size < box.top and box.bottom < word.y + 0.1 * size
            if not link and is_dot and is_level and 0.2 * size < word.left - box.right < 1.5 * size:
                return box
        return None

    def has_underscore(self, before: Word, word: Word) -> bool:
        """TeX draws it as a rule."""
        return any(
            before.right - 1 < box.left < box.right - 2 < word.left - 1
            and word.y - 1.5 < box.top <= box.bottom < word.y + 1.5
            for box, _ in self.near(word)
        )


def pieces_of(words: Iterable[Word], overlay: Overlay) -> list[Piece]:
    return [_piece(run, overlay, order) for order, run in enumerate(_mended(list(_runs(words))))]


def _mended(runs: list[list[Word]]) -> Iterator[list[Word]]:
    """Some programs leave holes in a line, and fill them later from another font."""
    rows: list[list[int]] = []
    for index in sorted(range(len(runs)), key=lambda index: runs[index][0].y):
        if rows and runs[index][0].y - runs[rows[-1][0]][0].y < 0.5:
            rows[-1].append(index)
        else:
            rows.append([index])
    instead: dict[int, list[list[Word]]] = {}
    for row in (row for row in rows if len(row) > 1):
        placed = sorted(((w, i) for i in row for w in runs[i]), key=lambda pair: pair[0].left)
        gaps = [((b.left - a.right) / b.style.size, i != j) for (a, i), (b, j) in pairwise(placed)]
        # Text that runs into other text is not part of it.
        if -0.35 < min(gap for gap, is_seam in gaps if is_seam) < 0.35:
            order = {id(word): index for word, index in placed}
            instead |= {index: [] for index in row}
            for run in _runs(word for word, _ in placed):
                for last, word in pairwise(run):
                    word.follows_space &= word.left - last.right > 0.1 * word.style.size
                instead[min(order[id(word)] for word in run)].append(run)
    for index, run in enumerate(runs):
        yield from instead.get(index, [run])


def _runs(words: Iterable[Word]) -> Iterator[list[Word]]:
    run: list[Word] = []
    for word in words:
        if run:
            last = run[-1]
            size = max(word.style.size, last.style.size)
            gap = word.left - last.right
            # A full-width stop may be set in half its width.
            is_beside = -0.7 * size < gap < _WIDEST_SPACE * size or word.left == last.left
            if not (is_beside and abs(word.y - last.y) < 0.6 * size):
                yield run
                run = []
        run.append(word)
    if run:
        yield run


def _piece(words: list[Word], overlay: Overlay, order: int) -> Piece:
    main = max(words, key=lambda word: word.style.size * min(2, len(word.text)))
    largest = max(words, key=lambda word: word.style.size)
    spans: list[Span] = []
    first_word_end, last = 0.0, None
    for word in words:
        font, size, _ = word.style
        between = _between(last, word, overlay) if last else ""
        if last and not first_word_end and (between == " " or WIDE.match(word.text)):
            first_word_end = last.right
        is_raised = size < 0.9 * largest.style.size and largest.y - word.y > 0.2 * size
        span = Span(word.text, font, size, overlay.link_at(word), is_raised, word.is_unmapped)
        is_small = size < 0.9 * main.style.size
        span.is_lowered = is_small and not between and bool(spans) and word.y - main.y > 0.1 * size
        if spans and _look(spans[-1]) == _look(span):
            spans[-1].text += between + word.text
        else:
            span.text = between + word.text
            spans.append(span)
        last = word
    for span in spans:
        if not (span.text.isascii() and span.text.isprintable()):
            span.text = _clean(span)
    left, size = words[0].left, usual_size([s for s in spans if not s.is_raised])
    if _PRIVATE.match(words[0].text) and spans[0].text.partition(" ")[0] == UNKNOWN:
        # Word's bullets are private characters of symbol fonts.
        spans[:1] = [Span("•" + spans[0].text[1:], spans[0].font, spans[0].size)]
    elif bullet := overlay.bullet_before(words[0]):
        spans.insert(0, Span("• ", Font(), size))
        left = bullet.left
    right = max(left, *(word.right for word in words))
    width = (first_word_end or right) - left
    if WIDE.match(words[0].text):
        width = 2 * size
    return Piece(spans, left, right, main.y, size, width, order)


def _look(span: Span) -> tuple[object, ...]:
    return span.font, span.size, span.link, span.is_raised, span.is_lowered, span.is_unmapped


def _between(last: Word, word: Word, overlay: Overlay) -> str:
    gap = (word.left - last.right) / max(word.style.size, last.style.size)
    if not word.follows_space and gap < _NARROWEST_SPACE:
        return ""
    if overlay.has_underscore(last, word):
        return "_"
    ends = last.text[-1] + word.text[0]
    if not ends.isascii() and (wide := len(WIDE.findall(ends))):
        # Justifying spreads Chinese characters apart.
        if wide == 2 or WIDE_STOP.search(ends):
            return " " if word.follows_space and gap > 0.2 and wide == 2 else ""
        return " " if word.follows_space else ""
    return " "


def _clean(span: Span) -> str:
    if span.is_unmapped:
        return span.text.replace("\ufffe", "-")
    text = span.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    # The radical for "door" is made equal to a form that only Japanese uses.
    text = text.translate(_REPLACED).replace("⼾", "户")
    text = _VARIANT.sub(lambda variant: unicodedata.normalize("NFKC", variant[0]), text)
    # Older TeX sets an accent, and then the letter under it.
    text = re.sub(f"([{''.join(_ACCENTS)}])([A-Za-z])", lambda m: m[2] + _ACCENTS[m[1]], text)
    text = re.sub("[\x00-\x1f\x7f-\x9f\ue000-\uf8ff\uffff]", UNKNOWN, text)
    return unicodedata.normalize("NFC", text)
