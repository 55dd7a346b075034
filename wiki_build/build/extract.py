"""Settling which sources there are, and reading those that have changed."""

import dataclasses
import posixpath
from collections.abc import Callable
from functools import cache, partial
from itertools import product
from typing import NamedTuple

from msgspec.structs import replace

from wiki_build.build.draft import Sources
from wiki_build.build.rules import inputs
from wiki_build.build.rules.reading import document_of
from wiki_build.build.stamping import only_restamped, plan_stamps
from wiki_build.build.state import Build
from wiki_build.build.workers import Workers
from wiki_build.documents.site_values import holds_site_values
from wiki_build.errors import UsageError
from wiki_build.hashing import digest_bytes, module_version
from wiki_build.ledger.records import Problem
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.recovery import missing_ledger
from wiki_build.readers.interface import StoppedError, UnreadableError
from wiki_build.readers.isolation import on_all_cores
from wiki_build.readers.keeping import Convert, converting_version, load_source
from wiki_build.readers.loading import Loaded, load_text
from wiki_build.sources.formats import format_of, is_converted
from wiki_build.sources.private import private_marks
from wiki_build.sources.scan import is_within, read_source, unreadable
from wiki_build.sources.stamp import stamp_in, stamped, without_stamp
from wiki_build.sources.tracking import changes_between, track_sources

_READING = "wiki_build.readers.loading"
_FORCED = "a rebuild was forced"
# By hash, why each such file stopped its reader in this process.
_STOPPED: dict[str, str] = {}


class _Read(NamedTuple):
    digest: str
    # Empty for a converted file, which takes no stamp.
    data: bytes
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
    db.provide(
        inputs.CONVERTED, converted := {s: True for p, s in others.items() if is_converted(p)}
    )
    db.provide(inputs.SCANNED, scan.documents if converted else {})
    _retry_failed_readings(build, sources)
    return sources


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
    gone = {r.digest: r.ingested for r in build.sources_before.values() if r.removed}
    latest = max(gone.values(), default="") if build.settings.stamp else ""
    for path, digest in scan.documents.items():
        try:
            if path in outcomes:
                digest, data, loaded[path] = outcomes[path]()
                if latest and data and path not in known:
                    # An interrupted build knew it, and stored its replies, as if it were stamped.
                    as_stamped = digest_bytes(stamped(data, latest) or data)
                    digest = as_stamped if as_stamped in gone else digest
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
    return _Read(digest, b"" if is_converted(path) else data, loaded)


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
