"""Keeping a note in step with the sources, so that it repeats no text which they have lost.

An edit whose passage or section is gone *lapses*: it keeps only the words that were typed, with
hashes by which it is put back if the passage returns. If the passage is changed, it is *disputed*.
"""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from wiki_build.pages.editing.notes import Change, Note
from wiki_build.pages.editing.overlay import BuiltPage
from wiki_build.pages.editing.pieces import Piece, joined, key_of, pieces_of
from wiki_build.pages.editing.word_diff import carried_over, patch_of, patched, typed_words
from wiki_build.pages.rendering.linking import Linker, is_named, target_of
from wiki_build.project import WIKI_FOLDER
from wiki_build.text.language import fold
from wiki_build.text.links import LINK, Link, replace_links, without_targets
from wiki_build.text.subjects import is_same_subject, subject_of, word_hashes
from wiki_build.text.words import words

# Passages are compared by their runs of so many letters. One stands in another with this share.
_RUN, _MOST = 5, 0.75
# Fewer may stand in a longer passage by chance.
_FEWEST_LETTERS = 20


def rebased(note: Note, page: BuiltPage | None, summary: str = "") -> Note:
    """`page` and `summary` are as the sources give them, if they still do."""
    changes = [_in_its_section(change, page) for change in note.changes]
    if page:
        changes = list(_on_their_passages(changes, page))
    said = [summary, *(piece.words for piece in page.pieces)] if page else []
    if note.borrowed and not set(note.borrowed) <= word_hashes(words(" ".join(said))):
        typed = (w for w in words(note.summary) if word_hashes([w]).isdisjoint(note.borrowed))
        changes.append(Change("changed", f"summary: {' '.join(typed)}", is_lapsed=True))
        note = replace(note, summary="", borrowed=())
    return replace(note, changes=tuple(changes))


def without_traces(note: Note, *, has_page: bool) -> Note:
    """After `forget`: no hash of the lost text stays, nor the name of a page that is gone."""
    changes = tuple(
        Change(change.kind, change.text, is_lapsed=True) if change.is_lapsed else change
        for change in note.changes
        if change.text or not change.is_lapsed
    )
    note = replace(note, changes=changes)
    if note.is_away:
        changes = tuple(replace(change, section=()) for change in changes)
        note = replace(note, subject="", dropped={}, changes=changes)
    return note if has_page else replace(note, page="forgotten.md", name="", is_placed=False)


def following(
    text: str, origins: Sequence[str], moved: Mapping[str, str], exists: Callable[[str], bool]
) -> str:
    """Its links follow the `moved` pages. `origins` are its page's paths, the newest first."""
    renamed = {fold(f"{WIKI_FOLDER}/{old}"): f"{WIKI_FOLDER}/{new}" for old, new in moved.items()}

    def follow(link: Link) -> str | None:
        if not link.is_to_file:
            return None
        if link.is_wikilink:
            new = next((renamed[old] for old in renamed if is_named(old, link.name)), None)
            if new is None or is_named(new, link.name):
                return None
            label = f"{link.bar or '|'}{link.label or link.name}"
            return f"{link.opening}{new.removesuffix('.md')}{link.part}{label}]]"
        for origin in origins:
            path = target_of(link, origin)
            if fold(path) not in renamed and not exists(path):
                continue
            if fold(path) not in renamed and origin == origins[0]:
                break
            url = Linker(origins[0], "markdown").url(renamed.get(fold(path), path))
            return f"{link.opening}{link.label}]({url}{link.part.replace(' ', '%20')}{link.title})"
        return None

    return replace_links(text, follow)


def _in_its_section(change: Change, page: BuiltPage | None) -> Change:
    """It lapses if its section is gone, and is put back if its passage is there again."""
    if change.is_doubtful:
        return replace(change, was="", is_lapsed=True) if change.was else change
    if change.kind == "set aside":
        is_lost = change.was and (page is None or page.find(change) is None)
        return Change("set aside", typed_words(change.was, change.text)) if is_lost else change
    section = page.section_now(change) if page else None
    if change.kind == "added":
        if page is None or not change.section:
            return change
        return replace(change, section=section or change.section, is_lapsed=section is None)
    if page is None or section is None:
        return _lapsed(change)
    change = replace(change, section=section)
    for piece in page.pieces if change.first_digest else ():
        restored = replace(change, was=piece.words, text=patched(piece.words, change.patch))
        if restored.digest == change.first_digest:
            return replace(restored, first_digest="", patch=(), is_lapsed=False, is_disputed=False)
    return change


