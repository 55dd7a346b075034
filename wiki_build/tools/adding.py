"""Taking in what `wiki add` is given. What could not be compiled is refused, with the cause."""

import filecmp
import io
import lzma
import os
import posixpath
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from msgspec import structs

from wiki_build.errors import UsageError, fix_in_system
from wiki_build.hashing import digest_bytes
from wiki_build.ingest import pictures
from wiki_build.ingest.clutter import why_not_by_content, why_not_by_path
from wiki_build.ingest.converters.cache import load_source
from wiki_build.ingest.converters.interface import (
    MAX_MEMBERS,
    MAX_UNPACKED_BYTES,
    UnreadableError,
    open_archive,
)
from wiki_build.ingest.decode import NotTextError, decode
from wiki_build.ingest.formats import format_of, is_code, is_configuration
from wiki_build.ingest.private import holds_credentials
from wiki_build.ingest.scan import Scan, is_within, source_folders
from wiki_build.models.channel import public_address
from wiki_build.pipeline.notes.records import numbered
from wiki_build.pipeline.survey import Request, take_survey
from wiki_build.project import ADDED_FOLDER, DEFAULT_SOURCE_FOLDER, Project
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import Problem
from wiki_build.text.language import fold
from wiki_build.tools.download import (
    Origin,
    Origins,
    digest_of,
    download,
    too_large,
    without_stated_origin,
)
from wiki_build.tools.old_versions import SourceWriter
from wiki_build.tools.results import Arrival, Arrivals, Uploaded

_LONGEST_STEM = 180
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f]')
# Windows devices, what coding agents load as their instructions, and what would make a project.
_RESERVED = re.compile(
    r"(con|prn|aux|nul|(com|lpt)\d)(\..*)?|(agents|claude|gemini|skill)(\.local|\.override)?\.md"
    r"|wiki\.toml",
    re.IGNORECASE,
)
# They are read as plain text, but tools act on them.
_FOR_TOOLS = re.compile(r"(cmakelists|.*(requirements|constraints).*)\.txt", re.IGNORECASE)
_ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
# Notion puts a large export into archives within the archive.
_PART = re.compile(r"(?:^|/)[^/]*-Part-\d+\.zip$")
_UTF8_NAME = 0x800
_NOT_COPIED = {"__MACOSX", "node_modules", "__pycache__"}
_IGNORE_FILES = {".gitignore", ".wikiignore"}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError)
_TOO_LARGE = f"unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB or {MAX_MEMBERS:,} files."
_WEB = re.compile(r"https?://", re.IGNORECASE)
_CHATS = re.compile(r"conversations(-\d+)?\.json")
_CREDENTIALS = "holds credentials. If it does not, copy it in by hand."
_MINE = "is an export of chats. Give it to `wiki mine`."


# Putting files among the sources, under names that are safe and that overwrite nothing unasked.


def _safe_name(name: str) -> str:
    name = _UNSAFE.sub("-", name.encode(errors="replace").decode()).rstrip(". ") or "file"
    if _RESERVED.fullmatch(name):
        name = f"copy of {name}"
    stem, extension = posixpath.splitext(name)
    return stem.encode()[:_LONGEST_STEM].decode(errors="ignore") + extension[:40]


def _safe_paths(files: Mapping[str, Path]) -> dict[str, Path]:
    safe = {}
    # Many disks take names that differ in case, or in how an accent is stored, for one.
    used = {fold(str(above)) for path in files for above in PurePosixPath(path).parents}
    for path, file in files.items():
        stem, extension = posixpath.splitext("/".join(map(_safe_name, path.split("/"))))
        free = next(name for name in numbered(stem, " ") if fold(name + extension) not in used)
        used.add(fold(free + extension))
        safe[free + extension] = file
    return safe


def _place_for(
    folder: Path, name: str, files: Mapping[str, Path], replace: bool
) -> tuple[Path, dict[str, Path]]:
    """With those of the files that are not there yet. A single file has the path "".

    With `replace`, the other files in a folder of that name stay: they may be the user's own.
    """
    name, is_file = _safe_name(name.lstrip(".")), "" in files
    stem, extension = posixpath.splitext(name) if is_file else (name, "")
    taken = {fold(path.name): path for path in folder.glob("*")}
    for name in (each + extension for each in numbered(stem, " ")):
        top = taken.get(fold(name), folder / name)
        new = {path: file for path, file in files.items() if not _is_copy(top / path, file)}
        is_replaced = replace and top.name == name and (top.is_file() if is_file else top.is_dir())
        if not new or fold(name) not in taken or is_replaced:
            break
    return top, new


