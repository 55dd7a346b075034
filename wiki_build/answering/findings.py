"""What is found for a question: statements with their quotes, disputes, and what was settled."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from wiki_build.answering.freshness import successors
from wiki_build.answering.query import Query
from wiki_build.answering.quotes import Quote, quotes_on
from wiki_build.answering.snapshot import Snapshot
from wiki_build.distill.names import are_counterparts
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.ingest.paths import is_decision
from wiki_build.pages.claims import Claim
from wiki_build.pipeline.notes import decisions
from wiki_build.pipeline.rules.composing import claims_of, wording_of
from wiki_build.text.contradictions import clash, shape_of, stands_by_itself
from wiki_build.text.language import Language, detect_language, shorten
from wiki_build.text.phrases import EARLIER, FILED_INFERENCE, openings_of, phrase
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


# Answers that the wiki has settled before: decisions, and filed answers.

_ASKS_WHY = re.compile(
    r"\b(?:why|reasons?|reject\w*|alternatives?|options?)\b|为什么|为何|原因|理由|否决|放弃|方案",
    re.I,
)
_MOST_GROUNDS = 4
_GROUNDS = openings_of(decisions.REASONS, decisions.REJECTED)
_EXACT_WORDS = openings_of(decisions.EXACT_WORDS)
# The lines that only point to other pages.
_POINTERS = openings_of(decisions.CONCERNS, decisions.SUPERSEDES)
# The share of the question that the filed one must have.
_SAME_QUESTION = 0.8


def with_decisions(query: Query, found: Finding, *, is_quoted: bool) -> Finding:
    """An answer that touches a decision gives the one in force first, and mentions the old one.

    `is_quoted` says that each statement is just its passage.
    """
    if not any(is_decision(quote.source) for quote in found.quotes):
        return found
    snapshot, language = query.snapshot, detect_language(query.text)
    pages, replaced = snapshot.derived(_decision_pages), snapshot.whole.derived(successors)
    old = sorted(pages.keys() & replaced.keys())
    cited = [quote.source for quote in found.quotes if quote.source in pages]
    earlier = [s for s in found.statements if all(quote.source in old for quote in s.quotes)]
    statements = [s for s in found.statements if s not in earlier]
    wants_why = bool(_ASKS_WHY.search(query.text))
    in_force = dict.fromkeys(_in_force(replaced, path) for path in cited)
    for current in reversed([path for path in in_force if path in pages]):
        reversed_by_it = [path for path in old if replaced[path] == current]
        if is_quoted or current not in cited:
            own = [s for s in statements if is_quoted and s.quotes[0].source == current]
            # After a reversal it leads, whatever else was found.
            at = statements.index(own[0]) if own and not reversed_by_it else 0
            statements = [s for s in statements if s not in own]
            statements[at:at] = _told(snapshot, current, own, wants_why)
        for path in (path for path in reversed_by_it if is_quoted or path not in cited):
            own = [s for s in earlier if s.quotes[0].source == path]
            earlier = [s for s in earlier if s not in own]
            if told := _told(snapshot, path, own, wants_why=False):
                text = (" " if language == "en" else "").join(each.text for each in told)
                earlier.append(Statement(text, tuple(each.quotes[0] for each in told)))
    marked = (Statement(phrase(EARLIER, language, words=s.text), s.quotes) for s in earlier)
    disputes = (d for d in found.disputes if not any(quote.source in old for quote in d.quotes))
    return Finding((*statements, *marked), tuple(disputes), found.missing)


def _decision_pages(snapshot: Snapshot) -> dict[str, str]:
    """By the path of each note."""
    notes = {note: path for path, note in snapshot.whole.source_ids.items() if is_decision(path)}
    firsts = (record for record in snapshot.pages.values() if record.sources and not record.number)
    return {notes[record.source]: record.id for record in firsts if record.source in notes}


def _in_force(replaced: dict[str, str], path: str) -> str:
    """Empty if the line of successors breaks off, or runs in a circle."""
    for _ in replaced:
        path = replaced.get(path, path)
    return "" if path in replaced else path


def _told(
    snapshot: Snapshot, path: str, cited: list[Statement], wants_why: bool
) -> list[Statement]:
    """What was decided, and then what was cited or asked for, in the note's order."""
    passages = list(_passages(snapshot, path))
    wanted = {statement.quotes[0]: statement for statement in cited}
    # The sections above them say the same, sorted.
    is_exact = any(quote in wanted for quote, under in passages if under in _EXACT_WORDS)
    grounds = [quote for quote, under in passages if under in _GROUNDS][:_MOST_GROUNDS]
    chosen = {*(quote for quote, _ in passages[:1]), *wanted, *(grounds * (wants_why or is_exact))}
    return [
        wanted.get(quote) or Statement(quote.text, (quote,))
        for quote, under in passages
        if quote in chosen and under not in _EXACT_WORDS
    ]


def _passages(snapshot: Snapshot, path: str) -> Iterator[tuple[Quote, str]]:
    """Each with its heading."""
    page = snapshot.derived(_decision_pages)[path]
    for claim, passage in snapshot.value(claims_of, page).passages:
        is_pointer = len(claim.block.parts) > 1 and (
            passage.text.startswith(_POINTERS) or decisions.is_notice(passage.text)
        )
        is_own = snapshot.source_path(claim.source) == path
        if is_own and claim.block.kind != "heading" and not is_pointer:
            yield Quote(snapshot, path, passage, page), claim.under


def with_filed_inferences(query: Query, found: Finding) -> Finding:
    """What was worked out before is said again, with its label, while its premises stand."""
    snapshot, terms, statements = query.snapshot, query.terms, []
    for page in dict.fromkeys(quote.page for quote in found.quotes if quote.page):
        inferences = (c for c in snapshot.value(claims_of, page).claims if c.filed == "inference")
        for claim in inferences:
            is_asked = terms.own_share(terms.held_by(claim.under)) >= _SAME_QUESTION
            premises = [next(_quotes_of(snapshot, page, place), None) for place in claim.context]
            if is_asked and all(premises) and "```" not in (words := claim.block.own_words):
                text = phrase(FILED_INFERENCE, detect_language(query.text), words=plain_text(words))
                statements.append(Statement(text, tuple(filter(None, premises))))
    return merged([found, Finding(tuple(statements))])


def _quotes_of(snapshot: Snapshot, page: str, premise: Claim) -> Iterator[Quote]:
    path, block = snapshot.source_path(premise.source), premise.block
    for quote in quotes_on(snapshot, page):
        is_there = block.first <= quote.passage.first <= quote.passage.last <= block.last
        is_in_it = not premise.quoted or quote.text in premise.quoted
        if quote.source == path and is_there and is_in_it:
            yield quote
