"""A question against one snapshot: which passages have its words, and which its meaning.

Figures over the whole wiki, such as how rare a word is there, exist only here and are never stored.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import UsageError
from wiki_build.models.encoder import encode
from wiki_build.models.local import locate_model
from wiki_build.models.vectors import Vector
from wiki_build.search.table import Numbers
from wiki_build.text.language import has_unspaced_script
from wiki_build.text.words import commonness, held_by, rarity, stem, words

Mask = NDArray[np.bool_]
# On the Zipf scale.
_TOO_COMMON = 6.0
# Common in questions, and so rare enough elsewhere to pass for content.
_ASKING = re.compile(
    r"why|does|did|whose|whom|为什么|为何|什么|如何|怎[么样].?|哪.?|多少|[呀啊呢吗吧嘛啦]", re.I
)
_SPLITS_WORD = re.compile(r"['’]s\b|_")
# Each costs a search.
_MOST_TERMS = 32
_CONTEXT_WEIGHT = 0.5
_NEAREST = 1000
_HIDDEN = -1
LONGEST_QUERY = 10_000
# Context that counts this much says what the question is about.
_LEANING = 0.5


def telling_words(text: str) -> dict[str, str]:
    """By stem, without function words."""
    return {
        stem(word): word.lower()
        for word in words(_SPLITS_WORD.sub(" ", text))
        if (commonness(word) < _TOO_COMMON or word.isdigit()) and not _ASKING.fullmatch(word)
    }


class QuestionTerms:
    """The question's content words, each weighted by how rare it is in the language."""

    def __init__(self, question: str, context: str = "") -> None:
        """The words of `context` count for less."""
        found = telling_words(question)
        if not (found or context):
            found = {stem(word): word.lower() for word in words(question)}
        rarest = sorted(found, key=lambda term: commonness(found[term]))[:_MOST_TERMS]
        # The question's own.
        self.spellings = {term: word for term, word in found.items() if term in rarest}
        self.weights = {
            term: max(0.5, min(rarity(word), 3.5))
            * (1 if term in self.spellings else _CONTEXT_WEIGHT)
            for term, word in (telling_words(context) | self.spellings).items()
        }

    def held_by(self, text: str) -> frozenset[str]:
        return held_by(_SPLITS_WORD.sub(" ", text), self.weights)

    def share(self, terms: frozenset[str]) -> float:
        return self._share(terms, self.weights)

    def share_in(self, text: str) -> float:
        return self.share(self.held_by(text))

    def own_share(self, terms: frozenset[str]) -> float:
        """Without the context, unless the question has no words of its own."""
        return self._share(terms, self.spellings or self.weights)

    def _share(self, terms: frozenset[str], among: Mapping[str, object]) -> float:
        held = sum(self.weights[term] for term in among if term in terms)
        return held / (sum(self.weights[term] for term in among) or 1)


