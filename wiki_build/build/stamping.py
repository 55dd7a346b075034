"""The stamp in the sources. A build reads each as if it had its stamp, and writes that last.

So pages cite the lines as they will be, and the stamp is no change for the next build.
"""

import contextlib
import os
import shlex
import shutil
from pathlib import Path

from msgspec.structs import replace

from wiki_build.build.draft import Sources
from wiki_build.build.state import Build
from wiki_build.hashing import digest_bytes
from wiki_build.ledger.records import Problem, SourceRecord
from wiki_build.publishing.disk import TEMPORARY_NAME
from wiki_build.readers.loading import load_text
from wiki_build.replacing import move_over
from wiki_build.sources.formats import format_of
from wiki_build.sources.scan import is_within, read_source
from wiki_build.sources.stamp import UnstampableError, stamp_in, stamp_or_refuse, without_stamp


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
