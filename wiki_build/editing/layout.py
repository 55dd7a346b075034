"""A page as the build made it, and finding in it the places that edits were pinned to."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from wiki_build.editing.notes import Change
from wiki_build.editing.pieces import Piece, likeness, parts_of
from wiki_build.pages.identity import section_subject
from wiki_build.text.links import without_targets
from wiki_build.text.subjects import Subject, is_version_of

_START, _END, TITLE = "start", "end", "title"
_MOST_ANCHORS = 4
# Two pieces that share less are not versions of one passage.
ALIKE = 0.5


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
