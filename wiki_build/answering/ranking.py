"""Ranking passages for a question: quick features nominate them, and a reranker orders those."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from operator import attrgetter

import numpy as np

from wiki_build.answering.aliases import Aliases
from wiki_build.answering.forms import fit_to_event, has_the_form, states_it
from wiki_build.answering.freshness import successors
from wiki_build.answering.query import Query, embed, highest
from wiki_build.answering.quotes import Quote, quote_at
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.sources import left_out_passages
from wiki_build.errors import UsageError, WikiError
from wiki_build.ingest.parsing.model import Block, Passage
from wiki_build.ingest.parsing.passages import is_question
from wiki_build.models import local
from wiki_build.models.reranker import relevance
from wiki_build.models.vectors import Vector
from wiki_build.pipeline.notes.feedback import passage_mark
from wiki_build.pipeline.rules.composing import claims_of, wording_of
from wiki_build.text.language import fold, shorten, size
from wiki_build.text.words import is_english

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
# No fit gives this weight, for a passage that answered the same question in other words.
_FEEDBACK = {"known answer": 5}
# A page that scores this much less than the best is as good as any other.
_FAR_BEHIND = 15
# A text below this size, such as "Tip", only names what follows.
_LABEL = 25
# Of the text that pages left out, so many passages are read closely, and so many embedded.
_SIFTED, _EMBEDDED = 60, 6
_NOMINATED = 60
# The reranker reads so many, and then up to so many if none of those clearly answers.
_FIRST_ROUND, _RERANKED = 12, 28
_CLEAR = 6.0
# In log odds. An old passage comes first only if nothing current is near.
BEHIND = {"": 0, "stale": 1.0, "superseded": 2.5}
_REPEATED = 1.5
# What a passage's place among the nominees costs for each better one on its page.
_CROWDED = 0.7
# That model's logits are so much lower than the English one's for passages as often right.
_MULTILINGUAL_OFFSET = 2.5
_LONGEST_CONTEXT, _LONGEST_PASSAGE = 240, 700
_SCORE = attrgetter("score")


@dataclass(frozen=True)
class Candidate:
    quote: Quote
    # By the names of their weights.
    features: dict[str, float]
    score: float


def weighed(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    return round(sum(weight * features.get(name, 0) for name, weight in weights.items()), 3)


class PassageScorer:
    """Scores any passage against one query, by the features that need no reranker."""

    def __init__(self, query: Query, page_scores: Vector | None = None) -> None:
        """`page_scores` are the walk's, for its first step."""
        self.query, self.led = query, query.snapshot.derived(Aliases).led_by(query)
        passages = query.passages
        pages = np.zeros(len(passages.pages), "f4") if page_scores is None else page_scores
        # Where a document was cut into pages should matter little.
        pages = (pages + passages.best_of_document(pages)) / 2
        behind = np.maximum(pages - pages.max(initial=-1e9), -_FAR_BEHIND) / _FAR_BEHIND
        most = float(query.character_scores[query.passage_mask].max(initial=0)) or 1
        self._features = {
            "meaning": query.cosines,
            "words": query.character_scores / most * query.word_trust,
            "covered": query.coverage_of(query.shares),
            "page": behind[passages.page_of],
        }

    def nominees(self, count: int) -> list[Candidate]:
        """Of the whole wiki: the best by all features, and the very best by each search."""
        features, is_allowed = self._features, self.query.passage_mask
        barred = np.where(is_allowed, 0, -np.inf).astype(np.float32)
        together = sum((NOMINATING[name] * feature for name, feature in features.items()), barred)
        numbers = highest(together.round(3), count)
        for name in ("meaning", "words"):
            numbers += highest(features[name] + barred, count // 5)
        return self._numbered(n for n in dict.fromkeys(numbers) if is_allowed[n])

    def all_on(self, page: str) -> list[Candidate]:
        """In the page's order."""
        return self._numbered(self.query.passages.of_page(self.query.passages.number[page]))

    def best_on(self, pages: Iterable[str]) -> list[Candidate]:
        """One passage of each page that has any, the best first."""
        best = (max(own, key=_SCORE) for own in map(self.all_on, pages) if own)
        return sorted(best, key=_SCORE, reverse=True)

    def left_out(self) -> list[Candidate]:
        """The last resort before "not found": source text that distilled pages left out."""
        if not (shares := _sift_left_out(self.query)):
            return []
        quotes = sorted(shares, key=lambda quote: -shares[quote])[:_EMBEDDED]
        vectors = embed(self.query.snapshot, [quote.text for quote in quotes], are_queries=False)
        cosines = (vectors @ self.query.vector).round(3).tolist()
        return [
            self._scored(q, {"meaning": cosine, "words": shares[q] ** 2, "covered": shares[q]})
            for q, cosine in zip(quotes, cosines, strict=True)
        ]

    def _numbered(self, numbers: Iterable[int]) -> list[Candidate]:
        """Those passages, but for the ones that only name what follows."""
        snapshot, found = self.query.snapshot, []
        for number in numbers:
            page, position = self.query.passages.place(number)
            wording = snapshot.value(wording_of, page)
            role = wording.passages[position][0]
            on_page = snapshot.value(claims_of, page).passages
            (claim, passage), *following = on_page[position : position + 2]
            is_label = role == "heading" or (role == "caption" and size(passage.text) < _LABEL)
            if is_label or any(_only_introduces(passage, each) for _, each in following):
                continue
            features = {name: round(float(of[number]), 3) for name, of in self._features.items()}
            is_test = wording.code == "test" and "test" not in self.query.terms.weights
            is_aside = role == "caption" or _is_mostly_links(claim.block)
            # A test counts twice, since its name has a question's words more than the code does.
            features["aside"] = 2 if is_test else is_aside
            found.append(self._scored(quote_at(snapshot, page, position), features))
        return found

    def _scored(self, quote: Quote, features: dict[str, float]) -> Candidate:
        passage, asked, alias = quote.passage, self.query.text, self.led.aliases.get(quote.page)
        form = has_the_form(asked, passage.text) + states_it(asked, passage.text)
        features |= {
            "form": form + fit_to_event(asked, " ".join((*passage.context, passage.text))),
            "length": math.log(min(size(passage.text), 440) / 440 + 0.02),
            "code": passage.is_code and not passage.gist,
            "known answer": alias is not None and passage_mark(passage.quote) in alias.passages,
        }
        return Candidate(quote, features, weighed(NOMINATING | _FEEDBACK, features))


def _only_introduces(passage: Passage, following: Passage) -> bool:
    """Its words are found in the context of what follows, which has the answer."""
    text = passage.text
    is_lead_in = text.endswith((":", "：")) or is_question(text) or size(text) < _LABEL
    return is_lead_in and text in following.context[-2:]


def _is_mostly_links(block: Block) -> bool:
    return len(block.parts) > 1 and 2 * size(block.own_words) < size(block.text)


def _sift_left_out(query: Query) -> dict[Quote, float]:
    """Each with its share of the question's words. They are in no index."""
    snapshot, weights = query.snapshot, query.terms.weights
    # A source's text may be about any of its pages, so the filters must let all of them through.
    barred = {
        s for page in snapshot.pages.values() if not query.allows(page.id) for s in page.sources
    }
    # A stem is nearly always the start of its word, which is far quicker to look for.
    starts = [(term.removesuffix("i"), weight) for term, weight in weights.items()]
    rows = left_out_passages(snapshot, lambda row: sum(w for s, w in starts if s in row.words))
    return {
        Quote(snapshot, snapshot.source_path(row.source), row.passage): share
        for row in islice((row for row in rows if row.source not in barred), _SIFTED)
        if (share := query.terms.share_in(row.words))
    }


class Reranker:
    """For one question."""

    def __init__(self, snapshot: Snapshot, setting: str, question: str) -> None:
        name = snapshot.derived(_suited_reranker) if setting == "auto" else setting
        self._offset = _MULTILINGUAL_OFFSET * (name == local.MULTILINGUAL_RERANKER)
        is_off = name == "none" or (name == local.ENGLISH_RERANKER and not is_english(question))
        self.model = "" if is_off else local.locate_model(name, snapshot.project.root)
        self._embedder = snapshot.generation.model
        # Why it is done without, if that was not meant.
        self.failure = ""

    def scores(self, question: str, texts: Sequence[str]) -> list[float]:
        """None at all if there is no model."""
        try:
            logits = relevance(self.model, question, texts, self._embedder) if self.model else []
            return [logit + self._offset for logit in logits]
        except UsageError:
            raise
        except WikiError as error:
            self.model, self.failure = "", str(error).partition("\n")[0]
            return []


def _suited_reranker(snapshot: Snapshot) -> str:
    model = snapshot.generation.model
    if model not in (local.ENGLISH_MODEL, local.MULTILINGUAL_MODEL):
        model = local.choose_model([card.summary for card in snapshot.whole.cards.values()])
    is_english_only = model == local.ENGLISH_MODEL
    return local.ENGLISH_RERANKER if is_english_only else local.MULTILINGUAL_RERANKER


class Ranking:
    """The passages that the reranker has read for one query."""

    def __init__(self, scorer: PassageScorer, reranker: Reranker, question: str) -> None:
        """A passage is as relevant as it is to the best of the question's wordings."""
        self.scorer, self.query, self._reranker = scorer, scorer.query, reranker
        self._wordings = [question, *self.query.context.wordings]
        self._found: dict[Quote, Candidate] = {}

    def nominate(self, read: Iterable[str], share: float) -> None:
        """From the whole wiki and the pages `read`, in that `share` of the usual time."""
        nominees = _varied(self.scorer.nominees(_NOMINATED))
        share /= len(self._wordings) ** 0.7
        self.add([*nominees[: round(_FIRST_ROUND * share)], *self.scorer.best_on(read)])
        if all(each.features.get("relevance", 0) < _CLEAR for each in self._found.values()):
            room = max(0, round(_RERANKED * share) - len(self._found))
            self.add([each for each in nominees if each.quote not in self._found][:room])

    def add(self, nominees: Iterable[Candidate]) -> None:
        for each in (each for each in nominees if each.quote not in self._found):
            features, score = each.features, each.score
            text = [_as_read(each.quote, each.quote.text)]
            if logits := [
                n for asked in self._wordings for n in self._reranker.scores(asked, text)
            ]:
                features = features | {"relevance": max(logits), "alone": logits[0]}
                score = weighed(RANKING | _FEEDBACK, features)
            is_repeat = fold(each.quote.text[:60]) in fold(self.query.context.said)
            behind = BEHIND[each.quote.status] + _REPEATED * is_repeat
            self._found[each.quote] = Candidate(each.quote, features, score - behind)

    def best(self) -> list[Candidate]:
        """The best first, but what a source's successor says on the point comes before it."""
        replaced, found = self.query.snapshot.whole.derived(successors), self._found.values()
        best = {each.quote.source: each.score for each in sorted(found, key=_SCORE)}

        def below_successor(each: Candidate) -> Candidate:
            newer = best.get(replaced.get(each.quote.source, ""), -math.inf)
            is_near = newer > each.score - 3
            return replace(each, score=min(each.score, newer - 0.001)) if is_near else each

        return sorted(map(below_successor, found), key=_SCORE, reverse=True)

    def relevance(self, quote: Quote, pieces: Sequence[str]) -> list[float]:
        """Of sentences from one passage."""
        return self._reranker.scores(self._wordings[0], [_as_read(quote, text) for text in pieces])


def _as_read(quote: Quote, text: str) -> str:
    """A text from that passage, as the reranker is given it."""
    return f"{'. '.join(quote.context)[-_LONGEST_CONTEXT:]}\n{shorten(text, _LONGEST_PASSAGE)}"


def _varied(nominees: list[Candidate]) -> list[Candidate]:
    """The best first. Neither copies nor one long page must take all of the reranker's time."""
    distinct: dict[object, Candidate] = {}
    for each in sorted(nominees, key=_SCORE, reverse=True):
        distinct.setdefault((each.quote.text, each.quote.passage.context), each)
    before, worth = Counter[str](), dict[Quote, float]()
    for each in distinct.values():
        worth[each.quote] = each.score - _CROWDED * before[each.quote.page]
        before[each.quote.page] += 1
    return sorted(distinct.values(), key=lambda each: -worth[each.quote])
