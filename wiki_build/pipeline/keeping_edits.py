"""Each note of hand edits follows its page, and is saved before it."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial

from msgspec.structs import replace

from wiki_build.hashing import digest_text
from wiki_build.ingest.parsing.model import Block, without_refs
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.ingest.paths import copy_path
from wiki_build.pages.editing.lapsing import in_step
from wiki_build.pages.editing.links import following
from wiki_build.pages.editing.notes import Note, combined, note_text, write_note
from wiki_build.pages.editing.overlay import Layout, PageText
from wiki_build.pages.editing.pieces import is_left_open
from wiki_build.pages.editing.repinning import Repinning
from wiki_build.pages.naming import section_subject
from wiki_build.pages.rendering.disk import WikiFolder, write_durably
from wiki_build.pipeline.draft import Draft, Naming
from wiki_build.pipeline.rules.composing import claims_of, wording_of
from wiki_build.pipeline.rules.inputs import PagePlan
from wiki_build.pipeline.rules.placing import in_reading_order, plan_for
from wiki_build.pipeline.rules.reading import divided
from wiki_build.pipeline.rules.rendering import page_of
from wiki_build.pipeline.state import Build
from wiki_build.pipeline.survey import is_file
from wiki_build.project import EDITS_FOLDER, WIKI_FOLDER
from wiki_build.store.records import PageRecord, Problem
from wiki_build.text.language import fold, one_line, shorten
from wiki_build.text.subjects import Subject, is_version_of


def planned_subject(build: Build, plan: PagePlan) -> Subject:
    blocks = divided(build.db, plan.sources[0]).blocks
    return _subject(plan.topic.context, plan.topic.place, (blocks[n] for n in plan.topic.blocks))


# Whether a planned page is about what an earlier one was.
def continues(build: Build, plan: PagePlan, record: PageRecord) -> bool:
    page = build.db.published(claims_of, record.id)
    if page is None or record.marks == plan.topic.marks:
        return True
    old = _subject(page.context, record.place, (claim.block for claim in page.claims))
    return is_version_of(old.packed, planned_subject(build, plan))


def is_retitled(build: Build, plan: PagePlan, records: Iterable[PageRecord]) -> bool:
    """Of a source's first page."""
    before = (build.db.published(claims_of, r.id) for r in records if not r.place)
    return any(page and page.context != plan.topic.context for page in before)


def _subject(context: str, place: tuple[str, ...], blocks: Iterable[Block]) -> Subject:
    body = "\n".join(plain_text(without_refs(block.parts)) for block in blocks)
    return section_subject(place[-1] if place else context, body)


def note_for(naming: Naming, page: str, plan: PagePlan, matched: set[str]) -> Note | None:
    """A page has another id in a clone, after a change of mode, or when it has been away."""
    edits = naming.edits
    if page not in edits.notes:
        sources = {naming.build.path_of(source) for source in plan.sources}
        for old, note in edits.notes.items():
            is_free = old not in matched and old not in naming.pages
            if not is_free or fold(note.name) != fold(plan.title):
                continue
            if note.source in sources:
                is_its_own = not is_for_another(naming, note, plan)
            else:
                # A clone cannot see that a source was moved.
                is_its_own = (
                    _has_same_text(naming, note, plan) and old not in naming.build.pages_before
                )
            if is_its_own:
                edits.notes[page] = edits.notes.pop(old)
                break
    return edits.notes.get(page)


def is_for_another(naming: Naming, note: Note, plan: PagePlan) -> bool:
    """A new file may have the path of an old one, and its title too."""
    if plan.findings or (fold(note.name) == fold(plan.title) and not note.is_away):
        return False
    if not note.subject:
        return note.is_away and fold(note.name) != fold(plan.title)
    return not is_version_of(note.subject, planned_subject(naming.build, plan))


def _has_same_text(naming: Naming, note: Note, plan: PagePlan) -> bool:
    if plan.findings or note.source in naming.build.survey.scan.documents:
        return False
    return note.subject == planned_subject(naming.build, plan).packed


def pass_on_notes(naming: Naming) -> bool:
    """The note of a page that has gone goes to the one that took over its text, if any did."""
    edits = naming.edits
    before = set(edits.notes)
    for old in sorted(edits.notes.keys() - naming.pages.keys()):
        gone = naming.build.pages_before.get(old)
        if gone and gone.origin == "sources" and (heir := _heir(naming, gone)):
            note = edits.notes.pop(old)
            edits.notes[heir] = combined(edits.notes.get(heir) or Note("", file=note.file), note)
    return edits.notes.keys() != before


