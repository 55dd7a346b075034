"""Candidates as items for review, and carrying out what the writer or a person decides."""

from collections.abc import Sequence

from msgspec.structs import replace

from wiki_build.build.holding import review_item
from wiki_build.hashing import digest_text
from wiki_build.ledger.decisions import Decisions
from wiki_build.ledger.lock import mining_lock
from wiki_build.ledger.records import ReviewItem
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.mining.notes import date_of, is_deleted, planned_path, shown_title, write_note
from wiki_build.project import Project

_SUBJECT = "chat:"


def waiting_items(project: Project) -> list[ReviewItem]:
    items = []
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        for key, candidate in ledger.candidates.all().items():
            if record := ledger.chats.get(key):
                about = ", ".join(filter(None, (record.tool, date_of(candidate), record.category)))
                reason = f"would keep from “{shown_title(record, candidate)}” ({about})."
                item = review_item(
                    "held",
                    _SUBJECT + key,
                    planned_path(project, record, candidate),
                    f"{reason} {candidate.reason}",
                    "",
                    "\n\n".join(candidate.sections),
                )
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
    if not (forgotten := Decisions.load(ledger).forgotten.keys()):
        return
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
