"""Hybrid search: words and meaning, each scored against the whole wiki at query time."""

from dataclasses import dataclass

from wiki_build.answering.edition import Edition
from wiki_build.answering.published import Published
from wiki_build.answering.results import Filters, Hit
from wiki_build.answering.terms import QuestionTerms
from wiki_build.build.targets import CARD, CLAIMS, WORDING
from wiki_build.embeddings.encoder import encode, locate_model
from wiki_build.embeddings.vectors import Vector
from wiki_build.errors import UsageError

_DEPTH = 100
_WORDS_WEIGHT = 0.55
# Below this cosine, a passage that has none of the words is no hit.
_MIN_COSINE = 0.38


@dataclass(frozen=True)
class Query:
    text: str
    vector: Vector
    terms: QuestionTerms


@dataclass(frozen=True)
class Match:
    page: str
    position: int
    score: float


def make_query(published: Published, text: str) -> Query | None:
    """None for a wiki with nothing to search."""
    text = text.encode(errors="replace").decode().strip()
    if not text:
        raise UsageError("The query is empty. Give some words to look for.")
    if not published.generation.search_version:
        return None
    model = locate_model(published.generation.model, published.project.root)
    return Query(text, encode(model, [text])[0], QuestionTerms(text))


def match_passages(published: Published, query: Query, depth: int = _DEPTH) -> list[Match]:
    """The best first. Scores are added and not ranks, so that one exact rare word can win."""
    by_words = published.table.by_words(query.text, depth)
    by_meaning = published.table.by_vector(query.vector, depth)
    best_words = max((score for _, _, score in by_words), default=1)
    # Where even the best match has few of the words, as across languages, meaning decides.
    weight = _WORDS_WEIGHT * _share_held(published, query, by_words[:3])
    # A passage beyond the list is about as far off as the last one on it.
    floor = by_meaning[-1][2] if len(by_meaning) == depth else 0.0
    cosines = {(page, position): cosine for page, position, cosine in by_meaning}
    word_scores = {(page, position): score / best_words for page, position, score in by_words}
    matches = [
        Match(
            *key,
            round(weight * word_scores.get(key, 0) + (1 - weight) * cosines.get(key, floor), 4),
        )
        for key in word_scores.keys()
        | {k for k, cosine in cosines.items() if cosine >= _MIN_COSINE}
    ]
    return sorted(matches, key=lambda m: (-m.score, published.pages[m.page].path, m.position))


def _share_held(published: Published, query: Query, hits: list[tuple[str, int, float]]) -> float:
    shares = [0.0]
    for page, position, _ in hits:
        wording = published.value(WORDING, page)
        text = f"{wording.title} {wording.passages[position][1]}"
        shares.append(query.terms.share(query.terms.held_by(text)))
    return max(shares)


def best_per_page(matches: list[Match]) -> list[Match]:
    best: dict[str, Match] = {}
    for match in matches:
        best.setdefault(match.page, match)
    return list(best.values())


def search(published: Edition, text: str, limit: int, filters: Filters) -> list[Hit]:
    allowed = published.matching(filters)
    query = make_query(published, text)
    matches = match_passages(published, query, max(_DEPTH, 10 * limit)) if query else []
    matches = [m for m in matches if allowed is None or m.page in allowed]
    hits = []
    for match in best_per_page(matches)[:limit]:
        card = published.value(CARD, match.page)
        claim, passage = published.value(CLAIMS, match.page).passages[match.position]
        source, lines = published.source_path(claim.source), (passage.first, passage.last)
        hits.append(
            Hit(card.path, card.title, match.score, passage.text, source, lines, passage.quote)
        )
    return hits
