"""Search as a reader gets it: for what was meant, and with what is current first."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from wiki_build.answering.filtering import matching
from wiki_build.answering.query import Query, checked
from wiki_build.answering.quotes import quote_at
from wiki_build.answering.results import Filters, Hit
from wiki_build.answering.search import best_matches, hit_of
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.spelling import corrected, with_synonyms
from wiki_build.errors import UsageError
from wiki_build.walking.aliases import Aliases
from wiki_build.walking.evidence import Reader

# What the score of a hit that no longer holds is multiplied by.
_WORTH = {"": 1, "stale": 0.75, "superseded": 0.45}
# So many more are looked at, which may come before those.
_SPARE = 5


def search(
    snapshot: Snapshot,
    text: str,
    limit: int,
    filters: Filters,
    synonyms: Mapping[str, Sequence[str]],
) -> list[Hit]:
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
    best = {match.page: match for match in sorted(matches, key=lambda match: match.score)}
    found = {page: (quote_at(snapshot, page, m.position), m.score) for page, m in best.items()}
    led, query = snapshot.derived(Aliases).led_by(queries[0]), queries[0]
    shares = {page: query.terms.share(terms) for page, terms in led.terms.items()}
    for page, share in sorted((shares | dict.fromkeys(led.aliases, 1.0)).items()):
        for evidence in Reader(query).best_on([page]):
            own = found[page][1] if page in found else max(0, evidence.features["meaning"]) / 2
            # It goes that share of the way to a perfect score.
            found[page] = evidence.quote, own + share * (1 - own)
    hits = (hit_of(snapshot, *each, text * (text != typed)) for each in found.values())
    weighed = (replace(hit, score=round(hit.score * _WORTH[hit.status], 4)) for hit in hits)
    return sorted(weighed, key=lambda hit: (-hit.score, hit.path))[:limit]
