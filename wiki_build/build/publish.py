"""Stage 8: notes, pages, index, log, stamps, and last the generation that makes it all official.

Until that commit the ledger describes the previous generation, so the build after a crash finds the
same work, and knows the files that were already written by their seals.
"""

import time
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from wiki_build.build.assets import note_assets
from wiki_build.build.changes import FileChanges, consider, file_changes, make_report
from wiki_build.build.figures import remove_figures, write_figures
from wiki_build.build.focus import gone_pages, watched_sources
from wiki_build.build.gate import Gate
from wiki_build.build.gating import rejections, verdict
from wiki_build.build.indexing import SearchState, renew_search_table, sync_search_table
from wiki_build.build.keeping_edits import save_notes
from wiki_build.build.log_entry import own_entry, stage_log
from wiki_build.build.privacy import drop_private_conversions
from wiki_build.build.recipes import all_recipes
from wiki_build.build.report import Report
from wiki_build.build.review_items import review_items
from wiki_build.build.stamping import write_stamps
from wiki_build.build.state import Build
from wiki_build.build.survey import folder_fingerprint, inputs_fingerprint
from wiki_build.build.targets import PAGE
from wiki_build.build.unfinished import commit_queue
from wiki_build.errors import WikiError, fix_in_system
from wiki_build.hashing import digest_value
from wiki_build.ledger.backups import renew_backup_if_due
from wiki_build.ledger.records import Generation, Problem, ReviewItem, Usage
from wiki_build.ledger.store import generation_key
from wiki_build.publishing.disk import LOG
from wiki_build.publishing.git import tracked_state
from wiki_build.publishing.history import commit_build
from wiki_build.publishing.log import verdict_line
from wiki_build.publishing.staging import staged_files
from wiki_build.sources.formats import known_extensions


def publish(build: Build, gate: Gate) -> Report:
    planned = file_changes(build)
    done = FileChanges(held=planned.held, waiting=planned.waiting)
    build.progress.stage("Publishing", len(planned.write))
    try:
        # First, since the pages that are about to be replaced hold the only other copy.
        save_notes(build)
        write_figures(build)
        texts = {path: build.files[path] for path in planned.write}
        with staged_files(build.project.staging_folder, texts) as staged:
            for path in planned.write:
                _write(build, path, done, staged.get(path))
                build.progress.advance()
        # Only now has the last link to them gone.
        for path in planned.remove:
            if build.is_replaceable(path):
                build.wiki.remove(path)
                done.remove.append(path)
        remove_figures(build)
        # After the pages, which someone may be waiting to see. No reader has it before the commit.
        search_table = sync_search_table(build)
        rejected = _new_rejections(build)
        stage_log(build, done, verdict_line(verdict(build, []), _judges(build), len(rejected)))
        _write(build, LOG, done)
        write_stamps(build)
    except OSError as error:
        raise WikiError(
            f"{error.filename or build.project.wiki} could not be written: "
            f"{error.strerror or error}. Nothing is lost; put that right and build again. "
            f"{fix_in_system(error)}".rstrip()
        ) from error
    report = make_report(build, done)
    report.checks, report.judged_by = verdict(build, gate.confirm(build)), _judges(build)
    items = review_items(build, done, report.checks)
    report.rejected, report.to_review = rejected, len(items)
    _commit(build, done, report, items, search_table)
    build.survey.hashes.save()
    drop_private_conversions(build)
    if warning := commit_build(build.project, own_entry(build)):
        report.warnings.append(warning)
    if build.request.occasion == "person":
        report.warnings += tracked_state(build.project.state)
    renew_search_table(build)
    report.warnings += renew_backup_if_due(build.project, build.ledger)
    return report


def _write(build: Build, path: str, done: FileChanges, staged: Path | None = None) -> None:
    on_disk = build.wiki.digest(path)
    is_ours = on_disk in (None, build.files_before.get(path)) or build.is_replaceable(path)
    if consider(build, path, on_disk, is_ours, done):
        build.wiki.write(path, build.files[path], staged)


def _judges(build: Build) -> str:
    return " and ".join(build.judge.heard) if build.judge else ""


def _new_rejections(build: Build) -> list[Problem]:
    return sorted(
        (Counter(rejections(build)) - Counter(build.survey.published.rejected)).elements()
    )


