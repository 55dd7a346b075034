"""From an edited file to the note that gives it.

Best is to have the very version that was edited. A clone has only the page as it is built now, but
the marks in the file's seal tell what an earlier build wrote. A seal of the first release has none.
Then nothing is certain: nothing counts as removed, and new text may be old text of a source.
"""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace

from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.ingest.paths import COPIES
from wiki_build.pages.editing.notes import LIST_FIELDS, TEXT_FIELDS, Change, Note, combined
from wiki_build.pages.editing.overlay import Overlay
from wiki_build.pages.editing.pieces import (
    ALIKE,
    CITATION,
    ENTRY,
    Piece,
    entries_of,
    joined,
    likeness,
    parts_of,
    pieces_of,
    read_entry,
    shares,
)
from wiki_build.pages.rendering.linking import target_of
from wiki_build.pages.rendering.seal import Marks, seal_of
from wiki_build.project import WIKI_FOLDER
from wiki_build.text.front_matter import string_of, strings_of
from wiki_build.text.language import fold
from wiki_build.text.links import file_links, without_targets
from wiki_build.text.markup import loose_key
from wiki_build.text.secrets import masked
from wiki_build.text.subjects import word_hashes
from wiki_build.text.words import words

# Whether an edited piece links elsewhere than the built one with the same words.
Retargeted = Callable[[str, str], bool]
_MOST_PAIRS = 2500
# A text is still itself after a small edit.
_SAME = 0.8
# The fields that change from one build to the next with no edit.
_AGEING = ("sources", "created", "updated", "linked_pages", "confidence", "former_titles")
_BUILT_FIELDS = ("type", *TEXT_FIELDS, *LIST_FIELDS, *_AGEING)
_STEPS = ("", ".", "..")
_LINE_ANCHOR = re.compile(r"(?:\?plain=1)?#L\d+-L\d+")


def adopted(
    note: Note,
    built: str,
    shown: Note,
    edited: str,
    retargeted: Retargeted,
    *,
    is_certain: bool,
    headings: Iterable[str] = (),
) -> Note:
    """If it `is_certain`, `edited` was made from `built` with `shown`. `note` may be newer.

    `headings` are those that the page's sources have now.
    """
    overlay, seal = Overlay(built, shown), seal_of("", edited)
    published = overlay.page("en")
    front_matter, pieces = parts_of(_with_sound_front_matter(edited, published))
    marks = Marks.unpacked(seal.marks) if seal and seal.marks and not is_certain else None
    is_certain |= marks is not None
    is_outdated = marks and seal and (seal.revision is None or seal.revision < note.revision)
    stored = note
    aside: list[str] = []
    if front_matter is not None:
        before = parts_of(published).front_matter or ""
        front_matter = _up_to_date(front_matter, before, marks) if marks else front_matter
        note, aside = _with_fields(note, before, front_matter, is_certain)
    if not seal and _is_cut_off(edited, published):
        is_certain = False

    body = _Comparison(overlay, note, pieces, retargeted, is_certain, marks)
    if body.title is not None:
        if note.title not in (shown.title, body.title):
            aside.append(f"title: {note.title}")
        if is_certain:
            note = replace(note, title=body.title)
        else:
            aside.append(body.title)
    aside += body.aside
    if is_certain:
        typed = _typed_citations(pieces, published, headings, is_older=marks is not None)
        aside += [citation for citation in typed if citation not in body.new_text]

    if is_outdated:  # What the file lacks was typed since, and not deleted.
        note = combined(note, stored)
    seen = shown.changes if is_certain and not is_outdated else ()
    changes = [*body.changes, *body.still_standing(note, seen)]
    changes += [Change("set aside", t if is_certain else masked(t)[0]) for t in aside]
    unique = (c for n, c in enumerate(changes) if c.kind != "set aside" or c not in changes[:n])
    return replace(note, changes=tuple(unique))


def is_retargeted(
    built: str,
    edited: str,
    origin: str,
    exists: Callable[[str], bool],
    is_gone: Callable[[str], bool],
    lacks_heading: Callable[[str, str], bool],
    is_certain: bool,
) -> bool:
    """Whether a link was typed into. An editor may instead have followed a move or a rename.

    Unless it `is_certain` which version was edited, so may the build.
    """
    for old, new in zip(file_links(built), file_links(edited), strict=False):
        path, other = target_of(old, origin), target_of(new, origin)
        is_other = _names(path)[-1] != _names(other)[-1]
        is_other |= is_certain and not set(_names(unquote(new.name))) <= {*_names(path), *_STEPS}
        was_moved = is_gone(other) or is_gone(f"{other}.md")
        if is_other and not was_moved and (exists(path) or exists(f"{path}.md")):
            return True
        before, after = (loose_key(unquote(link.part.partition("#")[2])) for link in (old, new))
        if after not in ("", before) and is_certain and not lacks_heading(path, before):
            return True
        if (after and not before) or new.title not in ("", old.title):
            return True
    return False


