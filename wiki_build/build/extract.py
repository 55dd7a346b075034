"""Stage 1: from files to documents."""

import dataclasses
import posixpath
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from wiki_build.build.focus import focus_on_sources
from wiki_build.build.stamping import only_restamped, plan_stamps
from wiki_build.build.state import Build
from wiki_build.build.targets import DOCUMENT, PAGE_KINDS, SOURCE_KINDS
from wiki_build.build.workers import Workers
from wiki_build.documents.model import ALONE, Document, Surroundings
from wiki_build.documents.site_values import holds_site_values, site_values
from wiki_build.errors import UsageError
from wiki_build.hashing import code_version, digest_bytes, digest_value
from wiki_build.ledger.records import Problem, SourceRecord
from wiki_build.project import WIKI_FOLDER
from wiki_build.readers.interface import StoppedError, UnreadableError
from wiki_build.readers.isolation import on_all_cores
from wiki_build.readers.keeping import Convert, load_source
from wiki_build.readers.loading import Loaded, load_text, parse_text
from wiki_build.settings import ReadingSettings
from wiki_build.sources.formats import format_of, is_converted, syntax_of
from wiki_build.sources.marker import without_marker
from wiki_build.sources.private import private_marks, shown_keys
from wiki_build.sources.scan import is_within, read_source, unreadable
from wiki_build.sources.stamp import stamp_in, stamped, without_stamp
from wiki_build.sources.tracking import changes_between, track_sources

_FORCED = "a rebuild was forced"
# By hash, why each such file stopped its reader in this process.
_STOPPED: dict[str, str] = {}


class Reading(NamedTuple):
    source: str
    text: str
    syntax: str
    limits: ReadingSettings
    around: Surroundings = ALONE


class _Read(NamedTuple):
    digest: str
    # Empty for a converted file, which takes no stamp.
    data: bytes
    loaded: Loaded


def plan_readings(build: Build, workers: Workers | None = None) -> list[Reading]:
    """Settle which sources there are, and list those that must be read."""
    build.progress.stage("Looking for changes")
    _track(build, workers or Workers())
    if build.settings.stamp:
        plan_stamps(build)
    _apply_request(build)
    build.in_scope.update(build.request.asks_about)
    build.changes = changes_between(build.sources_before, build.sources)
    if build.settings.stamp:
        restamped = only_restamped(build)
        build.changes.changed = [path for path in build.changes.changed if path not in restamped]
    build.paths |= {source: record.path for source, record in build.sources.items()}
    _retry_failed_readings(build)
    focus_on_sources(build)
    site, readings = site_files(build), []
    for source, record in build.live_sources.items():
        if source in build.touched:
            around = surroundings(build, source, site)
            if build.rebuilder.is_stale(DOCUMENT, source, _inputs(build, record, around)):
                text, syntax = unmarked_text(build, source), syntax_of(record.path)
                readings.append(Reading(source, text, syntax, build.settings.reading, around))
    build.progress.stage("Reading sources", len(readings))
    return readings


def _retry_failed_readings(build: Build) -> None:
    """A reader may have been stopped only because the machine was busy."""
    failed = {problem.path for problem in build.survey.published.failed}
    for source, record in build.live_sources.items():
        if record.path in failed and build.request.occasion != "save":
            document = build.rebuilder.published(DOCUMENT, source)
            if document and document.failure:
                build.rebuilder.demand(DOCUMENT.key(source), "it could not be read before")
                build.touched.add(source)


def unmarked_text(build: Build, source: str) -> str:
    """What pages are made from: its text with the gate's marker blanked."""
    syntax = syntax_of(build.sources[source].path)
    return without_marker(build.text_of(source), build.settings.gate.marker, syntax)


def site_files(build: Build) -> dict[str, str]:
    """The sources that may give a site's pages their variables, by path."""
    return {r.path: source for source, r in build.live_sources.items() if holds_site_values(r.path)}


def surroundings(build: Build, source: str, site: Mapping[str, str]) -> Surroundings:
    path = build.sources[source].path
    keys = shown_keys(build.settings, path, build.survey.scan.is_in_vault(path))
    if not site or format_of(path) != "markdown":
        return Surroundings(keys)

    def text_of(file: str) -> str | None:
        return build.text_of(site[file]) if file in site else None

    return Surroundings(keys, site_values(path, build.text_of(source), text_of))


def read_shard(
    readings: Iterable[Reading], on_each: Callable[[], None] = lambda: None
) -> dict[str, Document]:
    documents = {}
    for reading in readings:
        documents[reading.source] = parse_text(
            reading.text, reading.syntax, reading.limits, reading.around
        )
        on_each()
    return documents


def accept_documents(build: Build, documents: Mapping[str, Document]) -> None:
    site = site_files(build)
    for source, document in documents.items():
        inputs = _inputs(build, build.sources[source], surroundings(build, source, site))
        build.rebuilder.put(DOCUMENT, source, inputs, document)


