"""Part of stage 3, and of publishing: each note follows its page, and is saved before it."""

from functools import partial

from msgspec.structs import replace

from wiki_build.build.page_plan import PagePlan
from wiki_build.build.recognising import continues, planned_subject
from wiki_build.build.state import Build
from wiki_build.build.survey import is_file
from wiki_build.build.targets import PAGE, WORDING
from wiki_build.editing.fields import combined
from wiki_build.editing.lapsing import in_step
from wiki_build.editing.layout import Layout
from wiki_build.editing.links import following
from wiki_build.editing.notes import Note, note_text, write_note
from wiki_build.editing.pieces import is_left_open
from wiki_build.hashing import digest_text
from wiki_build.ledger.records import PageRecord, Problem
from wiki_build.project import EDITS_FOLDER, WIKI_FOLDER
from wiki_build.publishing.disk import WikiFolder, write_durably
from wiki_build.sources.copies import copy_path
from wiki_build.text.language import fold, one_line, shorten
from wiki_build.text.subjects import is_version_of


def note_for(build: Build, page: str, plan: PagePlan, matched: set[str]) -> Note | None:
    """A page has another id in a clone, after a change of mode, or when it has been away."""
    if page not in build.notes:
        sources = {build.paths[source] for source in plan.sources}
        for old, note in build.notes.items():
            is_free = old not in matched and old not in build.pages
            if not is_free or fold(note.name) != fold(plan.title):
                continue
            if note.source in sources:
                is_its_own = not is_for_another(build, note, plan)
            else:
                # A clone cannot see that a source was moved.
                is_its_own = _has_same_text(build, note, plan) and old not in build.pages_before
            if is_its_own:
                build.notes[page] = build.notes.pop(old)
                break
    return build.notes.get(page)


def is_for_another(build: Build, note: Note, plan: PagePlan) -> bool:
    """A new file may have the path of an old one, and its title too."""
    if plan.findings or (fold(note.name) == fold(plan.title) and not note.is_away):
        return False
    if not note.subject:
        return note.is_away and fold(note.name) != fold(plan.title)
    return not is_version_of(note.subject, planned_subject(build, plan))


def _has_same_text(build: Build, note: Note, plan: PagePlan) -> bool:
    if plan.findings or note.source in build.survey.scan.documents:
        return False
    return note.subject == planned_subject(build, plan).packed


def pass_on_notes(build: Build) -> None:
    """The note of a page that has gone goes to the one that took over its text, if any did."""
    for old in sorted(build.notes.keys() - build.pages.keys()):
        gone = build.pages_before.get(old)
        if gone and gone.origin == "sources" and (heir := _heir(build, gone)):
            note = build.notes.pop(old)
            build.notes[heir] = combined(build.notes.get(heir) or Note("", file=note.file), note)


def follow_pages(build: Build) -> None:
    """Brings each note in line with the names that the pages now have."""
    pages, before = build.pages, build.pages_before
    paths = {record.path for record in pages.values()}
    moved = {
        record.path: pages[page].path
        for page, record in before.items()
        if page in pages and record.path not in paths
    }
    staged = {f"{WIKI_FOLDER}/{path}" for path in paths}

    def exists(path: str) -> bool:
        return path in staged or is_file(build.project, path)

    spared = build.spared_pages()
    for page in sorted(build.notes.keys() - build.pages.keys()):
        # It waits for its page to come back.
        note = build.notes[page]
        file = note.file or _free_file(build, note.page)
        build.notes[page] = replace(note, file=file, is_away=note.page not in spared)
    for page in sorted(build.notes.keys() & build.pages.keys()):
        note, record = build.notes[page], build.pages[page]
        earlier = (note.page, before[page].path if page in before else "")
        origins = list(dict.fromkeys(filter(None, (record.path, *earlier))))
        follow = partial(following, origins=origins, moved=moved, exists=exists)
        changes = tuple(replace(change, text=follow(change.text)) for change in note.changes)
        note = replace(note, id=page, page=record.path, changes=changes, is_away=not record.sources)
        if record.sources:
            plan = build.placements[page].plan
            subject = "" if plan.findings else planned_subject(build, plan).packed
            source = build.paths[record.source]
            note = replace(note, source=source, name=plan.title, subject=subject)
            note = replace(note, is_kept=False, is_private=False)
        build.notes[page] = replace(note, file=note.file or _free_file(build, record.path))
        if note.is_empty:
            del build.notes[page]
    _warn_of_slips(build)


def follow_passages(build: Build) -> bool:
    """Brings each note in line with what the sources now say. True if any has changed."""
    before, spared = dict(build.notes), build.spared_pages()
    for page, note in before.items():
        if page in build.pages and build.pages[page].sources:
            text, wording = (
                build.rebuilder.value(PAGE, page),
                build.rebuilder.value(WORDING, page),
            )
            build.notes[page] = in_step(note, Layout(text.built or text.text), wording.summary)
        elif note.page not in spared:
            build.notes[page] = in_step(note, None)
    return build.notes != before


def save_notes(build: Build) -> None:
    for path, text in build.put_aside.items():
        write_durably(build.project.edited_copies / path, text)
    folder, hashes = WikiFolder(build.project.root / EDITS_FOLDER), build.survey.edit_files
    kept = {note.file: note for note in build.notes.values() if not note.is_empty}
    for file, note in kept.items():
        if note != build.stored_notes.get(file):
            write_note(build.project, note)
            hashes[file.removeprefix(f"{EDITS_FOLDER}/")] = digest_text(note_text(note))
    # They are empty now, or part of another.
    for file in build.stored_notes.keys() - kept.keys():
        folder.remove(name := file.removeprefix(f"{EDITS_FOLDER}/"))
        del hashes[name]


def _warn_of_slips(build: Build) -> None:
    known = {change.text for note in build.stored_notes.values() for change in note.changes}
    for note in build.notes.values():
        for change in (change for change in note.changes if change.text not in known):
            if change.kind == "set aside":
                fault = f"cannot stay where it was typed. It is kept in {note.file}."
            elif change.is_in_force and is_left_open(change.text):
                fault = "opens a code fence or a comment that hides what follows. Close it."
            else:
                continue
            reason = f"“{shorten(one_line(change.text), 60)}” {fault}"
            path = note.page if note.name or not note.source else copy_path(note.source)
            build.warnings.append(Problem(f"{WIKI_FOLDER}/{path}", reason))


def _heir(build: Build, gone: PageRecord) -> str | None:
    """Text that it had before, or that a further page has, may be only a template's."""
    others = (r for r in build.pages_before.values() if r.source == gone.source and r is not gone)
    marks = set(gone.marks) - {m for r in others if not r.is_distilled for m in r.marks}
    shared = {
        page: len(marks.intersection(record.marks))
        for page, record in build.pages.items()
        if record.is_distilled or record.source == gone.source
    }
    best = max(shared, key=lambda page: shared[page], default=None)
    if not (best and 2 * shared[best] >= len(marks) > 0):
        return None
    is_whole = gone.is_distilled or build.pages[best].is_distilled or shared[best] == len(marks)
    return best if is_whole or continues(build, build.placements[best].plan, gone) else None


def _free_file(build: Build, path: str) -> str:
    taken = {fold(note.file) for note in build.notes.values()}
    taken |= {fold(f"{EDITS_FOLDER}/{name}") for name in build.survey.edit_files}
    suffixes = ("", *(f"-{number}" for number in range(2, len(taken) + 3)))
    files = (f"{EDITS_FOLDER}/{path[:-3]}{suffix}.md" for suffix in suffixes)
    return next(file for file in files if fold(file) not in taken)
