"""Laying a person's edits over the page that the sources give."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import Struct

from wiki_build.pages.editing.notes import Change, Note
from wiki_build.pages.editing.pieces import Piece, joined, likeness, parts_of, pieces_of
from wiki_build.pages.naming import section_subject
from wiki_build.store.records import Problem
from wiki_build.text.front_matter import with_front_matter
from wiki_build.text.language import Language
from wiki_build.text.links import without_targets
from wiki_build.text.phrases import EDITED_FROM, phrase
from wiki_build.text.subjects import Subject, is_version_of

_START, _END, TITLE = "start", "end", "title"
_MOST_ANCHORS = 4
# Two pieces that share less are not versions of one passage.
ALIKE = 0.5
_APART = "\n\n"


# A page as the build made it, in which to find the places that edits were pinned to.
class Layout:
    def __init__(self, built: str) -> None:
        front_matter, self.pieces = parts_of(built)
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

    def is_fixed(self, number: int) -> bool:
        """The title, citations, the last two headings and the list of sources are the build's."""
        is_frame = number in (0, self.related) or number >= self.sources
        return is_frame or not self.pieces[number].words

    def anchors(self, before: int, after: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Of what stands between two positions. The headings above it outlast the rest."""
        above = [*reversed(self.keys[: before + 1]), _START]
        headings = [
            self.keys[n] for n in range(before - _MOST_ANCHORS, 0, -1) if self.pieces[n].level
        ]
        below = [*self.keys[after:], _END]
        return (*above[:_MOST_ANCHORS], *headings[:2]), tuple(below[:_MOST_ANCHORS])

    def section_at(self, number: int) -> tuple[str, ...]:
        """As a change stores it. A heading that the page repeats does not name its section."""
        headings = self._headings_above(number) if number < self.related else []
        return tuple(
            f"{self.keys[n] * (len(self._places[self.keys[n]]) == 1)}:{self._subject(n).packed}"
            for n in headings
        )

    def section_now(self, change: Change) -> tuple[str, ...] | None:
        """None if the section that it was made in is gone, though one like it may have come."""
        if not change.section:
            return ()
        stored = [entry.partition(":")[::2] for entry in change.section]
        named = [n for n in self._places.get(stored[0][0], ()) if n in self._ends]
        for candidates in (named, [n for n in self._ends if n], [0]):
            fitting = [n for n in candidates if self._fits(stored, self._headings_above(n) or [0])]
            if fitting:
                return self.section_at(max(fitting, key=lambda n: self._near(change, n)))
        return None

    def find(self, change: Change, taken: Collection[int]) -> int | None:
        """The piece that it was made against."""
        piece = Piece("", change.was)
        places = (*self._places.get(piece.key, ()), *self._places.get(_row_key(piece), ()))
        free = [n for n in places if n not in taken and not self.is_fixed(n)]
        return max(free, key=lambda n: self._fit(change, n - 1, n + 1), default=None)

    def has_place_of(self, change: Change) -> bool:
        """Whether it has the passage that was edited, or the statement that was added to."""
        if change.is_lapsed or self.section_now(change) is None:
            return False
        if change.was:
            return self.find(change, ()) is not None
        places = (n for key in change.above[:1] for n in self._places.get(key, ()))
        return any(0 < n < self.related and self.pieces[n].level != 2 for n in places)

    def successor(self, change: Change, taken: Collection[int]) -> int | None:
        """What the source now says in place of the piece that it was made against."""
        was, known = Piece("", change.was), {*change.above, *change.below}
        scores = {
            n: likeness(was, self.pieces[n]) * (self._fit(change, n - 1, n + 1) > 0)
            for n in range(self.related)
            if n not in taken and not self.is_fixed(n) and self.keys[n] not in known
        }
        best = max(scores, key=lambda n: scores[n], default=None)
        return best if best is not None and scores[best] >= ALIKE else None

    def gap(self, change: Change) -> int:
        """The position of the piece that it goes before."""
        # What a source adds must not come to stand under a person's heading.
        looks_down = change.below == (_END,) or re.search(r"(?m)^#{1,6} ", change.text)
        up = [(distance + 0.5 * bool(looks_down), k, 1) for distance, k in enumerate(change.above)]
        down = [(distance + 0.25, key, 0) for distance, key in enumerate(change.below)]
        for distance, key, step in sorted(up + down):
            if gaps := [n + step for n in self._places.get(key, ())]:
                gap = max(gaps, key=lambda gap: self._fit(change, gap - 1, gap))
                return self._past_rewritten(change, gap, int(distance), step or -1)
        return self.related

    def covered_by(self, citation: int) -> range:
        """The pieces that a citation on a line of its own stands for."""
        first = citation - 1
        while first > 1 and self._continues(first):
            first -= 1
        return range(first, citation)

    def is_inside_a_block(self, gap: int, change: Change) -> bool:
        """Whether what was typed before that position would seem to share the block's citation."""
        if not 0 < gap < self.related:
            return False
        piece = self.pieces[gap]
        return not piece.words or self._continues(gap) or change.trail.count("\n") < 2

    @cached_property
    def _ends(self) -> dict[int, int]:
        """By its heading, where each of the source's sections ends. The title's is the opening."""
        ends: dict[int, int] = {}
        opened = [0]
        for number, piece in enumerate(self.pieces[: self.related + 1]):
            if number and piece.level:
                level = self.pieces[opened[-1]].level if opened else 0
                while opened and (level >= piece.level or (level == 1 and piece.level > 2)):
                    ends[opened.pop()] = number
                    level = self.pieces[opened[-1]].level if opened else 0
                opened += [number] * (piece.level > 2)
        return ends | dict.fromkeys(opened, self.related)

    def _headings_above(self, number: int) -> list[int]:
        return sorted((n for n, end in self._ends.items() if 0 < n <= number < end), reverse=True)

    def _subject(self, heading: int) -> Subject:
        if heading not in self._subjects:
            pieces = self.pieces[heading + 1 : self._ends[heading]]
            body = "\n".join(without_targets(p.words) for p in pieces if p.level != 2)
            title = without_targets(self.pieces[heading].words).lstrip("# ")
            self._subjects[heading] = section_subject(title, body)
        return self._subjects[heading]

    def _fits(self, stored: list[tuple[str, str]], headings: list[int]) -> bool:
        return all(
            key == self.keys[n] or is_version_of(packed, self._subject(n))
            for (key, packed), n in zip(stored, headings, strict=False)
        )

    def _near(self, change: Change, heading: int) -> float:
        return max(self._fit(change, n, n + 1) for n in range(heading, self._ends[heading]))

    def _past_rewritten(self, change: Change, gap: int, most: int, step: int) -> int:
        """The anchors that were nearer are gone, and new pieces may stand in their place."""
        for _ in range(most):
            crossed = gap if step > 0 else gap - 1
            is_open = 0 < crossed < self.related and self.pieces[crossed].level != 2
            if not is_open or self.keys[crossed] in (*change.above, *change.below):
                break
            gap += step
        return gap

    def _continues(self, number: int) -> bool:
        before = self.pieces[number - 1]
        return not (before.citation or before.level or before.text.endswith((":*", "---")))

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
    return Piece("", f"related {row.form.partition(' — ')[0]}").key


class PageText(Struct, frozen=True, omit_defaults=True):
    text: str
    warnings: tuple[Problem, ...]
    # If a person has edited it: the page that the sources give, and what was laid over that.
    built: str = ""
    note: Note | None = None


@dataclass(frozen=True)
class Conflict:
    change: Change
    # The position of what the source says now, unless that is gone.
    successor: int | None


class Overlay:
    def __init__(self, built: str, note: Note) -> None:
        self.layout = layout = Layout(built)
        self._note = note
        # By position: what became of a built piece, and what stands before it.
        self._fates: dict[int, Change] = {}
        self._before: dict[int, list[tuple[Change, int | None]]] = defaultdict(list)
        self.conflicts: list[Conflict] = []
        # Removals and moves of text that the page does not have now.
        self.dormant: list[Change] = []
        changes = [change for change in note.changes if change.is_in_force]
        found: list[int | None] = []
        for change in changes:
            is_pinned = change.was and not change.is_doubtful
            found.append(place := layout.find(change, self._fates) if is_pinned else None)
            self._fates |= {} if place is None or change.is_disputed else {place: change}
        for change, place in zip(changes, found, strict=True):
            if place is None:
                self._place_loose(change)
            elif change.is_disputed:
                self._dispute(change, place)
            elif change.kind == "moved":
                self._before[layout.gap(change)].append((change, place))

    def page(self, language: Language) -> str:
        """Without its seal."""
        fields = "".join(f"{entry}\n" for entry in self._note.fields)
        body = joined(self._pieces(language))
        return with_front_matter(self.layout.front_matter + fields, f"\n{body}")

    def _place_loose(self, change: Change) -> None:
        is_rival = bool(change.was) and change.kind != "moved"
        successor = self.layout.successor(change, self._fates) if is_rival else None
        if successor is not None and self.layout.keys[successor] == Piece("", change.text).key:
            return  # The source has been corrected in the same way.
        self._dispute(change, successor)

    def _dispute(self, change: Change, successor: int | None) -> None:
        if change.kind == "changed" or change.is_doubtful or successor is not None:
            self.conflicts.append(Conflict(change, successor))
        if not change.text:
            self.dormant.append(change)
        else:
            gap = self.layout.gap(change) if successor is None else successor
            self._before[gap].append((change, None))

    def _pieces(self, language: Language) -> list[Piece]:
        layout = self.layout
        shown: list[Piece] = []
        # The break that a removed piece leaves, or that a person put after their own.
        left, trail = "", None
        for number in range(len(layout.pieces) + 1):
            for change, moved in self._before[number]:
                own = pieces_of(change.text) if moved is None else self._moved(moved)
                for place, piece in enumerate(own):
                    _append(shown, piece, piece.lead if place else change.lead, is_sure=bool(place))
                is_in_place = change.below[:1] == tuple(layout.keys[number : number + 1])
                left, trail = "", change.trail if is_in_place else None
            if number == len(layout.pieces):
                break
            piece = layout.pieces[number]
            lead = max(piece.lead, left, key=lambda space: space.count("\n"))
            if text := self._text(number, language):
                is_sure = not (left or trail is not None or self._before[number])
                is_sure &= number - 1 not in self._fates
                _append(shown, replace(piece, text=text), trail or lead, is_sure=is_sure)
                left, trail = "", None
            else:
                left = lead
        return shown

    def _text(self, number: int, language: Language) -> str:
        """What stands in the place of a built piece, if anything."""
        piece, fate = self.layout.pieces[number], self._fates.get(number)
        marked = piece.citation and f"({phrase(EDITED_FROM, language)} {piece.citation[1]})"
        if not piece.words:
            covered = self.layout.covered_by(number)
            fates = [self._fates.get(n) for n in covered]
            has_more = any(
                self.layout.is_inside_a_block(gap, change) and not all(fates)
                for gap in (*covered, number)
                for change, _ in self._before.get(gap, ())
            )
            if has_more or any(fate and fate.kind == "changed" for fate in fates):
                return marked or ""
            return "" if all(fates) else piece.text
        if fate is None:
            return piece.text
        if marked and fate.text:
            return f"{fate.text}{_APART if pieces_of(fate.text)[-1].is_code else ' '}{marked}"
        return fate.text

    def _moved(self, number: int) -> list[Piece]:
        """The last of a list or a table takes along the citation that nothing else needs."""
        piece, after = self.layout.pieces[number : number + 2]
        is_cited_apart = not after.words and not self._text(number + 1, "en")
        return [piece, after] if is_cited_apart else [piece]


def _append(shown: list[Piece], piece: Piece, lead: str, *, is_sure: bool) -> None:
    """New neighbours must not run together, or nothing could tell whose words are whose."""
    if shown and not is_sure:
        pair = (shown[-1].text, piece.text)
        is_apart = len(pieces_of(lead.join(pair))) == sum(len(pieces_of(text)) for text in pair)
        needs_own_line = "\n" not in lead and (piece.level or piece.is_code or shown[-1].is_code)
        lead = lead if is_apart and not needs_own_line else _APART
    shown.append(replace(piece, lead=lead))
