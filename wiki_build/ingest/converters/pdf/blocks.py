"""A PDF's blocks: which of them are headings, and their Markdown under the marks of the pages."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, takewhile
from statistics import median

from wiki_build.ingest.converters import interface
from wiki_build.ingest.converters.pdf.lines import RTL, WIDE, Line, Page, Rows, Span
from wiki_build.ingest.parsing.model import place_mark
from wiki_build.text.language import one_line, size
from wiki_build.text.links import markdown_link
from wiki_build.text.markup import as_prose, as_read, code_span, escape, fenced, loose_key
from wiki_build.text.words import commonness

# Where a line's end is no space: in Chinese, after a hyphen, a dash or a slash, and in an address.
_UNSPACED = re.compile(
    rf"[{WIDE}”]\n[{WIDE}“]|[，。、；：]\n|\S[-—–/_]\n(?!and |or )|://\S*[.=?&]\n[a-z\d]"
)
# From right to left, some programs name a bracket by its shape.
_TURNED = re.compile(rf"(?<!\S)\)(?=[{RTL}])|(?<=[{RTL}])\((?!\w)")
# A year may head a column.
_AMOUNT = re.compile(r"(?!(19|20)\d\d$)[-+$€£¥]?\d[\d.,]*%?")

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


@dataclass(eq=False)
class Block:
    # "paragraph", "item", "heading", "code", "table" or "figure".
    kind: str
    lines: list[Line]
    page: Page
    last_page: int = 0
    level: int = 0
    # Such as "Chapter 3: ", from the line above a heading.
    label: str = ""

    @property
    def size(self) -> float:
        return self.lines[0].size

    @property
    def style(self) -> str:
        return self.lines[0].style if len({line.style for line in self.lines}) == 1 else ""

    @property
    def text(self) -> str:
        return self.label + "".join(span.text for span in _joined(self.lines))


def written(blocks: Sequence[Block], is_paged: bool) -> Iterator[str]:
    header, page = list[str](), None
    for place, placed in groupby(blocks, lambda block: _place(block, is_paged)):
        yield place_mark(place)
        for kind, run in groupby(placed, lambda block: block.kind):
            if kind == "item":
                yield "\n".join(_items(list(run)))
                header = []
                continue
            for block in run:
                # Only a table that opens a page may continue the last.
                header = header if kind == "table" and block.page is not page else []
                whole, page = block.lines[0].words[0], block.page
                if kind == "heading":
                    yield interface.heading(block.level, block.text)
                elif kind == "code":
                    yield fenced("\n".join(_code(block.lines)))
                elif kind == "table":
                    yield from _table(whole.rows, header)
                elif kind == "figure":
                    yield f"![]({whole.text})"
                    yield as_prose(" · ".join(map(_inline, whole.rows[0])))
                else:
                    yield as_prose(_inline(block.lines))


def _table(cells: Rows, header: list[str]) -> Iterator[str]:
    """`header` is that of a table right before, which this one may continue, and is updated."""
    rows = [[_inline(cell) for cell in row] for row in cells]
    while rows[2:] and len(header) != len(rows[0]) > 2 and sum(map(bool, rows[0])) == 1:
        yield as_prose("".join(rows.pop(0)))
    is_bold = all(line.style == "bold" for cell in cells[-len(rows)] for line in cell)
    is_data = any(_AMOUNT.fullmatch(cell) for cell in rows[0])
    if rows[0] == header or is_bold or not (is_data or len(header) == len(rows[0])):
        header[:] = rows.pop(0)
    elif len(header) != len(rows[0]):
        header[:] = [""] * len(rows[0])
    yield from (table for _, table in interface.tables(header, rows or [[]]))


def _place(block: Block, is_paged: bool) -> str:
    first, last = block.page.number, block.last_page
    pages = f"pp. {first}–{last}" if last > first else f"p. {first}"
    return f"{pages * is_paged} {'OCR' * block.page.is_ocr}"


def _joined(lines: Sequence[Line]) -> list[Span]:
    """As one line, with one span for each run of a style."""
    spans = list(lines[0].spans) if lines else []
    for above, line in pairwise(lines):
        seam = f"{above.text[-60:]}\n{line.text[:30]}"
        halves = above.text[-1] == "-" and re.search(r"(?<![/\w-])([^\W\d_]+)-\n([^\W\d_]+)", seam)
        if halves and _is_one_word(*halves.groups()):
            spans[-1] = spans[-1]._replace(text=spans[-1].text[:-1])
        elif not _UNSPACED.search(seam):
            is_alike = spans[-1][1:] == line.spans[0][1:]
            spans.append(spans[-1]._replace(text=" ") if is_alike else Span(" "))
        spans += line.spans
    runs = ((key, "".join(s.text for s in run)) for key, run in groupby(spans, lambda s: s[1:]))
    return [
        Span(_shifted(text, tag), "", link) if tag in ("sup", "sub") else Span(text, tag, link)
        for (tag, link), text in runs
    ]


def _shifted(text: str, tag: str) -> str:
    """A superscript or a subscript where no tag can stand, so that 10⁶ does not become 106."""

    def written(part: re.Match[str]) -> str:
        return as_read(f"<{tag}>{part[0]}</{tag}>").replace("\\_", "_")

    # A list of notes, as in ¹,², keeps its commas, and a note's star stays beside its number.
    is_list = re.fullmatch(r"[\d\s,*∗†‡–-]+", text)
    return re.sub(r"[\d–-]+" if is_list else r"[\w+−–(.-](?:[^<>\n]*[^<>\s])?", written, text)


def _is_one_word(start: str, end: str) -> bool:
    """Whether the hyphen between them only broke the line."""
    if end[0].isupper() != (start + end).isupper() or end in ("and", "or"):
        return commonness(start + end) > 3.5
    return commonness(start + end) > 2.6 or min(map(commonness, (start, end))) < 3.6 or len(end) < 4


def _inline(lines: Sequence[Line], skipped: int = 0) -> str:
    parts: list[str] = []
    for text, style, link in _joined(lines):
        text, skipped = text[skipped:], max(0, skipped - len(text))
        text = re.sub(r" ?(\. ?){6,}", " … ", text) if style != "mono" else text
        text = _TURNED.sub(lambda found: "()"[found[0] == "("], text)
        text = code_span(text) if style == "mono" and text.strip() else escape(text)
        text = f"~~{text}~~" if style == "struck" and text.strip() else text
        if link and parts and parts[-1].endswith("!"):
            parts[-1] = parts[-1][:-1] + "\\!"
        parts.append(markdown_link(text, link) if link else text)
    return " ".join("".join(parts).split())


def _items(items: Sequence[Block]) -> Iterator[str]:
    # For each item that is open: where its marker stands, and the indent of what it holds.
    path: list[tuple[float, int]] = []
    for item in items:
        first = item.lines[0]
        while path and not 0.7 * first.size < first.left - path[-1][0] < 8 * first.size:
            path.pop()
        indent = path[-1][1] if path else 0
        number = re.match(r"\d+", first.marker or "")
        marker = f"{number[0]}. " if number else "- "
        yield " " * indent + marker + as_prose(_inline(item.lines, len(first.marker or "")))
        path.append((first.left, indent + len(marker)))


def _code(lines: Sequence[Line]) -> Iterator[str]:
    words = [word for line in lines for word in line.words if word.style == "mono"]
    width = max(1, median((word.right - word.left) / len(word.text) for word in words))
    left = min(line.left for line in lines)
    leading = min([1.5 * lines[0].size, *(b.y - a.y for a, b in pairwise(lines) if b.y > a.y)])
    for above, line in pairwise([lines[0], *lines]):
        text, reach = "\n" * (line.y - above.y > 1.6 * leading), left
        for word in line.words:
            text += " " * min(120, round((word.left - reach) / width + 0.15)) + word.text
            reach = word.right
        yield text


# The title and the headings, from the bookmarks, the type and the numbering.


def usual_size(pages: Iterable[Page]) -> float:
    sizes = Counter[float]()
    for word in (word for page in pages for word in page.words if word.size):
        sizes[word.size] += len(word.text) * (1 if word.style == "mono" else 4)
    return max(sizes, key=sizes.__getitem__, default=10)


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
    others = (block for block in texts if block.kind == "heading" and block is not top)
    has_peers = any(abs(block.size - top.size) < 0.3 for block in others)
    is_cover = texts[-1].page.number > 2 and not any(b.lines[1:] for b in cover if _is_body(b))
    return None if has_peers and (_NUMBER.match(top.text) or not is_cover) else top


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
