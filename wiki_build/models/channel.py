"""What the gateway needs of a way to reach a model, be it a provider or a command."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Protocol

from wiki_build.models.prompt import Prompt


@dataclass(frozen=True)
class Answer:
    text: str
    cut_off: bool = False
    # Whether reasoning came apart from the text.
    reasoned: bool = False
    # 0 where the model did not say.
    prompt_tokens: int = 0
    reply_tokens: int = 0


class Kind(Enum):
    TRANSIENT = auto()
    TIMEOUT = auto()
    # This request will never be served, but another may be.
    REJECTED = auto()
    FILTERED = auto()
    TOO_LONG = auto()
    # No request will be served for now.
    REFUSED = auto()


@dataclass(eq=False)
class Fault(Exception):
    """A request got no answer. The cause is in others' words, and may hold a key."""

    kind: Kind
    # Goes on from "The writer (NAME)".
    what: str
    cause: str
    fix: str
    retry_after: float | None = None


class Channel(Protocol):
    def window(self) -> int:
        """In tokens, for when the settings give none."""

    def output_limit(self) -> int | None: ...

    def prices(self) -> tuple[float | None, float | None]:
        """For a million tokens of prompt, and of reply."""

    def check(self) -> None:
        """Raises a fault that is plain without a request."""

    def send(self, prompt: Prompt[Any], max_tokens: int, window: int) -> Answer:
        """Raises a fault if no answer comes."""
