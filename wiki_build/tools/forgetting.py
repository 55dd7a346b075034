"""Taking a source out of the wiki, and its words out of all that the project has stored."""

import shutil
from collections.abc import Callable, Collection
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from wiki_build.engine.graph import drop_traces
from wiki_build.engine.results import load_result
from wiki_build.errors import UsageError
from wiki_build.hashing import digest_bytes, digest_text
from wiki_build.ingest.converters.cache import drop_conversions_except
from wiki_build.ingest.formats import format_of
from wiki_build.ingest.paths import copy_path, figure_path, is_filed_answer, original_path
from wiki_build.ingest.scan import is_within
from wiki_build.models.vectors import vector_key
from wiki_build.pages.editing.notes import write_note
from wiki_build.pages.editing.rebasing import without_traces
from wiki_build.pages.rendering.disk import LOG, WikiFolder
from wiki_build.pages.rendering.log import render_log
from wiki_build.pipeline.checking import Checker
from wiki_build.pipeline.draft import Draft
from wiki_build.pipeline.embedding import Workers
from wiki_build.pipeline.notes.answers import (
    NotAnAnswerError,
    answer_note,
    read_answer,
    without_source,
)
from wiki_build.pipeline.notes.feedback import FeedbackRecord, PageFinder, PageMark
from wiki_build.pipeline.notes.records import notes_in, record_files, save_note
from wiki_build.pipeline.private_answers import forget_withheld
from wiki_build.pipeline.publish import publish
from wiki_build.pipeline.reading import read_sources
from wiki_build.pipeline.report import Report
from wiki_build.pipeline.rules.composing import claims_of, wording_of
from wiki_build.pipeline.rules.linking import links_of
from wiki_build.pipeline.rules.rendering import page_of
from wiki_build.pipeline.state import Build, begin_build
from wiki_build.pipeline.steps import derive
from wiki_build.pipeline.survey import Request
from wiki_build.project import (
    ANSWERS_FOLDER,
    EDITS_FOLDER,
    FEEDBACK_FOLDER,
    FOLLOW_UPS_FOLDER,
    GAPS_FOLDER,
    PRIVATE_GAPS_FOLDER,
    WIKI_FOLDER,
    Project,
)
from wiki_build.store.backups import start_backups_afresh
from wiki_build.store.decisions import Decisions
from wiki_build.store.ledger import Ledger, open_ledger
from wiki_build.store.lock import mining_lock, notes_lock, writer_lock
from wiki_build.store.records import PageRecord, Problem
from wiki_build.text.language import fold
from wiki_build.text.markup import code_span
from wiki_build.text.words import commonness, words
from wiki_build.tools.mining.notes import forget_chats, purge_mark
from wiki_build.tools.rating import drop_spare_ratings
from wiki_build.tools.reviewing import deciding

# Gives what takes a mark's place, if anything does.
Mend = Callable[[PageMark], PageMark | None]
# On the Zipf scale: a word this common says nothing of a source.
_EVERYDAY = 4
_IN_ITS_PLACE = "(forgotten)"


# The notes of hand edits keep only what people typed.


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


# A page's path is made of its source's words, and feedback names pages.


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


# A saved question may have the source's words, though it names no page.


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


# Forgetting a source, and taking it back.


def forget(
    project: Project,
    name: str,
    checker: Checker,
    clear_history: Callable[[Project, Ledger], list[Problem]] = lambda *_: [],
) -> Report:
    """No model is asked. A summary or a link reason that rested on it is made by rule for now.

    `clear_history` is for what Dagster keeps outside `.wiki/`.
    """
    # An answer names a converted source by its copy.
    path = original_path(project.relative(name))
    file = project.root / path
    is_there = bool(format_of(path)) and file.is_file() and not is_within(path, WIKI_FOLDER)
    with deciding(project) as (published, decisions):
        # It may have been moved since the last build.
        looking = begin_build(
            project, published.ledger, Request(allow_empty=True), approach="do without"
        )
        found = read_sources(looking, Workers())
        records = (*found.records.values(), *looking.sources_before.values())
        sources = {record.id for record in records if record.path == path}
        if not (sources or is_there):
            raise UsageError(
                f"{name} is not a source, now or earlier. Give its path, such as raw/notes.md."
            )
        now = [record for source, record in found.live.items() if source in sources]
        decisions.forgotten |= {record.path: record.digest for record in now}
        if is_there:
            decisions.forgotten[path] = digest_bytes(file.read_bytes())
        known = [looking.sources_before[s].path for s in sources & looking.sources_before.keys()]
    with (
        mining_lock(project.state),
        writer_lock(project.state),
        open_ledger(project.ledger_file, write=True) as ledger,
    ):
        # First, so that the source is still known if this fails and is tried again.
        warnings = clear_history(project, ledger)
        forget_questions(project, ledger, sources)
        _drop_replies(ledger, sources)
        forget_chats(project, ledger, moved_too=True)
        _note_purge(ledger, sources)
        known += _prune_answers(looking, {path, *known}, sources)
        request = Request(tuple(known), allow_empty=True, leave_changes=True)
        draft, report = _build(project, ledger, request, checker)
        forget_edits(draft, sources)
        _purge(draft, sources)
        drop_spare_ratings(project, ledger, draft.build.survey.scan.waiting)
        # With no sound trace left, all is derived again, and no old reason names it.
        _build(project, ledger, Request(leave_changes=True), checker)
        ledger.earlier.delete(ledger.earlier.keys())
        ledger.compact()
        start_backups_afresh(project, ledger)
    # What waits for the writer is no failure of this command; `wiki status` lists it.
    report.sources.failed = []
    report.warnings += warnings
    return report


