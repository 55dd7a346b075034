"""The rows of chat mining. Their text has its keys masked."""

from msgspec import Struct, field


class Exchange(Struct, frozen=True):
    """What a person said, and the replies to it."""

    question: str
    answers: tuple[str, ...]
    time: float
    # Its place among all that were read of its conversation.
    number: int = 0


class Topic(Struct):
    """One subject of one conversation."""

    # Short texts whose vectors place it, and how often each of its rarest words came.
    cues: list[str] = field(default_factory=list)
    terms: dict[str, int] = field(default_factory=dict)
    # Held until the topic is a candidate, by when the tool may have deleted the chat.
    exchanges: list[Exchange] = field(default_factory=list)


class ChatRecord(Struct):
    """A conversation that passed the filters."""

    tool: str
    id: str
    title: str = ""
    category: str = ""
    folder: str = ""
    is_core: bool = False
    # Marks that it shares with its branches and copies, which are not further conversations.
    kin: list[str] = field(default_factory=list)
    # A hash of each message that has been read.
    seen: list[str] = field(default_factory=list)
    topics: list[Topic] = field(default_factory=list)
    # Its notes, each with the hash of what was written there. The last may be added to.
    notes: dict[str, str] = field(default_factory=dict)
    is_forgotten: bool = False


class Candidate(Struct, frozen=True):
    """An excerpt that waits for the writer or for a person."""

    # Why it is one, and the time of its last message.
    reason: str
    time: float
    # The Markdown of each exchange.
    sections: tuple[str, ...]
