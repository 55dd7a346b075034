"""Hybrid search: words and meaning, each scored against the whole wiki at query time."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from wiki_build.answering.passages import Mask, highest
from wiki_build.answering.query import Query
from wiki_build.answering.quotes import Quote, quote_at
from wiki_build.answering.results import Hit
from wiki_build.answering.snapshot import Snapshot
from wiki_build.build.rules.composing import wording_of
from wiki_build.embeddings.vectors import Vector
from wiki_build.text.language import fold, one_line
from wiki_build.text.markup import loose_key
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
_HYPHENATED = re.compile(r"[A-Za-z]+(?:[-/][A-Za-z]+)+")
# So many of the best passages are read for an exact string; for one in a longer query, a tenth.
_READ = 1000
# What it is worth in a heading or a lead-in, and as the start of a longer version.
_ABOVE, _WITHIN = 0.9, 0.3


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
    # A word that no page has weighs most, and must not hide those that have several others.
    count = query.coverage_of(np.ones_like(query.shares))
    is_hit = is_near | (covered >= _MIN_SHARE) | (count >= max(2, _MIN_SHARE * len(query.stems)))
    exact = _exactness(query, covered * is_allowed)
    if (found := _LITERAL.fullmatch(query.text)) and not _HYPHENATED.fullmatch(query.text):
        # A part of an identifier is not it, and one version is no other.
        is_strict = not found[4] or re.search(r"\d\.\d", query.text)
        is_hit = (covered > 0.99) & (not is_strict)
    scores = np.where(_is_titled(query), (scores + 2) / 3, scores)
    scores = ((scores + exact) / 2 if exact.any() else scores).round(4)
    hits = np.flatnonzero(is_allowed & (is_hit | (exact > 0)))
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


def hit_of(snapshot: Snapshot, quote: Quote, score: float, corrected: str = "") -> Hit:
    card, cited = snapshot.cards[quote.page], quote.citation(snapshot)
    where = cited.source, cited.lines, cited.quote, cited.original, cited.place
    said = cited.context, cited.status, corrected
    return Hit(card.path, card.title, score, quote.passage.text, *where, *said)


def _exactness(query: Query, covered: Vector) -> Vector:
    """For each passage, the share of the query's exact strings that it has as they were typed."""
    literals = literals_in(query.text) or [query.text] * (len(query.stems) > 1)
    passages, exact = query.passages, np.zeros(len(covered), np.float32)
    promise = covered + query.word_scores / (query.word_scores.max(initial=0) * 100 or 1)
    keys = [re.sub(r"^v(?=\d+\.\d)", "", fold(one_line(literal))) for literal in literals]
    for number in highest(promise, _READ // (1 if _LITERAL.fullmatch(query.text) else 10)):
        if not (literals and covered[number]):
            break
        page, position = passages.pages[passages.page_of[number]], passages.position_of[number]
        wording = query.snapshot.value(wording_of, page)
        role, text = wording.passages[position]
        if role == "gist":
            text = quote_at(query.snapshot, page, position).passage.text
        above = " / ".join((wording.title, *wording.keywords, *wording.under[position]))
        for worth, own in ((_ABOVE, above), (1, text)):
            folded = fold(one_line(own))
            count = sum(_likeness(folded, key) for key in keys if key in folded)
            exact[number] = max(exact[number], worth * count / len(keys))
    return exact


def _likeness(text: str, literal: str) -> float:
    """Version 1.2.3 is one of 1.2, though not the one that was asked for."""
    if has_literally(text, literal):
        return 1
    return _WITHIN * bool(re.search(rf"(?<![\d.]){re.escape(literal)}\.\d", text))


def _is_titled(query: Query) -> Mask:
    """Whether a passage's page is called just what was searched for."""
    is_titled = np.zeros(len(query.passages.pages), bool)
    is_titled[query.snapshot.derived(_by_title).get(loose_key(query.text), [])] = True
    return is_titled[query.passages.page_of]


def _by_title(snapshot: Snapshot) -> dict[str, list[int]]:
    found = defaultdict(list)
    for number, card in enumerate(snapshot.cards.values()):
        found[loose_key(card.title)].append(number)
    return {title: pages for title, pages in found.items() if title}