def _names(path: str) -> list[str]:
    return fold(path).removesuffix(".md").split("/")


def _typed_citations(
    pieces: list[Piece], published: str, headings: Iterable[str], *, is_older: bool
) -> Iterator[str]:
    """Other lines are no typed words, nor is what an editor makes of a move or a renamed heading.

    Of an older version of the page, the labels and headings that were built are not known.
    """

    def names_in(markdown: str) -> set[str]:
        names = []
        for link in file_links(markdown):
            rest, anchors = _LINE_ANCHOR.subn("", link.part)
            names += [*link.name.split("/"), rest if anchors or not is_older else ""]
        return {loose_key(unquote(name).removesuffix(".md")) for name in names}

    built = {found[1] for found in CITATION.finditer(published)}
    labels = set(map(without_targets, built))
    known = set(map(loose_key, ("", WIKI_FOLDER, COPIES, *headings)))
    # A source that was moved has its new path under Sources too.
    known = known.union(*map(names_in, (*built, *(piece.words for piece in pieces))))
    for citation in (piece.citation for piece in pieces if piece.citation):
        has_built_label = is_older or without_targets(citation[1]) in labels
        if not (has_built_label and names_in(citation[1]) <= known):
            yield citation[0]


# The front matter.


def _with_sound_front_matter(edited: str, published: str) -> str:
    """If an edit has broken its frame, what is left of the built lines is not the person's text."""
    front_matter, pieces = parts_of(published)
    found = parts_of(edited).front_matter
    if found is not None and pieces[0].text not in found.split("\n"):
        return edited
    built = {"---", *(front_matter or "").split("\n")} - {""}
    head, title, rest = edited.partition(f"\n{pieces[0].text}\n")
    lines = head.removeprefix("\ufeff").split("\n")
    if title and found is None and re.match(r"\s*_{3,}\n", head):
        # A formatter that knows no front matter has taken it for a rule, headings and lists.
        letters = re.sub(r"[\W_]", "", front_matter or "")
        lines = [line for line in lines if not line or re.sub(r"[\W_]", "", line) not in letters]
    return "\n".join(line for line in lines if line.rstrip() not in built) + title + rest


def _up_to_date(edited: str, published: str, marks: Marks) -> str:
    """With each entry that an earlier build wrote as it is published now."""
    now = {key: entry for entry, (key, _) in entries_of(published).items()}

    def newer(entry: re.Match[str]) -> str:
        key, value = read_entry(entry[0].rstrip())
        is_old = marks.has_field((key, value)) and not _has_comment(entry[0], value)
        return now.get(key, "") if is_old else entry[0]

    return ENTRY.sub(newer, edited)


def _with_fields(
    note: Note, published: str, edited: str, is_certain: bool
) -> tuple[Note, list[str]]:
    """The note with the edited front matter in it, and the entries that cannot stay on the page."""
    theirs, ours = entries_of(edited), entries_of(published)
    built: dict[str | None, Any] = dict.fromkeys(_BUILT_FIELDS, "")
    built.update(read for entry, read in ours.items() if entry not in note.fields)
    fields, aside = [], [line for line in ENTRY.sub("", edited).splitlines() if line.strip()]
    for entry, (key, value) in theirs.items():
        if key is None:
            aside.append(entry)
        elif not key or key not in built or entry in note.fields:
            fields.append(entry)
        elif entry not in ours:
            taken = _with_value(note, key, built[key], value, is_certain)
            note = taken or note
            if taken is None or _has_comment(entry, value):
                aside.append(entry)
    # An entry that came from elsewhere since is not on this page, and so was not deleted from it.
    keys = {key for key, _ in theirs.values()} - {""}
    unseen = (e for e in note.fields if e not in ours or not is_certain)
    fields += [e for e in unseen if e not in fields and read_entry(e)[0] not in keys]
    return replace(note, fields=tuple(fields)), aside


