"""Which files a build writes, removes or leaves to their editors, and its report and log entry."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from wiki_build.ingest.converters.cache import drop_conversions_except
from wiki_build.ingest.formats import is_converted
from wiki_build.ingest.parsing.draft import PLACEHOLDER
from wiki_build.ingest.parsing.hidden import COMMENT, HIDDEN_TEXT
from wiki_build.ingest.paths import COPIES, original_path
from wiki_build.ingest.scan import is_within
from wiki_build.pages.rendering.disk import INDEX, LINKS_JSON, LOG, PAGES_JSON, is_page
from wiki_build.pages.rendering.listings import (
    PageChanges,
    entries_in,
    is_with_fewer_names,
    log_entry,
    render_log,
    without_names,
)
from wiki_build.pages.rendering.seal import seal_of
from wiki_build.pipeline.draft import Draft
from wiki_build.pipeline.feedback import pages_with_new_feedback
from wiki_build.pipeline.report import ModelUse, PageReport, Report, SourceReport
from wiki_build.pipeline.rules.inputs import OWN, WRITE_BACK
from wiki_build.pipeline.rules.reading import document_of, findings_of
from wiki_build.pipeline.rules.rendering import page_of
from wiki_build.project import WIKI_FOLDER
from wiki_build.store.ledger import generation_key
from wiki_build.store.records import Problem, SourceRecord, Usage
from wiki_build.text.language import UNSPACED

_KINDS = {COMMENT: "comments", HIDDEN_TEXT: "hidden"}
# A converted file has no placeholders, only this warning.
_WITHHELD = re.compile(r"was read without .*`reading\.include`")
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_EDITED = (
    "was saved while the build ran, has the marks of an unfinished merge, or is not a plain UTF-8 "
    "file, so it was not updated. Put that right, and the next build takes the edit in."
)
_EDITED_LISTING = "was edited by hand, so it was not updated."
_EDITED_COPY = (
    "was edited by hand, so it was not updated and its citations may be off. Put your words on a "
    "page or in the original, and delete it."
)
_LISTS_SPARED = "was left as it is, because it lists pages whose sources wait for the writer."
_FOREIGN = "is not the build's own file, so it was not replaced. Move or rename it."
_ORPHANED = (
    "was edited by hand and its source text is gone, so it was not removed. Delete its last line "
    "to keep it as your own."
)


# What a build has kept out of the wiki, or taken out of it.


def left_out(draft: Draft) -> dict[str, int]:
    sources = draft.sources
    found = (each["what"] for t in sources.new_texts.values() for each in PLACEHOLDER.finditer(t))
    counts = Counter(_KINDS[what] for what in found if what in _KINDS)
    for source in sources.new_texts:
        for warning in filter(_WITHHELD.match, sources.records[source].warnings):
            for count, noun in re.findall(r"(\d[\d,]*) (\w+)", warning):
                kind = "comments" if noun.startswith("comment") else "hidden"
                counts[kind] += int(count.replace(",", ""))
    return dict(sorted(counts.items()))


def taken_out(draft: Draft) -> list[Problem]:
    build, sources = draft.build, draft.sources
    scan = build.survey.scan
    # In a clone, only the pages tell what was published.
    on_pages = (source for source, _ in build.recovered.pages)
    gone = filter(scan.is_private, {*sources.changes.removed, *on_pages})
    found = [Problem(path, "it is private or ignored") for path in gone]
    for source, text in sources.new_texts.items():
        before, now = build.sources_before.get(source), sources.records[source]
        if not before or before.digest != now.digest or before.reader == now.reader:
            continue
        # Another converter gives other words, so those alone prove nothing.
        may_withhold = not is_converted(now.path) or _withheld(now) > _withheld(before)
        if may_withhold and _shown_words(draft, source) - _words(text):
            found.append(Problem(now.path, "text that is hidden in it, or a key or password"))
    return sorted(found)


def drop_private_conversions(draft: Draft) -> None:
    """As with the ledger's text of a source that has become private or ignored."""
    build = draft.build
    gone = set(filter(build.survey.scan.is_private, draft.sources.changes.removed))
    if any(map(is_converted, gone)):
        drop_conversions_except(build.project, set(build.survey.scan.documents.values()))


