"""A document as the writer sees it: its blocks as numbered rows, a long paragraph in several."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from msgspec.structs import replace

from wiki_build.distill.quotes import literal_markdown, span_in_source, tokens_of
from wiki_build.hashing import digest_text
from wiki_build.ingest.parsing.draft import Draft, Span, stripped, substituted
from wiki_build.ingest.parsing.model import Block, Document, refs_in, without_refs
from wiki_build.pages.claims import COLONS
from wiki_build.text.language import one_line, size
from wiki_build.text.markup import as_read, struck_spans
from wiki_build.text.sentences import Piece, local_cuts, without_item_mark
from wiki_build.text.words import content_stems, held_by

Role = Literal["heading", "text", "figure"]
# How much an edit to one sentence can have reworded.
_PARAGRAPH_SIZE = 1600


@dataclass(frozen=True)
class Unit:
    # Its position among the units, and its block's in the document.
    number: int
    position: int
    block: Block
    role: Role
    # Markdown, without the targets of links.
    text: str
    # Equal wherever the words are, however they are wrapped.
    key: str
    # The headings above it, from the top: their numbers, and their words.
    headings: tuple[int, ...]
    heading_texts: tuple[str, ...]

    @property
    def nearest_heading(self) -> str:
        return self.heading_texts[-1] if self.headings else ""

    def heading_words(self, title: str) -> str:
        return "\n".join([title, *self.heading_texts])


def units_of(document: Document) -> list[Unit]:
    units: list[Unit] = []
    above: tuple[int, ...] = ()
    for position, whole in enumerate(document.blocks):
        if whole.kind == "heading":
            above = tuple(n for n in above if units[n].block.level < whole.level)
        for block in _pieces(_without_footnote_marks(whole)) if whole.kind != "rule" else ():
            text = without_refs(block.parts)
            role = _role(block)
            if block.kind != "code":
                text = as_read(text, keeps_struck=role == "heading" or not block.passages)
            text = text.strip() or " ".join(ref.target[:80] for ref in refs_in(block.parts))
            if role == "figure" and block.kind in ("paragraph", "caption") and refs_in(block.parts):
                text = f"(image) {text}"
            key = digest_text(one_line(text))[:16]
            headings = tuple(units[number].block.text for number in above)
            units.append(Unit(len(units), position, block, role, text, key, above, headings))
            above += (len(units) - 1,) if role == "heading" else ()
    return units


def block_span(block: Block, draft: Draft) -> Span:
    """A block's span in its source. On a giant line, its passages tell which part it is."""
    start, end = draft.span_of_rows(block.first - 1, block.last)
    if not block.passages:
        return start, end
    start = position = max(start, draft.text.find(block.passages[0].quote, start, end))
    for passage in block.passages:
        position = max(position, draft.text.find(passage.quote, position, end)) + len(passage.quote)
    return start, min(position, end)


def source_span(unit: Unit, span: Span, draft: Draft) -> tuple[Span, Span]:
    """What the source has of a span of the unit's text, and where."""
    start, end = block_span(unit.block, draft)
    own, (first, last) = span_in_source(span, unit.text, draft.text[start:end])
    return own, (start + first, start + last)


def is_only_links(document: Document) -> bool:
    """Whether it has links, and next to no words besides them."""
    blocks = [block for block in document.blocks if block.kind not in ("heading", "rule")]
    own = re.sub(r"<?https?://\S+", "\0", " ".join(block.own_words for block in blocks))
    links = own.count("\0") + sum(not r.is_image for b in blocks for r in refs_in(b.parts))
    return links > 0 and size(re.sub(r"[\W\d_]", "", own)) <= 4 * links


