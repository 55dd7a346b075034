"""All that leads from one page to another, whatever the question.

A page shows only its best few links. A walk can also use those that come in, the titles that it
mentions, and the names that it shares with other pages.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal

import numpy as np

from wiki_build.answering.query import Passages, telling_words
from wiki_build.answering.results import PageLink
from wiki_build.answering.snapshot import Snapshot
from wiki_build.links.mentions import MentionFinder, bearers_by_name, page_names
from wiki_build.links.selection import Link
from wiki_build.models.vectors import POINT_SCALE, Vector, point_matrix, row_products
from wiki_build.pipeline.rules.composing import profile_of, wording_of
from wiki_build.pipeline.rules.linking import links_of
from wiki_build.pipeline.rules.similarity import embedding_of
from wiki_build.search.table import Numbers
from wiki_build.store.decisions import REJECTED, Decisions, decided_links
from wiki_build.text.language import fold
from wiki_build.text.words import bare_title, words

# A name on more pages leads nowhere in particular.
MOST_HOLDERS = 40
# More than a build allows, since here the question tells the namesakes apart.
_MOST_NAMESAKES = 8
_PAGES_KEPT, _TERMS_KEPT = 100_000, 4096


@dataclass(frozen=True)
class Holders:
    """The pages that hold one name."""

    pages: Numbers
    # For each, how much of its title the name is.
    in_title: Vector
    # Their passages that have it.
    passages: Numbers


class LinkGraph:
    """Pages go by their numbers in `passages`."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.passages = passages = snapshot.derived(Passages)
        profiles = snapshot.values(profile_of, passages.pages)
        self.finder = _finder(tuple(page_names(profiles).items()))
        self._titles = [profile.title for profile in profiles.values()]
        self._folded_titles = list(map(fold, self._titles))

        known = {name for profile in profiles.values() for name in profile.names}
        self.names = [
            sorted({*p.names, *known.intersection(p.openers + _parts(p.names))})
            for p in profiles.values()
        ]
        folded = {name: fold(name) for name in known}
        self._holders: dict[str, set[int]] = defaultdict(set)
        for number, names in enumerate(self.names):
            for name in names:
                self._holders[folded[name]].add(number)

        self._link_sets = list(snapshot.values(links_of, passages.pages).values())
        self._incoming: dict[str, list[tuple[int, Link]]] = defaultdict(list)
        self._akin: dict[str, list[str]] = defaultdict(list)
        self._unapproved: dict[str, set[str]] = defaultdict(set)
        rejected = decided_links(Decisions.load(snapshot.ledger), REJECTED)
        for origin, (page, chosen) in enumerate(zip(passages.pages, self._link_sets, strict=True)):
            for link in chosen.links:
                self._incoming[link.to].append((origin, link))
            for other in chosen.unexplained:
                self._akin[other].append(page)
            for other in (*rejected.get(page, ()), *(link.to for link in chosen.waiting)):
                self._unapproved[page].add(other)
                self._unapproved[other].add(page)
        self.holders = cache(self._find_holders)
        self.mentions = cache(self._find_mentions)
        self.titled = lru_cache(maxsize=_TERMS_KEPT)(self._find_titled)

    def title_terms(self, page: int) -> frozenset[str]:
        return _title_terms(self._titles[page])

    def likeness(self, origin: int, pages: Numbers) -> Vector:
        """The cosine of each page's vector to the origin's."""
        ids = (self.passages.pages[page] for page in (origin, *pages))
        points = point_matrix([self._snapshot.value(embedding_of, page).point for page in ids])
        points /= np.float32(POINT_SCALE)
        return row_products(points[1:], points[0])

    def pages_with(self, name: str) -> set[int]:
        return self._holders.get(fold(name), set())

    def rarity(self, name: str) -> float:
        """1 for a name that joins just two pages, and near 0 for one that joins too many."""
        others = max(1, len(self.pages_with(name)) - 1)
        return max(0, 1 - math.log(others) / math.log(2 * MOST_HOLDERS))

    def links(self, page: int) -> Iterator[tuple[int, Link, bool]]:
        """The other page, the link, and whether it goes out. Those that do come first."""
        for link in self._link_sets[page].links:
            yield self.passages.number[link.to], link, True
        incoming = self._incoming.get(self.passages.pages[page], ())
        for origin, link in sorted(incoming, key=lambda each: -each[1].confidence):
            yield origin, link, False

    def listed(self, page: int) -> dict[int, PageLink]:
        found: dict[int, PageLink] = {}
        for other, link, goes_out in self.links(page):
            card = self._snapshot.cards[self.passages.pages[other]]
            direction: Literal["out", "in"] = "out" if goes_out else "in"
            reason = link.reason if goes_out else link.reason_back
            shown = direction, link.kind, link.relation, reason, link.confidence
            found.setdefault(other, PageLink(card.path, card.title, *shown))
        return found

    def spare(self, page: int) -> list[int]:
        akin = self._akin.get(self.passages.pages[page], ())
        return self._numbers((*self._link_sets[page].spare, *akin))

    def barred(self, page: int) -> list[int]:
        """Itself, and where a person has rejected a link, or has yet to approve it, either way."""
        shown = {other for other, _, _ in self.links(page)}
        unapproved = self._numbers(self._unapproved.get(self.passages.pages[page], ()))
        return [page, *set(unapproved) - shown]

    def prose(self, page: int) -> list[str]:
        return self._snapshot.value(wording_of, self.passages.pages[page]).texts("prose")

    def _numbers(self, pages: Iterable[str]) -> list[int]:
        """Of those that are published."""
        return [self.passages.number[page] for page in pages if page in self.passages.number]

    def _find_titled(self, term: str) -> list[int]:
        """Stemming every title is slow, and a stem departs from its word only at the very end."""
        start = term[:-2].partition("'")[0] or term[:1]
        likely = (page for page, title in enumerate(self._folded_titles) if start in title)
        return [page for page in likely if term in self.title_terms(page)]

    def _find_mentions(self, page: int) -> dict[int, str]:
        text = "\n".join(self.prose(page))
        return {
            self.passages.number[other]: name
            for other, name in self.finder.find(text).items()
            # "Brother" is a title, and "brother" only a word.
            if name in text or len(words(name)) > 1
        }

    def _find_holders(self, name: str) -> Holders:
        pages, terms = sorted(self.pages_with(name)), set(telling_words(name))
        titles = map(self.title_terms, pages)
        in_title = [len(terms & title) / (max(len(terms), len(title)) or 1) for title in titles]
        passages, written = [], name.strip("`")
        for page in pages:
            texts = self._snapshot.value(wording_of, self.passages.pages[page]).passages
            own = zip(self.passages.of_page(page), texts, strict=True)
            passages += [number for number, (_, text) in own if written in text]
        return Holders(
            np.array(pages, np.intp), np.array(in_title, np.float32), np.array(passages, np.intp)
        )


# These three are remembered across snapshots, since a build changes few titles and names.
@lru_cache(maxsize=2)
def _finder(names: tuple[tuple[str, tuple[str, ...]], ...]) -> MentionFinder:
    return MentionFinder(bearers_by_name(dict(names), _MOST_NAMESAKES))


@lru_cache(maxsize=_PAGES_KEPT)
def _title_terms(title: str) -> frozenset[str]:
    return frozenset(telling_words(bare_title(title)))


@lru_cache(maxsize=_PAGES_KEPT)
def _parts(names: tuple[str, ...]) -> tuple[str, ...]:
    """Such as "East India Company", of "British East India Company"."""
    return tuple(
        " ".join(pieces[start:end])
        for pieces in map(str.split, names)
        for start in range(len(pieces))
        for end in range(start + 2, len(pieces) + 1)
    )