def _recipes_taken_up(build: Build) -> dict[str, str]:
    """Only a build that asks about every source settles a change of model or prompt."""
    if (writer := build.writer) is None or writer.approach != "ask" or build.is_partial:
        return {}
    recipes = all_recipes(build.settings)
    return {f"{build.settings.mode}:{k}": recipes[k] for k in recipes if writer.replies.has(k)}


def _versions_replaced(build: Build) -> dict[str, bytes]:
    changed = build.rebuilder.all_changed(PAGE) & build.pages_before.keys()
    stored = {page: build.ledger.results.get(PAGE.key(page)) for page in changed}
    return {page: result for page, result in stored.items() if result}


def _seconds_so_far(build: Build) -> float | None:
    published = build.survey.published
    before = published.seconds if published.number else 0.0
    return None if before is None else round(before + time.monotonic() - build.started, 3)


def _fingerprints(build: Build, done: FileChanges) -> tuple[str, str]:
    """The generation's `inputs` and `seen`."""
    published, now = build.survey.published, inputs_fingerprint(build.project, build.survey)
    if not build.is_partial:
        return "" if build.waiting else now, now
    # Targets that came out the same leave the others no further work.
    is_same = published.seen == now and not (done.write or done.remove or build.waiting)
    return (published.inputs, now) if is_same else ("", "")


def _commit(
    build: Build,
    done: FileChanges,
    report: Report,
    items: list[ReviewItem],
    search_table: SearchState,
) -> None:
    ledger, survey, writer = build.ledger, build.survey, build.writer
    files = {path: digest for path, digest in build.digests.items() if path not in done.held}
    files |= {path: build.files_before[path] for path in done.held if path in build.files_before}
    removed = set(done.remove)
    on_disk = {path: digest for path, digest in survey.wiki_files.items() if path not in removed}
    on_disk |= {path: files[path] for path in done.write}
    recipes = all_recipes(build.settings).values()
    inputs, seen = _fingerprints(build, done)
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
        page_count=len(build.pages),
        probes=build.probes,
        source_folders=survey.scan.folders,
        private=tuple(sorted(survey.scan.private)),
        # Sources that are yet to come should have their say in it.
        chosen_model=survey.published.chosen_model if build.unstarted else build.chosen_model,
        model=build.model,
        extensions=survey.published.extensions
        if build.deferred and survey.published.number
        else known_extensions(),
        skipped=tuple(sorted(build.skipped)),
        failed=tuple(build.failures),
        held=tuple(
            Problem(path, reason) for path, reason in sorted((done.held | done.waiting).items())
        ),
        warnings=tuple(build.warnings),
        recipes=survey.published.recipes | _recipes_taken_up(build),
        used_recipes=tuple(dict.fromkeys((*recipes, *survey.published.used_recipes))),
        spent=writer.purse.spent if writer else Usage(),
        measured=build.measured,
        checks=tuple(report.checks),
        judged_by=report.judged_by,
        rejected=tuple(rejections(build)),
        seconds=_seconds_so_far(build),
        watched=tuple(sorted(watched_sources(build))),
    )
    with ledger.transaction():
        # A source that the writer has not begun is not ingested yet, and stays new.
        started = {s: record for s, record in build.sources.items() if s not in build.unstarted}
        ledger.sources.replace(build.sources_before, build.sources_before | started)
        ledger.texts.put({s: text for s, text in build.new_texts.items() if s in started})
        build.decisions.save(ledger)
        ledger.texts.delete(source for source, record in build.sources.items() if record.removed)
        ledger.pages.replace(build.pages_before, build.pages)
        gone = (record for page, record in build.pages_before.items() if page not in build.pages)
        ledger.retired.put({record.retired_key: record for record in gone if record.sources})
        ledger.earlier.delete(gone_pages(build))
        ledger.earlier.put(_versions_replaced(build))
        ledger.review.replace(ledger.review.all(), {item.id: item for item in items})
        ledger.files.replace(build.files_before, files)
        ledger.log.put(build.log_entries)
        build.rebuilder.commit()
        note_assets(build, files, done.write)
        commit_queue(build)
        # The traces describe only the newest generation, so no other is kept.
        ledger.generations.delete([generation_key(survey.published.number)])
        generation = replace(generation, basis=build.basis())
        ledger.generations.put({generation_key(generation.number): generation})
    build.rebuilder.move_on()
    build.memory.move_to(generation)
