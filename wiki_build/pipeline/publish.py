"""Publishing: notes, pages, index, log, stamps, and last the generation that makes it all official.

Until that commit the ledger describes the previous generation, so the build after a crash finds the
same work, and knows the files that were already written by their seals.
"""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from wiki_build.errors import WikiError, fix_in_system
from wiki_build.hashing import digest_value
from wiki_build.ingest.formats import known_extensions
from wiki_build.pages.rendering.disk import LINKS_JSON, LOG, staged_files
from wiki_build.pages.rendering.listings import verdict_line
from wiki_build.pipeline.assets import note_assets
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
from wiki_build.pipeline.consulting import all_recipes
from wiki_build.pipeline.draft import Draft
from wiki_build.pipeline.figures import remove_figures, write_figures
from wiki_build.pipeline.git import commit_build, tracked_state
from wiki_build.pipeline.indexing import SearchState, renew_search_table, sync_search_table
from wiki_build.pipeline.keeping_edits import save_notes
from wiki_build.pipeline.naming import withheld_ids
from wiki_build.pipeline.reading import write_stamps
from wiki_build.pipeline.recovery import note_unfinished
from wiki_build.pipeline.report import Report
from wiki_build.pipeline.review import review_items
from wiki_build.pipeline.rules.rendering import page_of
from wiki_build.pipeline.state import Records
from wiki_build.pipeline.survey import folder_fingerprint, inputs_fingerprint
from wiki_build.store.backups import renew_backup_if_due
from wiki_build.store.ledger import generation_key
from wiki_build.store.records import Generation, Problem, QueueEntry, ReviewItem, Usage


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
        draft = replace(draft, warnings=[*draft.warnings, *remove_figures(draft)])
        # After the pages, which someone may be waiting to see. No reader has it before the commit.
        search_table = sync_search_table(draft)
        rejected = _new_rejections(draft)
        checked = verdict_line(verdict(draft, []), _judges(draft), len(rejected))
        draft = with_log(draft, done, checked)
        _write(draft, LOG, done)
        if unstamped := write_stamps(build, draft.sources):
            sources = replace(draft.sources, failed=[*draft.sources.failed, *unstamped])
            draft = replace(draft, sources=sources)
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


T = TypeVar("T")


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


# Committing the generation: all that a build has found goes into the ledger in one transaction.


def commit_generation(
    draft: Draft,
    done: FileChanges,
    report: Report,
    items: list[ReviewItem],
    search_table: SearchState,
) -> Records:
    build, sources = draft.build, draft.sources
    ledger, survey, writer = build.ledger, build.survey, build.writer
    files = _without(draft.files.digests, done.held)
    files |= {path: build.files_before[path] for path in done.held if path in build.files_before}
    on_disk = _without(survey.wiki_files, done.remove) | {path: files[path] for path in done.write}
    recipes = all_recipes(build.settings).values()
    inputs, seen = _fingerprints(draft, done)
    generation = Generation(
        number=survey.published.number + 1,
        time=build.now.isoformat(timespec="seconds"),
        inputs=inputs,
        seen=seen,
        outputs=digest_value(on_disk),
        figures=digest_value(survey.figures),
        search_files=folder_fingerprint(build.project.search_folder),
        search_table=search_table.table,
        search_version=search_table.version,
        search_recent=search_table.recent,
        search_has_recent=True,
        page_count=len(draft.pages),
        withheld=withheld_ids(draft.withheld.values()),
        probes=draft.probes,
        source_folders=survey.scan.folders,
        private=tuple(sorted(survey.scan.private)),
        # Sources that are yet to come should have their say in it.
        chosen_model=survey.published.chosen_model if sources.unstarted else draft.chosen_model,
        model=draft.model,
        extensions=survey.published.extensions
        if sources.deferred and survey.published.number
        else known_extensions(),
        skipped=tuple(sorted(draft.skipped)),
        failed=tuple(draft.failures),
        held=tuple(
            Problem(path, reason) for path, reason in sorted((done.held | done.waiting).items())
        ),
        warnings=tuple(draft.warnings),
        recipes=survey.published.recipes | _recipes_taken_up(draft),
        used_recipes=tuple(dict.fromkeys((*recipes, *survey.published.used_recipes))),
        spent=writer.budget.spent if writer else Usage(),
        measured=build.measured,
        checks=tuple(report.checks),
        judged_by=report.judged_by,
        rejected=tuple(rejections(draft)),
        losses=draft.losses,
        seconds=_seconds_so_far(draft),
    )
    with ledger.transaction():
        # A source that the writer has not begun is not ingested yet, and stays new.
        started = _without(sources.records, sources.unstarted)
        ledger.sources.replace(build.sources_before, records := build.sources_before | started)
        ledger.texts.put({s: text for s, text in sources.new_texts.items() if s in started})
        build.decisions.save(ledger)
        ledger.texts.delete(sources.records.keys() - sources.live.keys())
        ledger.pages.replace(build.pages_before, draft.pages)
        gone = (build.pages_before[page] for page in sorted(draft.gone_pages))
        ledger.retired.put({record.retired_key: record for record in gone if record.sources})
        ledger.earlier.delete(draft.gone_pages)
        ledger.earlier.put(_versions_replaced(draft))
        ledger.review.replace(ledger.review.all(), {item.id: item for item in items})
        ledger.files.replace(build.files_before, files)
        ledger.log.put(draft.log_entries)
        draft.db.commit()
        note_assets(draft, files, done.write)
        _commit_queue(draft)
        # The traces describe only the newest generation, so no other is kept.
        ledger.generations.delete([generation_key(survey.published.number)])
        ledger.generations.put({generation_key(generation.number): generation})
        if report.taken_out:
            ledger.drop_superseded()
    return Records(generation, records, draft.pages, files)


