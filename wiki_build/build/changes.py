"""Which files to write, to remove, and to leave to their editors."""

import posixpath
import re
from dataclasses import dataclass, field

from wiki_build.build.draft import Draft
from wiki_build.build.feedback import pages_with_new_feedback
from wiki_build.build.privacy import left_out, taken_out
from wiki_build.build.report import ModelUse, PageReport, Report, SourceReport
from wiki_build.build.rules.rendering import page_of
from wiki_build.ledger.records import Problem, Usage
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.disk import INDEX, LINKS_JSON, LOG, PAGES_JSON, is_page
from wiki_build.publishing.seal import seal_of
from wiki_build.sources.copies import COPIES, original_path
from wiki_build.sources.scan import is_within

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
        if not (is_page(path) or path.startswith(("index/", COPIES))) or is_spared_copy(
            draft, path
        ):
            continue
        if path not in draft.edits.not_ours:
            changes.remove.append(path)
        elif path in build.files_before and build.wiki.seal(path):
            changes.held[path] = _ORPHANED
    return changes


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
    if (
        path in (INDEX, PAGES_JSON, LINKS_JSON)
        and on_disk
        and draft.sources.unstarted
        and draft.sources.spared_pages
    ):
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
        edited = _EDITED if is_page(path) else listing
        changes.held[path] = edited if seal or path in build.files_before else _FOREIGN
    return False


def make_report(draft: Draft, changes: FileChanges) -> Report:
    sources, db = draft.sources.changes, draft.db
    written, ran = sorted(filter(is_page, changes.write)), db.ran(page_of)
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
            sorted(filter(is_page, changes.remove)),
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
