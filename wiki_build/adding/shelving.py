"""Putting files among the sources, under names that are safe and that overwrite nothing."""

import filecmp
import itertools
import posixpath
import re
import shutil
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from wiki_build.replacing import replacing
from wiki_build.text.language import fold

Content = bytes | Path

_LONGEST_STEM = 180
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f]')
# Windows devices, and what coding agents load as their instructions.
_RESERVED = re.compile(
    r"(con|prn|aux|nul|(com|lpt)\d)(\..*)?|(agents|claude|gemini|skill)(\.local|\.override)?\.md",
    re.IGNORECASE,
)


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
