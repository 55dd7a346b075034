"""Joining what the end of a page or a column cut in two."""

from collections.abc import Iterable

from wiki_build.readers.pdf.model import CAPTION, Block
from wiki_build.readers.pdf.paragraphs import have_one_style, is_full, opens_item

_MOST_FLOATS = 6


def joined(columns: Iterable[list[Block]], body_size: float) -> list[Block]:
    """Footnotes and floats that stood between a paragraph's halves come after it."""
    blocks: list[Block] = []
    for column in filter(None, columns):
        if blocks and column[0].kind != "footnote" and not column[0].is_turned:
            recent = blocks[:-40:-1]
            last = next((b for b in recent if not _is_aside(b, body_size)), blocks[-1])
            end = next((b for b in recent if b.kind != "footnote" and not b.is_turned), last)
            floats = (i for i, b in enumerate(column[:_MOST_FLOATS]) if not _is_aside(b, body_size))
            index = next(floats, 0)
            if end.kind == column[0].kind == "table":
                _carry_over(end, column[0])
            if _runs_on(end, column[0]):
                _extend(end, column.pop(0))
            elif _runs_on(last, column[index]) and not last.lines[-1].ends_sentence:
                _extend(last, column.pop(index))
        blocks += column
    return blocks


def _is_aside(block: Block, body_size: float) -> bool:
    is_small = block.kind != "code" and block.size < 0.95 * body_size
    is_apart = block.kind in ("footnote", "table") or block.is_turned
    return is_apart or is_small or bool(CAPTION.match(block.text))


def _extend(block: Block, rest: Block) -> None:
    block.lines += rest.lines
    block.last_page, block.margins = rest.page, rest.margins


def _runs_on(block: Block, rest: Block) -> bool:
    last, line = block.lines[-1], rest.lines[0]
    page = block.last_page or block.page
    if rest.page - page > 1 or not have_one_style(last, line):
        return False
    if block.kind == rest.kind == "code":
        # Each page's code is cited on that page once a listing is longer than two.
        return page == block.page != rest.page and abs(block.margins[0] - rest.margins[0]) < 100
    if block.kind not in ("paragraph", "item") or rest.kind not in ("paragraph", "item"):
        return False
    if (
        rest.marker
        or opens_item(block, line)
        or CAPTION.match(rest.text)
        or CAPTION.match(block.text)
    ):
        return False
    if not is_full(block, line) or (last.is_bold != line.is_bold and not line.text[0].islower()):
        return False
    if not last.ends_sentence:
        return len(block.lines) > 1 or not line.text[0].isupper() or len(last.text) > 50
    # Justified text shows that a paragraph goes on, even after a full stop.
    is_flush = len(block.lines) > 1 and abs(last.right - block.lines[-2].right) < 0.5
    is_indented = len(rest.lines) > 1 and line.left > rest.lines[1].left + 1
    return line.text[0].islower() or (is_flush and not is_indented and last.text[-1] not in ":：")


def _carry_over(table: Block, rest: Block) -> None:
    """The second part of a table needs the header, and may begin with the end of a row."""
    header, first = table.rows[0], rest.rows[0]
    if len(header) != len(first) or rest.page - table.page != 1:
        return
    pairs = list(zip(header, first, strict=True))
    if all([x.text for x in old] == [x.text for x in new[: len(old)]] for old, new in pairs):
        overrun = [new[len(old) :] for old, new in pairs]
        rest.rows[:1] = [header, overrun] if any(overrun) else [header]
    elif any(cell[0].is_bold for cell in first[1:] if cell):
        return
    else:
        rest.rows.insert(0, header)
    if len(rest.rows) > 2 and not rest.rows[1][0]:
        for cell, more in zip(table.rows[-1], rest.rows.pop(1), strict=True):
            cell += more
        table.last_page = rest.page
