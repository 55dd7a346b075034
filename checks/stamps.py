"""Check 7: each source is as it was built, and has its stamp if the settings ask for one."""

import os
from collections.abc import Collection, Iterable, Iterator
from itertools import zip_longest

from checks.evidence import OnDisk, Staged, Written
from checks.suite import REBUILD, Fact, equal, present
from wiki_build.hashing import digest_bytes
from wiki_build.ingest.decode import NotTextError, codec_of, decode
from wiki_build.ingest.formats import format_of, is_converted
from wiki_build.ingest.paths import copy_path, is_saved_note
from wiki_build.ingest.scan import is_within, read_source
from wiki_build.ingest.stamp import stamp_in, stamped, without_stamp
from wiki_build.pages.rendering.disk import LOG, SCHEMA, SOURCES_JSON
from wiki_build.pages.rendering.linking import render_copy
from wiki_build.pipeline.manifest import row_of
from wiki_build.project import STAMP_KEY, Project
from wiki_build.store.records import Failure

_NOT_INGESTED = "no build has ingested it."
_CHANGED = "it has changed since it was ingested."


def on_disk(disk: OnDisk) -> Iterator[Fact]:
    scan, cited = disk.survey.scan, {source for page in disk.pages for source in page.sources}
    for problem in scan.unreachable:
        yield present(False, Failure(problem.path, 1, problem.reason, "Then run `wiki build`."))
    yield from _ledger_facts(disk) if disk.has_ledger else _clone_facts(disk)
    yield from _copy_facts(disk, filter(is_converted, cited))
    for path in filter(scan.is_private, cited):
        yield present(False, Failure(path, 1, "it is private or ignored, and has pages.", REBUILD))
    for path, date in disk.ingested.items() if disk.settings.stamp else ():
        if path in scan.documents:
            yield from _stamp_facts(disk.project, path, disk.source_text(path) or "", date)


def _copy_facts(disk: OnDisk, converted: Iterable[str]) -> Iterator[Fact]:
    """Citations lead to a converted source's copy, which must say what the source says."""
    for source in converted:
        path, text = copy_path(source), disk.source_text(source)
        if text and (found := disk.wiki_text(path)) is not None:
            wanted = render_copy(source, text, disk.survey.scan.documents)
            reason = f"it is not what {source} says."
            fix = "Delete it, and run `wiki build`."
            yield present(found == wanted, Failure(path, _first_change(found, wanted), reason, fix))


def _ledger_facts(disk: OnDisk) -> Iterator[Fact]:
    scan = disk.survey.scan
    failed = {problem.path: problem.reason for problem in disk.survey.published.failed}
    for path, digest in scan.documents.items():
        record, line, reason = disk.sources.get(path), 1, _NOT_INGESTED
        if record and record.digest != digest:
            old, new = disk.built_source_text(path) or "", disk.text_on_disk(path)
            if new is not None and _says_the_same(disk, path, old, new):
                continue
            line, reason = _first_change(old, old if new is None else new), _CHANGED
        failure = Failure(path, line, reason, f"It {failed[path]}" if path in failed else REBUILD)
        yield equal(record and record.digest, digest, failure)
    yield from _gone_facts(disk, disk.sources.keys())


def _says_the_same(disk: OnDisk, path: str, old: str, new: str) -> bool:
    # The front matter of a saved note is a record, which pages are made from too.
    if old == new or is_saved_note(path):
        return old == new
    return _hash(disk, path, old) == _hash(disk, path, new)


def _hash(disk: OnDisk, path: str, text: str) -> str:
    return row_of(path, disk.document(path, text)).hash


def _gone_facts(disk: OnDisk, built: Collection[str]) -> Iterator[Fact]:
    scan = disk.survey.scan
    accounted = [*(problem.path for problem in (*scan.skipped, *scan.unreachable)), *scan.private]
    for path in set(built) - scan.documents.keys():
        fix = "Restore it, or run `wiki build`."
        failure = Failure(path, 1, "it was ingested, and is gone.", fix)
        yield present(any(is_within(path, other) for other in accounted), failure)
    for path in scan.waiting.keys() & built:
        yield present(False, Failure(path, 1, "it was ingested, and is switched off.", REBUILD))


