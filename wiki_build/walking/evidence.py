"""Weighing passages against a question, and telling whether they answer it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from wiki_build.answering.edition import Edition
from wiki_build.answering.query import Query
from wiki_build.answering.quotes import Quote, quotes_on
from wiki_build.answering.terms import QuestionTerms
from wiki_build.build.targets import CLAIMS, WORDING
from wiki_build.documents.model import Block
from wiki_build.embeddings.vectors import Vector, in_context, stored_vector
from wiki_build.notes.feedback import passage_mark
from wiki_build.text.language import detect_language, has_unspaced_script, size
from wiki_build.text.sentences import split_sentences
from wiki_build.text.words import commonness
from wiki_build.walking.aliases import Aliases
from wiki_build.walking.forms import has_the_form

# What a score is multiplied by. Code, a few words, a lead-in or a list of links can match well and
# say nothing.
_CODE, _SLIGHT, _SIGNPOST, _RIGHT_FORM = 0.6, 0.85, 0.6, 1.2
# A program's own code is what it does, and no mere example; but its tests are.
_PROGRAM, _TEST = 0.9, 0.6
_FOUND, _SAME_MEANING, _SAME_IN_TRANSLATION = 0.5, 0.58, 0.5
# On the Zipf scale. A word this rare has few synonyms, so a wiki without it lacks its subject.
_SPECIFIC = 4.3
_MOST_UNKNOWN = 0.45
# For a passage that answered the same question in other words.
_KNOWN_ANSWER = 0.2


@dataclass(frozen=True)
class Evidence:
    quote: Quote
    cosine: float
    terms: frozenset[str]
    score: float
    # Equal for passages of one source that stand under the same heading of a page.
    section: tuple[str, int] = ("", 0)

    @property
    def announces(self) -> bool:
        return self.quote.passage.text.endswith((":", "：")) and not self.quote.passage.is_code


def terms_of(found: Sequence[Evidence]) -> frozenset[str]:
    return frozenset(term for evidence in found for term in evidence.terms)


class Reader:
    """Weighs the passages of any page against one question."""

    def __init__(
        self, edition: Edition, query: Query, part: tuple[str, Vector] | None = None
    ) -> None:
        """With a `part` of the question and its vector, against that alone."""
        self.edition, self.query = edition, query
        self.question, self._vector = part or (query.text, query.vector)
        self.terms = QuestionTerms(self.question, "" if part else query.leans_on, query.spread)
        self._language = detect_language(self.question)
        self._pages: dict[str, list[Evidence]] = {}
        self.led = edition.derived(Aliases).led_by(query)

    @property
    def unknown_words(self) -> dict[str, str]:
        """The question's specific words that no page has, by stem."""
        return {
            term: word
            for term, word in self.terms.spellings.items()
            # Chinese that is cut into words wrongly would seem rare.
            if self.query.spread.get(term) == 0 and not has_unspaced_script(word)
            if commonness(word) < _SPECIFIC
        }

    def evidence_on(self, page: str) -> list[Evidence]:
        """In the page's order, without its headings and captions."""
        if page not in self._pages:
            self._pages[page] = self._weigh_page(page)
        return self._pages[page]

    def best_on(self, pages: Iterable[str]) -> list[Evidence]:
        """One passage of each page that has any, the best first."""

        def worth(evidence: Evidence) -> float:
            alias = self.led.aliases.get(evidence.quote.page)
            is_known = bool(alias and passage_mark(evidence.quote.passage.quote) in alias.passages)
            return evidence.score + _KNOWN_ANSWER * is_known

        best = (max(own, key=worth) for own in map(self.evidence_on, pages) if own)
        return sorted(best, key=worth, reverse=True)

    def weigh(
        self,
        quote: Quote,
        cosine: float,
        above: frozenset[str] = frozenset(),
        section: tuple[str, int] = ("", 0),
        worth: float = 1,
    ) -> Evidence:
        """`above` are the terms in its page's title and its heading."""
        text, terms = quote.passage.text, self.terms
        own = terms.held_by(f"{text} {quote.passage.gist}")
        share = terms.share(own) + 0.6 * terms.share(above - own)
        if self._is_translated(quote):
            # It cannot have the words, and must not lose to a poorer passage that can.
            share = max(share, 0.7 * cosine)
        is_lead_in = text.endswith((":", "：")) and len(split_sentences(text)) == 1
        if quote.passage.is_code:
            worth *= _PROGRAM if quote.passage.gist else _CODE
        elif size(text) < 40 or is_lead_in:
            worth *= _SLIGHT
        worth *= _RIGHT_FORM if has_the_form(self.question, text) else 1
        return Evidence(quote, cosine, own | above, (cosine + share) / 2 * worth, section)

    def answers(self, chosen: Sequence[Evidence]) -> bool:
        if not chosen or not self.terms.weights:
            return False
        best = max(chosen, key=lambda evidence: evidence.cosine)
        if self._is_translated(best.quote):
            return best.cosine >= _SAME_IN_TRANSLATION or self.is_close(chosen)
        unknown = frozenset(self.unknown_words) - terms_of(chosen)
        if self.terms.own_share(unknown) >= _MOST_UNKNOWN:
            return False
        # Meaning alone can suffice: a question in other words shares none with its answer.
        return best.cosine >= _SAME_MEANING or self.is_close(chosen)

    def is_close(self, chosen: Sequence[Evidence]) -> bool:
        """In words and meaning together."""
        share, cosine = self.terms.own_share(terms_of(chosen)), max(e.cosine for e in chosen)
        return (share + cosine) / 2 >= _FOUND

    def _is_translated(self, quote: Quote) -> bool:
        return detect_language(quote.passage.text) != self._language and not quote.passage.is_code

    def _weigh_page(self, page: str) -> list[Evidence]:
        edition = self.edition
        wording, claims = edition.value(WORDING, page), edition.value(CLAIMS, page).passages
        vector_of = partial(stored_vector, edition.ledger, edition.generation.model)
        context, has_prose = vector_of(wording.context), bool(wording.texts("prose"))
        above = in_title = self.terms.held_by(" ".join((wording.title, *wording.aliases)))
        found, headings = [], 0
        rows = zip(quotes_on(edition, page), wording.passages, claims, strict=True)
        for quote, (role, text), (claim, _) in rows:
            if role == "heading":
                above, headings = in_title | self.terms.held_by(text), headings + 1
            elif role != "caption" or not has_prose:
                cosine = 0.0
                if (vector := vector_of(text)) is not None:
                    cosine = round(float(in_context(vector, context) @ self._vector), 3)
                worth = _SIGNPOST if _is_mostly_links(claim.block) else 1
                worth *= _TEST if wording.code == "test" and "test" not in self.terms.weights else 1
                found.append(self.weigh(quote, cosine, above, (quote.source, headings), worth))
        return found


def _is_mostly_links(block: Block) -> bool:
    return len(block.parts) > 1 and 2 * size(block.own_words) < size(block.text)
