"""Each note of hand edits follows its page, and each edit its passage."""

from collections.abc import Iterable, Mapping
from functools import cache, partial

from msgspec.structs import replace

from wiki_build.hashing import digest_text
from wiki_build.ingest.parsing.model import Block, without_refs
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.ingest.paths import copy_path
from wiki_build.pages.editing.notes import Change, Note, combined, note_text, write_note
from wiki_build.pages.editing.overlay import BuiltPage
from wiki_build.pages.editing.pieces import is_left_open
from wiki_build.pages.editing.rebasing import Reconversion, following, rebased
from wiki_build.pages.naming import section_subject, variants
from wiki_build.pages.rendering.disk import WikiFolder, write_durably
from wiki_build.pipeline.adopting import adopt_copies, adopt_remaining_edits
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


def follow_edits(draft: Draft) -> bool:
    """True if a file was adopted or a note has changed, so that the draft must be made again."""
    edits = draft.edits
    before = len(edits.adopted), dict(edits.notes)
    for step in (adopt_remaining_edits, adopt_copies, _follow_converters, _follow_splits, _rebase):
        step(draft)
        if (len(edits.adopted), edits.notes) != before:
            return True
    return False


def save_notes(draft: Draft) -> None:
    project, edits, hashes = draft.build.project, draft.edits, draft.build.survey.edit_files
    for path, text in edits.put_aside.items():
        write_durably(project.edited_copies / path, text)
    kept = {note.file: note for note in edits.notes.values() if not note.is_empty}
    for file, note in kept.items():
        if note != edits.stored.get(file):
            write_note(project, note)
            hashes[file.removeprefix(f"{EDITS_FOLDER}/")] = digest_text(note_text(note))
    # They are empty now, or part of another.
    for file in edits.stored.keys() - kept.keys():
        name = file.removeprefix(f"{EDITS_FOLDER}/")
        WikiFolder(project.root / EDITS_FOLDER).remove(name)
        del hashes[name]


# While pages are named: which page a note belongs to.


def note_for(naming: Naming, page: str, plan: PagePlan, matched: set[str]) -> Note | None:
    """A page has another id in a clone, after a change of mode, or when it has been away."""
    build, notes = naming.build, naming.edits.notes

    def is_its_own(old: str) -> bool:
        note = notes[old]
        if old in matched or old in naming.pages or fold(note.name) != fold(plan.title):
            return False
        if note.source in map(build.path_of, plan.sources):
            return not is_for_another(build, note, plan)
        # A clone cannot see that a source was moved.
        if plan.findings or old in build.pages_before or note.source in build.survey.scan.documents:
            return False
        return note.subject == _planned_subject(build, plan).packed

    if page not in notes and (old := next(filter(is_its_own, notes), None)):
        notes[page] = notes.pop(old)
    return notes.get(page)


def is_for_another(build: Build, note: Note, plan: PagePlan) -> bool:
    """A new file may have the path of an old one, and its title too."""
    has_its_title = fold(note.name) == fold(plan.title)
    if plan.findings or (has_its_title and not note.is_away):
        return False
    if not note.subject:
        return note.is_away and not has_its_title
    return not is_version_of(note.subject, _planned_subject(build, plan))


def continues(build: Build, plan: PagePlan, record: PageRecord) -> bool:
    """Whether a planned page is about what an earlier one was."""
    page = build.db.published(claims_of, record.id)
    if page is None or record.marks == plan.topic.marks:
        return True
    old = _subject(page.context, record.place, (claim.block for claim in page.claims))
    return is_version_of(old.packed, _planned_subject(build, plan))


def pass_on_notes(naming: Naming) -> bool:
    """The note of a page that has gone goes to the one that took over its text. True if any did."""
    notes = naming.edits.notes
    before = set(notes)
    for old in sorted(before - naming.pages.keys()):
        gone = naming.build.pages_before.get(old)
        if gone and gone.origin == "sources" and (page := _successor(naming, gone)):
            note = notes.pop(old)
            notes[page] = combined(notes.get(page) or Note("", file=note.file), note)
    return notes.keys() != before


def follow_pages(naming: Naming) -> None:
    """Brings each note in line with the names that the pages now have."""
    build, notes, pages = naming.build, naming.edits.notes, naming.pages
    if not notes:
        return
    paths = {record.path for record in pages.values()}
    before = {page: record.path for page, record in build.pages_before.items() if page in pages}
    moved = {path: pages[page].path for page, path in before.items() if path not in paths}
    drafted = {f"{WIKI_FOLDER}/{path}" for path in paths}

    def exists(path: str) -> bool:
        return path in drafted or is_file(build.project, path)

    for page in sorted(notes.keys() - pages.keys()):
        # It waits for its page to come back.
        is_away = notes[page].page not in naming.sources.spared_pages
        notes[page] = _with_file(naming, replace(notes[page], is_away=is_away))
    for page in sorted(notes.keys() & pages.keys()):
        note, record = notes[page], pages[page]
        origins = list(dict.fromkeys(filter(None, (record.path, note.page, before.get(page)))))
        follow = partial(following, origins=origins, moved=moved, exists=exists)
        changes = tuple(replace(change, text=follow(change.text)) for change in note.changes)
        note = replace(note, id=page, page=record.path, changes=changes, is_away=not record.sources)
        if record.sources:
            plan = plan_for(build.db, record)
            subject = "" if plan.findings else _planned_subject(build, plan).packed
            note = replace(note, source=build.path_of(record.source), name=plan.title)
            note = replace(note, subject=subject, is_kept=False, is_private=False)
        if note.is_empty:
            del notes[page]
        else:
            notes[page] = _with_file(naming, note)
    _warn_of_slips(naming)