def _with_value(note: Note, key: str, before: Any, after: Any, is_certain: bool) -> Note | None:
    """None if a built field cannot have that value."""
    if key in LIST_FIELDS and isinstance(after, str | list):
        return _with_list(note, key, before, after, is_certain)
    if after == before or (key in _AGEING and not is_certain):
        return note
    if not (key in TEXT_FIELDS and is_certain and isinstance(after, str)):
        return None
    if key == "summary":
        if not before:  # The page has lost its source, whose words it may repeat.
            return note if after == note.summary else None
        old = set(note.borrowed) if note.summary else word_hashes(words(str(before)))
        kept = word_hashes(words(after)) & old
        note = replace(note, borrowed=tuple(sorted(kept)) if 2 * len(kept) >= len(old) else ())
    return replace(note, **{key: string_of(after)})


def _with_list(note: Note, field: str, before: Any, after: Any, is_certain: bool) -> Note:
    old, new = (strings_of(value, LIST_FIELDS[field]) for value in (before, after))
    gone = [item for item in old if item not in new and is_certain]
    was_added = note.added.get(field, ())
    added = [*(i for i in was_added if i not in gone), *(i for i in new if i not in old)]
    dropped = [i for i in (*note.dropped.get(field, ()), *gone) if i not in (*new, *was_added)]

    def updated(lists: dict[str, tuple[str, ...]], items: list[str]) -> dict[str, Any]:
        return {k: v for k, v in (lists | {field: tuple(dict.fromkeys(items))}).items() if v}

    return replace(note, added=updated(note.added, added), dropped=updated(note.dropped, dropped))


def _has_comment(entry: str, value: object) -> bool:
    return entry.count(" #") > str(value).count(" #")


# The body.


def _is_cut_off(edited: str, published: str) -> bool:
    """By an accident, more likely than by someone who meant to remove all the rest."""
    headings = [piece.text for piece in parts_of(published).pieces if piece.level == 2]
    return set(headings[-2:]).isdisjoint(edited.split("\n"))


