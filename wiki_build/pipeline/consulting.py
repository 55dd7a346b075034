"""A model's part in one build: its stored replies, and getting those that are missing."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, TypeVar

from wiki_build.distill.instructions import recipe_of, recipes_for
from wiki_build.distill.judge import (
    ENTAILMENT,
    JUDGE,
    LOCAL_RULINGS,
    Brief,
    Case,
    Opinion,
    Verdicts,
    hearings,
    judge_recipes,
    rulings_of,
)
from wiki_build.distill.replies import Refusals, Replies, recipe_order
from wiki_build.errors import WikiError
from wiki_build.models.asking import Asker, ModelState, estimate
from wiki_build.models.budget import Budget, spent_on
from wiki_build.models.entailment import entailed
from wiki_build.models.gateway import Gateway
from wiki_build.models.prompt import SIZE_PER_TOKEN, AnyQuestion, Item, batches
from wiki_build.pipeline.estimates import Outlook
from wiki_build.pipeline.queue import Turns
from wiki_build.pipeline.report import Progress
from wiki_build.pipeline.survey import Request, Survey
from wiki_build.project import Project
from wiki_build.settings import Settings
from wiki_build.settings.models import ModelSettings
from wiki_build.store.ledger import Ledger, open_ledger
from wiki_build.store.records import ReplyRecord, SourceRecord, Usage
from wiki_build.text.words import is_english

ItemT = TypeVar("ItemT", bound=Item)
# What is done about a missing reply: a build asks, a plan prices, and others make do without.
Approach = Literal["ask", "price", "do without"]
# From items, instructions, a recipe, and the size that a prompt's data and its reply may take.
Batcher = Callable[[Sequence[ItemT], str, str, int], Sequence[AnyQuestion]]

# Schemas, chat templates, and the error of counting tokens by characters.
_USABLE_SHARE = 0.85
_LEAST_ROOM = 1500
# How much of the local model's work a kill can cost.
_LOCAL_BATCH = 32
_WHAT = "verdicts on the writer's text"
_MEANWHILE = "Meanwhile the source's own words stand in."


@dataclass(frozen=True)
class SharedState:
    """What the roles of one build share."""

    ledger: Ledger
    today: str
    progress: Progress
    replies: Replies
    budget: Budget
    turns: Turns
    # By source, the record to store with its first reply.
    unpublished: dict[str, SourceRecord] = field(default_factory=dict)
    # What stopped a model in one role would stop it in the next.
    states: dict[ModelSettings, ModelState] = field(default_factory=dict)
    # Whether something made by rule can take the place of a reply that is declined.
    has_stand_ins: bool = True
    # Each is called when replies have come.
    listeners: list[Callable[[], None]] = field(default_factory=list)


class Consultation:
    def __init__(
        self,
        shared: SharedState,
        gateway: Gateway,
        instructions: Mapping[str, str],
        recipes: Mapping[str, str],
        approach: Approach,
    ) -> None:
        self.shared = shared
        self.gateway = gateway
        self.instructions = instructions
        self.recipes = recipes
        self.approach = approach
        self.replies = shared.replies
        self.budget = shared.budget.at(gateway.cost)
        # Sources that the budget keeps from starting, each with the reason.
        self._unaffordable: dict[str, str] = {}
        # Sources that lack a reply, each with what it lacks and why.
        self.waiting: dict[str, str] = {}
        # Those of them that were not asked about, each with the source that was barred.
        self.behind: dict[str, str] = {}
        # For some of them, the seconds until another try is of use.
        self.waits: dict[str, float] = {}
        self.refusals = Refusals(shared.replies, gateway.settings)
        # Sources that do without a reply for good, each with what it lacks and why.
        self.declined: dict[str, str] = {}
        # In a plan, what the missing replies of each kind would take, and what would follow.
        self.expected: dict[str, Usage] = {}
        self.outlook = Outlook()

    @cached_property
    def _asker(self) -> Asker:
        state = self.shared.states.setdefault(self.gateway.settings, ModelState())
        asker = Asker(self.gateway, state, self.budget, self.keep, self.shared.turns.objection)
        asker.check()
        return asker

    def _questions(
        self, kind: str, items: Sequence[ItemT], batch: Batcher[ItemT]
    ) -> Sequence[AnyQuestion]:
        if not items:
            return []  # The window may not be known without litellm, which is slow to load.
        instructions = self.instructions[kind]
        room = int(self.gateway.window * SIZE_PER_TOKEN * _USABLE_SHARE) - len(instructions)
        return batch(items, instructions, self.recipes[kind], max(_LEAST_ROOM, room))

    def estimate(self, kind: str, items: Sequence[ItemT], batch: Batcher[ItemT]) -> Usage:
        return sum(map(estimate, self._questions(kind, items, batch)), Usage())

    def bar(self, source: str) -> str:
        """Why the queue or the budget keeps a source from starting, or ""."""
        entry = self.shared.turns.resting(source)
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
            progress = self.shared.progress
            progress.stage(f"Asking the {self.gateway.role} for {what}", len(open_items))
            questions = self._questions(kind, open_items, batch)
            self._asker.ask_all(questions, progress.advance, partial(self.refusals.add, kind))
            self.announce()
        if self.approach == "price":
            self.expected[kind] = self.estimate(kind, allowed, batch)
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
        for listener in self.shared.listeners:
            listener()

    def _note_declined(self, item: Item, what: str, message: str) -> None:
        if not self.shared.has_stand_ins:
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
        resting = self.shared.turns.resting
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
        ledger, today, unpublished = self.shared.ledger, self.shared.today, self.shared.unpublished
        with ledger.transaction():
            ledger.replies.put(self.replies.add(records))
            concerned = {source for record in records for source in record.sources}
            ledger.sources.put({s: unpublished.pop(s) for s in concerned if s in unpublished})
            ledger.spending.put({today: (ledger.spending.get(today) or Usage()) + usage})
            self.shared.turns.note_spent(usage)


# Which model and instructions each kind of reply should come from.


def all_recipes(settings: Settings) -> dict[str, str]:
    return recipes_for(settings) | judge_recipes(settings)


def has_new_recipe(project: Project) -> bool:
    """Whether a model or its instructions are not those that its replies came from."""
    with open_ledger(project.ledger_file) as ledger:
        before = ledger.published().recipes
    mode, now = project.settings.mode, all_recipes(project.settings)
    return any(before.get(f"{mode}:{kind}", recipe) != recipe for kind, recipe in now.items())


def stored_replies(
    settings: Settings, ledger: Ledger, survey: Survey, request: Request, loaded: Replies | None
) -> Replies:
    """Notes among the decisions whether outdated replies are kept."""
    kept, outdated = survey.decisions.kept_recipes, request.outdated
    recipes, used = all_recipes(settings), survey.published.used_recipes
    if outdated == "redo":
        kept.clear()
    elif outdated == "keep":
        stored = {(reply.kind, reply.recipe) for reply in ledger.replies.all().values()}
        for kind, recipe in recipes.items():
            if others := sorted(r for k, r in stored if k == kind and r != recipe):
                latest_first = dict.fromkeys([*(r for r in used if r in others), *others])
                kept[recipe] = " ".join(latest_first)
    also = [old for recipe in recipes.values() for old in kept.get(recipe, "").split()]
    current = [*also, *recipes.values()]
    if loaded and loaded.recipes == recipe_order(current, used) and loaded.catch_up(ledger):
        return loaded
    return Replies(ledger.replies.all(), current, used)


# Consulting the writer outside a build, under the same caps and with its replies stored alike.


def writer_for(
    kind: str,
    instructions: str,
    model: ModelSettings,
    project: Project,
    ledger: Ledger,
    turns: Turns,
    progress: Progress,
) -> Consultation:
    """For one kind of reply. The caller holds the writer's lock, as a build numbers replies too."""
    recipe = recipe_of(model, instructions)
    today = project.clock().date().isoformat()
    gateway, replies = Gateway("writer", model), Replies(ledger.replies.all(), [recipe], ())
    budget = Budget(turns.budget, spent_on(ledger, today), gateway.cost)
    shared = SharedState(ledger, today, progress, replies, budget, turns, has_stand_ins=False)
    return Consultation(shared, gateway, {kind: instructions}, {kind: recipe}, "ask")