def _clone_facts(disk: OnDisk) -> Iterator[Fact]:
    if SOURCES_JSON not in disk.wiki_files:
        # An earlier release wrote none, and so its description of the wiki names none.
        is_due = SOURCES_JSON in (disk.wiki_text(SCHEMA) or "")
        yield present(not is_due, Failure(SOURCES_JSON, 1, "it is missing.", REBUILD))
        yield from _log_facts(disk)
        return
    built = {row.path: row.hash for row in disk.manifest if not row.lost}
    for path in disk.survey.scan.documents:
        if (text := disk.source_text(path)) is None:
            fix = "`wiki plan` says why, and what to do."
            yield present(False, Failure(path, 1, "it cannot be read.", fix))
        else:
            failure = Failure(path, 1, _CHANGED if path in built else _NOT_INGESTED, REBUILD)
            yield equal(built.get(path, ""), _hash(disk, path, text), failure)
    yield from _gone_facts(disk, built)


def _log_facts(disk: OnDisk) -> Iterator[Fact]:
    # A log that is gone is for check 9 to report.
    for path in disk.survey.scan.documents if LOG in disk.wiki_files else ():
        is_named = " ".join(path.splitlines()) in disk.logged_dates
        yield present(is_named, Failure(path, 1, "the log does not name it.", REBUILD))


def staged(evidence: Staged) -> Iterator[Fact]:
    build, sources = evidence.draft.build, evidence.draft.sources
    records = {record.path: record for record in sources.live.values()}
    for path, digest in build.survey.scan.documents.items():
        record = records.get(path)
        if record and record.id not in sources.new_texts and record.digest == digest:
            continue
        is_left = path in sources.deferred
        # It has no hash if it was saved again while the build read it.
        if is_left or not digest or any(is_within(path, each.path) for each in sources.failed):
            continue
        yield present(record is not None, Failure(path, 1, _NOT_INGESTED, REBUILD))
        if record is None:
            continue
        if stamp := sources.stamps.get(path):
            yield _intact_fact(path, *stamp)
            digest = digest_bytes(stamp[1])
        failure = Failure(path, 1, "the ledger would have another hash than the file.", REBUILD)
        yield equal(record.digest, digest, failure)
        # The others have their stamps from an earlier build, or cannot take one.
        if build.settings.stamp and record.id in sources.new_texts:
            text = _text(stamp[1]) if stamp else sources.text_of(record.id)
            yield from _stamp_facts(build.project, path, text, record.ingested)


def written(evidence: Written) -> Iterator[Fact]:
    build, sources = evidence.draft.build, evidence.draft.sources
    waiting = {build.path_of(source) for source in sources.unstarted}
    for path, (before, after) in sources.stamps.items():
        data = _bytes(build.project, path)
        # One that was saved or moved meanwhile was rightly left alone.
        is_left = data != before and not build.survey.scan.documents.get(path)
        if path not in waiting and data is not None and not is_left:
            line = _first_change(_text(data), _text(after))
            fault = "was not written" if data == before else "changed more than its own line"
            failure = Failure(path, line, f"the stamp {fault}.", REBUILD)
            yield equal(digest_bytes(data), digest_bytes(after), failure)


def _intact_fact(path: str, before: bytes, after: bytes) -> Fact:
    # With their own line ends, which must stay too.
    old, new = (without_stamp(data.decode(codec_of(before), "replace")) for data in (before, after))
    fix = "Set `stamp = false` in wiki.toml, and report it as a fault of wiki-build."
    reason = "stamping would change more than the stamp."
    return present(old == new, Failure(path, _first_change(old, new), reason, fix))


def _stamp_facts(project: Project, path: str, text: str, date: str) -> Iterator[Fact]:
    if format_of(path) != "markdown":
        return
    found = stamp_in(text)
    if found == date or _can_be_stamped(project, path, date):
        line = text.count("\n", 0, text.find(STAMP_KEY)) + 1 if found else 1
        fault = f"its stamp says {found}" if found else "has no stamp"
        reason = f"it was ingested on {date}, and {fault}."
        yield equal(found, date, Failure(path, line, reason, f"Run `wiki build {path}`."))


def _can_be_stamped(project: Project, path: str, date: str) -> bool:
    file, data = (project.root / path).resolve(), _bytes(project, path)
    if data is None or stamped(data, date) is None:
        return False
    is_writable = all(os.access(each, os.W_OK) for each in (file, file.parent))
    return is_writable and bool(file.stat().st_mode & 0o222) and file.stat().st_nlink == 1


def _first_change(one: str, other: str) -> int:
    pairs = enumerate(zip_longest(one.split("\n"), other.split("\n")), start=1)
    return next((line for line, (old, new) in pairs if old != new), 1)


def _bytes(project: Project, path: str) -> bytes | None:
    try:
        return read_source(project, path)
    except OSError:
        return None


def _text(data: bytes) -> str:
    try:
        return decode(data)[0]
    except NotTextError:
        return ""
