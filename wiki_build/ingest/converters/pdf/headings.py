"""A PDF's title and headings, told from its body and from what only repeats or lists them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, takewhile

from wiki_build.ingest.converters.pdf.lines import Line, Page, lines_of
from wiki_build.ingest.converters.pdf.writing import Block
from wiki_build.text.language import one_line, size
from wiki_build.text.markup import loose_key

_PAGE_NUMBER = re.compile(
    r"(?i)[-–—\[( ]*(?:page|p\.|第)? *(?:(?:\d+-)?(\d{1,4})|[ivx]{1,6}) *页?"
    r"( *(/|of|，?共) *\d+ *页?)?[-–—\]) ]*"
)
_CONTENTS = re.compile(r"(?i)(table of )?contents|list of (tables|figures)|目 *[录錄次]")
_ENTRY = re.compile(r"(?:[.·…] ?){3} ?(\d{1,4}|[ivxl]{1,6})$")
# Levels, by page and `title_key`.
Bookmarks = Mapping[tuple[int, str], int]
_CHAPTER = r"(?i:chapter|part|appendix) \w{1,5}|第 ?\w{1,4} ?[章节篇]"
_NUMBER = re.compile(
    rf"(?:{_CHAPTER})[.:]? ?|(?:\d\d?|[A-Z](?=\.)|[IVX]+(?=\.))((?:\.\d+)*)\.? "
    r"|[一二三四五六七八九十]+、"
)
# Programs put a file's name there, or a placeholder.
_NO_TITLE = re.compile(
    r"(?i)^microsoft \w+ - |\.(?!js$|net$)[a-z][a-z0-9]{1,4}$|\\|://|^about:|^[\d\W]*$|^.?$|\ufffd"
    r"|^(?=[!-~]+$).*[/_\d-]|^\(?(untitled|unnamed|anonymous|unknown|no title|无标题|未命名)"
    r"|^(powerpoint )?(document|title|slide|book|print|main|presentation"
    r"|文档|幻灯片|演示文稿) ?\d*$"
)


# Leaving out running headers, page numbers, repeated logos and the table of contents.


def usual_size(pages: Iterable[Page]) -> float:
    sizes = Counter[float]()
    for word in (word for page in pages for word in page.words if word.size):
        sizes[word.size] += len(word.text) * (1 if word.style == "mono" else 4)
    return max(sizes, key=sizes.__getitem__, default=10)


def drop_margins(pages: Sequence[Page], body: float) -> None:
    """A header may name its section, so all go that stand where most lines repeat or count."""
    places = defaultdict(list)
    is_in_contents = False
    for page in pages:
        lines = [line for line in lines_of(page.words) if line.size]
        for inward, edge in ((lines, page.top), (lines[::-1], page.bottom)):
            for line in _at_edge(page, inward, edge, body):
                places[round((line.y - edge) / 4), round(line.size)].append((page, line))
        is_in_contents = bool(pages[2:]) and _drop_contents(page, lines, is_in_contents)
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
    headings = [
        n
        for n, x in enumerate(lines)
        if x.right - x.left < 12 * x.size and _CONTENTS.fullmatch(x.text)
    ]
    start = end = headings[0] if headings else 0
    targets = []
    for number, line in enumerate(lines[start:] if headings or goes_on else (), start):
        if entry := _ENTRY.search(line.text) or (
            line.cells[1:] and _PAGE_NUMBER.fullmatch(line.cells[-1].text)
        ):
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


# The headings, from the bookmarks, the type and the numbering; and the title.


def title_key(heading: str) -> str:
    """The same with its number as without."""
    number = _NUMBER.match(heading)
    return loose_key(heading[number.end() if number else 0 :]) or loose_key(heading)


def mark_headings(blocks: list[Block], body: float, bookmarks: Bookmarks, stated: str) -> str:
    """Gives the title, if there is one. `stated` is that of the file's properties."""
    for block in blocks:
        if block.size and len(block.lines) < 5:
            block.level = bookmarks.get((block.page.number, title_key(block.text)), 0)
            if block.level or (_stands_out(block, body) and block is not blocks[-1]):
                block.kind = "heading"
    for label, block in list(pairwise(blocks)):
        if label.kind == block.kind == "heading" and re.fullmatch(_CHAPTER, label.text):
            block.label = label.text + (": " if label.text.isascii() else " ")
            blocks.remove(label)
    stated = "" if _NO_TITLE.search(stated := one_line(stated)) or size(stated) > 200 else stated
    if title := _title(blocks, body, stated):
        title.kind, title.level = "heading", 1
        _demote_byline(blocks, title)
    # The headings that are open, each with its rank by type and number, and its bookmark's level.
    path: list[tuple[tuple[int, int], int]] = []
    for block in (block for block in blocks if block.kind == "heading" and block is not title):
        number = _NUMBER.match(block.text)
        rank = -round(block.size), (number[1] or "").count(".") if number else 9
        while path and (not 0 < path[-1][1] < block.level if block.level else path[-1][0] >= rank):
            path.pop()
        path.append((rank, block.level))
        block.level = len(path) + bool(title)
    return title.text if title else stated


