"""How much each sign counts. `benchmarks.fit_answers` gives these, one set for all wikis."""

from collections.abc import Mapping

NOMINATING = {
    "meaning": 12,
    "words": 1,
    "covered": 3,
    "page": 4,
    "length": 0.6,
    "aside": -2,
    "form": 1,
}
RANKING = {"relevance": 0.4, "meaning": 5.0, "words": 1.0, "page": 1.0}
SURENESS = {"base": -1.0, "relevance": 0.5}
SURENESS_WITHOUT_RERANKER = {"base": -6.0, "meaning": 8.0, "covered": 3.0}


def weighed(weights: Mapping[str, float], signs: Mapping[str, float]) -> float:
    return round(sum(weight * signs.get(name, 0) for name, weight in weights.items()), 3)
