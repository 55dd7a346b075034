"""Reading the text that citations count their lines in."""

from contextlib import suppress

from wiki_build.answering.results import SourceText
from wiki_build.answering.snapshot import Snapshot
from wiki_build.build.rules.composing import claims_of
from wiki_build.build.rules.filing import filing_of
from wiki_build.build.rules.rendering import page_of
from wiki_build.documents.hidden import without_front_matter
from wiki_build.documents.reader import WITH_PROPERTIES
from wiki_build.editing.notes import Note, first_lines
from wiki_build.errors import NotFoundError
from wiki_build.hashing import digest_bytes
from wiki_build.readers.keeping import text_on_disk
from wiki_build.sources import scan
from wiki_build.sources.copies import cited_path, original_path
from wiki_build.sources.formats import is_converted, syntax_of
from wiki_build.sources.note_kinds import is_filed_answer, is_kept_whole
from wiki_build.sources.private import shown_keys


def read_source(snapshot: Snapshot, path: str) -> SourceText:
    """Only what the wiki was built from can be read, so no path leads anywhere else."""
    path = original_path(path)
    source = snapshot.source_ids.get(path)
    if source is None and path not in snapshot.derived(_typed_files):
        raise NotFoundError(f"{path} is not a source of this wiki. Give a path from a citation.")
    now = text_now(snapshot, path)
    built = snapshot.ledger.texts.get(source) if source else now
    if snapshot.scope.folders is not None and (note := snapshot.derived(_notes).get(path)):
        return SourceText(path, as_shown(snapshot, path, _shown_edits(note)), False)
    if built is None:
        raise NotFoundError(f"{path} has gone since the last build. Run `wiki build`.")
    if source and is_filed_answer(path):
        return SourceText(
            path, as_shown(snapshot, path, _standing(snapshot, source, built)), now != built
        )
    copy = cited_path(path) if is_converted(path) else ""
    return SourceText(path, as_shown(snapshot, path, built), now != built, copy)


def as_shown(snapshot: Snapshot, path: str, text: str) -> str:
    """Whoever reads a source here may be a model, or not its author."""
    if syntax_of(path) not in WITH_PROPERTIES or is_kept_whole(path):
        return text
    project = snapshot.project
    keys = shown_keys(project.settings, path, scan.is_in_vault(project, path))
    return without_front_matter(text, keys)


def text_now(snapshot: Snapshot, path: str) -> str | None:
    """Converting takes time, so it is done only if the file has changed."""
    source = snapshot.source_ids.get(path)
    if source and is_converted(path) and (record := snapshot.ledger.sources.get(source)):
        with suppress(OSError):
            is_file = (snapshot.project.root / path).is_file()
            if is_file and digest_bytes(scan.read_source(snapshot.project, path)) == record.digest:
                return snapshot.ledger.texts.get(source)
    return text_on_disk(snapshot.project, path)


def _standing(snapshot: Snapshot, note: str, text: str) -> str:
    """A stale answer's note has words that its sources have lost. Their lines are left empty."""
    whole = snapshot.whole
    if note not in whole.items_with(filing_of):
        return ""
    if not (filing := whole.value(filing_of, note)).is_stale:
        return text
    kept = {n for each in filing.statements for n in range(each.lines[0], each.lines[1] + 1)}
    kept.add(filing.question_line)
    return "\n".join(line * (n in kept) for n, line in enumerate(text.split("\n"), start=1))


def _typed_files(snapshot: Snapshot) -> set[str]:
    """The files that hold what people typed into the wiki. The ledger has no copy of those."""
    paths = {
        claim.source for page in snapshot.pages for claim in snapshot.value(claims_of, page).own
    }
    root = snapshot.project.root
    return {path for path in paths if not (root / path).is_symlink()}


def _notes(snapshot: Snapshot) -> dict[str, Note]:
    built = (page for page, record in snapshot.pages.items() if record.origin != "person")
    notes = (snapshot.whole.value(page_of, page).note for page in built)
    return {note.file: note for note in notes if note}


def _shown_edits(note: Note) -> str:
    """Each on its own lines. What was replaced or set aside may be of a hidden page."""
    text = ""
    for change, line in first_lines(note):
        if change in note.shown:
            text += "\n" * (line - 1 - text.count("\n")) + f"{change.text}\n"
    return text
