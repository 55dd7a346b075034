"""Hybrid search: words and meaning, each scored against the whole wiki at query time."""

import re
from typing import NamedTuple

import numpy as np

from wiki_build.answering.edition import Edition
from wiki_build.answering.passages import highest
from wiki_build.answering.query import Query
from wiki_build.answering.quotes import Quote, quote_at
from wiki_build.answering.results import Hit
from wiki_build.embeddings.vectors import Vector
from wiki_build.text.language import fold, one_line
from wiki_build.text.words import is_known_word

_WORDS_WEIGHT = 0.55
# A hit is so near in meaning, or has this share of the words.
_MIN_COSINE, _MIN_SHARE = 0.38, 0.3
# What is quoted, and a word with a sign or a digit in it, such as max_size, v1.2 or --force.
_LITERAL = re.compile(
    r'"([^"]+)"|“([^”]+)”|`([^`]+)`|(--?[a-z][\w-]*|\w+(?:(?:[._/@-]|::)\w+)+|\w*(?:_|\d)\w*'
    r"|[a-z]+[A-Z]\w*|\w+(?:\+\+|#))",
    re.ASCII,
)
# So many of the best passages are read for an exact string.
_READ = 100


class Match(NamedTuple):
    page: str
    position: int
    score: float


def best_matches(query: Query, limit: int) -> list[Match]:
    """Each page's best passage. Scores are added and not ranks, so that one rare word can win."""
    passages, weight = query.passages, _WORDS_WEIGHT * query.word_trust
    is_allowed = query.allowed[passages.page_of]
    by_words = query.word_scores / (query.word_scores[is_allowed].max(initial=0) or 1)
    scores = weight * by_words + (1 - weight) * query.cosines
    covered = query.coverage_of(query.shares)
    # Gibberish has a vector too, which is near to something.
    has_sense = any(map(is_known_word, query.terms.spellings.values()))
    is_near = (query.cosines >= _MIN_COSINE) & (has_sense or bool(query.word_scores.any()))
    is_hit = is_allowed & (is_near | (covered >= _MIN_SHARE))
    scores = _with_exact_strings(query, scores, (scores + covered) * is_allowed).round(4)
    hits = np.flatnonzero(is_hit | (scores > 0.5) & is_allowed)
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


def literals_in(text: str) -> list[str]:
    return [next(filter(None, found)) for found in _LITERAL.findall(text)]


def has_literally(text: str, literal: str) -> bool:
    """Version 1.2 is in neither 1.25 nor 1.2.3."""
    edge = "A-Za-z0-9_"
    pattern = rf"(?<![{edge}.])v?{re.escape(fold(literal))}(?![{edge}]|\.\d)"
    dotted = rf"(?<=[a-z)]\.){re.escape(fold(literal))}(?![{edge}])"
    return re.search(f"{pattern}|{dotted}", fold(one_line(text))) is not None


def hit_of(edition: Edition, quote: Quote, score: float, corrected: str = "") -> Hit:
    card, cited = edition.cards[quote.page], quote.citation(edition)
    where = cited.source, cited.lines, cited.quote, cited.original, cited.place
    said = cited.context, cited.status, corrected
    return Hit(card.path, card.title, score, quote.passage.text, *where, *said)


def _with_exact_strings(query: Query, scores: Vector, promise: Vector) -> Vector:
    """A passage that has them as they were typed comes before all that do not."""
    literals = literals_in(query.text) or [query.text] * (len(query.stems) > 1)
    passages, exact = query.passages, np.zeros(len(scores), np.float32)
    for number in highest(promise, _READ) if literals else ():
        if query.word_scores[number] and promise[number]:
            page, position = passages.pages[passages.page_of[number]], passages.position_of[number]
            text = quote_at(query.edition, page, position).passage.text
            exact[number] = np.mean([has_literally(text, literal) for literal in literals])
    return (scores + exact) / 2 if exact.any() else scores
