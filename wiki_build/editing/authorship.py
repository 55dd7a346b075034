"""Whose words are whose on an edited page."""

from collections.abc import Iterator, Mapping, Sequence, Set

from msgspec.structs import replace

from wiki_build.documents.hidden import without_hidden
from wiki_build.documents.model import Block, Item
from wiki_build.documents.reader import read_document
from wiki_build.editing.layout import TITLE
from wiki_build.editing.notes import Change, Note, first_lines
from wiki_build.editing.pieces import Piece, parts_of, pieces_of
from wiki_build.editing.standing import (
    Renames,
    as_rows,
    cells_typed,
    renamed_headings,
    renames_of,
    under,
    with_header,
    wording_now,
)
from wiki_build.editing.striking import Finder, as_seen, units_of, without_units
from wiki_build.pages.claims import Claim, PageClaims
from wiki_build.text.markup import loose_key
from wiki_build.text.secrets import masked
from wiki_build.text.words import content_stems

# More than a summary looks at.
_LEAD_BLOCKS = 24


def built_lines(text: str, note: Note | None) -> list[tuple[int, str]]:
    """A page's lines by number, without the words that its note has."""
    lines: dict[int, str] = dict(enumerate(text.split("\n"), start=1))
    changes = [*note.shown, *(c for c in note.changes if c.kind == "moved")] if note else []
    pieces = parts_of(text).pieces if changes else []
    own: set[int] = set()
    for change in changes:
        own.update(_positions(change, pieces, own))
    for piece in (pieces[position] for position in sorted(own)):
        for number, part in enumerate(piece.text.split("\n"), start=piece.line):
            before, _, after = lines[number].rpartition(part) if part else ("", "", "")
            lines[number] = f"{before.rstrip()} {after.lstrip()}".strip()
            if not lines[number]:
                del lines[number]
    return list(lines.items())


def _positions(change: Change, pieces: list[Piece], taken: set[int]) -> list[int]:
    """A person may repeat the build's words, so what stands around them decides which are whose."""
    wanted = [piece.form for piece in pieces_of(change.text or change.was)]
    forms = [None if n in taken else piece.form for n, piece in enumerate(pieces)]

    def fit(start: int) -> tuple[bool, bool, bool, int]:
        is_cited = bool(pieces[start].citation) and change.kind == "added"
        is_in_place = start > 0 and change.above[:1] == (pieces[start - 1].key,)
        return not is_cited, pieces[start].words in change.text, is_in_place, start

    starts = [n for n in range(len(forms)) if wanted and forms[n : n + len(wanted)] == wanted]
    if starts:
        start = max(starts, key=fit)
        return list(range(start, start + len(wanted)))
    # It has been edited again since.
    places = ([n for n, form in enumerate(forms) if form == each] for each in wanted)
    return [max(found, key=fit) for found in places if found]


def with_edits(page: PageClaims, note: Note, renames: Renames) -> PageClaims:
    """For search: a person's words are found in their note, and those they struck out nowhere.

    `renames` are those of the pages above it.
    """
    finder = Finder(page.claims)
    struck = {change: finder.struck_by(change) for change in note.changes if change.strikes}
    # The title and the sections of a distilled page are no claims.
    elsewhere = tuple(change for change, found in struck.items() if not found)
    renames = {**renames, **renamed_headings([replace(note, changes=elsewhere)])}
    claims, homes = [], []
    for number, claim in enumerate(page.claims):
        gone = {unit: change for change, found in struck.items() for unit in found.get(number, ())}
        renames = _renames_after(claim, gone, renames)
        homes.append(_with_typed_header(under(claim.block, renames), gone))
        block = _with_typed_header(without_units(under(claim.block, renames), gone.keys()), gone)
        claims.append(_with_places(replace(claim, block=block), renames, is_struck=bool(gone)))

    headings = {b.text for b in homes if b.kind == "heading"} | {*renames.values()}
    own = {}
    for change, blocks in _own_blocks(note):
        near = [homes[n] for n in (*struck.get(change, ()), *finder.beside(change))]
        own[change] = [_placed(block, near, headings) for block in blocks]
    typed = tuple(Claim(note.file, "", block) for blocks in own.values() for block in blocks)
    reading: list[Block] = []
    for number, claim in enumerate(claims):
        reading += (b for change in own if number in struck.get(change, ()) for b in own[change])
        reading.append(claim.block)
    lead = (*reading, *(claim.block for claim in typed))[:_LEAD_BLOCKS]
    edited = replace(page, claims=tuple(claims), own=typed, lead=lead)
    return _without_overruled_summary(edited, note)


