"""Part of forgetting: the notes of hand edits keep only what people typed."""

import shutil

from msgspec.structs import replace

from wiki_build.build.draft import Draft
from wiki_build.editing.lapsing import without_traces
from wiki_build.editing.notes import write_note
from wiki_build.project import EDITS_FOLDER
from wiki_build.publishing.disk import WikiFolder
from wiki_build.sources.copies import copy_path, figure_path


def forget_edits(draft: Draft, sources: set[str]) -> None:
    """The build that took the sources out has let the edits of their passages lapse."""
    build = draft.build
    project = build.project
    paths = {record.path for source, record in draft.sources.records.items() if source in sources}
    for path in paths:
        WikiFolder(project.edited_copies).remove(copy_path(path))
        shutil.rmtree(project.edited_copies / figure_path(path, ""), ignore_errors=True)
    records = (*build.pages_before.values(), *build.ledger.retired.all().values())
    pages = {r.id for r in records if not sources.isdisjoint((r.source, *r.other_sources))}
    for page, note in draft.edits.notes.items():
        if note.is_empty or not (page in pages or note.source in paths):
            continue
        left = without_traces(note, has_page=page in draft.pages)
        if page not in draft.pages or note.is_away:
            # The file's name is made of the page's title.
            left = replace(left, file=f"{EDITS_FOLDER}/forgotten-{page}.md")
        if not left.is_empty:
            write_note(project, left)
        if left.is_empty or left.file != note.file:
            WikiFolder(project.root).remove(note.file)
