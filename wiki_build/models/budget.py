"""What may still be spent under the caps of `[budget]`, and calling a model within that."""

import copy
import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from wiki_build.models.gateway import Gateway
from wiki_build.models.prompt import Prompt
from wiki_build.project import SETTINGS_FILE
from wiki_build.settings.models import BudgetSettings
from wiki_build.store.ledger import Ledger, open_ledger
from wiki_build.store.records import Usage

T = TypeVar("T")
Price = Callable[[int, int], float | None]
_ANSWERS = " answers"


class Cap(NamedTuple):
    scope: str
    measure: str
    limit: float
    used: float

    @property
    def setting(self) -> str:
        return f"`budget.{self.scope}_{self.measure}`"

    def of(self, usage: Usage) -> float:
        return usage.cost if self.measure == "cost" else usage.tokens

    def words(self, amount: float) -> str:
        return f"{amount:.4f}" if self.measure == "cost" else f"{amount:,.0f} tokens"


class Budget:
    def __init__(
        self, settings: BudgetSettings, earlier_today: Usage, price: Price, scope: str = "run"
    ) -> None:
        """It is for one run, or one "question"."""
        self._settings, self._scope = settings, scope
        self.earlier_today = earlier_today
        self._price = price
        # Under "", the calls that served several.
        self.by_source: dict[str, Usage] = defaultdict(Usage)
        # In a list, which its copies share.
        self._total = [Usage()]
        # The most that the calls in flight can come to is counted as spent until they return.
        self._held: dict[object, tuple[str, Usage]] = {}

    @property
    def spent(self) -> Usage:
        return self._total[0]

    @property
    def has_calls_in_flight(self) -> bool:
        return bool(self._held)

    def at(self, price: Price) -> "Budget":
        """The same budget, for a model with another price."""
        shared = copy.copy(self)
        shared._price = price
        return shared

    def priced(self, usage: Usage) -> Usage:
        return usage + Usage(cost=self._price(usage.prompt_tokens, usage.reply_tokens) or 0)

    def unenforceable(self, *, is_reported: bool) -> str:
        """With no price, the costs that a provider reports can still be held against a cap."""
        cap = next((cap for cap in self._caps("any") if cap.measure == "cost"), None)
        if cap is None or is_reported or self._price(1, 1) is not None:
            return ""
        return (
            f"{cap.setting} cannot be kept, because the model's price is not known. Set "
            f"`input_price` and `output_price` in {SETTINGS_FILE}, or cap tokens instead."
        )

    def objection(self, source: str, alone: Usage, with_others: Usage) -> str:
        """Why work of that size must not start, or "". `source` is "" for shared work."""
        for cap in self._caps(source):
            need = cap.of(alone)
            if need > cap.limit:
                return (
                    f"It needs about {cap.words(need)}, and {cap.setting} allows "
                    f"{cap.words(cap.limit)}. Raise that in {SETTINGS_FILE}."
                )
            if cap.used + cap.of(alone if cap.scope == "source" else with_others) > cap.limit:
                then = "tomorrow's" if cap.scope == "day" else "the next"
                return f"The cap {cap.setting} is reached; {then} build goes on from here."
        return ""

    def reply_allowance(self, source: str, prompt_tokens: int, scope: str = "") -> float:
        """The longest reply, in tokens, that breaks no cap; or none of that scope."""
        allowance = math.inf
        for cap in (cap for cap in self._caps(source) if scope in ("", cap.scope)):
            left = cap.limit - cap.used - cap.of(self.priced(Usage(prompt_tokens=prompt_tokens)))
            each = cap.of(self.priced(Usage(reply_tokens=1)))
            allowance = min(allowance, -1 if left < 0 else left / each if each else math.inf)
        return allowance

    def hold(self, call: object, source: str, most: Usage) -> None:
        self._held[call] = source, self.priced(most)

    def settle(self, call: object, usage: Usage) -> None:
        self.charge(self._held.pop(call)[0], usage)

    def charge(self, source: str, usage: Usage) -> None:
        self.by_source[source] += usage
        self._total[0] += usage

    def _caps(self, source: str) -> Iterator[Cap]:
        held = self._held.values()
        run = sum((usage for _, usage in held), self.spent)
        own = sum((usage for s, usage in held if s == source), self.by_source[source])
        scopes = {"source": own} if source and self._scope == "run" else {}
        for scope, used in (scopes | {self._scope: run, "day": run + self.earlier_today}).items():
            for measure in ("cost", "tokens"):
                if (limit := getattr(self._settings, f"{scope}_{measure}")) is not None:
                    yield Cap(scope, measure, limit, getattr(used, measure))


class Call(Generic[T]):
    """It starts at once. Until it is settled, the most that it can use counts as spent."""

    def __init__(
        self,
        gateway: Gateway,
        budget: Budget,
        prompt: Prompt[T],
        reply_limit: int,
        source: str = "",
    ) -> None:
        self.reply: Future[T] = Future()
        self._budget, self._usages, self._is_open = budget, list[Usage](), True
        budget.hold(self, source, Usage(prompt_tokens=prompt.tokens, reply_tokens=reply_limit))

        def send() -> None:
            try:
                reply = gateway.ask(prompt, self._usages.append, reply_limit, lambda: self._is_open)
                self.reply.set_result(reply)
            except BaseException as error:  # Whoever waits for it decides what it means.
                self.reply.set_exception(error)

        # A daemon, so that a call which hangs can be left, and keeps no program from ending.
        threading.Thread(target=send, daemon=True).start()

    def settle(self) -> Usage:
        """What it used, also on a bad reply. One that is still in flight is not tried again."""
        self._is_open, usage = False, sum(self._usages, Usage())
        self._budget.settle(self, usage)
        return usage


# What the chat models have used, by day. Answers have rows of their own, beside the builds'.


def spent_on(ledger: Ledger, day: str) -> Usage:
    return sum((ledger.spending.get(key) or Usage() for key in (day, day + _ANSWERS)), Usage())


def spent_building(ledger: Ledger) -> Usage:
    rows = ledger.spending.all().items()
    return sum((usage for key, usage in rows if not key.endswith(_ANSWERS)), Usage())


def charge_answer(file: Path, day: str, usage: Usage) -> Usage:
    """Returns all that the day has used. It needs no writer's lock: no build writes that row."""
    key = day + _ANSWERS
    with open_ledger(file, write=True) as ledger, ledger.transaction():
        ledger.spending.put({key: (ledger.spending.get(key) or Usage()) + usage})
        return spent_on(ledger, day)
