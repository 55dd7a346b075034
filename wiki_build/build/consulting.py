"""A model's part in one build: its stored replies, and getting those that are missing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Literal, TypeVar

from msgspec.structs import replace

from wiki_build.build.outlook import Outlook
from wiki_build.build.progress import Progress
from wiki_build.build.queueing import Turns
from wiki_build.ledger.records import ReplyRecord, SourceRecord, Usage
from wiki_build.ledger.store import Ledger
from wiki_build.models.asking import Asker, ModelState, estimate
from wiki_build.models.budget import Budget
from wiki_build.models.gateway import Gateway
from wiki_build.models.prompt import SIZE_PER_TOKEN
from wiki_build.models.questions import AnyQuestion, Item
from wiki_build.settings import ModelSettings
from wiki_build.writing.refusals import Refusals
from wiki_build.writing.replies import Replies

ItemT = TypeVar("ItemT", bound=Item)
# What is done about a missing reply: a build asks, a plan prices, and others make do without.
Approach = Literal["ask", "price", "do without"]
# From items, instructions, a recipe, and the size that a prompt's data and its reply may take.
Batcher = Callable[[Sequence[ItemT], str, str, int], Sequence[AnyQuestion]]

# Schemas, chat templates, and the error of counting tokens by characters.
_USABLE_SHARE = 0.85
_LEAST_ROOM = 1500


@dataclass(frozen=True)
class Desk:
    """What the roles of one build share."""

    ledger: Ledger
    today: str
    progress: Progress
    replies: Replies
    budget: Budget
    turns: Turns
    # Sources that the ledger does not know yet.
    newcomers: dict[str, SourceRecord] = field(default_factory=dict)
    # What stopped a model in one role would stop it in the next.
    states: dict[ModelSettings, ModelState] = field(default_factory=dict)
    # Whether something made by rule can take the place of a reply that is declined.
    has_stand_ins: bool = True
    # Each is called when replies have come.
    listeners: list[Callable[[], None]] = field(default_factory=list)


class Consultation:
    def __init__(
        self,
        desk: Desk,
        gateway: Gateway,
        instructions: Mapping[str, str],
        recipes: Mapping[str, str],
        approach: Approach,
    ) -> None:
        self.desk = desk
        self.gateway = gateway
        self.instructions = instructions
        self.recipes = recipes
        self.approach = approach
        self.replies = desk.replies
        self.budget = desk.budget.at(gateway.cost)
        # Sources that the budget keeps from starting, each with the reason.
        self._unaffordable: dict[str, str] = {}
        # Sources that lack a reply, each with what it lacks and why.
        self.waiting: dict[str, str] = {}
        # Those of them that were not asked about, each with the source that was barred.
        self.behind: dict[str, str] = {}
        # For some of them, the seconds until another try is of use.
        self.waits: dict[str, float] = {}
        self.refusals = Refusals(desk.replies, gateway.settings)
        # Sources that do without a reply for good, each with what it lacks and why.
        self.declined: dict[str, str] = {}
        # In a plan, what the missing replies of each kind would take, and what would follow.
        self.expected: dict[str, Usage] = {}
        self.outlook = Outlook()

    @cached_property
    def _asker(self) -> Asker:
        state = self.desk.states.setdefault(self.gateway.settings, ModelState())
        asker = Asker(self.gateway, state, self.budget, self.keep, self.desk.turns.objection)
        asker.check()
        return asker

    def questions(
        self, kind: str, items: Sequence[ItemT], batch: Batcher[ItemT]
    ) -> Sequence[AnyQuestion]:
        if not items:
            return []  # The window may not be known without litellm, which is slow to load.
        instructions = self.instructions[kind]
        room = int(self.gateway.window * SIZE_PER_TOKEN * _USABLE_SHARE) - len(instructions)
        return batch(items, instructions, self.recipes[kind], max(_LEAST_ROOM, room))

    def bar(self, source: str) -> str:
        """Why the queue or the budget keeps a source from starting, or ""."""
        entry = self.desk.turns.resting(source)
        return entry.reason if entry else self._unaffordable.get(source, "")

    def priced(self, estimate: Usage) -> Usage:
        return self.budget.priced(self.gateway.likely(estimate))

    def admit(self, needs: Mapping[str, tuple[Usage, Outlook]], other_pages: int) -> None:
        """Bar each source whose own questions and those that follow do not fit under the caps."""
        known, outlook, priced = Usage(), Outlook(), self.priced
        for source, (own, following) in needs.items():
            if self.bar(source):
                continue
            alone = own + following.with_judging(self.instructions, other_pages)
            after = (outlook + following).with_judging(self.instructions, other_pages)
            together = known + own + after
            objection = self.budget.objection(source, priced(alone), priced(together))
            unenforceable = self.budget.unenforceable(is_reported=self.gateway.reports_cost)
            if objection := unenforceable or objection:
                self._unaffordable[source] = objection
            else:
                known, outlook = known + own, outlook + following

    def settle(
        self, kind: str, what: str, missing: Callable[[], Sequence[ItemT]], batch: Batcher[ItemT]
    ) -> None:
        """Ask until nothing is missing, or nothing more can be had. One reply may call for more."""
        while True:
            unanswered = missing()
            items = [item for item in unanswered if not self.refusals.of(kind, item)]
            allowed = [item for item in items if not self._barring(item)]
            if self.approach != "ask":
                break
            open_items = [item for item in allowed if self._asker.is_open(item.key)]
            if not open_items:
                break
            progress = self.desk.progress
            progress.stage(f"Asking the {self.gateway.role} for {what}", len(open_items))
            questions = self.questions(kind, open_items, batch)
            self._asker.ask_all(questions, progress.advance, partial(self.refusals.add, kind))
            self.announce()
        if self.approach == "price":
            self.expected[kind] = sum(map(estimate, self.questions(kind, allowed, batch)), Usage())
        for item in items:
            for source in (source for source in item.sources if source not in self.waiting):
                if cause := self._cause(item):
                    self.waiting[source] = f"waiting for {what}. {cause}"
                    self.behind[source] = self._barred_by(item, source)
                    if self.approach == "ask" and (wait := self._asker.wait(item.key)):
                        self.waits[source] = wait
        for item in unanswered:
            if message := self.refusals.of(kind, item):
                self._note_declined(item, what, message)

    def announce(self) -> None:
        for listener in self.desk.listeners:
            listener()

    def _note_declined(self, item: Item, what: str, message: str) -> None:
        if not self.desk.has_stand_ins:
            for source in item.sources:
                self.waiting[source], self.behind[source] = f"waiting for {what}. {message}", source
        # Of the sources that share a question, one that was declined before is the likely cause.
        elif self.declined.keys().isdisjoint(item.sources):
            self.declined |= dict.fromkeys(item.sources, f"does without some {what}. {message}")

    def _barring(self, item: Item) -> list[str]:
        """A source that only waits for another try keeps no other from a question they share."""
        barred = [source for source in item.sources if self.bar(source)]
        if len(barred) == len(item.sources):
            return barred
        resting = self.desk.turns.resting
        return [s for s in barred if not ((entry := resting(s)) and entry.is_failure)]

    def _barred_by(self, item: Item, source: str) -> str:
        if barring := self._barring(item):
            return source if self.bar(source) else barring[0]
        return source if self.approach == "ask" and item.key in self._asker.unaffordable else ""

    def _cause(self, item: Item) -> str:
        if barring := self._barring(item):
            return self.bar(barring[0])
        if self.approach == "do without":
            return f"`wiki build` asks the {self.gateway.role}."
        return self._asker.cause(item.key) if self.approach == "ask" else ""

    def keep(self, records: Sequence[ReplyRecord], usage: Usage) -> None:
        """Committed at once, so that no later failure makes anyone pay for it again."""
        if not (usage.calls or records):
            return
        ledger, today, newcomers = self.desk.ledger, self.desk.today, self.desk.newcomers
        with ledger.transaction():
            ledger.replies.put(self.replies.add(records))
            # Known as gone until it is published, it keeps its id and its replies through a move.
            for source in {s for record in records for s in record.sources} & newcomers.keys():
                ledger.sources.put({source: replace(newcomers.pop(source), removed=True)})
            ledger.spending.put({today: (ledger.spending.get(today) or Usage()) + usage})
            self.desk.turns.note_spent(usage)