def _role(block: Block) -> Role:
    if block.kind == "heading":
        return "heading"
    refs = refs_in(block.parts)
    is_image = any(ref.is_image for ref in refs) and not re.search(r"\w", block.own_words)
    # What is wholly struck out is shown as it is, and never restated.
    is_struck = not block.passages and bool(struck_spans(block.own_words))
    is_shown_whole = block.kind in ("code", "table", "html") or is_image or is_struck
    return "figure" if is_shown_whole else "text"


def _without_footnote_marks(block: Block) -> Block:
    """A footnote is a claim like any other, and may end up on another page."""
    labels = "|".join(map(re.escape, filter(None, (*block.footnotes, block.defines))))
    if not labels:
        return block
    parts = substituted(block.parts, rf"(?i)\A\s*\[\^(?:{labels})\]:|\[\^(?:{labels})\]", "")
    if block.defines:
        parts = stripped(substituted(parts, r"\n {1,4}", "\n"))
    kind = "paragraph" if block.defines else block.kind
    return replace(block, kind=kind, parts=parts, footnotes=(), defines="")


def _pieces(block: Block) -> Iterator[Block]:
    pieces = [Piece(passage.text, size(passage.text)) for passage in block.passages]
    runs = local_cuts(pieces, _PARAGRAPH_SIZE) if block.kind == "paragraph" else []
    if len(runs) < 2:
        yield block
        return
    for run in runs:
        passages = block.passages[run.start : run.stop]
        text = literal_markdown(" ".join(passage.text for passage in passages))
        yield Block("paragraph", passages[0].first, passages[-1].last, (text,), passages)


@dataclass(frozen=True, eq=False)
class Row:
    unit: Unit
    role: str
    text: str
    # Of a sentence in its unit. Any other row stands for the whole unit.
    span: Span | None = None

    def reaches_into(self, stretches: Iterable[Span]) -> bool:
        start, end = self.span or (0, len(self.unit.text))
        shared = (self.unit.text[max(start, first) : min(end, last)] for first, last in stretches)
        return any(tokens_of(without_item_mark(text)) for text in shared)


def runs_of(named: Sequence[Row], asked: Sequence[Row]) -> list[list[Row]]:
    """Those that follow one another in a block."""
    runs = groupby(asked, key=lambda row: (row in named, row.unit.number))
    return [list(rows) for (is_named, _), rows in runs if is_named]


def quote_of(rows: Sequence[Row]) -> str:
    """From the first of a block's sentences to the last; nothing, if they are no sentences."""
    spans = sorted(row.span for row in rows if row.span)
    return without_item_mark(rows[0].unit.text[spans[0][0] : spans[-1][1]]) if spans else ""


def restated_by(text: str, named: Sequence[Row], asked: Sequence[Row]) -> list[Row]:
    """The rows of one block. Models miscount, so the claim's own words can overrule its numbers."""
    stems = content_stems(text)

    def held(rows: Iterable[Row]) -> int:
        return len(held_by(" ".join(row.text for row in rows), stems))

    # An earlier sentence that is named after the others is only drawn on.
    blocks: dict[int, list[Row]] = {}
    for row in (row for row in named if row in asked):
        block = blocks.setdefault(row.unit.number, [])
        if not block or asked.index(row) >= asked.index(block[0]):
            block.append(row)
    rows = next(iter(blocks.values()), [])
    # A lead-in takes most of its words from elsewhere, and must stay before what it announces.
    if rows and text.endswith(COLONS) and rows[-1].text.endswith(COLONS):
        return rows
    if not (rows and rows[0].span) or 3 * held(rows) < len(stems):
        rows = max(blocks.values(), key=lambda rows: (bool(rows[0].span), held(rows)), default=[])
    if 3 * held(rows) < len(stems):
        best = max(asked, key=lambda row: held([row]))
        rows = [best] if held([best]) > max(2, len(stems) / 2, held(named)) else rows
    for row in (row for row in asked if rows and row.unit is rows[0].unit):
        if held([*rows, row]) - held(rows) >= max(3, len(stems) / 3):
            rows = [*rows, row]
    return rows