def _is_copy(copy: Path, original: Path) -> bool:
    return copy.is_file() and filecmp.cmp(copy, original, shallow=False)


# The files of an archive or a folder, each with its path inside it.


def _files_in_folder(folder: Path) -> dict[str, Path]:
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


def add_sources(project: Project, given: Iterable[str], to: str = "", *, replace: bool) -> Arrivals:
    adder = _Adder(project, to, replace)
    for each in given:
        adder.add(each)
    return adder.arrivals


# A caller of the server names no path of its disk, and no address of its network.


def add_address(project: Project, url: str) -> Arrivals:
    if not _WEB.match(url := url.strip()):
        raise UsageError("That is no web address. Give one that begins with https:// or http://.")
    adder = _Adder(project, _folder_for_callers(project), replace=False, is_trusted=False)
    adder.add(url)
    return adder.arrivals


def add_upload(
    project: Project, name: str, data: bytes, replaces: str, keep_both: bool
) -> Uploaded:
    name = re.split(r"[/\\]", name)[-1]
    documents = _replaceable(project)
    adder = _Adder(project, _folder_for_callers(project), replace=False, is_trusted=False)
    if replaces:
        if replaces not in documents or format_of(name) != format_of(replaces):
            raise UsageError(
                f"{name} cannot replace {replaces}. Name a document among the sources, in the same "
                "format. Code and settings are replaced only on the server's own disk."
            )
        adder.replace_in(posixpath.dirname(replaces))
        name = posixpath.basename(replaces)
    elif namesakes := [p for p in documents if fold(posixpath.basename(p)) == fold(name)]:
        if same := next((p for p in namesakes if documents[p] == digest_bytes(data)), None):
            return Uploaded([Arrival(name, same, False)])
        if not keep_both:
            return Uploaded(namesakes=namesakes)
    adder.add(name, data)
    return Uploaded(**structs.asdict(adder.arrivals))


def _scan(project: Project) -> Scan:
    if not any((project.root / folder).exists() for folder in _source_folders(project)):
        return Scan(())
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        return take_survey(project, ledger, Request(allow_empty=True)).scan


def _replaceable(project: Project) -> dict[str, str]:
    """Sources with their hashes. None is private, and none is code or settings, which may run."""
    sources = _scan(project).documents
    names = {path: posixpath.basename(path) for path in sources if not is_code(path)}
    plain = (p for p, name in names.items() if name == _safe_name(name))
    return {path: sources[path] for path in plain if not _FOR_TOOLS.fullmatch(names[path])}


def most_bytes(project: Project, name: str) -> float:
    """An archive is measured by what it unpacks to."""
    is_archive = _ARCHIVE.search(name)
    return MAX_UNPACKED_BYTES if is_archive else project.settings.reading.megabytes * 2**20


def _folder_for_callers(project: Project) -> str:
    """In any other, such as a repository's top, a new file could be run or taken for settings."""
    is_read = DEFAULT_SOURCE_FOLDER in _source_folders(project)
    return DEFAULT_SOURCE_FOLDER if is_read else ADDED_FOLDER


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
        if any(is_within(project.relative(to), each) for each in (*folders, ADDED_FOLDER)):
            return project.relative(to)
        raise UsageError(f"{to} is not in a source folder. Name one in {', '.join(folders)}.")
    inside = (folder for folder in folders if not folder.startswith(".."))
    # That one is for a project whose source folders are all somebody else's to write in.
    return next((f for f in inside if not (project.root / f / ".obsidian").exists()), ADDED_FOLDER)


