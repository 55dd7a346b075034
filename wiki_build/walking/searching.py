"""Search, with the pages that people's earlier wordings lead to."""

from wiki_build.answering.edition import Edition
from wiki_build.answering.filtering import matching
from wiki_build.answering.query import Query, checked
from wiki_build.answering.results import Filters, Hit
from wiki_build.answering.search import search
from wiki_build.walking.aliases import Aliases
from wiki_build.walking.evidence import Reader


def search_with_aliases(edition: Edition, text: str, limit: int, filters: Filters) -> list[Hit]:
    hits = {hit.path: hit for hit in search(edition, text, limit, filters)}
    if not (edition.generation.search_version and edition.derived(Aliases)):
        return list(hits.values())
    reader = Reader(edition, Query(edition, checked(text), matching(edition, filters)))
    led = reader.led
    shares = {page: reader.terms.share(terms) for page, terms in led.terms.items()}
    for page, share in sorted((shares | dict.fromkeys(led.aliases, 1.0)).items()):
        card = edition.cards[page]
        for best in reader.best_on([page]):
            cited = best.quote.citation(edition)
            where = cited.source, cited.lines, cited.quote, cited.original, cited.place
            own = hits[card.path].score if card.path in hits else max(0, best.cosine) / 2
            # It goes that share of the way to a perfect score.
            score = round(own + share * (1 - own), 4)
            hits[card.path] = Hit(card.path, card.title, score, best.quote.passage.text, *where)
    return sorted(hits.values(), key=lambda hit: -hit.score)[:limit]
