"""Part of forgetting: a saved question may have the source's words, though it names no page."""

from collections.abc import Collection

import msgspec

from wiki_build.ledger.lock import notes_lock
from wiki_build.ledger.store import Ledger
from wiki_build.notes.records import record_files
from wiki_build.notes.saving import save_note
from wiki_build.project import FOLLOW_UPS_FOLDER, GAPS_FOLDER, PRIVATE_GAPS_FOLDER, Project
from wiki_build.sources.note_kinds import is_filed_answer
from wiki_build.text.language import fold
from wiki_build.text.words import commonness, words

# On the Zipf scale: a word this common says nothing of a source.
_EVERYDAY = 4


def forget_questions(project: Project, ledger: Ledger, sources: Collection[str]) -> None:
    """Those go that have a rare word which no other source has."""
    folders = (GAPS_FOLDER, PRIVATE_GAPS_FOLDER, FOLLOW_UPS_FOLDER)
    with notes_lock(project.state):
        files = {p: data for f in folders for p, data in record_files(project, f, []).items()}
        own = _own_words(ledger, sources) if files else set()
        for path, data in files.items():
            lines = data.decode("utf-8-sig", errors="replace").split("\n")
            kept = [line for line in lines if own.isdisjoint(words(fold(_asked_in(line))))]
            if kept != lines:
                save_note(project, path, "\n".join(kept))


def _asked_in(line: str) -> str:
    try:
        record = msgspec.json.decode(line, type=dict)
    except ValueError:
        return line
    return f"{record.get('question', '')}\n{record.get('follows', '')}"


def _own_words(ledger: Ledger, sources: Collection[str]) -> set[str]:
    texts, records = ledger.texts.all(), ledger.sources.all()
    # Of a deleted source, only the names of its pages are left.
    pages = (page for page in ledger.retired.all().values() if page.source in sources)
    own = [
        *(texts.pop(s, "") for s in sources),
        *(" ".join((*page.place, page.path.rpartition("/")[2])) for page in pages),
    ]
    others = (text for source, text in texts.items() if not is_filed_answer(records[source].path))
    rare = {word for word in words(fold("\n".join(own))) if commonness(word) < _EVERYDAY}
    return rare.difference(word for text in others for word in words(fold(text)))
