"""One way to ask any chat model a question, and get a typed reply or a plain reason why not."""

import itertools
import math
import threading
import time
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential, wait_random

from wiki_build.errors import WikiError
from wiki_build.ledger.records import Usage
from wiki_build.models.channel import Answer, Channel, Fault, Kind
from wiki_build.models.command import Command
from wiki_build.models.failures import (
    BadReplyError,
    ModelDownError,
    ModelRefusesError,
    TooLongError,
)
from wiki_build.models.parsing import parse_reply
from wiki_build.models.prompt import Prompt, tokens_in
from wiki_build.models.provider import Provider
from wiki_build.models.redaction import redact
from wiki_build.settings import ModelSettings
from wiki_build.text.language import size

T = TypeVar("T")
MAX_REPLY_TOKENS = 16384
# In seconds. A longer rate limit ends the run, which a later one resumes.
LONGEST_PAUSE = 60
_LONGEST_CAUSE = 300
_ERRORS = {Kind.TOO_LONG: TooLongError, Kind.FILTERED: BadReplyError}
# Like `Channel.send`.
Send = Callable[[Prompt[Any], int, int], Answer]
# From a model and the size of a pile of prompts: who sends them, if not this process.
Relay = Callable[[ModelSettings, int], Send | None]


class Gateway:
    """The model of one role. Threads may share it."""

    def __init__(self, role: str, settings: ModelSettings, relay: Relay | None = None) -> None:
        self.role = role
        self.settings = settings
        self._channel: Channel = Command(settings) if settings.command else Provider(settings)
        self._relay = relay
        self._relayed: Send | None = None
        self._lock = threading.Lock()
        self._paused_until = -math.inf

    @cached_property
    def window(self) -> int:
        return self.settings.window or self._channel.window()

    @cached_property
    def reply_limit(self) -> int:
        known = self._channel.output_limit() or MAX_REPLY_TOKENS
        return min(self.window // 2, known, MAX_REPLY_TOKENS)

    def cost(self, prompt_tokens: int, reply_tokens: int) -> float | None:
        """None if the price is not known."""
        prices = (self.settings.input_price, self.settings.output_price)
        reading, writing = (
            self._channel.prices()[side] if price is None else price
            for side, price in enumerate(prices)
        )
        if reading is None or writing is None:
            return None
        return (prompt_tokens * reading + reply_tokens * writing) / 1e6

    def check(self) -> None:
        """Raises what is wrong, as far as that shows without a call."""
        self._explained(self._channel.check)

    def expect(self, prompts: Iterable[Prompt[Any]]) -> None:
        """Lets workers send them. Retries, pauses and reading the replies stay here."""
        if self._relay and not self._relayed:
            self._relayed = self._relay(self.settings, sum(len(p.data_text) for p in prompts))

    def ask(
        self,
        prompt: Prompt[T],
        on_usage: Callable[[Usage], None],
        max_reply_tokens: int | None = None,
        may_retry: Callable[[], bool] = lambda: True,
    ) -> T:
        """Tries again if no answer comes, but not after a bad one: that has been paid for."""
        timeouts = itertools.count()

        def may_pass(error: BaseException) -> bool:
            kind = error.kind if isinstance(error, Fault) and may_retry() else None
            return kind is Kind.TRANSIENT or (kind is Kind.TIMEOUT and next(timeouts) == 0)

        retrying = Retrying(
            retry=retry_if_exception(may_pass),
            stop=stop_after_attempt(3),
            wait=wait_exponential(multiplier=0.4) + wait_random(0, 0.2),
            reraise=True,
        )
        limit = max_reply_tokens or self.reply_limit
        answer = self._explained(lambda: retrying(self._send, prompt, limit))
        on_usage(self._usage(prompt, answer))
        try:
            return _read(answer, prompt.reply_type)
        except BadReplyError as error:
            failure = type(error)(f"{self._subject} {redact(str(error), self.settings)}.")
        raise failure

    @property
    def _subject(self) -> str:
        return f"The {self.role} ({self.settings.label})"

    def _send(self, prompt: Prompt[Any], limit: int) -> Answer:
        self._sit_out_pause()
        try:
            return (self._relayed or self._channel.send)(prompt, limit, self.window)
        except Fault as fault:
            if fault.kind is Kind.TRANSIENT and fault.retry_after is not None:
                with self._lock:
                    end = time.monotonic() + fault.retry_after
                    self._paused_until = max(self._paused_until, end)
                if fault.retry_after > LONGEST_PAUSE:
                    raise _long_limit(fault.cause, fault.retry_after) from None
            raise

    def _sit_out_pause(self) -> None:
        # Another thread may lengthen the pause meanwhile.
        while (left := self._paused_until - time.monotonic()) > 0:
            if left > LONGEST_PAUSE:
                raise _long_limit("", left)
            time.sleep(left)

    def _usage(self, prompt: Prompt[Any], answer: Answer) -> Usage:
        read = answer.prompt_tokens or prompt.tokens
        written = answer.reply_tokens or tokens_in(size(answer.text))
        return Usage(1, prompt.chars, read, written, self.cost(read, written) or 0.0)

    def _explained(self, action: Callable[[], T]) -> T:
        try:
            return action()
        except Fault as fault:
            error = self._error(fault)
        # Outside the handler, so that it has no chain: that is logged, and may hold a key.
        raise error

    def _error(self, fault: Fault) -> WikiError:
        # Shortened only after redacting, since half a key would not be recognised.
        cause = " ".join(redact(fault.cause, self.settings).split())[:_LONGEST_CAUSE].rstrip(".")
        fix = fault.fix.replace("[models]", f"[models.{self.role}]")
        message = f"{self._subject} {fault.what}{': ' if cause else ''}{cause}. {fix}"
        if fault.kind is Kind.REFUSED:
            return ModelRefusesError(message, fault.retry_after)
        return _ERRORS.get(fault.kind, ModelDownError)(message)


def _long_limit(cause: str, seconds: float) -> Fault:
    fix = f"Try again in {math.ceil(seconds / 60)} minutes."
    return Fault(Kind.REFUSED, "has reached a rate limit", cause, fix, seconds)


def _read(answer: Answer, reply_type: type[T]) -> T:
    if answer.cut_off:
        raise TooLongError("was cut off at the limit for a reply")
    if answer.reasoned and not answer.text.strip():
        raise BadReplyError("replied with reasoning only")
    return parse_reply(answer.text, reply_type)
