"""Telling from its content what kind of file this is, and reading it as that."""

import codecs
import io
import itertools
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, cast

from wiki_build import extras
from wiki_build.store.records import Problem
from wiki_build.tools.mining.formats import chatgpt, claude, claude_code, codex, hermes
from wiki_build.tools.mining.formats.interface import (
    Chat,
    NotChatsError,
    Oddities,
    UnreadableChatsError,
    json_items,
    json_lines,
)

# Only these are looked into, of the files in a folder or an archive.
ENDINGS = (".json", ".jsonl", ".zst", ".zip", ".db", ".sqlite")
Found = Iterator[Chat | Problem]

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


def read_file(file: Path, oddities: Oddities, *, is_named: bool) -> Found:
    """A fault is given as a problem, after all that could be read."""
    return _guarded(lambda: file.open("rb"), file, oddities, is_named=is_named, depth=0)


def _guarded(
    opener: Callable[[], IO[bytes]], file: Path, oddities: Oddities, *, is_named: bool, depth: int
) -> Found:
    is_expected = is_named or file.name.lower().startswith("conversations")
    try:
        with opener() as stream:
            yield from _read(stream, file, oddities, is_expected, depth)
    except NotChatsError as error:
        if is_named or (is_expected and file.suffix.lower() == ".json"):
            yield Problem(str(file), _MANIFEST if "manifest" in file.name else str(error))
    except UnreadableChatsError as error:
        yield Problem(str(file), str(error))
    except _DAMAGE as error:
        yield Problem(str(file), _DAMAGED.format(error))
    except OSError as error:
        yield Problem(str(file), f"cannot be read: {error.strerror or error}. Check the file.")


def _read(
    stream: IO[bytes], file: Path, oddities: Oddities, is_expected: bool, depth: int
) -> Found:
    head = cast(io.BufferedReader, stream).peek(64)
    if head.startswith(hermes.SIGNATURE) and not depth:
        yield from hermes.read(file, oddities)
    elif head.startswith(_ZIP) and depth < _MOST_NESTED:
        yield from _archive(stream, file, oddities, depth + 1)
    elif head.startswith(_ZSTANDARD) and depth < _MOST_NESTED:
        yield from _packed(stream, file, oddities, is_expected)
    elif head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise NotChatsError("is saved as UTF-16. Name the file as the tool wrote it.")
    elif head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"["):
        yield from _export(stream, oddities, is_expected)
    elif is_expected or file.suffix.lower() in (".jsonl", ".zst"):
        yield _log(stream, file, oddities)
    else:
        raise NotChatsError(_NOT_OURS)


def _packed(stream: IO[bytes], file: Path, oddities: Oddities, is_expected: bool) -> Found:
    if not extras.is_installed("codex"):
        raise UnreadableChatsError(extras.needs("codex"))
    import zstandard

    unpacked = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
    plain = io.BufferedReader(cast(io.RawIOBase, unpacked))
    try:
        yield from _read(plain, file, oddities, is_expected, _MOST_NESTED)
    except zstandard.ZstdError as error:
        raise UnreadableChatsError(_DAMAGED.format(error)) from error


def _archive(stream: IO[bytes], file: Path, oddities: Oddities, depth: int) -> Found:
    is_empty = True
    with zipfile.ZipFile(stream) as archive:
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            inner = file / member.filename.lstrip("/")
            if inner.name.startswith(".") or not inner.name.lower().endswith(ENDINGS):
                continue
            if member.flag_bits & 1:
                raise UnreadableChatsError("has a password. Unpack it, and name the folder.")
            opener = partial(archive.open, member)
            is_empty &= not inner.name.startswith("conversations")
            for found in _guarded(opener, inner, oddities, is_named=False, depth=depth):
                is_empty = False
                yield found
    if is_empty:
        raise NotChatsError(_NOT_OURS)


def _export(stream: IO[bytes], oddities: Oddities, is_expected: bool) -> Found:
    strange, is_ours = 0, False
    try:
        for record in json_items(stream):
            if export := next((each for each in _EXPORTS if each.is_own(record)), None):
                is_ours = True
                yield export.read(record, oddities)
            elif (strange := strange + 1) > _MOST_STRANGE and not is_ours:
                break
    except UnreadableChatsError as error:
        if is_ours or is_expected:
            raise
        raise NotChatsError(_NOT_OURS) from error
    if strange and not is_ours:
        raise NotChatsError(_NOT_OURS)
    oddities["records that are not conversations"] += strange


def _log(stream: IO[bytes], file: Path, oddities: Oddities) -> Chat:
    own, opening = Oddities(), []
    records = json_lines(stream, own)
    for record in itertools.islice(records, _MOST_STRANGE):
        opening.append(record)
        if log := next((each for each in _LOGS if each.is_own(record)), None):
            chat: Chat = log.read(itertools.chain(opening, records), file, own)
            oddities.update(own)
            return chat
    raise NotChatsError(_NOT_OURS)
