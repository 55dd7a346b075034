"""Whether an answer is right: by the lines that it quotes, and by the words that it has."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

from wiki_build.answering.results import Answer
from wiki_build.text.language import UNSPACED

# Nobody reads on, so quotes count up to so many characters. A first quote may be twice as long.
READABLE = 1200
# Thai has no spaces either, and Korean joins its particles to the noun.
_BY_CHARACTER = f"{UNSPACED}\u0e00-\u0e7f\uac00-\ud7a3"
# A decimal point, and the signs of C++ and C#, are part of their word.
_WORD = re.compile(
    rf"(?=\w)[{_BY_CHARACTER}]|(?:[^\W_{_BY_CHARACTER}]|(?<=\d)\.(?=\d))+(?:\+\+|#(?![a-z\d]))?"
)
_THOUSANDS = re.compile(r"(?<!\d)\d{1,3}(?:,\d{3})+(?!\d)")
# The A that ends "vitamin A" is none.
_ARTICLE = re.compile(r"(?<![\w.])(?:a|an|the)\s+(?=\W*\w)")
_YES_OR_NO = (["yes"], ["no"])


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


def holds_answer(text: str, answers: Iterable[str]) -> bool:
    """Whatever its case, punctuation, articles and width."""
    text = _plain(text)
    whole, bare = _words(text), _words(_ARTICLE.sub(" ", text))
    for answer in map(_plain, answers):
        wanted = _words(answer)
        if not wanted:  # An operator, say.
            is_held = bool(answer) and answer in text
        elif wanted in _YES_OR_NO:  # Any long text has a "no" somewhere.
            is_held = whole[:1] == wanted
        else:
            is_held = _spells(whole, wanted) or _spells(bare, _words(_ARTICLE.sub(" ", answer)))
        if is_held:
            return True
    return False


def is_yes_or_no(answer: str) -> bool:
    return _words(_plain(answer)) in _YES_OR_NO


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().strip()
    return _THOUSANDS.sub(lambda number: number[0].replace(",", ""), text)


def _words(text: str) -> list[str]:
    return _WORD.findall(text)


def _spells(words: list[str], wanted: list[str]) -> bool:
    """Whether a run of whole words does, however it is divided: "U.S." is "US"."""
    if not wanted:
        return False
    (text, starts, ends), (sought, _, _) = _joined(words), _joined(wanted)
    return any(text.startswith(sought, at) and at + len(sought) in ends for at in starts)


def _joined(words: list[str]) -> tuple[str, list[int], set[int]]:
    text, starts, ends = "", [], set()
    for word in words:
        if text[-1:].isdigit() and word[0].isdigit():  # "1, 2" is not "12".
            text += " "
        starts.append(len(text))
        text += word
        ends.add(len(text))
    return text, starts, ends
