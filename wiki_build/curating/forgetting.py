"""Taking a source out of the wiki, and its words out of all that the project has stored."""

import shutil

from wiki_build.build.pipeline import run_stages
from wiki_build.build.report import Report
from wiki_build.build.state import Build
from wiki_build.build.survey import Request
from wiki_build.build.targets import WORDING
from wiki_build.curating.pages import deciding
from wiki_build.embeddings.vectors import vector_key
from wiki_build.errors import UsageError
from wiki_build.hashing import digest_bytes, digest_text, new_id
from wiki_build.ledger.lock import writer_lock
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.project import Project
from wiki_build.publishing.disk import LOG
from wiki_build.publishing.log import render_log
from wiki_build.sources.scan import format_of
from wiki_build.text.markup import code_span

_IN_ITS_PLACE = "(forgotten)"


def forget(project: Project, name: str) -> Report:
    """No model is asked. A summary or a link reason that rested on it is made by rule for now."""
    path = project.relative(name)
    file = project.root / path
    is_there = bool(format_of(path)) and file.is_file()
    with deciding(project) as (published, decisions):
        sources = {s.id for s in published.ledger.sources.all().values() if s.path == path}
        if not (sources or is_there):
            raise UsageError(
                f"{name} is not a source, now or earlier. Give its path, such as raw/notes.md."
            )
        if is_there:
            decisions.forgotten[path] = digest_bytes(file.read_bytes())
    with writer_lock(project.state), open_ledger(project.ledger_file, write=True) as ledger:
        # An interrupted build leaves replies on a source that it never got to record.
        _drop_replies(ledger, sources or {new_id("s", path, ledger.sources.keys())})
        request = Request((path,) if sources else (), allow_empty=True, leave_changes=True)
        build = Build(project, ledger, request, approach="do without")
        report = run_stages(build)
        _purge(build, sources)
        # With no trace left, all is derived again, and no old reason names it.
        run_stages(Build(project, ledger, Request(leave_changes=True), approach="do without"))
        ledger.compact()
    # What waits for the writer is no failure of this command; `wiki status` lists it.
    report.sources.failed = []
    return report


def remember(project: Project, name: str) -> Request:
    with deciding(project) as (_, decisions):
        if decisions.forgotten.pop(project.relative(name), None) is None:
            known = ", ".join(sorted(decisions.forgotten)) or "none"
            raise UsageError(f"{name} is not a forgotten file. Those are: {known}.")
    return Request()


def _drop_replies(ledger: Ledger, sources: set[str]) -> None:
    with ledger.transaction():
        replies = ledger.replies.all()
        ledger.replies.delete(key for key in replies if sources.intersection(replies[key].sources))


def _purge(build: Build, sources: set[str]) -> None:
    ledger, project = build.ledger, build.project
    for folder in (project.search_folder, project.dagster_home):
        shutil.rmtree(folder, ignore_errors=True)
    retired = {key: r for key, r in ledger.retired.all().items() if sources.intersection(r.sources)}
    # A page's file name is made of its source's words.
    names = {record.path for record in retired.values()} - {p.path for p in build.pages.values()}
    log = ledger.log.all()
    for name in names:
        log = {key: entry.replace(code_span(name), _IN_ITS_PLACE) for key, entry in log.items()}
    # A vector does not say whose text it was, so all that no page uses must go.
    wordings = (build.rebuilder.value(WORDING, page) for page in build.pages)
    in_use = {vector_key(build.model, text) for w in wordings for text in w.model_input}
    with ledger.transaction():
        ledger.sources.delete(sources)
        ledger.retired.delete(retired)
        ledger.vectors.delete(set(ledger.vectors.keys()) - in_use)
        for table in (ledger.traces, ledger.results, ledger.assets):
            table.delete(table.keys())
        build.decisions.titles = {
            page: title
            for page, title in build.decisions.titles.items()
            if page in build.pages or all(page != record.id for record in retired.values())
        }
        build.decisions.save(ledger)
        ledger.log.put(log)
        if build.wiki.is_untouched(LOG, ledger.files.get(LOG)):
            build.wiki.write(LOG, text := render_log(log.values()))
            ledger.files.put({LOG: digest_text(text)})
