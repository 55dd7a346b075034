"""How much each sign counts. `benchmarks.fit_answers` gives these, one set for all wikis."""

from collections.abc import Mapping

NOMINATING = {
    "meaning": 12.06,
    "words": 1.19,
    "covered": 5.01,
    "page": 5.73,
    "length": 0.8,
    "aside": -2.82,
    "code": 3.35,
    "form": 2.29,
}
RANKING = {
    "relevance": 0.28,
    "alone": 0.22,
    "meaning": 8.09,
    "page": 4.91,
    "length": 0.34,
    "aside": -3.72,
    "form": 1.57,
}
SURENESS = {
    "base": -1.59,
    "clear relevance": 0.15,
    "meaning": 0.16,
    "quotes' share": 1.4,
    "page's share": 1.15,
    "unknown words": -0.9,
}
SURENESS_WITHOUT_RERANKER = {
    "base": -1.39,
    "meaning": 0.06,
    "covered": -0.24,
    "quotes' share": 0.54,
    "page's share": 2.54,
    "unknown words": -1.44,
}


def weighed(weights: Mapping[str, float], signs: Mapping[str, float]) -> float:
    return round(sum(weight * signs.get(name, 0) for name, weight in weights.items()), 3)
