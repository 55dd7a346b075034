"""A document as the writer sees it: its blocks, with a long paragraph in several."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from wiki_build.documents.draft import Draft, Span, stripped, substituted
from wiki_build.documents.model import Block, Document, refs_in, without_refs
from wiki_build.hashing import digest_text
from wiki_build.text.cuts import Piece, local_cuts
from wiki_build.text.language import one_line, size
from wiki_build.text.typography import as_read, struck_spans
from wiki_build.writing.prose import literal_markdown
from wiki_build.writing.quotes import span_in_source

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
    # The headings above it, from the top, by number.
    headings: tuple[int, ...]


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
            text = text.strip()
            text = text or " ".join(ref.target[:80] for ref in refs_in(block.parts))
            if role == "figure" and block.kind in ("paragraph", "caption") and refs_in(block.parts):
                text = f"(image) {text}"
            key = digest_text(one_line(text))[:16]
            units.append(Unit(len(units), position, block, role, text, key, above))
            above += (len(units) - 1,) if role == "heading" else ()
    return units


def heading_words(units: Sequence[Unit], unit: Unit, title: str) -> str:
    return "\n".join([title, *(units[number].block.text for number in unit.headings)])


def nearest_heading(units: Sequence[Unit], unit: Unit) -> str:
    return units[unit.headings[-1]].block.text if unit.headings else ""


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