def _inputs(build: Build, record: SourceRecord, around: Surroundings) -> dict[str, str]:
    read = [format_of(record.path), record.digest, record.reader, around]
    inputs = {f"source:{record.id}": digest_value(read)}
    return inputs | build.setting("gate") if build.settings.gate.marker else inputs


def _track(build: Build, workers: Workers) -> None:
    scan = build.survey.scan
    known = {r.path: r.digest for r in build.sources_before.values() if not r.removed}
    current = {r.path for r in build.sources_before.values() if _is_read_as_now(build, r)}
    stale = [
        p for p, digest in scan.documents.items() if known.get(p) != digest or p not in current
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
            build.failed.append(Problem(path, str(error)))
        except OSError as error:
            build.failed.append(unreadable(path, error))
            scan.documents[path] = ""  # So that the next build does not take it as seen.
    for path, digest in known.items():
        is_unread = path not in present and not scan.is_private(path)
        if is_unread and any(is_within(path, problem.path) for problem in build.failed):
            present[path] = digest

    def ingest_date(path: str) -> str:
        stamp = stamp_in(loaded[path].text) if format_of(path) == "markdown" else None
        return stamp or build.recovered.ingested.get(path, build.today)

    build.sources = track_sources(
        build.sources_before,
        present,
        ingest_date,
        # Two short notes would be alike for their stamps alone.
        old_text=lambda source: without_stamp(build.ledger.texts.get(source) or ""),
        new_text=lambda path: without_stamp(loaded[path].text),
    )
    for source, record in build.live_sources.items():
        if found := loaded.get(record.path):
            before = build.sources_before.get(source)
            is_same_file = before and before.digest == scan.documents[record.path]
            if is_same_file and is_converted(record.path) and found.text != build.text_of(source):
                build.reconverted.add(source)
            build.new_texts[source] = found.text
            build.sources[source] = replace(
                record,
                digest=scan.documents[record.path],
                reader=_reader(build, record.path),
                warnings=found.warnings,
                why_empty=found.why_empty,
                figures=tuple(sorted(found.figures)),
            )


def _is_read_as_now(build: Build, record: SourceRecord) -> bool:
    is_same = record.reader == _reader(build, record.path)
    is_trusted = build.trusts_traces and not _is_forced(build, record.path)
    return not record.removed and is_same and is_trusted


def _is_forced(build: Build, path: str) -> bool:
    if not (build.request.force and is_converted(path)):
        return False
    named = [build.project.relative(name) for name in build.request.targets]
    return not named or any(is_within(path, name) for name in named)


def _reader(build: Build, path: str) -> str:
    """All that decides a file's text besides its bytes."""
    in_vault = ["vault"] * build.survey.scan.is_in_vault(path)
    libraries = build.survey.libraries.get(format_of(path) or "", "").split()
    include = sorted(build.settings.reading.include)
    return " ".join([code_version(), *libraries, *include, *in_vault])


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


def _apply_request(build: Build) -> None:
    """With named targets, all other sources stay as the last build read them."""
    if not (build.request.targets or build.request.leave_changes):
        build.in_scope = set(build.sources)
        if build.request.force:
            build.rebuilder.demand_all(_FORCED)
        return
    named = [_look_up(build, name) for name in build.request.targets]
    build.in_scope = {source for found, _ in named for source in found}
    # The writer may have questions left on the others.
    build.is_partial = build.writer is not None
    for source in build.sources.keys() - build.in_scope:
        before = build.sources_before.get(source)
        if build.sources[source] != before:
            build.is_partial = True
            build.new_texts.pop(source, None)
            build.deferred.add(path := build.sources.pop(source).path)
            build.stamps.pop(path, None)
            build.sources |= {source: before} if before else {}
    if build.request.force:
        for found, pages in named:
            keys = [kind.key(source) for source in found for kind in SOURCE_KINDS]
            for key in keys + [kind.key(page) for page in pages for kind in PAGE_KINDS]:
                build.rebuilder.demand(key, _FORCED)


def _look_up(build: Build, name: str) -> tuple[set[str], set[str]]:
    """The ids of the sources and of the pages that a name on the command line stands for."""
    path = build.project.relative(name)
    known = (*build.sources.values(), *build.sources_before.values())
    if sources := {record.id for record in known if is_within(record.path, path)}:
        return sources, {
            p.id for p in build.pages_before.values() if sources.intersection(p.sources)
        }
    for page in build.pages_before.values():
        if path in (page.path, posixpath.join(WIKI_FOLDER, page.path)):
            return set(page.sources), {page.id}
    is_waiting = any(is_within(waiting, path) for waiting in build.survey.scan.waiting)
    is_failed = any(is_within(path, problem.path) for problem in build.failed)
    if is_waiting or is_failed or build.survey.scan.is_private(path):
        return set(), set()
    raise UsageError(
        f"{name} is neither a source nor a page. Give a path from the project's root, such as "
        "raw/notes.md, or a page's path, such as concepts/notes.md."
    )
