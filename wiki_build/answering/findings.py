"""What explorers find, and merging it into one text with numbered citations."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from wiki_build.answering.quotes import Quote
from wiki_build.answering.results import Disagreement
from wiki_build.text.contradictions import shape_of
from wiki_build.text.language import Language
from wiki_build.text.numbers import figures_in
from wiki_build.text.phrases import phrase
from wiki_build.text.words import proper_names, tagged_words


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


class Written(NamedTuple):
    text: str
    # In the order of their numbers.
    quotes: list[Quote]
    disagreements: list[Disagreement]


def merged(findings: Sequence[Finding]) -> Finding:
    """What is said twice is said once, with the citations of both."""
    statements: dict[str, Statement] = {}
    for statement in (statement for finding in findings for statement in finding.statements):
        first = statements.setdefault(key := _sameness(statement), statement)
        statements[key] = replace(first, quotes=(*dict.fromkeys(first.quotes + statement.quotes),))
    disputes: list[Statement] = []
    for dispute in (dispute for finding in findings for dispute in finding.disputes):
        if not any(set(dispute.quotes) <= set(known.quotes) for known in disputes):
            disputes.append(dispute)
    missing = dict.fromkeys(part for finding in findings for part in finding.missing)
    return Finding(tuple(statements.values()), tuple(disputes), tuple(missing))


def distinct(findings: list[Finding]) -> list[Finding]:
    """Without those that only repeat another in other words, which need no call to merge them."""
    kept: list[Finding] = []
    for finding in sorted(findings, key=lambda each: (-len(each.quotes), -len(each.disputes))):
        if not any(_repeats(finding, other) for other in kept):
            kept.append(finding)
    return sorted(kept, key=findings.index)


def _repeats(one: Finding, other: Finding) -> bool:
    ours, theirs = (" ".join(s.text for s in finding.statements) for finding in (one, other))
    return (
        set(one.quotes) <= set(other.quotes)
        and bool(one.missing) == bool(other.missing)
        and len(one.disputes) <= len(other.disputes)
        and shape_of(ours).is_negated == shape_of(theirs).is_negated
        and figures_in(ours) <= figures_in(theirs)
        and proper_names(ours, tagged_words(ours)) <= proper_names(theirs, tagged_words(theirs))
    )


def written(finding: Finding, language: Language) -> Written:
    numbers = {quote: number for number, quote in enumerate(finding.quotes, 1)}

    def cited(text: str, quotes: Iterable[Quote]) -> str:
        marks = "".join(f"[{number}]" for number in sorted({numbers[q] for q in quotes}))
        return text + ("" if text.endswith("\n") else " ") + marks

    paragraphs = [cited(statement.text, statement.quotes) for statement in finding.statements]
    for dispute in finding.disputes:
        text = phrase("The sources disagree: {words}", language, words=dispute.text)
        paragraphs.append(cited(text, dispute.quotes))
    paragraphs += [phrase("Not found: {words}", language, words=m) for m in finding.missing]
    disagreements = [
        Disagreement(dispute.text, tuple(sorted({numbers[quote] for quote in dispute.quotes})))
        for dispute in finding.disputes
    ]
    return Written("\n\n".join(paragraphs), list(numbers), disagreements)


def _sameness(statement: Statement) -> str:
    return " ".join(statement.text.casefold().split()).rstrip(".。")
