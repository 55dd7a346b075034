"""How much each feature counts. `benchmarks.fit_answers` gives these, one set for all wikis."""

from collections.abc import Mapping

NOMINATING = {
    "meaning": 12.44,
    "words": 1.38,
    "covered": 4.59,
    "page": 5.32,
    "length": 0.79,
    "aside": -2.87,
    "code": 3.33,
    "form": 1.6,
}
RANKING = {
    "relevance": 0.26,
    "alone": 0.26,
    "meaning": 6.32,
    "page": 4.97,
    "length": 0.23,
    "aside": -3.83,
    "form": 0.87,
}
SURENESS = {
    "base": -1.29,
    "clear relevance": 0.15,
    "meaning": 0.24,
    "quotes' share": 1.45,
    "page's share": 0.67,
    "unknown words": -1.24,
    "states it": 0.47,
}
SURENESS_WITHOUT_RERANKER = {
    "base": -2.58,
    "meaning": 1.05,
    "covered": 0.45,
    "quotes' share": 1.16,
    "page's share": 0.87,
    "unknown words": -1.21,
}


def weighed(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    return round(sum(weight * features.get(name, 0) for name, weight in weights.items()), 3)
