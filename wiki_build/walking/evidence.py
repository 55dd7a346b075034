"""Weighing passages against a question, and choosing the few that cover it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from wiki_build.answering.edition import Edition
from wiki_build.answering.query import embed
from wiki_build.answering.quotes import Quote, quotes_on
from wiki_build.answering.terms import QuestionTerms
from wiki_build.build.targets import WORDING
from wiki_build.embeddings.vectors import Vector, in_context, stored_vector
from wiki_build.text.language import detect_language, fold, size
from wiki_build.text.sentences import split_sentences
from wiki_build.walking.compass import Option
from wiki_build.walking.forms import has_the_form, parts_of

_MOST_QUOTES = 4
# The least share of a question that is worth another quote.
_NEW_SHARE = 0.1
# What a further quote must score, as a share of the first one's score. Least is asked of one that
# adds something from a page that the walk was sure of: a second step shares few words with the
# question.
_IF_SURE, _IF_NEW, _OTHERWISE = 0.15, 0.6, 0.9
_SURE_CHANCE, _SURE_ODDS = 0.25, 3
# For the first page of the walk, and less for the next ones.
_HEAD_START = 0.12
_RIGHT_FORM = 1.2
_FOUND, _SAME_MEANING, _SAME_IN_TRANSLATION = 0.5, 0.58, 0.5


@dataclass(frozen=True)
class Evidence:
    quote: Quote
    cosine: float
    terms: frozenset[str]
    score: float


def terms_of(found: Sequence[Evidence]) -> frozenset[str]:
    return frozenset(term for evidence in found for term in evidence.terms)


class Reader:
    """Weighs the passages of any page against one question."""

    def __init__(self, edition: Edition, question: str, vector: Vector) -> None:
        self._edition, self._question, self._vector = edition, question, vector
        self._terms, self._language = QuestionTerms(question), detect_language(question)
        self._pages: dict[str, list[Evidence]] = {}

    def evidence_on(self, page: str) -> list[Evidence]:
        """In the page's order, without its headings and captions."""
        if page not in self._pages:
            self._pages[page] = self._weigh_page(page)
        return self._pages[page]

    def weigh(self, quote: Quote, cosine: float, in_title: frozenset[str]) -> Evidence:
        text, terms = quote.passage.text, self._terms
        own = terms.held_by(text)
        share = terms.share(own) + 0.6 * terms.share(in_title - own)
        if self._is_translated(quote):
            # It cannot have the words, and must not lose to a poorer passage that can.
            share = max(share, 0.7 * cosine)
        # Code, a few words or a lead-in can match well and say nothing.
        is_slight = size(text) < 40 or (_announces(quote) and len(split_sentences(text)) == 1)
        worth = 0.6 if quote.passage.is_code else 0.85 if is_slight else 1
        worth *= _RIGHT_FORM if has_the_form(self._question, text) else 1
        return Evidence(quote, cosine, own | in_title, (cosine + share) / 2 * worth)

    def choose(self, walked: Sequence[Option]) -> list[Evidence]:
        """From the pages of a walk, the best of which come first."""
        places = {option.page: place for place, option in enumerate(walked, 1)}
        candidates = [evidence for page in places for evidence in self.evidence_on(page)]
        if not candidates:
            return []
        chosen: list[Evidence] = []
        for reader in self._for_each_part():
            own = {e.quote: e.score for page in places for e in reader.evidence_on(page)}
            rest = [evidence for evidence in candidates if evidence not in chosen] or candidates
            chosen.append(max(rest, key=lambda evidence: own[evidence.quote]))
        if chosen:
            # Only what the walk is sure of is added to an answer for each part.
            sure = {option.page for option in walked if option.odds >= _SURE_ODDS}
            candidates = [evidence for evidence in candidates if evidence.quote.page in sure]
        else:
            chosen = [max(candidates, key=lambda e: e.score + _HEAD_START / places[e.quote.page])]
        while len(chosen) < _MOST_QUOTES and (more := self._next(chosen, candidates, walked)):
            chosen += more
        return chosen

    def answers(self, chosen: Sequence[Evidence]) -> bool:
        if not chosen or not self._terms.weights:
            return False
        best = max(chosen, key=lambda evidence: evidence.cosine)
        is_translated = self._is_translated(best.quote)
        # Meaning alone can suffice: a question in other words shares none with its answer.
        if best.cosine >= (_SAME_IN_TRANSLATION if is_translated else _SAME_MEANING):
            return True
        return self.is_close(chosen)

    def is_close(self, chosen: Sequence[Evidence]) -> bool:
        """In words and meaning together."""
        share, cosine = self._terms.share(terms_of(chosen)), max(e.cosine for e in chosen)
        return (share + cosine) / 2 >= _FOUND

    def with_sequels(self, chosen: Sequence[Evidence]) -> list[Quote]:
        """A passage that ends in a colon only announces the answer, so what follows comes too."""
        quotes = []
        for evidence in chosen:
            quotes.append(evidence.quote)
            if evidence.quote.page and _announces(evidence.quote):
                on_page = self.evidence_on(evidence.quote.page)
                quotes += [later.quote for later in on_page[on_page.index(evidence) + 1 :][:1]]
        return list(dict.fromkeys(quotes))

    def _is_translated(self, quote: Quote) -> bool:
        return detect_language(quote.passage.text) != self._language and not quote.passage.is_code

    def _for_each_part(self) -> "list[Reader]":
        if not (parts := parts_of(self._question)):
            return []
        # One part may say "it" for what another names.
        vectors = (in_context(self._vector, vector) for vector in embed(self._edition, parts))
        return [Reader(self._edition, *pair) for pair in zip(parts, vectors, strict=True)]

    def _next(
        self, chosen: list[Evidence], candidates: list[Evidence], walked: Sequence[Option]
    ) -> list[Evidence]:
        terms, covered, best = self._terms, terms_of(chosen), chosen[0].score
        quoted = {evidence.quote.page for evidence in chosen}
        said = {fold(evidence.quote.passage.text) for evidence in chosen}
        rest = [e for e in candidates if fold(e.quote.passage.text) not in said]

        def new(evidence: Evidence) -> float:
            return terms.share(evidence.terms - covered)

        def worth(evidence: Evidence) -> float:
            return evidence.score + 0.5 * new(evidence)

        is_open = 1 - terms.share(covered) >= _NEW_SHARE / 2
        for option in (o for o in walked if o.page not in quoted and o.chance >= _SURE_CHANCE):
            own = [e for e in rest if e.quote.page == option.page and e.score >= best * _IF_SURE]
            if option.origin in quoted and option.odds >= _SURE_ODDS and is_open and own:
                return [*self._bridging(option, chosen), max(own, key=worth)]
            if adding := [evidence for evidence in own if new(evidence) >= _NEW_SHARE]:
                return [max(adding, key=worth)]
        adding = [e for e in rest if e.score >= best * _IF_NEW and new(e) >= _NEW_SHARE]
        useful = adding or [e for e in rest if e.score >= best * _OTHERWISE and len(chosen) < 3]
        return [max(useful, key=worth)] if useful else []

    def _bridging(self, option: Option, chosen: list[Evidence]) -> list[Evidence]:
        """The passage that shows why the next page has to do with it, unless one is quoted."""
        name = fold(option.bridge.strip("`"))
        naming = [e for e in self.evidence_on(option.origin) if name in fold(e.quote.passage.text)]
        if not naming or any(evidence in chosen for evidence in naming):
            return []
        return [max(naming, key=lambda evidence: evidence.score)]

    def _weigh_page(self, page: str) -> list[Evidence]:
        wording = self._edition.value(WORDING, page)
        vector_of = partial(stored_vector, self._edition.ledger, self._edition.generation.model)
        context = vector_of(wording.context)
        in_title = self._terms.held_by(" ".join((wording.title, *wording.aliases)))
        found, has_prose = [], bool(wording.texts("prose"))
        for quote, (role, text) in zip(
            quotes_on(self._edition, page), wording.passages, strict=True
        ):
            if role == "heading" or (role == "caption" and has_prose):
                continue
            cosine = 0.0
            if (vector := vector_of(text)) is not None:
                cosine = round(float(in_context(vector, context) @ self._vector), 3)
            found.append(self.weigh(quote, cosine, in_title))
        return found


def _announces(quote: Quote) -> bool:
    return quote.passage.text.endswith((":", "：")) and not quote.passage.is_code
