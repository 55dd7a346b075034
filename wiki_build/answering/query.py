"""A question against one snapshot: which passages have its words, and which its meaning.

Figures over the whole wiki, such as how rare a word is there, exist only here and are never stored.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from wiki_build.answering.passages import Mask, Passages, highest
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.terms import QuestionTerms
from wiki_build.embeddings.encoder import encode
from wiki_build.embeddings.location import locate_model
from wiki_build.embeddings.vectors import Vector
from wiki_build.errors import UsageError
from wiki_build.text.language import has_unspaced_script, one_line

LONGEST_QUERY = 10_000
# Context that counts this much says what the question is about.
_LEANING = 0.5
# In a tiny wiki any word is on much of it, so it is taken to have this many more pages.
_MORE_PAGES = 10


def cleaned(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\0", " ").strip()


def checked(text: str) -> str:
    if not (text := cleaned(text)):
        raise UsageError("The query is empty. Give some words to look for.")
    if len(text) > LONGEST_QUERY:
        raise UsageError(f"The query is too long. Keep it within {LONGEST_QUERY:,} characters.")
    return text


def cut_to_fit(text: str) -> str:
    """A query that a model wrote is not refused for its length."""
    return one_line(text)[:LONGEST_QUERY]


def embed(snapshot: Snapshot, texts: list[str], *, are_queries: bool = True) -> Vector:
    return encode(
        locate_model(snapshot.generation.model, snapshot.project.root), texts, are_queries
    )


class Query:
    def __init__(
        self,
        snapshot: Snapshot,
        text: str,
        allowed: frozenset[str] | None = None,
        context: Mapping[str, float] = {},
    ) -> None:
        """`context` has other texts, such as earlier questions, and how much each counts."""
        self.leans_on = " ".join(other for other, stress in context.items() if stress >= _LEANING)
        self.snapshot, self.text, self.terms = snapshot, text, QuestionTerms(text, self.leans_on)
        self.passages = passages = snapshot.derived(Passages)
        self.allowed_pages = allowed
        self.allowed: Mask = np.ones(len(passages.pages), bool)
        if allowed is not None:
            self.allowed = np.array([page in allowed for page in passages.pages])

        mixed = np.array([1, *context.values()], np.float32) @ embed(snapshot, [text, *context])
        self.vector: Vector = mixed / np.float32(np.linalg.norm(mixed) or 1)
        self.cosines = passages.cosines(self.vector, allowed)

        stressed = {term: (word, 1.0) for term, word in self.terms.spellings.items()}
        for other, stress in context.items():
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
        # The share of the pages that hold each.
        self.spread = dict(
            zip(self.stems, (holders / (shape[1] + _MORE_PAGES)).tolist(), strict=True)
        )
        self.rarity: Vector = self._stress * np.log1p((shape[1] - holders + 0.5) / (holders + 0.5))
        # Each term's share of the question.
        self.shares: Vector = self.rarity / (self.rarity.sum() or 1)

        evenly = np.ones(len(self.stems), np.float32)
        self.word_scores = self._scores_on(evenly)
        self._with_words = np.flatnonzero(self.word_scores)
        self.page_words = self.best_scores_on(evenly)
        best = highest(self.page_words * self.allowed, 3)
        # Where even the best pages have few of the words, as across languages, meaning decides.
        self.word_trust = float((self.shares @ self.held)[best].max())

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
