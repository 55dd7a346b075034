"""Stage 7: pages, index, log, and last the generation that makes it all official.

Until that commit the ledger describes the previous generation, so the build after a crash finds the
same work, and knows the files that were already written by their seals.
"""

from collections import Counter

from wiki_build.build.assets import note_assets
from wiki_build.build.changes import FileChanges, consider, file_changes, make_report
from wiki_build.build.indexing import sync_search_table
from wiki_build.build.report import Report
from wiki_build.build.stamping import write_stamps
from wiki_build.build.state import Build
from wiki_build.build.survey import folder_fingerprint, inputs_fingerprint
from wiki_build.errors import WikiError
from wiki_build.hashing import digest_text, digest_value
from wiki_build.ledger.records import Generation, Problem, Usage
from wiki_build.ledger.store import generation_key
from wiki_build.publishing.disk import LOG, is_page
from wiki_build.publishing.log import entries_in, log_entry, render_log


def publish(build: Build) -> Report:
    planned, done = file_changes(build), FileChanges()
    done.held = planned.held
    build.progress.stage("Publishing", len(planned.write))
    try:
        search_table = sync_search_table(build)
        for path in planned.write:
            _write(build, path, done)
            build.progress.advance()
        # Only now has the last link to them gone.
        for path in planned.remove:
            if build.wiki.is_untouched(path, build.files_before.get(path)):
                build.wiki.remove(path)
                done.remove.append(path)
        entries = _new_log_entries(build, done)
        build.files[LOG] = render_log((build.ledger.log.all() | entries).values())
        _write(build, LOG, done)
    except OSError as error:
        raise WikiError(
            f"{error.filename or build.project.wiki} could not be written: "
            f"{error.strerror or error}. Nothing is lost; put that right and build again."
        ) from error
    write_stamps(build)
    _commit(build, done, entries, search_table)
    return make_report(build, done)


def _write(build: Build, path: str, done: FileChanges) -> None:
    # Looked at again, since someone may have typed into it while the build ran.
    is_ours = build.wiki.is_untouched(path, build.files_before.get(path))
    if consider(build, path, build.wiki.digest(path), is_ours, done):
        build.wiki.write(path, build.files[path])


def _new_log_entries(build: Build, done: FileChanges) -> dict[str, str]:
    published = build.survey.published
    key = generation_key(published.number + 1)
    entries = {}
    if LOG in build.survey.wiki_files.keys() - build.not_ours:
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
        written |= {p for p in pages if build.files_before.get(p) != digest_text(build.files[p])}
    removed = {*done.remove, *(record.path for record in build.pages_before.values())} - pages
    written, removed = written - done.held.keys(), set(filter(is_page, removed)) - done.held.keys()
    held = sorted(done.held.keys() - {problem.path for problem in published.held})
    if build.changes or written or removed or held:
        entry = log_entry(build.now, build.changes, sorted(written), sorted(removed), held)
        entries[f"{key}-own"] = entry
    return entries


def _recipes_taken_up(build: Build) -> dict[str, str]:
    """Only a build that asks about every source settles a change of model or prompt."""
    if (writer := build.writer) is None or writer.approach != "ask" or build.is_partial:
        return {}
    in_use = (kind for kind in writer.recipes if writer.replies.has(kind))
    return {f"{build.settings.mode}:{kind}": writer.recipes[kind] for kind in in_use}


def _commit(
    build: Build, done: FileChanges, entries: dict[str, str], search_table: tuple[str, int]
) -> None:
    ledger, survey, writer = build.ledger, build.survey, build.writer
    files = {path: digest_text(text) for path, text in build.files.items() if path not in done.held}
    files |= {path: build.files_before[path] for path in done.held if path in build.files_before}
    removed = set(done.remove)
    on_disk = {path: digest for path, digest in survey.wiki_files.items() if path not in removed}
    on_disk |= {path: files[path] for path in done.write}
    recipes = writer.recipes.values() if writer else ()
    is_done = not (build.is_partial or (writer and writer.waiting))
    generation = Generation(
        number=survey.published.number + 1,
        time=build.now.isoformat(timespec="seconds"),
        inputs=inputs_fingerprint(build.project, survey.scan) if is_done else "",
        outputs=digest_value(on_disk),
        search_files=folder_fingerprint(build.project.search_folder),
        search_table=search_table[0],
        search_version=search_table[1],
        page_count=len(build.pages),
        probes=build.probes,
        source_folders=survey.scan.folders,
        # Sources that are yet to come should have their say in it.
        chosen_model=survey.published.chosen_model if build.unstarted else build.chosen_model,
        model=build.model,
        skipped=tuple(sorted(build.skipped)),
        failed=tuple(build.failures),
        held=tuple(Problem(path, reason) for path, reason in sorted(done.held.items())),
        warnings=tuple(build.warnings),
        recipes=survey.published.recipes | _recipes_taken_up(build),
        used_recipes=tuple(dict.fromkeys((*recipes, *survey.published.used_recipes))),
        spent=writer.purse.spent if writer else Usage(),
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
        ledger.retired.put({record.retired_key: record for record in gone})
        ledger.files.replace(build.files_before, files)
        ledger.log.put(entries)
        build.rebuilder.commit()
        note_assets(build, files, done.write)
        # The traces describe only the newest generation, so no other is kept.
        ledger.generations.delete([generation_key(survey.published.number)])
        ledger.generations.put({generation_key(generation.number): generation})
