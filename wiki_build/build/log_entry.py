"""What a build adds to the log."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from wiki_build.build.changes import FileChanges
from wiki_build.build.draft import Draft
from wiki_build.build.rules.inputs import OWN, WRITE_BACK
from wiki_build.build.rules.reading import findings_of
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


def with_log(draft: Draft, changes: FileChanges, verdict: str = "") -> Draft:
    stored = draft.build.ledger.log.all()
    entries = stored | _new_entries(draft, changes, verdict)
    if draft.build.survey.scan.private:
        is_private = _private_names(draft)
        entries = {key: without_names(entry, is_private) for key, entry in entries.items()}
    new = {key: entry for key, entry in entries.items() if stored.get(key) != entry}
    files = draft.files.with_text(LOG, render_log(entries.values()))
    return replace(draft, log_entries=new, files=files)


def own_entry(draft: Draft) -> str:
    return draft.log_entries.get(
        f"{generation_key(draft.build.survey.published.number + 1)}-own", ""
    )


def _private_names(draft: Draft) -> Callable[[str], bool]:
    """A file's name may say as much as its text, and a page's name is made of that text."""
    build = draft.build
    scan, names = build.survey.scan, set[str]()
    known = (*build.sources_before.values(), *draft.sources.records.values())
    if private := {record.id for record in known if scan.is_private(record.path)}:
        for page in (
            *build.pages_before.values(),
            *build.ledger.retired.all().values(),
        ):
            names.update([page.path] * bool(private.intersection(page.sources)))
            names.update(path for path, source in page.former_paths if source in private)
    found = build.recovered.pages.items()
    names.update(page.path for (source, _), page in found if scan.is_private(source))
    names -= {page.path for page in draft.pages.values()}
    return lambda name: name in names or scan.is_private(name)


def _new_entries(draft: Draft, done: FileChanges, verdict: str) -> dict[str, str]:
    build, edits = draft.build, draft.edits
    published = build.survey.published
    key = generation_key(published.number + 1)
    entries = {}
    if LOG in build.survey.wiki_files and LOG not in edits.not_ours | edits.adopted:
        # The log on disk may have entries from another clone, or from an interrupted build.
        stored, on_disk = build.ledger.log.all(), Counter(entries_in(build.wiki.text(LOG)))
        lacking = {name: entry for name, entry in stored.items() if entry not in on_disk}
        for number, entry in enumerate((on_disk - Counter(stored.values())).elements()):
            same = next((name for name in lacking if is_with_fewer_names(entry, lacking[name])), "")
            lacking.pop(same, None)
            entries[same or f"{key}-{number:09d}"] = entry
        if entries and not (done.write or done.remove):
            return entries
    pages = draft.files.pages.keys() | {draft.pages[page].path for page in draft.db.all(OWN)}
    written = set(filter(is_page, done.write))
    if published.number:
        # An interrupted build may have written some of them.
        before, now = build.files_before, draft.files.digests
        written.update(path for path in draft.files.pages if before.get(path) != now[path])
    removed = {*done.remove, *(record.path for record in build.pages_before.values())} - pages
    written, removed = written - done.held.keys(), set(filter(is_page, removed)) - done.held.keys()
    held = {*done.held, *done.waiting} - {problem.path for problem in published.held}
    if draft.sources.changes or written or removed or held:
        edited = (edits.adopted - edits.reformatted) & pages
        changed = PageChanges(*map(sorted, (edited, written, removed, held)))
        back = sorted(_written_back(draft))
        entries[f"{key}-own"] = log_entry(build.now, draft.sources.changes, changed, verdict, back)
    return entries


def _written_back(draft: Draft) -> Iterator[str]:
    for source in draft.db.all(WRITE_BACK).keys() & draft.db.ran(findings_of):
        before = draft.db.published(findings_of, source)
        if before and set(draft.db.get(findings_of, source).written_back) - set(
            before.written_back
        ):
            yield draft.build.path_of(source)