class _Comparison:
    """The pieces of an edited file beside those of the built page. Both go by their positions."""

    def __init__(
        self,
        overlay: Overlay,
        note: Note,
        pieces: list[Piece],
        retargeted: Retargeted,
        is_certain: bool,
        marks: Marks | None,
    ) -> None:
        self._overlay, self._page, self._built = overlay, overlay.built, overlay.built.pieces
        self._retargeted, self._is_certain, self._marks = retargeted, is_certain, marks
        self._built_forms = {piece.form for piece in self._built}
        # If a piece that was built is in neither, a typed one may be a version of lost text.
        found = Marks.of((), [*self._built_forms, *(piece.form for piece in pieces)])
        self._may_have_lost_text = marks is not None and not marks.pieces <= found.pieces
        pieces = self._to_compare(pieces, note)
        published = overlay.page("en")
        self._citations = {found[1] for found in CITATION.finditer(published)}
        self._known = {piece.form for piece in parts_of(published).pieces}
        self._forms, self._cited = {piece.form for piece in pieces}, set(_cited(pieces))
        self._typed = [piece for piece in pieces if piece.words]
        self.title: str | None = None
        heading = next((n for n, piece in enumerate(self._typed) if piece.level == 1), None)
        if heading is not None and self._built[0].form not in self._forms:
            self.title = plain_text(self._typed[heading].words[1:])
            self._typed[heading] = self._built[0]
        # For a typed piece, the built one that it is, or is a version of.
        self._kept = dict(self._aligned())
        self._moved = dict(self._moves())
        self._changed = dict(self._versions()) if is_certain else {}
        # What was typed where it cannot stay.
        self.aside: list[str] = []
        self.changes = list(self._changes())
        self.new_text = "\n".join(change.text for change in self.changes)

    def still_standing(self, note: Note, seen: tuple[Change, ...]) -> Iterator[Change]:
        """The note's changes that the file does not replace. It showed those that were `seen`."""
        seen_texts = {(c.kind, c.was, without_targets(c.text)) for c in seen}
        for change in note.changes:
            is_seen = (change.kind, change.was, without_targets(change.text)) in seen_texts
            if not change.is_in_force:
                yield change
            elif not change.text:
                is_redone = any(new.was == change.was for new in self.changes)
                if not is_redone and (not is_seen or change in self._overlay.unapplied):
                    yield change
            elif self._is_certain and all(p.form in self._forms for p in pieces_of(change.text)):
                continue
            elif not is_seen:
                yield change
            # The note may have come another way than the page, and have words that it never had.
            elif self._marks and change.text not in self.new_text:
                yield Change("set aside", change.text, change.was)

    def _to_compare(self, pieces: list[Piece], note: Note) -> list[Piece]:
        """Without those that only an earlier build wrote. In doubt, the note's stay as they are."""
        shown = [] if self._is_certain else note.shown
        noted = {piece.form for change in shown for piece in pieces_of(change.text)}
        return [
            each
            for piece in pieces
            for each in self._unfenced(piece)
            if each.form in self._built_forms or not (self._was_built(each) or each.form in noted)
        ]

    def _unfenced(self, piece: Piece) -> list[Piece]:
        """A formatter may have put indented code between fences."""
        opening, *lines = piece.text.split("\n")
        if not piece.is_code or opening.strip("`~ ") or self._was_built(piece):
            return [piece]
        inner = pieces_of(piece.lead + textwrap.indent("\n".join(lines[:-1]), "    "))
        return inner if inner and all(map(self._was_built, inner)) else [piece]

    def _was_built(self, piece: Piece) -> bool:
        is_marked = self._marks is not None and self._marks.has_piece(piece.form)
        return is_marked or piece.form in self._built_forms

    def _aligned(self) -> Iterator[tuple[int, int]]:
        places = [n for n, piece in enumerate(self._built) if piece.words]
        forms = [self._built[n].form for n in places], [piece.form for piece in self._typed]
        for block in SequenceMatcher(None, *forms, autojunk=False).get_matching_blocks():
            for step in range(block.size):
                typed, built = block.b + step, places[block.a + step]
                if not self._retargeted(self._built[built].words, self._typed[typed].words):
                    yield typed, built

    def _moves(self) -> Iterator[tuple[int, int]]:
        kept = set(self._kept.values())
        gone = [n for n, piece in enumerate(self._built) if piece.words and n not in kept]
        for number, piece in enumerate(self._typed):
            twin = next((n for n in gone if self._built[n].form == piece.form), None)
            if number in self._kept or twin is None:
                continue
            if not self._retargeted(self._built[twin].words, piece.words):
                gone.remove(twin)
                yield number, twin

    def _versions(self) -> Iterator[tuple[int, int]]:
        """In each stretch between kept pieces, the typed ones that stand for built ones."""
        moved, last = set(self._moved.values()), (-1, -1)
        for end in [*self._kept.items(), (len(self._typed), len(self._built))]:
            typed = [n for n in range(last[0] + 1, end[0]) if n not in self._moved]
            gone = range(last[1] + 1, min(end[1], self._page.related))
            yield from self._paired(typed, [n for n in gone if n not in moved and self._had(n)])
            last = end

    def _had(self, place: int) -> bool:
        """Whether the person had that built piece before them, and may change it."""
        was_there = self._marks is None or self._marks.has_piece(self._built[place].form)
        return was_there and self._page.is_editable(place)

    def _paired(self, typed: list[int], built: list[int]) -> Iterator[tuple[int, int]]:
        """The most alike, and then those above and those below them."""
        if not 0 < len(typed) * len(built) <= _MOST_PAIRS:
            return
        scores = ((_score(self._typed[t], self._built[b]), t, b) for t in typed for b in built)
        score, best, place = max(scores)
        if score >= ALIKE:
            first, last = (self._reach(best, step, typed, built, place) for step in (-1, 1))
            yield from ((number, place) for number in range(first, last + 1))
            at = built.index(place)
            yield from self._paired(typed[: typed.index(first)], built[:at])
            yield from self._paired(typed[typed.index(last) + 1 :], built[at + 1 :])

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

    def _changes(self) -> Iterator[Change]:
        in_place, before = self._kept | self._changed, -1
        for place, members in groupby(range(len(self._typed)), key=in_place.get):
            run = list(members)
            if place is None:
                yield from self._insertions(run, before)
                continue
            before = place
            if run[0] in self._changed:
                pieces = [Piece(self._typed[n].lead or " ", self._typed[n].words) for n in run]
                yield self._page.change_at(place, joined(pieces))
        present = {*in_place.values(), *self._moved.values()}
        for place in range(len(self._built)) if self._is_certain else ():
            if place not in present and self._had(place):
                yield self._page.change_at(place, "")

    def _insertions(self, run: list[int], before: int) -> list[Change]:
        """Of the typed pieces that follow the built one `before`. Added ones make one passage."""
        first, page = self._typed[run[0]], self._page
        # After a blank line, they stand below the citation of a list or a table.
        if first.lead.count("\n") > 1 and any(not p.words for p in self._built[before + 1 :][:1]):
            before += 1
        # What is typed below all the rest stays there, however many sources are listed.
        is_last = run[-1] + 1 == len(self._typed) and before >= page.sources
        above, below = page.anchors(before, len(self._built) if is_last else before + 1)
        section = () if first.level else page.section_at(before)
        changes: list[Change] = []
        for number in run:
            lead = self._typed[number].lead if number else "\n\n"
            trail = self._typed[number + 1].lead if number + 1 < len(self._typed) else "\n\n"
            blank = Change("added", "", "", above, below, lead, trail, section=section)
            if not (change := self._insertion(number, blank)):
                continue
            if changes and _is_one_passage(last := changes[-1], change):
                changes[-1] = replace(
                    last, text=f"{last.text}{lead or ' '}{change.text}", trail=trail
                )
            else:
                changes.append(change)
        return changes

    def _insertion(self, number: int, blank: Change) -> Change | None:
        piece = self._typed[number]
        if (place := self._moved.get(number)) is not None:
            is_movable = self._is_certain and self._page.is_editable(place)
            return replace(blank, kind="moved", was=piece.words) if is_movable else None
        is_doubtful = not self._is_certain and piece.form not in self._known
        # The build's line numbers would go stale in a person's text.
        has_built_citation = piece.citation and (
            is_doubtful or self._marks or piece.citation[1] in self._citations
        )
        text = piece.words if has_built_citation else piece.text
        if (is_doubtful and self._looks_listed(number)) or self._replaces_a_source(piece):
            self.aside.append(text)
            return None
        for old, successor in self._overlay.conflicts:
            if any(likeness(piece, own) > _SAME for own in pieces_of(old.text)):
                # Beside the source's new version, it keeps the place of the old one.
                if successor is not None:
                    return old if text == old.text else replace(old, text=text, first_digest="")
                return replace(
                    blank, kind=old.kind, text=text, was=old.was, is_doubtful=old.is_doubtful
                )
        may_be_lost = is_doubtful or (self._may_have_lost_text and piece.form not in self._known)
        # It may be what a source has deleted, so it waits off the page.
        if (may_be_lost and piece in self._cited) or (is_doubtful and piece.level > 2):
            return replace(blank, text=masked(text)[0], is_doubtful=True, is_lapsed=True)
        return replace(blank, text=text, is_doubtful=is_doubtful)

    def _replaces_a_source(self, piece: Piece) -> bool:
        """The build restores its own row, which must not then stand there twice."""
        rows = set(range(self._page.sources + 1, len(self._built))) - set(self._kept.values())
        return any(likeness(piece, self._built[row]) >= ALIKE for row in rows)

    def _looks_listed(self, number: int) -> bool:
        """Like a row of Related or of Sources."""
        above = (built for typed, built in self._kept.items() if typed < number)
        is_row = self._typed[number].text.lstrip().startswith("- [")
        return is_row and max(above, default=0) >= self._page.related


