"""Weighing how well a passage answers a question, by the features that need no reranker."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wiki_build.answering.aliases import Aliases, Led
from wiki_build.answering.coverage import has_unpublished_claims
from wiki_build.answering.forms import fit_to_event, has_the_form, states_it
from wiki_build.answering.query import Query, embed, highest
from wiki_build.answering.quotes import Quote
from wiki_build.answering.snapshot import Snapshot
from wiki_build.ingest.parsing.model import Block, Passage
from wiki_build.ingest.parsing.passages import is_question
from wiki_build.models.vectors import Vector
from wiki_build.pages.claims import Claim
from wiki_build.pipeline.notes.feedback import passage_mark
from wiki_build.pipeline.rules.composing import claims_of, wording_of
from wiki_build.pipeline.rules.reading import document_of
from wiki_build.pipeline.rules.rendering import page_of
from wiki_build.text.language import fold, size

# How much each feature counts. `benchmarks.fit_answers` gives these, one set for all wikis.
NOMINATING = {
    "meaning": 12.44,
    "words": 1.38,
    "covered": 4.59,
    "page": 5.32,
    "length": 0.79,
    "aside": -2.87,
    "code": 3.33,
    "form": 1.6,
}
RANKING = {
    "relevance": 0.26,
    "alone": 0.26,
    "meaning": 6.32,
    "page": 4.97,
    "length": 0.23,
    "aside": -3.83,
    "form": 0.87,
}
SURENESS = {
    "base": -1.29,
    "clear relevance": 0.15,
    "meaning": 0.24,
    "quotes' share": 1.45,
    "page's share": 0.67,
    "unknown words": -1.24,
    "states it": 0.47,
}
SURENESS_WITHOUT_RERANKER = {
    "base": -2.58,
    "meaning": 1.05,
    "covered": 0.45,
    "quotes' share": 1.16,
    "page's share": 0.87,
    "unknown words": -1.21,
}
# A page that scores this much less than the best is as good as any other.
_FAR_BEHIND = 15
# For a passage that answered the same question in other words.
_KNOWN_ANSWER = 5
# A text below this size, such as "Tip", only names what follows.
_LABEL = 25
# Each must be embedded first.
_FROM_SOURCES = 6
_SIFTED = 60


def weighed(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    return round(sum(weight * features.get(name, 0) for name, weight in weights.items()), 3)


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


# The last resort before "not found": source text that a distilled page left out.


def from_sources(reader: Reader) -> list[Evidence]:
    if not (quotes := _by_their_words(reader)):
        return []
    vectors = embed(reader.snapshot, [quote.passage.text for quote in quotes], are_queries=False)
    return list(map(reader.off_page, quotes, (vectors @ reader.query.vector).round(3).tolist()))


def _by_their_words(reader: Reader) -> list[Quote]:
    """They have no vectors."""
    snapshot, terms, allowed = reader.snapshot, reader.query.terms, reader.query.allowed_pages
    # A source's text may be about any of its pages, so the filters must let all of them through.
    hidden = () if allowed is None else snapshot.pages.keys() - allowed
    barred = {source for page in hidden for source in snapshot.pages[page].sources}
    texts = [e for s, own in snapshot.derived(_left_out).items() if s not in barred for e in own]
    # A stem is nearly always the start of its word, which is far quicker to look for.
    starts = {term: term[:-1] if term.endswith("i") else term for term in terms.weights}
    texts.sort(key=lambda e: -sum(terms.weights[t] for t, start in starts.items() if start in e[0]))
    shares = {quote: terms.share(terms.held_by(text)) for text, quote in texts[:_SIFTED]}
    return sorted(filter(shares.get, shares), key=lambda quote: -shares[quote])[:_FROM_SOURCES]


def _left_out(snapshot: Snapshot) -> dict[str, list[tuple[str, Quote]]]:
    """By source, the folded text of each passage that distilled pages do not show as it is.

    What a person took off a page, or what waits for review, must not come back this way, even
    if a scope hides that page. The rest of a hidden page's text is as if no page held it.
    """
    whole, readable = snapshot.whole, set(snapshot.source_ids.values())
    held = {problem.path for problem in whole.generation.held}
    cited: dict[str, list[Claim]] = defaultdict(list)
    shown: dict[str, set[str]] = defaultdict(set)
    guarded: set[str] = set()
    for page, record in whole.pages.items():
        if record.is_distilled and record.sources:
            if record.path in held or whole.value(page_of, page).note:
                guarded.update(record.sources)
            for claim in whole.value(claims_of, page).compiled:
                cited[claim.source].append(claim)
                if page in snapshot.pages:
                    shown[claim.source].update(passage.text for passage in claim.block.passages)
    found = {}
    for source in sorted(cited.keys() & readable - guarded):
        if has_unpublished_claims(whole, source, cited[source]):
            continue
        path, blocks = snapshot.source_path(source), snapshot.value(document_of, source).blocks
        passages = (p for block in blocks if block.kind != "heading" for p in block.passages)
        left = (p for p in passages if p.text not in shown[source])
        found[source] = [(fold(" ".join((*p.context, p.text))), Quote(path, p)) for p in left]
    return found
