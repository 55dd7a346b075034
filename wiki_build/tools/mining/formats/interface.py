"""What a chat format gives: the visible words of each conversation, and nothing else."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import IO, Any, NamedTuple

import ijson

# What could not be read, by count. Each key completes "left out 3 …".
Skipped = Counter[str]
# In the year 5000. A later time is in milliseconds.
_LAST_SECOND = 1e11
# Of one conversation in an export, or one line of a log; and of one file, unpacked.
MAX_RECORD_BYTES = 128 * 2**20
MAX_FILE_BYTES = 16 * 2**30
_LONGEST_ESCAPE, _READ_ON = 12, 256
# Exports hold halves of emoji where a text was cut, which the parser cannot decode. The first
# two alternatives pass over an escaped backslash and a whole pair.
_ESCAPE = re.compile(
    rb"(\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)|\\u[dD][89a-fA-F][0-9a-fA-F]{2}"
)
# The tools submit these as if they were typed, or put them before what was.
_KNOWN = (
    r"system-reminder|ide_\w+|local-command-\w+|command-(?:name|message|args|contents)"
    r"|bash-(?:input|stdout|stderr)|session-start-hook|(?:task|subagent)[_-]notification"
    r"|(?:agent|teammate|cross-session)-message|(?:environment|goal)_context|in-app-browser-context"
    r"|(?:external_)?codex_\w+|turn_aborted|user_instructions|user_shell_command"
    r"|(?P<word>tick|heartbeat|skill)"
)
_KNOWN_OPENING = re.compile(rf"(?s)\s*<({_KNOWN})(?:\s[^<>]*)?>.*?(?:(?P<end></\1>)|\Z)")
_IMAGE_MARK = re.compile(r"\s*</?image(?: name=[^<>]*)?>\s*")
_REMINDER = re.compile(
    r"<(system-reminder|ide_opened_file|ide_selection)\b[^<>]*>(?:(?!<\1).)*?</\1>", re.DOTALL
)
_ELEMENT = re.compile(r"\s*<([a-z][a-z0-9_-]*)(?:\s[^<>]*)?>(.*?)</\1>\s*", re.DOTALL)
# Around the user's own text. The closing tag repeats the id.
_PASTE_MARK = re.compile(r'</?pasted_content(?: id="[^"]*")?>\n?')


class Message(NamedTuple):
    is_person: bool
    text: str
    # In seconds since the epoch, or 0 if it is not known.
    time: float = 0
    # With what the tool added. It is known by this too, so a new rule on that mines nothing again.
    logged: str = ""


class Chat(NamedTuple):
    tool: str
    id: str
    title: str
    messages: list[Message]
    updated: float = 0
    # The conversation that it was branched from, whose messages it repeats.
    origin: str = ""
    # The working folder of a coding agent.
    folder: str = ""
    # A subagent's or a timed job's, in which no person took part.
    is_automatic: bool = False

    @property
    def last_active(self) -> float:
        return max([self.updated, *(message.time for message in self.messages)])


class UnreadableChatsError(Exception):
    """The message follows the file's name, and gives the cause and the fix."""


class NotChatsError(UnreadableChatsError):
    """In a folder or an archive, such a file is none of our business."""


class Record(dict[str, Any]):
    """A JSON object. A field that is missing, or of another type than is asked for, is empty."""

    @classmethod
    def of(cls, value: object) -> "Record":
        return cls(value) if isinstance(value, dict) else cls()

    def record(self, name: str) -> "Record":
        return Record.of(self.get(name))

    def array(self, name: str) -> list[Any]:
        return value if isinstance(value := self.get(name), list) else []

    def records(self, name: str) -> list["Record"]:
        return [Record(item) for item in self.array(name) if isinstance(item, dict)]

    def text(self, name: str) -> str:
        return value if isinstance(value := self.get(name), str) else ""

    def time(self, name: str) -> float:
        """From seconds, milliseconds or ISO 8601."""
        written = str(self.get(name))
        try:
            seconds = float(written)
        except ValueError:
            try:
                moment = datetime.fromisoformat(written)
            except ValueError:
                return 0
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        seconds = seconds / 1000 if seconds > _LAST_SECOND else seconds
        return seconds if 0 < seconds < _LAST_SECOND else 0