def remember(project: Project, name: str) -> Request:
    with deciding(project) as (_, decisions):
        if decisions.forgotten.pop(original_path(project.relative(name)), None) is None:
            known = ", ".join(sorted(decisions.forgotten)) or "none"
            raise UsageError(f"{name} is not a forgotten file. Those are: {known}.")
    return Request()


def _build(
    project: Project, ledger: Ledger, request: Request, checker: Checker
) -> tuple[Draft, Report]:
    draft = derive(begin_build(project, ledger, request, approach="do without"), checker, Workers())
    return draft, publish(draft, checker)


def _note_purge(ledger: Ledger, sources: set[str]) -> None:
    with ledger.transaction():
        decisions = Decisions.load(ledger)
        for source in sources:
            decisions.purged[source] = digest_text(decisions.purged.get(source, ""))[:8]
        chats = (key for key, chat in ledger.chats.all().items() if chat.is_forgotten)
        decisions.purged |= dict.fromkeys(map(purge_mark, chats), "")
        decisions.save(ledger)


def _drop_replies(ledger: Ledger, sources: set[str]) -> None:
    with ledger.transaction():
        replies = ledger.replies.all()
        ledger.replies.delete(key for key in replies if sources.intersection(replies[key].sources))


def _prune_answers(build: Build, paths: set[str], sources: set[str]) -> list[str]:
    """A filed answer quotes its premises. Returns the built notes that were changed."""
    project, changed = build.project, []
    with notes_lock(project.state):
        forget_withheld(project, paths, sources)
        for path, text in notes_in(project, ANSWERS_FOLDER):
            with suppress(NotAnAnswerError):
                answer = read_answer(text)
                if (left := without_source(answer, paths, sources)).premises != answer.premises:
                    save_note(project, path, answer_note(left))
                    changed.append(path)
    return [r.path for r in build.sources_before.values() if r.path in changed and not r.removed]


def _purge(draft: Draft, sources: set[str]) -> None:
    build, ledger, project = draft.build, draft.build.ledger, draft.build.project
    for folder in (project.search_folder, project.dagster_home):
        shutil.rmtree(folder, ignore_errors=True)
    for file in (project.health_report, project.conversation_file, project.last_answer_file):
        file.unlink(missing_ok=True)
    # Its earlier versions have conversions too, which do not say whose they are.
    drop_conversions_except(project, set(build.survey.scan.documents.values()))
    all_retired = ledger.retired.all()
    retired = {key: r for key, r in all_retired.items() if sources.intersection(r.sources)}
    # A page's file name is made of its source's words.
    log = ledger.log.all()
    names = {record.path for record in retired.values()}
    tables = [(ledger.pages, draft.pages), (ledger.retired, all_retired)]
    for record in (record for _, records in tables for record in records.values()):
        names |= {path for path, source in record.former_paths if source in sources}
    for name in names - {page.path for page in draft.pages.values()}:
        log = {key: entry.replace(code_span(name), _IN_ITS_PLACE) for key, entry in log.items()}
    forget_feedback(draft, sources, names)
    # A vector does not say whose text it was, so all that no page uses must go.
    wordings = (load_result(ledger, wording_of, page) for page in draft.pages)
    in_use = {vector_key(draft.model, text) for w in wordings for text in w.model_input}
    with ledger.transaction():
        ledger.sources.delete(sources)
        for table, records in tables:
            table.replace(
                records, {key: _without(record, sources) for key, record in records.items()}
            )
        ledger.retired.delete(retired)
        ledger.vectors.delete(set(ledger.vectors.keys()) - in_use)
        # Traces name what they were made from. What is published now is still needed, to hold it.
        drop_traces(
            ledger, [r.key(page) for r in (claims_of, links_of, page_of) for page in draft.pages]
        )
        # An answer or a script's output may quote it.
        jobs = ledger.jobs.all()
        ledger.jobs.put({name: replace(job, output="") for name, job in jobs.items()})
        for derived in (ledger.assets, ledger.review, ledger.news):
            derived.delete(derived.keys())
        build.decisions.titles = {
            page: title
            for page, title in build.decisions.titles.items()
            if page in draft.pages or all(page != record.id for record in retired.values())
        }
        build.decisions.save(ledger)
        ledger.log.put(log)
        if build.wiki.is_untouched(LOG, ledger.files.get(LOG)):
            build.wiki.write(LOG, text := render_log(log.values()))
            ledger.files.put({LOG: digest_text(text)})


def _without(record: PageRecord, sources: set[str]) -> PageRecord:
    former = tuple(entry for entry in record.former_paths if entry[1] not in sources)
    return replace(record, former_paths=former)
