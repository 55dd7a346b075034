"""Part of forgetting: a page's path is made of its source's words, and feedback names pages."""

from collections.abc import Callable, Collection

import msgspec
from msgspec.structs import replace

from wiki_build.build.draft import Draft
from wiki_build.ledger.lock import notes_lock
from wiki_build.notes.feedback import FeedbackRecord, PageFinder, PageMark
from wiki_build.notes.records import record_files
from wiki_build.notes.saving import save_note
from wiki_build.project import FEEDBACK_FOLDER, FOLLOW_UPS_FOLDER

# Gives what takes a mark's place, if anything does.
Mend = Callable[[PageMark], PageMark | None]


def forget_feedback(draft: Draft, sources: Collection[str], names: Collection[str]) -> None:
    """`sources` are ids, and `names` the paths of the pages that were named for them."""
    build = draft.build
    project, finder = build.project, PageFinder(draft.pages, build.path_of)
    paths = {build.path_of(source) for source in sources}

    def mend(mark: PageMark) -> PageMark | None:
        if mark.path not in names and mark.source not in paths:
            return mark
        if page := finder.find(mark):
            return replace(mark, path=build.path_of(page), id=page, source="")
        return None

    with notes_lock(project.state):
        files = (record_files(project, f, []) for f in (FEEDBACK_FOLDER, FOLLOW_UPS_FOLDER))
        for path, data in (item for each in files for item in each.items()):
            lines = data.decode("utf-8-sig", errors="replace").split("\n")
            mended = [_mended_line(line, mend) for line in lines]
            if mended != lines:
                save_note(project, path, "\n".join(line for line in mended if line is not None))


def _mended_line(line: str, mend: Mend) -> str | None:
    try:
        record = msgspec.json.decode(line, type=FeedbackRecord)
    except ValueError:
        return line  # A build reports it, for a person to correct.
    cited, expected, earlier = (
        tuple(filter(None, map(mend, marks)))
        for marks in (record.cited, record.expected, record.earlier)
    )
    # Its question and its comment are about what is forgotten.
    if len(cited + expected + earlier) < len(record.cited + record.expected + record.earlier):
        return None
    kept = {mark.path: new for mark in record.trail if (new := mend(mark))}
    trail = tuple(
        replace(mark, origin=kept[mark.origin].path if mark.origin in kept else "")
        for mark in kept.values()
    )
    mended = replace(record, cited=cited, expected=expected, earlier=earlier, trail=trail)
    return line if mended == record else msgspec.json.encode(mended).decode()
