"""Part of stage 7: an edit follows its passage when that moves to another page, as in a split."""

from functools import cache

from msgspec.structs import replace

from wiki_build.build.state import Build
from wiki_build.build.targets import PAGE
from wiki_build.editing.layout import Layout
from wiki_build.editing.notes import Note


def move_strayed_edits(build: Build) -> bool:
    """True if any has moved."""
    made = build.rebuilder

    @cache
    def layouts(page: str) -> tuple[Layout | None, Layout]:
        before, now = made.published(PAGE, page), made.value(PAGE, page)
        return Layout(before.built or before.text) if before else None, Layout(
            now.built or now.text
        )

    has_moved = False
    new_texts = made.all_changed(PAGE)
    changed = [p for p, record in build.pages.items() if p in new_texts and record.sources]
    for page in [p for p in changed if p in build.notes and p in build.pages_before]:
        sources, (before, now) = set(build.pages_before[page].sources), layouts(page)
        others = [p for p in changed if p != page and sources & set(build.pages[p].sources)]
        for change in build.notes[page].changes:
            if before is None or now.has_place_of(change) or not before.has_place_of(change):
                continue
            for other in others:
                theirs_before, theirs = layouts(other)
                had_it = theirs_before and theirs_before.has_place_of(change)
                if theirs.has_place_of(change) and not had_it:
                    note = build.notes[page]
                    home = build.notes.get(other) or Note(note.page, other)
                    rest = tuple(each for each in note.changes if each is not change)
                    build.notes[page] = replace(note, changes=rest)
                    build.notes[other] = replace(home, changes=(*home.changes, change))
                    has_moved = True
                    break
    return has_moved
