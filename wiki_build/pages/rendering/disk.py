"""The wiki folder: what is in it, whose it is, and replacing a file in one step."""

import errno
import os
import shutil
import unicodedata
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from wiki_build.file_hashes import FileHashes
from wiki_build.files import move_over
from wiki_build.hashing import digest_bytes
from wiki_build.ingest.paths import COPIES, is_figure
from wiki_build.pages.rendering.seal import Seal, seal_of
from wiki_build.project import WIKI_FOLDER

INDEX, LOG, SCHEMA = "index.md", "log.md", "SCHEMA.md"
OVERVIEW, TOPICS = "overview.md", "topics"
PAGES_JSON, LINKS_JSON = "meta/pages.json", "meta/links.json"
DECISIONS_JSON, SOURCES_JSON = "meta/decisions.json", "meta/sources.json"
_META_KEYS = {
    PAGES_JSON: {"path", "title", "sources"},
    LINKS_JSON: {"from", "to", "reason"},
    DECISIONS_JSON: {"key", "value"},
    SOURCES_JSON: {"path"},
}
_NOT_A_PLAIN_FILE = "not a plain file"
TEMPORARY_NAME = ".wiki-build.tmp"
_MANY, _AT_ONCE = 64, 32


def is_page(path: str) -> bool:
    is_listing = path in (INDEX, LOG, SCHEMA) or path.startswith(("meta/", "index/", COPIES))
    return path.lower().endswith(".md") and not is_listing


def is_guides_place(path: str) -> bool:
    """Where the overview and the hubs go. A page may be there too, and then they give way."""
    return path.lower().startswith((OVERVIEW, f"{TOPICS}/"))


def is_guide(path: str, seal: Seal | None) -> bool:
    """Whether a file is the overview or a hub. A page's seal also tells what the page says."""
    return is_guides_place(path) and seal is not None and not (seal.says or seal.marks)


