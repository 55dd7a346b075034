"""The files of an archive or a folder, each with its path inside it."""

import io
import lzma
import os
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from wiki_build.readers.archives import MAX_MEMBERS, MAX_UNPACKED_BYTES, open_archive
from wiki_build.readers.interface import UnreadableError

ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
# Notion puts a large export into archives within the archive.
_PART = re.compile(r"(?:^|/)[^/]*-Part-\d+\.zip$")
_UTF8_NAME = 0x800
_NOT_COPIED = {"__MACOSX", "node_modules", "__pycache__"}
_IGNORE_FILES = {".gitignore", ".wikiignore"}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError)
_TOO_LARGE = f"unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB or {MAX_MEMBERS:,} files."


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
