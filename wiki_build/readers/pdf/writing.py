"""Blocks as Markdown, each under the mark of its page."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from wiki_build.documents.places import place_mark
from wiki_build.readers import markup
from wiki_build.readers.pdf.headings import ADMONITION
from wiki_build.readers.pdf.inline import Spelling, markdown_of, plain_text_of, unwrapped
from wiki_build.readers.pdf.lists import without_start
from wiki_build.readers.pdf.model import Block, Line, Piece
from wiki_build.text.language import has_unspaced_script
from wiki_build.text.markup import fenced

_DEEPEST_INDENT = 120


def written(blocks: Sequence[Block], spelling: Spelling) -> Iterator[str]:
    place, label = "", ""
    items: list[Block] = []
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        here = _place(block)
        if items and (block.kind != "item" or here != place):
            yield _list(items, spelling)
            items = []
        if here != place:
            yield place_mark(place := here)
        if block.kind == "item":
            items.append(block)
        elif block.kind == "heading":
            yield markup.heading(block.level, heading_text(block, spelling))
            marks = (span.footnote for line in block.lines for span in line.spans)
            yield "".join(f"[^{mark}]" for mark in marks if mark)
        elif block.kind == "code":
            yield fenced(_code(block.lines))
        elif block.kind == "table":
            header, *rows = ([_inline(cell, spelling) for cell in row] for row in block.rows)
            yield from (table for _, table in markup.tables(header, rows))
        elif block.kind == "footnote":
            yield f"[^{block.marker}]: {markup.as_prose(_inline(block.lines, spelling))}"
        elif ADMONITION.fullmatch(block.text) and following and following.kind == "paragraph":
            label = f"**{block.text.rstrip(':：')}:** "
        else:
            yield markup.as_prose(label + _inline(block.lines, spelling))
            label = ""
    yield _list(items, spelling)


def heading_text(block: Block, spelling: Spelling) -> str:
    lines = ([span for span in line.spans if not span.footnote] for line in block.lines)
    text = plain_text_of(unwrapped(lines, spelling)).strip()
    return re.sub(r"^(第.{1,5}?[章节篇])(?=\w)", r"\1 ", text)


def _place(block: Block) -> str:
    return (
        f"pp. {block.page}–{block.last_page}"
        if block.last_page > block.page
        else f"p. {block.page}"
    )


def _inline(lines: Sequence[Line], spelling: Spelling, skipped: int = 0) -> str:
    spans = unwrapped((line.spans for line in lines), spelling)
    return markdown_of(without_start(spans, skipped))


def _list(items: Sequence[Block], spelling: Spelling) -> str:
    lines: list[str] = []
    # For each item that is open: where its marker stands, and the indent of what it holds.
    path: list[tuple[float, int]] = []
    for item in items:
        first, depth = item.lines[0], len(path)
        # Numbers are aligned on the right, and the next column is far away.
        while path and not 0.7 * first.size < first.left - path[-1][0] < 8 * first.size:
            path.pop()
        indent = path[-1][1] if path else 0
        number = re.fullmatch(r"(\d+)[.)、．）]?", item.marker)
        marker = f"{number[1]}. " if number else "- "
        is_label = not number and len(item.marker) > 1
        text = _inline(item.lines, spelling, 0 if is_label else len(item.marker))
        # Only a list that starts at 1 may interrupt the text of the item that holds it.
        if number and number[1] != "1" and path and len(path) == depth:
            lines.append("")
        lines.append(" " * indent + marker + markup.as_prose(text))
        path.append((first.left, indent + len(marker)))
    return "\n".join(lines)


def _code(lines: Sequence[Line]) -> str:
    pieces = [piece for line in lines for piece in line.pieces]
    widths = [_character_width(piece) for piece in pieces if not has_unspaced_script(piece.text)]
    width = max(1.0, median(widths) if widths else 0.6 * lines[0].size)
    left = min(line.left for line in lines)
    steps = [b.y - a.y for a, b in pairwise(lines) if b.y > a.y]
    leading = min([*steps, 1.5 * lines[0].size])
    texts = []
    for above, line in zip([lines[0], *lines], lines, strict=False):
        text, reach = "", left
        for piece in line.pieces:
            spaces = min(_DEEPEST_INDENT, round((piece.left - reach) / width))
            text += " " * max(bool(text), spaces) + piece.text
            reach = piece.right
        texts += ["", text] if line.y - above.y > 1.6 * leading else [text]
    return "\n".join(texts)


def _character_width(piece: Piece) -> float:
    return (piece.right - piece.left) / len(piece.text)