class Passages:
    """A snapshot's search table, with its pages and passages numbered so that scores are arrays.

    Pages go by path and passages by position, so no tie depends on the order of past builds.
    Under a scope, the rows of hidden pages get no number, and so are never found.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._table = table = snapshot.whole.table
        self.pages = list(snapshot.cards)
        self.number = {page: number for number, page in enumerate(self.pages)}
        self._shown = None if snapshot is snapshot.whole else frozenset(self.pages)
        page_of = np.array([self.number.get(page, _HIDDEN) for page in table.pages], np.intp)
        shown = np.flatnonzero(page_of != _HIDDEN)
        rows = shown[np.lexsort((table.positions[shown], page_of[shown]))]
        self.page_of: Numbers = page_of[rows]
        self._positions: Numbers = table.positions[rows]
        self._by_row = np.full(len(page_of), _HIDDEN)
        self._by_row[rows] = np.arange(len(shown))
        self._starts = np.searchsorted(self.page_of, np.arange(len(self.pages) + 1))
        self.counts: Numbers = np.diff(self._starts)
        firsts: dict[tuple[str, ...], int] = {}
        sources = (tuple(card.sources[:1]) or (page,) for page, card in snapshot.cards.items())
        self._document = np.array([firsts.setdefault(s, n) for n, s in enumerate(sources)], np.intp)

    def __len__(self) -> int:
        return len(self.page_of)

    def place(self, passage: int) -> tuple[str, int]:
        """The id of its page, and its position there."""
        return self.pages[self.page_of[passage]], int(self._positions[passage])

    def of_page(self, page: int) -> range:
        return range(self._starts[page], self._starts[page + 1])

    def best_by_page(self, scores: Vector, passages: Numbers | None = None) -> Vector:
        """From the scores of those passages, or of all. No page gets less than 0."""
        best = np.zeros(len(self.pages), np.float32)
        np.maximum.at(best, self.page_of if passages is None else self.page_of[passages], scores)
        return best

    def best_of_document(self, page_scores: Vector) -> Vector:
        """For each page, the best score among those with its main source."""
        best = page_scores.copy()
        np.maximum.at(best, self._document, page_scores)
        return best[self._document]

    def cosines(self, vector: Vector, among: frozenset[str] | None) -> Vector:
        """One beyond the nearest of those pages counts as a little further than the last."""
        rows, found = self._table.nearest(vector, _NEAREST, self._shown if among is None else among)
        cosines = np.full(len(self), found.min() - 0.05 if len(found) == _NEAREST else 0, "f4")
        cosines[self._by_row[rows]] = found
        return cosines.round(3)

    def holding(self, word: str, *, in_part: bool = False) -> tuple[Numbers, Vector]:
        """The passages that have the word, with their BM25 scores."""
        rows, scores = self._table.holding(word, in_part)
        is_shown = self._by_row[rows] != _HIDDEN
        return self._by_row[rows[is_shown]], scores[is_shown]


def highest(scores: Vector, count: int) -> list[int]:
    """Their places, the best first. Of equals, the earlier one wins."""
    least = np.partition(scores, -count)[-count] if 0 < count < len(scores) else -np.inf
    places = np.flatnonzero(scores >= least)
    best: list[int] = places[np.argsort(-scores[places], kind="stable")[:count]].tolist()
    return best


def cleaned(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\0", " ").strip()


def checked(text: str) -> str:
    if not (text := cleaned(text)):
        raise UsageError("The query is empty. Give some words to look for.")
    if len(text) > LONGEST_QUERY:
        raise UsageError(f"The query is too long. Keep it within {LONGEST_QUERY:,} characters.")
    return text


def embed(snapshot: Snapshot, texts: list[str], *, are_queries: bool = True) -> Vector:
    return encode(
        locate_model(snapshot.generation.model, snapshot.project.root), texts, are_queries
    )


@dataclass(frozen=True)
class Context:
    """What a question takes over from the conversation before it, and from synonyms."""

    # Texts, each with how much it counts beside the question.
    texts: dict[str, float] = field(default_factory=dict)
    # Page ids, each with what is added to its score.
    favoured: dict[str, float] = field(default_factory=dict)
    # Other ways to put the question, for the reranker.
    wordings: list[str] = field(default_factory=list)
    # The last answer, which another question should not get again.
    said: str = ""


class Query:
    def __init__(
        self,
        snapshot: Snapshot,
        text: str,
        allowed: frozenset[str] | None = None,
        context: Context | None = None,
    ) -> None:
        """`allowed` are the pages that the filters let through. None stands for all."""
        self.snapshot, self.text, self.allowed = snapshot, text, allowed
        self.context = context or Context()
        others = self.context.texts
        self.terms = QuestionTerms(text, " ".join(t for t in others if others[t] >= _LEANING))
        self.passages = passages = snapshot.derived(Passages)
        self.page_mask: Mask = np.array([*map(self.allows, passages.pages)])
        self.passage_mask: Mask = self.page_mask[passages.page_of]

        mixed = np.array([1, *others.values()], np.float32) @ embed(snapshot, [text, *others])
        self.vector: Vector = mixed / np.float32(np.linalg.norm(mixed) or 1)
        self.cosines = passages.cosines(self.vector, allowed)

        stressed = {term: (word, 1.0) for term, word in self.terms.spellings.items()}
        for other, stress in others.items():
            for term, word in QuestionTerms(other).spellings.items():
                stressed.setdefault(term, (word, stress))
        # These stand in the order of `stems`, with a row for each.
        self.stems = list(stressed)
        self._holders = [passages.holding(word) for word, _ in stressed.values()]
        self._stress = np.array([stress for _, stress in stressed.values()], np.float32)
        rows = [passages.best_by_page(scores, found) for found, scores in self._holders]
        shape = len(rows), len(passages.pages)
        self.page_scores: Vector = np.array(rows, "f4").reshape(shape) * self._stress[:, None]
        self.held: Vector = (self.page_scores > 0).astype(np.float32)
        holders = self.held.sum(axis=1)
        self.rarity: Vector = self._stress * np.log1p((shape[1] - holders + 0.5) / (holders + 0.5))
        # Each term's share of the question.
        self.shares: Vector = self.rarity / (self.rarity.sum() or 1)

        # The question's own terms that no page has.
        self.unknown = frozenset(compress(self.stems, holders == 0)) & set(self.terms.spellings)
        evenly = np.ones(len(self.stems), np.float32)
        self.word_scores = self._scores_on(evenly)
        self._with_words = np.flatnonzero(self.word_scores)
        self.page_words = self.best_scores_on(evenly)
        best = highest(self.page_words * self.page_mask, 3)
        # Where even the best pages have few of the words, as across languages, meaning decides.
        self.word_trust = float((self.shares @ self.held)[best].max())

    def allows(self, page: str) -> bool:
        return self.allowed is None or page in self.allowed

    def turned_to(self, text: str, context: Context | None = None) -> "Query":
        """With the same filters."""
        return Query(self.snapshot, text, self.allowed, context)

    @cached_property
    def character_scores(self) -> Vector:
        """BM25 by characters and their pairs, by which 关机 comes near to 关闭."""
        scores, words = self.word_scores.copy(), self.terms.spellings.values()
        if any(map(has_unspaced_script, words)):
            found, own = self.passages.holding(" ".join(words), in_part=True)
            scores[found] = np.maximum(own, scores[found])
        return scores

    def best_scores_on(self, weights: Vector) -> Vector:
        """Of each page's passages."""
        scores = self._scores_on(weights)[self._with_words]
        return self.passages.best_by_page(scores, self._with_words)

    def _scores_on(self, weights: Vector) -> Vector:
        """Each passage's BM25 score, where each term counts as much as its weight."""
        scores = np.zeros(len(self.passages), np.float32)
        for weight, (found, own) in zip(weights * self._stress, self._holders, strict=True):
            scores[found] += weight * own
        return scores

    def coverage_of(self, weights: Vector) -> Vector:
        """For each passage, the sum of the weights of the terms that it holds."""
        covered = np.zeros(len(self.passages), np.float32)
        for weight, (found, _) in zip(weights, self._holders, strict=True):
            covered[found] += weight
        return covered
