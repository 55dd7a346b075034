"""Taking in what `wiki add` is given. What could not be compiled is refused, with the cause."""

import filecmp
import io
import itertools
import lzma
import os
import posixpath
import re
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from msgspec import Struct, structs

from wiki_build.errors import UsageError, fix_in_system
from wiki_build.files import replacing
from wiki_build.ingest.clutter import why_not_by_content, why_not_by_path
from wiki_build.ingest.converters.cache import load_source
from wiki_build.ingest.converters.interface import (
    MAX_MEMBERS,
    MAX_UNPACKED_BYTES,
    UnreadableError,
    open_archive,
)
from wiki_build.ingest.credentials import holds_credentials
from wiki_build.ingest.formats import format_of, is_configuration
from wiki_build.ingest.scan import is_within, source_folders
from wiki_build.models.channel import public_address
from wiki_build.project import DEFAULT_SOURCE_FOLDER, Project
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import Problem
from wiki_build.text.language import fold
from wiki_build.tools.download import Origins, digest_of, download

Content = bytes | Path

_LONGEST_STEM = 180
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f]')
# Windows devices, and what coding agents load as their instructions.
_RESERVED = re.compile(
    r"(con|prn|aux|nul|(com|lpt)\d)(\..*)?|(agents|claude|gemini|skill)(\.local|\.override)?\.md",
    re.IGNORECASE,
)
ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
# Notion puts a large export into archives within the archive.
_PART = re.compile(r"(?:^|/)[^/]*-Part-\d+\.zip$")
_UTF8_NAME = 0x800
_NOT_COPIED = {"__MACOSX", "node_modules", "__pycache__"}
_IGNORE_FILES = {".gitignore", ".wikiignore"}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError)
_TOO_LARGE = f"unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB or {MAX_MEMBERS:,} files."
# For a project whose source folders are all somebody else's to write in.
_SPARE_FOLDER = "notes/added"
_WEB = re.compile(r"https?://", re.IGNORECASE)
_CHATS = re.compile(r"conversations(-\d+)?\.json")
_MINE = "is an export of chats. Give it to `wiki mine`."


# Putting files among the sources, under names that are safe and that overwrite nothing.


def safe_name(name: str) -> str:
    name = _UNSAFE.sub("-", name.encode(errors="replace").decode()).rstrip(". ") or "file"
    if _RESERVED.fullmatch(name):
        name = f"copy of {name}"
    stem, extension = posixpath.splitext(name)
    return stem.encode()[:_LONGEST_STEM].decode(errors="ignore") + extension[:40]


def shelve_file(folder: Path, name: str, data: bytes, *, replace: bool) -> tuple[Path, bool]:
    """Where it is, and whether it had to be written."""
    stem, extension = posixpath.splitext(safe_name(name.lstrip(".")))
    taken = {fold(path.name): path for path in folder.glob("*")}
    for number in itertools.count(1):
        name = stem + f" {number}" * (number > 1) + extension
        file = taken.get(fold(name), folder / name)
        if _holds(file, data):
            return file, False
        if fold(name) not in taken or (replace and file.is_file() and file.name == name):
            break
    _write(file, data)
    return file, True


def shelve_tree(
    folder: Path, name: str, files: Mapping[str, Content], *, replace: bool
) -> tuple[Path, bool]:
    """With `replace`, a namesake's other files stay: they may be the user's own."""
    safe: dict[str, Content] = {}
    # Many disks take names that differ in case, or in how an accent is stored, for one.
    used = {fold(str(above)) for path in files for above in PurePosixPath(path).parents}
    for path, content in files.items():
        stem, extension = posixpath.splitext("/".join(map(safe_name, path.split("/"))))
        names = (stem + f" {number}" * (number > 1) + extension for number in itertools.count(1))
        free = next(each for each in names if fold(each) not in used)
        used.add(fold(free))
        safe[free] = content
    taken = {fold(path.name): path for path in folder.glob("*")}
    for number in itertools.count(1):
        wanted = folder / (safe_name(name.lstrip(".")) + f" {number}" * (number > 1))
        top = taken.get(fold(wanted.name), wanted)
        new = {path: content for path, content in safe.items() if not _holds(top / path, content)}
        if not new or not top.exists() or (replace and top.is_dir() and top.name == wanted.name):
            break
    for path, content in new.items():
        _write(top / path, content)
    return top, bool(new)


