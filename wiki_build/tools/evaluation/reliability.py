"""Whether an answer quotes the lines that answer, and whether it knows when it does not."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

from wiki_build.answering.results import Answer

# Nobody reads on, so quotes count up to so many characters. A first quote may be twice as long.
READABLE = 1200


class Lines(NamedTuple):
    source: str
    first: int
    last: int

    def is_among(self, gold: "Sequence[Lines]") -> bool:
        """One line in common is enough."""
        return any(
            source == self.source and first <= self.last and self.first <= last
            for source, first, last in gold
        )


@dataclass(frozen=True)
class Judged:
    answerable: bool
    found: bool
    right: bool
    first: bool


@dataclass(frozen=True)
class Reliability:
    """Shares from 0 to 1, or None where there is no question to take one of."""

    right: float | None
    first: float | None
    answered: float | None
    precision: float | None
    declined: float | None
    # Numbers of questions.
    answerable: int
    unanswerable: int
    found: int


def judge(answer: Answer, gold: Sequence[Lines]) -> Judged:
    """With no gold lines, the sources do not answer the question."""
    sizes = accumulate(len(citation.quote) for citation in answer.citations)
    hits = [
        Lines(citation.original or citation.source, *citation.lines).is_among(gold)
        for number, (citation, size) in enumerate(zip(answer.citations, sizes, strict=True))
        if size <= READABLE * (1 if number else 2)
    ]
    return Judged(bool(gold), answer.found, any(hits), any(hits[:1]))


def reliability(answers: Sequence[Judged]) -> Reliability:
    answerable = [each for each in answers if each.answerable]
    others = [each for each in answers if not each.answerable]
    found = [each for each in answers if each.found]
    return Reliability(
        right=_share([each.right for each in answerable]),
        first=_share([each.first for each in answerable]),
        answered=_share([each.right and each.found for each in answerable]),
        precision=_share([each.right for each in found]) if answerable else None,
        declined=_share([not each.found for each in others]),
        answerable=len(answerable),
        unanswerable=len(others),
        found=len(found),
    )


def _share(outcomes: Sequence[bool]) -> float | None:
    return fmean(outcomes) if outcomes else None
