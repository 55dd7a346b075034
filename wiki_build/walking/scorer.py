"""Which page best fits a question next, given the pages that were read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wiki_build.answering.passages import highest
from wiki_build.answering.query import Query
from wiki_build.answering.results import PageLink
from wiki_build.answering.snapshot import Snapshot
from wiki_build.build.rules.composing import profile_of
from wiki_build.embeddings.vectors import Vector
from wiki_build.links.reasons import Basis, reason_to
from wiki_build.links.weights import MOST_ODDS
from wiki_build.project import WIKI_FOLDER
from wiki_build.walking.aliases import Aliases, lessons_in
from wiki_build.walking.features import (
    LATE_ORIGIN_WEIGHT,
    LINK_WEIGHTS,
    PAGE_WEIGHTS,
    Leads,
    PageFeatures,
)
from wiki_build.walking.graph import LinkGraph

ENTRY_PAGES = 3
LINKS_OFFERED = 8
# A link whose odds are lower added little to a page that a search would have found anyway.
_TELLING_ODDS = 0.5
# At least, for a link that the author made. The question sets have too few to fit this on.
_AUTHORS_ODDS = 1.0
# More than all other features together: a page that is known to answer the question is read first.
_SAME_QUESTION_BONUS = 30


@dataclass(frozen=True)
class Option:
    page: str
    # Its share of the odds of all the pages that could be read instead.
    chance: float
    # The page whose link leads there, if any; that link's odds; and the name that joins the two.
    origin: str = ""
    odds: float = 0.0
    bridge: str = ""


class PageScorer:
    def __init__(
        self, snapshot: Snapshot, query: Query, favoured: Mapping[str, float] = {}
    ) -> None:
        """`favoured` pages get that much added to their scores."""
        self.snapshot, self.query = snapshot, query
        self._graph = snapshot.derived(LinkGraph)
        self._pages, self._number = query.passages.pages, query.passages.number
        self.features = PageFeatures(self._graph, query)
        self._leads: dict[int, Leads] = {}
        self._outlooks: dict[tuple[int, ...], tuple[Vector, Vector, Vector]] = {}
        self._start = np.where(query.allowed, 0, -np.inf).astype(np.float32)
        for page, bonus in favoured.items():
            self._start[self._number[page]] += bonus
        led = snapshot.derived(Aliases).led_by(query)
        self._start[[self._number[page] for page in led.aliases]] += _SAME_QUESTION_BONUS
        for page, terms in led.terms.items():
            self._start[self._number[page]] += PAGE_WEIGHTS["open words"] * query.terms.share(terms)

    @property
    def first_scores(self) -> Vector:
        """Of each page, before any is read."""
        return self._outlook(())[1]

    def turned_to(self, question: str) -> "PageScorer":
        """With the same filters."""
        if question == self.query.text:
            return self
        return PageScorer(self.snapshot, Query(self.snapshot, question, self.query.allowed_pages))

    def options(
        self, route: Sequence[str], count: int, among: Collection[str] | None = None
    ) -> list[Option]:
        """The best pages that are not on the route, whether a link leads to them or not."""
        read = [self._number[page] for page in route]
        odds, scores, chances = self._outlook(tuple(read))
        if among is None:
            best = _best(scores, count)
        else:
            kept = sorted(self._number[page] for page in among)
            best = [kept[place] for place in _best(scores[kept], count)]
        found = []
        for page in best:
            chance = float(chances[page])
            if odds[:, page].sum() < _TELLING_ODDS:
                found.append(Option(self._pages[page], chance))
                continue
            place = int(odds[:, page].argmax())
            bridge = self.leads(read[place]).bridges.get(page, "")
            link = route[place], float(odds[place, page]), bridge
            found.append(Option(self._pages[page], chance, *link))
        return found

    def offer(
        self, origin: str, route: Sequence[str], visited: Collection[str]
    ) -> dict[str, PageLink]:
        """The links of one page that best fit the question."""
        number = self._number[origin]
        leads, own = self.leads(number), self._scores([self._number[page] for page in route])
        own[[self._number[page] for page in visited]] = -np.inf
        scores = own[leads.pages] + np.log1p(self._odds([number])[0, leads.pages])
        pages = [self._pages[leads.pages[n]] for n in _best(scores, LINKS_OFFERED)]
        return {page: self.link(origin, page) for page in pages}

    def page_at(self, path: str) -> str | None:
        """Unless the filters hide it."""
        page = self.snapshot.ids.get(path.strip().removeprefix(f"{WIKI_FOLDER}/"))
        return page if page and self.query.allowed[self._number[page]] else None

    def leads_to(self, origin: str, page: str) -> bool:
        return self._number[page] in self.leads(self._number[origin]).pages

    def link(self, origin: str, page: str) -> PageLink:
        """As the origin shows it, or else as it would."""
        here, there = self._number[origin], self._number[page]
        if listed := self._graph.listed(here).get(there):
            return listed
        bridge = self.leads(here).bridges.get(there, "")
        is_mentioned = there in self._graph.mentions(here)
        basis: Basis = "mention" if is_mentioned else "name" if bridge else "similar"
        profiles = self.snapshot.value(profile_of, origin), self.snapshot.value(profile_of, page)
        reason = reason_to(basis, [bridge] if bridge else [], *profiles)
        card, kind = self.snapshot.cards[page], "entity" if bridge else "similarity"
        return PageLink(card.path, card.title, "out", kind, "related", reason, 0.0)

    def leads(self, origin: int) -> Leads:
        if origin not in self._leads:
            self._leads[origin] = self.features.of_links(origin)
        return self._leads[origin]

    def _outlook(self, read: tuple[int, ...]) -> tuple[Vector, Vector, Vector]:
        """Each page's odds, score and chance. Ranking a walk's pages goes over its routes again."""
        if read not in self._outlooks:
            odds = self._odds([*read])
            scores = self._scores([*read]) + np.log1p(odds.sum(axis=0))
            chances = np.exp(scores - scores.max(initial=-1e9))
            self._outlooks[read] = odds, scores, chances / (chances.sum() or 1)
        return self._outlooks[read]

    def _scores(self, read: list[int]) -> Vector:
        scores: Vector = self._start + self.features.of_pages(read) @ _weights(PAGE_WEIGHTS)
        scores[read] = -np.inf
        return scores

    def _odds(self, read: list[int]) -> Vector:
        """By how much each read page's links multiply each page's chance."""
        odds = np.zeros((len(read), len(self._pages)), np.float32)
        for place, leads in enumerate(map(self.leads, read)):
            lateness = LATE_ORIGIN_WEIGHT * np.log1p(place)
            odds[place, leads.pages] = np.exp(leads.features @ _weights(LINK_WEIGHTS) + lateness)
            odds[place, leads.authored] = np.maximum(odds[place, leads.authored], _AUTHORS_ODDS)
            for other, weight in self._voted(read[place]):
                odds[place, other] *= MOST_ODDS**weight
        return odds

    def _voted(self, origin: int) -> list[tuple[int, float]]:
        lessons = self.snapshot.derived(lessons_in).get(self._pages[origin])
        weights = lessons.weights.items() if lessons else ()
        return [(self._number[page], weight) for page, weight in weights]


def _weights(named: Mapping[str, float]) -> Vector:
    return np.array(list(named.values()), np.float32)


def _best(scores: Vector, count: int) -> list[int]:
    """Rounded, so that a tie goes by path and not by the last digits of a vector."""
    return [number for number in highest(scores.round(3), count) if scores[number] > -np.inf]
