"""Dropping running headers, footers and page numbers.

They are known by their place. If most of the lines at one height of the pages stand apart from the
body and repeat or count the pages, then that height is the header's, whatever it says on one page.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from wiki_build.readers.pdf.model import Line, Page, lines_of

_MARGIN = 0.2
_MOST_LINES = 3
_PAGE_NUMBER = re.compile(
    r"[-–—\[( ]*(?:page|p\.|第)? *(\d{1,5}|[ivxlc]{1,7}) *页?"
    r"(?:[ ,，]*(?:/|of|共)[ 共]*\d+ *页?)?[-–—\]) ]*",
    re.IGNORECASE,
)


@dataclass
class _Candidate:
    page: Page
    line: Line
    # From the top of the page, or negative from its foot.
    height: int
    # To the body, in font sizes, or 0 on a page that has none.
    gap: float

    def signs(self) -> Iterator[tuple[object, ...]]:
        """What it would share with its like on another page."""
        text, side = self.line.text, self.height > 0
        yield side, text
        for piece in self.line.pieces:
            if number := _PAGE_NUMBER.fullmatch(piece.text):
                yield ("page", int(number[1]) - self.page.number if number[1].isdigit() else None)
        if not self.line.is_bold or not side:
            for digits in list(re.finditer(r"\d{1,5}", text))[-6:]:
                rest = text[: digits.start()] + text[digits.end() :]
                yield side, rest, int(digits[0]) - self.page.number


def drop_furniture(pages: Sequence[Page], body_size: float) -> None:
    candidates: list[_Candidate] = []
    # The heights at which the pages have lines, and those at which their bodies begin and end.
    lines_at, reaches = Counter[int](), Counter[int]()
    for page in pages:
        lines = lines_of(page.pieces)
        lines_at.update(_height(page, line) for line in lines)
        for inward in (lines, lines[::-1]):
            found = _at_edge(page, inward, inward is lines, body_size)
            candidates += found
            reaches.update(_height(page, line) for line in inward[len(found) :][:1])
    pages_with: dict[object, set[int]] = defaultdict(set)
    for candidate in candidates:
        for sign in candidate.signs():
            pages_with[sign].add(candidate.page.number)
    repeating = [c for c in candidates if _repeats(c, pages_with, body_size, len(pages))]
    places = _places(repeating, lines_at, reaches)
    for candidate in candidates:
        page, line = candidate.page, candidate.line
        is_placed = (candidate.height, line.size) in places and not _is_title(candidate, body_size)
        if is_placed or _is_page_number(candidate, pages_with):
            page.pieces = [piece for piece in page.pieces if piece not in line.pieces]
    _drop_stamps(pages)


def _places(
    repeating: Sequence[_Candidate], lines_at: Counter[int], reaches: Counter[int]
) -> set[tuple[int, float]]:
    """Heights and font sizes."""
    repeats_at = Counter(candidate.height for candidate in repeating)
    places: set[tuple[int, float]] = set()
    for height, size in {(candidate.height, candidate.line.size) for candidate in repeating}:
        near = range(height - 2, height + 3)
        repeats = sum(repeats_at[at] for at in near)
        others = sum(lines_at[at] for at in near) - repeats
        beyond = sum(count for at, count in reaches.items() if 0 < at * height <= height**2)
        if repeats >= max(others, beyond):
            places.update((at, size) for at in near)
    return places


def _is_title(candidate: _Candidate, body_size: float) -> bool:
    """A large header is all the title that some documents have."""
    page, size = candidate.page, candidate.line.size
    is_largest = size > 1.12 * body_size and all(piece.size <= size for piece in page.pieces)
    return page.number == 1 and candidate.height > 0 and is_largest


def _height(page: Page, line: Line) -> int:
    return round(line.y if line.y < page.height / 2 else line.y - page.height)


def _at_edge(page: Page, inward: list[Line], is_top: bool, body_size: float) -> list[_Candidate]:
    found: list[_Candidate] = []
    waiting = []
    for line, inner in zip(inward[:_MOST_LINES], [*inward[1:], None], strict=False):
        depth = line.y if is_top else page.height - line.y
        if depth > _MARGIN * page.height or (line.size > 1.25 * body_size and depth > 60):
            break
        gap = abs(inner.y - line.y) / min(line.size, body_size) if inner else 0
        # The head of a table is repeated on each page too.
        if inner and gap < 3 and len(inner.pieces) == len(line.pieces) > 1 and depth > 45:
            break
        waiting.append(line)
        if gap > 1.75 or depth < 30 or not inner:
            found += (_Candidate(page, held, _height(page, held), gap) for held in waiting)
            waiting = []
    return found


def _repeats(
    candidate: _Candidate, pages_with: dict[object, set[int]], body_size: float, pages: int
) -> bool:
    line, depth = candidate.line, abs(candidate.height)
    if _is_page_number(candidate, pages_with):
        return True
    if line.size > 1.25 * body_size:
        # Slides repeat a title too, but not all of them.
        return len(pages_with[candidate.height > 0, line.text]) > max(1, 0.8 * pages)
    is_small = line.size < 0.95 * body_size
    # What a browser prints above a single page: the time and the title.
    if is_small and depth < 30 and re.match(r"[\d/.-]{6,10},? \d\d?:\d\d", line.text):
        return True
    # Where the body could be, a heading or a sentence may well come again.
    is_like_body = line.size > 1.05 * body_size or line.is_bold or line.ends_sentence
    needed_gap = 3.2 if line.is_code or (is_like_body and not is_small) else 2.2
    if depth > 50 and candidate.gap < needed_gap:
        return False
    return any(len(pages_with[sign]) > 1 for sign in candidate.signs())


def _is_page_number(candidate: _Candidate, pages_with: dict[object, set[int]]) -> bool:
    for sign in candidate.signs():
        if sign[0] == "page" and (len(pages_with[sign]) > 1 or sign[1] == 0):
            # Beside words, a number at the top could be a heading's, and at the foot a footnote's.
            pieces = candidate.line.pieces
            gaps = (b.left - a.right for a, b in pairwise(pieces))
            if max(gaps, default=999) > 3 * candidate.line.size:
                return True
    return False


def _drop_stamps(pages: Sequence[Page]) -> None:
    """Watermarks, and notices along the edge."""
    seen = Counter(t for page in pages for t in {p.text for way in page.turned for p in way})
    for page in pages:
        for pieces in page.turned:
            pieces[:] = (p for p in pieces if seen[p.text] <= max(1, len(pages) / 2))
