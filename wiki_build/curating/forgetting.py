"""Taking a source out of the wiki, and its words out of all that the project has stored."""

import shutil
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from wiki_build.build.draft import Draft
from wiki_build.build.extract import read_sources
from wiki_build.build.gate import Gate
from wiki_build.build.pipeline import derive
from wiki_build.build.private_answers import forget_withheld
from wiki_build.build.publish import publish
from wiki_build.build.report import Report
from wiki_build.build.rules.composing import claims_of, wording_of
from wiki_build.build.rules.linking import links_of
from wiki_build.build.rules.rendering import page_of
from wiki_build.build.state import Build, begin_build
from wiki_build.build.survey import Request
from wiki_build.build.workers import Workers
from wiki_build.curating.forgetting_edits import forget_edits
from wiki_build.curating.forgetting_feedback import forget_feedback
from wiki_build.curating.forgetting_questions import forget_questions
from wiki_build.curating.pages import deciding
from wiki_build.curating.rating import drop_spare_ratings
from wiki_build.embeddings.vectors import vector_key
from wiki_build.engine.graph import drop_traces
from wiki_build.engine.results import load_result
from wiki_build.errors import UsageError
from wiki_build.hashing import digest_bytes, digest_text
from wiki_build.ledger.backups import start_backups_afresh
from wiki_build.ledger.decisions import Decisions
from wiki_build.ledger.lock import mining_lock, notes_lock, writer_lock
from wiki_build.ledger.records import PageRecord, Problem
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.mining.deciding import forget_chats, purge_mark
from wiki_build.notes.answers import NotAnAnswerError, answer_note, read_answer, without_source
from wiki_build.notes.saving import notes_in, save_note
from wiki_build.project import ANSWERS_FOLDER, WIKI_FOLDER, Project
from wiki_build.publishing.disk import LOG
from wiki_build.publishing.log import render_log
from wiki_build.readers.keeping import drop_conversions_except
from wiki_build.sources.copies import original_path
from wiki_build.sources.formats import format_of
from wiki_build.sources.scan import is_within
from wiki_build.text.markup import code_span

_IN_ITS_PLACE = "(forgotten)"


def forget(
    project: Project,
    name: str,
    gate: Gate,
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
        draft, report = _build(project, ledger, request, gate)
        forget_edits(draft, sources)
        _purge(draft, sources)
        drop_spare_ratings(project, ledger, draft.build.survey.scan.waiting)
        # With no sound trace left, all is derived again, and no old reason names it.
        _build(project, ledger, Request(leave_changes=True), gate)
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


def _build(project: Project, ledger: Ledger, request: Request, gate: Gate) -> tuple[Draft, Report]:
    draft = derive(begin_build(project, ledger, request, approach="do without"), gate, Workers())
    return draft, publish(draft, gate)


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