def _on_their_passages(changes: list[Change], page: BuiltPage) -> Iterator[Change]:
    places = page.places_of(changes)[0]
    taken = {place for place in places if place is not None}
    for change, place in zip(changes, places, strict=True):
        was = Piece("", change.was)
        if was.is_code and was.form == Piece("", change.text).form:
            continue  # Only a formatter was at work.
        if place is not None or not change.is_pinned:
            yield change
        elif change.kind == "moved" or (place := page.successor(change, taken)) is None:
            yield _lapsed(change)
        else:
            taken.add(place)
            yield _disputed(change, page.pieces[place])


def _disputed(change: Change, now: Piece) -> Change:
    """With the source's new passage. It lapses if it cannot be carried over to that."""
    text = carried_over(change.was, change.text, now.words) if change.text else ""
    lapsed = _lapsed(change)
    if now.key in (key_of(change.text), key_of(text or "")):
        return replace(lapsed, text="")  # The source was corrected in the same way.
    if text is None or not is_same_subject(subject_of("", change.was), subject_of("", now.words)):
        return lapsed
    return replace(lapsed, was=now.words, text=text, is_lapsed=False, is_disputed=True)


def _lapsed(change: Change) -> Change:
    if not change.was:
        return change
    if not change.first_digest:
        patch = patch_of(change.was, change.text)
        change = replace(change, first_digest=change.digest, patch=patch)
    text = typed_words(change.was, change.text)
    return replace(change, text=text, was="", is_lapsed=True, is_disputed=False)


class Spot(NamedTuple):
    page: str
    number: int


class Reconversion:
    """A converter has given other text for the same file, so nothing is in conflict. But passages
    may be marked up, joined, parted and put on pages in other ways, and are found by their letters.
    """

    def __init__(self, before: Mapping[str, BuiltPage], now: Mapping[str, BuiltPage]) -> None:
        """Both have the pages of one source, by id and in order."""
        self._before, self._now = before, now
        self._old, self._new = _statements(before), _statements(now)
        self._known = set(self._old.values())
        self._runs = {spot: _runs(letters) for spot, letters in self._new.items()}
        # Each new piece with all the edits that fall in it. Empty if it is removed.
        self._texts: dict[Spot, str] = {}
        self._placed: list[tuple[str, Change]] = []

    def successor(self, page: str) -> str | None:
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
        number = self._before[page].find(change)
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
            if text != self._words(spot):
                yield spot.page, self._now[spot.page].change_at(spot.number, text)

    def _reword(self, span: list[Spot], change: Change) -> bool:
        span = [spot for spot in span if self._texts.get(spot) != ""]
        pieces = [
            Piece(self._now[s.page].pieces[s.number].lead, self._texts.get(s, self._words(s)))
            for s in span
        ]
        now = joined(pieces)
        is_same = key_of(now) == key_of(change.was)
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
                built = self._now[span[0].page]
                before = span[-1].number if number < gap else span[0].number - 1
                before += change.lead.count("\n") > 1 and not built.pieces[before + 1].words
                above, below = built.anchors(before, before + 1)
                section = built.section_at(moved.number if moved else before)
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
            is_inside = best and shared[best] >= _MOST * len(ours)
            return [best] if best and is_inside and len(letters) >= _FEWEST_LETTERS else []
        order = [spot for spot in self._new if spot.page == best.page]
        first = last = order.index(best)
        while first and order[first - 1] in parts:
            first -= 1
        while last + 1 < len(order) and order[last + 1] in parts:
            last += 1
        return order[first : last + 1]

    def _words(self, spot: Spot) -> str:
        return self._now[spot.page].pieces[spot.number].words


def _statements(pages: Mapping[str, BuiltPage]) -> dict[Spot, str]:
    """The letters of each piece that comes from a source. The build makes the main headings."""
    return {
        Spot(page, number): letters
        for page, built in pages.items()
        for number, piece in enumerate(built.pieces[: built.related])
        if piece.level not in (1, 2) and (letters := _letters(piece.words))
    }


def _letters(markdown: str) -> str:
    bare = re.sub(rf"</?\w+>|!{LINK}", "", markdown)
    return re.sub(r"[\W_]", "", html.unescape(without_targets(bare))).casefold()


def _runs(letters: str) -> set[str]:
    return {letters[at : at + _RUN] for at in range(max(1, len(letters) - _RUN + 1))}
