"""Calling the navigator's chat model for one question, within its time, its caps and the day's."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from functools import lru_cache
from typing import NamedTuple, TypeVar

from wiki_build.answering.results import Spent
from wiki_build.errors import UsageError, WikiError
from wiki_build.models.budget import Budget, Call, charge_answer
from wiki_build.models.gateway import Gateway
from wiki_build.models.prompt import SIZE_PER_TOKEN, Prompt
from wiki_build.pipeline.report import ModelUse
from wiki_build.project import SETTINGS_FILE, Project
from wiki_build.settings import Settings
from wiki_build.settings.models import BudgetSettings, ModelSettings
from wiki_build.store.records import Usage

T = TypeVar("T")
# In tokens.
_LONGEST_REPLY, _SHORTEST_REPLY = 4096, 200
# The instructions, the schema, and the error of counting tokens by characters.
_OVERHEAD = 4000
# How often, in seconds, one that waits looks at the clock.
GLANCE = 0.05
# About what docs/benchmarks.md has for a question.
_USUAL = Usage(calls=2, prompt_tokens=3800, reply_tokens=400)


class OutOfTimeError(WikiError):
    """The question's time is up."""


class CalledOffError(Exception):
    """The reply is no longer needed."""


class _Endpoint(NamedTuple):
    gateway: Gateway
    slots: threading.Semaphore


class Navigator:
    """Threads may share it."""

    def __init__(self, model: ModelSettings, settings: Settings, project: Project) -> None:
        self._own = self._judge = _endpoint("navigator", model)
        if (judge := settings.models.judge) and (judge.name or judge.command):
            self._judge = _endpoint("judge", judge)
        self._gateway, self._project, self._caps = self._own.gateway, project, settings.budget
        self._budget = Budget(self._caps, Usage(), self._gateway.cost, "question")
        for gateway, _ in (self._own, self._judge):
            check_model(gateway, self._budget)
        self._settled = threading.Condition()
        self._seconds = settings.asking.timeout
        self.start_the_clock()
        # In seconds.
        self.slowest_call = 0.0
        # The size that a prompt's data may have.
        longest_reply = _longest_reply(self._gateway)
        free_tokens = self._gateway.window - min(longest_reply, self._gateway.window // 4)
        self.room = max(1500, int(free_tokens * SIZE_PER_TOKEN) - _OVERHEAD)

    @property
    def spent(self) -> Spent:
        with self._settled:
            return Spent.of(self._budget.spent)

    def start_the_clock(self) -> None:
        self._deadline = time.monotonic() + self._seconds

    def hurry(self, seconds: float) -> None:
        self._deadline = min(self._deadline, time.monotonic() + seconds)

    def ask(self, prompt: Prompt[T], is_wanted: Callable[[], bool] = lambda: True) -> T:
        """A call that is no longer wanted is not made. One in flight is awaited until the end."""
        return self._ask(self._own, prompt, is_wanted)

    def ask_the_judge(self, prompt: Prompt[T]) -> T:
        """With none named, the navigator's model judges, in a conversation of its own."""
        return self._ask(self._judge, prompt, lambda: True)

    def _ask(self, endpoint: _Endpoint, prompt: Prompt[T], is_wanted: Callable[[], bool]) -> T:
        while not endpoint.slots.acquire(timeout=GLANCE):
            self._go_on(is_wanted)
        try:
            return self._await(self._start(endpoint.gateway, prompt, is_wanted))
        finally:
            endpoint.slots.release()

    def _await(self, call: Call[T]) -> T:
        start = time.monotonic()
        try:
            while not wait([call.reply], GLANCE).done:
                self._go_on(lambda: True)
        finally:
            with self._settled:
                self._settled.notify_all()
                charge_the_day(self._project, self._caps, call.settle())
        self.slowest_call = max(self.slowest_call, time.monotonic() - start)
        return call.reply.result()

    def _go_on(self, is_wanted: Callable[[], bool]) -> None:
        if not is_wanted():
            raise CalledOffError
        if time.monotonic() > self._deadline:
            if self._gateway.is_throttled:
                raise OutOfTimeError("The navigator ran out of time waiting out a rate limit.")
            raise OutOfTimeError(
                f"The navigator ran out of time. Raise `timeout` under [asking] in {SETTINGS_FILE}."
            )

    def _start(self, gateway: Gateway, prompt: Prompt[T], is_wanted: Callable[[], bool]) -> Call[T]:
        budget = self._budget.at(gateway.cost)
        with self._settled:
            while True:
                # Read each time, as builds and other questions spend too.
                today = charge_the_day(self._project, self._caps, Usage())
                budget.earlier_today = today - budget.spent
                if (allowance := budget.reply_allowance("", prompt.tokens)) >= _SHORTEST_REPLY:
                    break
                # The calls in flight hold more than they will use.
                if not budget.has_calls_in_flight:
                    daily = budget.reply_allowance("", prompt.tokens, "day")
                    scope = "day" if daily < _SHORTEST_REPLY else "question"
                    raise WikiError(
                        f"The navigator has reached the cap for one {scope}. Raise "
                        f"`{scope}_tokens` or `{scope}_cost` under [budget] in {SETTINGS_FILE}."
                    )
                self._settled.wait()
            self._go_on(is_wanted)
            free = max(_SHORTEST_REPLY, gateway.window - prompt.tokens)
            return Call(gateway, budget, prompt, int(min(allowance, _longest_reply(gateway), free)))


def check_model(gateway: Gateway, budget: Budget) -> None:
    """Raises if it cannot be called, or not under those caps."""
    gateway.check()
    if objection := budget.at(gateway.cost).unenforceable(is_reported=gateway.reports_cost):
        raise UsageError(objection)


def usual_use(model: ModelSettings) -> ModelUse:
    gateway = _endpoint("navigator", model).gateway
    usage = gateway.likely(_USUAL)
    cost = gateway.cost(usage.prompt_tokens, usage.reply_tokens)
    return ModelUse.of(usage + Usage(cost=cost or 0), priced=cost is not None)


def _longest_reply(gateway: Gateway) -> int:
    """Thinking counts as part of a reply."""
    needs_room = gateway.settings.reply_limit or gateway.usual_thinking
    return gateway.reply_limit if needs_room else min(_LONGEST_REPLY, gateway.reply_limit)


def charge_the_day(project: Project, caps: BudgetSettings, usage: Usage) -> Usage:
    """Returns what counts against the day's cap. With no cap, a read-only project can be asked."""
    is_capped = (caps.day_cost, caps.day_tokens) != (None, None)
    try:
        if is_capped or usage.calls:
            return charge_answer(project.ledger_file, project.clock().date().isoformat(), usage)
    except WikiError as error:
        if is_capped:
            raise WikiError(f"The cap for one day cannot be kept. {error}") from error
    return Usage()


def forget_endpoints() -> None:
    """The next question starts as in a new process: with no pause, and with the keys of now."""
    _endpoint.cache_clear()


@lru_cache(maxsize=8)
def _endpoint(role: str, model: ModelSettings) -> _Endpoint:
    """Shared by all questions, as a provider's limits are."""
    return _Endpoint(Gateway(role, model), threading.Semaphore(model.parallel))
