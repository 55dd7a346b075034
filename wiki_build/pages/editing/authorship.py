"""Whose words are whose on an edited page, for search, quotes and the checks."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from itertools import groupby

from msgspec.structs import replace

from wiki_build.ingest.parsing.hidden import without_hidden
from wiki_build.ingest.parsing.model import Block, Item, Passage, without_refs
from wiki_build.ingest.parsing.passages import (
    as_parent,
    cells_of,
    joined_text,
    last_sentence,
    plain_text,
    row_text,
)
from wiki_build.ingest.parsing.reader import read_document
from wiki_build.pages.claims import Claim, PageClaims, Sentence
from wiki_build.pages.editing.notes import Change, Note, first_lines
from wiki_build.pages.editing.overlay import TITLE
from wiki_build.pages.editing.pieces import HEADING, Piece, key_of, parts_of, pieces_of
from wiki_build.text.links import without_targets
from wiki_build.text.markup import loose_key
from wiki_build.text.secrets import masked
from wiki_build.text.words import content_stems

# A list or a table has its citation on a line of its own, which tells no place from another.
_CITATION_ALONE = key_of("")
# By the key of a text in a context, what stands in its place; nothing if it was removed.
Renames = Mapping[str, str]
# More than a summary looks at.
_LEAD_BLOCKS = 24


def with_edits(page: PageClaims, note: Note, renames: Renames) -> PageClaims:
    """For search: a person's words are found in their note, and those they struck out nowhere.

    `renames` are those of the pages above it.
    """
    finder = _Finder(page.claims)
    struck = {change: finder.struck_by(change) for change in note.changes if change.strikes}
    page = _with_sentences_struck(page, finder, struck)
    # The title and the sections of a distilled page are no claims.
    elsewhere = tuple(change for change, found in struck.items() if not found)
    renames = {**renames, **renamed_headings([replace(note, changes=elsewhere)])}
    # `homes` are the blocks with nothing struck out, by which typed ones get their context.
    claims, homes = [], []
    for number, claim in enumerate(page.claims):
        gone = {unit: change for change, found in struck.items() for unit in found.get(number, ())}
        renames = _renames_after(claim, gone, renames)
        block = _under(claim.block, renames)
        homes.append(_with_typed_header(block, gone))
        block = _with_typed_header(_without_units(block, gone.keys()), gone)
        claims.append(_with_places(replace(claim, block=block), renames, is_struck=bool(gone)))

    headings = {b.text for b in homes if b.kind == "heading"} | {*renames.values()}
    own = {}
    for change, line in first_lines(note):
        if change not in note.shown:
            continue
        blocks = read_document("\n" * (line - 1) + _readable(change.text), "markdown").blocks
        near = [homes[n] for n in (*struck.get(change, ()), *finder.beside(change))]
        own[change] = [_placed(block, near, headings) for block in blocks]
    typed = tuple(Claim(note.file, "", block) for blocks in own.values() for block in blocks)
    # In the order of reading, a correction stands where the struck words stood.
    reading: list[Block] = []
    for number, claim in enumerate(claims):
        reading += (b for change in own if number in struck.get(change, ()) for b in own[change])
        reading.append(claim.block)
    lead = (*reading, *(claim.block for claim in typed))[:_LEAD_BLOCKS]
    edited = replace(page, claims=tuple(claims), own=typed, lead=lead)
    return _without_overruled_summary(edited, note)


def _with_sentences_struck(
    page: PageClaims, finder: "_Finder", struck: dict[Change, dict[int, list[Item]]]
) -> PageClaims:
    """To strike out a sentence is to strike out its claims, which are added to `struck`.

    Where a person has changed a claim in its own words, the page goes on showing those.
    """

    def stands(sentences: Sequence[Sentence]) -> bool:
        texts = (
            s.markdown or without_refs(page.claims[s.claims[0]].block.parts) for s in sentences
        )
        units = [Item(number, number, _as_seen(text)) for number, text in enumerate(texts)]
        own, is_intact = {n for sentence in sentences for n in sentence.claims}, True
        for change, found in struck.items():
            hit = [
                sentences[u.first] for u in _spelling(_as_seen(change.was), units, loose_key, False)
            ]
            is_intact &= bool(hit) or own.isdisjoint(found)
            found.update({n: finder.units[n] for sentence in hit for n in sentence.claims})
        return is_intact

    is_in_lead = page.in_opening and stands([Sentence(page.opening, page.in_opening)])
    prose = tuple(filter(stands, page.prose))
    return replace(page, in_opening=page.in_opening if is_in_lead else (), prose=prose)


def _renames_after(claim: Claim, gone: Mapping[Item, Change], renames: Renames) -> Renames:
    """An edit holds for what follows, until the page says the same again."""
    after = dict(renames)
    for unit in (unit for p in claim.block.passages for unit in _units_of(p, claim.block)):
        if change := gone.get(unit):
            for was in filter(None, (unit.text, claim.quoted)):
                after |= _renames_of(was, _wording_now(change))
        elif not claim.is_restated:
            for key in _renames_of(unit.text):
                after.pop(key, None)
    return after


def _with_typed_header(block: Block, gone: Mapping[Item, Change]) -> Block:
    headers = {passage.header for passage in block.passages} - {()}
    for unit, change in gone.items():
        if unit.cells in headers:
            return _with_header(block, _cells_typed(change.text))
    return block


def _with_places(claim: Claim, renames: Renames, *, is_struck: bool) -> Claim:
    """The other places that a statement cites are quoted too, and go with it."""

    def edited(place: Claim) -> Claim:
        block = _under(place.block, renames)
        kept = (p for p in block.passages if not is_struck and loose_key(p.text) not in renames)
        place = replace(place, block=replace(block, passages=tuple(kept)))
        return _with_places(place, renames, is_struck=is_struck)

    context, repeats = (tuple(map(edited, each)) for each in (claim.context, claim.repeats))
    return replace(claim, context=context, repeats=repeats)


def _placed(block: Block, near: Sequence[Block], headings: Set[str]) -> Block:
    """A person's item under "Do not:" needs that context as much as the source's items do."""
    homes = [home for home in near if home.passages]
    if table := next((home for home in homes if home.kind == "table"), None):
        block = _as_rows(block, table.passages[-1].header)
    alike = [home for home in homes if home.kind == block.kind and block.kind != "paragraph"]
    context = next((home.passages[0].context for home in (*alike, *homes)), ())
    above = [text for text in context if alike or text in headings]
    passages = (replace(p, context=(*above, *p.context)) for p in block.passages)
    return replace(block, passages=tuple(passages))


def _without_overruled_summary(page: PageClaims, note: Note) -> PageClaims:
    """A summary may put a statement in other words, so any word in common counts against it."""
    struck, cited = [c for c in note.changes if c.strikes], _Finder(page.opening_cites)
    stems = content_stems(" ".join(_as_seen(c.was) for c in struck)) - content_stems(page.title)
    is_cited = any(map(cited.struck_by, struck))

    def is_overruled(summary: str) -> bool:
        return is_cited or not stems.isdisjoint(content_stems(summary))

    # One that the person has edited too stays as they left it.
    is_edited = any(change.strikes and change.above[:1] == (TITLE,) for change in note.changes)
    if not is_edited and is_overruled(page.opening):
        page = replace(page, opening="", opening_cites=(), in_opening=())
    if not note.summary and is_overruled(f"{page.description} {page.gloss}"):
        page = replace(page, description="", gloss="")
    return page


# Finding the statements, items and rows that a person took off a page, and doing without them.


class _Finder:
    """Where on a page a change was made. Claims go by their positions."""

    def __init__(self, claims: Sequence[Claim]) -> None:
        self._claims = claims
        self.units = [[u for p in c.block.passages for u in _units_of(p, c.block)] for c in claims]
        self._holders: dict[str, set[int]] = defaultdict(set)
        for number, claim in enumerate(claims):
            for piece in pieces_of(without_refs(claim.block.parts)):
                self._holders[piece.key].add(number)

    def struck_by(self, change: Change) -> dict[int, list[Item]]:
        words = _as_seen(change.was)
        # "C" and "C++" differ, unless the page has neither as it was typed.
        for key in (_tight_key, loose_key):
            if found := {
                n: units
                for n, claim in enumerate(self._claims)
                if (units := list(_spelling(words, self.units[n], key, claim.is_restated)))
            }:
                return {n: found[n] for n in self._nearest(found.keys(), change)}
        return {}

    def beside(self, change: Change) -> list[int]:
        """Those right above and below it."""
        sides = (change.above, change.below)
        keys = [next((key for key in side if key != _CITATION_ALONE), "") for side in sides]
        return [number for key in keys for number in self._nearest(self._holders[key], change)]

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


def _readable(typed: str) -> str:
    return masked(without_hidden(typed).text)[0]


def _as_seen(markdown: str) -> str:
    if Piece("", markdown).is_code:
        return markdown.partition("\n")[2].rpartition("\n")[0]
    words = re.sub(r"(?m)^[ \t>#]*(?:(?:[-*+]|\d+[.)]) )?", "", without_targets(markdown))
    return plain_text(re.sub(r"(?<!\\)[\[\]]|(?<=\])\([^()\s]*\)", "", words))


def _units_of(passage: Passage, block: Block) -> Sequence[Item]:
    """The parts of it that can be edited one by one."""
    if passage.items:
        return passage.items
    pieces = pieces_of(passage.quote) if block.kind in ("list", "quote") else []
    if passage.is_code or len(pieces) < 2:
        return [Item(passage.first, passage.last, passage.text)]
    firsts = [passage.first + piece.line - 1 for piece in pieces]
    return [
        Item(first, first + piece.text.count("\n"), _as_seen(piece.text))
        for first, piece in zip(firsts, pieces, strict=True)
    ]


def _without_units(block: Block, struck: Set[Item]) -> Block:
    """A quote is what stands in its lines, so a passage that loses its middle becomes two."""
    passages: list[Passage] = []
    for passage in block.passages:
        units = _units_of(passage, block)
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


# What the passages of an edited page stand under: the person's headings, lead-ins and headers.


def _renames_of(was: str, now: str = "") -> dict[str, str]:
    """For each form that a text can have in a context."""
    return {loose_key(form(was)): form(now) for form in (last_sentence, as_parent)}


def _wording_now(change: Change) -> str:
    """Of several lines that took the place of one, the last leads in to what follows."""
    return "".join(_as_seen(piece.text) for piece in pieces_of(_readable(change.text))[-1:])


def renamed_headings(notes: Iterable[Note]) -> dict[str, str]:
    """The titles and headings of a page are the context of the pages under it too."""
    renames: dict[str, str] = {}
    for note in notes:
        for name in (note.name, note.name.rpartition(": ")[2]) if note.title else ():
            renames[loose_key(name)] = masked(note.title)[0]
        for change in note.changes:
            if change.strikes and HEADING.match(change.was):
                renames[loose_key(_as_seen(change.was))] = _wording_now(change)
    return renames


def _under(block: Block, renames: Renames) -> Block:
    def renamed(passage: Passage) -> Passage:
        context = (renames.get(loose_key(text), text) for text in passage.context)
        return replace(passage, context=tuple(filter(None, context)))

    return replace(block, passages=tuple(map(renamed, block.passages)))


def _cells_typed(markdown: str) -> tuple[str, ...]:
    row = _readable(markdown).partition("\n")[0].strip()
    return tuple(map(plain_text, cells_of(row))) if row.startswith("|") else ()


def _with_header(block: Block, header: tuple[str, ...]) -> Block:
    def rows(passage: Passage) -> Passage:
        items = tuple(replace(i, text=row_text(i.cells, header)) for i in passage.items)
        return replace(passage, items=items, header=header, text=joined_text(i.text for i in items))

    passages = (rows(p) if p.items and p.items[0].cells else p for p in block.passages)
    return replace(block, passages=tuple(passages))


def _as_rows(block: Block, header: tuple[str, ...]) -> Block:
    """Rows that were typed into a table are read without it, as a paragraph."""
    passages = []
    for passage in block.passages:
        lines = enumerate(passage.quote.split("\n"), start=passage.first)
        rows = [Item(n, n, "", cells=_cells_typed(line)) for n, line in lines]
        if not all(row.cells for row in rows):
            return block
        items = (row for row in rows if row.cells != header and "".join(row.cells).strip("-: "))
        passages.append(replace(passage, items=tuple(items)))
    table = replace(block, kind="table", passages=tuple(p for p in passages if p.items))
    return _with_header(table, header)


# Whose each line of the published page is.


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
