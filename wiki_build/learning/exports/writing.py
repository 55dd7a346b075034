"""Putting an export on the disk. Nothing is written unless all of it can be, with no text lost."""

import codecs
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from wiki_build.errors import UsageError, WikiError
from wiki_build.files import replacing
from wiki_build.hashing import digest_bytes, digest_text
from wiki_build.ingest.clutter import EXPORT_MANIFEST, is_clutter
from wiki_build.ingest.parsing.hidden import EXPORTED_SECTION
from wiki_build.learning.exports.results import (
    AGENTS_FILE,
    FOLDERS,
    SKILLS_FOLDER,
    Export,
    ExportedFile,
    Kind,
)

_ELSEWHERE = "or export to another folder with `--to`"
# Claude Code reads no other folder of skills, and no AGENTS.md where it finds one of these files.
_CLAUDE_SKILLS, _CLAUDE_FILES = ".claude/skills", ("CLAUDE.md", ".claude/CLAUDE.md")
_ENTRY = re.compile(r"^([0-9a-f]{64})  ([^\r\n]+)", re.MULTILINE)


# Our section of AGENTS.md. Its first line has its name and a hash, by which an edit is seen.


def marked(name: str, text: str) -> str:
    body = f"\n{text.strip()}\n\n"
    return f"<!-- wiki-export {name} {_check(body)} -->\n{body}<!-- /wiki-export {name} -->\n"


def with_section(before: bytes, section: str, file: str) -> bytes:
    """All else keeps its bytes, whatever its encoding, and the section takes its line ends."""
    if b"\0" in before or before.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UsageError(f"{file} is not UTF-8 text. Save it as that, and export again.")
    mark = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
    text = before.removeprefix(mark).decode(errors="surrogateescape")
    name = section.split()[2]
    ending = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
    new = section.replace("\n", ending)
    markers = re.findall(rf"(?m)^[ \t]*<!-- /?wiki-export {re.escape(name)} ", text)
    old = next((m for m in EXPORTED_SECTION.finditer(text) if m["name"] == name), None)
    if len(markers) != (2 if old else 0):
        raise UsageError(
            f"{file} should have two lines with `wiki-export {name}`, around that section, or "
            "none. Delete them and what is left of the section, and export again."
        )
    if old is None:
        is_apart = not text or text.endswith(ending * 2)
        text += ("" if is_apart else ending * (1 if text.endswith("\n") else 2)) + new
    elif old["check"] == _check(old["body"]):
        text = text[: old.start()] + new.rstrip() + text[old.end() :]
    else:
        raise UsageError(
            f"{file} has been edited between the lines with `wiki-export {name}`. Move your words "
            "out of that section, delete it with both lines, and export again."
        )
    return mark + text.encode(errors="surrogateescape")


def _check(body: str) -> str:
    """A formatter that only wraps the lines makes no edit."""
    return digest_text(" ".join(body.encode(errors="replace").decode().split()))[:16]


# Writing the files.


@dataclass
class Placed:
    format: Kind
    # Of the folder, or of AGENTS.md.
    path: str
    files: int = 1
    # From that folder.
    written: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)


def write_export(export: Export, to: Path | str) -> list[Placed]:
    """A skill goes straight into a folder that is called `skills`."""
    to = Path(to)
    places: list[_Folder | _Section] = []
    with _explained(to):
        for kind in dict.fromkeys(file.format for file in export.files):
            files = [file for file in export.files if file.format == kind]
            if kind == "agents":
                places += [_Section(file, files[0].text) for file in _instruction_files(to)]
            elif kind == "skill":
                name = _inside(PurePosixPath(files[0].path).parent.name)
                homes = [to] if to.name == "skills" else [to / SKILLS_FOLDER, to / _CLAUDE_SKILLS]
                # One is often a link to the other.
                for home in dict.fromkeys(Path(os.path.realpath(home)) for home in homes):
                    places.append(_Folder(kind, home / name, f"{SKILLS_FOLDER}/{name}/", files))
            else:
                places.append(_Folder(kind, to / FOLDERS[kind], f"{FOLDERS[kind]}/", files))
        for place in places:
            if isinstance(place, _Folder):
                place.refuse_edits()
        return [place.write() for place in places]


def rewrite_folder(export: Export, folder: Path) -> tuple[Placed, list[str]]:
    """Of a bundle or a site: all but the files that were edited, which it returns."""
    with _explained(folder):
        kind = export.files[0].format
        place = _Folder(kind, folder, f"{FOLDERS[kind]}/", export.files)
        return place.write(), place.edited


def listed_files(folder: Path) -> set[str]:
    return {path for _, path in _entries(folder / EXPORT_MANIFEST)}


def _instruction_files(to: Path) -> list[Path]:
    """AGENTS.md, and a CLAUDE.md that is there and neither links to it nor imports it."""
    agents, found = to / AGENTS_FILE, [to / name for name in _CLAUDE_FILES if (to / name).is_file()]
    has_it = any(
        (agents.exists() and file.samefile(agents))
        or re.search(rb"(?<!\S)@[./]*AGENTS\.md", file.read_bytes())
        for file in found
    )
    return [agents, *([] if has_it else found[:1])]


