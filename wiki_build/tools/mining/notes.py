"""Deciding on candidates, and their notes in notes/chats/. One that a person changes is theirs."""

import re
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from wiki_build.hashing import digest_text
from wiki_build.ingest.converters.interface import document
from wiki_build.pages.naming import slug
from wiki_build.pages.rendering.disk import WikiFolder
from wiki_build.pipeline.holding import review_item
from wiki_build.pipeline.notes.markup import plain_heading
from wiki_build.pipeline.notes.records import numbered, save_note
from wiki_build.project import CHATS_FOLDER, Project
from wiki_build.store.decisions import Decisions
from wiki_build.store.ledger import Ledger, open_ledger
from wiki_build.store.lock import mining_lock
from wiki_build.store.records import Candidate, ChatRecord, ReviewItem
from wiki_build.text.language import one_line
from wiki_build.tools.mining.candidates import is_placeholder

_LEGEND = "<!-- Headings and quotations are the person's words, the rest the assistant's. -->"
_STAMP = re.compile(r"^wiki_ingested: .*\n", re.MULTILINE)
_SUBJECT = "chat:"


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
    paths = (f"{name}.md" for name in numbered(stem))
    # After a crash, a note may be there already with all of it.
    return next(p for p in paths if not (folder.digest(p) and _lacking(folder.text(p), candidate)))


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
    if added:
        save_note(project, path, text)
    # A file that was found there may have a person's words, and is never added to.
    is_ours = added or text == note_text(record, candidate) or record.notes.get(path)
    record.notes[path] = _digest(text) if is_ours else ""
    return path


def _lacking(text: str, candidate: Candidate) -> list[str]:
    return [section for section in candidate.sections if f"{section}\n" not in text]


def _digest(text: str) -> str:
    return digest_text(_STAMP.sub("", text, 1))


# Candidates as items for review, and carrying out what the writer or a person decides.


def waiting_items(project: Project) -> list[ReviewItem]:
    items = []
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        for key, candidate in ledger.candidates.all().items():
            if record := ledger.chats.get(key):
                about = ", ".join(filter(None, (record.tool, date_of(candidate), record.category)))
                title, text = shown_title(record, candidate), "\n\n".join(candidate.sections)
                reason = f"would keep from “{title}” ({about}). {candidate.reason}"
                path = planned_path(project, record, candidate)
                item = review_item("held", _SUBJECT + key, path, reason, "", text)
                items.append(replace(item, kind="chat"))
    return items


def decide_on_chats(project: Project, items: Sequence[ReviewItem], *, accepts: bool) -> list[str]:
    """Returns the notes that it wrote. What is rejected has been read, and so never comes again."""
    notes = []
    with mining_lock(project.state), open_ledger(project.ledger_file, write=True) as ledger:
        for key in (item.subject.removeprefix(_SUBJECT) for item in items):
            if candidate := ledger.candidates.get(key):
                notes.append(settle(project, ledger, key, candidate.sections if accepts else ()))
    return list(filter(None, notes))


def settle(project: Project, ledger: Ledger, key: str, kept: Sequence[str]) -> str:
    """Ends a candidate's wait. Returns the path of its note, if any section is kept."""
    record, candidate = ledger.chats.get(key), ledger.candidates.get(key)
    assert record and candidate
    path = write_note(project, record, replace(candidate, sections=tuple(kept))) if kept else ""
    with ledger.transaction():
        ledger.chats.put({key: record})
        ledger.candidates.delete([key])
    return path


def forget_chats(project: Project, ledger: Ledger, *, moved_too: bool = False) -> None:
    """Of a conversation whose note was given to `wiki forget`, only hashes stay.

    Its record does not say where a note has been moved to, so any that is missing may be that one.
    """
    forgotten = Decisions.load(ledger).forgotten.keys()
    with ledger.transaction():
        records = ledger.chats.all()
        gone = {
            key
            for key, record in records.items()
            if not record.is_forgotten
            if forgotten & record.notes.keys() or (moved_too and is_deleted(project, record))
        }
        purge_chats(ledger, gone)


def purge_mark(chat: str) -> str:
    """It stands for the conversation among the decisions, which are shared."""
    return digest_text(chat)[:12]


def purge_chats(ledger: Ledger, gone: set[str]) -> None:
    records = ledger.chats.all()
    ledger.chats.put({k: replace(records[k], title="", topics=[], is_forgotten=True) for k in gone})
    ledger.candidates.delete(gone)
    titles = [f"“{records[key].title}”" for key in gone]
    for key, candidate in ledger.candidates.all().items():
        if title := next((each for each in titles if each in candidate.reason), ""):
            reason = candidate.reason.replace(title, "another conversation")
            ledger.candidates.put({key: replace(candidate, reason=reason)})
    replies = ledger.replies.all() if gone else {}
    ledger.replies.delete(key for key in replies if gone.intersection(replies[key].sources))
