"""The navigator's chat model, for one question: its calls, under one budget for all explorers."""

import itertools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import lru_cache
from typing import TypeVar

from wiki_build.answering.results import Spent
from wiki_build.errors import UsageError, WikiError
from wiki_build.ledger.records import Usage
from wiki_build.models.budget import Purse
from wiki_build.models.gateway import Gateway
from wiki_build.models.prompt import SIZE_PER_TOKEN, Prompt
from wiki_build.project import SETTINGS_FILE
from wiki_build.settings import Budget, ModelSettings, Settings

T = TypeVar("T")
# In tokens. Thinking counts as part of a reply.
_LONGEST_REPLY, _SHORTEST_REPLY = 4096, 200
# The instructions, the schema, and the error of counting tokens by characters.
_OVERHEAD = 4000
# How often, in seconds, one that waits looks at the clock.
_GLANCE = 0.05


class OverBudgetError(WikiError):
    """Another call would break a cap."""


class OutOfTimeError(WikiError):
    """The question's time is up."""


class CalledOffError(Exception):
    """The reply is no longer needed."""


class Guide:
    """Threads may share it."""

    def __init__(self, model: ModelSettings, settings: Settings) -> None:
        self._gateway, self._slots = _line_to(model)
        self._gateway.check()
        caps = settings.budget
        own = Budget(run_cost=caps.question_cost, run_tokens=caps.question_tokens)
        self._purse = Purse(own, Usage(), self._gateway.cost)
        if objection := self._purse.unenforceable():
            raise UsageError(objection.replace("run_cost", "question_cost"))
        self._calls, self._in_flight = itertools.count(), 0
        self._settled = threading.Condition()
        self._longest_reply = min(_LONGEST_REPLY, self._gateway.reply_limit)
        self._seconds = settings.asking.timeout
        self.start_the_clock()
        # In seconds.
        self.slowest_call = 0.0
        # The size that a prompt's data may have.
        free_tokens = self._gateway.window - min(self._longest_reply, self._gateway.window // 4)
        self.room = max(1500, int(free_tokens * SIZE_PER_TOKEN) - _OVERHEAD)

    @property
    def spent(self) -> Spent:
        with self._settled:
            return Spent.of(self._purse.spent)

    def start_the_clock(self) -> None:
        self._deadline = time.monotonic() + self._seconds

    def hurry(self, seconds: float) -> None:
        self._deadline = min(self._deadline, time.monotonic() + seconds)

    def ask(self, prompt: Prompt[T], is_wanted: Callable[[], bool] = lambda: True) -> T:
        """A call that is no longer wanted is not made. One in flight is awaited until the end."""
        while not self._slots.acquire(timeout=_GLANCE):
            self._go_on(is_wanted)
        try:
            call, limit = self._reserve(prompt.tokens)
            used: list[Usage] = []
            try:
                self._go_on(is_wanted)
                return self._call(
                    lambda may_retry: self._gateway.ask(prompt, used.append, limit, may_retry)
                )
            finally:
                with self._settled:
                    self._purse.settle(call, sum(used, Usage()))
                    self._in_flight -= 1
                    self._settled.notify_all()
        finally:
            self._slots.release()

    def _call(self, send: Callable[[Callable[[], bool]], T]) -> T:
        reply: Future[T] = Future()
        is_over, start = threading.Event(), time.monotonic()

        def run() -> None:
            try:
                reply.set_result(send(lambda: not is_over.is_set()))
            except BaseException as error:
                reply.set_exception(error)

        # A daemon, so that a call which hangs can be left, and keeps no program from ending.
        threading.Thread(target=run, daemon=True).start()
        try:
            while not wait([reply], _GLANCE).done:
                self._go_on(lambda: True)
        finally:
            is_over.set()
        self.slowest_call = max(self.slowest_call, time.monotonic() - start)
        return reply.result()

    def _go_on(self, is_wanted: Callable[[], bool]) -> None:
        if not is_wanted():
            raise CalledOffError
        if time.monotonic() > self._deadline:
            raise OutOfTimeError(
                f"The navigator ran out of time. Raise `timeout` under [asking] in {SETTINGS_FILE}."
            )

    def _reserve(self, prompt_tokens: int) -> tuple[int, int]:
        """The call's number, and the longest reply that it may have."""
        with self._settled:
            while (allowance := self._purse.reply_allowance("", prompt_tokens)) < _SHORTEST_REPLY:
                # The calls in flight hold more than they will use.
                if not self._in_flight:
                    raise OverBudgetError(
                        "The navigator has reached its cap for one question. Raise "
                        f"`question_tokens` or `question_cost` under [budget] in {SETTINGS_FILE}."
                    )
                self._settled.wait()
            free = max(_SHORTEST_REPLY, self._gateway.window - prompt_tokens)
            call, limit = next(self._calls), int(min(allowance, self._longest_reply, free))
            self._purse.hold(call, "", Usage(prompt_tokens=prompt_tokens, reply_tokens=limit))
            self._in_flight += 1
        return call, limit


@lru_cache(maxsize=4)
def _line_to(model: ModelSettings) -> tuple[Gateway, threading.Semaphore]:
    """Shared by all questions, as a provider's limits are."""
    return Gateway("navigator", model), threading.Semaphore(model.parallel)
