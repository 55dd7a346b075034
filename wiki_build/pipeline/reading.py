"""Settling which sources there are, reading those that have changed, and stamping them."""

import contextlib
import dataclasses
import os
import posixpath
import shlex
import shutil
from collections.abc import Callable
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from wiki_build.errors import UsageError
from wiki_build.files import move_over
from wiki_build.hashing import digest_bytes, module_version
from wiki_build.ingest.converters.cache import Convert, converting_version, load_source
from wiki_build.ingest.converters.interface import StoppedError, UnreadableError
from wiki_build.ingest.converters.isolation import on_all_cores
from wiki_build.ingest.converters.loading import Loaded, load_text
from wiki_build.ingest.formats import format_of, is_converted
from wiki_build.ingest.parsing.templates import holds_site_values
from wiki_build.ingest.private import private_marks
from wiki_build.ingest.scan import is_within, read_source, unreadable
from wiki_build.ingest.stamp import UnstampableError, stamp_in, stamp_or_refuse, without_stamp
from wiki_build.ingest.tracking import changes_between, track_sources
from wiki_build.pages.rendering.disk import TEMPORARY_NAME
from wiki_build.pipeline.draft import Sources
from wiki_build.pipeline.recovery import missing_ledger
from wiki_build.pipeline.rules import inputs
from wiki_build.pipeline.rules.reading import document_of
from wiki_build.pipeline.state import Build
from wiki_build.pipeline.workers import Workers
from wiki_build.project import WIKI_FOLDER
from wiki_build.store.records import Problem, SourceRecord, Unpublished

_READING = "wiki_build.ingest.converters.loading"
_FORCED = "a rebuild was forced"
# By hash, why each such file stopped its reader in this process.
_STOPPED: dict[str, str] = {}


# The stamp in the sources. A build reads each as if it had its stamp, and writes that last.
#
# So pages cite the lines as they will be, and the stamp is no change for the next build.


def plan_stamps(build: Build, sources: Sources) -> None:
    """Give each source the text and the hash that it will have. No file is touched."""
    dates: dict[str, str] = {}
    live = [record for record in sources.records.values() if not record.removed]
    for record in sorted(live, key=lambda record: record.ingested):
        is_read = not any(is_within(record.path, problem.path) for problem in sources.failed)
        if is_read and format_of(record.path) == "markdown":
            # A link and its target are one file, which can hold only one date.
            date = dates.setdefault(str(_file(build, record.path)), record.ingested)
            sources.records[record.id] = replace(record, ingested=date)
            _plan_stamp(build, sources, sources.records[record.id])


def only_restamped(sources: Sources) -> set[str]:
    """The paths of the sources that differ from the last build's in nothing but the stamp."""
    return {
        sources.records[source].path
        for source, text in sources.new_texts.items()
        for old in [sources.ledger.texts.get(source) or ""]
        if old != text and without_stamp(old) == without_stamp(text)
    }


def write_stamps(build: Build, sources: Sources) -> list[Problem]:
    """Returns the failures."""
    waiting = {build.path_of(source) for source in sources.unstarted}
    seen, failed = build.survey.scan.documents, []
    for path, (before, after) in sources.stamps.items():
        if path in waiting:
            continue
        # Unless it ends up as the pages cite it, the next build must look at it again.
        seen[path] = ""
        try:
            if _swap(_file(build, path), before, after):
                seen[path] = digest_bytes(after)
        except FileNotFoundError:
            continue  # It has just been moved or deleted.
        except OSError as error:
            reason = (
                f"could not be stamped: {error.strerror or error}. Until it is, citations of it "
                "are a few lines off. Put that right and build again."
            )
            failed.append(Problem(path, reason))
    return failed


def _plan_stamp(build: Build, sources: Sources, record: SourceRecord) -> None:
    text = sources.text_of(record.id)
    if not text.strip() or stamp_in(text) == record.ingested:
        return
    try:
        before = read_source(build.project, record.path)
        if digest_bytes(before) == record.digest:
            after = stamp_or_refuse(before, record.ingested)
            _check_replaceable(build, record.path)
            sources.stamps[record.path] = before, after
            limits, in_vault = build.settings.reading, build.survey.scan.is_in_vault(record.path)
            sources.new_texts[record.id] = load_text(record.path, after, limits, in_vault).text
            sources.records[record.id] = replace(record, digest=digest_bytes(after))
            return
    except UnstampableError as error:
        sources.warnings.append(Problem(record.path, f"is stamped in the ledger only: {error}"))
        return
    except OSError:
        pass
    # It has changed since it was read a moment ago, which is for the next build.
    build.survey.scan.documents[record.path] = ""


def _check_replaceable(build: Build, path: str) -> None:
    file = _file(build, path)
    status = file.stat()
    # Neither fix changes the file's bytes, so a plain build would see nothing to do.
    then = f"and run `{shlex.join(['wiki', 'build', path])}`."
    if not (status.st_mode & 0o222 and os.access(file, os.W_OK)):
        raise UnstampableError(f"it is read-only. Make it writable, {then}")
    if not os.access(file.parent, os.W_OK):
        raise UnstampableError(f"its folder is read-only. Make that writable, {then}")
    if status.st_nlink > 1:
        raise UnstampableError(f"that would break a hard link. Make it a symbolic one, {then}")


