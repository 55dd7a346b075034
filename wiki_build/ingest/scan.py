"""Listing and hashing what is in the source folders."""

import errno
import os
import posixpath
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import starmap
from pathlib import Path

from wiki_build.errors import UsageError, fix_in_system
from wiki_build.file_hashes import FileHashes
from wiki_build.hashing import digest_bytes
from wiki_build.ingest import clutter, pictures
from wiki_build.ingest.formats import format_of, is_configuration, is_document
from wiki_build.ingest.ignoring import WIKIIGNORE
from wiki_build.ingest.listing import list_files
from wiki_build.ingest.private import private_marks, why_private
from wiki_build.project import (
    ADDED_FOLDER,
    DEFAULT_SOURCE_FOLDER,
    SAVED_SOURCE_FOLDERS,
    SETTINGS_FILE,
    WIKI_FOLDER,
    Project,
)
from wiki_build.store.records import Generation, Problem

# How the reason begins for a file that `[gate]` keeps back.
WAITS = "waits in the inbox: "
_UNREAD_PICTURE = "a picture that is not read as text, and no source links to it"
# Agents and tokens save notes here, and must not publish a picture by naming it.
_SAVED_BY_CALLERS = frozenset(SAVED_SOURCE_FOLDERS) - {ADDED_FOLDER}


@dataclass
class Scan:
    folders: tuple[str, ...]
    # Path to content hash.
    documents: dict[str, str] = field(default_factory=dict)
    attachments: set[str] = field(default_factory=set)
    # Of the attachments that could have been sources, why each is not.
    not_read: dict[str, str] = field(default_factory=dict)
    skipped: list[Problem] = field(default_factory=list)
    # Files and folders that could not be looked into: what they held is not taken as gone.
    unreachable: list[Problem] = field(default_factory=list)
    # The files that `[gate]` keeps back, each with what it lacks. They are among the skipped.
    waiting: dict[str, str] = field(default_factory=dict)
    # Files and folders that are ignored or marked as private. They are among the skipped too.
    private: set[str] = field(default_factory=set)
    # The pictures among them that only private notes name. A source that did would publish them.
    private_pictures: set[str] = field(default_factory=set)
    # The folders in which Obsidian's comments hold.
    vaults: set[str] = field(default_factory=set)

    def is_private(self, path: str) -> bool:
        is_taken = path in self.documents or path in self.attachments
        return not is_taken and lies_in(path, self.private)

    def is_in_vault(self, path: str) -> bool:
        return any(is_within(path, vault) for vault in self.vaults)

    def keep_back(self, path: str, lack: str) -> None:
        del self.documents[path]
        self.waiting[path] = lack
        self.skipped.append(Problem(path, WAITS + lack))


def waits(problem: Problem) -> bool:
    return problem.reason.startswith(WAITS)


def is_within(path: str, folder: str) -> bool:
    if folder == ".":
        return not path.startswith("../")
    return path == folder or path.startswith(folder + "/")


def lies_in(path: str, places: Container[str]) -> bool:
    """Whether it, or a folder above it, is one of these."""
    parts = path.split("/")
    return any("/".join(parts[:end]) in places for end in range(len(parts), 0, -1))


def is_in_vault(project: Project, path: str) -> bool:
    file = Path(os.path.normpath(project.root / path))
    return any((folder / ".obsidian").is_dir() for folder in file.parents)


def folder_of(path: str, folders: Sequence[str]) -> str:
    """The source folder that a path lies in."""
    return max((f for f in folders if is_within(path, f)), key=len, default=".")


def holds_documents(folder: Path) -> bool:
    patterns = ("[!.]*", "[!.]*/[!.]*")
    files = (file for pattern in patterns for file in folder.glob(pattern))
    documents = (
        file for file in files if is_document(file.name) and not is_configuration(file.name)
    )
    return (folder / ".obsidian").is_dir() or any(documents)


