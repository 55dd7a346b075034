"""Which sources no longer hold: those that are superseded, and those changed since the build."""

import os
import posixpath
from functools import lru_cache
from pathlib import Path

from wiki_build.answering.results import Status
from wiki_build.answering.snapshot import Snapshot
from wiki_build.build.rules.reading import outline_of
from wiki_build.hashing import digest_bytes
from wiki_build.notes.decisions import is_superseded
from wiki_build.text.language import fold

STATUS_LABELS = {"superseded": "Superseded", "stale": "Changed since the last build"}


def status_of(snapshot: Snapshot, path: str) -> Status:
    if path in snapshot.whole.derived(successors):
        return "superseded"
    source = snapshot.source_ids.get(path)
    record = snapshot.ledger.sources.get(source) if source else None
    return "stale" if record and _digest_now(snapshot.project.root / path) != record.digest else ""


def successors(snapshot: Snapshot) -> dict[str, str]:
    """By superseded source, the one that took its place, or "" if none is known."""
    outlines = snapshot.values(outline_of, snapshot.source_ids.values())
    found: dict[str, str] = {}
    for path, source in snapshot.source_ids.items():
        outline = outlines[source]
        if outline.is_superseded or is_superseded(path, outline.tags):
            found[path] = found.get(path) or _named(snapshot, outline.superseded_by, path)
        for name in outline.supersedes:
            found[_named(snapshot, name, path)] = path
    return {old: new for old, new in found.items() if old and old != new}


def _named(snapshot: Snapshot, name: str, origin: str) -> str:
    """A path from the note, the project or a source folder; or the start of a file's name."""
    if not name:
        return ""
    known, folder = snapshot.source_ids, posixpath.dirname(origin)
    for base in (folder, "", *snapshot.generation.source_folders):
        for ending in ("", ".md"):
            if (path := posixpath.normpath(posixpath.join(base, name + ending))) in known:
                return path
    stem = fold(posixpath.basename(name))
    alike = [
        path
        for path in known
        if (own := fold(posixpath.basename(path))).startswith(stem)
        and not own[len(stem) : len(stem) + 1].isalnum()
    ]
    alike = [path for path in alike if posixpath.dirname(path) == folder] or alike
    return alike[0] if len(alike) == 1 else ""


def _digest_now(file: Path) -> str:
    try:
        return _digest(file, _signature(file.stat())) if file.is_file() else ""
    except OSError:
        return ""


def _signature(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


@lru_cache(maxsize=4096)
def _digest(file: Path, signature: tuple[int, ...]) -> str:
    return digest_bytes(file.read_bytes())
