"""How much of a question a text covers."""

import re
from collections.abc import Mapping

from wiki_build.text.words import commonness, held_by, rarity, stem, words

_TOO_COMMON = 6.0
# Common in questions, and so rare enough elsewhere to pass for content.
_ASKING = re.compile(
    r"why|does|did|whose|whom|为什么|为何|什么|如何|怎[么样].?|哪.?|多少|[呀啊呢吗吧嘛啦]", re.I
)
_SPLITS_WORD = re.compile(r"['’]s\b|_")
# Each costs a search.
_MOST_TERMS = 32
_CONTEXT_WEIGHT = 0.5


def telling_words(text: str) -> dict[str, str]:
    """By stem, without function words."""
    return {
        stem(word): word.lower()
        for word in words(_SPLITS_WORD.sub(" ", text))
        if (commonness(word) < _TOO_COMMON or word.isdigit()) and not _ASKING.fullmatch(word)
    }


class QuestionTerms:
    """The question's content words, each weighted by how rare it is in the language."""

    def __init__(self, question: str, context: str = "", spread: Mapping[str, float] = {}) -> None:
        """The words of `context` count for less. So do those spread over much of the wiki."""
        found = telling_words(question)
        if not (found or context):
            found = {stem(word): word.lower() for word in words(question)}
        rarest = sorted(found, key=lambda term: commonness(found[term]))[:_MOST_TERMS]
        # The question's own.
        self.spellings = {term: word for term, word in found.items() if term in rarest}
        self.weights = {
            term: max(0.5, min(rarity(word), 3.5))
            * max(0.1, (1 - spread.get(term, 0)) ** 2)
            * (1 if term in self.spellings else _CONTEXT_WEIGHT)
            for term, word in (telling_words(context) | self.spellings).items()
        }

    def held_by(self, text: str) -> frozenset[str]:
        return held_by(_SPLITS_WORD.sub(" ", text), self.weights)

    def share(self, terms: frozenset[str]) -> float:
        return self._share(terms, self.weights)

    def own_share(self, terms: frozenset[str]) -> float:
        """Without the context, unless the question has no words of its own."""
        return self._share(terms, self.spellings or self.weights)

    def _share(self, terms: frozenset[str], among: Mapping[str, object]) -> float:
        held = sum(self.weights[term] for term in among if term in terms)
        return held / (sum(self.weights[term] for term in among) or 1)
