"""From an edited file to the note that gives it."""

import base64
import hashlib
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby

from msgspec.structs import replace

from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.pages.editing.notes import Change, Note, brought_up_to_date, entries_of, with_fields
from wiki_build.pages.editing.overlay import ALIKE, Layout, Overlay
from wiki_build.pages.editing.pieces import (
    CITATION,
    Piece,
    cited_pieces,
    joined,
    likeness,
    parts_of,
    pieces_of,
    shares,
    unfenced,
    with_sound_front_matter,
)
from wiki_build.pages.rendering.seal import Seal, seal_of
from wiki_build.text.links import without_targets
from wiki_build.text.secrets import masked

_SIZE = 4
# Whether an edited piece links elsewhere than the built one with the same words.
Retargeted = Callable[[str, str], bool]
_MOST_PAIRS = 2500
# A person's side of a conflict is still that after a small edit.
_SAME = 0.8


# Short hashes of a page's built pieces and fields, which its seal holds.
#
# By them a clone tells what a person typed from what an earlier version of the source said.


def mark_of(said: object) -> str:
    """Of a piece's form, or of a field's key and value."""
    return base64.b64encode(hashlib.sha256(repr(said).encode()).digest()[:3]).decode()


def marks_of(built: str, note: Note | None) -> tuple[set[str], set[str]]:
    """Those of the fields, and of the pieces. A title or a field that was edited has none."""
    front_matter, pieces = parts_of(built)
    note = note or Note("")
    own = {*note.added, *note.dropped}
    own.update(key for key in ("title", "summary", "category") if getattr(note, key))
    entries = entries_of(front_matter or "").values()
    return (
        {mark_of(entry) for entry in entries if entry[0] not in own},
        {mark_of(piece.form) for piece in pieces[bool(note.title) :] if piece.words},
    )


def packed_marks(built: str, note: Note | None) -> str:
    return ".".join("".join(sorted(marks)) for marks in marks_of(built, note))


def unpacked_marks(packed: str) -> tuple[set[str], set[str]]:
    fields, pieces = (
        {part[at : at + _SIZE] for at in range(0, len(part), _SIZE)}
        for part in packed.partition(".")[::2]
    )
    return fields, pieces


# Comparing the edited file with the page as it was built.


def adopted(
    note: Note, built: str, shown: Note, edited: str, retargeted: Retargeted, *, is_certain: bool
) -> Note:
    """`edited` was made from `built` with the edits in `shown`; `note` may have newer ones.

    Unless that `is_certain`, the marks in its seal tell what the build wrote. If it has none,
    nothing counts as removed, and new text may be old source text.
    """
    overlay = Overlay(built, shown)
    published = overlay.page("en")
    front_matter, pieces = parts_of(with_sound_front_matter(edited, published))
    seal = seal_of("", edited)
    earlier = _Earlier(seal, built, pieces) if seal and seal.marks and not is_certain else None
    is_certain |= earlier is not None
    aside: list[str] = []
    if front_matter is not None:
        before = parts_of(published).front_matter or ""
        if earlier:
            front_matter = brought_up_to_date(front_matter, before, earlier.had_field)
        note, aside = with_fields(note, before, front_matter, is_certain=is_certain)
    is_certain &= earlier is not None or not _is_cut_off(edited, published)
    forms = {piece.form for piece in overlay.layout.pieces}
    pieces = list(unfenced(pieces, lambda p: p.form in forms or bool(earlier and earlier.had(p))))
    if earlier:
        pieces = [piece for piece in pieces if piece.form in forms or not earlier.had(piece)]
    elif not is_certain:
        # The edits that are on record stay as they are.
        own = {piece.form for change in note.shown for piece in pieces_of(change.text)} - forms
        pieces = [piece for piece in pieces if piece.form not in own]
    comparison = _Comparison(overlay, published, pieces, retargeted, is_certain, earlier)
    if (title := comparison.title) is not None:
        is_other = note.title not in (shown.title, title)
        aside += [f"title: {note.title}"] * is_other + [title] * (not is_certain)
        note = replace(note, title=title) if is_certain else note
    changes = list(comparison.changes())
    kept = "\n".join(change.text for change in changes)
    aside += [*comparison.aside, *(c for c in comparison.citations_typed if c not in kept)]
    typed, pinned = {piece.form for piece in pieces}, {change.was for change in changes}
    for change in note.changes:
        is_seen = is_certain and any(_is_same(change, other) for other in shown.changes)
        if earlier and earlier.revision < note.revision:
            is_seen = False
        if not change.is_in_force:
            changes.append(change)
        elif change.text:
            is_typed = is_certain and all(piece.form in typed for piece in pieces_of(change.text))
            changes += [change] * (not is_seen and not is_typed)
            # The note may have come another way than the page, and have words that it never had.
            if earlier and is_seen and not is_typed and change.text not in kept:
                changes.append(Change("set aside", change.text, change.was))
        elif change.was not in pinned and (not is_seen or change in overlay.dormant):
            changes.append(change)
    changes += [Change("set aside", text if is_certain else masked(text)[0]) for text in aside]
    return replace(note, changes=tuple(_without_twins(changes)))


