"""One way to ask any chat model a question, and get a typed reply or a plain reason why not."""

import itertools
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

from msgspec.structs import astuple, replace
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential, wait_random

from wiki_build.errors import WikiError
from wiki_build.hashing import digest_value
from wiki_build.models.channel import (
    Answer,
    BadReplyError,
    Channel,
    DeclinedError,
    Fault,
    Kind,
    ModelDownError,
    ModelRefusesError,
    Prices,
    ThinkingError,
    TooLongError,
    redact,
)
from wiki_build.models.command import Command
from wiki_build.models.parsing import parse_reply
from wiki_build.models.prompt import Prompt, tokens_in
from wiki_build.models.provider import Provider
from wiki_build.settings.models import ModelSettings
from wiki_build.store.records import Measured, Usage
from wiki_build.text.language import size

# So many tokens count as having come out as estimated, so that one small call decides little.
_ASSUMED_TOKENS = 300
# Beyond this many calls, the earlier ones count half, since the model behind a name may change.
_MOST_CALLS = 200
# What a token of reply usually costs, in tokens of prompt.
_REPLY_WEIGHT = 5
# In seconds. Most limits are by the minute. One that lasts longer than this ends the run.
PATIENCE = 120.0
SHORTEST_PAUSE, _LONGEST_PAUSE = 1.0, 15.0
# How many answers earn one more call at once. A timeout has wasted more than a throttle has.
_ANSWERS_PER_PLACE, _ANSWERS_AFTER_TIMEOUT = 4, 20
T = TypeVar("T")
MAX_REPLY_TOKENS = 16384
# A reply that is cut off with less text than this share of it was used up by thinking.
_LEAST_TEXT = 0.1
_LONGEST_CAUSE = 300
_ERRORS = {Kind.TOO_LONG: TooLongError, Kind.FILTERED: DeclinedError}
# Like `Channel.send`.
Send = Callable[[Prompt[Any], int, int], Answer]
# From a model and the size of a pile of prompts: who sends them, if not this process.
Relay = Callable[[ModelSettings, int], Send | None]


class Forecast:
    """Corrects estimates by what a model has really read, written, thought and cost."""

    def __init__(self, role: str, model: ModelSettings, history: dict[str, Measured]) -> None:
        """It adds what it learns to `history`."""
        self._history = history
        choices = [model.name, model.command, model.thinking, model.parameters]
        self._model = digest_value(choices)[:12]
        self._key = f"{role}:{self._model}"

    @property
    def _measured(self) -> Measured:
        return self._history.get(self._key, Measured())

    def learn(self, estimated: Usage, used: Usage) -> None:
        both = (self._measured.estimated + estimated, self._measured.used + used)
        is_full = both[1].calls >= _MOST_CALLS
        self._history[self._key] = Measured(*(map(_halved, both) if is_full else both))

    def corrected(self, usage: Usage, assumed_thinking: int) -> Usage:
        """`assumed_thinking` is for one call, until some have been measured."""
        estimated, used = self._measured.estimated, self._measured.used
        read = _ratio(used.prompt_tokens, estimated.prompt_tokens)
        written = _ratio(used.reply_tokens - used.thinking_tokens, estimated.reply_tokens)
        each = used.thinking_tokens / used.calls if used.calls else assumed_thinking
        thinking = round(usage.calls * each)
        prompt, reply = round(usage.prompt_tokens * read), round(usage.reply_tokens * written)
        return Usage(usage.calls, usage.prompt_chars, prompt, reply + thinking, 0, thinking)

    def prices(self) -> Prices:
        """As the costs so far suggest."""
        in_any_role = (m.used for key, m in [*self._history.items()] if key.endswith(self._model))
        used = sum(in_any_role, Usage())
        if not used.tokens:
            return None, None
        reading = used.cost * 1e6 / (used.prompt_tokens + _REPLY_WEIGHT * used.reply_tokens)
        return reading, reading * _REPLY_WEIGHT


