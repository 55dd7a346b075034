"""What shows that a passage answers a question, as far as they need no reranker."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wiki_build.answering.passages import highest
from wiki_build.answering.query import Query
from wiki_build.answering.quotes import Quote
from wiki_build.build.rules.composing import claims_of, wording_of
from wiki_build.documents.contexts import is_question
from wiki_build.documents.model import Block, Passage
from wiki_build.embeddings.vectors import Vector
from wiki_build.notes.feedback import passage_mark
from wiki_build.text.language import size
from wiki_build.walking.aliases import Aliases, Led
from wiki_build.walking.forms import fit_to_event, has_the_form, states_it
from wiki_build.walking.weights import NOMINATING, weighed

# A page that scores this much less than the best is as good as any other.
_FAR_BEHIND = 15
# For a passage that answered the same question in other words.
_KNOWN_ANSWER = 5
# A text below this size, such as "Tip", only names what follows.
_LABEL = 25


@dataclass(frozen=True)
class Evidence:
    quote: Quote
    # By the names in `weights`.
    features: dict[str, float]
    score: float


class Reader:
    """Weighs the passages of any page against one query."""

    def __init__(self, query: Query, page_scores: Vector | None = None) -> None:
        """`page_scores` are the walk's, for its first step."""
        self.snapshot, self.query = query.snapshot, query
        passages = query.passages
        pages = np.zeros(len(passages.pages), "f4") if page_scores is None else page_scores
        # Where a document was cut into pages should matter little.
        pages = (pages + passages.best_of_document(pages)) / 2
        behind = np.maximum(pages - pages.max(initial=-1e9), -_FAR_BEHIND) / _FAR_BEHIND
        self._is_allowed = query.allowed[passages.page_of]
        most = float(query.character_scores[self._is_allowed].max(initial=0)) or 1
        self._features = {
            "meaning": query.cosines,
            "words": query.character_scores / most * query.word_trust,
            "covered": query.coverage_of(query.shares),
            "page": behind[passages.page_of],
        }

    @cached_property
    def led(self) -> Led:
        return self.snapshot.derived(Aliases).led_by(self.query)

    def nominees(self, count: int) -> list[Evidence]:
        """Of the whole wiki: the best by all features, and the very best by each search."""
        features, barred = self._features, np.where(self._is_allowed, 0, -np.inf).astype(np.float32)
        together = sum((NOMINATING[name] * feature for name, feature in features.items()), barred)
        numbers = highest(together.round(3), count)
        for name in ("meaning", "words"):
            numbers += highest(features[name] + barred, count // 5)
        return self._weigh_all(n for n in dict.fromkeys(numbers) if self._is_allowed[n])

    def evidence_on(self, page: str) -> list[Evidence]:
        """In the page's order."""
        return self._weigh_all(self.query.passages.of_page(self.query.passages.number[page]))

    def best_on(self, pages: Iterable[str]) -> list[Evidence]:
        """One passage of each page that has any, the best first."""
        best = (max(own, key=self.worth) for own in map(self.evidence_on, pages) if own)
        return sorted(best, key=self.worth, reverse=True)

    def worth(self, evidence: Evidence) -> float:
        alias = self.led.aliases.get(evidence.quote.page)
        is_known = bool(alias and passage_mark(evidence.quote.passage.quote) in alias.passages)
        return evidence.score + _KNOWN_ANSWER * is_known

    def off_page(self, quote: Quote, cosine: float) -> Evidence:
        """Source text that is in no index."""
        terms, passage = self.query.terms, quote.passage
        share = terms.share(terms.held_by(" ".join((*passage.context, passage.text))))
        features = {"meaning": cosine, "words": share * share, "covered": share, "page": 0.0}
        return self._weigh(quote, features)

    def _weigh_all(self, numbers: Iterable[int]) -> list[Evidence]:
        snapshot, passages, found = self.snapshot, self.query.passages, []
        for number in numbers:
            page, position = passages.pages[passages.page_of[number]], passages.position_of[number]
            on_page, wording = (
                snapshot.value(claims_of, page).passages,
                snapshot.value(wording_of, page),
            )
            (claim, passage), role = on_page[position], wording.passages[position][0]
            following = [each for _, each in on_page[position + 1 : position + 2]]
            is_label = role == "heading" or (role == "caption" and size(passage.text) < _LABEL)
            if is_label or any(_only_introduces(passage, each) for each in following):
                continue
            features = {
                name: round(float(feature[number]), 3) for name, feature in self._features.items()
            }
            is_test = wording.code == "test" and "test" not in self.query.terms.weights
            # A test counts twice, since its name has a question's words more than the code does.
            is_aside = role == "caption" or _is_mostly_links(claim.block)
            features["aside"] = 2.0 if is_test else float(is_aside)
            quote = Quote(snapshot.source_path(claim.source), passage, page)
            found.append(self._weigh(quote, features))
        return found

    def _weigh(self, quote: Quote, features: dict[str, float]) -> Evidence:
        passage, asked = quote.passage, self.query.text
        form = has_the_form(asked, passage.text) + states_it(asked, passage.text)
        features |= {
            "form": float(form + fit_to_event(asked, " ".join((*passage.context, passage.text)))),
            "length": math.log(min(size(passage.text), 440) / 440 + 0.02),
            "code": float(passage.is_code and not passage.gist),
        }
        return Evidence(quote, features, weighed(NOMINATING, features))


def introduces(passage: Passage, following: Passage) -> bool:
    return any(passage.text.endswith(above.lstrip("…")) for above in following.context[-2:])


def _only_introduces(passage: Passage, following: Passage) -> bool:
    """Its words are found in the context of what follows, which has the answer."""
    if passage.text not in following.context[-2:]:
        return False
    return (
        passage.text.endswith((":", "："))
        or is_question(passage.text)
        or size(passage.text) < _LABEL
    )


def _is_mostly_links(block: Block) -> bool:
    return len(block.parts) > 1 and 2 * size(block.own_words) < size(block.text)