def source_folders(project: Project, published: Generation) -> tuple[str, ...]:
    """The configured folders; else raw/; else, for a plain folder of notes, the project itself."""
    if project.settings.sources:
        folders = tuple(dict.fromkeys(map(project.relative, project.settings.sources)))
    elif published.source_folders == (".",) or (
        not published.number
        and not (project.root / DEFAULT_SOURCE_FOLDER).exists()
        and not _cites_default_folder(project)
        and holds_documents(project.root)
    ):
        folders = (".",)
    else:
        folders = (DEFAULT_SOURCE_FOLDER,)
    for folder in folders:
        if Path(folder).drive:
            raise UsageError(
                f"{SETTINGS_FILE}: {folder}/ is on another drive than the project, so no page "
                "could link to it. Keep the project on that drive."
            )
        if is_within(folder, WIKI_FOLDER):
            raise UsageError(
                f"{SETTINGS_FILE}: {folder}/ is where the wiki is written, so it cannot be a "
                "source. Move your documents to another folder and name that one."
            )
        if folder not in published.source_folders and not (project.root / folder).is_dir():
            raise UsageError(
                f"There is no folder {folder}/ in {project.root}. Put your documents there, or "
                f"name their folder with `wiki init FOLDER` or as `sources` in {SETTINGS_FILE}."
            )
    return folders


def _cites_default_folder(project: Project) -> bool:
    """Whether a wiki is there that was built from raw/, as in a clone that lacks that folder."""
    citation = f"\n- {DEFAULT_SOURCE_FOLDER}/".encode()
    return any(f.is_file() and citation in f.read_bytes() for f in project.wiki.glob("*/*.md"))


def scan_sources(
    project: Project,
    folders: tuple[str, ...],
    on_read: Callable[[str, bytes], None] | None = None,
    hashes: FileHashes | None = None,
) -> Scan:
    """`on_read` is shown each document's bytes, so that nobody has to read them again."""
    return _Scanner(project, folders, on_read, hashes or FileHashes()).run()


