"""Typing into a page for a caller. It is saved as an editor would, and a build takes it in."""

from typing import NamedTuple

from wiki_build.answering.browsing import find_page
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import UsageError
from wiki_build.hashing import digest_text
from wiki_build.learning.access import Access, publish_saved
from wiki_build.pages.editing.overlay import BuiltPage
from wiki_build.pages.editing.pieces import CITATION, parts_of
from wiki_build.pages.editing.word_diff import carried_over
from wiki_build.pages.rendering.disk import WikiFolder
from wiki_build.pipeline.holding import diff_of
from wiki_build.pipeline.rules.rendering import page_of
from wiki_build.pipeline.survey import Request
from wiki_build.project import WIKI_FOLDER
from wiki_build.store.lock import writer_lock
from wiki_build.tools.results import Draft, Edited


class _File(NamedTuple):
    path: str
    # The fields above the text, and the links, the sources and the seal below it, stay as they are.
    above: str
    text: str
    below: str


def draft_of(snapshot: Snapshot, name: str) -> Draft:
    file = _read(snapshot, name)
    return Draft(file.path, file.text)


def edit(access: Access, name: str, text: str, was: str) -> Edited:
    text, was = (each.replace("\r\n", "\n").strip() for each in (text, was))
    if not text:
        raise UsageError("The text is empty. To remove a page, remove its source.")
    access.snapshot()  # Before anything is created in a folder that has no wiki.
    with writer_lock(access.project.state):
        file = _read(access.snapshot(), name)
        # A line that has only shifted is no change, and a build puts its citation right.
        now, old, new = (CITATION.sub("", each) for each in (file.text, was, text))
        # A caller who got no reply may send the same text again.
        if now not in (old, new):
            merged = carried_over(was, text, file.text)
            return Edited(False, file.path, [], file.text, diff_of(old, now), merged)
        WikiFolder(access.project.wiki).write(file.path, file.above + text + file.below)
    warnings = publish_saved(access, Request(leave_changes=True), f"{WIKI_FOLDER}/{file.path}")
    return Edited(True, file.path, warnings)


def _read(snapshot: Snapshot, name: str) -> _File:
    record, wiki = snapshot.pages[find_page(snapshot, name)], WikiFolder(snapshot.project.wiki)
    # Like a source, such a file may hold what no reader is shown.
    if record.origin == "person":
        raise UsageError(f"wiki/{record.path} is a person's own file. Change it in an editor.")
    whole = wiki.text(record.path)
    built = BuiltPage(snapshot.value(page_of, record.id).unedited)
    pieces = parts_of(whole).pieces
    ends = [piece for piece in pieces[1:] if piece.text == built.pieces[built.related].text]
    if not ends or digest_text(whole) != wiki.digest(record.path):
        raise UsageError(f"wiki/{record.path} is not as a build leaves it. Build, and try again.")
    lines, first, last = whole.split("\n"), pieces[0].line - 1, ends[-1].line - 1
    above, text = "".join(f"{line}\n" for line in lines[:first]), "\n".join(lines[first:last])
    return _File(record.path, above, text.strip(), "\n\n" + "\n".join(lines[last:]))
