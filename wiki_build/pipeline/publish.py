"""Publishing: notes, pages, index, log, stamps, and last the generation that makes it all official.

Until that commit the ledger describes the previous generation, so the build after a crash finds the
same work, and knows the files that were already written by their seals.
"""

import dataclasses
from collections import Counter
from pathlib import Path

from wiki_build.errors import WikiError, fix_in_system
from wiki_build.pages.rendering.disk import LINKS_JSON, LOG, staged_files
from wiki_build.pages.rendering.log import verdict_line
from wiki_build.pipeline.changes import (
    FileChanges,
    consider,
    drop_private_conversions,
    file_changes,
    make_report,
    own_entry,
    with_log,
)
from wiki_build.pipeline.checking import Checker, rejections, verdict
from wiki_build.pipeline.draft import Draft
from wiki_build.pipeline.figures import (
    remove_figures,
    write_figures,
)
from wiki_build.pipeline.generation import commit_generation
from wiki_build.pipeline.git import tracked_state
from wiki_build.pipeline.git_commits import commit_build
from wiki_build.pipeline.indexing import renew_search_table, sync_search_table
from wiki_build.pipeline.keeping_edits import save_notes
from wiki_build.pipeline.reading import write_stamps
from wiki_build.pipeline.recovery import note_unfinished
from wiki_build.pipeline.report import Report
from wiki_build.pipeline.review import review_items
from wiki_build.store.backups import renew_backup_if_due
from wiki_build.store.records import Problem


def publish(draft: Draft, checker: Checker) -> Report:
    build, planned = draft.build, file_changes(draft)
    done = FileChanges(held=planned.held, waiting=planned.waiting)
    build.progress.stage("Publishing", len(planned.write))
    try:
        # First, since the pages that are about to be replaced hold the only other copy.
        save_notes(draft)
        write_figures(draft)
        texts = {path: draft.files[path] for path in planned.write}
        note_unfinished(build.project, texts)
        with staged_files(build.project.staging_folder, texts) as staged:
            for path in planned.write:
                _write(draft, path, done, staged.get(path))
                build.progress.advance()
        # Only now has the last link to them gone.
        for path in planned.remove:
            if _is_replaceable(draft, path):
                build.wiki.remove(path)
                done.remove.append(path)
        draft = dataclasses.replace(draft, warnings=[*draft.warnings, *remove_figures(draft)])
        # After the pages, which someone may be waiting to see. No reader has it before the commit.
        search_table = sync_search_table(draft)
        rejected = _new_rejections(draft)
        checked = verdict_line(verdict(draft, []), _judges(draft), len(rejected))
        draft = with_log(draft, done, checked)
        _write(draft, LOG, done)
        if unstamped := write_stamps(build, draft.sources):
            failed = [*draft.sources.failed, *unstamped]
            draft = dataclasses.replace(
                draft, sources=dataclasses.replace(draft.sources, failed=failed)
            )
    except OSError as error:
        raise WikiError(
            f"{error.filename or build.project.wiki} could not be written: "
            f"{error.strerror or error}. Nothing is lost; put that right and build again. "
            f"{fix_in_system(error)}".rstrip()
        ) from error
    report = make_report(draft, done)
    report.checks, report.judged_by = verdict(draft, checker.confirm(draft)), _judges(draft)
    items = review_items(draft, done, report.checks)
    report.rejected, report.to_review = rejected, len(items)
    records = commit_generation(draft, done, report, items, search_table)
    build.project.unfinished_seals.unlink(missing_ok=True)
    build.survey.hashes.save()
    drop_private_conversions(draft)
    if warning := commit_build(build.project, own_entry(draft)):
        report.warnings.append(warning)
    if build.request.occasion == "person":
        report.warnings += tracked_state(build.project.state)
    renew_search_table(draft)
    build.end(records)
    report.warnings += renew_backup_if_due(build.project, build.ledger)
    return report


def _write(draft: Draft, path: str, done: FileChanges, staged: Path | None = None) -> None:
    build = draft.build
    # It is large, and has nobody's words in it.
    is_links = path == LINKS_JSON and path in build.files_before
    on_disk = build.survey.wiki_files.get(path) if is_links else build.wiki.digest(path)
    is_ours = on_disk in (None, build.files_before.get(path)) or _is_replaceable(draft, path)
    if consider(draft, path, on_disk, is_ours, done):
        build.wiki.write(path, draft.files[path], staged)
        if is_links:
            build.survey.hashes.note_written(build.project.wiki / path, draft.files.digests[path])


def _is_replaceable(draft: Draft, path: str) -> bool:
    """Looked at again, since someone may have typed into it while the build ran."""
    build = draft.build
    if path in draft.edits.adopted and build.wiki.digest(path) == build.survey.wiki_files[path]:
        return True
    return build.wiki.is_untouched(path, build.files_before.get(path))


def _judges(draft: Draft) -> str:
    return " and ".join(draft.build.judge.heard) if draft.build.judge else ""


def _new_rejections(draft: Draft) -> list[Problem]:
    return sorted(
        (Counter(rejections(draft)) - Counter(draft.build.survey.published.rejected)).elements()
    )