class _Section:
    def __init__(self, file: Path, section: str) -> None:
        self._file = file
        if file.exists() and not file.is_file():
            raise UsageError(f"{file} is not a plain file. Move it away, {_ELSEWHERE}.")
        self._before = file.read_bytes() if file.exists() else b""
        self._after = with_section(self._before, section, str(file))

    def write(self) -> Placed:
        is_changed = self._after != self._before
        if is_changed:
            # It is often a link to CLAUDE.md, and stays one.
            _replace(self._file.resolve(), self._after)
        return Placed("agents", str(self._file), written=[self._file.name] * is_changed)


class _Folder:
    """Its manifest has the hash of each file that we wrote. Other files in it are left alone."""

    def __init__(self, kind: Kind, root: Path, prefix: str, files: list[ExportedFile]) -> None:
        self._kind, self._root = kind, root
        paths = (_inside(file.path.removeprefix(prefix)) for file in files)
        self._files = {p: f.data or f.text.encode() for p, f in zip(paths, files, strict=True)}
        self._wanted = {path: _digest(data) for path, data in self._files.items()}
        self._found, self.edited, ours = {}, list[str](), self._manifest()
        for path in sorted({*self._files, *(path for _, path in ours)}):
            digest = self._digest_of(path)
            if digest and (digest, path) not in ours and digest != self._wanted.get(path):
                self.edited.append(path)
                self._wanted.pop(path, None)
            elif digest:
                self._found[path] = digest
        # They stay listed, so that they are known as edited next time too.
        self._skipped = {path: digest for digest, path in sorted(ours) if path in self.edited}

    def refuse_edits(self) -> None:
        for path in self.edited:
            cause = "has been edited" if path in self._skipped else "is not from `wiki export`"
            fix = f"Move it away or delete it, {_ELSEWHERE}."
            raise UsageError(f"{self._root / path} {cause}. {fix}")

    def write(self) -> Placed:
        written = [path for path, new in self._wanted.items() if self._found.get(path) != new]
        removed = [path for path in self._found if path not in self._wanted]
        if written or removed:
            # With both versions listed, the next export goes on from wherever this one stops.
            self._save_manifest(self._found, self._wanted)
        for path in removed:
            (self._root / path).unlink()
            with suppress(OSError):
                for folder in Path(path).parents[:-1]:
                    (self._root / folder).rmdir()
        for path in written:
            _replace(self._root / path, self._files[path])
        self._save_manifest(self._wanted)
        return Placed(self._kind, str(self._root), len(self._files), written, removed)

    def _manifest(self) -> set[tuple[str, str]]:
        file = self._root / EXPORT_MANIFEST
        if file.is_file():
            return _entries(file)
        if self._root.exists() and (not self._root.is_dir() or _holds_anything(self._root)):
            raise UsageError(f"{self._root} is not from `wiki export`. Move it away, {_ELSEWHERE}.")
        return set()

    def _digest_of(self, path: str) -> str | None:
        file = self._root / path
        above = [self._root / folder for folder in Path(path).parents[:-1]]
        for each in (*above, file):
            if each.is_symlink() or (each.exists() and each.is_file() != (each is file)):
                raise UsageError(f"{each} is not from `wiki export`. Move it away, {_ELSEWHERE}.")
        return _digest(file.read_bytes()) if file.exists() else None

    def _save_manifest(self, *versions: Mapping[str, str]) -> None:
        entries = {entry for version in (*versions, self._skipped) for entry in version.items()}
        data = "".join(f"{digest}  {path}\n" for path, digest in sorted(entries)).encode()
        file = self._root / EXPORT_MANIFEST
        if not file.is_file() or file.read_bytes() != data:
            _replace(file, data)


def _entries(manifest: Path) -> set[tuple[str, str]]:
    entries = _ENTRY.findall(manifest.read_text("utf-8-sig", errors="replace"))
    return {(digest, path) for digest, path in entries if _is_inside(path)}


def _holds_anything(folder: Path) -> bool:
    """A new clone, with only its .git, does not."""
    return any(not (f.name.startswith(".") or is_clutter(f.name)) for f in folder.iterdir())


def _digest(data: bytes) -> str:
    # Git on Windows changes line ends, which is no edit.
    return digest_bytes(data.replace(b"\r\n", b"\n"))


def _is_inside(path: str) -> bool:
    return all(re.fullmatch(r"[^.\\:\0][^\\:\0]*", name) for name in path.split("/"))


def _inside(path: str) -> str:
    """The files may have come from another machine."""
    if not _is_inside(path):
        raise WikiError(f"The export names {path}, which is outside its folder. Export again.")
    return path


def _replace(file: Path, data: bytes) -> None:
    with replacing(file) as stream:
        stream.write(data)


@contextmanager
def _explained(to: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WikiError(
            f"{error.filename or to} cannot be written: {error.strerror}. Make {to} a writable "
            f"folder, {_ELSEWHERE}."
        ) from error
