"""Part of publishing: what a build adds to the log."""

from collections import Counter
from collections.abc import Iterator

from wiki_build.build.changes import FileChanges
from wiki_build.build.state import Build
from wiki_build.build.targets import FINDINGS
from wiki_build.ledger.store import generation_key
from wiki_build.publishing.disk import LOG, is_page
from wiki_build.publishing.log import PageChanges, entries_in, log_entry, render_log


def stage_log(build: Build, changes: FileChanges, verdict: str = "") -> None:
    build.log_entries = _new_entries(build, changes, verdict)
    build.stage("log", {LOG: render_log((build.ledger.log.all() | build.log_entries).values())})


def own_entry(build: Build) -> str:
    return next((entry for key, entry in build.log_entries.items() if key.endswith("-own")), "")


def _new_entries(build: Build, done: FileChanges, verdict: str) -> dict[str, str]:
    published = build.survey.published
    key = generation_key(published.number + 1)
    entries = {}
    if LOG in build.survey.wiki_files.keys() - build.not_ours - build.adopted:
        # The log on disk may have entries from another clone, or from an interrupted build.
        known = Counter(build.ledger.log.all().values())
        adopted = (Counter(entries_in(build.wiki.text(LOG))) - known).elements()
        entries = {f"{key}-{number:09d}": entry for number, entry in enumerate(adopted)}
        if entries and not (done.write or done.remove):
            return entries
    pages = {record.path for record in build.pages.values()}
    written = set(filter(is_page, done.write))
    if published.number:
        # An interrupted build may have written some of them.
        written |= pages & {path for path, _ in build.digests.items() - build.files_before.items()}
    removed = {*done.remove, *(record.path for record in build.pages_before.values())} - pages
    written, removed = written - done.held.keys(), set(filter(is_page, removed)) - done.held.keys()
    held = {*done.held, *done.waiting} - {problem.path for problem in published.held}
    if build.changes or written or removed or held:
        changed = PageChanges(*map(sorted, (build.adopted & pages, written, removed, held)))
        back = sorted(_written_back(build))
        entries[f"{key}-own"] = log_entry(build.now, build.changes, changed, verdict, back)
    return entries


def _written_back(build: Build) -> Iterator[str]:
    for source in build.to_write_back.keys() & build.distilled.keys():
        before = build.rebuilder.published(FINDINGS, source)
        if before and set(build.distilled[source].written_back) - set(before.written_back):
            yield build.paths[source]
