"""The notes in notes/chats/. Once a person has changed one, it is theirs."""

import itertools
import re
from datetime import datetime

from wiki_build.errors import WikiError
from wiki_build.hashing import digest_text
from wiki_build.ledger.chats import Candidate, ChatRecord
from wiki_build.mining.markdown import plain_heading
from wiki_build.mining.topics import is_placeholder
from wiki_build.pages.naming import slug
from wiki_build.project import CHATS_FOLDER, Project
from wiki_build.publishing.disk import WikiFolder, write_durably
from wiki_build.readers.markup import document
from wiki_build.text.language import one_line

_LEGEND = "<!-- Headings and quotations are the person's words, the rest the assistant's. -->"
_STAMP = re.compile(r"^wiki_ingested: .*\n", re.MULTILINE)


def shown_title(record: ChatRecord, candidate: Candidate) -> str:
    """Its first question tells one "Untitled" from the next."""
    first = candidate.sections[0].partition("\n")[0].removeprefix("## ")
    return re.sub(r"\\(.)|[.。]$", r"\1", first) if is_placeholder(record.title) else record.title


def date_of(candidate: Candidate) -> str:
    return datetime.fromtimestamp(candidate.time).date().isoformat()


def is_deleted(project: Project, record: ChatRecord) -> bool:
    return record.is_forgotten or not all((project.root / path).exists() for path in record.notes)


def planned_path(project: Project, record: ChatRecord, candidate: Candidate) -> str:
    """The conversation's last note while that is as it was written, or else a new one."""
    folder = WikiFolder(project.root)
    for path, digest in list(record.notes.items())[-1:]:
        if _digest(folder.text(path)) == digest:
            return path
    # The date and the mark make it unique, and no name that a coding agent would load.
    mark = digest_text(f"{record.tool}:{record.id}")[:6]
    stem = f"{CHATS_FOLDER}/{date_of(candidate)}-{slug(shown_title(record, candidate))}-{mark}"
    paths = (f"{stem}{f'-{n}' * (n > 1)}.md" for n in itertools.count(1))
    return next(
        path
        for path in paths
        if not (project.root / path).exists() or not _lacking(folder.text(path), candidate)
    )


def note_text(record: ChatRecord, candidate: Candidate) -> str:
    title = shown_title(record, candidate)
    return document(
        [_LEGEND, plain_heading(1, title), *candidate.sections],
        title=title,
        category=record.category,
        tool=record.tool,
        date=date_of(candidate),
        conversation=record.id,
        conversation_title=record.title if record.title != one_line(title) else "",
        folder=record.folder,
    )


def write_note(project: Project, record: ChatRecord, candidate: Candidate) -> str:
    """Returns its path, and enters it in the record. After a crash, nothing is written twice."""
    folder, path = WikiFolder(project.root), planned_path(project, record, candidate)
    before = folder.text(path)
    added = _lacking(before, candidate)
    text = "\n".join([before, *(f"{section}\n" for section in added)])
    text = text if before else note_text(record, candidate)
    try:
        if added:
            write_durably(folder.root / path, text)
    except OSError as error:
        raise WikiError(
            f"{path} cannot be written: {error.strerror}. Make {CHATS_FOLDER}/ a writable folder."
        ) from error
    # A file that was found there may have a person's words, and is never added to.
    is_ours = added or text == note_text(record, candidate) or record.notes.get(path)
    record.notes[path] = _digest(text) if is_ours else ""
    return path


def _lacking(text: str, candidate: Candidate) -> list[str]:
    return [section for section in candidate.sections if f"{section}\n" not in text]


def _digest(text: str) -> str:
    return digest_text(_STAMP.sub("", text, 1))
