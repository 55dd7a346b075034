"""Part of stage 7: an edit follows its passage through a split, or a change of converter."""

from collections.abc import Callable, Mapping
from functools import cache

from msgspec.structs import replace

from wiki_build.build.state import Build
from wiki_build.build.targets import PAGE
from wiki_build.editing.fields import combined
from wiki_build.editing.layout import Layout
from wiki_build.editing.notes import Note
from wiki_build.editing.overlay import PageText
from wiki_build.editing.repinning import Repinning
from wiki_build.ledger.records import PageRecord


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


def repin_edits(build: Build) -> bool:
    """Once, for each source that was converted to other text. True if any note has changed."""
    made, notes, before = build.rebuilder, build.notes, dict(build.notes)
    sources, build.reconverted = sorted(build.reconverted & build.new_texts.keys()), set()
    for source in sources if notes else ():
        records = (build.pages_before, build.pages)
        pages = [page for each in records for page in each if source in each[page].sources]
        if not (edited := [page for page in dict.fromkeys(pages) if page in notes]):
            continue
        old = _layouts(build.pages_before, source, lambda page: made.published(PAGE, page))
        new = _layouts(build.pages, source, lambda page: made.value(PAGE, page))
        if not (old and new):
            continue
        repinning = Repinning(old, new)
        for page in edited:
            left = tuple(c for c in notes[page].changes if not repinning.take(page, c))
            notes[page] = replace(notes[page], changes=left)
        for page in edited:
            is_gone = page not in build.pages or not build.pages[page].sources
            if is_gone and (heir := repinning.heir(page)):
                note = replace(notes.pop(page), name="", subject="", is_away=False)
                notes[heir] = combined(notes[heir], note) if heir in notes else note
        for page, change in repinning.changes():
            note = notes.get(page) or Note(build.paths[page], page)
            notes[page] = replace(note, changes=(*note.changes, change))
    return notes != before


def _layouts(
    records: Mapping[str, PageRecord], source: str, text_of: Callable[[str], PageText | None]
) -> dict[str, Layout]:
    pages = sorted((r.number, page) for page, r in records.items() if source in r.sources)
    return {page: Layout(text.built or text.text) for _, page in pages if (text := text_of(page))}
