"""Hybrid search: words and meaning, each scored against the whole wiki at query time."""

from typing import NamedTuple

import numpy as np

from wiki_build.answering.edition import Edition
from wiki_build.answering.query import Query
from wiki_build.answering.quotes import Quote
from wiki_build.answering.results import Hit

_WORDS_WEIGHT = 0.55
# Below this cosine, a passage that has none of the words is no hit.
_MIN_COSINE = 0.38


class Match(NamedTuple):
    page: str
    position: int
    score: float


def best_matches(query: Query, limit: int) -> list[Match]:
    """Each page's best passage. Scores are added and not ranks, so that one rare word can win."""
    passages, weight = query.passages, _WORDS_WEIGHT * query.word_trust
    is_allowed = query.allowed[passages.page_of]
    by_words = query.word_scores / (query.word_scores[is_allowed].max(initial=0) or 1)
    scores = (weight * by_words + (1 - weight) * query.cosines).round(4)
    hits = np.flatnonzero(is_allowed & ((by_words > 0) | (query.cosines >= _MIN_COSINE)))
    hits = hits[np.argsort(-scores[hits], kind="stable")]
    _, firsts = np.unique(passages.page_of[hits], return_index=True)
    return [
        Match(
            passages.pages[passages.page_of[hit]],
            int(passages.position_of[hit]),
            round(float(scores[hit]), 4),
        )
        for hit in hits[np.sort(firsts)[:limit]]
    ]


def hit_of(edition: Edition, quote: Quote, score: float) -> Hit:
    card, cited = edition.cards[quote.page], quote.citation(edition)
    where = cited.source, cited.lines, cited.quote, cited.original, cited.place
    return Hit(card.path, card.title, score, quote.passage.text, *where)
