"""Splitting blocks into passages that an embedding model reads whole, each with its context."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt
from msgspec.structs import replace

from wiki_build.ingest.parsing.draft import Draft, Span
from wiki_build.ingest.parsing.model import Block, Document, Item, Passage, without_refs
from wiki_build.text.language import one_line, shorten, size
from wiki_build.text.markup import UNSEEN_BOLD, as_read, code_span
from wiki_build.text.sentences import BOUNDARIES, Piece, line_before, local_cuts, split_sentences

# About 120 tokens: the multilingual model was trained on texts of up to 128.
PASSAGE_SIZE = 440
CODE_PASSAGE_SIZE = 1500
# A longer paragraph or list becomes several blocks, each with its own citation.
BLOCK_SIZE = 4000
_INLINE = MarkdownIt("commonmark")
_HAS_MARKUP = re.compile(r"[`*_<\\&~]")
_FOOTNOTE_MARK = re.compile(r"(?<!\\)\[\^[^\]\s]+\]")
_MARKER = re.compile(r"(?: ?> ?)*(?P<indent> *)(?:[-*+]|(?P<number>\d+[.)])) +")
# The size at which an item is given above those nested in it.
_PARENT = 200
_ENDS_SENTENCE = re.compile(r"[.!?。！？][\"”’)）*_]*\s*\Z")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_LONGEST = 300
_BOLD_LINE = re.compile(r"(?:\*\*|__|<b>)([^*_\n]+?)(?:\*\*|__|</b>)[:：]?")
# A line in bold serves as a heading below all others.
_BOLD_LEVEL = 7
_INTRODUCED = ("list", "table", "code", "html")


class Leaf(NamedTuple):
    """A paragraph, a table row or a piece of code, wherever it is nested."""

    span: Span
    is_code: bool = False
    quoted: bool = False
    # What stands under a heading is struck out with it, so there the strike must show.
    is_heading: bool = False
    # For a table row: the cells of the header row, or () if this is that row.
    header: tuple[str, ...] | None = None
    # Of the admonitions and tabs that it stands in.
    titles: tuple[str, ...] = ()


def plain_text(markdown: str, marked: list[str] | None = None) -> str:
    """What inline Markdown says to a reader. Phrases in code or emphasis go to `marked`."""
    markdown = as_read(_FOOTNOTE_MARK.sub("", markdown))
    if not _HAS_MARKUP.search(markdown):
        return one_line(markdown)
    pieces: list[str] = []
    opened: list[int] = []
    found = [] if marked is None else marked
    for token in _INLINE.parseInline(markdown)[0].children or ():
        if token.type in ("em_open", "strong_open"):
            opened.append(len(pieces))
        elif token.type in ("em_close", "strong_close"):
            found.append(one_line("".join(pieces[opened.pop() :])))
        elif token.type.endswith("break"):
            pieces.append("\n")
        elif token.type == "html_inline":
            pieces.append("\n" if re.match(r"<(br|t[dhr]|li|p)\b", token.content) else "")
        elif token.type == "text":
            pieces.append(UNSEEN_BOLD.sub(r"\1", token.content))
        else:
            pieces.append(token.content)
        if token.type == "code_inline":
            found.append(code_span(token.content))
    return one_line("".join(pieces))


def cells_of(row: str) -> list[str]:
    return _CELL_BORDER.split(row.strip().removeprefix("|").removesuffix("|"))


def passages_of(draft: Draft, leaves: Sequence[Leaf], marked: list[str]) -> tuple[Passage, ...]:
    """Short neighbours share a passage; long ones are cut at the best boundary there is."""
    passages: list[Passage] = []
    # The span of the last passage, and the items of a list that are open.
    start, end, above = 0, 0, list[Item]()
    titles: tuple[str, ...] = ()
    for leaf in leaves:
        marker = _marker(draft, leaf)
        while marker and above and _depth(above[-1].marker) >= _depth(marker):
            above.pop()
        for span, text, cells in _pieces(draft, leaf, marked):
            item, header = Item(*draft.lines_of(span), text, marker, cells), leaf.header or ()
            is_apart = (
                leaf.is_code or leaf.titles != titles or draft.gaps_in((end - 1, span[0] + 1))
            )
            last, end = passages[-1] if passages and not is_apart else None, span[1]
            if last and not last.is_code and size(last.text) + size(text) < PASSAGE_SIZE:
                passages[-1] = replace(
                    last,
                    last=item.last,
                    quote=draft.quote((start, end)),
                    text=joined_text((last.text, text)),
                    items=(*last.items, item),
                    header=last.header or header,
                )
            else:
                start, titles = span[0], leaf.titles
                context = (*titles, *(as_parent(each.text) for each in above))
                passage = Passage(item.first, item.last, draft.quote(span), text, leaf.is_code)
                passages.append(replace(passage, context=context, items=(item,), header=header))
            above += [item] * bool(marker)
            marker = ""
    return tuple(
        each if any(item.marker or item.cells for item in each.items) else replace(each, items=())
        for each in passages
    )


def joined_text(texts: Iterable[str]) -> str:
    *others, last = texts
    ended = (text if re.search(r"[.!?:;。！？：；]$", text) else f"{text};" for text in others)
    return " ".join((*ended, last))


def as_parent(text: str) -> str:
    return shorten(text, _PARENT)


def _marker(draft: Draft, leaf: Leaf) -> str:
    before = line_before(draft.text, leaf.span[0])
    found = None if leaf.is_code else _MARKER.fullmatch(before.expandtabs(4))
    return f"{found['indent']}{found['number'] or '-'} " if found else ""


def _depth(marker: str) -> int:
    """Items that differ by one space are meant to be siblings."""
    return (len(marker) - len(marker.lstrip())) // 2


def split_paragraph(draft: Draft, span: Span) -> list[Span]:
    """A paragraph as several, at the draft's breaks and where it is giant. Most stay whole."""
    breaks = (at for at in draft.breaks if span[0] < at < span[1] and draft.can_cut(at))
    pieces = list(pairwise((span[0], *breaks, span[1])))
    spans = [span] if len(pieces) == 1 else map(draft.trimmed, pieces)
    return [
        part
        for piece in spans
        if piece[0] < piece[1] or piece is span
        for part in _split_giant(draft, piece)
    ]


