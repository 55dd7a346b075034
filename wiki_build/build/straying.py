"""An edit follows its passage through a split, or a change of converter."""

from collections.abc import Callable, Mapping
from functools import cache

from msgspec.structs import replace

from wiki_build.build.draft import Draft
from wiki_build.build.rules.placing import in_reading_order
from wiki_build.build.rules.rendering import page_of
from wiki_build.editing.fields import combined
from wiki_build.editing.layout import Layout
from wiki_build.editing.notes import Note
from wiki_build.editing.overlay import PageText
from wiki_build.editing.repinning import Repinning
from wiki_build.ledger.records import PageRecord


def move_strayed_edits(draft: Draft) -> bool:
    """True if any has moved."""
    edits = draft.edits
    db = draft.db

    @cache
    def layouts(page: str) -> tuple[Layout | None, Layout]:
        before, now = db.published(page_of, page), db.get(page_of, page)
        return Layout(before.built or before.text) if before else None, Layout(
            now.built or now.text
        )

    has_moved = False
    changed = [p for p in in_reading_order(db, db.changed(page_of)) if draft.pages[p].sources]
    for page in [p for p in changed if p in edits.notes and p in draft.build.pages_before]:
        sources, (before, now) = set(draft.build.pages_before[page].sources), layouts(page)
        others = [p for p in changed if p != page and sources & set(draft.pages[p].sources)]
        for change in edits.notes[page].changes:
            if before is None or now.has_place_of(change) or not before.has_place_of(change):
                continue
            for other in others:
                theirs_before, theirs = layouts(other)
                had_it = theirs_before and theirs_before.has_place_of(change)
                if theirs.has_place_of(change) and not had_it:
                    note = edits.notes[page]
                    home = edits.notes.get(other) or Note(note.page, other)
                    rest = tuple(each for each in note.changes if each is not change)
                    edits.notes[page] = replace(note, changes=rest)
                    edits.notes[other] = replace(home, changes=(*home.changes, change))
                    has_moved = True
                    break
    return has_moved


def repin_edits(draft: Draft) -> bool:
    """Once, for each source that was converted to other text. True if any note has changed."""
    build, edits = draft.build, draft.edits
    db, notes, before = draft.db, edits.notes, dict(edits.notes)
    is_due, edits.are_repinned = notes and not edits.are_repinned, True
    for source in (
        sorted(draft.sources.reconverted & draft.sources.new_texts.keys()) if is_due else ()
    ):
        records = (build.pages_before, draft.pages)
        pages = [page for each in records for page in each if source in each[page].sources]
        if not (edited := [page for page in dict.fromkeys(pages) if page in notes]):
            continue
        old = _layouts(build.pages_before, source, lambda page: db.published(page_of, page))
        new = _layouts(draft.pages, source, lambda page: db.get(page_of, page))
        if not (old and new):
            continue
        repinning = Repinning(old, new)
        for page in edited:
            left = tuple(c for c in notes[page].changes if not repinning.take(page, c))
            notes[page] = replace(notes[page], changes=left)
        for page in edited:
            is_gone = page not in draft.pages or not draft.pages[page].sources
            if is_gone and (heir := repinning.heir(page)):
                note = replace(notes.pop(page), name="", subject="", is_away=False)
                notes[heir] = combined(notes[heir], note) if heir in notes else note
        for page, change in repinning.changes():
            note = notes.get(page) or Note(build.path_of(page), page)
            notes[page] = replace(note, changes=(*note.changes, change))
    return notes != before


def _layouts(
    records: Mapping[str, PageRecord], source: str, text_of: Callable[[str], PageText | None]
) -> dict[str, Layout]:
    pages = sorted((r.number, page) for page, r in records.items() if source in r.sources)
    return {page: Layout(text.built or text.text) for _, page in pages if (text := text_of(page))}
