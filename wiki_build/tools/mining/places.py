"""Finding conversations in folders, archives and files, whose kind is told from their content."""

import codecs
import io
import itertools
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, cast

from wiki_build import extras
from wiki_build.project import Project
from wiki_build.store.records import Problem
from wiki_build.tools.mining.formats import chatgpt, claude, claude_code, codex, hermes
from wiki_build.tools.mining.formats.interface import (
    Chat,
    NotChatsError,
    Skipped,
    UnreadableChatsError,
    json_items,
    json_lines,
)

# Only these are looked into, of the files in a folder or an archive.
_ENDINGS = (".json", ".jsonl", ".zst", ".zip", ".db", ".sqlite")
Found = Iterator[Chat | Problem]

_HOMES = (".claude", ".codex", ".hermes")
_NO_CHATS_IN = {"subagents", "tool-results", "node_modules", "site-packages", "__MACOSX"}
_EXPORTS = (chatgpt, claude)
_LOGS = (claude_code, codex)
_ZIP, _ZSTANDARD = b"PK", b"\x28\xb5\x2f\xfd"
# A file is not ours if none of so many records at its start is.
_MOST_STRANGE = 200
# An export may come as archives in an archive.
_MOST_NESTED = 2
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)
_DAMAGED = "is damaged ({}). Download or copy it again."
_NOT_OURS = (
    "holds no conversations of ChatGPT, Claude, Claude Code, Codex or Hermes. Name an export's "
    "ZIP or its conversations.json, a log, or a state.db."
)
_MANIFEST = "only lists the parts of an export. Download the one with the conversations."


class Place(NamedTuple):
    path: Path
    is_core: bool = False
    # A tool's usual home, which is not there if the tool is not used.
    is_guess: bool = False


def places_for(project: Project, named: Sequence[Path], *, is_core: bool) -> list[Place]:
    """Those that are named, or else those of the settings, or else the tools' homes."""
    configured = [
        Place(_absolute(project.root, source.path), source.core)
        for source in project.settings.mine.all_sources
    ]
    places = [Place(_absolute(Path.cwd(), path)) for path in named] or configured or _homes()
    core = [place.path for place in configured if place.is_core]
    return [
        place._replace(is_core=is_core or any(map(place.path.is_relative_to, core)))
        for place in dict.fromkeys(places)
    ]


def chats_in(place: Place, skipped: Skipped) -> Found:
    if place.path.is_dir():
        unlisted: list[OSError] = []
        for file in _files(place.path, unlisted):
            yield from _read_file(file, skipped, is_named=False)
        for error in unlisted:
            yield Problem(error.filename, f"cannot be read: {error.strerror}. Make it readable.")
    elif place.path.is_file():
        yield from _read_file(place.path, skipped, is_named=True)
    elif not place.is_guess:
        yield Problem(str(place.path), "is no file or folder. Correct the path.")


def _absolute(base: Path, path: str | Path) -> Path:
    with suppress(RuntimeError):
        path = Path(path).expanduser()
    return Path(os.path.realpath(base / path))


def _homes() -> list[Place]:
    def home(variable: str, usual: str | Path) -> Path:
        return _absolute(Path.cwd(), os.environ.get(variable) or usual)

    local = os.environ.get("LOCALAPPDATA") if sys.platform == "win32" else None
    hermes = home("HERMES_HOME", Path(local, "hermes") if local else "~/.hermes")
    codex = home("CODEX_HOME", "~/.codex")
    paths = [
        home("CLAUDE_CONFIG_DIR", "~/.claude") / "projects",
        codex / "sessions",
        codex / "archived_sessions",
        hermes / "state.db",
        *sorted(hermes.glob("profiles/*/state.db")),
    ]
    return [Place(path, is_guess=True) for path in paths]


def _files(folder: Path, unlisted: list[OSError]) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, onerror=unlisted.append):
        shown = (name for name in folders if name in _HOMES or not name.startswith("."))
        folders[:] = sorted(set(shown) - _NO_CHATS_IN)
        for name in sorted(names):
            file = Path(parent, name)
            if name.lower().endswith(_ENDINGS) and not name.startswith(".") and file.is_file():
                yield file


