"""Splitting blocks into passages that an embedding model reads whole."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt

from wiki_build.documents.draft import Draft, Span
from wiki_build.documents.model import Passage, without_refs
from wiki_build.text.cuts import Piece, local_cuts
from wiki_build.text.language import one_line, size
from wiki_build.text.markup import UNSEEN_BOLD, code_span
from wiki_build.text.sentences import BOUNDARIES
from wiki_build.text.typography import as_read

# About 120 tokens: the multilingual model silently drops what comes after 128.
PASSAGE_SIZE = 440
CODE_PASSAGE_SIZE = 1500
# A longer paragraph or list becomes several blocks, each with its own citation.
BLOCK_SIZE = 4000
_INLINE = MarkdownIt("commonmark")
_HAS_MARKUP = re.compile(r"[`*_<\\&~]")
_FOOTNOTE_MARK = re.compile(r"(?<!\\)\[\^[^\]\s]+\]")
_CELL_BORDER = re.compile(r"(?<!\\)\|")


@dataclass(frozen=True)
class Leaf:
    """A paragraph, a table row or a piece of code, wherever it is nested."""

    span: Span
    is_code: bool = False
    quoted: bool = False
    # What stands under a heading is struck out with it, so there the strike must show.
    is_heading: bool = False
    # For a table row: the cells of the header row, or () if this is that row.
    header: tuple[str, ...] | None = None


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
    groups: list[tuple[Span, str, bool]] = []
    for leaf in leaves:
        for span, text in _pieces(draft, leaf, marked):
            if groups and not leaf.is_code and not groups[-1][2]:
                (start, _), before, _ = groups[-1]
                if size(before) + size(text) < PASSAGE_SIZE:
                    joint = " " if re.search(r"[.!?:;。！？：；]$", before) else "; "
                    groups[-1] = (start, span[1]), before + joint + text, False
                    continue
            groups.append((span, text, leaf.is_code))
    return tuple(
        Passage(*draft.lines_of(span), draft.text[span[0] : span[1]], text, is_code)
        for span, text, is_code in groups
    )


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


def _pieces(draft: Draft, leaf: Leaf, marked: list[str]) -> Iterator[tuple[Span, str]]:
    for span in _code_spans(draft, leaf.span) if leaf.is_code else _prose_spans(draft, leaf.span):
        span = draft.trimmed(span)
        if leaf.is_code:
            text = draft.text[span[0] : span[1]]
        else:
            markdown = without_refs(draft.parts(span))
            if leaf.quoted:
                markdown = re.sub(r"(?m)^[ \t>]*>", "", markdown)
            if leaf.is_heading:
                markdown = as_read(markdown, keeps_struck=True)
            if leaf.header is None:
                text = plain_text(markdown, marked)
            else:
                text = _row_text([plain_text(c, marked) for c in cells_of(markdown)], leaf.header)
        if text:
            yield span, text


def _row_text(cells: list[str], header: tuple[str, ...]) -> str:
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
