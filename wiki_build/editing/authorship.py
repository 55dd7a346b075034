"""Whose words are whose on an edited page."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from wiki_build.documents.hidden import without_hidden
from wiki_build.documents.model import Block
from wiki_build.documents.passages import plain_text
from wiki_build.documents.reader import read_document
from wiki_build.editing.layout import TITLE
from wiki_build.editing.links import without_targets
from wiki_build.editing.notes import Change, Note, first_lines
from wiki_build.editing.pieces import Piece, parts_of, pieces_of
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


def with_edits(page: PageClaims, note: Note) -> PageClaims:
    """For search: a person's words are found in their note, and those they struck out nowhere."""
    struck = [_seen(c.was) for c in note.changes if c.strikes]
    own = dict(_own_claims(note))
    claims, reading = [], []
    for claim in page.claims:
        claims.append(_without(claim, struck))
        if claims[-1] is not claim:
            versions = (
                c for c in own if c.strikes and _without(claim, [_seen(c.was)]) is not claim
            )
            reading += [each.block for change in versions for each in own[change]]
        reading.append(claims[-1].block)
    typed = tuple(claim for claims in own.values() for claim in claims)
    lead = (*reading, *(claim.block for claim in typed))[:_LEAD_BLOCKS]
    edited = replace(page, claims=tuple(claims), own=typed, lead=lead)
    return _without_overruled_summary(edited, note, struck)


def _without_overruled_summary(page: PageClaims, note: Note, struck: list[str]) -> PageClaims:
    """A summary may put a statement in other words, so any word in common counts against it."""
    stems = content_stems(" ".join(struck)) - content_stems(page.title)
    is_cited = any(_without(claim, struck) is not claim for claim in page.opening_cites)

    def is_overruled(summary: str) -> bool:
        return is_cited or not stems.isdisjoint(content_stems(summary))

    # One that the person has edited too stays as they left it.
    is_edited = any(change.strikes and change.above[:1] == (TITLE,) for change in note.changes)
    if not is_edited and is_overruled(page.opening):
        page = replace(page, opening="", opening_cites=())
    if not note.summary and is_overruled(f"{page.description} {page.gloss}"):
        page = replace(page, description="", gloss="")
    return page


def _own_claims(note: Note) -> Iterator[tuple[Change, list[Claim]]]:
    for change, line in first_lines(note):
        if change in note.shown:
            text = masked(without_hidden(change.text).text)[0]
            blocks = read_document("\n" * (line - 1) + text, "markdown").blocks
            yield change, [Claim(note.file, "", block) for block in blocks]


def _seen(markdown: str) -> str:
    piece = Piece("", markdown)
    if piece.is_code:
        return markdown
    words = re.sub(r"(?m)^[ \t>#]*(?:(?:[-*+]|\d+[.)]) )?", "", without_targets(markdown))
    return plain_text(re.sub(r"(?<!\\)[\[\]]|(?<=\])\([^()\s]*\)", "", words))


def _without(claim: Claim, struck: list[str]) -> Claim:
    block: Block = claim.block
    passages = []
    for passage in block.passages:
        text = passage.text
        for words in struck:
            # A statement has one passage or several; the items of a list may share one.
            is_whole = loose_key(words) == loose_key(text)
            is_part = loose_key(text) in loose_key(words) and (
                claim.is_restated or loose_key(block.text) == loose_key(words)
            )
            if is_whole or is_part:
                text = ""
            elif block.kind == "list" and words:
                text = re.sub(
                    rf"(?:^|(?<=[.!?:;。！？：；] )){re.escape(words)}(?:;? |$)", "", text
                )
        passages += [replace(passage, text=text.strip("; "))] if text.strip("; ") else []
    if [p.text for p in passages] == [p.text.strip("; ") for p in block.passages]:
        return claim
    return replace(claim, block=replace(block, passages=tuple(passages)))