class _Earlier:
    """The version that a page was edited from, as far as its seal tells."""

    def __init__(self, seal: Seal, built: str, typed: list[Piece]) -> None:
        self.revision = -1 if seal.revision is None else seal.revision
        self._fields, self._pieces = unpacked_marks(seal.marks)
        seen = marks_of(built, None)[1] | {mark_of(piece.form) for piece in typed}
        # Then a typed piece may be a version of one that the source has lost since.
        self.lacks_a_piece = not self._pieces <= seen

    def had(self, piece: Piece) -> bool:
        return mark_of(piece.form) in self._pieces

    def had_field(self, entry: object) -> bool:
        return mark_of(entry) in self._fields


def _is_cut_off(edited: str, published: str) -> bool:
    """By an accident, more likely than by someone who meant to remove all the rest."""
    headings = [piece.text for piece in parts_of(published).pieces if piece.level == 2]
    return seal_of("", edited) is None and not set(headings[-2:]) & set(edited.split("\n"))


def _is_same(one: Change, other: Change) -> bool:
    return (one.kind, one.was, without_targets(one.text)) == (
        other.kind,
        other.was,
        without_targets(other.text),
    )


def _without_twins(changes: Sequence[Change]) -> Iterator[Change]:
    for number, change in enumerate(changes):
        if change.kind != "set aside" or change not in changes[:number]:
            yield change


