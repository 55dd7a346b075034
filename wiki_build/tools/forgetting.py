"""Taking a source out of the wiki, and its words out of all that the project has stored."""

import shutil
from collections.abc import Callable, Collection
from functools import partial

import msgspec
from msgspec.structs import replace

from wiki_build.engine.graph import drop_traces
from wiki_build.engine.results import published_result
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
from wiki_build.pages.rendering.listings import render_log
from wiki_build.pipeline.checking import Checker
from wiki_build.pipeline.draft import Draft
from wiki_build.pipeline.notes.feedback import FeedbackRecord, PageFinder, PageMark
from wiki_build.pipeline.notes.records import decisions_now, rewrite_records
from wiki_build.pipeline.private_answers import forget_in_answers
from wiki_build.pipeline.publish import publish
from wiki_build.pipeline.reading import read_sources
from wiki_build.pipeline.report import Report
from wiki_build.pipeline.rules.composing import claims_of, wording_of
from wiki_build.pipeline.rules.linking import links_of
from wiki_build.pipeline.rules.rendering import page_of
from wiki_build.pipeline.state import begin_build
from wiki_build.pipeline.steps import derive
from wiki_build.pipeline.survey import Request
from wiki_build.pipeline.workers import Workers
from wiki_build.project import (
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
from wiki_build.store.lock import mining_lock, writer_lock
from wiki_build.store.records import Problem
from wiki_build.text.language import fold
from wiki_build.text.markup import code_span
from wiki_build.text.words import commonness, words
from wiki_build.tools.inbox import drop_spare_ratings
from wiki_build.tools.mining.notes import forget_chats, purge_chats, purge_mark
from wiki_build.tools.old_versions import forget_old_versions
from wiki_build.tools.opinions import RATING
from wiki_build.tools.reviewing import deciding

# Gives what takes a mark's place, if anything does.
Mend = Callable[[PageMark], PageMark | None]
# On the Zipf scale: a word this common says nothing of a source.
_EVERYDAY = 4
_IN_ITS_PLACE = "(forgotten)"


# The notes of hand edits keep only what people typed.


def _forget_edits(draft: Draft, sources: set[str]) -> None:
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


def _forget_feedback(draft: Draft, sources: Collection[str], names: Collection[str]) -> None:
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

    rewrite_records(project, (FEEDBACK_FOLDER, FOLLOW_UPS_FOLDER), partial(_mended_line, mend))


def _mended_line(mend: Mend, line: str) -> str | None:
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


def _forget_questions(project: Project, ledger: Ledger, sources: Collection[str]) -> None:
    """Those go that have a rare word which no other source has."""
    own = _own_words(ledger, sources)

    def kept(line: str) -> str | None:
        return line if own.isdisjoint(words(fold(_asked_in(line)))) else None

    rewrite_records(project, (GAPS_FOLDER, PRIVATE_GAPS_FOLDER, FOLLOW_UPS_FOLDER), kept)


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
        built = published.source_ids
    with (
        mining_lock(project.state),
        writer_lock(project.state),
        open_ledger(project.ledger_file, write=True) as ledger,
    ):
        # First, so that the source is still known if this fails and is tried again.
        warnings = clear_history(project, ledger)
        forget_old_versions(project, ledger, path, sources, decisions.forgotten.get(path, ""))
        _forget_questions(project, ledger, sources)
        forget_chats(project, ledger, moved_too=True)
        with ledger.transaction():
            _drop_replies(ledger, sources)
            _note_purge(ledger, sources)
        answers = forget_in_answers(project, {path, *known}, sources)
        known += [path for path in built if path in answers]
        request = Request(tuple(known), allow_empty=True, leave_changes=True)
        draft, report = _build(project, ledger, request, checker)
        _forget_edits(draft, sources)
        _purge(draft, sources)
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
    decisions = Decisions.load(ledger)
    for source in sources:
        decisions.purged[source] = digest_text(decisions.purged.get(source, ""))[:8]
    chats = (key for key, chat in ledger.chats.all().items() if chat.is_forgotten)
    decisions.purged |= dict.fromkeys(map(purge_mark, chats), "")
    decisions.save(ledger)


def _purge(draft: Draft, sources: set[str]) -> None:
    build, ledger, project = draft.build, draft.build.ledger, draft.build.project
    for folder in (project.search_folder, project.dagster_home):
        shutil.rmtree(folder, ignore_errors=True)
    for file in (project.health_report, project.conversation_file, project.last_answer_file):
        file.unlink(missing_ok=True)
    # Its earlier versions have conversions too, which do not say whose they are.
    drop_conversions_except(project, set(build.survey.scan.documents.values()))
    # A page's file name is made of its source's words.
    retired, log = ledger.retired.all().values(), ledger.log.all()
    names = {record.path for record in retired if sources.intersection(record.sources)}
    for record in (*draft.pages.values(), *retired):
        names |= {path for path, source in record.former_paths if source in sources}
    for name in names - {page.path for page in draft.pages.values()}:
        log = {key: entry.replace(code_span(name), _IN_ITS_PLACE) for key, entry in log.items()}
    _forget_feedback(draft, sources, names)
    # What is published now is still needed, to hold it.
    kept = [rule.key(page) for rule in (claims_of, links_of, page_of) for page in draft.pages]
    with ledger.transaction():
        _purge_ledger(ledger, sources, build.decisions, kept)
        drop_spare_ratings(project, ledger, build.survey.scan.waiting)
        ledger.log.put(log)
        if build.wiki.is_untouched(LOG, ledger.files.get(LOG)):
            build.wiki.write(LOG, text := render_log(log.values()))
            ledger.files.put({LOG: digest_text(text)})


# Purging a ledger: the project's own, or a backup from before something was forgotten.


def _drop_replies(ledger: Ledger, sources: set[str]) -> None:
    replies = ledger.replies.all()
    ledger.replies.delete(key for key in replies if sources.intersection(replies[key].sources))


def _purge_ledger(
    ledger: Ledger, sources: set[str], decisions: Decisions, kept_results: Collection[str] = ()
) -> None:
    """Once the sources have no page. It saves `decisions`, less the titles of their old pages."""
    ledger.sources.delete(sources)
    retired = {key: r for key, r in ledger.retired.all().items() if sources.intersection(r.sources)}
    ledger.retired.delete(retired)
    for record in retired.values():
        if record.id not in ledger.pages:
            decisions.titles.pop(record.id, None)
    decisions.save(ledger)
    for table in (ledger.pages, ledger.retired):
        for key, record in table.all().items():
            former = tuple(each for each in record.former_paths if each[1] not in sources)
            # A topic may be named in its words. The hubs have the names that are in use.
            topic = record.topic if kept_results and table is ledger.pages else ""
            if (former, topic) != (record.former_paths, record.topic):
                table.put({key: replace(record, former_paths=former, topic=topic)})
    # A vector does not say whose text it was, so all that no page uses must go.
    model, pages = ledger.published().model, ledger.pages.keys()
    wordings = filter(None, (published_result(ledger, wording_of, page) for page in pages))
    in_use = {vector_key(model, text) for wording in wordings for text in wording.model_input}
    ledger.vectors.delete(set(ledger.vectors.keys()) - in_use)
    # Traces name what they were made from. A job's answer or a script's output may quote it.
    drop_traces(ledger, kept_results)
    ledger.jobs.put({name: replace(job, output="") for name, job in ledger.jobs.all().items()})
    for derived in (ledger.assets, ledger.review, ledger.news):
        derived.delete(derived.keys())


def purge_backup(project: Project, backup: Ledger) -> bool:
    """Whether there was anything to purge. `backup` is a copy that can be written to."""
    now, then = decisions_now(project), Decisions.load(backup)
    since = {mark for mark, _ in now.purged.items() - then.purged.items()}
    if not since:
        return False
    then.purged |= now.purged
    then.forgotten |= now.forgotten
    with backup.transaction():
        purge_chats(backup, {key for key in backup.chats.all() if purge_mark(key) in since})
        _drop_replies(backup, since)
        # A rating names no source.
        backup.replies.delete(k for k, r in backup.replies.all().items() if r.kind == RATING.name)
        for page, record in backup.pages.all().items():
            if since.intersection(record.sources):
                backup.pages.delete([page])
                then.titles.pop(page, None)
        # A filed answer quotes its premises, and is read again.
        answers = {key for key, each in backup.sources.all().items() if is_filed_answer(each.path)}
        backup.sources.delete(answers)
        backup.texts.delete(since | answers)
        _purge_ledger(backup, since, then)
        # Any result may quote the pages that went, so the next build derives all.
        for derived in (backup.generations, backup.earlier, backup.files, backup.log):
            derived.delete(derived.keys())
    backup.compact()
    return True