def _planned_subject(build: Build, plan: PagePlan) -> Subject:
    blocks = divided(build.db, plan.sources[0]).blocks
    return _subject(plan.topic.context, plan.topic.place, (blocks[n] for n in plan.topic.blocks))


def _subject(context: str, place: tuple[str, ...], blocks: Iterable[Block]) -> Subject:
    body = "\n".join(plain_text(without_refs(block.parts)) for block in blocks)
    return section_subject(place[-1] if place else context, body)


def _successor(naming: Naming, gone: PageRecord) -> str | None:
    """Text that it had before, or that a further page has, may be only a template's."""
    build, marks = naming.build, set(gone.marks)
    for other in build.pages_before.values():
        if other.source == gone.source and other is not gone and not other.is_distilled:
            marks -= set(other.marks)
    candidates = (r for r in naming.pages.values() if r.is_distilled or r.source == gone.source)
    best = max(candidates, key=lambda record: len(marks.intersection(record.marks)), default=None)
    if not (best and 2 * len(marks.intersection(best.marks)) >= len(marks) > 0):
        return None
    is_whole = gone.is_distilled or best.is_distilled or marks.issubset(best.marks)
    return best.id if is_whole or continues(build, plan_for(build.db, best), gone) else None


def _with_file(naming: Naming, note: Note) -> Note:
    """A new note gets its page's name, with a number if that is taken."""
    if note.file:
        return note
    taken = {fold(other.file) for other in naming.edits.notes.values()}
    taken |= {fold(f"{EDITS_FOLDER}/{name}") for name in naming.build.survey.edit_files}
    files = variants(f"{EDITS_FOLDER}/{note.page[:-3]}.md")
    return replace(note, file=next(file for file in files if fold(file) not in taken))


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


# Once they are drafted: where each edit's passage now stands.


def _follow_converters(draft: Draft) -> None:
    """Once, for each source that was converted to other text."""
    build, edits, notes = draft.build, draft.edits, draft.edits.notes
    is_due, edits.are_repinned = notes and not edits.are_repinned, True
    reconverted = draft.sources.reconverted & draft.sources.new_texts.keys() if is_due else ()
    for source in sorted(reconverted):
        old, new = _pages_of(source, build.pages_before), _pages_of(source, draft.pages)
        if not (edited := [page for page in dict.fromkeys(old + new) if page in notes]):
            continue
        before = {page: built for page in old if (built := _as_published(draft, page))}
        if not (before and new):
            continue
        reconversion = Reconversion(before, {page: _as_drafted(draft, page) for page in new})
        for page in edited:
            left = tuple(c for c in notes[page].changes if not reconversion.take(page, c))
            notes[page] = replace(notes[page], changes=left)
        for page in edited:
            if not _has_sources(draft, page) and (other := reconversion.successor(page)):
                note = replace(notes.pop(page), name="", subject="", is_away=False)
                notes[other] = combined(notes[other], note) if other in notes else note
        for page, change in reconversion.changes():
            notes[page] = (notes.get(page) or Note(build.path_of(page), page)).with_changes(change)


def _follow_splits(draft: Draft) -> None:
    """An edit goes with its passage, if that has come to another page of the same source."""
    notes, records = draft.edits.notes, draft.build.pages_before
    before, now = cache(partial(_as_published, draft)), cache(partial(_as_drafted, draft))

    def is_new_on(page: str, change: Change) -> bool:
        built = before(page)
        return now(page).has_place_of(change) and not (built and built.has_place_of(change))

    changed = in_reading_order(draft.db, draft.db.changed(page_of))
    for page in [p for p in changed if p in notes and p in records and _has_sources(draft, p)]:
        if (built := before(page)) is None:
            continue
        related = [p for p in changed if set(records[page].sources) & set(draft.pages[p].sources)]
        for change in notes[page].changes:
            if now(page).has_place_of(change) or not built.has_place_of(change):
                continue
            if other := next((p for p in related if is_new_on(p, change)), None):
                left = tuple(c for c in notes[page].changes if c is not change)
                notes[page] = note = replace(notes[page], changes=left)
                notes[other] = (notes.get(other) or Note(note.page, other)).with_changes(change)


def _rebase(draft: Draft) -> None:
    notes = draft.edits.notes
    for page, note in notes.items():
        if _has_sources(draft, page):
            summary = draft.db.get(wording_of, page).summary
            notes[page] = rebased(note, _as_drafted(draft, page), summary)
        elif note.page not in draft.sources.spared_pages:
            notes[page] = rebased(note, None)


def _has_sources(draft: Draft, page: str) -> bool:
    return page in draft.pages and bool(draft.pages[page].sources)


def _pages_of(source: str, records: Mapping[str, PageRecord]) -> list[str]:
    pages = (page for page, record in records.items() if source in record.sources)
    return sorted(pages, key=lambda page: (records[page].number, page))


def _as_published(draft: Draft, page: str) -> BuiltPage | None:
    text = draft.db.published(page_of, page)
    return BuiltPage(text.unedited) if text else None


def _as_drafted(draft: Draft, page: str) -> BuiltPage:
    return BuiltPage(draft.db.get(page_of, page).unedited)
