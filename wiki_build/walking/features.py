"""What speaks for reading a page next: features of the page itself, and of a link to it."""

import re
from dataclasses import dataclass

import numpy as np

from wiki_build.answering.query import Query
from wiki_build.answering.terms import telling_words
from wiki_build.embeddings.vectors import Vector, row_products
from wiki_build.search.table import Numbers
from wiki_build.text.language import fold, has_unspaced_script
from wiki_build.text.sentences import split_sentences
from wiki_build.walking.graph import MOST_HOLDERS, LinkGraph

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
LATE_ORIGIN_WEIGHT = -1.5
# The later a page was read, the less sure it is that it settles the words which it holds.
_SETTLED = (1.0, 0.8, 0.6, 0.5, 0.4)
# The sum of its words' rarities at which a title in a question is surely meant as one.
_SURELY_A_TITLE = 8
_LONGEST_NAME = 7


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
            for page in graph.titled.get(term, ()):
                self._title_words[page] += 1 / len(graph.title_terms[page])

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
        features["alike"][pages] = row_products(graph.points[pages], graph.points[origin])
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
            bridges |= dict.fromkeys(
                pages[features["shared name"][pages] < strength].tolist(), name
            )
            np.maximum.at(features["shared name"], pages, strength)
            np.maximum.at(features["full name"], pages, new * (" " in name))
            np.maximum.at(features["name is title"], pages, new * holders.in_title)
            beside = new * covered[passages]
            np.maximum.at(features["open words by name"], query.passages.page_of[passages], beside)
        return bridges

    def _point(self, origin: int, features: dict[str, Vector]) -> dict[int, str]:
        graph, terms = self._graph, self._query.terms
        labels = dict(graph.mentions(origin))
        for page, name in labels.items():
            features["pointed to"][page] = self._news(name) * graph.rarity(name)
        for page, link, goes_out in graph.links(origin):
            if link.label is not None:
                features["pointed to"][page] = max(
                    features["pointed to"][page], 1 if goes_out else 0.5
                )
                labels |= {page: link.label} if goes_out and link.label else {}
        own = graph.title_terms[origin]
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
