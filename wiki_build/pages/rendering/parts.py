"""A section with a page of its own still stands on its parent's, as a link and its opening."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.ingest.parsing.model import Block, Passage, refs_in
from wiki_build.pages.claims import COLONS, Claim, PageClaims, caption
from wiki_build.pages.outline import Target
from wiki_build.pages.rendering.linking import Destinations, Linker, References
from wiki_build.text.language import Language, size
from wiki_build.text.markup import escape

_ENOUGH, _LIST, _LONGEST = 60, 500, 1500
_NEXT_ITEM = re.compile(r"\s*\n(?=(?:[-*+]|\d+[.)]) )")
_PROSE, _DISPLAYS = ("paragraph", "list"), ("code", "table")


class Part(Struct, frozen=True):
    path: str
    name: str
    # Where it begins in the source, and the depth of its heading on the parent's page.
    line: int
    level: int
    opening: tuple[Claim, ...]


def opening_of(claims: Sequence[Claim], room: int) -> tuple[Claim, ...]:
    """Its first words in whole blocks or items, after the headings that they stand under."""
    return _opening(claims, room, _PROSE) or _opening(claims, room, _DISPLAYS)


def _opening(claims: Sequence[Claim], room: int, kinds: tuple[str, ...]) -> tuple[Claim, ...]:
    above: list[Claim] = []
    taken: list[Claim] = []
    room, said = min(room, _LONGEST), 0
    for claim in claims:
        block = claim.block
        if block.kind in ("heading", "caption") and not taken:
            level = block.level
            above = [*(c for c in above if not level or 0 < c.block.level < level), claim]
        elif taken or (block.kind in kinds and re.search(r"\w", block.own_words)):
            if block.kind == "list" and size(block.text) > _LIST:
                claim = replace(claim, block=(block := _first_items(block)))
            said += size(block.text)
            if said > room or block.kind not in _PROSE + _DISPLAYS:
                break
            taken.append(claim)
            if said >= _ENOUGH and not block.text.endswith(COLONS):
                break
    used = {label for claim in taken for label in claim.block.footnotes}
    return (*above, *taken, *(c for c in claims if c.block.defines in used)) if taken else ()


def _first_items(block: Block) -> Block:
    items = [item for passage in block.passages for item in passage.items]
    lines = sorted({item.first for item in items if item.marker[:1].strip()})[1:]
    cuts = [
        (number, found.start())
        for number, part in enumerate(block.parts)
        if isinstance(part, str)
        for found in _NEXT_ITEM.finditer(part)
    ]
    if not cuts or len(cuts) != len(lines):
        return block
    short = (sum(size(item.text) for item in items if item.first < line) <= _LIST for line in lines)
    at = max(0, sum(short) - 1)
    (number, end), kept = cuts[at], [item for item in items if item.first < lines[at]]
    parts = (*block.parts[:number], str(block.parts[number])[:end])
    passage = Passage(block.first, lines[at] - 1, "", " ".join(item.text for item in kept))
    return replace(block, last=passage.last, parts=parts, passages=(passage,))


def links_in(parts: Iterable[Part]) -> list[tuple[str, Target]]:
    claims = (claim for part in parts for claim in part.opening)
    return [(c.source, Target.of(ref)) for c in claims for ref in refs_in(c.block.parts)]


def with_parts(
    page: PageClaims,
    parts: Sequence[Part],
    linker: Linker,
    destinations: Destinations,
    language: Language,
) -> PageClaims:
    """Only for showing it: the parts' words are searched, and warned of, on their own pages."""
    if not (parts and page.claims):
        return page
    source, waiting, claims = page.claims[0].source, list(parts), list[Claim]()
    references = References(linker, destinations, {source: ""}, language)
    for claim in (*page.claims, None):
        # Footnotes and filed answers stand below all else, whatever their lines.
        while waiting and (
            not claim or claim.filed or claim.block.defines or waiting[0].line < claim.block.first
        ):
            claims += _shown(waiting.pop(0), source, references)
        claims += [claim] if claim else []
    return replace(page, claims=tuple(claims))


def _shown(part: Part, source: str, references: References) -> Iterator[Claim]:
    link = references.linker.titled(part.name, part.path)
    heading = Block("heading", part.line, part.line, (link,), level=part.level)
    yield Claim(source, part.name, heading)
    for claim in part.opening:
        block = claim.block
        if block.kind == "heading":
            yield replace(claim, block=caption(block.first, escape(block.text).rstrip(":：")))
            continue
        text = references.markdown(block.parts, source).strip("\n")
        if block.kind not in ("caption", "footnote"):
            # As a quotation it is no passage of this page, so a hand edit follows the real one.
            text = "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))
        yield replace(claim, block=replace(block, parts=(text,)))
