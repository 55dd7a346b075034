"""The pages that people's earlier wordings lead to, for one question.

An alias is no text of its page. It leads there a question that is much the same, and hints at it
for one with a word of the alias that the wiki lacks. All others score as if it were not there.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from wiki_build.answering.forms import differ_in_particulars
from wiki_build.answering.query import Query, telling_words
from wiki_build.answering.snapshot import Snapshot
from wiki_build.models.local import ENGLISH_MODEL
from wiki_build.models.vectors import stored_vector
from wiki_build.pipeline.notes.feedback import Alias, Lessons, wording_key
from wiki_build.pipeline.rules.composing import lessons_of, wording_of
from wiki_build.text.words import commonness, is_english

# For the same question: its cosine to the alias, and the share of its words that the alias or the
# pages have. Another question on the same subject is seldom as near.
_SAME_COSINE, _SAME_SHARE = 0.85, 0.4
# With either of these, it is sure enough to overrule an answer.
_SURE_COSINE, _SURE_SHARE = 0.95, 0.9
# On the Zipf scale. A commoner word is missing from a wiki by chance, and names nothing.
_RARE = 4.3


class Led(NamedTuple):
    """Where feedback leads one question, by page id."""

    # The alias that is the same question.
    aliases: dict[str, Alias]
    # Those among them that it is sure to have been missed for.
    corrected: list[str]
    # The share of the question that is in its aliases, and on no page.
    shares: dict[str, float]


def lessons_in(snapshot: Snapshot) -> dict[str, Lessons]:
    """A wording that also led to a page which the scope hides may have that page's words."""
    whole = snapshot.whole
    if snapshot is whole:
        taught = whole.items_with(lessons_of)
        return whole.values(lessons_of, (page for page in whole.cards if page in taught))
    every, shown = whole.derived(lessons_in), snapshot.pages
    hidden = {wording_key(a.text) for p in every.keys() - shown.keys() for a in every[p].aliases}
    return {
        page: Lessons(
            tuple(alias for alias in own.aliases if wording_key(alias.text) not in hidden),
            {other: weight for other, weight in own.weights.items() if other in shown},
        )
        for page, own in every.items()
        if page in shown
    }


def is_understood(snapshot: Snapshot, text: str) -> bool:
    """To a model that knows only English, all Chinese looks alike."""
    return snapshot.generation.model != ENGLISH_MODEL or is_english(text)


class Aliases:
    def __init__(self, snapshot: Snapshot) -> None:
        self._pages: dict[str, dict[str, Alias]] = defaultdict(dict)
        self._holders: dict[str, set[str]] = defaultdict(set)
        texts = {}
        for page, lessons in snapshot.derived(lessons_in).items():
            for alias in lessons.aliases:
                key = wording_key(alias.text)
                self._pages[key][page], texts[key] = alias, alias.text
                for term, word in telling_words(alias.text).items():
                    if commonness(word) < _RARE:
                        self._holders[term].add(page)
        model = snapshot.generation.model
        vectors = {
            key: stored_vector(snapshot.whole.ledger, model, text) for key, text in texts.items()
        }
        self._texts = [(key, texts[key]) for key, vector in vectors.items() if vector is not None]
        self._vectors = np.array([vectors[key] for key, _ in self._texts], np.float32)

    def led_by(self, query: Query) -> Led:
        key, is_sure = self._same_question(query)
        found = {p: alias for p, alias in self._pages.get(key, {}).items() if query.allows(p)}
        corrected = [page for page, alias in found.items() if alias.is_correction and is_sure]
        terms: dict[str, frozenset[str]] = defaultdict(frozenset)
        for term in query.unknown:
            for page in filter(query.allows, self._holders.get(term, ())):
                terms[page] |= {term}
        return Led(found, corrected, {page: query.terms.share(own) for page, own in terms.items()})

    def _same_question(self, query: Query) -> tuple[str, bool]:
        """The key of the nearest alias that is, and whether that is sure."""
        if (own := wording_key(query.text)) in self._pages or not self._texts:
            return own, True
        cosines = (self._vectors @ query.vector).round(3)
        least_share = _SAME_SHARE if is_understood(query.snapshot, query.text) else 1
        near = np.flatnonzero(cosines >= _SAME_COSINE)
        for number in sorted(near, key=lambda number: -cosines[number]):
            key, text = self._texts[number]
            wordings = [query.snapshot.value(wording_of, page) for page in self._pages[key]]
            known = "\n".join([text, *(t for w in wordings for t in (w.title, *w.texts("prose")))])
            share = query.terms.own_share(query.terms.held_by(known))
            if share >= least_share and not _asks_of_another(query.text, text, known):
                return key, bool(share >= _SURE_SHARE or cosines[number] >= _SURE_COSINE)
        return "", False


def _asks_of_another(question: str, alias: str, known: str) -> bool:
    return differ_in_particulars(question, known) or differ_in_particulars(alias, question)