def write_durably(file: Path, text: str) -> None:
    """For a note, which must have outlasted a power cut before its page is replaced."""
    file.parent.mkdir(parents=True, exist_ok=True)
    _replace(file, text, file.with_name(TEMPORARY_NAME))
    # Windows cannot open a folder, and some file systems cannot sync one.
    with suppress(OSError):
        folder = os.open(file.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _write_synced(file: Path, text: str | bytes) -> None:
    with file.open("wb") as stream:
        stream.write(text.encode() if isinstance(text, str) else text)
        stream.flush()
        os.fsync(stream.fileno())


def _replace(file: Path, text: str | bytes, temporary: Path) -> None:
    try:
        _write_synced(temporary, text)
        move_over(temporary, file)
    except OSError as error:
        with suppress(OSError):
            temporary.unlink()
        error.filename = str(file)
        raise


class WikiFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.removed: set[str] = set()

    def scan(self, hashes: FileHashes | None = None) -> dict[str, str]:
        """The hash of everything that has a name which we might want."""
        hashes, found = hashes or FileHashes(), {}
        for path, entry in self._entries(os.fspath(self.root), "", (".md", ".json")):
            digest = _NOT_A_PLAIN_FILE
            with suppress(OSError):
                if entry.is_file(follow_symlinks=False):
                    digest = hashes.digest(entry.path, entry.stat(), _text_digest)
            found[self._name(path)] = digest
        return found

    def figures(self, hashes: FileHashes) -> dict[str, str]:
        """Each with the start of its hash, which is its name unless someone has changed it."""
        found = {}
        for path, entry in self._entries(os.fspath(self.root / COPIES), COPIES, ("",)):
            with suppress(OSError):
                if ".figures/" in path and is_figure(f"{WIKI_FOLDER}/{path}") and entry.is_file():
                    digest = hashes.digest(entry.path, entry.stat(), _file_digest)
                    found[self._name(path)] = digest[:16]
        return found

    def digest(self, path: str) -> str | None:
        try:
            return digest_bytes(self._bytes(path))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            return _NOT_A_PLAIN_FILE

    def text(self, path: str) -> str:
        try:
            return self._bytes(path).decode(errors="replace")
        except OSError:
            return ""

    def seal(self, path: str) -> Seal | None:
        return seal_of(path, self.text(path))

    def is_untouched(self, path: str, published: str | None) -> bool:
        """Whether the file is provably as we wrote it. `published` is its hash in the ledger."""
        if published is not None and self.digest(path) == published:
            return True
        if path in _META_KEYS:
            # These cannot carry a seal, and are for programs: nobody's words are in them.
            return published is not None or self._looks_like_meta(path)
        seal = self.seal(path)
        return seal is not None and seal.is_intact

    def write(self, path: str, text: str | bytes, staged: Path | None = None) -> None:
        """For the one writer. All goes through one temporary file, so kills leave only that.

        `staged` is a file that has the text already.
        """
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            if staged:
                move_over(staged, file)
            else:
                _replace(file, text, self.root / TEMPORARY_NAME)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            # The folder is a link to another disk.
            _replace(file, text, file.with_name(TEMPORARY_NAME))

    def remove(self, path: str) -> None:
        self.removed.add(path)
        (self.root / path).unlink(missing_ok=True)
        with suppress(OSError):
            for folder in Path(path).parents[:-1]:
                (self.root / folder).rmdir()

    def _bytes(self, path: str) -> bytes:
        file = self.root / path
        if file.is_symlink():
            raise OSError(f"{path} is a link")
        return _plain_bytes(file)

    def _name(self, path: str) -> str:
        """Some systems hand back accents decomposed, for a name that is still ours."""
        composed = path if path.isascii() else unicodedata.normalize("NFC", path)
        return composed if composed != path and (self.root / composed).exists() else path

    def _entries(
        self, folder: str, prefix: str, endings: tuple[str, ...]
    ) -> Iterator[tuple[str, os.DirEntry[str]]]:
        try:
            entries = list(os.scandir(folder))
        except OSError:
            return
        for entry in entries:
            name = entry.name
            # A type's folder may be a link. Deeper down, one could lead in a circle.
            if not entry.is_file(follow_symlinks=False) and os.path.isdir(entry):  # noqa: PTH112
                if name.startswith(".") or (prefix and entry.is_symlink()):
                    continue
                yield from self._entries(entry.path, f"{prefix}{name}/", endings)
            if name.lower().endswith(endings) and name.isprintable():
                yield prefix + name, entry

    def _looks_like_meta(self, path: str) -> bool:
        try:
            rows = msgspec.json.decode(self.text(path), type=list[dict[str, object]])
        except msgspec.DecodeError:
            return False
        return all(_META_KEYS[path] <= row.keys() for row in rows)


def _text_digest(file: str) -> str:
    return digest_bytes(_plain_bytes(file))


def _file_digest(file: str) -> str:
    return digest_bytes(Path(file).read_bytes())


def _plain_bytes(file: str | Path) -> bytes:
    with open(file, "rb", buffering=0) as stream:  # noqa: PTH123 (a Path for each file is slow)
        data = stream.readall()
    # Git on Windows changes line ends, which is no edit.
    return data.replace(b"\r\n", b"\n") if b"\r" in data else data


@contextmanager
def staged_files(folder: Path, texts: Mapping[str, str]) -> Iterator[dict[str, Path]]:
    """If they are many, a file for each that only needs its name. One by one, syncing is slow."""
    files = {path: folder / str(number) for number, path in enumerate(texts)}
    try:
        if len(files) >= _MANY:
            folder.mkdir(parents=True, exist_ok=True)
            with ThreadPoolExecutor(_AT_ONCE) as threads:
                list(threads.map(_write_synced, files.values(), texts.values()))
        yield files if len(files) >= _MANY else {}
    finally:
        # Also what a build that was killed has left.
        shutil.rmtree(folder, ignore_errors=True)
