"""What is found for a question: statements with their quotes, and where those disagree."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from wiki_build.answering.query import Query
from wiki_build.answering.quotes import Quote, quotes_on
from wiki_build.answering.snapshot import Snapshot
from wiki_build.distill.names import are_counterparts
from wiki_build.pipeline.rules.composing import claims_of, wording_of
from wiki_build.text.contradictions import clash, shape_of, stands_by_itself
from wiki_build.text.language import Language, detect_language, shorten
from wiki_build.text.phrases import phrase
from wiki_build.text.sentences import split_sentences

_CLAUSE_END = re.compile(r"[,;]\s+|[，；]")
# A clause with less of the question may be about anything: "The population was 314".
_ON_THE_POINT = 0.6
_SHOWN = 200


@dataclass(frozen=True)
class Statement:
    text: str
    quotes: tuple[Quote, ...]
    # Whether a model worked it out from them.
    is_inferred: bool = False


@dataclass(frozen=True)
class Finding:
    statements: tuple[Statement, ...] = ()
    # Each says what its passages contradict each other on.
    disputes: tuple[Statement, ...] = ()
    # Parts of the question that it leaves open.
    missing: tuple[str, ...] = ()
    # Or else its statements are only the closest passages.
    is_sure: bool = True

    @property
    def quotes(self) -> list[Quote]:
        parts = (*self.statements, *self.disputes)
        return list(dict.fromkeys(quote for part in parts for quote in part.quotes))

    def numbers_of(self, statement: Statement) -> tuple[int, ...]:
        """Of its citations, from 1."""
        return tuple(n for n, quote in enumerate(self.quotes, 1) if quote in statement.quotes)

    def as_text(self, language: Language) -> str:
        def cited(text: str, statement: Statement) -> str:
            marks = "".join(f"[{number}]" for number in self.numbers_of(statement))
            return text + ("" if text.endswith("\n") else " ") + marks

        paragraphs = [cited(statement.text, statement) for statement in self.statements]
        for dispute in self.disputes:
            text = phrase("The sources disagree: {words}", language, words=dispute.text)
            paragraphs.append(cited(text, dispute))
        paragraphs += [phrase("Not found: {words}", language, words=m) for m in self.missing]
        return "\n\n".join(paragraphs)


def merged(findings: Sequence[Finding]) -> Finding:
    """What is said twice is said once, with the citations of both."""
    statements: dict[str, Statement] = {}
    for statement in (statement for finding in findings for statement in finding.statements):
        key = " ".join(statement.text.casefold().split()).rstrip(".。")
        first = statements.setdefault(key, statement)
        statements[key] = replace(first, quotes=(*dict.fromkeys(first.quotes + statement.quotes),))
    disputes: list[Statement] = []
    for dispute in (dispute for finding in findings for dispute in finding.disputes):
        if not any(set(dispute.quotes) <= set(known.quotes) for known in disputes):
            disputes.append(dispute)
    missing = dict.fromkeys(part for finding in findings for part in finding.missing)
    return Finding(tuple(statements.values()), tuple(disputes), tuple(missing))


def with_disputes(query: Query, found: Finding, read: Sequence[str]) -> Finding:
    """Adds those that its pages show, and those that rules find on the pages that were `read`."""
    cited = found.quotes
    disputes = (*_shown_on_pages(query.snapshot, cited), *_clashes(query, cited, read))
    return merged([found, Finding(disputes=disputes)])


def _shown_on_pages(snapshot: Snapshot, cited: Sequence[Quote]) -> Iterator[Statement]:
    for page in dict.fromkeys(quote.page for quote in cited if quote.page):
        for group in snapshot.value(claims_of, page).disputes:
            sides = [
                Quote(snapshot, snapshot.source_path(claim.source), passage, page)
                for claim in group
                for passage in claim.block.passages[:1]
            ]
            if len(sides) > 1 and any(side in cited for side in sides):
                yield _dispute({side: side.text for side in sides})


def _clashes(query: Query, cited: Sequence[Quote], read: Sequence[str]) -> Iterator[Statement]:
    on_the_point = [
        (quote, clause, shape_of(clause))
        for quote in cited
        for clause in _clauses(quote)
        if query.terms.share_in(clause) >= _ON_THE_POINT
    ]
    quotes = (quote for page in read for quote in quotes_on(query.snapshot, page) if on_the_point)
    rivals = [(quote, clause, shape_of(clause)) for quote in quotes for clause in _clauses(quote)]
    for (quote, clause, ours), (rival, other, theirs) in product(on_the_point, rivals):
        if clash(ours, theirs) and _speaks_of_the_same(quote, rival) and _is_open(quote, rival):
            yield _dispute({quote: clause, rival: other})


def _is_open(quote: Quote, rival: Quote) -> bool:
    """Not if the rival no longer holds, or a person has let both stand."""
    settled = rival.snapshot.value(claims_of, rival.page).settled
    return rival.status != "superseded" and not {quote.text, rival.text} <= set(settled)


def _speaks_of_the_same(quote: Quote, rival: Quote) -> bool:
    if rival.source == quote.source:
        return False
    if quote.page in ("", rival.page):
        return True
    return not are_counterparts(*(q.snapshot.value(wording_of, q.page) for q in (quote, rival)))


def _clauses(quote: Quote) -> list[str]:
    """Only a sentence's first: a later one may depend on a condition before it."""
    sentences = [] if quote.passage.is_code else split_sentences(quote.text)
    found = (part for text in sentences for part in (_CLAUSE_END.split(text)[0], text))
    return [clause for clause in dict.fromkeys(found) if stands_by_itself(clause)]


def _dispute(sides: dict[Quote, str]) -> Statement:
    against = phrase(" against ", detect_language(" ".join(sides.values())))
    return Statement(against.join(f"“{shorten(s, _SHOWN)}”" for s in sides.values()), tuple(sides))
