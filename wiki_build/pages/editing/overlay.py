"""Finding the places of a person's edits in the page that the sources give, and applying them."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from wiki_build.pages.editing.notes import TEXT_FIELDS, Change, Note
from wiki_build.pages.editing.pieces import (
    ALIKE,
    Piece,
    joined,
    key_of,
    likeness,
    parts_of,
    pieces_of,
)
from wiki_build.pages.naming import section_subject
from wiki_build.pages.rendering.seal import Marks
from wiki_build.store.records import Problem
from wiki_build.text.front_matter import own_fields, with_front_matter
from wiki_build.text.language import Language
from wiki_build.text.links import without_targets
from wiki_build.text.phrases import EDITED_FROM, phrase
from wiki_build.text.subjects import Subject, is_version_of

_START, _END, TITLE = "start", "end", "title"
_MOST_ANCHORS = 4
_BLANK_LINE = "\n\n"


class PageText(Struct, frozen=True, omit_defaults=True):
    text: str
    warnings: tuple[Problem, ...]
    # If a person has edited it: the page that the sources give, and what was laid over that.
    built: str = ""
    note: Note | None = None

    @property
    def unedited(self) -> str:
        return self.built or self.text


def marks_of(built: str, note: Note | None) -> Marks:
    """For its seal. A built page has a person's title and values in it, and these get none."""
    front_matter, pieces = parts_of(built)
    note = note or Note("")
    own = {*note.added, *note.dropped, *(key for key in TEXT_FIELDS if getattr(note, key))}
    entries = (entry for entry in own_fields(front_matter or "").items() if entry[0] not in own)
    return Marks.of(entries, (piece.form for piece in pieces[bool(note.title) :] if piece.words))


