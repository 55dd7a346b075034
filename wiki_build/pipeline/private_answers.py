"""A filed answer quotes its premises, so its note loses the words of a private or forgotten source.

While a source is only private, the whole note waits in `.wiki/`, which is not committed.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress

from wiki_build.ingest.scan import Scan
from wiki_build.pages.rendering.disk import WikiFolder, write_durably
from wiki_build.pipeline.notes.answers import (
    PRIVATE,
    FiledAnswer,
    NotAnAnswerError,
    answer_note,
    read_answer,
    without_source,
)
from wiki_build.pipeline.notes.records import changing_notes, notes_in, save_note
from wiki_build.project import ANSWERS_FOLDER, Project
from wiki_build.store.ledger import Ledger


def filed_answers(project: Project) -> Iterator[tuple[str, str, FiledAnswer]]:
    """Each with its note's path and text. The build reports the notes that are none."""
    for path, text in notes_in(project, ANSWERS_FOLDER):
        with suppress(NotAnAnswerError):
            yield path, text, read_answer(text)


def withhold_answers(project: Project, ledger: Ledger, scan: Scan) -> bool:
    """Takes such words out, and puts back those that are let in again. True if it did either."""
    kept, is_changed = WikiFolder(project.withheld_answers), False
    if not (scan.private or project.withheld_answers.exists()):
        return False
    for path, text, shown in filed_answers(project):
        name = path.removeprefix(f"{ANSWERS_FOLDER}/")
        whole_text = kept.text(name) if _is_cut_from(shown, kept.text(name)) else text
        whole, private = read_answer(whole_text), set()
        for premise in whole.premises:
            moved = ledger.sources.get(premise.source_id)
            if scan.is_private(moved.path if moved else premise.source):
                private.add(premise.source)
        wanted = _without(whole, private) if private else whole_text
        if wanted == text:
            continue
        with changing_notes(project):
            if private:
                write_durably(project.withheld_answers / name, whole_text)
            save_note(project, path, wanted)
            if not private:
                kept.remove(name)
        is_changed = True
    return is_changed


def forget_in_answers(project: Project, paths: Collection[str], ids: Collection[str]) -> list[str]:
    """Returns the notes that it changed."""
    changed = []
    with changing_notes(project):
        for file in project.withheld_answers.rglob("*.md"):
            with suppress(NotAnAnswerError):
                answer = read_answer(file.read_text("utf-8", "replace"))
                if without_source(answer, paths, ids) != answer:
                    file.unlink()
        for path, _, answer in filed_answers(project):
            if (left := without_source(answer, paths, ids)) != answer:
                save_note(project, path, answer_note(left))
                changed.append(path)
    return changed


def _is_cut_from(shown: FiledAnswer, whole_text: str) -> bool:
    """It is not if the question was filed again, or the note was edited."""
    with suppress(NotAnAnswerError):
        whole = read_answer(whole_text)
        gone = {premise.source for premise in whole.premises if premise not in shown.premises}
        return bool(gone) and _without(whole, gone) == answer_note(shown)
    return False


def _without(answer: FiledAnswer, paths: Collection[str]) -> str:
    return answer_note(without_source(answer, paths, (), PRIVATE))