def _stands_out(block: Block, body: float) -> bool:
    text, first = block.text, block.lines[0]
    is_sentence = re.search("[.,;。，；]$", text) and (block.size < 1.6 * body or size(text) > 100)
    if size(text) > 220 or is_sentence or not re.search(r"[^\W\d_]{2}", text):
        return False
    if first.cells[2:] or first.words[-1].style == "value" or len(first.marker or "") == 1:
        return False
    if block.page.is_slide and block.size < max((w.size for w in block.page.words), default=0):
        return False
    if any(first.words[0] in words for words in block.page.turned):  # The label of an axis.
        return False
    is_short = len(block.lines) < 3 and size(text) < 100 and not block.lines[-1].ends_sentence
    is_set_off = block.style == "bold" or (text.isupper() and bool(_NUMBER.match(text)))
    is_set_off &= not re.match(r"(?i)(note|tip|warning|caution)$|(figure|table) \d", text)
    return block.size > (0.95 if is_short and is_set_off else 1.13) * body


def _title(blocks: Sequence[Block], body: float, stated: str) -> Block | None:
    texts = [block for block in blocks if block.size]
    cover = [block for block in texts if block.page is texts[0].page]
    usual = min(body, 12, usual_size(block.page for block in cover[:1]))
    shown = [b for b in cover[:12] if b.kind == "heading" or _stands_out(b, usual)]
    if named := next((b for b in shown if loose_key(b.text) == loose_key(stated)), None):
        return named
    top = max(shown, key=lambda block: block.size, default=None)
    if not top or (top.size < 1.13 * usual and stated):
        return None
    peers = [
        b for b in texts if b.kind == "heading" and b is not top and abs(b.size - top.size) < 0.3
    ]
    is_cover = texts[-1].page.number > 2 and not any(b.lines[1:] for b in cover if _is_body(b))
    return None if peers and (_NUMBER.match(top.text) or not is_cover) else top


def _demote_byline(blocks: Sequence[Block], title: Block) -> None:
    """Authors and dates are set large too, but unlike any heading that has text under it."""
    lead = list(takewhile(lambda block: block.page is title.page and not _is_body(block), blocks))
    rest = blocks[len(lead) :]
    if rest and rest[0].page is title.page:
        sizes = {block.size for block in (*lead[-1:], *rest) if block.kind == "heading"}
    else:
        sizes = set() if rest else {block.size for block in lead}
    for block in (block for block in lead if block.kind == "heading" and block is not title):
        if not (block.size in sizes or block.level or _NUMBER.match(block.text)):
            block.kind = "paragraph"


def _is_body(block: Block) -> bool:
    is_prose = block.kind == "paragraph" and block.lines[-1].ends_sentence
    return is_prose or block.kind in ("item", "code", "table")
