"""How much of a question a text covers."""

import re

from wiki_build.text.words import commonness, held_by, rarity, stem, words

_TOO_COMMON = 5.75
_SPLITS_WORD = re.compile(r"['’]s\b|_")


class QuestionTerms:
    """The question's content words, each weighted by how rare it is in the language."""

    def __init__(self, question: str) -> None:
        found = words(_SPLITS_WORD.sub(" ", question))
        content = [word for word in found if commonness(word) < _TOO_COMMON or word.isdigit()]
        self.weights = {stem(word): max(0.5, min(rarity(word), 3.5)) for word in content or found}

    def held_by(self, text: str) -> frozenset[str]:
        return held_by(_SPLITS_WORD.sub(" ", text), self.weights)

    def share(self, terms: frozenset[str]) -> float:
        return sum(self.weights[term] for term in terms) / (sum(self.weights.values()) or 1)
