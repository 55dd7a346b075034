"""Noting the source text that an answer needed, so that the next build puts it on a page."""

from dataclasses import replace

from wiki_build.answering.results import Answer
from wiki_build.answering.snapshot import Snapshot
from wiki_build.build.rules.reading import document_of
from wiki_build.learning.access import Access
from wiki_build.ledger.lock import notes_lock
from wiki_build.notes.records import append_records, read_records
from wiki_build.notes.write_back import WriteBack
from wiki_build.project import WRITE_BACK_FOLDER
from wiki_build.text.language import detect_language
from wiki_build.text.phrases import WRITTEN_BACK, phrase


def write_back(access: Access, snapshot: Snapshot, answer: Answer) -> Answer:
    """The record says nothing but what the caller may read, so it needs no folder in the scope."""
    project, marks = access.project, ""
    wanted: dict[tuple[str, str], str] = {}
    for number, cited in enumerate(answer.citations if answer.found else (), start=1):
        path = cited.original or cited.source
        source = None if cited.page else snapshot.source_ids.get(path)
        if source and not _is_on_hidden_page(snapshot, source):
            passages = (p for b in snapshot.value(document_of, source).blocks for p in b.passages)
            there = (p for p in passages if p.first <= cited.lines[0] <= p.last)
            wanted |= {(source, p.key): path for p in there if cited.quote in p.quote}
            marks += f"[{number}]"
    if not wanted:
        return answer
    today = project.clock().date().isoformat()
    with notes_lock(project.state):
        known = read_records(project, WRITE_BACK_FOLDER, WriteBack).rows
        new = wanted.keys() - {(row.source_id, row.passage) for row in known}
        rows = [WriteBack(wanted[source, key], key, source, today) for source, key in sorted(new)]
        if rows:
            append_records(project, WRITE_BACK_FOLDER, rows)
    notice = phrase(WRITTEN_BACK, detect_language(answer.history[-1].question), words=marks)
    return replace(answer, warnings=[*answer.warnings, notice])


def _is_on_hidden_page(snapshot: Snapshot, source: str) -> bool:
    """Then its text may be on a page already, and would not be shown there anyway."""
    hidden = snapshot.whole.pages.keys() - snapshot.pages.keys()
    return any(source in snapshot.whole.pages[page].sources for page in hidden)
