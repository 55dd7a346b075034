"""Reading JSON one record at a time, so that memory does not grow with the file."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import IO

import ijson

from wiki_build.mining.formats.interface import Oddities, Record, UnreadableChatsError, record_of

# Of one conversation in an export, or one line of a log; and of one file, unpacked.
MAX_RECORD_BYTES = 128 * 2**20
MAX_FILE_BYTES = 16 * 2**30
_CHUNK = 2**16
_LONGEST_ESCAPE = 12
# Exports hold halves of emoji where a text was cut, which the parser cannot decode. The first
# two alternatives pass over an escaped backslash and a whole pair.
_ESCAPE = re.compile(
    rb"(\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)|\\u[dD][89a-fA-F][0-9a-fA-F]{2}"
)


class _Feed:
    """A stream for the parser, with every character whole, and a limit on each record."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._held = stream, b""
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self.total = self.record_start = 0

    def read(self, size: int) -> bytes:
        while size and (chunk := self._stream.read(_CHUNK)):
            self.total += len(chunk)
            _check_size(self.total)
            if self.total - self.record_start > MAX_RECORD_BYTES:
                raise UnreadableChatsError(
                    f"has a conversation of more than {MAX_RECORD_BYTES // 2**20} MB, so it was "
                    "read only up to there. Take that one out."
                )
            data = self._held + self._decoder.decode(chunk).encode()
            # No escape may be cut in two, and none has a quote or a space inside it.
            is_clear = b"\\" not in data[-_LONGEST_ESCAPE:]
            cut = len(data) if is_clear else max(data.rfind(b'"'), data.rfind(b" ")) + 1
            self._held = data[cut:]
            if cut:
                return _mended(data[:cut])
        rest, self._held = (self._held, b"") if size else (b"", self._held)
        return _mended(rest)


def _mended(data: bytes) -> bytes:
    return _ESCAPE.sub(lambda found: found[1] or rb"\ufffd", data)


def json_items(stream: IO[bytes]) -> Iterator[Record]:
    """The items of an array. Those before a fault are given, and then it is raised."""
    feed = _Feed(stream)
    try:
        for item in ijson.items(feed, "item"):
            feed.record_start = feed.total
            yield record_of(item)
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        raise UnreadableChatsError(
            "is cut off or is not valid JSON, so it was read only up to the fault. "
            "Download or unpack it again."
        ) from error


def json_lines(stream: IO[bytes], oddities: Oddities) -> Iterator[Record]:
    total = 0
    while line := stream.readline(MAX_RECORD_BYTES):
        _check_size(total := total + len(line))
        try:
            yield record_of(json.loads(line.decode("utf-8-sig", "replace")))
        except (ValueError, RecursionError):
            # A last line without its end is still being written.
            is_whole = line.endswith(b"\n") or len(line) == MAX_RECORD_BYTES
            oddities["lines that are not JSON"] += is_whole and not line.isspace()


def _check_size(total: int) -> None:
    if total > MAX_FILE_BYTES:
        raise UnreadableChatsError(f"holds more than {MAX_FILE_BYTES // 2**30} GB. Split it.")
