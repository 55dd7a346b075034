"""Laying a person's edits over the page that the sources give."""

from collections import defaultdict
from dataclasses import dataclass, replace

from msgspec import Struct

from wiki_build.editing.layout import Layout
from wiki_build.editing.notes import Change, Note
from wiki_build.editing.pieces import Piece, joined, pieces_of
from wiki_build.ledger.records import Problem
from wiki_build.text.front_matter import with_front_matter
from wiki_build.text.language import Language
from wiki_build.text.phrases import EDITED_FROM, phrase

_APART = "\n\n"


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
