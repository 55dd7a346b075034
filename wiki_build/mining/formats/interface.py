"""What a chat format gives: the visible words of each conversation, and nothing else."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

Record = Mapping[str, Any]
# What could not be read, by count. Each key completes "left out 3 …".
Oddities = Counter[str]
# In the year 5000. A later time is in milliseconds.
_LAST_SECOND = 1e11


class Message(NamedTuple):
    is_person: bool
    text: str
    # In seconds since the epoch, or 0 if it is not known.
    time: float = 0
    # With what the tool added. It is known by this too, so a new rule on that mines nothing again.
    logged: str = ""


@dataclass(frozen=True)
class Chat:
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


def record_of(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def list_of(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def records_of(value: object) -> list[Record]:
    return [item for item in list_of(value) if isinstance(item, dict)]


def text_of(value: object) -> str:
    return value if isinstance(value, str) else ""


def joined(texts: list[str]) -> str:
    return "\n\n".join(text.strip("\n") for text in texts if text.strip())


def time_of(value: object) -> float:
    """From seconds, milliseconds or ISO 8601."""
    if not isinstance(value, str | int | float | Decimal):
        return 0
    try:
        seconds = float(value)
    except (ValueError, OverflowError):
        try:
            moment = datetime.fromisoformat(str(value))
        except ValueError:
            return 0
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    seconds = seconds / 1000 if seconds > _LAST_SECOND else seconds
    return seconds if math.isfinite(seconds) and 0 < seconds < _LAST_SECOND else 0


def thread(parents: Mapping[str, str], leaf: str) -> list[str]:
    """From the root to the leaf. Edited and regenerated turns are on other branches."""
    path: dict[str, None] = {}
    while leaf in parents and leaf not in path:
        path[leaf], leaf = None, parents[leaf]
    return list(reversed(path))
