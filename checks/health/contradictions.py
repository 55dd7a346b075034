"""Statements that cannot both hold: those that the writer set against each other, and twins."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import combinations
from typing import NamedTuple

from checks.health.counterparts import are_counterparts
from checks.health.findings import Finding, Place
from wiki_build.answering.published import Published
from wiki_build.build.targets import CLAIMS, WORDING
from wiki_build.pages.claims import Claim
from wiki_build.text.language import one_line, shorten, size
from wiki_build.text.numbers import numbers_in
from wiki_build.text.sentences import split_sentences

_FIX = "Correct the one that is wrong, then run `wiki build`."
# A shorter sentence leaves its subject to those around it.
_SHORTEST = 24
# With more versions than this, a sentence is a form that is filled in again and again.
_MOST_VERSIONS = 3
_QUOTE_SIZE = 200
_SPELT = (
    "two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|fifteen|twenty|thirty|forty|fifty"
    "|sixty|seventy|eighty|ninety"
)
_HAN_DIGITS = "一二两三四五六七八九十百千万"
# "One" and 一 are more often articles than figures, and 第 makes a number a name.
_FIGURE = re.compile(
    rf"(?<![\w.#第-])(?<!第 )\d+(?:[.,:]\d+)*(?![\d-])|\b(?:{_SPELT})\b"
    rf"|(?<![第{_HAN_DIGITS}])(?!一[^{_HAN_DIGITS}])[{_HAN_DIGITS}]+",
    re.ASCII,
)
# A number after a capitalised word names something, as in "Pump 3" and "Listing 10".
_LABEL = re.compile(r"\b([A-Z][A-Za-z]*) (?=\d)")
_NEGATION = re.compile(r"\b(?:not|never|no)\b|n't\b|[不没未]")
_IRREGULAR = {"’": "'", "cannot": "can not", "can't": "can not", "won't": "will not"}
# What a negation brings with it or takes away: "burns" becomes "does not burn".
_IDLE = re.compile(r"\b(?:do|does|did|always|an?)\b|e?s\b|e\b|[^\w#+<>=%$€£¥°-]")
_LEANS_ON_CONTEXT = re.compile(
    r"(it|its|they|their|this|that|these|those|he|she|here|now|then|otherwise)\b"
    r"|[它他她这那该此其]|否则",
    re.IGNORECASE,
)


class _Sentence(NamedTuple):
    page: str
    text: str
    figures: tuple[str, ...]
    is_negated: bool


def disputes(published: Published) -> Iterator[Finding]:
    for page, record in published.pages.items():
        for group in _disputed_groups(published, page):
            first, *others = (_place(published, page, c, c.block.first) for c in group)
            reason = "the sources disagree: " + _quoted(*(claim.block.text for claim in group))
            shown_at = Place.in_page(record.path)
            yield Finding.at(first, "contradiction", reason, _FIX, *others, shown_at)


def clashing_sentences(published: Published) -> Iterator[Finding]:
    """Without those that a page already shows as a dispute."""
    disputed = {
        (page, sentence)
        for page in published.pages
        for group in _disputed_groups(published, page)
        for claim in group
        for sentence in split_sentences(claim.block.text)
    }
    for sentences in _twins(published):
        for one, other in combinations(sentences, 2):
            is_known = {(one.page, one.text), (other.page, other.text)} <= disputed
            if not is_known and (finding := _clash(published, one, other)):
                yield finding
                break


def _disputed_groups(published: Published, page: str) -> list[list[Claim]]:
    groups: list[list[Claim]] = []
    is_distilled = published.pages[page].is_distilled
    for claim in published.value(CLAIMS, page).claims if is_distilled else ():
        if claim.layout == "dispute":
            groups.append([claim])
        elif claim.layout == "disputed" and groups:
            groups[-1].append(claim)
    return groups


def _twins(published: Published) -> Iterator[list[_Sentence]]:
    """Groups of sentences that are the same but for their figures and negations."""
    by_frame: dict[str, list[_Sentence]] = defaultdict(list)
    for page in sorted(published.pages, key=lambda page: published.pages[page].path):
        for passage in published.value(WORDING, page).texts("prose"):
            for text in split_sentences(passage):
                is_statement = not text.endswith((":", "：", "?", "？"))
                if is_statement and size(text) >= _SHORTEST and not _LEANS_ON_CONTEXT.match(text):
                    frame, figures, is_negated = _taken_apart(text)
                    by_frame[frame].append(_Sentence(page, text, figures, is_negated))
    for sentences in by_frame.values():
        if 1 < len({(s.figures, s.is_negated) for s in sentences}) <= _MOST_VERSIONS:
            yield sentences


def _taken_apart(sentence: str) -> tuple[str, tuple[str, ...], bool]:
    text = _LABEL.sub(r"\1_", sentence).lower()
    for written, plain in _IRREGULAR.items():
        text = text.replace(written, plain)
    figures = tuple(_FIGURE.findall(text))
    text, negations = _NEGATION.subn("", _FIGURE.sub("#", text) if figures else text)
    return _IDLE.sub("", text), figures, negations % 2 == 1


def _clash(published: Published, one: _Sentence, other: _Sentence) -> Finding | None:
    figures = sum(_value(a) != _value(b) for a, b in zip(one.figures, other.figures, strict=False))
    # Two changes describe another case: "at 5 m it is 3 bar", "at 9 m it is 4 bar".
    if figures + (one.is_negated != other.is_negated) != 1:
        return None
    if are_counterparts(*(published.value(WORDING, s.page) for s in (one, other))):
        return None
    first, second = _place_of(published, one), _place_of(published, other)
    if one.page == other.page and first.file == second.file:
        return None
    what = "a figure" if figures else "a negation"
    reason = f"two statements differ only in {what}: {_quoted(one.text, other.text)}"
    return Finding.at(first, "contradiction", reason, _FIX, second)


def _value(figure: str) -> tuple[Decimal, ...]:
    """Equal for "9" and "nine"."""
    return tuple(max(numbers_in(part), default=Decimal()) for part in figure.split(":"))


def _place_of(published: Published, sentence: _Sentence) -> Place:
    for claim, passage in published.value(CLAIMS, sentence.page).passages:
        if sentence.text in passage.text:
            return _place(published, sentence.page, claim, passage.first)
    return Place.in_page(published.pages[sentence.page].path)


def _place(published: Published, page: str, claim: Claim, line: int) -> Place:
    record = published.pages[page]
    if claim.source in record.sources:
        return Place.in_source(published.source_path(claim.source), line)
    # A person typed it. An edit's lines are those of its note, and not of the page.
    return Place.in_page(record.path, line if record.origin == "person" else None)


def _quoted(*statements: str) -> str:
    return " against ".join(f"“{shorten(one_line(text), _QUOTE_SIZE)}”" for text in statements)
