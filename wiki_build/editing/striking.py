"""Finding the statements, items and rows that a person took off a page, and doing without them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from itertools import groupby

from msgspec.structs import replace

from wiki_build.documents.model import Block, Item, Passage, without_refs
from wiki_build.documents.passages import joined_text, plain_text
from wiki_build.editing.notes import Change
from wiki_build.editing.pieces import Piece, pieces_of
from wiki_build.pages.claims import Claim
from wiki_build.text.links import without_targets
from wiki_build.text.markup import loose_key

# A list or a table has its citation on a line of its own, which tells no place from another.
_CITATION_ALONE = Piece("", "").key


class Finder:
    """Where on a page a change was made. Claims go by their positions."""

    def __init__(self, claims: Sequence[Claim]) -> None:
        self._claims = claims
        self._units = [[u for p in c.block.passages for u in units_of(p, c.block)] for c in claims]
        self._holders: dict[str, set[int]] = defaultdict(set)
        for number, claim in enumerate(claims):
            for piece in pieces_of(without_refs(claim.block.parts)):
                self._holders[piece.key].add(number)

    def struck_by(self, change: Change) -> dict[int, list[Item]]:
        words = as_seen(change.was)
        # "C" and "C++" differ, unless the page has neither as it was typed.
        for key in (_tight_key, loose_key):
            if found := {
                n: units
                for n, claim in enumerate(self._claims)
                if (units := list(_spelling(words, self._units[n], key, claim.is_restated)))
            }:
                return {n: found[n] for n in self._nearest(found.keys(), change)}
        return {}

    def beside(self, change: Change) -> list[int]:
        """Those right above and below it."""
        sides = (
            [k for k in side if k != _CITATION_ALONE][:1] for side in (change.above, change.below)
        )
        return [n for side in sides for k in side for n in self._nearest(self._holders[k], change)]

    def _nearest(self, numbers: Set[int], change: Change) -> list[int]:
        """A page may say the same twice, so what stands around the change decides."""
        fits = {
            n: sum(
                1 / (1 + abs(n - held)) / rank
                for side, sign in ((change.above, -1), (change.below, 1))
                for rank, key in enumerate(side, start=1)
                for held in self._holders[key]
                if (held - n) * sign >= 0
            )
            for n in sorted(numbers)
        }
        return [n for n, fit in fits.items() if fit == max(fits.values())]


def as_seen(markdown: str) -> str:
    if Piece("", markdown).is_code:
        return markdown.partition("\n")[2].rpartition("\n")[0]
    words = re.sub(r"(?m)^[ \t>#]*(?:(?:[-*+]|\d+[.)]) )?", "", without_targets(markdown))
    return plain_text(re.sub(r"(?<!\\)[\[\]]|(?<=\])\([^()\s]*\)", "", words))


def units_of(passage: Passage, block: Block) -> Sequence[Item]:
    """The parts of it that can be edited one by one."""
    if passage.items:
        return passage.items
    pieces = pieces_of(passage.quote) if block.kind in ("list", "quote") else []
    if passage.is_code or len(pieces) < 2:
        return [Item(passage.first, passage.last, passage.text)]
    firsts = [passage.first + piece.line - 1 for piece in pieces]
    return [
        Item(first, first + piece.text.count("\n"), as_seen(piece.text))
        for first, piece in zip(firsts, pieces, strict=True)
    ]


def without_units(block: Block, struck: Set[Item]) -> Block:
    """A quote is what stands in its lines, so a passage that loses its middle becomes two."""
    passages: list[Passage] = []
    for passage in block.passages:
        units = units_of(passage, block)
        if struck.isdisjoint(units):
            passages.append(passage)
            continue
        runs = groupby(units, key=struck.__contains__)
        passages += (_part(passage, list(run)) for is_struck, run in runs if not is_struck)
    return replace(block, passages=tuple(passages))


def _part(passage: Passage, units: list[Item]) -> Passage:
    first, last = units[0].first, units[-1].last
    lines = passage.quote.split("\n")[first - passage.first : last - passage.first + 1]
    return replace(
        passage,
        first=first,
        last=last,
        quote="\n".join(lines).strip(),
        text=joined_text(unit.text for unit in units),
        items=tuple(units) if passage.items else (),
    )


def _tight_key(text: str) -> str:
    return re.sub(r"[\s|]", "", text)


def _spelling(
    words: str, units: Sequence[Item], key: Callable[[str], str], is_restated: bool
) -> Iterator[Item]:
    """The units that make up those words: a long statement has several, and a restatement may
    share its sentence with others."""
    wanted, keys = key(words), [key(" ".join(unit.cells) or unit.text) for unit in units]
    for start in range(len(units)):
        end, said = start, ""
        while end < len(units) and said != wanted and wanted.startswith(said):
            end, said = end + 1, said + keys[end]
        if said == wanted:
            yield from units[start:end]
        elif is_restated and keys[start] and keys[start] in wanted:
            yield units[start]