def _file(build: Build, path: str) -> Path:
    """A link stays a link: what it leads to is stamped."""
    return Path(os.path.realpath(build.project.root / path))


def _swap(file: Path, before: bytes, after: bytes) -> bool:
    """Replace it in one step, unless someone has saved it since. True if it then holds `after`."""
    temporary, status = file.with_name(TEMPORARY_NAME), file.stat()
    temporary.unlink(missing_ok=True)
    try:
        with temporary.open("xb") as stream:
            # Owner and mode come first, so that a private text is never open to others.
            if hasattr(os, "chown"):
                with contextlib.suppress(PermissionError):
                    os.chown(temporary, status.st_uid, status.st_gid)
            shutil.copystat(file, temporary)
            stream.write(after)
            stream.flush()
            os.fsync(stream.fileno())
        if (now := file.read_bytes()) == before:
            move_over(temporary, file)
        return now in (before, after)
    finally:
        temporary.unlink(missing_ok=True)


# Reading the sources.


class _Read(NamedTuple):
    digest: str
    loaded: Loaded


def read_sources(build: Build, workers: Workers) -> Sources:
    build.progress.stage("Looking for changes")
    db, scan = build.db, build.survey.scan
    warnings = missing_ledger(build.project, build.ledger, build.recovered)
    sources = Sources(
        build.ledger, failed=[*scan.unreachable], skipped=[*scan.skipped], warnings=warnings
    )
    _track(build, sources, workers)
    if build.settings.stamp:
        plan_stamps(build, sources)
    _apply_request(build, sources)
    sources.in_scope.update(build.request.asks_about)
    changes = sources.changes = changes_between(build.sources_before, sources.records)
    if build.settings.stamp:
        restamped = only_restamped(sources)
        changes.changed = [path for path in changes.changed if path not in restamped]

    db.provide(inputs.SOURCES, sources.live)
    db.provide(inputs.CONTENTS, sources.live)
    db.provide(inputs.TEXTS, {"": sources.text_of})
    # Markdown is neither of these, and asking about each path takes a while.
    others = {r.path: source for source, r in sources.live.items() if not r.path.endswith(".md")}
    db.provide(inputs.SITE, {path: s for path, s in others.items() if holds_site_values(path)})
    converted = {source: True for path, source in others.items() if is_converted(path)}
    db.provide(inputs.CONVERTED, converted)
    db.provide(inputs.SCANNED, scan.documents if converted else {})
    _retry_failed_readings(build, sources)
    return sources


def unpublished_records(build: Build, sources: Sources) -> dict[str, SourceRecord]:
    """For the ledger to keep with the first reply about each source that is new or changed."""
    records = {}
    for source, text in sources.new_texts.items():
        now, before = sources.records[source], build.sources_before.get(source)
        if before is None or before.removed or before.digest != now.digest:
            # As it is on the disk, since the stamp is written last.
            digest = build.survey.scan.documents[now.path]
            read = Unpublished(now.path, digest, without_stamp(text))
            records[source] = replace(before or replace(now, removed=True), unpublished=read)
    return records


def _retry_failed_readings(build: Build, sources: Sources) -> None:
    """A reader may have been stopped only because the machine was busy."""
    failed = {problem.path for problem in build.survey.published.failed}
    for source, record in sources.live.items() if failed else ():
        if record.path in failed and build.request.occasion != "save":
            document = build.db.published(document_of, source)
            if document and document.failure:
                build.db.demand(document_of, source, "it could not be read before")


def _track(build: Build, sources: Sources, workers: Workers) -> None:
    scan, readers = build.survey.scan, cache(partial(_reader, build))
    known = {r.path: r for r in build.sources_before.values() if not r.removed}

    def reader(path: str) -> str:
        return readers(format_of(path) or "", bool(scan.vaults) and scan.is_in_vault(path))

    stale = [
        path
        for path, digest in scan.documents.items()
        if not (record := known.get(path))
        or (record.digest, record.reader) != (digest, reader(path))
        or not build.is_trusting
        or _is_forced(build, path)
    ]
    outcomes = _read_all(build, stale, workers)
    loaded: dict[str, Loaded] = {}
    present = {}
    for path, digest in scan.documents.items():
        try:
            if path in outcomes:
                digest, loaded[path] = outcomes[path]()
            present[path] = digest
        except UnreadableError as error:
            sources.failed.append(Problem(path, str(error)))
        except OSError as error:
            sources.failed.append(unreadable(path, error))
            scan.documents[path] = ""  # So that the next build does not take it as seen.
    for path in known.keys() - present.keys():
        if not scan.is_private(path) and any(is_within(path, p.path) for p in sources.failed):
            present[path] = known[path].digest

    def ingest_date(path: str) -> str:
        stamp = stamp_in(loaded[path].text) if format_of(path) == "markdown" else None
        return stamp or build.recovered.ingested.get(path, build.today)

    sources.records = track_sources(
        build.sources_before,
        present,
        ingest_date,
        # Two short notes would be alike for their stamps alone.
        old_text=lambda source: without_stamp(build.ledger.texts.get(source) or ""),
        new_text=lambda path: without_stamp(loaded[path].text),
    )
    for source, record in sources.records.items():
        if not record.removed and (found := loaded.get(record.path)):
            before = build.sources_before.get(source)
            is_same_file = before and before.digest == scan.documents[record.path]
            if is_same_file and is_converted(record.path) and found.text != sources.text_of(source):
                sources.reconverted.add(source)
            sources.new_texts[source] = found.text
            sources.records[source] = replace(
                record,
                digest=scan.documents[record.path],
                reader=reader(record.path),
                warnings=found.warnings,
                why_empty=found.why_empty,
                figures=tuple(sorted(found.figures)),
            )