class _Scanner:
    """What it learns from a file is remembered with its hash, so that an idle look reads none."""

    def __init__(
        self,
        project: Project,
        folders: tuple[str, ...],
        on_read: Callable[[str, bytes], None] | None,
        hashes: FileHashes,
    ) -> None:
        self._root, self._limits = f"{project.root}/", project.settings.reading
        self._on_read, self._hashes = on_read, hashes
        self._document_hashes = FileHashes() if on_read else hashes
        self._listing = listing = list_files(project, folders)
        vaults = listing.vaults | {folder for folder in folders if is_in_vault(project, folder)}
        self._scan = Scan(folders, skipped=listing.skipped, private=listing.private, vaults=vaults)
        self._files = set(listing.files)
        self._chats = {project.relative(place.path) for place in project.settings.mine.all_sources}
        # The pictures that documents name; those that private ones do, and the published ones.
        self._mentions: set[str] = set()
        self._of_private: set[str] = set()
        self._shown: set[str] = set()

    def run(self) -> Scan:
        scan, errors = self._scan, self._listing.errors
        for path in self._listing.files:
            try:
                if is_configuration(path):
                    self._take_configuration(path)
                elif is_document(path):
                    self._take_document(path)
                else:
                    scan.attachments.add(path)
            except OSError as error:
                errors[path] = error
        self._take_pictures(sorted(path for path in scan.attachments if format_of(path) == "image"))
        scan.skipped = sorted(set(scan.skipped))
        scan.unreachable = sorted({*self._listing.refused, *starmap(unreadable, errors.items())})
        return scan

    def _take_document(self, path: str) -> None:
        status = os.stat(self._root + path)  # noqa: PTH116 (a Path for each file is slow)
        _check_size(status, self._limits.megabytes)
        digest, *marks = self._hash(path, status).split(",")
        named = [mark for mark in marks if mark.startswith(pictures.MENTION)] if marks else ()
        if named:
            self._mentions.update(named)
            marks = [mark for mark in marks if mark not in self._mentions]
        if path not in self._listing.named and (why := why_private(marks, self._limits.include)):
            self._withhold(path, why)
            self._of_private.update(named)
        else:
            self._scan.documents[path] = digest
            if named and not lies_in(path, _SAVED_BY_CALLERS):
                self._shown.update(named)

    def _take_configuration(self, path: str) -> None:
        status, is_named = Path(self._root, path).stat(), path in self._listing.named
        what = clutter.why_not_by_path(path, status.st_size)
        if clutter.beside_chats(path, self._files) or lies_in(path, self._chats):
            what = clutter.CHATS
        if is_named or not what:
            digest, what = self._hash(path, status).split(",", 1)
            if is_named or not what:
                self._scan.documents[path] = digest
                return
        reason = f"{what}. To compile it, put `!{posixpath.basename(path)}` in {WIKIIGNORE}."
        if what == clutter.CREDENTIALS:
            self._withhold(path, reason)
        else:
            self._scan.attachments.add(path)
            self._scan.not_read[path] = reason

    def _take_pictures(self, paths: list[str]) -> None:
        self._scan.not_read |= dict.fromkeys(paths, _UNREAD_PICTURE)
        free = pictures.unused(paths, self._mentions) if paths else []
        if scans := [path for path in free if self._recall(self._root + path, "?", _as_scan)]:
            # A picture that a private note embeds is as private as that note.
            scans = pictures.unused(scans, self._mentions_outside_sources())
        for path in sorted({*scans, *self._listing.named.intersection(paths)}):
            with suppress(OSError):
                self._take_document(path)
                self._scan.attachments.remove(path)
        if self._of_private:
            files = self._scan.attachments - self._listing.named
            unseen = set(pictures.unnamed(files, self._shown))
            self._scan.private_pictures = unseen - set(pictures.unnamed(unseen, self._of_private))
            self._scan.private |= self._scan.private_pictures

    def _mentions_outside_sources(self) -> Iterator[str]:
        listing = self._listing
        for place in {*listing.private, *listing.hidden, *listing.errors, *self._scan.attachments}:
            for note in pictures.notes_in(self._root + place):
                yield from self._recall(note, "@", _mentions_in).split(",")

    def _withhold(self, path: str, reason: str) -> None:
        self._scan.skipped.append(Problem(path, reason))
        self._scan.private.add(path)

    def _hash(self, path: str, status: os.stat_result) -> str:
        """With what else there is to know of it, after commas."""
        return self._document_hashes.digest(self._root + path, status, self._examine)

    def _examine(self, file: str) -> str:
        data = _read(file, self._limits.megabytes)
        if self._on_read:
            self._on_read(file.removeprefix(self._root), data)
        if is_configuration(file):
            return f"{digest_bytes(data)},{clutter.why_not_by_content(file, data)}"
        marks = *private_marks(data, format_of(file)), *pictures.mentions(file, data)
        return ",".join([digest_bytes(data), *marks])

    def _recall(self, file: str, sign: str, find: Callable[[str], str]) -> str:
        """What `find` says of it, which is remembered under the sign. Empty if it is unreadable."""
        with suppress(OSError):
            return self._hashes.digest(file + sign, Path(file).stat(), lambda _: find(file))
        return ""


def _as_scan(file: str) -> str:
    return "text" if pictures.is_scan(file) else ""


def _mentions_in(file: str) -> str:
    return ",".join(pictures.mentions(file, Path(file).read_bytes()))


def read_source(project: Project, path: str) -> bytes:
    return _read(project.root / path, project.settings.reading.megabytes)


def _read(path: str | Path, most_megabytes: float) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        _check_size(os.fstat(file.fileno()), most_megabytes)
        return file.readall()


def _check_size(status: os.stat_result, most_megabytes: float) -> None:
    if status.st_size > most_megabytes * 2**20:
        raise OSError(errno.EFBIG, f"it is larger than {most_megabytes:g} MB")


def unreadable(path: str, error: OSError) -> Problem:
    if fix := fix_in_system(error):
        return Problem(path, f"cannot be read: {error.strerror}. {fix}")
    if isinstance(error, FileNotFoundError):
        fix = "Restore it, or remove the link or the `sources` entry that names it."
        return Problem(path, f"cannot be found, so nothing built from it was changed. {fix}")
    fix = "Make it readable, or move it out of the source folder."
    if error.errno == errno.EFBIG:
        fix = "Split it, or raise `reading.megabytes`."
    return Problem(path, f"cannot be read: {error.strerror}. {fix}")
