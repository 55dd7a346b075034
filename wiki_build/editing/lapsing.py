"""Keeping a note in step with the sources, so that it repeats no text which they have lost.

An edit whose passage or section is gone has *lapsed*. It is on no page and holds only the words
that were typed, with hashes by which it is put back if the passage returns.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from wiki_build.editing.layout import Layout
from wiki_build.editing.notes import Change, Note
from wiki_build.editing.pieces import Piece
from wiki_build.editing.typed_words import carried_over, patch_of, patched, typed_words
from wiki_build.text.subjects import is_same_subject, subject_of, word_hashes
from wiki_build.text.words import words


def in_step(note: Note, layout: Layout | None, summary: str = "") -> Note:
    """`layout` and `summary` are as the sources give them, if they still give the page."""
    changes = [_in_its_section(change, layout) for change in note.changes]
    if layout:
        changes = list(_with_their_passages(changes, layout))
    said = [summary, *(piece.words for piece in layout.pieces)] if layout else []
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


def _in_its_section(change: Change, layout: Layout | None) -> Change:
    if change.is_doubtful:
        return replace(change, was="", is_lapsed=True) if change.was else change
    if change.kind == "set aside":
        if change.was and not (layout and layout.find(change, ()) is not None):
            return Change("set aside", typed_words(change.was, change.text))
        return change
    section = layout.section_now(change) if layout else None
    if change.kind == "added":
        if layout is None or not change.section:
            return change
        return replace(change, section=section or change.section, is_lapsed=section is None)
    if layout is None or section is None:
        return _lapsed(change)
    change = replace(change, section=section)
    for piece in layout.pieces if change.first_digest else ():
        restored = replace(change, was=piece.words, text=patched(piece.words, change.patch))
        if restored.digest == change.first_digest:
            return replace(restored, first_digest="", patch=(), is_lapsed=False, is_disputed=False)
    return change


def _with_their_passages(changes: list[Change], layout: Layout) -> Iterator[Change]:
    taken: set[int] = set()
    loose = []
    for change in changes:
        is_pinned = change.was and change.kind != "set aside"
        place = layout.find(change, taken) if is_pinned else None
        taken |= set() if place is None else {place}
        loose.append(is_pinned and place is None)
    for change, is_loose in zip(changes, loose, strict=True):
        was = Piece("", change.was)
        if was.is_code and was.form == Piece("", change.text).form:
            continue  # Only a formatter was at work.
        place = layout.successor(change, taken) if is_loose and change.kind != "moved" else None
        if place is None:
            yield _lapsed(change) if is_loose else change
            continue
        taken.add(place)
        now = layout.pieces[place]
        text = carried_over(change.was, change.text, now.words) if change.text else ""
        if now.key in (Piece("", change.text).key, Piece("", text or "").key):
            yield replace(_lapsed(change), text="")  # The source was corrected in the same way.
        elif text is None or not is_same_subject(*(subject_of("", p.words) for p in (was, now))):
            yield _lapsed(change)
        else:
            disputed = replace(_lapsed(change), is_lapsed=False, is_disputed=True)
            yield replace(disputed, was=now.words, text=text)


def _lapsed(change: Change) -> Change:
    if not change.was:
        return change
    if not change.first_digest:
        patch = patch_of(change.was, change.text)
        change = replace(change, first_digest=change.digest, patch=patch)
    text = typed_words(change.was, change.text)
    return replace(change, text=text, was="", is_lapsed=True, is_disputed=False)
