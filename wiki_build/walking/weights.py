"""How much each sign counts. `benchmarks.fit_answers` gives these, one set for all wikis."""

from collections.abc import Mapping

NOMINATING = {
    "meaning": 12.27,
    "words": 1.46,
    "covered": 4.49,
    "page": 5.37,
    "length": 0.77,
    "aside": -2.82,
    "code": 3.18,
    "form": 2.11,
}
RANKING = {
    "relevance": 0.26,
    "alone": 0.26,
    "meaning": 6.27,
    "page": 4.92,
    "length": 0.19,
    "aside": -3.78,
    "form": 1.07,
}
SURENESS = {
    "base": -1.69,
    "clear relevance": 0.15,
    "meaning": 0.62,
    "quotes' share": 1.47,
    "page's share": 0.7,
    "unknown words": -1.1,
    "states it": 0.67,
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
