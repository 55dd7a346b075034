"""`wiki gc`. It drops only what can be made again without a chat model, or is mere history."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.answering.snapshot import Published
from wiki_build.errors import WikiError
from wiki_build.ingest.converters.cache import drop_conversions_except
from wiki_build.models.local import ENGLISH_MODEL, MULTILINGUAL_MODEL
from wiki_build.models.vectors import vector_key
from wiki_build.pipeline.rules.composing import lessons_of, wording_of
from wiki_build.pipeline.survey import Request, folder_fingerprint, is_current, take_survey
from wiki_build.project import Project
from wiki_build.search.table import MOST_FRESH_VERSIONS, TABLE_ERRORS, write_table
from wiki_build.store.backups import write_copy
from wiki_build.store.ledger import Ledger, generation_key, open_ledger
from wiki_build.store.lock import mining_lock, writer_lock
from wiki_build.store.records import Generation
from wiki_build.tools.restoring import REPLACED

# Drops old runs, or with True only counts them.
RunPruner = Callable[[Project, Ledger, bool], int]
_HOUR = 3600
_REPLACED_HOURS = 30 * 24


class Collected(Struct):
    dry_run: bool
    # How many of each were dropped.
    vectors: int = 0
    search_versions: int = 0
    runs: int = 0
    files: int = 0
    conversions: int = 0
    # Of `.wiki/`. A dry run cannot tell the second.
    bytes_before: int = 0
    bytes_after: int | None = None
    warnings: list[str] = []


def collect_garbage(project: Project, prune_runs: RunPruner, *, dry_run: bool) -> Collected:
    with open_ledger(project.ledger_file) as ledger:
        Published(project, ledger)  # Raises if nothing has been built.
    with (
        mining_lock(project.state),
        writer_lock(project.state),
        open_ledger(project.ledger_file, write=True) as ledger,
    ):
        done = Collected(dry_run, bytes_before=_size_of(project.state))
        # A damaged ledger is no guide to what is unused.
        ledger.examine()
        survey = take_survey(project, ledger, Request())
        is_built = is_current(project, survey)
        # What needs no room comes first, for the disk may be full.
        files = list(_stray_files(project))
        done.files = len(files)
        for file in [] if dry_run else files:
            file.unlink(missing_ok=True)
        digests = {*survey.scan.documents.values()}
        digests |= {source.digest for source in ledger.sources.all().values() if not source.removed}
        done.conversions = drop_conversions_except(project, digests, dry_run)
        if survey.search_files == survey.published.search_files:
            done.search_versions = _prune_search(project, ledger, dry_run=dry_run)
        done.runs = prune_runs(project, ledger, dry_run)
        if is_built:
            done.vectors = _prune_vectors(Published(project, ledger), dry_run=dry_run)
        else:
            done.warnings.append(
                "All vectors were kept, since a build that is pending may need them. Run "
                "`wiki build` first."
            )
        if not dry_run:
            ledger.compact()
            write_copy(ledger, project.backup_file)
            done.bytes_after = _size_of(project.state)
    return done


def _prune_vectors(published: Published, *, dry_run: bool) -> int:
    ledger = published.ledger
    unused = set(ledger.vectors.keys()).difference(_vectors_in_use(published))
    if not dry_run:
        with ledger.transaction():
            ledger.vectors.delete(unused)
    return len(unused)


def _vectors_in_use(published: Published) -> Iterator[str]:
    ledger, model = published.ledger, published.generation.model
    for page in published.pages:
        texts = list(published.value(wording_of, page).model_input)
        if lessons_of.key(page) in ledger.traces:
            texts += [alias.text for alias in published.value(lessons_of, page).aliases]
        yield from (vector_key(model, text) for text in texts)
    # Mining compares each new chat with the earlier ones, under one of these models.
    cues = [cue for chat in ledger.chats.all().values() for t in chat.topics for cue in t.cues]
    for each in {model, ENGLISH_MODEL, MULTILINGUAL_MODEL}:
        yield from (vector_key(each, cue) for cue in cues)


def _prune_search(project: Project, ledger: Ledger, *, dry_run: bool) -> int:
    """A kill in here leaves files that the generation does not name, which a build repairs."""
    published, cache = ledger.published(), project.search_folder
    dropped = sum(folder.name != published.search_table for folder in cache.glob("*"))
    # A table that builds have changed keeps each of its earlier versions.
    has_versions = published.search_version > MOST_FRESH_VERSIONS or bool(published.search_recent)
    if dry_run or not (dropped or has_versions):
        return dropped + has_versions

    def keep_only(now: Generation) -> None:
        for folder in cache.glob("*"):
            if folder.name != now.search_table:
                shutil.rmtree(folder, ignore_errors=True)
        now = replace(now, search_files=folder_fingerprint(cache))
        with ledger.transaction():
            ledger.generations.put({generation_key(now.number): now})

    keep_only(published)
    if has_versions:
        name = f"{published.number}-collected"
        # With no room for a copy, the table stays as it is.
        with suppress(WikiError, *TABLE_ERRORS):
            version = write_table(cache / name, Published(project, ledger).table.rows())
            published = replace(
                published, search_table=name, search_version=version, search_recent=()
            )
            dropped += 1
        keep_only(published)
    return dropped


def _stray_files(project: Project) -> Iterator[Path]:
    """Some commands write without the writer's lock, so a new temporary file may be in use."""
    for folder in (project.wiki, project.root / "notes", project.state):
        yield from _older(folder.rglob(".*wiki-build*.tmp*"), hours=1)
    yield from _older(project.state.glob(f"{project.health_report.stem}.*.tmp"), hours=1)
    yield from _older(project.backup_file.parent.glob(f"{REPLACED}*.db"), _REPLACED_HOURS)


def _older(files: Iterator[Path], hours: int) -> Iterator[Path]:
    for file in files:
        with suppress(FileNotFoundError):
            if file.is_file() and time.time() - file.stat().st_mtime > hours * _HOUR:
                yield file


def _size_of(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total