def words_in(content: object) -> str:
    """Of one part or a list of them. An object is an image, or else has its words under `text`."""
    parts = content if isinstance(content, list) else [content]
    return joined([p if isinstance(p, str) else Record.of(p).text("text") for p in parts])


def joined(texts: list[str]) -> str:
    return "\n\n".join(text.strip("\n") for text in texts if text.strip())


def thread(parents: Mapping[str, str], leaf: str) -> list[str]:
    """From the root to the leaf. Edited and regenerated turns are on other branches."""
    path: dict[str, None] = {}
    while leaf in parents and leaf not in path:
        path[leaf], leaf = None, parents[leaf]
    return list(reversed(path))


# Reading JSON one record at a time, so that memory does not grow with the file.


class _Feed:
    """A stream for the parser, with every character whole, and a limit on each record."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self.total = self.record_start = 0

    def read(self, size: int) -> bytes:
        data = bytearray(self._take(size))
        # No escape may be cut in two.
        while b"\\" in data[-_LONGEST_ESCAPE:] and (more := self._take(_READ_ON)):
            data += more
        whole = self._decoder.decode(data).encode()
        return _ESCAPE.sub(lambda found: found[1] or rb"\ufffd", whole)

    def _take(self, size: int) -> bytes:
        chunk = self._stream.read(size)
        self.total += len(chunk)
        _check_size(self.total)
        if self.total - self.record_start > MAX_RECORD_BYTES:
            raise UnreadableChatsError(
                f"has a conversation of more than {MAX_RECORD_BYTES // 2**20} MB, so it was "
                "read only up to there. Take that one out."
            )
        return chunk


def json_items(stream: IO[bytes]) -> Iterator[Record]:
    """The items of an array. Those before a fault are given, and then it is raised."""
    feed = _Feed(stream)
    try:
        for item in ijson.items(feed, "item"):
            feed.record_start = feed.total
            yield Record.of(item)
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        raise UnreadableChatsError(
            "is cut off or is not valid JSON, so it was read only up to the fault. "
            "Download or unpack it again."
        ) from error


def json_lines(stream: IO[bytes], skipped: Skipped) -> Iterator[Record]:
    total = 0
    while line := stream.readline(MAX_RECORD_BYTES):
        _check_size(total := total + len(line))
        try:
            yield Record.of(json.loads(line.decode("utf-8-sig", "replace")))
        except (ValueError, RecursionError):
            # A last line without its end is still being written.
            is_whole = line.endswith(b"\n") or len(line) == MAX_RECORD_BYTES
            skipped["lines that are not JSON"] += is_whole and not line.isspace()


def _check_size(total: int) -> None:
    if total > MAX_FILE_BYTES:
        raise UnreadableChatsError(f"holds more than {MAX_FILE_BYTES // 2**30} GB. Split it.")


# Telling what a coding agent puts into the user's turn from markup that the user pasted.


def own_words(blocks: Sequence[str], is_typed: bool | None = None) -> list[str]:
    """The blocks of one message. `is_typed` is None if the log does not say who wrote it."""
    texts = [_without_known(block, bool(is_typed)) for block in blocks]
    texts = [text for text in texts if text.strip() and not _IMAGE_MARK.fullmatch(text)]
    if not is_typed:
        # A person types one block, so markup in a block beside it is the tool's.
        is_tools = is_typed is False or len(texts) > 1
        texts = [
            text
            for text in texts
            if text.lstrip().startswith("<pasted_content") or not _is_note(text, is_tools)
        ]
    return [_PASTE_MARK.sub("", text) for text in texts]


def _without_known(text: str, is_typed: bool) -> str:
    start = 0
    while found := _KNOWN_OPENING.match(text, start):
        # A person may ask about such a tag, or have one of the same plain name.
        if (is_typed and not found["end"]) or (found["word"] and text[found.end() :].strip()):
            break
        start = found.end()
    return _REMINDER.sub("", text[start:])


def _is_note(text: str, is_any_markup: bool) -> bool:
    """Whether it is only elements such as `<two_words>Prose</two_words>`.

    Pasted HTML has names of one word, and pasted XML has further elements where a note has prose.
    """
    start = 0
    while found := _ELEMENT.match(text, start):
        is_tools = re.search("[_-]", found[1]) and not found[2].lstrip().startswith("<")
        if not (is_any_markup or is_tools):
            return False
        start = found.end()
    return start == len(text)