def _withheld(record: SourceRecord) -> int:
    """How many things its warnings say were left out or masked."""
    counts = (re.findall(r"(\d[\d,]*) \w", w) for w in filter(_WITHHELD.match, record.warnings))
    masked = any("was masked" in warning for warning in record.warnings)
    return masked + sum(int(count.replace(",", "")) for each in counts for count in each)


def _shown_words(draft: Draft, source: str) -> set[str]:
    document = draft.db.published(document_of, source)
    quotes = (p.quote for block in document.blocks for p in block.passages) if document else ()
    return _words(" ".join(quotes))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text))


# What becomes of each file, and the report of it.


@dataclass
class FileChanges:
    write: list[str] = field(default_factory=list)
    remove: list[str] = field(default_factory=list)
    # With the reason.
    held: dict[str, str] = field(default_factory=dict)
    # Pages whose staged text waits for a person, each with the reason.
    waiting: dict[str, str] = field(default_factory=dict)


def file_changes(draft: Draft) -> FileChanges:
    build = draft.build
    changes = FileChanges()
    on_disk = build.survey.wiki_files
    for hold in draft.holds.values():
        if not hold.is_confirmed:
            changes.waiting[hold.item.path] = hold.item.reason
    for path, digest in draft.files.digests.items():
        if path != LOG and on_disk.get(path) != digest:
            consider(draft, path, on_disk.get(path), path not in draft.edits.not_ours, changes)
    for path in sorted(on_disk.keys() - draft.files.keys() - draft.sources.spared_pages):
        is_derived = is_page(path) or path.startswith(("index/", COPIES))
        if not is_derived or is_spared_copy(draft, path) or _is_spared_list(draft, path):
            continue
        if path not in draft.edits.not_ours:
            changes.remove.append(path)
        elif path in build.files_before and build.wiki.seal(path):
            changes.held[path] = _ORPHANED
    return changes


def _is_spared_list(draft: Draft, path: str) -> bool:
    if not (draft.sources.unstarted and draft.sources.spared_pages):
        return False
    return path in (INDEX, PAGES_JSON, LINKS_JSON) or (is_page(path) and not draft.is_page(path))


def is_spared_copy(draft: Draft, path: str) -> bool:
    """Pages that the ledger does not know may cite it, and its source is yet to be read."""
    original = original_path(f"{WIKI_FOLDER}/{path}")
    is_unread = original in draft.build.survey.scan.documents or any(
        is_within(original, problem.path) for problem in draft.sources.failed
    )
    return is_unread and path not in draft.build.files_before


def consider(
    draft: Draft, path: str, on_disk: str | None, is_ours: bool, changes: FileChanges
) -> bool:
    """Note in `changes` what becomes of a file that the wiki should hold. True if it is written."""
    build = draft.build
    text, digest = draft.files[path], draft.files.digests[path]
    if on_disk == digest:
        return False
    if on_disk and _is_spared_list(draft, path):
        changes.held[path] = _LISTS_SPARED
        return False
    if on_disk is None or is_ours:
        changes.write.append(path)
        return True
    # An edit is in the way only when there is something new to write.
    seal, wanted = build.wiki.seal(path), seal_of(path, text)
    has_same_seal = seal and wanted and seal.check == wanted.check
    if build.files_before.get(path) != digest and not has_same_seal:
        listing = _EDITED_COPY if path.startswith(COPIES) else _EDITED_LISTING
        edited = _EDITED if draft.is_page(path) else listing
        changes.held[path] = edited if seal or path in build.files_before else _FOREIGN
    return False