class BuiltPage:
    """A page without edits. Its pieces go by their positions, and a change names them by keys."""

    def __init__(self, text: str) -> None:
        front_matter, self.pieces = parts_of(text)
        self.front_matter = front_matter or ""
        sections = [n for n, piece in enumerate(self.pieces) if piece.level == 2]
        self.related, self.sources = sections[-2:]
        self.keys: list[str] = []
        self._places: dict[str, list[int]] = defaultdict(list)
        for number, piece in enumerate(self.pieces):
            self.keys.append(self._key(number, piece))
            self._places[self.keys[-1]].append(number)
        self._places |= {_START: [-1], _END: [len(self.pieces)]}
        self._subjects: dict[int, Subject] = {}

    def is_editable(self, number: int) -> bool:
        """The title, citations, the last two headings and the list of sources are the build's."""
        is_frame = number in (0, self.related) or number >= self.sources
        return not is_frame and bool(self.pieces[number].words)

    def anchors(self, before: int, after: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Of what stands between two positions. The headings above it outlast the rest."""
        above, below = [*reversed(self.keys[: before + 1]), _START], [*self.keys[after:], _END]
        further = range(before - _MOST_ANCHORS, 0, -1)
        headings = [self.keys[n] for n in further if self.pieces[n].level]
        return (*above[:_MOST_ANCHORS], *headings[:2]), tuple(below[:_MOST_ANCHORS])

    def change_at(self, number: int, text: str) -> Change:
        """The one that puts that text in the place of a piece. With no text, it removes it."""
        piece, section = self.pieces[number], self.section_at(number)
        above, below = self.anchors(number - 1, number + 1)
        if not text:
            return Change("removed", "", piece.words, above, below, section=section)
        space = piece.lead
        return Change("changed", text, piece.words, above, below, space, space, section=section)

    def section_at(self, number: int) -> tuple[str, ...]:
        """As a change stores it. A heading that the page repeats does not name its section."""
        return tuple(
            f"{self.keys[n] if self._places[self.keys[n]] == [n] else ''}:{self._subject(n).packed}"
            for n in self._headings_above(number)
        )

    def section_now(self, change: Change) -> tuple[str, ...] | None:
        """None if the section that it was made in is gone, though one like it may have come."""
        if not change.section:
            return ()
        stored = [entry.partition(":")[::2] for entry in change.section]

        def is_same(heading: int) -> bool:
            pairs = zip(stored, self._headings_above(heading) or [0], strict=False)
            return all(
                key == self.keys[n] or is_version_of(subject, self._subject(n))
                for (key, subject), n in pairs
            )

        def fit(heading: int) -> tuple[float, int]:
            fits = (self._fit(change, n, n + 1) for n in range(heading, self._ends[heading]))
            return max(fits), self.pieces[heading].level

        named = [n for n in self._places.get(stored[0][0], ()) if n in self._ends]
        for headings in (named, [n for n in self._ends if n], [0]):
            if same := list(filter(is_same, headings)):
                return self.section_at(max(same, key=fit))
        return None

    def find(self, change: Change, taken: Collection[int] = ()) -> int | None:
        """The piece that it was made against."""
        piece = Piece("", change.was)
        places = (*self._places.get(piece.key, ()), *self._places.get(_row_key(piece), ()))
        free = [n for n in places if n not in taken and self.is_editable(n)]
        return max(free, key=lambda n: self._fit(change, n - 1, n + 1), default=None)

    def places_of(self, changes: Sequence[Change]) -> tuple[list[int | None], dict[int, Change]]:
        """The piece of each, and who replaces each piece. A disputed one only stands beside it."""
        places: list[int | None] = []
        replaced: dict[int, Change] = {}
        for change in changes:
            places.append(place := self.find(change, replaced) if change.is_pinned else None)
            if place is not None and not change.is_disputed:
                replaced[place] = change
        return places, replaced

    def has_place_of(self, change: Change) -> bool:
        """Whether it has the passage that was edited, or the statement that was added to."""
        if change.is_lapsed or self.section_now(change) is None:
            return False
        if change.was:
            return self.find(change) is not None
        return any(self._is_sourced(n) for k in change.above[:1] for n in self._places.get(k, ()))

    def successor(self, change: Change, taken: Collection[int]) -> int | None:
        """What the source now says in place of the piece that it was made against."""
        was, known = Piece("", change.was), {*change.above, *change.below}
        scores = {
            n: likeness(was, self.pieces[n])
            for n in range(self.related)
            if n not in taken and self.is_editable(n) and self.keys[n] not in known
            if self._fit(change, n - 1, n + 1)
        }
        return max((n for n in scores if scores[n] >= ALIKE), key=scores.__getitem__, default=None)

    def gap(self, change: Change) -> int:
        """The position of the piece that it goes before, by the nearest anchor that is left."""
        # What a source adds must not come to stand under a person's heading.
        prefers_below = change.below == (_END,) or bool(re.search(r"(?m)^#{1,6} ", change.text))
        anchors = [(distance, prefers_below, key, 1) for distance, key in enumerate(change.above)]
        anchors += [(d, not prefers_below, key, -1) for d, key in enumerate(change.below)]
        for distance, _, key, step in sorted(anchors):
            if gaps := [n + (step > 0) for n in self._places.get(key, ())]:
                gap = max(gaps, key=lambda gap: self._fit(change, gap - 1, gap))
                return self._past_rewritten(change, gap, distance, step)
        return self.related

    def continues_block(self, number: int) -> bool:
        """Whether the piece before it still waits for its citation, as an item of a list does."""
        before = self.pieces[number - 1]
        return before.needs_citation and not before.citation

    def _is_sourced(self, number: int) -> bool:
        return 0 < number < self.related and self.pieces[number].level != 2

    @cached_property
    def _ends(self) -> dict[int, int]:
        """By its heading, where each of the source's sections ends. The title's is the opening."""
        levels = {n: level for n in range(1, self.related + 1) if (level := self.pieces[n].level)}
        ends = {0: next((n for n in levels if levels[n] != 2), self.related)}
        for heading in (n for n in levels if levels[n] > 2):
            ends[heading] = next(n for n in levels if n > heading and levels[n] <= levels[heading])
        return ends

    def _headings_above(self, number: int) -> list[int]:
        return [n for n in reversed(self._ends) if 0 < n <= number < self._ends[n]]

    def _subject(self, heading: int) -> Subject:
        if heading not in self._subjects:
            pieces = self.pieces[heading + 1 : self._ends[heading]]
            body = "\n".join(without_targets(p.words) for p in pieces if p.level != 2)
            title = without_targets(self.pieces[heading].words).lstrip("# ")
            self._subjects[heading] = section_subject(title, body)
        return self._subjects[heading]

    def _past_rewritten(self, change: Change, gap: int, most: int, step: int) -> int:
        """The anchors that were nearer are gone, and new pieces may stand in their place."""
        for _ in range(most):
            crossed = gap if step > 0 else gap - 1
            if not self._is_sourced(crossed) or self.keys[crossed] in change.above + change.below:
                break
            gap += step
        return gap

    def _fit(self, change: Change, before: int, after: int) -> float:
        """How much of what stood around it stands around this place, the nearest counting most."""
        above = self.keys[max(0, before + 1 - 2 * _MOST_ANCHORS) : before + 1][::-1]
        below = self.keys[after : after + 2 * _MOST_ANCHORS]
        return sum(
            1 / (1 + distance + abs(now.index(key) - distance))
            for then, now in ((change.above, above), (change.below, below))
            for distance, key in enumerate(then)
            if key in now
        )

    def _key(self, number: int, piece: Piece) -> str:
        if not number:
            return TITLE
        if not piece.words:
            return f"{self.keys[-1][:7]}+"
        return _row_key(piece) if self.related < number < self.sources else piece.key


def _row_key(row: Piece) -> str:
    """A related page is the same whatever the reason for it."""
    return key_of(f"related {row.form.partition(' — ')[0]}")


class Conflict(NamedTuple):
    change: Change
    # The position of what the source says now, unless that is gone.
    successor: int | None


class Overlay:
    """A built page with the changes of its note."""

    def __init__(self, built: str, note: Note) -> None:
        self.built, self._note = BuiltPage(built), note
        changes = [change for change in note.changes if change.is_in_force]
        places, self._replaced = self.built.places_of(changes)
        # By position, the changes that go before a piece. A move has the position that it left.
        self._inserted: dict[int, list[tuple[Change, int | None]]] = defaultdict(list)
        self.conflicts: list[Conflict] = []
        # Removals and moves of text that the page does not have now.
        self.unapplied: list[Change] = []
        for change, place in zip(changes, places, strict=True):
            if place is None or change.is_disputed:
                self._insert(change, place)
            elif change.kind == "moved":
                self._inserted[self.built.gap(change)].append((change, place))

    def page(self, language: Language) -> str:
        """Without its seal."""
        fields = "".join(f"{entry}\n" for entry in self._note.fields)
        body = joined(self._pieces(language))
        return with_front_matter(self.built.front_matter + fields, f"\n{body}")

    def _insert(self, change: Change, successor: int | None) -> None:
        """It replaces no piece: it is an addition, or the source has changed its passage too."""
        if successor is None and change.was and change.kind != "moved":
            successor = self.built.successor(change, self._replaced)
            if successor is not None and self.built.keys[successor] == key_of(change.text):
                return  # The source has been corrected in the same way.
        if change.kind == "changed" or change.is_doubtful or successor is not None:
            self.conflicts.append(Conflict(change, successor))
        if change.text:
            gap = self.built.gap(change) if successor is None else successor
            self._inserted[gap].append((change, None))
        else:
            self.unapplied.append(change)

    def _pieces(self, language: Language) -> list[Piece]:
        built = self.built
        shown: list[Piece] = []
        # The break that a removed piece leaves, or that a person put after their own.
        left, trail = "", None
        for number in range(len(built.pieces) + 1):
            for change, moved in self._inserted[number]:
                own = pieces_of(change.text) if moved is None else self._moved(moved)
                if own:
                    shown += [_set_apart(shown, replace(own[0], lead=change.lead)), *own[1:]]
                is_in_place = change.below[:1] == tuple(built.keys[number : number + 1])
                left, trail = "", change.trail if is_in_place else None
            if number == len(built.pieces):
                break
            lead = max(built.pieces[number].lead, left, key=lambda space: space.count("\n"))
            if text := self._text(number, language):
                piece = Piece(trail or lead, text)
                has_new_neighbour = self._inserted[number] or number - 1 in self._replaced
                is_as_built = not (has_new_neighbour or left or trail is not None)
                shown.append(piece if is_as_built else _set_apart(shown, piece))
                left, trail = "", None
            else:
                left = lead
        return shown

    def _text(self, number: int, language: Language) -> str:
        """What stands in the place of a built piece, if anything."""
        piece, change = self.built.pieces[number], self._replaced.get(number)
        marked = f"({phrase(EDITED_FROM, language)} {piece.citation[1]})" if piece.citation else ""
        if not piece.words:
            return self._block_citation(number, marked)
        if change is None:
            return piece.text
        if marked and change.text:
            space = _BLANK_LINE if pieces_of(change.text)[-1].is_code else " "
            return f"{change.text}{space}{marked}"
        return change.text

    def _block_citation(self, number: int, marked: str) -> str:
        """The one below a list, a table or code is marked if it covers a person's words."""
        first = number - 1
        while first > 1 and self.built.continues_block(first):
            first -= 1
        changes = [self._replaced.get(n) for n in range(first, number)]
        if any(change and change.kind == "changed" for change in changes):
            return marked
        if all(changes):
            return ""
        is_added_to = any(
            self._is_inside_a_block(gap, change)
            for gap in range(first, number + 1)
            for change, _ in self._inserted.get(gap, ())
        )
        return marked if is_added_to else self.built.pieces[number].text

    def _is_inside_a_block(self, gap: int, change: Change) -> bool:
        """Whether what was typed before that position would seem to share the block's citation."""
        built, runs_on = self.built, change.trail.count("\n") < 2
        return gap < built.related and (
            runs_on or not built.pieces[gap].words or built.continues_block(gap)
        )

    def _moved(self, number: int) -> list[Piece]:
        """The last of a list or a table takes along the citation that nothing else needs."""
        piece, after = self.built.pieces[number : number + 2]
        is_cited_apart = not after.words and not self._text(number + 1, "en")
        return [piece, after] if is_cited_apart else [piece]


def _set_apart(shown: Sequence[Piece], piece: Piece) -> Piece:
    """New neighbours must not run together, or nothing could tell whose words are whose."""
    if not shown:
        return piece
    pair = (shown[-1].text, piece.text)
    is_apart = len(pieces_of(piece.lead.join(pair))) == sum(len(pieces_of(text)) for text in pair)
    lacks_own_line = "\n" not in piece.lead and (piece.level or piece.is_code or shown[-1].is_code)
    return piece if is_apart and not lacks_own_line else replace(piece, lead=_BLANK_LINE)
