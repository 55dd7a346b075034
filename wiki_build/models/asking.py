"""Asking many questions at once, within a budget, and again where a reply was bad."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from queue import SimpleQueue
from typing import Any, NamedTuple

from wiki_build.models.budget import Budget, Call
from wiki_build.models.channel import (
    BadReplyError,
    DeclinedError,
    ModelDownError,
    ModelRefusesError,
    ThinkingError,
    TooLongError,
)
from wiki_build.models.gateway import Gateway
from wiki_build.models.prompt import AnyQuestion, Item, Reading, tokens_in
from wiki_build.store.records import ReplyRecord, Usage

# Gets each reply's records and what it took, in the thread that asked.
Sink = Callable[[Sequence[ReplyRecord], Usage], None]
# Why a question about these sources must not start any more, or "".
Objection = Callable[[Iterable[str]], str]
# The record of an item that was declined, and in which words.
Decline = Callable[[Item, str], ReplyRecord]

MOST_TRIES = 3
# Halving a question that was too long is not the item's fault, up to this many times.
_FREE_HALVINGS = 4
# So many failed calls in a row show that the fault is the model's, and not one question's.
_MOST_BAD_IN_A_ROW = 40
# So many calls are risked on a model that has so far, or lately, only thought.
_MOST_ALL_THINKING = 4
_REMINDER = "\nAn earlier reply left some of this out, or broke a rule. Send the JSON alone."


class _Try(NamedTuple):
    question: AnyQuestion
    halvings: int
    is_retry: bool
    call: Call[Any]


@dataclass
class ModelState:
    """What a run has found out about a model, in whichever role."""

    # Why nothing more is asked.
    stopped: str = ""
    # The seconds until it is worth asking again, if that is known. Infinite if waiting is no use.
    wait: float | None = None
    # Whether its last reply had text, and how many in a row had none.
    writes: bool = False
    all_thinking: int = 0


def estimate(question: AnyQuestion) -> Usage:
    prompt = question.prompt
    return Usage(1, prompt.chars, prompt.tokens, tokens_in(question.reply_size()))


class Asker:
    def __init__(
        self, gateway: Gateway, state: ModelState, budget: Budget, sink: Sink, objection: Objection
    ) -> None:
        self._gateway, self._state, self._budget = gateway, state, budget
        self._sink, self._objection = sink, objection
        self._parallel = gateway.settings.parallel
        # By item key: its tries, why the last failed, and how long to wait, as `ModelState.wait`.
        self._tries: Counter[str] = Counter()
        self._causes: dict[str, str] = {}
        self._waits: dict[str, float | None] = {}
        # Each with the number of times that it was halved.
        self._waiting: deque[tuple[AnyQuestion, int]] = deque()
        self._bad_in_a_row = self._down_in_a_row = 0
        # The keys of the items that a cap kept from being asked about.
        self.unaffordable: set[str] = set()

    def is_open(self, key: str) -> bool:
        return not self._state.stopped and self._tries[key] < MOST_TRIES

    def cause(self, key: str) -> str:
        """Why an item is unanswered."""
        return self._state.stopped if self._tries[key] < MOST_TRIES else self._causes[key]

    def wait(self, key: str) -> float | None:
        """How long an unanswered item had better wait."""
        return self._state.wait if self._tries[key] < MOST_TRIES else self._waits.get(key)

    def check(self) -> None:
        try:
            self._gateway.check()
            objection = self._budget.unenforceable(is_reported=self._gateway.reports_cost)
        except ModelRefusesError as error:
            objection = str(error)
        self._state.stopped = self._state.stopped or objection

    def ask_all(
        self, questions: Iterable[AnyQuestion], on_answered: Callable[[int], None], decline: Decline
    ) -> None:
        """A reply is stored before its place goes to the next call, so a kill loses few."""
        self._waiting = deque((question, 0) for question in questions)
        self._gateway.expect(question.prompt for question, _ in self._waiting)
        finished: SimpleQueue[_Try] = SimpleQueue()
        state, in_flight = self._state, 0
        while in_flight or (self._waiting and not state.stopped):
            risked = math.inf if state.writes else _MOST_ALL_THINKING - state.all_thinking
            has_room = in_flight < min(self._parallel, risked)
            may_start = self._waiting and not state.stopped and has_room
            if may_start and (objection := self._objection(self._waiting[0][0].sources)):
                self._close(self._waiting.popleft()[0], objection)
            elif may_start and (allowance := self._allowance(is_alone=not in_flight)):
                self._start(allowance, finished)
                in_flight += 1
            elif in_flight:
                on_answered(self._finish(finished.get(), decline))
                in_flight -= 1
            else:
                self._give_up_on_budget(self._waiting.popleft()[0])

    def _allowance(self, *, is_alone: bool) -> int:
        """The reply limit for the next question, or 0 if it cannot be afforded now."""
        question = self._waiting[0][0]
        usual, limit = self._gateway.likely(estimate(question)), self._gateway.reply_limit
        allowance = self._budget.reply_allowance(_payer(question), usual.prompt_tokens)
        # While others are in flight, waiting for their change beats risking a cut-off reply.
        needed = min(limit, usual.reply_tokens * (1 if is_alone else 3))
        return int(min(limit, allowance)) if allowance >= needed else 0

    def _start(self, allowance: int, finished: SimpleQueue[_Try]) -> None:
        question, halvings = self._waiting.popleft()
        prompt, is_retry = question.prompt, self._tries_of(question) > 0
        if is_retry:
            prompt = replace(prompt, instructions=prompt.instructions + _REMINDER)
        call = Call(self._gateway, self._budget, prompt, allowance, _payer(question))
        tried = _Try(question, halvings, is_retry, call)
        call.reply.add_done_callback(lambda _: finished.put(tried))

    def _finish(self, tried: _Try, decline: Decline) -> int:
        """Returns the number of items that it answered."""
        question, reply, usage = tried.question, tried.call.reply, tried.call.settle()
        outcome = reply.exception() or question.read(reply.result(), is_retry=tried.is_retry)
        self._sink(outcome.records if isinstance(outcome, Reading) else (), usage)
        self._down_in_a_row = self._down_in_a_row + 1 if isinstance(outcome, ModelDownError) else 0
        if usage.calls and not isinstance(outcome, ThinkingError | DeclinedError):
            self._state.writes, self._state.all_thinking = True, 0
        match outcome:
            case Reading():
                self._gateway.forecast.learn(estimate(question), usage)
                return 0 if outcome.is_step else self._note_reading(question, outcome)
            case ModelDownError():
                self._note_down(question, outcome)
            case ThinkingError():
                self._note_thinking(tried, outcome)
            case DeclinedError():
                self._narrow_down(tried, str(outcome), decline)
            case BadReplyError():
                self._ask_again(tried, outcome)
            case _:
                raise outcome
        return 0

    def _note_reading(self, question: AnyQuestion, reading: Reading) -> int:
        # Counted for all, so that asking ends even if an answer somehow leaves its item open.
        for item in question.items:
            self._note_try(item.key, reading.faults.get(item.key, "it settled nothing"))
        answered = len(question.items) - len(reading.faults)
        if answered:
            self._bad_in_a_row = 0
        else:
            self._note_bad(question)
        return answered

    def _ask_again(self, tried: _Try, error: BadReplyError) -> None:
        question = tried.question
        is_too_long = isinstance(error, TooLongError)
        if is_too_long and len(question.items) > 1 and tried.halvings < _FREE_HALVINGS:
            self._waiting.extendleft((half, tried.halvings + 1) for half in question.halves())
            return
        for item in question.items:
            self._note_try(item.key, str(error))
        self._note_bad(question)
        if (tries := self._tries_of(question)) < MOST_TRIES:
            parts = question.halves() if is_too_long or tries > 1 else [question]
            self._waiting.extendleft((part, tried.halvings) for part in parts)

    def _note_thinking(self, tried: _Try, error: ThinkingError) -> None:
        question, state = tried.question, self._state
        wait = math.inf if error.cut_off else None
        state.writes, state.all_thinking = False, state.all_thinking + 1
        if state.all_thinking >= _MOST_ALL_THINKING:
            state.stopped, state.wait = str(error), wait
        self._tries.update(item.key for item in question.items)
        if error.cut_off or self._tries_of(question) >= MOST_TRIES:
            self._close(question, str(error), wait)
        else:
            self._waiting.appendleft((question, tried.halvings))

    def _narrow_down(self, tried: _Try, message: str, decline: Decline) -> None:
        """Until the text that was declined is alone."""
        question, bare = tried.question, tried.question.bare()
        if len(question.items) > 1 or bare.prompt.data_text != question.prompt.data_text:
            self._waiting.extendleft((half, tried.halvings) for half in bare.halves())
            return
        self._sink([decline(question.items[0], message)], Usage())
        self._close(question, message)
        self._note_bad(question)

    def _tries_of(self, question: AnyQuestion) -> int:
        return max(self._tries[item.key] for item in question.items)

    def _note_try(self, key: str, fault: str) -> None:
        self._tries[key] += 1
        self._causes[key] = (
            f"No usable reply came ({fault.rstrip('.')}). Build again, or choose another model."
        )

    def _note_bad(self, question: AnyQuestion) -> None:
        self._bad_in_a_row += 1
        if self._bad_in_a_row >= _MOST_BAD_IN_A_ROW:
            self._state.stopped = self._causes[question.items[0].key]

    def _note_down(self, question: AnyQuestion, error: ModelDownError) -> None:
        wait = error.retry_after if isinstance(error, ModelRefusesError) else None
        self._close(question, str(error), wait)
        if isinstance(error, ModelRefusesError) or self._down_in_a_row > self._parallel + 1:
            self._state.stopped, self._state.wait = str(error), wait

    def _give_up_on_budget(self, question: AnyQuestion) -> None:
        usual = self._budget.priced(self._gateway.likely(estimate(question)))
        objection = self._budget.objection(_payer(question), usual, usual)
        self.unaffordable.update(item.key for item in question.items)
        # By rounding, the estimate may just fit where its reply does not.
        self._close(question, objection or "A cap under [budget] is reached.")

    def _close(self, question: AnyQuestion, cause: str, wait: float | None = None) -> None:
        for item in question.items:
            self._tries[item.key], self._causes[item.key] = MOST_TRIES, cause
            self._waits[item.key] = wait


def _payer(question: AnyQuestion) -> str:
    """The source whose cap a call counts against, unless it serves several."""
    sources = question.sources
    return sources.pop() if len(sources) == 1 else ""