def follow_pages(naming: Naming) -> None:
    """Brings each note in line with the names that the pages now have."""
    build, edits = naming.build, naming.edits
    if not edits.notes:
        return
    pages, before = naming.pages, build.pages_before
    paths = {record.path for record in pages.values()}
    moved = {
        record.path: pages[page].path
        for page, record in before.items()
        if page in pages and record.path not in paths
    }
    staged = {f"{WIKI_FOLDER}/{path}" for path in paths}

    def exists(path: str) -> bool:
        return path in staged or is_file(build.project, path)

    spared = naming.sources.spared_pages
    for page in sorted(edits.notes.keys() - naming.pages.keys()):
        # It waits for its page to come back.
        note = edits.notes[page]
        file = note.file or _free_file(naming, note.page)
        edits.notes[page] = replace(note, file=file, is_away=note.page not in spared)
    for page in sorted(edits.notes.keys() & naming.pages.keys()):
        note, record = edits.notes[page], naming.pages[page]
        earlier = (note.page, before[page].path if page in before else "")
        origins = list(dict.fromkeys(filter(None, (record.path, *earlier))))
        follow = partial(following, origins=origins, moved=moved, exists=exists)
        changes = tuple(replace(change, text=follow(change.text)) for change in note.changes)
        note = replace(note, id=page, page=record.path, changes=changes, is_away=not record.sources)
        if record.sources:
            plan = plan_for(build.db, record)
            subject = "" if plan.findings else planned_subject(build, plan).packed
            source = build.path_of(record.source)
            note = replace(note, source=source, name=plan.title, subject=subject)
            note = replace(note, is_kept=False, is_private=False)
        edits.notes[page] = replace(note, file=note.file or _free_file(naming, record.path))
        if note.is_empty:
            del edits.notes[page]
    _warn_of_slips(naming)


def follow_passages(draft: Draft) -> bool:
    """Brings each note in line with what the sources now say. True if any has changed."""
    edits = draft.edits
    before, spared = dict(edits.notes), draft.sources.spared_pages
    for page, note in before.items():
        if page in draft.pages and draft.pages[page].sources:
            text, wording = (
                draft.db.get(page_of, page),
                draft.db.get(wording_of, page),
            )
            edits.notes[page] = in_step(note, Layout(text.built or text.text), wording.summary)
        elif note.page not in spared:
            edits.notes[page] = in_step(note, None)
    return edits.notes != before


def save_notes(draft: Draft) -> None:
    build, edits = draft.build, draft.edits
    for path, text in edits.put_aside.items():
        write_durably(build.project.edited_copies / path, text)
    folder, hashes = (
        WikiFolder(build.project.root / EDITS_FOLDER),
        build.survey.edit_files,
    )
    kept = {note.file: note for note in edits.notes.values() if not note.is_empty}
    for file, note in kept.items():
        if note != edits.stored.get(file):
            write_note(build.project, note)
            hashes[file.removeprefix(f"{EDITS_FOLDER}/")] = digest_text(note_text(note))
    # They are empty now, or part of another.
    for file in edits.stored.keys() - kept.keys():
        folder.remove(name := file.removeprefix(f"{EDITS_FOLDER}/"))
        del hashes[name]


def _warn_of_slips(naming: Naming) -> None:
    known = {change.text for note in naming.edits.stored.values() for change in note.changes}
    for note in naming.edits.notes.values():
        for change in (change for change in note.changes if change.text not in known):
            if change.kind == "set aside":
                fault = f"cannot stay where it was typed. It is kept in {note.file}."
            elif change.is_in_force and is_left_open(change.text):
                fault = "opens a code fence or a comment that hides what follows. Close it."
            else:
                continue
            reason = f"“{shorten(one_line(change.text), 60)}” {fault}"
            path = note.page if note.name or not note.source else copy_path(note.source)
            naming.warnings.append(Problem(f"{WIKI_FOLDER}/{path}", reason))


def _heir(naming: Naming, gone: PageRecord) -> str | None:
    """Text that it had before, or that a further page has, may be only a template's."""
    others = (
        r for r in naming.build.pages_before.values() if r.source == gone.source and r is not gone
    )
    marks = set(gone.marks) - {m for r in others if not r.is_distilled for m in r.marks}
    shared = {
        page: len(marks.intersection(record.marks))
        for page, record in naming.pages.items()
        if record.is_distilled or record.source == gone.source
    }
    best = max(shared, key=lambda page: shared[page], default=None)
    if not (best and 2 * shared[best] >= len(marks) > 0):
        return None
    is_whole = gone.is_distilled or naming.pages[best].is_distilled or shared[best] == len(marks)
    return (
        best
        if is_whole or continues(naming.build, plan_for(naming.build.db, naming.pages[best]), gone)
        else None
    )


def _free_file(naming: Naming, path: str) -> str:
    taken = {fold(note.file) for note in naming.edits.notes.values()}
    taken |= {fold(f"{EDITS_FOLDER}/{name}") for name in naming.build.survey.edit_files}
    suffixes = ("", *(f"-{number}" for number in range(2, len(taken) + 3)))
    files = (f"{EDITS_FOLDER}/{path[:-3]}{suffix}.md" for suffix in suffixes)
    return next(file for file in files if fold(file) not in taken)


# An edit follows its passage through a split, or a change of converter.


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
