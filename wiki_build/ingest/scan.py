"""Listing and hashing what is in the source folders."""

import errno
import os
import posixpath
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import starmap
from pathlib import Path

from wiki_build.errors import UsageError, fix_in_system
from wiki_build.file_hashes import FileHashes
from wiki_build.hashing import digest_bytes
from wiki_build.ingest import selection
from wiki_build.ingest.formats import format_of, is_configuration, is_document
from wiki_build.ingest.ignoring import WIKIIGNORE
from wiki_build.ingest.listing import list_files
from wiki_build.ingest.private import private_marks, why_private
from wiki_build.project import (
    DEFAULT_SOURCE_FOLDER,
    SETTINGS_FILE,
    WIKI_FOLDER,
    Project,
)
from wiki_build.store.records import Generation, Problem

# How the reason begins for a file that `[gate]` keeps back.
WAITS = "waits in the inbox: "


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
    # The folders in which Obsidian's comments hold.
    vaults: set[str] = field(default_factory=set)

    def is_private(self, path: str) -> bool:
        is_taken = path in self.documents or path in self.attachments
        return not is_taken and lies_in(path, self.private)

    def is_in_vault(self, path: str) -> bool:
        return any(is_within(path, vault) for vault in self.vaults)

    def pass_over(self, path: str, what: str) -> None:
        reason = f"{what}. To compile it, put `!{posixpath.basename(path)}` in {WIKIIGNORE}."
        if what == selection.CREDENTIALS:
            self.skipped.append(Problem(path, reason))
            self.private.add(path)
        else:
            self.attachments.add(path)
            self.not_read[path] = reason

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
    listing = list_files(project, folders)
    scan = Scan(folders, private=listing.private, vaults=listing.vaults)
    scan.vaults.update(folder for folder in folders if is_in_vault(project, folder))
    errors, root = listing.errors, f"{project.root}/"
    kept = hashes or FileHashes()
    hashes = FileHashes() if on_read else kept
    most, include = project.settings.reading.megabytes, project.settings.reading.include

    def compute(file: str) -> str:
        """Its marks are remembered with its hash, so that an idle look reads no file."""
        data = _read(file, most)
        if on_read:
            on_read(file.removeprefix(root), data)
        if is_configuration(file):
            return f"{digest_bytes(data)},{selection.why_not_by_content(file, data)}"
        marks = *private_marks(data, format_of(file)), *selection.mentions(file, data)
        return ",".join([digest_bytes(data), *marks])

    def take_document(path: str) -> None:
        status = os.stat(root + path)  # noqa: PTH116 (a Path for each file is slow)
        _check_size(status, most)
        digest, *marks = hashes.digest(root + path, status, compute).split(",")
        if marks:
            mentioned.update(mark for mark in marks if mark.startswith(selection.MENTION))
            marks = [mark for mark in marks if mark not in mentioned]
        if marks and path not in listing.named and (why := why_private(marks, include)):
            listing.skipped.append(Problem(path, why))
            scan.private.add(path)
        else:
            scan.documents[path] = digest

    def is_scan(path: str) -> bool:
        file, status = root + path, os.stat(root + path)  # noqa: PTH116
        return bool(kept.digest(f"{file}?", status, lambda _: "text" * selection.is_scan(file)))

    @cache
    def free_of_other_notes() -> set[str]:
        """A picture that a private note embeds is as private as that note."""
        places = {*listing.private, *listing.hidden, *scan.attachments, *errors}
        for file in (note for place in places for note in selection.notes_in(root + place)):
            with suppress(OSError):
                status = os.stat(file)  # noqa: PTH116
                mentioned.update(kept.digest(f"{file}@", status, _mentions).split(","))
        return set(selection.unused(free, mentioned))

    def take_configuration(path: str) -> None:
        status, is_named = os.stat(root + path), path in listing.named  # noqa: PTH116
        what = selection.why_not_by_path(path, status.st_size)
        if selection.beside_chats(path, files) or lies_in(path, chats):
            what = selection.CHATS
        if is_named or not what:
            digest, what = hashes.digest(root + path, status, compute).split(",", 1)
            if is_named or not what:
                scan.documents[path] = digest
                return
        scan.pass_over(path, what)

    files, mentioned = set(listing.files), set[str]()
    chats = {project.relative(place.path) for place in project.settings.mine.all_sources}
    for path in listing.files:
        try:
            if is_configuration(path):
                take_configuration(path)
            elif is_document(path):
                take_document(path)
            else:
                scan.attachments.add(path)
        except OSError as error:
            errors[path] = error
    images = sorted(path for path in scan.attachments if format_of(path) == "image")
    free = set(selection.unused(images, mentioned) if images else ())
    for path in images:
        scan.not_read[path] = "a picture that is not read as text, and no source links to it"
        with suppress(OSError):
            if path in listing.named or (
                path in free and is_scan(path) and path in free_of_other_notes()
            ):
                take_document(path)
                scan.attachments.remove(path)
    scan.skipped = sorted({*scan.skipped, *listing.skipped})
    scan.unreachable = sorted({*listing.refused, *starmap(unreadable, errors.items())})
    return scan


def _mentions(key: str) -> str:
    file = key.removesuffix("@")
    return ",".join(selection.mentions(file, Path(file).read_bytes()))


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
