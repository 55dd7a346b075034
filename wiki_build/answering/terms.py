"""How much of a question a text covers."""

import re

from wiki_build.text.words import commonness, held_by, rarity, stem, words

_TOO_COMMON = 6.0
_SPLITS_WORD = re.compile(r"['’]s\b|_")
# Each costs a search.
_MOST_TERMS = 32


def telling_words(text: str) -> dict[str, str]:
    """By stem, without function words."""
    found = words(_SPLITS_WORD.sub(" ", text))
    return {stem(w): w.lower() for w in found if commonness(w) < _TOO_COMMON or w.isdigit()}


class QuestionTerms:
    """The question's content words, each weighted by how rare it is in the language."""

    def __init__(self, question: str) -> None:
        found = telling_words(question) or {stem(word): word.lower() for word in words(question)}
        rarest = sorted(found, key=lambda term: commonness(found[term]))[:_MOST_TERMS]
        self.spellings = {term: word for term, word in found.items() if term in rarest}
        self.weights = {t: max(0.5, min(rarity(word), 3.5)) for t, word in self.spellings.items()}

    def held_by(self, text: str) -> frozenset[str]:
        return held_by(_SPLITS_WORD.sub(" ", text), self.weights)

    def share(self, terms: frozenset[str]) -> float:
        held = sum(weight for term, weight in self.weights.items() if term in terms)
        return held / (sum(self.weights.values()) or 1)