def _holds(file: Path, content: Content) -> bool:
    if not file.is_file():
        return False
    if isinstance(content, Path):
        return filecmp.cmp(file, content, shallow=False)
    return file.stat().st_size == len(content) and file.read_bytes() == content


def _write(file: Path, content: Content) -> None:
    """In one step, since a watcher may be building."""
    with replacing(file) as stream:
        if isinstance(content, Path):
            with content.open("rb") as original:
                shutil.copyfileobj(original, stream)
        else:
            stream.write(content)


# The files of an archive or a folder, each with its path inside it.


def files_in_folder(folder: Path) -> dict[str, Path]:
    """Links are not followed."""
    files = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(filter(_is_copied, folders))
        for file in (Path(parent, name) for name in sorted(names) if _is_copied(name)):
            if file.is_file() and not file.is_symlink():
                files[file.relative_to(folder).as_posix()] = file
    return files


def files_in_archive(name: str, data: bytes) -> dict[str, bytes]:
    """Without the one folder that may hold them all. Raises `UnreadableError`."""
    files, size = {}, 0
    try:
        members = _zipped(data, may_nest=True) if name.lower().endswith(".zip") else _tarred(data)
        for count, (path, content) in enumerate(members):
            size += len(content)
            if size > MAX_UNPACKED_BYTES or count >= MAX_MEMBERS:
                raise UnreadableError(f"{_TOO_LARGE} Split it.")
            parts = [part for part in re.split(r"[/\\]", path) if part not in ("", ".")]
            if ".." in parts:
                raise UnreadableError(f"has a path that leads out of it ({path}). Export it again.")
            if parts and all(map(_is_copied, parts)):
                files["/".join(parts)] = content
    except (*_DAMAGE, RuntimeError) as error:
        raise UnreadableError(
            "is damaged or has a password. Unpack it yourself, and add the folder."
        ) from error
    tops = {path.partition("/")[0] for path in files}
    if len(tops) == 1 and not tops & files.keys():
        return {path.partition("/")[2]: content for path, content in files.items()}
    return files


def _is_copied(name: str) -> bool:
    return name in _IGNORE_FILES or not (name.startswith(".") or name in _NOT_COPIED)


def _zipped(data: bytes, *, may_nest: bool) -> Iterator[tuple[str, bytes]]:
    archive = open_archive(data, "a ZIP archive")
    for member in archive.infolist():
        if may_nest and _PART.search(member.filename):
            yield from _zipped(archive.read(member), may_nest=False)
        elif not member.is_dir() and not stat.S_ISLNK(member.external_attr >> 16):
            yield _name_of(member), archive.read(member)


