"""What a provider and a command have in common: their answers, and the ways in which they fail."""

import math
import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto
from typing import Any
from urllib.parse import unquote

from dateutil import parser, tz

from wiki_build.errors import WikiError
from wiki_build.models.prompt import Prompt
from wiki_build.settings.models import ModelSettings

# For a million tokens of prompt, and of reply.
Prices = tuple[float | None, float | None]
_HIDDEN = "[hidden]"
_KEY_LIKE_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTHORIZATION", re.IGNORECASE)
# Shorter values, as in TOKENIZERS_PARALLELISM=false, are ordinary words.
_SHORTEST_KEY = 8
_LOGIN = re.compile(r"(?:^|(?<=//))([^/\s]+)@")
_KEY_LIKE_TEXT = re.compile(
    r"(?<=Bearer )[^\s'\"]{8,}|(?<=Basic )[\w+/]{12,}=*|\bsk-[\w*.-]{8,}|(?<=[?&]key=)[^\s&'\"]+"
)
# Gemini's, in the body.
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"([\d.]+)s"')
# Since the epoch: "limit reached|1750000000", and OpenRouter's header, which its body repeats.
_EPOCH = re.compile(r'(?:\||x-ratelimit-reset"?:\s*"?)(\d{10})(?:\d{3})?\b', re.IGNORECASE)
# "resets Mon 12:00am", "resets Oct 6, 1pm (Europe/Oslo)", "access on 2026-09-01 at 00:00 UTC".
_CLOCK_TIME = re.compile(
    r"(?:resets?|regain access|try again)(?: at| on)? "
    r"(?P<day>[\w, -]{0,24}?)(?P<time>\b\d\d?(?::\d\d)? ?[ap]m|\b\d\d:\d\d)"
    r"(?: \(?(?P<zone>UTC|\w+/[\w/+-]+))?",
    re.IGNORECASE,
)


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
    fix: str = "Try again later."
    retry_after: float | None = None

    @classmethod
    def declined(cls, cause: str) -> "Fault":
        return cls(Kind.FILTERED, "declined the text", cause, "")

    @classmethod
    def too_long(cls, cause: str) -> "Fault":
        fix = "Lower `window` under [models] in wiki.toml."
        return cls(Kind.TOO_LONG, "cannot take so long a prompt", cause, fix)


class Channel(ABC):
    """A way to reach a model."""

    # Whether each answer says what it cost.
    reports_cost = False

    @abstractmethod
    def window(self) -> int:
        """In tokens, for when the settings give none."""

    def output_limit(self) -> int | None:
        return None

    @abstractmethod
    def prices(self) -> Prices: ...

    def table_age(self) -> str:
        """In a sentence, if the prices come from a table."""
        return ""

    def usual_thinking(self) -> int:
        """A guess at the tokens of one call."""
        return 0

    @abstractmethod
    def check(self) -> None:
        """Raises a fault that is plain without a request."""

    @abstractmethod
    def send(self, prompt: Prompt[Any], max_tokens: int, window: int) -> Answer:
        """Raises a fault if no answer comes."""


# Why a call gave no result. A message names the cause and the fix, and holds no key.


class BadReplyError(WikiError):
    """The model answered, but with nothing that can be used."""


class TooLongError(BadReplyError):
    """The reply was cut off, or the prompt did not fit. A smaller question may do."""


class DeclinedError(WikiError):
    """The model or a filter will not take some text in the question."""


class ThinkingError(WikiError):
    """The reply was all thinking. A smaller question would only have it think more often."""

    def __init__(self, message: str, *, cut_off: bool) -> None:
        super().__init__(message)
        self.cut_off = cut_off


class ModelDownError(WikiError):
    """No answer came, even after some tries."""


class ModelRefusesError(ModelDownError):
    """No other call will fare better for now: no key, no credit, or a long rate limit."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        # In seconds, if it is a limit whose end is known.
        self.retry_after = retry_after


# Keeping keys out of messages, even those that a server or a command echoes.


def public_address(url: str) -> str:
    """Without a login or a query, either of which may hold a key."""
    return _LOGIN.sub("", url).partition("?")[0]


def redact(text: str, settings: ModelSettings) -> str:
    for secret in sorted(_secrets(settings), key=len, reverse=True):
        # A short one is hidden only as a word of its own, or no message would stay legible.
        edge = r"\b" if len(secret) < _SHORTEST_KEY and secret.isalnum() else ""
        text = re.sub(edge + re.escape(secret) + edge, _HIDDEN, text)
    return _KEY_LIKE_TEXT.sub(_HIDDEN, text)


def _secrets(settings: ModelSettings) -> set[str]:
    likely = [*_likely_keys(os.environ), *_likely_keys(settings.parameters)]
    likely += re.findall(r"[?&][^=&]+=([^&]+)", settings.api_base)
    found = [value for value in likely if len(value) >= _SHORTEST_KEY]
    found.append(os.environ.get(settings.key_variable, ""))
    if login := _LOGIN.search(settings.api_base):
        password = login[1].split(":", 1)[-1]
        found += [login[1], password, unquote(password)]
    return {value.strip() for value in found} - {""}


def _likely_keys(named: Mapping[str, Any]) -> Iterator[str]:
    for name, value in named.items():
        if isinstance(value, dict):
            yield from _likely_keys(value)
        elif isinstance(value, str) and _KEY_LIKE_NAME.search(name):
            yield value.removeprefix("Bearer ")


# When a limit ends, as a server's headers or words give it.


def asked_wait(header: str, body: str = "") -> float | None:
    """In seconds. `header` is the value of Retry-After: a number of them, or a date."""
    delay = _RETRY_DELAY.search(body)
    try:
        if date := parsedate_tz(header):
            return max(mktime_tz(date) - time.time(), 0)
        seconds = float(delay[1] if delay and not header else header)
    except (ValueError, OverflowError):
        return until_reset(body)
    return max(seconds, 0) if math.isfinite(seconds) else None


def until_reset(text: str) -> float | None:
    """The seconds until the time that the text names. Without a zone, that is this machine's."""
    if epoch := _EPOCH.search(text):
        return max(int(epoch[1]) - time.time(), 0)
    if not (found := _CLOCK_TIME.search(text)):
        return None
    day, now = found["day"], datetime.fromtimestamp(time.time(), tz.gettz(found["zone"]))
    try:
        then = parser.parse(day + found["time"], default=now.replace(minute=0, second=0))
    except (ValueError, OverflowError):
        return None
    if then < now and not re.search(r"\d", day):
        then += timedelta(days=7 if day else 1)
    # A date that seems past is in another year or zone.
    return then.timestamp() - now.timestamp() if then >= now else None
