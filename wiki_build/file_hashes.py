"""The hashes of files, without reading again those that cannot have changed.

A file's size, times and inode are only a hint. A second write within one tick of the disk's clock
would leave them the same, so no hash is remembered until its file has lain still for longer.
"""

import contextlib
import os
import time
import zlib
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path

import msgspec

from wiki_build.hashing import module_version

# The coarsest clock in use is FAT's.
_STILL_NANOSECONDS = 2_500_000_000
_Signature = tuple[int, int, int, int]
_Known = dict[str, tuple[_Signature, str]]
# By the file that keeps them: what this process last found.
_FOUND: dict[Path, _Known] = {}
_signature: Callable[[os.stat_result], _Signature] = attrgetter(
    "st_size", "st_mtime_ns", "st_ctime_ns", "st_ino"
)


class FileHashes:
    """For one look at a project. Without a file, it remembers nothing."""

    def __init__(self, file: Path | None = None, *, trust: bool = True) -> None:
        self._file = file
        self._known = (_FOUND.get(file) or _load(file)) if file and trust else {}
        self._found: _Known = {}
        self._still_since = time.time_ns() - _STILL_NANOSECONDS

    def digest(self, name: str, status: os.stat_result, compute: Callable[[str], str]) -> str:
        """`status` must be from before `compute` reads the file."""
        signature, known = _signature(status), self._known.get(name)
        if known is None or known[0] != signature:
            known = signature, compute(name)
            if max(status.st_mtime_ns, status.st_ctime_ns) >= self._still_since:
                return known[1]
        self._found[name] = known
        return known[1]

    def note_written(self, file: Path, digest: str) -> None:
        """Of a large file that only builds write."""
        self._found[str(file)] = _signature(file.stat()), digest

    def remember(self) -> None:
        """For this process's next look."""
        if self._file:
            _FOUND.clear()
            _FOUND[self._file] = self._found

    def save(self) -> None:
        """For other processes. It is only a cache, so a failure costs nothing but time."""
        if self._file:
            with contextlib.suppress(OSError, OverflowError, UnicodeError):
                data = msgspec.msgpack.encode(self._found)
                self._file.parent.mkdir(parents=True, exist_ok=True)
                self._file.write_bytes(_checksum(data) + data)


def _load(file: Path) -> _Known:
    try:
        stored = file.read_bytes()
        is_sound = stored[:4] == _checksum(stored[4:])
        return msgspec.msgpack.decode(stored[4:], type=_Known) if is_sound else {}
    except (OSError, msgspec.DecodeError):
        return {}


def _checksum(data: bytes) -> bytes:
    """What is remembered of a file may differ in another release."""
    return zlib.crc32(data, zlib.crc32(module_version("wiki_build.ingest.scan").encode())).to_bytes(
        4
    )