# Asking the judge, and a local model for the claims that it can read.


class Judge:
    def __init__(self, chat: Consultation, local_model: str) -> None:
        self.chat = chat
        self._local_model = local_model
        self.opinions: list[Opinion] = []
        # The models that have ruled in this build.
        self.heard: dict[str, None] = {}

    @property
    def waiting(self) -> dict[str, str]:
        """By source, why something that was written of it has no verdict."""
        return {source: f"{why} {_MEANWHILE}" for source, why in self.chat.waiting.items()}

    @property
    def verdicts(self) -> Verdicts:
        return Verdicts(self.chat.replies)

    def hear(self, cases: Sequence[Case], in_scope: Collection[str], brief: Brief) -> None:
        due = [case for case in cases if any(source in in_scope for source in case.sources)]
        local = {case.key: case for case in due if self._is_for_local_model(case)}
        if local and self.chat.approach == "ask":
            self._ask_local_model(list(local.values()))
            self.chat.announce()

        def missing() -> list[Case]:
            verdicts = self.verdicts
            return [c for c in due if c.key not in local and not verdicts.on(c.key).is_current]

        self.chat.settle(
            JUDGE, _WHAT, missing, partial(hearings, brief=brief, on_opinion=self._note)
        )

    def _note(self, opinion: Opinion) -> None:
        self.opinions.append(opinion)
        self.heard[self.chat.gateway.settings.label] = None

    def _is_for_local_model(self, case: Case) -> bool:
        if not self._local_model or case.kind != "claim":
            return False
        return is_english(case.text) and is_english(" ".join(case.evidence))

    def _ask_local_model(self, cases: list[Case]) -> None:
        progress = self.chat.shared.progress
        progress.stage("Judging claims", len(cases))
        for batch in batches(cases, lambda _: 1, _LOCAL_BATCH):
            try:
                said = entailed(self._local_model, [("\n".join(c.evidence), c.text) for c in batch])
            except WikiError as error:
                for case in cases[cases.index(batch[0]) :]:
                    self.chat.waiting.setdefault(case.sources[0], f"waiting for {_WHAT}. {error}")
                return
            reasons = ("" if ok else "the source does not entail it" for ok in said)
            records = [
                LOCAL_RULINGS.record(
                    self.chat.recipes[ENTAILMENT], case.drawn_from, rulings_of({case.key: reason})
                )
                for case, reason in zip(batch, reasons, strict=True)
            ]
            self.chat.keep(records, Usage())
            self.heard[Path(self._local_model).name] = None
            progress.advance(len(batch))
