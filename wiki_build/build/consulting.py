"""The writer's part in one build: its stored replies, and getting those that are missing."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Literal, TypeVar

from msgspec.structs import replace

from wiki_build.build.outlook import Outlook
from wiki_build.build.progress import Progress
from wiki_build.ledger.records import ReplyRecord, SourceRecord, Usage
from wiki_build.ledger.store import Ledger
from wiki_build.models.asking import Asker, estimate
from wiki_build.models.budget import Purse
from wiki_build.models.gateway import Gateway
from wiki_build.models.prompt import SIZE_PER_TOKEN
from wiki_build.models.questions import AnyQuestion, Item
from wiki_build.settings import Settings
from wiki_build.writing.instructions import instructions_for, recipes_for
from wiki_build.writing.replies import Replies

ItemT = TypeVar("ItemT", bound=Item)
# What is done about a missing reply: a build asks, a plan prices, and others make do without.
Approach = Literal["ask", "price", "do without"]
# From items, instructions, a recipe, and the size that a prompt's data and its reply may take.
Batcher = Callable[[Sequence[ItemT], str, str, int], Sequence[AnyQuestion]]

# Schemas, chat templates, and the error of counting tokens by characters.
_USABLE_SHARE = 0.85
_LEAST_ROOM = 1500


class Consultation:
    def __init__(
        self,
        settings: Settings,
        ledger: Ledger,
        today: str,
        progress: Progress,
        approach: Approach,
        kept_recipes: Sequence[str],
        used_recipes: Sequence[str],
    ) -> None:
        assert settings.models.writer
        self._ledger = ledger
        self._today = today
        self._progress = progress
        self.approach = approach
        self.instructions = instructions_for(settings)
        self.recipes = recipes_for(settings)
        current = [*kept_recipes, *self.recipes.values()]
        self.replies = Replies(ledger.replies.all(), current, used_recipes)
        self.gateway = Gateway("writer", settings.models.writer)
        self.purse = Purse(
            settings.budget, ledger.spending.get(today) or Usage(), self.gateway.cost
        )
        # Sources that the ledger does not know yet.
        self.newcomers: dict[str, SourceRecord] = {}
        # Sources that the budget keeps from starting, each with the reason.
        self.barred: dict[str, str] = {}
        # Sources that lack a reply, each with what it lacks and why.
        self.waiting: dict[str, str] = {}
        # In a plan, what the missing replies would take, and what would follow from them.
        self.expected = Usage()
        self.outlook = Outlook()

    @cached_property
    def _asker(self) -> Asker:
        asker = Asker(self.gateway, self.gateway.settings.parallel, self.purse, self._keep)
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

    def admit(self, needs: Mapping[str, tuple[Usage, Outlook]], other_pages: int) -> None:
        """Bar each source whose own questions and those that follow do not fit under the caps."""
        known, outlook, priced = Usage(), Outlook(), self.purse.priced
        for source, (own, following) in needs.items():
            alone = own + following.usage(self.instructions, other_pages)
            together = known + own + (outlook + following).usage(self.instructions, other_pages)
            objection = self.purse.objection(source, priced(alone), priced(together))
            if objection := self.purse.unenforceable() or objection:
                self.barred[source] = objection
            else:
                known, outlook = known + own, outlook + following

    def settle(
        self, kind: str, what: str, missing: Callable[[], Sequence[ItemT]], batch: Batcher[ItemT]
    ) -> None:
        """Ask until nothing is missing, or nothing more can be had. One reply may call for more."""
        while True:
            items = missing()
            allowed = [item for item in items if self.barred.keys().isdisjoint(item.sources)]
            if self.approach != "ask":
                break
            open_items = [item for item in allowed if self._asker.is_open(item.key)]
            if not open_items:
                break
            self._progress.stage(f"Asking the writer for {what}", len(open_items))
            self._asker.ask_all(self.questions(kind, open_items, batch), self._progress.advance)
        if self.approach == "price":
            self.expected = sum(map(estimate, self.questions(kind, allowed, batch)), self.expected)
        for item in items:
            for source in item.sources:
                if cause := self._cause(item):
                    self.waiting.setdefault(source, f"waiting for {what}. {cause}")

    def _cause(self, item: Item) -> str:
        if barred := next((self.barred[s] for s in item.sources if s in self.barred), ""):
            return barred
        if self.approach == "do without":
            return "`wiki build` asks the writer."
        return self._asker.cause(item.key) if self.approach == "ask" else ""

    def _keep(self, records: Sequence[ReplyRecord], usage: Usage) -> None:
        """Committed at once, so that no later failure makes anyone pay for it again."""
        if not usage.calls:
            return
        spending = self._ledger.spending
        with self._ledger.transaction():
            self._ledger.replies.put(self.replies.add(records))
            # Known as gone until it is published, it keeps its id and its replies through a move.
            for source in {s for record in records for s in record.sources} & self.newcomers.keys():
                self._ledger.sources.put(
                    {source: replace(self.newcomers.pop(source), removed=True)}
                )
            spending.put({self._today: (spending.get(self._today) or Usage()) + usage})
