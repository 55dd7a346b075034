"""Leaving out running headers and footers, page numbers, logos and the table of contents."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from wiki_build.ingest.converters.pdf.lines import Line, Page, lines_of

_PAGE_NUMBER = re.compile(
    r"(?i)[-–—\[( ]*(?:page|p\.|第)? *(?:(?:\d+-)?(\d{1,4})|[ivx]{1,6}) *页?"
    r"( *(/|of|，?共) *\d+ *页?)?[-–—\]) ]*"
)
_CONTENTS = re.compile(r"(?i)(table of )?contents|list of (tables|figures)|目 *[录錄次]")
_ENTRY = re.compile(r"(?:[.·…] ?){3} ?(\d{1,4}|[ivxl]{1,6})$")


def drop_running_headers(pages: Sequence[Page], body: float) -> None:
    """`body` is the usual size of type."""
    # The lines at the pages' edges, by their height and size.
    places = defaultdict(list)
    is_in_contents = False
    for page in pages:
        lines = [line for line in lines_of(page.words) if line.size]
        for inward, edge in ((lines, page.top), (lines[::-1], page.bottom)):
            for line in _at_edge(page, inward, edge, body):
                places[round((line.y - edge) / 4), round(line.size)].append((page, line))
        is_in_contents = bool(pages[2:]) and _drop_contents(page, lines, is_in_contents)
    # A header may name its section, so all go that stand where most lines repeat or count.
    found = {x: set(_signs(page, x)) for alike in places.values() for page, x in alike}
    seen = Counter(sign for signs in found.values() for sign in signs)
    for (height, _), alike in places.items():
        counts = [max(seen[sign] for sign in found[line]) for _, line in alike]
        is_place = sum(count > 1 for count in counts) > max(1, len(alike) / 2, len(pages) / 5)
        for (page, line), count in zip(alike, counts, strict=True):
            is_number = _PAGE_NUMBER.fullmatch(line.text) and (count > 1 or -20 < height < 0)
            is_title = page is pages[0] and line.size > 1.2 * body
            if (is_place or is_number or count > max(2, len(pages) / 2)) and not is_title:
                _drop(page, line)
    # A picture with no labels that comes again is a logo.
    figures = Counter(w.text for page in pages for w in page.words if w.style == "figure")
    for page in pages:
        page.words = [w for w in page.words if figures[w.text] < 2 or (w.rows and w.rows[0])]


def _at_edge(page: Page, inward: list[Line], edge: float, body: float) -> Iterator[Line]:
    """The lines that stand apart from the page's body."""
    for count, line in enumerate(inward[:3], 1):
        depth = abs(line.y - edge) / (page.bottom - page.top or 1)
        looks_like_body = line.size > 1.05 * body or line.style or line.ends_sentence
        if depth > (0.09 if looks_like_body else 0.18) or line.cells[3:]:
            return
        following = inward[count : count + 1]
        # The rows of a table stand apart too.
        is_row = following and len(line.cells) == len(following[0].cells) > 1
        if _PAGE_NUMBER.fullmatch(line.text) or all(
            abs(x.y - line.y) > (3.5 if is_row else 1.8) * min(line.size, body) for x in following
        ):
            yield from inward[:count]
            return


def _signs(page: Page, line: Line) -> Iterator[object]:
    """What a line would share with its like on another page."""
    yield line.text
    for cell in line.cells:
        if number := _PAGE_NUMBER.fullmatch(cell.text):
            yield int(number[1]) - page.number if number[1] else "roman"
    for digits in re.finditer(r"\d{1,5}", line.text):
        yield line.text[: digits.start()], line.text[digits.end() :], int(digits[0]) - page.number


def _drop(page: Page, line: Line) -> None:
    gone = set(line.words)
    # With what was printed twice.
    page.words = [w for w in page.words if w not in gone and (w.y, w.size) != (line.y, line.size)]


def _drop_contents(page: Page, lines: list[Line], goes_on: bool) -> bool:
    """Gives whether it may continue on the next page."""
    short = ((n, line) for n, line in enumerate(lines) if line.right - line.left < 12 * line.size)
    headings = [n for n, line in short if _CONTENTS.fullmatch(line.text)]
    start = end = headings[0] if headings else 0
    targets = []
    for number, line in enumerate(lines[start:] if headings or goes_on else (), start):
        after_gap = _PAGE_NUMBER.fullmatch(line.cells[-1].text) if line.cells[1:] else None
        if entry := _ENTRY.search(line.text) or after_gap:
            end = number + 1
            targets += [int(entry[1])] if (entry[1] or "").isdigit() else []
        elif number - end > 1 or line.ends_sentence:
            break
    # The contents of a box are no table of contents.
    if end - start < 4 - 2 * goes_on or targets != sorted(targets):
        return False
    for line in lines[start:end]:
        _drop(page, line)
    return end > len(lines) - 3