def _split_giant(draft: Draft, span: Span) -> list[Span]:
    if span[1] - span[0] <= BLOCK_SIZE // 3:
        return [span]
    units = list(_units(draft, span, BLOCK_SIZE // 4, always_split=True))
    pieces = [
        Piece(draft.text[start:end], _visible_size(draft, (start, end))) for start, end in units
    ]
    runs = local_cuts(pieces, BLOCK_SIZE)
    return [draft.trimmed((units[run[0]][0], units[run[-1]][1])) for run in runs]


def _pieces(
    draft: Draft, leaf: Leaf, marked: list[str]
) -> Iterator[tuple[Span, str, tuple[str, ...]]]:
    """Each with its text, and its cells if it is a row."""
    cut = _code_spans if leaf.is_code else _prose_spans
    for stretch in _between_gaps(draft, leaf):
        for span in map(draft.trimmed, cut(draft, stretch)):
            text, cells = _as_text(draft, leaf, span, marked)
            if text:
                yield span, text, cells


def _between_gaps(draft: Draft, leaf: Leaf) -> Iterator[Span]:
    """A passage ends where something was left out, unless that is within a sentence or a row."""
    start, end = leaf.span
    for gap in draft.gaps_in(leaf.span) if leaf.header is None else ():
        if draft.can_cut(gap) and _ENDS_SENTENCE.search(draft.text, max(start, gap - 20), gap):
            yield start, gap
            start = gap
    yield start, end


def _as_text(
    draft: Draft, leaf: Leaf, span: Span, marked: list[str]
) -> tuple[str, tuple[str, ...]]:
    if leaf.is_code:
        return draft.text[span[0] : span[1]], ()
    markdown = without_refs(draft.parts(span))
    if leaf.quoted:
        markdown = re.sub(r"(?m)^[ \t>]*>", "", markdown)
    if leaf.is_heading:
        markdown = as_read(markdown, keeps_struck=True)
    if leaf.header is None:
        return plain_text(markdown, marked), ()
    cells = tuple(plain_text(cell, marked) for cell in cells_of(markdown))
    return row_text(cells, leaf.header), cells


def row_text(cells: Sequence[str], header: tuple[str, ...]) -> str:
    """A short cell means nothing without its column's name."""
    if len(cells) != len(header):
        return ", ".join(filter(None, cells))
    pairs = zip(header, cells, strict=True)
    return ", ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)


def _code_spans(draft: Draft, span: Span) -> Iterator[Span]:
    start, end = span
    while start < end:
        stop = min(end, start + CODE_PASSAGE_SIZE)
        if stop < end and (line_end := draft.text.rfind("\n", start + 1, stop)) > 0:
            stop = line_end
        yield start, stop
        start = stop


def _prose_spans(draft: Draft, span: Span) -> Iterator[Span]:
    start, filled = span[0], 0
    for unit in _units(draft, span, PASSAGE_SIZE):
        unit_size = _visible_size(draft, unit)
        if filled and filled + unit_size > PASSAGE_SIZE:
            yield start, unit[0]
            start, filled = unit[0], 0
        filled += unit_size
    yield start, span[1]


def _units(
    draft: Draft, span: Span, limit: int, level: int = 0, *, always_split: bool = False
) -> Iterator[Span]:
    """Sentences; or clauses, words or characters where one is longer than `limit`."""
    if level == len(BOUNDARIES) or (not always_split and _visible_size(draft, span) <= limit):
        yield span
        return
    ends = (match.end() for match in BOUNDARIES[level].finditer(draft.text, *span))
    cuts = [span[0], *(end for end in ends if end < span[1] and draft.can_cut(end)), span[1]]
    for piece in pairwise(cuts):
        yield from _units(draft, piece, limit, level + 1)


def _visible_size(draft: Draft, span: Span) -> int:
    return size(without_refs(draft.parts(span)))


# What each passage stands under: its headings, and the line that leads in to it.
#
# "Restart the database" means the opposite under "Do not:", so no passage is shown without these.


def with_contexts(document: Document) -> Document:
    blocks: list[Block] = []
    headings: list[tuple[int, str]] = []
    lead = ""
    titles_before: tuple[str, ...] = ()
    for block in document.blocks:
        titles = block.passages[0].context if block.passages else ()
        # A line in bold would reach beyond its box.
        if level := block.level if titles else _level(block):
            headings, lead = [each for each in headings if each[0] < level], ""
        elif blocks and block.kind not in ("caption", "properties"):
            before = next((each for each in reversed(blocks) if each.kind != "caption"), blocks[-1])
            is_run_on = before.kind in ("list", "table") and block.kind in (before.kind, "code")
            lead = lead if is_run_on else _lead_in(before, block)
            # The end of one tab does not lead in to the next.
            lead = lead if titles[: len(titles_before)] == titles_before else ""
        titles_before = titles_before if block.kind == "caption" else titles
        above = [*(text for _, text in headings), lead] if block.kind != "footnote" else []
        blocks.append(_under(block, tuple(filter(None, above))))
        headings += [(level, block.text)] * bool(level)
        if block.ends_fold:
            headings = [each for each in headings if each[0] < _BOLD_LEVEL]
    return replace(document, blocks=tuple(blocks))


def is_question(text: str) -> bool:
    return text.endswith(("?", "？")) and size(text) <= _LONGEST


def last_sentence(text: str) -> str:
    """Cut at its start if need be, since its end says what follows."""
    sentence = (split_sentences(text[-3 * _LONGEST :]) or [""])[-1]
    return sentence if len(sentence) <= _LONGEST else f"…{sentence[-_LONGEST:]}"


def _level(block: Block) -> int:
    if block.kind == "heading":
        return block.level
    is_short = block.kind == "paragraph" and 0 < len(block.text) <= _LONGEST // 2
    is_title = is_short and not block.text.endswith((".", "。", "!", "！"))
    return _BOLD_LEVEL if is_title and _BOLD_LINE.fullmatch(without_refs(block.parts)) else 0


def _lead_in(before: Block, block: Block) -> str:
    if before.kind not in ("paragraph", "quote", "list") or _level(before) or not before.passages:
        return ""
    last = before.passages[-1]
    text = last.items[-1].text if last.items else "" if last.is_code else last.text
    is_introduced = block.kind in _INTRODUCED and before.kind == "paragraph"
    is_announced = text.endswith((":", "：")) or is_question(text)
    return last_sentence(text) if is_introduced or is_announced else ""


def _under(block: Block, above: tuple[str, ...]) -> Block:
    passages: list[Passage] = []
    opening: tuple[str, ...] = ()
    for passage in block.passages:
        passages.append(replace(passage, context=(*above, *opening, *passage.context)))
        # In plain text, a list is lines of one paragraph.
        lines = re.findall(r"(?m)^.{1,200}[:：](?=[ \t]*$)", passage.quote)
        if block.kind == "paragraph" and lines and lines[-1].strip() in passage.text:
            opening = (last_sentence(lines[-1].strip()),)
    return replace(block, passages=tuple(passages))
