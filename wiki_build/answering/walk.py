"""The walk for one question: its explorers, and the pages, budget and trail that they share."""

import threading
from functools import cached_property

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
        self.language = detect_language(scorer.query.text)
        self.pages_each = pages
        # Routes overlap, so each further explorer adds half as many.
        self.page_budget = pages + (explorers - 1) * ((pages + 1) // 2)
        self.trail: list[Step] = []
        self.warnings: list[str] = []
        # The pages of the best passages that a chat model was shown before any walk.
        self.glimpsed: list[str] = []
        # A chat model's explorers have a thread each.
        self._lock = threading.RLock()
        self._read: dict[str, int] = {}
        self._dismissed: set[int] = set()
        self._on_step = on_step
        self._reported = 0

    @property
    def read(self) -> dict[str, int]:
        """Each page, in order, with the explorer that read it."""
        with self._lock:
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
        must_leave_some = explorer > 1 and self.is_active(1)
        promised = self.pages_each - readers.count(1) if must_leave_some else 0
        own = self.pages_each - readers.count(explorer)
        return max(0, min(own, self.page_budget - len(readers) - promised))

    def take(self, page: str, explorer: int) -> bool:
        """False if the page is taken, or the explorer may read no more."""
        with self._lock:
            if page in self._read or not self.pages_left(explorer) or not self.is_active(explorer):
                return False
            self._read[page] = explorer
            return True

    def note(
        self, action: Action, reason: str, page: str = "", origin: str = "", explorer: int = 0
    ) -> None:
        """Pages go by their ids here. A step of a dismissed explorer is ignored."""
        cards = self.snapshot.cards
        path, title = (cards[page].path, cards[page].title) if page else ("", "")
        step = Step(action, path, reason, title, origin and cards[origin].path, explorer)
        with self._lock:
            if self.is_active(explorer):
                self.trail.append(step)

    def note_wider_search(self) -> None:
        if not any(step.action == "widen" for step in self.trail[-1:]):
            self.note("widen", self.say("a wider search"))

    def is_active(self, explorer: int) -> bool:
        return explorer not in self._dismissed

    def afresh(self, warning: str) -> "Walk":
        """For another try, with the trail so far, which none of this walk's explorers can touch."""
        self.note("failed", warning)
        self.report()
        other = Walk(self.scorer, self.explorers, self.pages_each, self._on_step)
        other.trail, other._reported, other.warnings = [*self.trail], len(self.trail), [warning]
        return other

    def dismiss(self, explorer: int) -> None:
        with self._lock:
            self._dismissed.add(explorer)

    def say(self, english: str, **values: object) -> str:
        """In the language of the question."""
        return phrase(english, self.language, **values)

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def report(self) -> None:
        """Only the asker's own thread calls this, so the listener needs no lock."""
        while self._reported < len(self.trail):
            self._reported += 1
            if self._on_step:
                self._on_step(self.trail[self._reported - 1])


class Explorer:
    """One route, and the rules that hold for it whether the scorer or a chat model steers."""

    def __init__(self, walk: Walk, number: int) -> None:
        self.walk, self.number = walk, number
        # The pages that it has been on, in order, and the one where it is.
        self.route: list[str] = []
        self.at = ""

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
            self.return_to(page, reason)
            return True
        if origin:
            self.return_to(origin, walk.say("a link from here fits better"))
            reason = reason or plain_text(walk.scorer.link(origin, page).reason)
        walk.note("navigate" if origin else "search", reason, page, origin, self.number)
        self.route.append(page)
        self.at = page
        return True

    def return_to(self, page: str, reason: str) -> None:
        """Another's page is in that one's steps, and a link from it names it as its origin."""
        if page != self.at and self.walk.read[page] == self.number:
            self.note("back", reason, page)
        if page not in self.route:
            self.route.append(page)
        self.at = page

    def note(self, action: Action, reason: str, page: str = "") -> None:
        self.walk.note(action, reason, page, explorer=self.number)


def walk_locally(walk: Walk) -> None:
    """Always to the page that scores highest. Explorers take turns, so the outcome never varies."""
    explorers = []
    for number, entry in enumerate(walk.scorer.options([], walk.explorers), 1):
        explorers.append(Explorer(walk, number))
        explorers[-1].go(entry.page, "", walk.say("among the best search hits"))
    # One that is out of pages may get more, when the first joins another's page and saves its own.
    while sum(map(_advance, explorers)):
        walk.report()


def _advance(explorer: Explorer) -> bool:
    walk, read = explorer.walk, explorer.walk.read
    if explorer.number == 1 and len(explorer.route) >= walk.pages_each:
        walk.dismiss(1)
    if not (explorer.pages_left and walk.is_active(explorer.number)):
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
