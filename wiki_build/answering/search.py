"""Hybrid search: words and meaning, each scored against the whole wiki at query time."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from wiki_build.answering.aliases import Aliases
from wiki_build.answering.browsing import matching
from wiki_build.answering.excerpts import rows_of
from wiki_build.answering.query import Mask, Query, checked, highest
from wiki_build.answering.quotes import Quote, quote_at
from wiki_build.answering.ranking import PassageScorer
from wiki_build.answering.results import Filters, Hit
from wiki_build.answering.rewriting import corrected, with_synonyms
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import UsageError
from wiki_build.models.vectors import Vector
from wiki_build.pipeline.rules.composing import wording_of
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
# What the score of a hit that no longer holds is multiplied by.
_WORTH = {"": 1, "stale": 0.75, "superseded": 0.45}
# So many more are looked at, which may come before those.
_SPARE = 5


class Match(NamedTuple):
    quote: Quote
    score: float
    is_near: bool = False


def search(
    snapshot: Snapshot,
    text: str,
    limit: int,
    filters: Filters,
    synonyms: Mapping[str, Sequence[str]],
) -> list[Hit]:
    """For what was meant, and with what is current first."""
    typed, allowed = checked(text), matching(snapshot, filters)
    if limit < 1:
        raise UsageError(f"A limit of {limit} leaves no hits. Give 1 or more.")
    if not snapshot.generation.search_version or allowed == frozenset():
        return []
    others = with_synonyms(typed, synonyms)
    text = typed if others else corrected(snapshot, typed, completes=True)
    others = others or with_synonyms(text, synonyms)
    queries = [Query(snapshot, wording, allowed) for wording in (text, *others)]
    matches = (match for query in queries for match in best_matches(query, limit + _SPARE))
    best = {match.quote.page: match for match in sorted(matches, key=lambda match: match.score)}
    led = snapshot.derived(Aliases).led_by(queries[0])
    for page, share in (led.shares | dict.fromkeys(led.aliases, 1.0)).items():
        for found in PassageScorer(queries[0]).best_on([page]):
            own = best[page].score if page in best else max(0, found.features["meaning"]) / 2
            # It goes that share of the way to a perfect score.
            best[page] = Match(found.quote, own + share * (1 - own))
    hits = (_hit(match, "" if text == typed else text) for match in best.values())
    return sorted(hits, key=lambda hit: (-hit.score, hit.path))[:limit]


def _hit(match: Match, searched: str) -> Hit:
    quote = match.quote
    title, cited = quote.snapshot.cards[quote.page].title, quote.citation()
    where = cited.source, cited.lines, cited.quote, cited.original, cited.place
    score = round(match.score * _WORTH[cited.status], 4)
    rest = cited.context, cited.status, searched, match.is_near, rows_of(quote.passage)
    return Hit(cited.page, title, score, quote.text, *where, *rest)


def best_matches(query: Query, limit: int) -> list[Match]:
    """Each page's best passage. Scores are added and not ranks, so that one rare word can win."""
    passages, weight = query.passages, _WORDS_WEIGHT * query.word_trust
    is_allowed = query.passage_mask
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
            quote_at(query.snapshot, *passages.place(hit)),
            round(float(scores[hit]), 4),
            not (count[hit] or exact[hit]),
        )
        for hit in hits[np.sort(firsts)[:limit]]
    ]


def has_literally(text: str, literal: str) -> bool:
    """Version 1.2 is in neither 1.25 nor 1.2.3."""
    edge = "A-Za-z0-9_"
    pattern = rf"(?<![{edge}.])v?{re.escape(fold(literal))}(?![{edge}]|\.\d)"
    dotted = rf"(?<=[a-z)]\.){re.escape(fold(literal))}(?![{edge}])"
    return re.search(f"{pattern}|{dotted}", fold(one_line(text))) is not None


def _exactness(query: Query, covered: Vector) -> Vector:
    """For each passage, the share of the query's exact strings that it has as they were typed."""
    literals = [next(filter(None, found)) for found in _LITERAL.findall(query.text)]
    if not literals and len(query.stems) > 1:
        literals = [query.text]
    exact = np.zeros(len(covered), np.float32)
    promise = covered + query.word_scores / (query.word_scores.max(initial=0) * 100 or 1)
    keys = [re.sub(r"^v(?=\d+\.\d)", "", fold(one_line(literal))) for literal in literals]
    for number in highest(promise, _READ // (1 if _LITERAL.fullmatch(query.text) else 10)):
        if not (literals and covered[number]):
            break
        page, position = query.passages.place(number)
        wording = query.snapshot.value(wording_of, page)
        role, text = wording.passages[position]
        if role == "gist":
            text = quote_at(query.snapshot, page, position).text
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
