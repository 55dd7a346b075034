"""The numbered rows that the writer is shown of a source, and which of them a claim restates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from wiki_build.documents.draft import Span
from wiki_build.text.sentences import without_item_mark
from wiki_build.text.words import content_stems, held_by
from wiki_build.writing.quotes import tokens_of
from wiki_build.writing.units import Unit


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

    own = [row for row in named if row in asked]
    # An earlier sentence that is named after the others is only drawn on.
    blocks = (
        [row for row in own if row.unit is first.unit and asked.index(row) >= asked.index(first)]
        for first in _first_of_each_block(own)
    )
    rows = max(blocks, key=lambda rows: (bool(rows[0].span), held(rows)), default=[])
    if 3 * held(rows) < len(stems):
        best = max(asked, key=lambda row: held([row]))
        rows = [best] if held([best]) > max(2, len(stems) / 2, held(named)) else rows
    for row in (row for row in asked if rows and row.unit is rows[0].unit):
        if held([*rows, row]) - held(rows) >= max(3, len(stems) / 3):
            rows = [*rows, row]
    return rows


def _first_of_each_block(rows: Sequence[Row]) -> list[Row]:
    firsts: dict[int, Row] = {}
    for row in rows:
        firsts.setdefault(row.unit.number, row)
    return list(firsts.values())
