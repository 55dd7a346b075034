"""Weighing passages against a question, and choosing the few that cover it."""

from dataclasses import dataclass
from functools import partial

from wiki_build.answering.published import Published
from wiki_build.answering.search import Query
from wiki_build.build.targets import CARD, WORDING
from wiki_build.embeddings.vectors import in_context, stored_vector
from wiki_build.text.language import fold, size

MOST_QUOTES = 3
# The least share of a question that is worth another quote, or another page.
NEW_SHARE = 0.1
# What a further quote must score, as a share of the first one's score. Least is asked of one that
# adds something from a page that a quote names: a second step shares few words with the question.
_IF_NAMED, _IF_NEW, _OTHERWISE = 0.15, 0.6, 0.85


@dataclass(frozen=True)
class Evidence:
    page: str
    position: int
    cosine: float
    terms: frozenset[str]
    score: float


def terms_of(quotes: list[Evidence]) -> frozenset[str]:
    return frozenset(term for quote in quotes for term in quote.terms)


class Reader:
    """Weighs the passages of any page against one question."""

    def __init__(self, published: Published, query: Query) -> None:
        self._published = published
        self._query = query
        self._pages: dict[str, list[Evidence]] = {}
        self.terms = query.terms

    def evidence_on(self, page: str) -> list[Evidence]:
        if page not in self._pages:
            self._pages[page] = self._weigh(page)
        return self._pages[page]

    def worth(self, evidence: Evidence, covered: frozenset[str]) -> float:
        return evidence.score + 0.5 * self.terms.share(evidence.terms - covered)

    def quotes_from(self, pages: list[str]) -> list[Evidence]:
        candidates = [evidence for page in pages for evidence in self.evidence_on(page)]
        quotes = [max(candidates, key=lambda evidence: evidence.score)] if candidates else []
        while quotes and len(quotes) < MOST_QUOTES:
            covered, best = terms_of(quotes), quotes[0].score
            named = {page for quote in quotes for page in self._named_in(quote, pages)}
            rest = [evidence for evidence in candidates if evidence not in quotes]
            adding = [
                evidence
                for evidence in rest
                if evidence.score >= best * (_IF_NAMED if evidence.page in named else _IF_NEW)
                and self.terms.share(evidence.terms - covered) >= NEW_SHARE
            ]
            useful = adding or [e for e in rest if e.score >= best * _OTHERWISE]
            if not useful:
                break
            quotes.append(max(useful, key=lambda evidence: self.worth(evidence, covered)))
        return quotes

    def _named_in(self, quote: Evidence, pages: list[str]) -> list[str]:
        text = fold(self._published.value(WORDING, quote.page).passages[quote.position][1])
        cards = {page: self._published.value(CARD, page) for page in pages if page != quote.page}
        return [p for p, c in cards.items() if any(fold(n) in text for n in (c.title, *c.aliases))]

    def _weigh(self, page: str) -> list[Evidence]:
        wording = self._published.value(WORDING, page)
        vector_of = partial(stored_vector, self._published.ledger, self._published.generation.model)
        context = vector_of(wording.context)
        in_title = self.terms.held_by(" ".join((wording.title, *wording.aliases)))
        found = []
        for position, (role, text) in enumerate(wording.passages):
            if role == "heading":
                continue
            cosine = 0.0
            if (vector := vector_of(text)) is not None:
                cosine = round(float(in_context(vector, context) @ self._query.vector), 3)
            own = self.terms.held_by(text)
            share = self.terms.share(own) + 0.6 * self.terms.share(in_title - own)
            # Code, a few words or a lead-in can match well and say nothing.
            is_slight = size(text) < 40 or text.endswith((":", "："))
            score = (cosine + share) / 2 * (0.6 if role == "code" else 0.85 if is_slight else 1)
            found.append(Evidence(page, position, cosine, own | in_title, score))
        return found
