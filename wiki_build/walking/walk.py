"""What the explorers of one question share: the pages read, the budget and the trail."""

import threading
from dataclasses import replace
from functools import cached_property

from wiki_build.answering.results import OnStep, Step
from wiki_build.text.language import detect_language
from wiki_build.text.phrases import phrase
from wiki_build.walking.scorer import Option, PageScorer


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