def _ratio(used: int, estimated: int) -> float:
    return (used + _ASSUMED_TOKENS) / (estimated + _ASSUMED_TOKENS)


def _halved(usage: Usage) -> Usage:
    return replace(Usage(*(n // 2 for n in astuple(usage))), cost=usage.cost / 2)


class Pace:
    """How many calls a model gets at once, and the pauses that it asks for. Threads share it."""

    def __init__(self, parallel: int) -> None:
        self._parallel = self._places = parallel
        self._in_flight = self._answers_needed = 0
        self._paused_until = self._answered_at = -math.inf
        self._changed = threading.Condition()

    @property
    def is_throttled(self) -> bool:
        return self._paused_until > self._answered_at

    @property
    def _is_full(self) -> bool:
        return self._in_flight >= self._places

    @contextmanager
    def turn(self, first_try: float, is_wanted: Callable[[], bool]) -> Iterator[None]:
        """For one request. A fault of the kind THROTTLED that leaves it is worth another turn."""
        self._enter(is_wanted)
        try:
            yield
        except Fault as fault:
            self._slow_down(fault, first_try)
            raise
        else:
            self._speed_up()
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def _enter(self, is_wanted: Callable[[], bool]) -> None:
        with self._changed:
            while (left := self._paused_until - time.monotonic()) > 0 or self._is_full:
                if left > PATIENCE:
                    raise _long_limit("", left)
                self._changed.wait(left if left > 0 else None)
                if not is_wanted():
                    raise Fault(Kind.TRANSIENT, "is busy", "")
            self._in_flight += 1

    def _slow_down(self, fault: Fault, first_try: float) -> None:
        with self._changed:
            if fault.kind is Kind.TIMEOUT:
                # A server that takes one call at a time lets the others run out of time in line.
                self._places, self._answers_needed = 1, _ANSWERS_AFTER_TIMEOUT
            if fault.kind is not Kind.THROTTLED:
                return
            self._places, self._answers_needed = max(1, self._places // 2), _ANSWERS_PER_PLACE
            now = time.monotonic()
            waited = now - max(first_try, self._answered_at)
            pause = max(SHORTEST_PAUSE, fault.retry_after or min(waited / 2, _LONGEST_PAUSE))
            if pause <= PATIENCE < waited:
                raise Fault(Kind.REFUSED, fault.what, fault.cause, fault.fix)
            self._paused_until = max(self._paused_until, now + pause)
            if pause > PATIENCE:
                raise _long_limit(fault.cause, pause)

    def _speed_up(self) -> None:
        with self._changed:
            self._answered_at = time.monotonic()
            self._answers_needed -= 1
            if self._answers_needed <= 0:
                self._places = min(self._parallel, self._places + 1)
                self._answers_needed = _ANSWERS_PER_PLACE


def _long_limit(cause: str, seconds: float) -> Fault:
    fix = f"Try again in {math.ceil(seconds / 60)} minutes."
    return Fault(Kind.REFUSED, "has reached a rate limit", cause, fix, seconds)


class Gateway:
    """The model of one role. Threads may share it."""

    def __init__(
        self,
        role: str,
        settings: ModelSettings,
        relay: Relay | None = None,
        history: dict[str, Measured] | None = None,
    ) -> None:
        self.role = role
        self.settings = settings
        self.forecast = Forecast(role, settings, {} if history is None else history)
        self._channel: Channel = Command(settings) if settings.command else Provider(settings)
        self.reports_cost = self._channel.reports_cost
        self._own_prices = settings.input_price, settings.output_price
        self._subject = f"The {role} ({settings.label})"
        self._relay = relay
        self._relayed: Send | None = None
        self._pace = Pace(settings.parallel)
        # Whether the server took the schema with the last call.
        self.takes_schema = True

    @cached_property
    def window(self) -> int:
        return self.settings.window or self._channel.window()

    @cached_property
    def reply_limit(self) -> int:
        known = self._channel.output_limit() or MAX_REPLY_TOKENS
        return self.settings.reply_limit or min(self.window // 2, known, MAX_REPLY_TOKENS)

    @property
    def usual_thinking(self) -> int:
        return self._channel.usual_thinking()

    @property
    def is_throttled(self) -> bool:
        """Whether no answer has come since the provider asked for a pause."""
        return self._pace.is_throttled

    @property
    def table_age(self) -> str:
        """A sentence, if costs are counted by litellm's table."""
        return self._channel.table_age() if None in self._own_prices else ""

    def cost(self, prompt_tokens: int, reply_tokens: int) -> float | None:
        """None if the price is not known."""
        reading, writing = (
            self._usual_prices()[side] if price is None else price
            for side, price in enumerate(self._own_prices)
        )
        if reading is None or writing is None:
            return None
        return (prompt_tokens * reading + reply_tokens * writing) / 1e6

    def likely(self, estimate: Usage) -> Usage:
        """What this model would take for those calls, with its thinking."""
        return self.forecast.corrected(estimate, self.usual_thinking)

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
        answer = self._explained(lambda: retrying(self._send, prompt, limit, may_retry))
        self.takes_schema = answer.had_schema
        on_usage(self._usage(prompt, answer))
        if answer.refusal:
            raise self._error(Fault.declined(answer.refusal))
        if _is_all_thinking(answer):
            raise self._thinking_error(answer, limit)
        if answer.cut_off:
            raise TooLongError(f"{self._subject} was cut off at the limit for a reply.")
        try:
            return parse_reply(answer.text, prompt.reply_type)
        except BadReplyError as error:
            failure = type(error)(f"{self._subject} {redact(str(error), self.settings)}.")
        raise failure

    def _usual_prices(self) -> Prices:
        listed = self._channel.prices()
        return self.forecast.prices() if None in listed and self.reports_cost else listed

    def _send(self, prompt: Prompt[Any], limit: int, may_retry: Callable[[], bool]) -> Answer:
        first_try = time.monotonic()
        while True:
            try:
                with self._pace.turn(first_try, may_retry):
                    return (self._relayed or self._channel.send)(prompt, limit, self.window)
            except Fault as fault:
                if fault.kind is not Kind.THROTTLED or not may_retry():
                    raise

    def _usage(self, prompt: Prompt[Any], answer: Answer) -> Usage:
        read = answer.prompt_tokens or prompt.tokens
        written = answer.reply_tokens or tokens_in(size(answer.text)) + answer.thinking_tokens
        # The user's prices may be in another currency.
        cost = answer.cost if self._own_prices == (None, None) else None
        if cost is None:
            cost = self.cost(read, written) or 0.0
        return Usage(1, prompt.chars, read, written, cost, answer.thinking_tokens)

    def _thinking_error(self, answer: Answer, limit: int) -> ThinkingError:
        table, is_off = f"[models.{self.role}] in wiki.toml", self.settings.thinking == "off"
        fix = (
            f'It thinks although `thinking` is "off": choose another model under {table}, or '
            "turn its thinking off in `parameters`"
            if is_off
            else f'Set `thinking = "off"` under {table}'
        )
        what = "replied with thinking only"
        if answer.cut_off:
            what = f"spent its whole reply of {limit:,} tokens on thinking"
            is_capped = limit < self.reply_limit
            fix += ", or raise `reply_limit`" + " and any cap under [budget]" * is_capped
        return ThinkingError(f"{self._subject} {what}. {fix}.", cut_off=answer.cut_off)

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
        message = f"{self._subject} {fault.what}{': ' if cause else ''}{cause}. {fix}".rstrip()
        if fault.kind is Kind.REFUSED:
            return ModelRefusesError(message, fault.retry_after)
        return _ERRORS.get(fault.kind, ModelDownError)(message)


def _is_all_thinking(answer: Answer) -> bool:
    if answer.cut_off:
        # Some providers neither show their thinking nor count it apart.
        return tokens_in(size(answer.text)) <= answer.reply_tokens * _LEAST_TEXT
    return bool(answer.thinking_tokens) and not answer.text.strip()
