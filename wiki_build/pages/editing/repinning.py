"""Pinning edits anew, after a converter has given other text for the same file.

The source has not changed, so nothing is in conflict. But its passages may be marked up, joined,
parted and spread over pages in other ways, so they are found again by their letters.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from wiki_build.pages.editing.lapsing import carried_over
from wiki_build.pages.editing.notes import Change
from wiki_build.pages.editing.overlay import Layout
from wiki_build.pages.editing.pieces import Piece, joined, pieces_of
from wiki_build.text.links import LINK, without_targets

# Passages are compared by their runs of so many letters. One stands in another with this share.
_RUN, _MOST = 5, 0.75
# Fewer letters may stand in a longer passage by chance.
_TELLING = 20


class Spot(NamedTuple):
    page: str
    number: int


class Repinning:
    def __init__(self, before: Mapping[str, Layout], now: Mapping[str, Layout]) -> None:
        """Both have the pages of one source, by id and in order."""
        self._before, self._now = before, now
        self._old, self._new = _statements(before), _statements(now)
        self._known = set(self._old.values())
        self._runs = {spot: _runs(letters) for spot, letters in self._new.items()}
        # Each new piece with all the edits that fall in it. Empty if it is removed.
        self._texts: dict[Spot, str] = {}
        self._placed: list[tuple[str, Change]] = []

    def heir(self, page: str) -> str | None:
        """The page that has most of what stood on an earlier one."""
        spans = (self._counterpart(spot) for spot in self._old if spot.page == page)
        return next((p for p, _ in Counter(s[0].page for s in spans if s).most_common(1)), None)

    def take(self, page: str, change: Change) -> bool:
        """False if its passage is not found. `page` is the one whose note has it."""
        if not change.is_in_force or change.is_doubtful or change.is_disputed:
            return False
        keys = {*change.above, *change.below}
        page = max(self._before, key=lambda p: (len(keys & {*self._before[p].keys}), p == page))
        if change.kind == "added":
            return self._place(page, change)
        number = self._before[page].find(change, ())
        if number is None or not (span := self._counterpart(Spot(page, number))):
            return False
        if change.kind == "moved":
            placed = [self._place(page, replace(change, was=self._words(s)), s) for s in span]
            return any(placed)
        return self._reword(span, change)

    def changes(self) -> Iterator[tuple[str, Change]]:
        """What was taken, each with its new page."""
        yield from self._placed
        for spot, text in sorted(self._texts.items()):
            layout, number = self._now[spot.page], spot.number
            if text != (was := self._words(spot)):
                above, below = layout.anchors(number - 1, number + 1)
                lead, section = layout.pieces[number].lead, layout.section_at(number)
                change = Change("changed", text, was, above, below, lead, lead, section=section)
                yield spot.page, change if text else replace(change, kind="removed")

    def _reword(self, span: list[Spot], change: Change) -> bool:
        span = [spot for spot in span if self._texts.get(spot) != ""]
        pieces = [
            Piece(self._now[s.page].pieces[s.number].lead, self._texts.get(s, self._words(s)))
            for s in span
        ]
        now = joined(pieces)
        is_same = Piece("", now).key == Piece("", change.was).key
        text = change.text if is_same else carried_over(change.was, change.text, now)
        if text is None and _letters(now) == _letters(change.was):
            text = change.text
        if text is None:
            return False
        edited = pieces_of(text) if _letters(text) else []
        # What the edit leaves as it is keeps its own citation.
        for end in (0, -1):
            while len(pieces) > 1 and edited and pieces[end].key == edited[end].key:
                del pieces[end], edited[end], span[end]
        self._texts |= dict.fromkeys(span, "") | dict.fromkeys(span[:1], joined(edited))
        return True

    def _place(self, page: str, change: Change, moved: Spot | None = None) -> bool:
        """After the nearest passage above it that is still there, or else before one below."""
        gap = self._before[page].gap(change)
        if gap > self._before[page].related:
            return False
        for number in (*reversed(range(gap)), *range(gap, self._before[page].related)):
            span = self._counterpart(Spot(page, number))
            if span and moved not in span and (moved or span[0]).page == span[0].page:
                layout = self._now[span[0].page]
                before = span[-1].number if number < gap else span[0].number - 1
                before += change.lead.count("\n") > 1 and not layout.pieces[before + 1].words
                above, below = layout.anchors(before, before + 1)
                section = layout.section_at(moved.number if moved else before)
                section = () if Piece("", change.text).level else section
                change = replace(change, above=above, below=below, section=section)
                self._placed.append((span[0].page, change))
                return True
        return False

    def _counterpart(self, old: Spot) -> list[Spot]:
        """The new pieces that say what an old one did: one that holds it, or the parts of it."""
        if not (letters := self._old.get(old)):
            return []
        if same := [spot for spot, each in self._new.items() if each == letters]:
            twins = [spot for spot, each in self._old.items() if each == letters]
            return [same[min(twins.index(old), len(same) - 1)]]
        ours = _runs(letters)
        # One that another old piece accounts for is only a look-alike.
        free = {s: runs for s, runs in self._runs.items() if self._new[s] not in self._known}
        shared = {spot: len(ours & runs) for spot, runs in free.items()}
        best = max(free, key=lambda spot: shared[spot] / len(ours | free[spot]), default=None)
        parts = {spot for spot, runs in free.items() if shared[spot] >= _MOST * len(runs)}
        if best not in parts:
            is_inside = best and len(letters) >= _TELLING and shared[best] >= _MOST * len(ours)
            return [best] if best and is_inside else []
        order = [spot for spot in self._new if spot.page == best.page]
        first = last = order.index(best)
        while first and order[first - 1] in parts:
            first -= 1
        while last + 1 < len(order) and order[last + 1] in parts:
            last += 1
        return order[first : last + 1]

    def _words(self, spot: Spot) -> str:
        return self._now[spot.page].pieces[spot.number].words


def _statements(layouts: Mapping[str, Layout]) -> dict[Spot, str]:
    """The letters of each piece that comes from a source. The build makes the main headings."""
    return {
        Spot(page, number): letters
        for page, layout in layouts.items()
        for number, piece in enumerate(layout.pieces[: layout.related])
        if piece.level not in (1, 2) and (letters := _letters(piece.words))
    }


def _letters(markdown: str) -> str:
    bare = re.sub(rf"</?\w+>|!{LINK}", "", markdown)
    return re.sub(r"[\W_]", "", html.unescape(without_targets(bare))).casefold()


def _runs(letters: str) -> set[str]:
    return {letters[at : at + _RUN] for at in range(max(1, len(letters) - _RUN + 1))}
