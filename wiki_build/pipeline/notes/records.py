"""Reading and writing notes, and records of what happened: JSON Lines, in a file for each month.

A caller writes within `changing_notes`.
"""

import heapq
import itertools
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from operator import attrgetter
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from wiki_build.errors import WikiError
from wiki_build.file_hashes import FileHashes
from wiki_build.hashing import digest_bytes
from wiki_build.ingest.decode import NotTextError, decode
from wiki_build.ingest.scan import scan_sources
from wiki_build.pages.rendering.disk import DECISIONS_JSON, WikiFolder, write_durably
from wiki_build.project import RECORD_SUFFIX, Project
from wiki_build.store.decisions import Decisions, read_shared
from wiki_build.store.ledger import open_ledger
from wiki_build.store.lock import notes_lock
from wiki_build.store.records import Problem

T = TypeVar("T")


def read_files(
    project: Project, files: Iterable[Path], problems: list[Problem]
) -> Iterator[tuple[str, bytes]]:
    """Paths and contents. A link is not followed, and is among the `problems`."""
    for file in files:
        path = file.relative_to(project.root).as_posix()
        try:
            if file.is_symlink() or not file.is_file():
                raise OSError(0, "it is not a plain file")
            yield path, file.read_bytes()
        except OSError as error:
            reason = f"cannot be read: {error.strerror}. Put a readable file in its place."
            problems.append(Problem(path, reason))


def notes_in(project: Project, folder: str) -> Iterator[tuple[str, str]]:
    """Paths and texts. The build reports those that cannot be read."""
    for path, data in read_files(project, sorted((project.root / folder).rglob("[!.]*.md")), []):
        with suppress(NotTextError):
            yield path, decode(data)[0]


def kept_out(project: Project, notes: Collection[str]) -> set[str]:
    """Those that are private, ignored or forgotten, for whoever reads notes without a build."""
    if not notes:
        return set()
    # With no folder named, it looks only at what the product has saved.
    scan = scan_sources(project, (), hashes=FileHashes(project.hashes_file))
    forgotten = decisions_now(project).forgotten
    moved = {digest for path, digest in forgotten.items() if not (project.root / path).exists()}
    return {
        path
        for path in notes
        if scan.is_private(path) or path in forgotten or scan.documents.get(path) in moved
    }


def decisions_now(project: Project) -> Decisions:
    """The ledger may be lost or damaged, and the wiki may be too."""
    decisions, wiki = Decisions(), WikiFolder(project.wiki)
    with suppress(WikiError, OSError):
        decisions.adopt(read_shared(wiki.text(DECISIONS_JSON)))
    with suppress(WikiError), open_ledger(project.ledger_file) as ledger:
        decisions.adopt(ledger.decisions.all())
    return decisions


def numbered(stem: str, joint: str = "-") -> Iterator[str]:
    """The names to try for a new file: "kiln", "kiln-2" and so on."""
    yield stem
    yield from (f"{stem}{joint}{number}" for number in itertools.count(2))


def free_paths(project: Project, stem: str) -> Iterator[str]:
    """For a new note. The path of a forgotten one stays taken, since no build would read it."""
    forgotten, paths = decisions_now(project).forgotten, (f"{name}.md" for name in numbered(stem))
    return (p for p in paths if not (p in forgotten or os.path.lexists(project.root / p)))


@contextmanager
def changing_notes(project: Project) -> Iterator[None]:
    with _saving(".wiki/notes.lock"), notes_lock(project.state):
        yield


def save_note(project: Project, path: str, text: str) -> None:
    with _saving(path):
        write_durably(project.root / path, text)


@contextmanager
def _saving(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        folder = path.rpartition("/")[0]
        raise WikiError(
            f"{path} cannot be written: {error.strerror}. Make {folder}/ a writable folder."
        ) from error


class Records(msgspec.Struct, Generic[T]):
    # The oldest first.
    rows: list[T]
    # Files and lines that could not be read, and are left as they are.
    problems: list[Problem]


def append_records(project: Project, folder: str, rows: Iterable[object]) -> str:
    """Returns the file's path."""
    path = f"{folder}/{project.clock():%Y-%m}{RECORD_SUFFIX}"
    with _saving(path):
        (project.root / folder).mkdir(parents=True, exist_ok=True)
        if (project.root / path).is_symlink():
            raise OSError(0, "it is a link")
        with (project.root / path).open("a+b") as file:
            # A crash, or an editor, may have left the last line without its end.
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            gap = b"" if file.read(1) in (b"", b"\n") else b"\n"
            file.write(gap + msgspec.json.Encoder().encode_lines(rows))
            file.flush()
            os.fsync(file.fileno())
    return path


def read_records(project: Project, folder: str, kind: type[T]) -> Records[T]:
    found, decoder = Records[T]([], []), msgspec.json.Decoder(kind)
    for path, data in read_files(project, _record_files(project, [folder]), found.problems):
        for number, line in enumerate(data.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
            try:
                found.rows += [decoder.decode(line)] if line.strip() else []
            except ValueError as error:
                reason = f"line {number} was passed over ({error}). Correct or delete it."
                found.problems.append(Problem(path, reason))
    return found


def read_together(project: Project, folders: Iterable[str], kind: type[T]) -> Records[T]:
    """Merged by their `time`. Of two in the same second, that of the earlier folder is first."""
    each = [read_records(project, folder, kind) for folder in folders]
    rows = heapq.merge(*(records.rows for records in each), key=attrgetter("time"))
    return Records(list(rows), [problem for records in each for problem in records.problems])


def rewrite_records(
    project: Project, folders: Iterable[str], change: Callable[[str], str | None]
) -> None:
    """Line by line, within a `changing_notes` of its own. A line goes if `change` gives None."""
    with changing_notes(project):
        for path, data in read_files(project, _record_files(project, folders), []):
            lines = data.decode("utf-8-sig", errors="replace").split("\n")
            if (changed := [new for new in map(change, lines) if new is not None]) != lines:
                save_note(project, path, "\n".join(changed))


def record_digests(project: Project, folders: Iterable[str]) -> dict[str, str]:
    files = read_files(project, _record_files(project, folders), [])
    return {path: digest_bytes(data) for path, data in files}


def _record_files(project: Project, folders: Iterable[str]) -> Iterator[Path]:
    for folder in folders:
        yield from sorted((project.root / folder).glob(f"[!.]*{RECORD_SUFFIX}"))


# The record of a passage that an answer needed and no page held.
class WriteBack(Struct, frozen=True):
    source: str
    # A hash, so that no words of a source outlive it here.
    passage: str
    source_id: str = ""
    date: str = ""