def _renames_after(claim: Claim, gone: Mapping[Item, Change], renames: Renames) -> Renames:
    """An edit holds for what follows, until the page says the same again."""
    after = dict(renames)
    for unit in (unit for p in claim.block.passages for unit in units_of(p, claim.block)):
        if change := gone.get(unit):
            for was in filter(None, (unit.text, claim.quoted)):
                after |= renames_of(was, wording_now(change))
        elif not claim.is_restated:
            for key in renames_of(unit.text):
                after.pop(key, None)
    return after


def _with_typed_header(block: Block, gone: Mapping[Item, Change]) -> Block:
    headers = {passage.header for passage in block.passages} - {()}
    for unit, change in gone.items():
        if unit.cells in headers:
            return with_header(block, cells_typed(change.text))
    return block


def _with_places(claim: Claim, renames: Renames, *, is_struck: bool) -> Claim:
    """The other places that a statement cites are quoted too, and go with it."""

    def edited(place: Claim) -> Claim:
        block = under(place.block, renames)
        kept = (p for p in block.passages if not is_struck and loose_key(p.text) not in renames)
        place = replace(place, block=replace(block, passages=tuple(kept)))
        return _with_places(place, renames, is_struck=is_struck)

    context, repeats = (tuple(map(edited, each)) for each in (claim.context, claim.repeats))
    return replace(claim, context=context, repeats=repeats)


def _placed(block: Block, near: Sequence[Block], headings: Set[str]) -> Block:
    """A person's item under "Do not:" needs that context as much as the source's items do."""
    homes = [home for home in near if home.passages]
    if table := next((home for home in homes if home.kind == "table"), None):
        block = as_rows(block, table.passages[-1].header)
    alike = [home for home in homes if home.kind == block.kind and block.kind != "paragraph"]
    context = next((home.passages[0].context for home in (*alike, *homes)), ())
    above = [text for text in context if alike or text in headings]
    passages = (replace(p, context=(*above, *p.context)) for p in block.passages)
    return replace(block, passages=tuple(passages))


def _without_overruled_summary(page: PageClaims, note: Note) -> PageClaims:
    """A summary may put a statement in other words, so any word in common counts against it."""
    struck, cited = [c for c in note.changes if c.strikes], Finder(page.opening_cites)
    stems = content_stems(" ".join(as_seen(c.was) for c in struck)) - content_stems(page.title)
    is_cited = any(map(cited.struck_by, struck))

    def is_overruled(summary: str) -> bool:
        return is_cited or not stems.isdisjoint(content_stems(summary))

    # One that the person has edited too stays as they left it.
    is_edited = any(change.strikes and change.above[:1] == (TITLE,) for change in note.changes)
    if not is_edited and is_overruled(page.opening):
        page = replace(page, opening="", opening_cites=())
    if not note.summary and is_overruled(f"{page.description} {page.gloss}"):
        page = replace(page, description="", gloss="")
    return page


def _own_blocks(note: Note) -> Iterator[tuple[Change, Sequence[Block]]]:
    for change, line in first_lines(note):
        if change in note.shown:
            text = masked(without_hidden(change.text).text)[0]
            yield change, read_document("\n" * (line - 1) + text, "markdown").blocks
