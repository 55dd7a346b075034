"""Reading and writing notes, and records of what happened: JSON Lines, in a file for each month.

A caller that writes holds `notes_lock`.
"""

import heapq
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from wiki_build.errors import WikiError
from wiki_build.hashing import digest_bytes
from wiki_build.ingest.decode import NotTextError, decode
from wiki_build.pages.rendering.disk import write_durably
from wiki_build.project import RECORD_SUFFIX, Project
from wiki_build.store.records import Problem

T = TypeVar("T")


def notes_in(project: Project, folder: str) -> Iterator[tuple[str, str]]:
    """Paths and texts. The build reports those that cannot be read."""
    for file in sorted((project.root / folder).rglob("[!.]*.md")):
        try:
            if file.is_file() and not file.is_symlink():
                yield file.relative_to(project.root).as_posix(), decode(file.read_bytes())[0]
        except (OSError, NotTextError):
            continue


def save_note(project: Project, path: str, text: str) -> None:
    with saving(path):
        write_durably(project.root / path, text)


@contextmanager
def saving(path: str) -> Iterator[None]:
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
    """Returns the file's path. The caller holds `notes_lock`."""
    path = f"{folder}/{project.clock():%Y-%m}{RECORD_SUFFIX}"
    with saving(path):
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
    for path, data in record_files(project, folder, found.problems).items():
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


def record_digests(project: Project, folders: Iterable[str]) -> dict[str, str]:
    files = (item for folder in folders for item in record_files(project, folder, []).items())
    return {path: digest_bytes(data) for path, data in files}


def record_files(project: Project, folder: str, problems: list[Problem]) -> dict[str, bytes]:
    found = {}
    for file in sorted((project.root / folder).glob(f"[!.]*{RECORD_SUFFIX}")):
        path = f"{folder}/{file.name}"
        try:
            if file.is_symlink() or not file.is_file():
                raise OSError(0, "it is not a plain file")
            found[path] = file.read_bytes()
        except OSError as error:
            reason = f"cannot be read: {error.strerror}. Put a readable file in its place."
            problems.append(Problem(path, reason))
    return found


# The record of a passage that an answer needed and no page held.
class WriteBack(Struct, frozen=True):
    source: str
    # A hash, so that no words of a source outlive it here.
    passage: str
    source_id: str = ""
    date: str = ""
