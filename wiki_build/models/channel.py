"""What the gateway needs of a way to reach a model, be it a provider or a command."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Protocol

from wiki_build.models.prompt import Prompt


@dataclass(frozen=True)
class Answer:
    text: str
    cut_off: bool = False
    # Why the model or its filter declined, if it did.
    refusal: str = ""
    # 0 where the model did not say.
    prompt_tokens: int = 0
    reply_tokens: int = 0
    # Those of the reply that were thinking.
    thinking_tokens: int = 0
    # As the provider reported it, or by its table with tiers and caching.
    cost: float | None = None
    # Whether the server took the reply's schema.
    had_schema: bool = True


class Kind(Enum):
    TRANSIENT = auto()
    TIMEOUT = auto()
    # The same request will be served after a pause.
    THROTTLED = auto()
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
    # Whether each answer says what it cost.
    reports_cost: bool

    def window(self) -> int:
        """In tokens, for when the settings give none."""

    def output_limit(self) -> int | None: ...

    def prices(self) -> tuple[float | None, float | None]:
        """For a million tokens of prompt, and of reply."""

    def table_age(self) -> str:
        """In a sentence, if the prices come from a table."""

    def usual_thinking(self) -> int:
        """A guess at the tokens of one call."""

    def check(self) -> None:
        """Raises a fault that is plain without a request."""

    def send(self, prompt: Prompt[Any], max_tokens: int, window: int) -> Answer:
        """Raises a fault if no answer comes."""
