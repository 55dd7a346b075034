"""Finding by rule where the pages that were read contradict what an answer cites."""

import re
from collections.abc import Iterator, Sequence
from itertools import product

from wiki_build.answering.findings import Finding, Statement
from wiki_build.answering.query import QuestionTerms
from wiki_build.answering.quotes import Quote, quotes_on
from wiki_build.answering.snapshot import Snapshot
from wiki_build.distill.names import are_counterparts
from wiki_build.pipeline.rules.composing import claims_of, wording_of
from wiki_build.text.contradictions import clash, shape_of, stands_by_itself
from wiki_build.text.language import detect_language, shorten
from wiki_build.text.phrases import phrase
from wiki_build.text.sentences import split_sentences

_CLAUSE_END = re.compile(r"[,;]\s+|[，；]")
# A clause with less of the question may be about anything: "The population was 314".
_ON_THE_POINT = 0.6
_SHOWN = 200


def disputes_over(
    snapshot: Snapshot, terms: QuestionTerms, cited: Sequence[Quote], read: Sequence[str]
) -> Finding:
    """One may be found twice, which merging puts right."""
    found = (*_shown_on_pages(snapshot, cited), *_clashes(snapshot, terms, cited, read))
    return Finding(disputes=found)


def _shown_on_pages(snapshot: Snapshot, cited: Sequence[Quote]) -> Iterator[Statement]:
    for page in dict.fromkeys(quote.page for quote in cited if quote.page):
        for group in snapshot.value(claims_of, page).disputes:
            sides = [
                Quote(snapshot.source_path(claim.source), passage, page)
                for claim in group
                for passage in claim.block.passages[:1]
            ]
            if len(sides) > 1 and any(side in cited for side in sides):
                yield _dispute({side: side.passage.text for side in sides})


def _clashes(
    snapshot: Snapshot, terms: QuestionTerms, cited: Sequence[Quote], read: Sequence[str]
) -> Iterator[Statement]:
    on_the_point = [
        (quote, clause, shape_of(clause))
        for quote in cited
        for clause in _clauses(quote)
        if terms.share(terms.held_by(clause)) >= _ON_THE_POINT
    ]
    quotes = (quote for page in read for quote in quotes_on(snapshot, page) if on_the_point)
    rivals = [(quote, clause, shape_of(clause)) for quote in quotes for clause in _clauses(quote)]
    for (quote, clause, ours), (rival, other, theirs) in product(on_the_point, rivals):
        if clash(ours, theirs) and _speaks_of_the_same(snapshot, quote, rival):
            yield _dispute({quote: clause, rival: other})


def _speaks_of_the_same(snapshot: Snapshot, quote: Quote, rival: Quote) -> bool:
    if rival.source == quote.source:
        return False
    if quote.page in ("", rival.page):
        return True
    return not are_counterparts(*(snapshot.value(wording_of, q.page) for q in (quote, rival)))


def _clauses(quote: Quote) -> list[str]:
    """Only a sentence's first: a later one may depend on a condition before it."""
    sentences = [] if quote.passage.is_code else split_sentences(quote.passage.text)
    found = (part for text in sentences for part in (_CLAUSE_END.split(text)[0], text))
    return [clause for clause in dict.fromkeys(found) if stands_by_itself(clause)]


def _dispute(sides: dict[Quote, str]) -> Statement:
    against = phrase(" against ", detect_language(" ".join(sides.values())))
    return Statement(against.join(f"“{shorten(s, _SHOWN)}”" for s in sides.values()), tuple(sides))