class _Comparison:
    def __init__(
        self,
        overlay: Overlay,
        published: str,
        pieces: list[Piece],
        retargeted: Retargeted,
        is_certain: bool,
        earlier: _Earlier | None,
    ) -> None:
        self._earlier = earlier
        self._layout: Layout = overlay.layout
        self._built = built = overlay.layout.pieces
        self._conflicts = overlay.conflicts
        self._is_certain = is_certain
        self._citations = {found[1] for found in CITATION.finditer(published)}
        self._known = {piece.form for piece in parts_of(published).pieces}
        self._typed = [piece for piece in pieces if piece.words]
        self._cited = set(cited_pieces(pieces))
        self.title: str | None = None
        labels = set(map(without_targets, self._citations))
        cited = (
            piece.citation for piece in pieces if piece.citation and is_certain and not earlier
        )
        # Typed in the place of the build's own, these do not stay unless their text is new too.
        self.citations_typed = [c[0] for c in cited if without_targets(c[1]) not in labels]
        self.aside: list[str] = []
        heading = next((n for n, piece in enumerate(self._typed) if piece.level == 1), None)
        if heading is not None and all(piece.form != built[0].form for piece in self._typed):
            self.title = plain_text(self._typed[heading].words[1:])
            self._typed[heading] = built[0]
        # By position among the typed pieces: the built one that it is, or is a version of.
        self._kept = dict(self._aligned(retargeted))
        self._moved = dict(self._moves(retargeted))
        self._changed = dict(self._versions())

    def changes(self) -> Iterator[Change]:
        in_place, before = self._kept | self._changed, -1
        places = range(len(self._typed))
        for is_in_place, members in groupby(places, key=in_place.__contains__):
            run = list(members)
            if is_in_place:
                before = in_place[run[-1]]
                changed = (n for n in run if n in self._changed)
                for place, numbers in groupby(changed, key=self._changed.__getitem__):
                    yield self._version(place, [self._typed[n] for n in numbers])
            else:
                yield from self._insertions(run, before)
        present = {*in_place.values(), *self._moved.values()}
        for number in range(len(self._built)) if self._is_certain else ():
            if number not in present and self._was_open(number):
                yield self._pinned(number, Change("removed"))

    def _was_open(self, number: int) -> bool:
        """Whether the person had that built piece before them, and may change it."""
        was_there = self._earlier is None or self._earlier.had(self._built[number])
        return was_there and not self._layout.is_fixed(number)

    def _pinned(self, place: int, change: Change) -> Change:
        above, below = self._layout.anchors(place - 1, place + 1)
        was, section = self._built[place].words, self._layout.section_at(place)
        return replace(change, was=was, above=above, below=below, section=section)

    def _aligned(self, retargeted: Retargeted) -> Iterator[tuple[int, int]]:
        places = [n for n, piece in enumerate(self._built) if piece.words]
        forms = [self._built[n].form for n in places], [piece.form for piece in self._typed]
        for block in SequenceMatcher(None, *forms, autojunk=False).get_matching_blocks():
            for step in range(block.size):
                typed, built = block.b + step, places[block.a + step]
                if not retargeted(self._built[built].words, self._typed[typed].words):
                    yield typed, built

    def _moves(self, retargeted: Retargeted) -> Iterator[tuple[int, int]]:
        kept = set(self._kept.values())
        gone = [n for n, piece in enumerate(self._built) if piece.words and n not in kept]
        for number, piece in enumerate(self._typed):
            twins = [n for n in gone if self._built[n].form == piece.form]
            if (
                number not in self._kept
                and twins
                and not retargeted(self._built[twins[0]].words, piece.words)
            ):
                gone.remove(twins[0])
                yield number, twins[0]

    def _versions(self) -> Iterator[tuple[int, int]]:
        """In each stretch between kept pieces, the typed ones that stand for built ones."""
        moved, last = set(self._moved.values()), (-1, -1)
        for end in [*sorted(self._kept.items()), (len(self._typed), len(self._built))]:
            typed = [n for n in range(last[0] + 1, end[0]) if n not in self._moved]
            gone = range(last[1] + 1, min(end[1], self._layout.related))
            built = [n for n in gone if n not in moved and self._was_open(n)]
            yield from self._paired(typed, built) if self._is_certain else ()
            last = end

    def _paired(self, typed: list[int], built: list[int]) -> Iterator[tuple[int, int]]:
        if not typed or not built or len(typed) * len(built) > _MOST_PAIRS:
            return
        score, one, other = max(
            (self._likeness(self._typed[t], self._built[b]), t, b) for t in typed for b in built
        )
        if score >= ALIKE:
            first, last = (self._reach(one, step, typed, built, other) for step in (-1, 1))
            yield from ((number, other) for number in range(first, last + 1))
            yield from self._paired(
                [t for t in typed if t < first], [b for b in built if b < other]
            )
            yield from self._paired([t for t in typed if t > last], [b for b in built if b > other])

    def _reach(self, start: int, step: int, typed: list[int], built: list[int], place: int) -> int:
        """A statement that was broken up is still one, with whatever was typed into the break."""
        reach, number = start, start + step
        while number in typed:
            piece = self._typed[number]
            best = max(built, key=lambda each: (likeness(piece, self._built[each]), each == place))
            if best == place and shares(piece, self._built[place])[0] >= _SAME:
                reach = number
            elif likeness(piece, self._built[best]) >= ALIKE:
                break
            number += step
        return reach

    def _likeness(self, typed: Piece, built: Piece) -> float:
        """Whatever was typed before a statement's citation is a version of that statement."""
        is_cited_alike = (
            typed.citation and built.citation and typed.citation[1] == built.citation[1]
        )
        is_same_heading = typed.level and typed.level == built.level
        return likeness(typed, built) + ALIKE * bool(is_cited_alike or is_same_heading)

    def _version(self, place: int, pieces: list[Piece]) -> Change:
        text = joined([Piece(piece.lead or " ", piece.words) for piece in pieces])
        lead = self._built[place].lead
        return self._pinned(place, Change("changed", text, lead=lead, trail=lead))

    def _insertions(self, run: list[int], before: int) -> Iterator[Change]:
        if self._typed[run[0]].lead.count("\n") > 1 and self._is_citation(before + 1):
            before += 1
        # What is typed below all the rest stays there, however many sources are listed.
        is_last = run[-1] + 1 == len(self._typed) and before >= self._layout.sources
        above, below = self._layout.anchors(before, len(self._built) if is_last else before + 1)
        section = () if self._typed[run[0]].level else self._layout.section_at(before)
        changes: list[Change] = []
        for number in run:
            piece, following = self._typed[number], self._typed[number + 1 : number + 2]
            trail = following[0].lead if following else "\n\n"
            lead = piece.lead if number else "\n\n"
            pinned = Change("added", "", "", above, below, lead, trail, section=section)
            change = self._insertion(number, pinned)
            last = changes[-1] if changes else None
            if change and last and _is_one_passage(last, change):
                text = joined([Piece("", last.text), Piece(lead or " ", change.text)])
                changes[-1] = replace(last, text=text, trail=trail)
            elif change:
                changes.append(change)
        yield from changes

    def _insertion(self, number: int, pinned: Change) -> Change | None:
        piece = self._typed[number]
        if (place := self._moved.get(number)) is not None:
            is_movable = self._is_certain and not self._layout.is_fixed(place)
            return replace(pinned, kind="moved", was=piece.words) if is_movable else None
        is_new = not self._is_certain and piece.form not in self._known
        # The build's line numbers would go stale in a person's text.
        is_built = piece.citation and (
            is_new or self._earlier or piece.citation[1] in self._citations
        )
        text = piece.words if is_built else piece.text
        if (is_new and self._looks_listed(number)) or self._replaces_a_source(piece):
            self.aside.append(text)
            return None
        for conflict in self._conflicts:
            old = conflict.change
            if any(likeness(piece, own) > _SAME for own in pieces_of(old.text)):
                # Beside the source's new version, it keeps the place of the old one.
                if conflict.successor is not None:
                    return old if text == old.text else replace(old, text=text, first_digest="")
                return replace(
                    pinned, kind=old.kind, text=text, was=old.was, is_doubtful=old.is_doubtful
                )
        may_be_old = piece.form not in self._known and self._earlier and self._earlier.lacks_a_piece
        # It may be what a source has deleted, so it waits off the page.
        if (is_new or may_be_old) and (piece in self._cited or (is_new and piece.level > 2)):
            return replace(pinned, text=masked(text)[0], is_doubtful=True, is_lapsed=True)
        return replace(pinned, text=text, is_doubtful=is_new)

    def _replaces_a_source(self, piece: Piece) -> bool:
        """The build restores its own row, which must not then stand there twice."""
        rows = set(range(self._layout.sources + 1, len(self._built))) - set(self._kept.values())
        return any(likeness(piece, self._built[row]) >= ALIKE for row in rows)

    def _looks_listed(self, number: int) -> bool:
        """Like a row of Related or of Sources."""
        earlier = (built for typed, built in self._kept.items() if typed < number)
        is_row = self._typed[number].text.lstrip().startswith("- [")
        return is_row and max(earlier, default=0) >= self._layout.related

    def _is_citation(self, number: int) -> bool:
        return number < len(self._built) and not self._built[number].words


def _is_one_passage(one: Change, other: Change) -> bool:
    is_alike = (one.is_doubtful, one.is_lapsed) == (other.is_doubtful, other.is_lapsed)
    return one.kind == other.kind == "added" and is_alike
