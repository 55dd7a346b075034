"""A PDF's title and headings, from its bookmarks, the type and the numbering."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise, takewhile

from wiki_build.ingest.converters.pdf.lines import Page
from wiki_build.ingest.converters.pdf.writing import Block
from wiki_build.text.language import one_line, size
from wiki_build.text.markup import loose_key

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
