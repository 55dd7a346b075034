"""A document's title, from its first page or its metadata."""

import re
from collections.abc import Sequence

from wiki_build.readers.pdf.model import UNKNOWN, Block
from wiki_build.readers.pdf.numbering import CHAPTER, number_depth
from wiki_build.text.language import one_line, size
from wiki_build.text.markup import loose_key

_NO_TITLE = re.compile(
    r"^microsoft \w+ - |\.(?!js$|net$)[a-z][a-z0-9]{1,4}$|\\|://|^about:|^[\d\W]*$"
    r"|^(?=[!-~]+$).*[/_\d-]|^\(?(untitled|unnamed|anonymous|unknown|no title|无标题|未命名)"
    r"|^(document|title|slide|book|print|main|(powerpoint )?presentation) ?\d*$"
    r"|^(文档|幻灯片|(powerpoint )?演示文稿) ?\d*$",
    re.IGNORECASE,
)
_LONGEST = 200
_MOST_ON_COVER = 600


def sensible_title(stated: str) -> str:
    """Programs put a file's name there, or a placeholder."""
    title = one_line(stated)
    is_junk = not 3 <= size(title) <= _LONGEST or UNKNOWN in title or _NO_TITLE.search(title)
    return "" if is_junk else title


def printed_title(blocks: Sequence[Block], stated: str) -> Block | None:
    first_page = [block for block in blocks if block.page == blocks[0].page]
    shown = [block for block in first_page[:8] if block.kind == "heading"]
    if not shown:
        return None
    largest = max(shown, key=lambda block: block.size)
    if loose_key(largest.text) == loose_key(stated):
        return largest
    others = [block for block in blocks if block.kind == "heading" and block is not largest]
    if number_depth(largest.text) > 1 or (CHAPTER.match(largest.text) and others):
        is_cover = False
    else:
        is_sparse = sum(size(block.text) for block in first_page) < _MOST_ON_COVER
        has_body = any(_is_body(block) for block in first_page)
        is_cover = blocks[-1].page > 2 and is_sparse and not has_body
    is_largest = all(block.size < largest.size - 0.3 for block in others)
    is_on_top = not any(len(block.lines) > 2 for block in blocks[: blocks.index(largest)])
    return largest if is_cover or (is_largest and is_on_top) else None


def demote_byline(blocks: Sequence[Block], title: Block) -> None:
    """Authors and dates are set large too, and the title may come again after the cover."""
    page = [block for block in blocks if block.page == title.page]
    body = next((index for index, block in enumerate(page) if _is_body(block)), None)
    # The headings of the first text stand right above it, each larger than the next.
    while body and page[body - 1].kind != "heading":
        body -= 1
    start = len(page) if body is None else max(0, body - 1)
    while body and start and page[start - 1].kind == "heading":
        if page[start - 1].size <= page[start].size:
            break
        start -= 1
    later_sizes = {b.size for b in blocks if b.kind == "heading" and b.page != title.page}
    for block in page[:start]:
        is_section = block.level or number_depth(block.text) or (body and block.size in later_sizes)
        if block.kind == "heading" and not is_section:
            block.kind = "paragraph"
    for block in blocks[:40]:
        is_again = loose_key(block.text) == loose_key(title.text)
        if block.kind == "heading" and is_again and block.page <= title.page + 2:
            block.kind = "paragraph"


def _is_body(block: Block) -> bool:
    if block.kind == "paragraph":
        return block.lines[-1].ends_sentence or len(block.lines) > 3
    return block.kind in ("item", "code") or len(block.rows) > 2
