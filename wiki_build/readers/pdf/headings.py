"""Which blocks are headings, at which level, and which is the title."""

import re
from collections.abc import Sequence

from wiki_build.readers.pdf.model import CAPTION, Block
from wiki_build.readers.pdf.numbering import CHAPTER, CHINESE_NUMBER, number_depth
from wiki_build.readers.pdf.title import demote_byline, printed_title
from wiki_build.text.language import size

ADMONITION = re.compile(
    r"(note|tip|hint|warning|caution|important|danger|注意?|提示|警告|小心|重要)[:：]?",
    re.IGNORECASE,
)
# Headings even where nothing but bold type shows it.
_CUSTOMARY = re.compile(
    r"abstract|references|bibliography|acknowledge?ments?|摘 ?要|参考文献|致 ?谢", re.IGNORECASE
)
_LARGER = 1.12
_LONGEST, _LONGEST_PLAIN = 200, 90


def with_headings(blocks: list[Block], body_size: float, stated_title: str) -> list[Block]:
    """If the first page shows a title, that is the only heading of level 1."""
    has_outline = sum(block.kind == "heading" for block in blocks) > 1
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.kind in ("paragraph", "item") and _is_heading(
            block, following, body_size, has_outline
        ):
            block.kind, block.marker = "heading", ""
    blocks = _with_chapter_labels_joined(blocks)
    title = printed_title(blocks, stated_title)
    if title:
        demote_byline(blocks, title)
    _set_levels([b for b in blocks if b.kind == "heading" and b is not title], 2 if title else 1)
    if title:
        title.kind, title.level, title.is_title = "heading", 1, True
    return blocks


def _is_heading(block: Block, following: Block | None, body_size: float, has_outline: bool) -> bool:
    text = block.text
    if (
        block.is_turned
        or len(block.lines) > 4
        or size(text) > _LONGEST
        or sum(map(str.isalpha, text)) < 2
    ):
        return False
    if (
        CAPTION.match(text)
        or ADMONITION.fullmatch(text)
        or (block.marker and not number_depth(block.text))
    ):
        return False
    is_sentence = text.endswith((".", "。", ",", "，", ";", "；"))
    if block.size >= _LARGER * body_size:
        return not is_sentence or (size(text) < 60 and block.size > 1.3 * body_size)
    if is_sentence or block.size < 0.88 * body_size or following is None:
        return False
    if CHAPTER.fullmatch(text):
        return True
    if len(block.lines[0].pieces) > 1 + bool(number_depth(text)) or text.endswith((":", "：")):
        return False
    if all(line.is_bold for line in block.lines):
        if block.marker and following.marker:
            return False
        is_known = number_depth(text) > 1 or _CUSTOMARY.fullmatch(text) is not None
        return is_known or (not has_outline and len(block.lines) < 3)
    if has_outline or len(block.lines) > 1 or size(text) > _LONGEST_PLAIN:
        return False
    # With nothing in its type to show it, a heading is numbered or in capitals, and prose follows.
    is_before_prose = following.kind == "paragraph" and following.lines[-1].ends_sentence
    is_numbered = number_depth(block.text) > 1 or CHAPTER.match(text) or CHINESE_NUMBER.match(text)
    is_capitals = text.isupper() and re.fullmatch(r"[\w. ,&’'-]*[A-Z]{4}[A-Z ]*", text)
    return is_before_prose and bool(is_numbered or is_capitals or block.size > 1.05 * body_size)


def _with_chapter_labels_joined(blocks: list[Block]) -> list[Block]:
    """A chapter's number may stand on a line of its own above the title, or even on two."""
    kept: list[Block] = []
    for block in blocks:
        for count in (2, 1) if block.kind == "heading" else ():
            label = kept[-count:]
            text = " ".join(part.text for part in label)
            is_new = CHAPTER.match(block.text) or number_depth(block.text) > 1
            if CHAPTER.fullmatch(text) and label[0].page == block.page and not is_new:
                name = text.title() if text.isupper() and not text.endswith(tuple("IVX")) else text
                label[-1].lines[0].rename(f"{name}:" if text.isascii() else text)
                block.lines.insert(0, label[-1].lines[0])
                block.level = block.level or label[0].level
                del kept[-count:]
                break
        kept.append(block)
    return kept


def _set_levels(headings: Sequence[Block], top: int) -> None:
    """A heading that the outline lacks goes under the nearest one before it that outranks it."""
    shift = top - min((block.level for block in headings if block.level), default=1)
    path: list[Block] = []
    for block in headings:
        if block.level:
            block.level += shift
            path = [above for above in path if above.level < block.level]
        else:
            while path and not _outranks(path[-1], block):
                path.pop()
            block.level = path[-1].level + 1 if path else top
        path.append(block)


def _outranks(above: Block, block: Block) -> bool:
    if abs(above.size - block.size) > 0.3 and not 0 < number_depth(above.text) < number_depth(
        block.text
    ):
        return above.size > block.size
    if number_depth(above.text) and number_depth(block.text):
        return number_depth(above.text) < number_depth(block.text)
    return _emphasis(above) > _emphasis(block)


def _emphasis(block: Block) -> tuple[bool, ...]:
    is_capitals = block.text.isupper() and block.text.isascii() and len(block.text) > 6
    return bool(CHAPTER.match(block.text)), block.lines[0].is_bold, is_capitals
