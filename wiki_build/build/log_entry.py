"""Part of publishing: what a build adds to the log."""

from collections import Counter
from collections.abc import Callable, Iterator

from wiki_build.build.changes import FileChanges
from wiki_build.build.state import Build
from wiki_build.build.targets import FINDINGS
from wiki_build.ledger.store import generation_key
from wiki_build.publishing.disk import LOG, is_page
from wiki_build.publishing.log import (
    PageChanges,
    entries_in,
    is_with_fewer_names,
    log_entry,
    render_log,
    without_names,
)


def stage_log(build: Build, changes: FileChanges, verdict: str = "") -> None:
    stored = build.ledger.log.all()
    entries = stored | _new_entries(build, changes, verdict)
    if build.survey.scan.private:
        is_private = _private_names(build)
        entries = {key: without_names(entry, is_private) for key, entry in entries.items()}
    build.log_entries = {key: entry for key, entry in entries.items() if stored.get(key) != entry}
    build.stage("log", {LOG: render_log(entries.values())})


def own_entry(build: Build) -> str:
    return build.log_entries.get(f"{generation_key(build.survey.published.number + 1)}-own", "")


def _private_names(build: Build) -> Callable[[str], bool]:
    """A file's name may say as much as its text, and a page's name is made of that text."""
    scan, names = build.survey.scan, set[str]()
    known = (*build.sources_before.values(), *build.sources.values())
    if private := {record.id for record in known if scan.is_private(record.path)}:
        for page in (*build.pages_before.values(), *build.ledger.retired.all().values()):
            names.update([page.path] * bool(private.intersection(page.sources)))
            names.update(path for path, source in page.former_paths if source in private)
    found = build.recovered.pages.items()
    names.update(page.path for (source, _), page in found if scan.is_private(source))
    names -= {page.path for page in build.pages.values()}
    return lambda name: name in names or scan.is_private(name)


def _new_entries(build: Build, done: FileChanges, verdict: str) -> dict[str, str]:
    published = build.survey.published
    key = generation_key(published.number + 1)
    entries = {}
    if LOG in build.survey.wiki_files.keys() - build.not_ours - build.adopted:
        # The log on disk may have entries from another clone, or from an interrupted build.
        stored, on_disk = build.ledger.log.all(), Counter(entries_in(build.wiki.text(LOG)))
        lacking = {name: entry for name, entry in stored.items() if entry not in on_disk}
        for number, entry in enumerate((on_disk - Counter(stored.values())).elements()):
            same = next((name for name in lacking if is_with_fewer_names(entry, lacking[name])), "")
            lacking.pop(same, None)
            entries[same or f"{key}-{number:09d}"] = entry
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
        edited = (build.adopted - build.reformatted) & pages
        changed = PageChanges(*map(sorted, (edited, written, removed, held)))
        back = sorted(_written_back(build))
        entries[f"{key}-own"] = log_entry(build.now, build.changes, changed, verdict, back)
    return entries


def _written_back(build: Build) -> Iterator[str]:
    for source in build.to_write_back.keys() & build.distilled.keys():
        before = build.rebuilder.published(FINDINGS, source)
        if before and set(build.distilled[source].written_back) - set(before.written_back):
            yield build.paths[source]