def _without(table: dict[str, T], keys: Iterable[str]) -> dict[str, T]:
    rest = dict(table)
    for key in keys:
        rest.pop(key, None)
    return rest


def _recipes_taken_up(draft: Draft) -> dict[str, str]:
    """Only a build that asks about every source settles a change of model or prompt."""
    build = draft.build
    if (writer := build.writer) is None or writer.approach != "ask" or draft.sources.is_partial:
        return {}
    recipes = all_recipes(build.settings)
    return {f"{build.settings.mode}:{k}": recipes[k] for k in recipes if writer.replies.count_of(k)}


def _versions_replaced(draft: Draft) -> dict[str, bytes]:
    changed = draft.db.changed(page_of) & draft.build.pages_before.keys()
    stored = {page: draft.build.ledger.results.get(page_of.key(page)) for page in changed}
    return {page: result for page, result in stored.items() if result}


def _seconds_so_far(draft: Draft) -> float | None:
    published = draft.build.survey.published
    before = published.seconds if published.number else 0.0
    return None if before is None else round(before + time.monotonic() - draft.build.started, 3)


def _fingerprints(draft: Draft, done: FileChanges) -> tuple[str, str]:
    """The generation's `inputs` and `seen`."""
    build = draft.build
    published, now = build.survey.published, inputs_fingerprint(build.project, build.survey)
    if not draft.sources.is_partial:
        return "" if build.waiting else now, now
    # Targets that came out the same leave the others no further work.
    is_same = published.seen == now and not (done.write or done.remove or build.waiting)
    return (published.inputs, now) if is_same else ("", "")


def _commit_queue(draft: Draft) -> None:
    sources = draft.sources
    out_of_scope = sources.live.keys() - sources.in_scope
    untouched = {draft.build.path_of(source) for source in out_of_scope} | sources.deferred
    draft.build.turns.commit(_entries(draft), untouched)


def _entries(draft: Draft) -> dict[str, QueueEntry]:
    build, sources = draft.build, draft.sources
    turns = build.turns
    entries: dict[str, QueueEntry] = {}
    for source, reason in build.waiting.items():
        path, digest = build.path_of(source), sources.live[source].digest
        problem, behind = Problem(path, reason), build.behind(source)
        if build.writer and build.writer.approach != "ask":
            entries[path] = turns.later(path, digest)
        elif resting := turns.resting(behind):
            entries[path] = turns.behind(resting, path, digest)
        elif behind:
            entries[path] = turns.after_cap(problem, digest)
        else:
            assert build.writer and build.judge
            waits = build.judge.chat.waits | build.writer.waits
            entries[path] = turns.after_failure(problem, digest, waits.get(source))
    live = sources.live.values() if sources.failed else ()
    digests = build.survey.scan.documents | {record.path: record.digest for record in live}
    for problem in sources.failed:
        entries[problem.path] = turns.after_bad_file(problem, digests.get(problem.path, ""))
    return entries