def _score(typed: Piece, built: Piece) -> float:
    """Whatever was typed before a statement's citation is a version of that statement."""
    is_cited_alike = typed.citation and built.citation and typed.citation[1] == built.citation[1]
    is_same_heading = typed.level and typed.level == built.level
    return likeness(typed, built) + (ALIKE if is_cited_alike or is_same_heading else 0)


def _is_one_passage(one: Change, other: Change) -> bool:
    is_alike = (one.is_doubtful, one.is_lapsed) == (other.is_doubtful, other.is_lapsed)
    return one.kind == other.kind == "added" and is_alike


def _cited(pieces: list[Piece]) -> Iterator[Piece]:
    """Those with a citation, and those of a list, a table or a quotation that has one below it."""
    is_covered = is_last = False
    for piece in reversed(pieces):
        is_part = piece.is_code or re.match(r"[\s>|$<]|[-*+] |\d+[.)] ", piece.text)
        is_covered = is_covered and bool(is_part or is_last) and not piece.citation
        if piece.citation or is_covered:
            yield piece
        is_last = not piece.words
        is_covered |= is_last


# A page that is as the first release wrote it. Only citations tell whose its statements are.


def looks_edited(page: str) -> bool:
    """Whether its body has a statement that is marked as edited, or has no citation."""
    pieces = parts_of(page).pieces
    sections = [number for number, piece in enumerate(pieces) if piece.level == 2]
    body = pieces[: sections[-2]] if len(sections) > 1 else []
    cited = set(_cited(body))
    return any(p.is_marked_as_edited or (p.needs_citation and p not in cited) for p in body)


def without_old_statements(page: str, now: str) -> str:
    """What it cites and does not mark is a source's."""
    forms = {piece.form for piece in parts_of(now).pieces}
    for piece in parts_of(page).pieces:
        is_built = piece.words and piece.citation and not piece.is_marked_as_edited
        if is_built and piece.form not in forms:
            page = page.replace(piece.text, "", 1)
    return page
