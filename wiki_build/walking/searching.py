"""Search, with the pages that people's earlier wordings lead to."""

from wiki_build.answering.edition import Edition
from wiki_build.answering.filtering import matching
from wiki_build.answering.query import Query, checked
from wiki_build.answering.quotes import quote_at
from wiki_build.answering.results import Filters, Hit
from wiki_build.answering.search import best_matches, hit_of
from wiki_build.errors import UsageError
from wiki_build.walking.evidence import Reader


def search(edition: Edition, text: str, limit: int, filters: Filters) -> list[Hit]:
    text, allowed = checked(text), matching(edition, filters)
    if limit < 1:
        raise UsageError(f"A limit of {limit} leaves no hits. Give 1 or more.")
    if not edition.generation.search_version:
        return []
    query = Query(edition, text, allowed)
    hits = {
        page: hit_of(edition, quote_at(edition, page, position), score)
        for page, position, score in best_matches(query, limit)
    }
    reader = Reader(edition, query)
    shares = {page: reader.terms.share(terms) for page, terms in reader.led.terms.items()}
    for page, share in sorted((shares | dict.fromkeys(reader.led.aliases, 1.0)).items()):
        for best in reader.best_on([page]):
            own = hits[page].score if page in hits else max(0, best.cosine) / 2
            # It goes that share of the way to a perfect score.
            hits[page] = hit_of(edition, best.quote, round(own + share * (1 - own), 4))
    return sorted(hits.values(), key=lambda hit: -hit.score)[:limit]
