"""What was worked out before is said again, for as long as its premises stand."""

from collections.abc import Iterator

from wiki_build.answering.quotes import Quote, quotes_on
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.terms import QuestionTerms
from wiki_build.build.rules.composing import claims_of
from wiki_build.documents.passages import plain_text
from wiki_build.pages.claims import Claim
from wiki_build.text.language import detect_language
from wiki_build.text.phrases import FILED_INFERENCE, phrase
from wiki_build.walking.findings import Finding, Statement

# The share of the question that the filed one must have.
_SAME_QUESTION = 0.8


def filed_inferences(
    snapshot: Snapshot, question: str, terms: QuestionTerms, found: Finding
) -> Finding:
    """Only beside an answer that the sources gave. Each keeps its label, and cites its premises."""
    statements = []
    for page in dict.fromkeys(quote.page for quote in found.quotes if quote.page):
        for claim in snapshot.value(claims_of, page).claims:
            if (
                claim.filed != "inference"
                or terms.own_share(terms.held_by(claim.under)) < _SAME_QUESTION
            ):
                continue
            premises = [next(_quotes_of(snapshot, page, place), None) for place in claim.context]
            if all(premises) and "```" not in (words := claim.block.own_words):
                text = phrase(FILED_INFERENCE, detect_language(question), words=plain_text(words))
                statements.append(Statement(text, tuple(filter(None, premises))))
    return Finding(tuple(statements))


def _quotes_of(snapshot: Snapshot, page: str, premise: Claim) -> Iterator[Quote]:
    path, block = snapshot.source_path(premise.source), premise.block
    for quote in quotes_on(snapshot, page):
        is_there = block.first <= quote.passage.first <= quote.passage.last <= block.last
        is_in_it = not premise.quoted or quote.passage.text in premise.quoted
        if quote.source == path and is_there and is_in_it:
            yield quote