class _Adder:
    def __init__(self, project: Project, to: str, replace: bool, is_trusted: bool = True) -> None:
        self._project, self._replace, self._is_trusted = project, replace, is_trusted
        self._folders = _source_folders(project)
        self._to = project.root / _destination(project, self._folders, to)
        self.arrivals = Arrivals()
        self._writer = SourceWriter(project, self.arrivals.old_versions)

    def replace_in(self, folder: str) -> None:
        self._to, self._replace = self._project.root / folder, True

    def add(self, given: str, data: bytes | None = None) -> None:
        """With `data`, what is given is only its name."""
        shown = public_address(given) if _WEB.match(given) else given
        try:
            if data is not None:
                with _on_disk({"": data}) as files:
                    path, is_new = self._add_file(given, given, files[""])
            elif _WEB.match(given):
                most = most_bytes(self._project, "")
                fetched = download(given, most, is_public_only=not self._is_trusted)
                path, is_new = self._add_content(shown, *fetched)
            else:
                path, is_new = self._add_local(given)
            self.arrivals.added.append(Arrival(shown, self._project.relative(path), is_new))
        except UnreadableError as error:
            self.arrivals.refused.append(Problem(shown, str(error)))
        except OSError as error:
            cause = f"{error.strerror or error}" + f" ({error.filename})" * bool(error.filename)
            fix = fix_in_system(error) or "Put that right."
            self.arrivals.refused.append(Problem(shown, f"was not copied: {cause}. {fix}"))

    def _add_local(self, given: str) -> tuple[Path, bool]:
        file = Path(given).expanduser().resolve()
        if not (file.is_file() or file.is_dir()):
            raise UnreadableError("is no file, folder or http(s) address. Check its spelling.")
        is_archive = file.is_file() and _ARCHIVE.search(file.name)
        path = self._project.relative(file)
        if not is_archive and any(is_within(path, folder) for folder in self._folders):
            return file, False
        if file.is_dir():
            if self._to.resolve().is_relative_to(file):
                raise UnreadableError("holds this project. List it as `sources` in wiki.toml.")
            return self._add_tree(given, file.name, _files_in_folder(file))
        return self._add_file(given, file.name, file)

    def _add_file(self, shown: str, name: str, file: Path) -> tuple[Path, bool]:
        if holds_credentials(file, name):
            raise UnreadableError(_CREDENTIALS)
        if file.stat().st_size > (most := most_bytes(self._project, name)):
            raise too_large(most)
        return self._add_content(shown, name, file.read_bytes())

    def _add_content(
        self, shown: str, name: str, data: bytes, origin: Origin | None = None
    ) -> tuple[Path, bool]:
        kept = (
            bytes
            if self._is_trusted or (origin and name.endswith(".html"))
            else without_stated_origin
        )
        if _ARCHIVE.search(name):
            with _on_disk(
                {p: kept(each) for p, each in files_in_archive(name, data).items()}
            ) as files:
                return self._add_tree(shown, _ARCHIVE.sub("", name), files)
        _try_reading(self._project, name, data := kept(data))
        with _on_disk({"": data}) as files:
            file, is_new = self._copy(name, files)
        origins, path = Origins.load(self._project), self._project.relative(file)
        if origin:
            origins.files[path] = structs.replace(origin, digest=digest_of(data))
        if origin or (is_new and origins.files.pop(path, None)):
            origins.save(self._project)
        return file, is_new

    def _add_tree(self, shown: str, name: str, files: Mapping[str, Path]) -> tuple[Path, bool]:
        # Only at the top: a repository may have such a file among its samples.
        if any(map(_CHATS.fullmatch, files)):
            raise UnreadableError(_MINE)
        for path in (path for path in files if posixpath.basename(path) in _IGNORE_FILES):
            try:
                decode(files[path].read_bytes())
            except NotTextError as error:
                raise UnreadableError(f"would stop every build: its {path} {error}") from error
        # A build would skip them, but the sources are often committed.
        kept = {p: f for p, f in files.items() if not holds_credentials(f, posixpath.basename(p))}
        for path in sorted(files.keys() - kept.keys()):
            self.arrivals.refused.append(Problem(posixpath.join(shown, path), _CREDENTIALS))
        if not any(map(format_of, kept)):
            raise UnreadableError("holds no file in a format that is read. See docs/sources.md.")
        return self._copy(name, _safe_paths(kept))

    def _copy(self, name: str, files: Mapping[str, Path]) -> tuple[Path, bool]:
        """Returns where it is, and whether it had to be written."""
        if not self._is_trusted and self._names_private_picture(name, files):
            raise UnreadableError(
                "names a picture that only a private note shows, and so would publish it. Take "
                "that picture out, or give your own another name."
            )
        top, new = _place_for(self._to, name, files, self._replace)
        for path, file in new.items():
            with file.open("rb") as stream:
                self._writer.write(top / path, stream)
        return top, bool(new)

    def _names_private_picture(self, name: str, files: Mapping[str, Path]) -> bool:
        marks = [m for p, f in files.items() for m in pictures.mentions(p or name, f.read_bytes())]
        private = _scan(self._project).private_pictures if marks else ()
        return len(pictures.unnamed(private, marks)) < len(private)


@contextmanager
def _on_disk(contents: Mapping[str, bytes]) -> Iterator[dict[str, Path]]:
    with TemporaryDirectory() as folder:
        files = {path: Path(folder, str(number)) for number, path in enumerate(contents)}
        for path, file in files.items():
            file.write_bytes(contents[path])
        yield files


def _try_reading(project: Project, name: str, data: bytes) -> None:
    if _CHATS.fullmatch(name.lstrip(".")):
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