def _is_forced(build: Build, path: str) -> bool:
    if not (build.request.force and is_converted(path)):
        return False
    named = [build.project.relative(name) for name in build.request.targets]
    return not named or any(is_within(path, name) for name in named)


def _reader(build: Build, source_format: str, is_in_vault: bool) -> str:
    """All that decides a file's text besides its bytes."""
    libraries = build.survey.libraries.get(source_format, "").split()
    code = converting_version() if libraries else module_version(_READING)
    return " ".join(
        [code, *libraries, *sorted(build.settings.reading.include), *["vault"] * is_in_vault]
    )


def _read_all(build: Build, paths: list[str], workers: Workers) -> dict[str, Callable[[], _Read]]:
    """For each, what gives the result or raises the error. Only converting is worth doing ahead."""
    outcomes: dict[str, Callable[[], _Read]] = {path: partial(_read, build, path) for path in paths}
    if to_convert := list(filter(is_converted, paths)):
        build.progress.stage("Converting files", len(to_convert))
        convert, at_once = workers.converting(build.project.root / path for path in to_convert)
        read = partial(_read, build, convert=convert)
        for path, future in on_all_cores(read, to_convert, at_once):
            outcomes[path] = future.result
            build.progress.advance()
    return outcomes


def _read(build: Build, path: str, convert: Convert = load_text) -> _Read:
    scan, data = build.survey.scan, read_source(build.project, path)
    digest = digest_bytes(data)
    if digest != scan.documents[path] and private_marks(data, format_of(path)):
        raise OSError(0, "it was saved as private while the build ran")
    # It may have been saved again since the scan; what was read is what counts.
    scan.documents[path] = digest
    # A file that has stopped its reader must not hold up each save of another.
    if build.request.occasion == "save" and digest in _STOPPED:
        raise StoppedError(_STOPPED[digest])
    try:
        in_vault, again = scan.is_in_vault(path), _is_forced(build, path)
        loaded = load_source(build.project, path, data, in_vault, again=again, convert=convert)
    except StoppedError as error:
        _STOPPED[digest] = str(error)
        raise
    # The pictures of all files together may not fit in memory.
    loaded = dataclasses.replace(loaded, figures=dict.fromkeys(loaded.figures, b""))
    return _Read(digest, loaded)


def _apply_request(build: Build, sources: Sources) -> None:
    """With named targets, all other sources stay as the last build read them."""
    if not (build.request.targets or build.request.leave_changes):
        sources.in_scope = set(sources.records)
        if build.request.force:
            build.db.demand_all(_FORCED)
        return
    named = [_look_up(build, sources, name) for name in build.request.targets]
    sources.in_scope = {source for found, _ in named for source in found}
    # The writer may have questions left on the others.
    sources.is_partial = build.writer is not None
    for source in sources.records.keys() - sources.in_scope:
        before = build.sources_before.get(source)
        if sources.records[source] != before:
            sources.is_partial = True
            sources.new_texts.pop(source, None)
            sources.deferred.add(path := sources.records.pop(source).path)
            sources.stamps.pop(path, None)
            sources.records |= {source: before} if before else {}
    if build.request.force:
        for found, pages in named:
            for item, rule in product((*found, *pages), inputs.RULES.rules.values()):
                build.db.demand(rule, item, _FORCED)


def _look_up(build: Build, sources: Sources, name: str) -> tuple[set[str], set[str]]:
    """The ids of the sources and of the pages that a name on the command line stands for."""
    path = build.project.relative(name)
    known = (*sources.records.values(), *build.sources_before.values())
    if named := {record.id for record in known if is_within(record.path, path)}:
        return named, {p.id for p in build.pages_before.values() if named.intersection(p.sources)}
    for page in build.pages_before.values():
        if path in (page.path, posixpath.join(WIKI_FOLDER, page.path)):
            return set(page.sources), {page.id}
    is_waiting = any(is_within(waiting, path) for waiting in build.survey.scan.waiting)
    is_failed = any(is_within(path, problem.path) for problem in sources.failed)
    if is_waiting or is_failed or build.survey.scan.is_private(path):
        return set(), set()
    raise UsageError(
        f"{name} is neither a source nor a page. Give a path from the project's root, such as "
        "raw/notes.md, or a page's path, such as concepts/notes.md."
    )