def _name_of(member: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 without saying so, and Chinese Windows writes GBK."""
    for encoding in () if member.flag_bits & _UTF8_NAME else ("utf-8", "gb2312"):
        try:
            return member.filename.encode("cp437").decode(encoding)
        except UnicodeError:
            continue
    return member.filename


def _tarred(data: bytes) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(fileobj=io.BytesIO(data), errors="replace") as archive:
        for member in archive:
            if member.size > MAX_UNPACKED_BYTES:
                raise UnreadableError(f"{_TOO_LARGE} Split it.")
            if member.isfile() and (file := archive.extractfile(member)):
                yield member.name, file.read()
        # A garbled header passes for the end, and the checksum comes only after it.
        if archive.fileobj:
            archive.fileobj.read(2**21)


# Adding what was given.


class Arrival(Struct, frozen=True):
    given: str
    path: str
    # Or else it was there already, with the same bytes.
    is_new: bool


class Arrivals(Struct):
    added: list[Arrival] = []
    refused: list[Problem] = []


def add_sources(project: Project, given: Iterable[str], to: str = "", *, replace: bool) -> Arrivals:
    folders = _source_folders(project)
    folder, arrivals = _destination(project, folders, to), Arrivals()
    for each in given:
        shown = public_address(each) if _WEB.match(each) else each
        try:
            path, is_new = _add(project, folders, each, project.root / folder, replace)
            arrivals.added.append(Arrival(shown, project.relative(path), is_new))
        except UnreadableError as error:
            arrivals.refused.append(Problem(shown, str(error)))
        except OSError as error:
            cause = f"{error.strerror or error}" + (
                f" ({error.filename})" if error.filename else ""
            )
            fix = fix_in_system(error) or "Put that right."
            arrivals.refused.append(Problem(shown, f"was not copied: {cause}. {fix}"))
    return arrivals


def _source_folders(project: Project) -> tuple[str, ...]:
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        published = ledger.published()
    try:
        return source_folders(project, published)
    except UsageError:
        if project.settings.sources:
            raise
        return (DEFAULT_SOURCE_FOLDER,)


def _destination(project: Project, folders: tuple[str, ...], to: str) -> str:
    if to:
        if any(is_within(project.relative(to), each) for each in (*folders, _SPARE_FOLDER)):
            return project.relative(to)
        raise UsageError(f"{to} is not in a source folder. Name one in {', '.join(folders)}.")
    own = (
        folder
        for folder in folders
        if not folder.startswith("..") and not (project.root / folder / ".obsidian").exists()
    )
    return next(own, _SPARE_FOLDER)


def _add(
    project: Project, folders: tuple[str, ...], given: str, to: Path, replace: bool
) -> tuple[Path, bool]:
    most = project.settings.reading.megabytes * 2**20
    origin = None
    if _WEB.match(given):
        name, data, origin = download(given, most)
    else:
        file = Path(given).expanduser().resolve()
        if not (file.is_file() or file.is_dir()):
            raise UnreadableError("is no file, folder or http(s) address. Check its spelling.")
        is_archive = file.is_file() and ARCHIVE.search(file.name)
        if not is_archive and any(is_within(project.relative(file), f) for f in folders):
            return file, False
        if file.is_dir():
            if to.resolve().is_relative_to(file):
                raise UnreadableError("holds this project. List it as `sources` in wiki.toml.")
            return _add_tree(to, file.name, files_in_folder(file), replace)
        if holds_credentials(file, file.name):
            raise UnreadableError("holds credentials. If it does not, copy it in by hand.")
        if file.stat().st_size > most and not is_archive:
            raise UnreadableError(f"is larger than {most / 2**20:g} MB. Raise `reading.megabytes`.")
        name, data = file.name, file.read_bytes()
    if ARCHIVE.search(name):
        return _add_tree(to, ARCHIVE.sub("", name), files_in_archive(name, data), replace)
    _try_reading(project, name, data)
    file, is_new = shelve_file(to, name, data, replace=replace)
    origins, path = Origins.load(project), project.relative(file)
    if origin:
        origins.files[path] = structs.replace(origin, digest=digest_of(data))
    if origin or (is_new and origins.files.pop(path, None)):
        origins.save(project)
    return file, is_new


def _add_tree(
    to: Path, name: str, files: Mapping[str, Content], replace: bool
) -> tuple[Path, bool]:
    # Only at the top: a repository may have such a file among its samples.
    if any(map(_CHATS.fullmatch, files)):
        raise UnreadableError(_MINE)
    if not any(map(format_of, files)):
        raise UnreadableError("holds no file in a format that is read. See docs/sources.md.")
    return shelve_tree(to, name, files, replace=replace)


def _try_reading(project: Project, name: str, data: bytes) -> None:
    if _CHATS.fullmatch(name):
        raise UnreadableError(_MINE)
    if not format_of(name):
        raise UnreadableError("is not in a format that is read. Save it as PDF, docx or text.")
    if is_configuration(name) and (
        what := why_not_by_path(name, len(data)) or why_not_by_content(name, data)
    ):
        raise UnreadableError(f"would not be compiled: {what}.")
    loaded = load_source(project, name[-100:], data)
    if not loaded.text.strip():
        raise UnreadableError(loaded.why_empty or "is empty.")
