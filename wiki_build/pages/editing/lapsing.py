"""Keeping a note in step with the sources, so that it repeats no text which they have lost.

An edit whose passage or section is gone has *lapsed*. It is on no page and holds only the words
that were typed, with hashes by which it is put back if the passage returns.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby

from msgspec.structs import replace

from wiki_build.pages.editing.notes import Change, Note
from wiki_build.pages.editing.overlay import Layout
from wiki_build.pages.editing.pieces import Piece
from wiki_build.text.language import UNSPACED
from wiki_build.text.secrets import MASK
from wiki_build.text.subjects import is_same_subject, subject_of, word_hashes
from wiki_build.text.words import is_content_word, words

# Spans of the source's passage, and between them what was typed.
Patch = tuple[tuple[int, int] | str, ...]
_TOKEN = re.compile(rf"({MASK}|[^\W_{UNSPACED}]+|\S|\A(?=\s))\s*")
# So many words in a row are no coincidence.
_RUN = 3
_MOST_COMPARED_EXACTLY = 2000


# Within a changed passage: which words a person typed, and which are still the source's.


def typed_words(was: str, text: str) -> str:
    """With "…" where the source's words stood between them."""
    runs = groupby(_origins(was, text), key=lambda pair: pair[1] is None)
    typed = ("".join(token[0] for token, _ in run).strip() for is_typed, run in runs if is_typed)
    return " … ".join(words for words in typed if re.search(r"[^\W_]", words))


def patch_of(was: str, text: str) -> Patch:
    parts: list[tuple[int, int] | str] = []
    for token, origin in _origins(was, text):
        new: list[tuple[int, int] | str] = [token[0]]
        if origin:
            new = [origin.span()] if origin[0] == token[0] else [origin.span(1), _space(token)]
        for part in new:
            last = parts[-1] if parts else None
            if isinstance(part, str) and isinstance(last, str):
                parts[-1] = last + part
            elif isinstance(part, tuple) and isinstance(last, tuple) and last[1] == part[0]:
                parts[-1] = last[0], part[1]
            else:
                parts.append(part)
    return tuple(parts)


def patched(was: str, patch: Patch) -> str:
    return "".join(part if isinstance(part, str) else was[slice(*part)] for part in patch)


def carried_over(was: str, text: str, now: str) -> str | None:
    """The source's new passage with the person's changes, unless their place in it is gone."""
    base, ours, theirs = (list(_TOKEN.finditer(each)) for each in (was, text, now))
    own = list(_hunks(base, ours))
    hunks = list(own)
    for start, end, tokens in _hunks(base, theirs):
        met = [(a, b) for a, b, _ in own if (a < end and start < b) or (a, b) == (start, end)]
        if not met:
            hunks.append((start, end, tokens))
        elif not met[0][0] <= start <= end <= met[0][1] or MASK in _words(tokens):
            return None
    # The words that both have are spaced as the source now has them.
    for start, first, size in _matcher(base, theirs).get_matching_blocks():
        base[start : start + size] = theirs[first : first + size]
    merged, at = [], 0
    for start, end, tokens in sorted(hunks, key=lambda hunk: hunk[:2]):
        merged += [*base[at:start], *tokens]
        at = end
    merged += base[at:]
    if set(_words(merged)) & set(filter(str.isalnum, _words(base))) - set(_words(theirs)):
        return None
    return "".join(map(_spaced, merged, [*merged[1:], None])).rstrip()


def _spaced(token: re.Match[str], following: re.Match[str] | None) -> str:
    """Where two texts meet, the space is the one that stood before the second."""
    if following is None or not following.start() or following.string is token.string:
        return token[0]
    before = following.string[: following.start()]
    return token[1] + before[len(before.rstrip()) :]


def _hunks(
    base: list[re.Match[str]], other: list[re.Match[str]]
) -> Iterator[tuple[int, int, list[re.Match[str]]]]:
    for step, start, end, first, last in _matcher(base, other).get_opcodes():
        if step != "equal":
            yield start, end, other[first:last]


def _origins(was: str, text: str) -> Iterator[tuple[re.Match[str], re.Match[str] | None]]:
    """Each token of `text`, with the one in `was` that it comes from."""
    old, new = list(_TOKEN.finditer(was)), list(_TOKEN.finditer(text))
    old_words, new_words = _words(old), _words(new)
    origins: dict[int, int] = {}
    for start, first, size in _matcher(old, new).get_matching_blocks():
        words = old_words[start : start + size]
        if size >= _RUN or start == first == 0 or any(map(_is_telling, words)):
            origins |= {first + step: start + step for step in range(size)}
    # Words may also have been moved or repeated.
    kept = set(origins.values())
    left = {word: n for n, word in enumerate(old_words) if n not in kept and _is_telling(word)}
    runs = {tuple(old_words[n : n + _RUN]): n for n in range(len(old) - _RUN + 1)}
    for number, word in enumerate(new_words):
        run = tuple(new_words[number : number + _RUN])
        if run in runs and sum(map(_is_telling, run)) > 1:
            for step in range(_RUN):
                origins.setdefault(number + step, runs[run] + step)
        elif word in left:
            origins.setdefault(number, left[word])
    for number, token in enumerate(new):
        yield token, old[origins[number]] if number in origins else None


def _matcher(one: list[re.Match[str]], other: list[re.Match[str]]) -> SequenceMatcher[str]:
    is_long = len(other) > _MOST_COMPARED_EXACTLY
    return SequenceMatcher(None, _words(one), _words(other), autojunk=is_long)


def _is_telling(word: str) -> bool:
    return word.isalnum() and (not word.isascii() or is_content_word(word))


def _words(tokens: list[re.Match[str]]) -> list[str]:
    return [token[1] for token in tokens]


def _space(token: re.Match[str]) -> str:
    return token[0][len(token[1]) :]


# The note as a whole.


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
