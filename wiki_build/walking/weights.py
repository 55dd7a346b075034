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
    "base": -2.58,
    "relevance": 0.01,
    "clear relevance": 0.17,
    "meaning": 1.16,
    "meaning's lead": 0.92,
    "quotes' share": 1.98,
    "page's share": 0.65,
    "unknown words": -0.63,
}
SURENESS_WITHOUT_RERANKER = {
    "base": -3.33,
    "meaning": 2.46,
    "meaning's lead": 0.36,
    "covered": 0.79,
    "quotes' share": 2.37,
    "page's share": 0.93,
    "quoted words": -0.52,
    "unknown words": -0.86,
}


def weighed(weights: Mapping[str, float], signs: Mapping[str, float]) -> float:
    return round(sum(weight * signs.get(name, 0) for name, weight in weights.items()), 3)
