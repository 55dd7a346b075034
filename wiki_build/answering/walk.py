"""The walk for one question: its explorers, and the pages, budget and trail that they share."""

import threading
from dataclasses import dataclass, field, replace
from functools import cached_property

from wiki_build.answering.findings import Finding
from wiki_build.answering.results import Action, OnStep, Step
from wiki_build.answering.scorer import Option, PageScorer
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.text.language import detect_language
from wiki_build.text.phrases import phrase


class Walk:
    def __init__(
        self, scorer: PageScorer, explorers: int, pages: int, on_step: OnStep | None
    ) -> None:
        self.scorer, self.snapshot, self.explorers = scorer, scorer.snapshot, explorers
        self.pages_each = pages
        # Routes overlap, so each further explorer adds half as many.
        self.page_budget = pages + (explorers - 1) * ((pages + 1) // 2)
        self.trail: list[Step] = []
        self.warnings: list[str] = []
        # The pages of the best passages that a chat model was shown before any walk.
        self.glimpsed: list[str] = []
        # Guards all of this, and is notified of each change.
        self.changed = threading.Condition()
        self._read: dict[str, int] = {}
        self._dismissed: set[int] = set()
        # Whether the question is answered, so that no explorer need make another call.
        self.is_recalled = False
        self._on_step = on_step
        self._reported = 0

    @property
    def read(self) -> dict[str, int]:
        """Each page, in order, with the explorer that read it."""
        with self.changed:
            return dict(self._read)

    @cached_property
    def ranked(self) -> list[Option]:
        """After the walk: the pages read, in the order in which one explorer would take them."""
        pages, ordered = self.read, list[Option]()
        for _ in pages:
            ordered += self.scorer.options([option.page for option in ordered], 1, among=pages)
        return ordered

    def pages_left(self, explorer: int) -> int:
        readers = list(self.read.values())
        # The others must not use up the pages that the first would have had alone.
        promised = (
            0 if explorer == 1 or 1 in self._dismissed else self.pages_each - readers.count(1)
        )
        own = self.pages_each - readers.count(explorer)
        return max(0, min(own, self.page_budget - len(readers) - promised))

    def take(self, page: str, explorer: int) -> bool:
        """False if the page is taken, or the explorer may read no more."""
        with self.changed:
            if page in self._read or not self.pages_left(explorer) or not self.is_out(explorer):
                return False
            self._read[page] = explorer
            return True

    def note(self, step: Step) -> None:
        """A step names pages by their ids here. One of a dismissed explorer is ignored."""
        cards = self.snapshot.cards
        if step.page:
            step = replace(step, page=cards[step.page].path, title=cards[step.page].title)
        if step.origin:
            step = replace(step, origin=cards[step.origin].path)
        with self.changed:
            if self.is_out(step.explorer):
                self.trail.append(step)
                self.changed.notify_all()

    def note_wider_search(self) -> None:
        if not any(step.action == "widen" for step in self.trail[-1:]):
            self.note(Step("widen", "", self.say("a wider search"), explorer=0))

    def is_out(self, explorer: int) -> bool:
        return explorer not in self._dismissed

    def afresh(self, warning: str) -> "Walk":
        """For another try, with the trail so far, which no explorer still out can touch."""
        self.note(Step("failed", "", warning, explorer=0))
        self.report()
        other = Walk(self.scorer, self.explorers, self.pages_each, self._on_step)
        other.trail, other._reported, other.warnings = [*self.trail], len(self.trail), [warning]
        return other

    def dismiss(self, explorer: int) -> None:
        with self.changed:
            self._dismissed.add(explorer)
            self.changed.notify_all()

    def say(self, english: str, **values: object) -> str:
        """In the language of the question."""
        return phrase(english, detect_language(self.scorer.query.text), **values)

    def warn(self, warning: str) -> None:
        with self.changed:
            self.warnings += [warning] * (warning not in self.warnings)

    @property
    def has_news(self) -> bool:
        return self._reported < len(self.trail)

    def report(self) -> None:
        """Only the asker's own thread calls this, so the listener needs no lock."""
        while self.has_news:
            self._reported += 1
            if self._on_step:
                self._on_step(self.trail[self._reported - 1])


# One explorer's route, and the rules that hold for it whichever policy steers.
@dataclass
class Explorer:
    walk: Walk
    number: int
    question: str
    # The pages that it has been on, in order, and the one where it is.
    route: list[str] = field(default_factory=list)
    at: str = ""
    finding: Finding | None = None

    @property
    def pages_left(self) -> int:
        return self.walk.pages_left(self.number)

    def go(self, page: str, origin: str, reason: str) -> bool:
        """Along a link from `origin`, if one is given. False if no more may be read.

        A page that anyone has read is not read again: the explorer joins it there, at no cost.
        """
        walk = self.walk
        if not walk.take(page, self.number):
            if page not in walk.read:
                return False
            reader = walk.read[page]
            self.return_to(page, walk.say("explorer {number} has read it", number=reader))
            return True
        if origin:
            self.return_to(origin, walk.say("a link from here fits better"))
            reason = reason or plain_text(walk.scorer.link(origin, page).reason)
        walk.note(Step("navigate" if origin else "search", page, reason, "", origin, self.number))
        self.route.append(page)
        self.at = page
        return True

    def return_to(self, page: str, reason: str) -> None:
        if page != self.at:
            self.note("back", reason, page)
        self.route += [page] * (page not in self.route)
        self.at = page

    def note(self, action: Action, reason: str, page: str = "") -> None:
        self.walk.note(Step(action, page, reason, explorer=self.number))


# Walking without a chat model: always to the page that the scorer scores highest.


def walk_locally(walk: Walk) -> None:
    """Steps are pure computation, so explorers take turns, and the outcome is always the same."""
    scorer = walk.scorer
    entries = scorer.options([], walk.explorers)
    explorers = [Explorer(walk, n, scorer.query.text) for n, _ in enumerate(entries, 1)]
    for explorer, entry in zip(explorers, entries, strict=True):
        explorer.go(entry.page, "", walk.say("among the best search hits"))
    # One that is out of pages may get more, when the first joins another's page and saves its own.
    while sum(map(_advance, explorers)):
        walk.report()


def _advance(explorer: Explorer) -> bool:
    walk, read = explorer.walk, explorer.walk.read
    if explorer.number == 1 and len(explorer.route) >= walk.pages_each:
        walk.dismiss(1)
    if not (explorer.pages_left and walk.is_out(explorer.number)):
        return False
    # The first keeps to the route that it would take alone. The others put their own pages
    # ahead of all but its entry, and so follow links that it would not.
    known = explorer.route
    if explorer.number > 1:
        known = [*dict.fromkeys([next(iter(read)), *explorer.route, *read])]
    options = walk.scorer.options(known, len(read) + 1)
    best = next((o for o in options if explorer.number == 1 or o.page not in read), None)
    if best is None:
        return False
    if best.page in read:
        explorer.route.append(best.page)  # Another has read it, and all know what it says.
        return True
    reason = "" if best.origin else walk.say("the best hit for what is still open")
    return explorer.go(best.page, best.origin, reason)