def _read_file(file: Path, skipped: Skipped, *, is_named: bool) -> Found:
    return _guarded(lambda: file.open("rb"), file, skipped, is_named=is_named, depth=0)


def _guarded(
    opener: Callable[[], IO[bytes]], file: Path, skipped: Skipped, *, is_named: bool, depth: int
) -> Found:
    """A fault is given as a problem, after all that could be read."""
    is_expected = is_named or file.name.lower().startswith("conversations")
    try:
        with opener() as stream:
            yield from _read(stream, file, skipped, is_expected, depth)
    except NotChatsError as error:
        if is_named or (is_expected and file.suffix.lower() == ".json"):
            yield Problem(str(file), _MANIFEST if "manifest" in file.name else str(error))
    except UnreadableChatsError as error:
        yield Problem(str(file), str(error))
    except _DAMAGE as error:
        yield Problem(str(file), _DAMAGED.format(error))
    except OSError as error:
        yield Problem(str(file), f"cannot be read: {error.strerror or error}. Check the file.")


def _read(stream: IO[bytes], file: Path, skipped: Skipped, is_expected: bool, depth: int) -> Found:
    head = cast(io.BufferedReader, stream).peek(64)
    if head.startswith(hermes.SIGNATURE) and not depth:
        yield from hermes.read(file, skipped)
    elif head.startswith(_ZIP) and depth < _MOST_NESTED:
        yield from _archive(stream, file, skipped, depth + 1)
    elif head.startswith(_ZSTANDARD) and depth < _MOST_NESTED:
        yield from _packed(stream, file, skipped, is_expected)
    elif head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise NotChatsError("is saved as UTF-16. Name the file as the tool wrote it.")
    elif head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"["):
        yield from _export(stream, skipped, is_expected)
    elif is_expected or file.suffix.lower() in (".jsonl", ".zst"):
        yield _log(stream, file, skipped)
    else:
        raise NotChatsError(_NOT_OURS)


def _packed(stream: IO[bytes], file: Path, skipped: Skipped, is_expected: bool) -> Found:
    if not extras.is_installed("codex"):
        raise UnreadableChatsError(extras.needs("codex"))
    import zstandard

    unpacked = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
    plain = io.BufferedReader(cast(io.RawIOBase, unpacked))
    try:
        yield from _read(plain, file, skipped, is_expected, _MOST_NESTED)
    except zstandard.ZstdError as error:
        raise UnreadableChatsError(_DAMAGED.format(error)) from error


def _archive(stream: IO[bytes], file: Path, skipped: Skipped, depth: int) -> Found:
    is_empty = True
    with zipfile.ZipFile(stream) as archive:
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            inner = file / member.filename.lstrip("/")
            if inner.name.startswith(".") or not inner.name.lower().endswith(_ENDINGS):
                continue
            if member.flag_bits & 1:
                raise UnreadableChatsError("has a password. Unpack it, and name the folder.")
            opener = partial(archive.open, member)
            is_empty &= not inner.name.startswith("conversations")
            for found in _guarded(opener, inner, skipped, is_named=False, depth=depth):
                is_empty = False
                yield found
    if is_empty:
        raise NotChatsError(_NOT_OURS)


def _export(stream: IO[bytes], skipped: Skipped, is_expected: bool) -> Found:
    strange, is_ours = 0, False
    try:
        for record in json_items(stream):
            if export := next((each for each in _EXPORTS if each.is_own(record)), None):
                is_ours = True
                yield export.read(record, skipped)
            elif (strange := strange + 1) > _MOST_STRANGE and not is_ours:
                break
    except UnreadableChatsError as error:
        if is_ours or is_expected:
            raise
        raise NotChatsError(_NOT_OURS) from error
    if strange and not is_ours:
        raise NotChatsError(_NOT_OURS)
    skipped["records that are not conversations"] += strange


def _log(stream: IO[bytes], file: Path, skipped: Skipped) -> Chat:
    own, opening = Skipped(), []
    records = json_lines(stream, own)
    for record in itertools.islice(records, _MOST_STRANGE):
        opening.append(record)
        if log := next((each for each in _LOGS if each.is_own(record)), None):
            chat: Chat = log.read(itertools.chain(opening, records), file, own)
            skipped.update(own)
            return chat
    raise NotChatsError(_NOT_OURS)
