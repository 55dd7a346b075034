"""Which page best fits a question next, given the pages that were read."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from wiki_build.answering.aliases import Aliases, lessons_in
from wiki_build.answering.graph import MOST_HOLDERS, LinkGraph
from wiki_build.answering.query import Query, highest, telling_words
from wiki_build.answering.results import PageLink
from wiki_build.links.selection import MOST_ODDS, Basis, reason_to
from wiki_build.models.vectors import Vector
from wiki_build.pipeline.rules.composing import profile_of
from wiki_build.project import WIKI_FOLDER
from wiki_build.search.table import Numbers
from wiki_build.text.language import fold, has_unspaced_script
from wiki_build.text.sentences import split_sentences

# `benchmarks.fit_walk` gives these weights, one set for all wikis. They add up like log odds.
PAGE_WEIGHTS = {
    # Its best passage's cosine to the question.
    "meaning": 11.3,
    # BM25 on the words that the pages so far lack: over the page, and in its best passage.
    "open words": 7.2,
    "open words together": 2.7,
    # The question has its title; some of its title; a name that no page so far has.
    "named": 3.0,
    "title words": 0.2,
    "open names": 2.8,
    # A long page holds more words by chance.
    "length": -0.5,
}
LINK_WEIGHTS = {
    "any link": -1.5,
    # The origin links to it or names its title, and does so near the question's words.
    "pointed to": 2.0,
    "pointed to nearby": 0.9,
    # They share a name that is not in the question: a rare one, a full one, its title.
    "shared name": 3.7,
    "full name": 1.1,
    "name is title": 1.7,
    # Words that the origin lacks stand beside that name.
    "open words by name": 4.5,
    # How much of the question the two cover, and how alike they are.
    "covered": 1.6,
    "alike": -4.9,
    # How sure it is that the origin belongs to the answer.
    "origin named": 1.1,
    "origin words": 1.2,
    "question names": 1.8,
}
# For the logarithm of the origin's place in the route.
_LATE_ORIGIN_WEIGHT = -1.5
# The later a page was read, the less sure it is that it settles the words which it holds.
_SETTLED = (1.0, 0.8, 0.6, 0.5, 0.4)
# The sum of its words' rarities at which a title in a question is surely meant as one.
_SURELY_A_TITLE = 8
_LONGEST_NAME = 7
ENTRY_PAGES = 3
_LINKS_OFFERED = 8
# A link whose odds are lower added little to a page that a search would have found anyway.
_TELLING_ODDS = 0.5
# At least, for a link that the author made. The question sets have too few to fit this on.
_AUTHORS_ODDS = 1.0
# More than all other features together: a page that is known to answer the question is read first.
_SAME_QUESTION_BONUS = 30


@dataclass(frozen=True)
class Leads:
    """The pages that one page leads to."""

    pages: Numbers
    # A row for each, in the order of LINK_WEIGHTS.
    features: Vector
    # The name that best joins it to the origin, if any.
    bridges: dict[int, str]
    # Those that the origin's author links to.
    authored: list[int]


class PageFeatures:
    """What speaks for reading a page next: features of the page itself, and of a link to it."""

    def __init__(self, graph: LinkGraph, query: Query) -> None:
        self._graph, self._query = graph, query
        passages = query.passages
        self._count = len(passages.pages)
        self._meaning = passages.best_by_page(query.cosines)
        self._words = _relative(query.page_words)
        self._length = np.log(np.maximum(passages.counts, 1))
        self._names = self._names_in_question()
        found = graph.finder.find(query.text)
        self._titles = {passages.number[page]: name for page, name in found.items()}
        self._named, self._title_words = np.zeros((2, self._count), np.float32)
        for page, name in self._titles.items():
            self._named[page] = self._sureness(name)
        self._has_name = max([self._named.max(), *map(graph.rarity, self._names)])
        for term in query.terms.spellings:
            for page in graph.titled(term):
                self._title_words[page] += 1 / len(graph.title_terms(page))

    def of_pages(self, read: list[int]) -> Vector:
        """A row for each page of the wiki, in the order of PAGE_WEIGHTS."""
        query, graph = self._query, self._graph
        is_open = np.ones(len(query.stems), np.float32)
        for place, page in enumerate(read):
            is_open *= 1 - query.held[:, page] * _SETTLED[min(place, len(_SETTLED) - 1)]
        together = query.best_scores_on(is_open)
        named, open_names = self._named.copy(), np.zeros(self._count, np.float32)
        taken = {fold(self._titles[page]) for page in read if page in self._titles}
        named[[page for page, name in self._titles.items() if fold(name) in taken]] = 0
        for name in self._names:
            if (holders := graph.pages_with(name)).isdisjoint(read):
                open_names[list(holders)] += graph.rarity(name)
        open_words = is_open @ query.page_scores / (query.page_scores.max(axis=1).sum() or 1)
        features = {
            "meaning": self._meaning,
            "open words": open_words,
            "open words together": _relative(together) * query.word_trust,
            "named": named,
            "title words": self._title_words,
            "open names": open_names,
            "length": self._length,
        }
        return np.stack([features[name] for name in PAGE_WEIGHTS], axis=1, dtype=np.float32)

    def of_links(self, origin: int) -> Leads:
        graph, query = self._graph, self._query
        features = {name: np.zeros(self._count, np.float32) for name in LINK_WEIGHTS}
        bridges = self._share_names(origin, features) | self._point(origin, features)
        features["any link"][[*bridges, *graph.spare(origin)]] = 1
        features["any link"][[other for other, _, _ in graph.links(origin)]] = 1
        features["any link"][graph.barred(origin)] = 0
        pages = np.flatnonzero(features["any link"])
        both = np.maximum(query.held[:, [origin]], query.held[:, pages])
        features["covered"][pages] = query.shares @ both
        features["alike"][pages] = graph.likeness(origin, pages)
        features["origin named"][pages] = self._named[origin]
        features["origin words"][pages] = self._words[origin]
        features["question names"][pages] = self._has_name
        table = np.stack([feature[pages] for feature in features.values()], axis=1)
        authored = [p for p, link, out in graph.links(origin) if out and link.label is not None]
        return Leads(pages, table, bridges, authored)

    def _share_names(self, origin: int, features: dict[str, Vector]) -> dict[int, str]:
        graph, query = self._graph, self._query
        covered = query.coverage_of(query.shares * (1 - query.held[:, origin]))
        bridges: dict[int, str] = {}
        for name in graph.names[origin]:
            if not (1 < len(graph.pages_with(name)) <= MOST_HOLDERS and (new := self._news(name))):
                continue
            holders, strength = graph.holders(name), new * graph.rarity(name)
            pages, passages = holders.pages, holders.passages
            closer = pages[features["shared name"][pages] < strength]
            bridges |= dict.fromkeys(closer.tolist(), name)
            np.maximum.at(features["shared name"], pages, strength)
            np.maximum.at(features["full name"], pages, new * (" " in name))
            np.maximum.at(features["name is title"], pages, new * holders.in_title)
            beside = new * covered[passages]
            np.maximum.at(features["open words by name"], query.passages.page_of[passages], beside)
        return bridges

    def _point(self, origin: int, features: dict[str, Vector]) -> dict[int, str]:
        graph, terms = self._graph, self._query.terms
        labels, pointed = dict(graph.mentions(origin)), features["pointed to"]
        for page, name in labels.items():
            pointed[page] = self._news(name) * graph.rarity(name)
        for page, link, goes_out in graph.links(origin):
            if link.label is not None:
                pointed[page] = max(pointed[page], 1 if goes_out else 0.5)
            if goes_out and link.label:
                labels[page] = link.label
        own = graph.title_terms(origin)
        sentences = [s for text in graph.prose(origin) for s in split_sentences(text)]
        folded = {fold(s): terms.share(terms.held_by(s) - own) for s in sentences if labels}
        best = max(folded.values(), default=0) or 1
        for page, label in labels.items():
            near = (share for sentence, share in folded.items() if fold(label) in sentence)
            features["pointed to nearby"][page] = max(near, default=0) / best
        return labels

    def _news(self, name: str) -> float:
        """The share of a name that is not in the question. Only that can be a step onward."""
        terms = telling_words(name).keys()
        return len(terms - self._query.terms.spellings.keys()) / (len(terms) or 1)

    def _names_in_question(self) -> list[str]:
        """The longest first, and in any case: people type questions without capitals."""
        tokens = re.findall(r"[\w-]+", self._query.text)
        found, start = [], 0
        while start < len(tokens):
            for end in range(min(len(tokens), start + _LONGEST_NAME), start, -1):
                name = " ".join(tokens[start:end])
                is_marked = end - start > 1 or (start > 0 and name[0].isupper())
                if is_marked and self._graph.pages_with(name):
                    found.append(name)
                    start = end - 1
                    break
            start += 1
        return found

    def _sureness(self, title: str) -> float:
        """That the question means a page by these words, and this one of its namesakes."""
        query, key, terms = self._query, fold(title), telling_words(title)
        rarity = sum(
            float(weight)
            for term, weight in zip(query.stems, query.rarity, strict=True)
            if term in terms or (has_unspaced_script(term) and term in title)
        )
        namesakes = sum(fold(other) == key for other in self._titles.values())
        sureness: float = min(1, rarity / _SURELY_A_TITLE) / namesakes**0.5
        is_part = any(key in fold(name) and key != fold(name) for name in self._names)
        return sureness * (1 if title in query.text else 0.5) * (0.3 if is_part else 1)


def _relative(scores: Vector) -> Vector:
    relative: Vector = scores / (scores.max() or 1)
    return relative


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
    def __init__(self, query: Query) -> None:
        self.snapshot, self.query = query.snapshot, query
        self._graph = self.snapshot.derived(LinkGraph)
        self._pages, self._number = query.passages.pages, query.passages.number
        self.features = PageFeatures(self._graph, query)
        self.leads = cache(self.features.of_links)
        # Ranking a walk's pages goes over its routes again.
        self._outlook = cache(self._find_outlook)

        self._start = np.where(query.page_mask, 0, -np.inf).astype(np.float32)
        for page, bonus in query.context.favoured.items():
            self._start[self._number[page]] += bonus
        led = self.snapshot.derived(Aliases).led_by(query)
        self._start[[self._number[page] for page in led.aliases]] += _SAME_QUESTION_BONUS
        for page, share in led.shares.items():
            self._start[self._number[page]] += PAGE_WEIGHTS["open words"] * share

    @property
    def first_scores(self) -> Vector:
        """Of each page, before any is read."""
        return self._outlook(())[1]

    def turned_to(self, question: str) -> "PageScorer":
        """With the same filters."""
        return self if question == self.query.text else PageScorer(self.query.turned_to(question))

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
        pages = [self._pages[leads.pages[n]] for n in _best(scores, _LINKS_OFFERED)]
        return {page: self.link(origin, page) for page in pages}

    def page_at(self, path: str) -> str | None:
        """Unless the filters hide it."""
        page = self.snapshot.ids.get(path.strip().removeprefix(f"{WIKI_FOLDER}/"))
        return page if page and self.query.allows(page) else None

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

    def _find_outlook(self, read: tuple[int, ...]) -> tuple[Vector, Vector, Vector]:
        """Each page's odds, score and chance."""
        odds = self._odds([*read])
        scores = self._scores([*read]) + np.log1p(odds.sum(axis=0))
        chances = np.exp(scores - scores.max(initial=-1e9))
        return odds, scores, chances / (chances.sum() or 1)

    def _scores(self, read: list[int]) -> Vector:
        scores: Vector = self._start + self.features.of_pages(read) @ _weights(PAGE_WEIGHTS)
        scores[read] = -np.inf
        return scores

    def _odds(self, read: list[int]) -> Vector:
        """By how much each read page's links multiply each page's chance."""
        odds = np.zeros((len(read), len(self._pages)), np.float32)
        for place, leads in enumerate(map(self.leads, read)):
            lateness = _LATE_ORIGIN_WEIGHT * np.log1p(place)
            odds[place, leads.pages] = np.exp(leads.features @ _weights(LINK_WEIGHTS) + lateness)
            odds[place, leads.authored] = np.maximum(odds[place, leads.authored], _AUTHORS_ODDS)
            if lessons := self.snapshot.derived(lessons_in).get(self._pages[read[place]]):
                for page, votes in lessons.weights.items():
                    odds[place, self._number[page]] *= MOST_ODDS**votes
        return odds


def _weights(named: Mapping[str, float]) -> Vector:
    return np.array(list(named.values()), np.float32)


def _best(scores: Vector, count: int) -> list[int]:
    """Rounded, so that a tie goes by path and not by the last digits of a vector."""
    return [number for number in highest(scores.round(3), count) if scores[number] > -np.inf]
