"""The navigator's chat model, for one question: its calls, under its own caps and the day's."""

import itertools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import lru_cache
from typing import NamedTuple, TypeVar

from wiki_build.answering.results import Spent
from wiki_build.errors import UsageError, WikiError
from wiki_build.ledger.records import Usage
from wiki_build.ledger.spending import charge_answer
from wiki_build.models.budget import Purse
from wiki_build.models.gateway import Gateway
from wiki_build.models.prompt import SIZE_PER_TOKEN, Prompt
from wiki_build.project import SETTINGS_FILE, Project
from wiki_build.settings import Budget, ModelSettings, Settings

T = TypeVar("T")
# In tokens.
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


class _Line(NamedTuple):
    gateway: Gateway
    slots: threading.Semaphore


class Guide:
    """Threads may share it."""

    def __init__(self, model: ModelSettings, settings: Settings, project: Project) -> None:
        self._line = self._judges_line = _line_to("navigator", model)
        if (judge := settings.models.judge) and (judge.name or judge.command):
            self._judges_line = _line_to("judge", judge)
        self._gateway, self._project, caps = self._line.gateway, project, settings.budget
        self._daily = Budget(day_cost=caps.day_cost, day_tokens=caps.day_tokens)
        own = Budget(run_cost=caps.question_cost, run_tokens=caps.question_tokens)
        self._purse = Purse(own, Usage(), self._gateway.cost)
        for gateway, _ in (self._line, self._judges_line):
            gateway.check()
            purse = Purse(own.overruled_by(self._daily), Usage(), gateway.cost)
            if objection := purse.unenforceable(is_reported=gateway.reports_cost):
                raise UsageError(objection.replace("run_cost", "question_cost"))
        # By call, the most that each in flight can use.
        self._calls, self._in_flight = itertools.count(), dict[int, Usage]()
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
            return Spent.of(self._purse.spent)

    def start_the_clock(self) -> None:
        self._deadline = time.monotonic() + self._seconds

    def hurry(self, seconds: float) -> None:
        self._deadline = min(self._deadline, time.monotonic() + seconds)

    def ask(self, prompt: Prompt[T], is_wanted: Callable[[], bool] = lambda: True) -> T:
        """A call that is no longer wanted is not made. One in flight is awaited until the end."""
        return self._ask(self._line, prompt, is_wanted)

    def ask_the_judge(self, prompt: Prompt[T]) -> T:
        """With none named, the navigator's model judges, in a conversation of its own."""
        return self._ask(self._judges_line, prompt, lambda: True)

    def _ask(self, line: _Line, prompt: Prompt[T], is_wanted: Callable[[], bool]) -> T:
        while not line.slots.acquire(timeout=_GLANCE):
            self._go_on(is_wanted)
        try:
            call, limit = self._reserve(line.gateway, prompt.tokens)
            used: list[Usage] = []
            try:
                self._go_on(is_wanted)
                return self._call(
                    lambda may_retry: line.gateway.ask(prompt, used.append, limit, may_retry)
                )
            finally:
                with self._settled:
                    self._purse.settle(call, usage := sum(used, Usage()))
                    del self._in_flight[call]
                    self._settled.notify_all()
                    charge_the_day(self._project, self._daily, usage)
        finally:
            line.slots.release()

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
            if self._gateway.is_throttled:
                raise OutOfTimeError("The navigator ran out of time waiting out a rate limit.")
            raise OutOfTimeError(
                f"The navigator ran out of time. Raise `timeout` under [asking] in {SETTINGS_FILE}."
            )

    def _reserve(self, gateway: Gateway, prompt_tokens: int) -> tuple[int, int]:
        """The call's number, and the longest reply that it may have."""
        purse = self._purse.at(gateway.cost)
        with self._settled:
            while True:
                # Read each time, as builds and other questions spend too.
                today = charge_the_day(self._project, self._daily, Usage())
                day = Purse(self._daily, sum(self._in_flight.values(), today), gateway.cost)
                own, daily = (each.reply_allowance("", prompt_tokens) for each in (purse, day))
                if min(own, daily) >= _SHORTEST_REPLY:
                    break
                # The calls in flight hold more than they will use.
                if not self._in_flight:
                    scope = "day" if daily < _SHORTEST_REPLY else "question"
                    raise OverBudgetError(
                        f"The navigator has reached the cap for one {scope}. Raise "
                        f"`{scope}_tokens` or `{scope}_cost` under [budget] in {SETTINGS_FILE}."
                    )
                self._settled.wait()
            free = max(_SHORTEST_REPLY, gateway.window - prompt_tokens)
            limit = int(min(own, daily, _longest_reply(gateway), free))
            call, most = next(self._calls), Usage(prompt_tokens=prompt_tokens, reply_tokens=limit)
            purse.hold(call, "", most)
            self._in_flight[call] = purse.priced(most)
        return call, limit


def _longest_reply(gateway: Gateway) -> int:
    """Thinking counts as part of a reply."""
    needs_room = gateway.settings.reply_limit or gateway.usual_thinking
    return gateway.reply_limit if needs_room else min(_LONGEST_REPLY, gateway.reply_limit)


def charge_the_day(project: Project, caps: Budget, usage: Usage) -> Usage:
    """Returns what counts against the day's cap. With no cap, a read-only project can be asked."""
    is_capped = (caps.day_cost, caps.day_tokens) != (None, None)
    try:
        if is_capped or usage.calls:
            return charge_answer(project.ledger_file, project.clock().date().isoformat(), usage)
    except WikiError as error:
        if is_capped:
            raise WikiError(f"The cap for one day cannot be kept. {error}") from error
    return Usage()


@lru_cache(maxsize=8)
def _line_to(role: str, model: ModelSettings) -> _Line:
    """Shared by all questions, as a provider's limits are."""
    return _Line(Gateway(role, model), threading.Semaphore(model.parallel))