def make_report(draft: Draft, changes: FileChanges) -> Report:
    sources, db = draft.sources.changes, draft.db
    written, ran = sorted(filter(draft.is_page, changes.write)), db.ran(page_of)
    reasons = {
        path: "; ".join(trace.causes) if trace else "its file was out of date"
        for path in written
        for trace in [ran.get(draft.files.pages[path])]
    }
    known = set(map(_unplaced, draft.build.survey.published.warnings))
    return Report(
        sources=SourceReport(
            sources.added,
            sources.changed,
            list(sources.moved),
            sources.removed,
            sorted(draft.skipped),
            draft.failures,
            _newly_read(draft),
        ),
        pages=PageReport(
            written,
            sorted(filter(draft.is_page, changes.remove)),
            sorted(changes.held | changes.waiting),
            sorted((draft.edits.adopted - draft.edits.reformatted) & draft.files.pages.keys()),
            pages_with_new_feedback(draft),
            len(draft.pages),
            reasons | changes.held | changes.waiting,
        ),
        embedded=len(draft.embedded),
        model=(use := _model_use(draft)),
        prices=_table_age(draft, use),
        warnings=[warning for warning in draft.warnings if _unplaced(warning) not in known],
        left_out=left_out(draft),
        taken_out=taken_out(draft),
        ran=sorted(
            f"{rule.name}:{draft.build.path_of(item)}"
            for rule in db.rules.described
            for item in db.ran(rule)
        ),
    )


def _newly_read(draft: Draft) -> list[str]:
    """After an upgrade, files may be published that their owner never thought of as sources."""
    before, skipped = draft.build.survey.published, {problem.path for problem in draft.skipped}
    known = {"", *before.extensions.split()}
    added = [path for path in draft.sources.changes.added if before.number and path not in skipped]
    return [path for path in added if posixpath.splitext(path)[1].lower() not in known]


def _model_use(draft: Draft) -> ModelUse:
    build = draft.build
    if (writer := build.writer) is None or build.judge is None:
        return ModelUse()
    usage, roles = writer.budget.spent, (writer, build.judge.chat)
    if writer.approach == "price":
        usage = sum(
            (r.priced(each) for r in roles for each in r.expected.values() if each.calls), Usage()
        )
    priced = not usage.calls or all(
        role.gateway.cost(1, 1) is not None
        or (role.gateway.reports_cost and role.approach == "ask")
        for role in roles
    )
    return ModelUse.of(usage, priced=priced)


def _table_age(draft: Draft, use: ModelUse) -> str:
    """Where a plan or a cap rests on it."""
    build = draft.build
    if not (build.writer and build.judge and (use.calls or any(build.writer.behind.values()))):
        return ""
    if build.writer.approach != "price" and not build.turns.budget.caps_cost:
        return ""
    return build.writer.gateway.table_age or build.judge.chat.gateway.table_age


def _unplaced(warning: Problem) -> Problem:
    """A warning that has only moved to another line is no news."""
    return Problem(warning.path, re.sub(r"^line \d+: ", "", warning.reason))


# What a build adds to the log.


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
    key = generation_key(draft.build.survey.published.number + 1)
    return draft.log_entries.get(f"{key}-own", "")


def _private_names(draft: Draft) -> Callable[[str], bool]:
    """A file's name may say as much as its text, and a page's name is made of that text."""
    build = draft.build
    scan, names = build.survey.scan, set[str]()
    known = (*build.sources_before.values(), *draft.sources.records.values())
    if private := {record.id for record in known if scan.is_private(record.path)}:
        for page in (*build.pages_before.values(), *build.ledger.retired.all().values()):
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
    written = set(filter(draft.is_page, done.write))
    if published.number:
        # An interrupted build may have written some of them.
        before, now = build.files_before, draft.files.digests
        written.update(path for path in draft.files.pages if before.get(path) != now[path])
    removed = {*done.remove, *(record.path for record in build.pages_before.values())} - pages
    written -= done.held.keys()
    removed = set(filter(draft.is_page, removed)) - done.held.keys()
    held = {*done.held, *done.waiting} - {problem.path for problem in published.held}
    if draft.sources.changes or written or removed or held:
        edited = (edits.adopted - edits.reformatted) & pages
        changed = PageChanges(*map(sorted, (edited, written, removed, held)))
        back = sorted(_written_back(draft))
        entries[f"{key}-own"] = log_entry(build.now, draft.sources.changes, changed, verdict, back)
    return entries


def _written_back(draft: Draft) -> Iterator[str]:
    for source in draft.db.all(WRITE_BACK).keys() & draft.db.ran(findings_of):
        before, now = draft.db.published(findings_of, source), draft.db.get(findings_of, source)
        if before and set(now.written_back) - set(before.written_back):
            yield draft.build.path_of(source)
