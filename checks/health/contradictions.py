"""Statements that cannot both hold: those that the writer set against each other, and twins."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from checks.health.duplicates import is_echo
from checks.health.findings import Finding, Place
from wiki_build.answering.snapshot import Published
from wiki_build.distill.names import are_counterparts
from wiki_build.pages.claims import Claim
from wiki_build.pipeline.rules.composing import claims_of, wording_of
from wiki_build.text.contradictions import Shape, clash, shape_of, stands_by_itself
from wiki_build.text.language import one_line, shorten
from wiki_build.text.sentences import split_sentences

_FIX = "Correct the one that is wrong, then run `wiki build`."
# With more versions than this, a sentence is a form that is filled in again and again.
_MOST_VERSIONS = 3
_QUOTE_SIZE = 200


class _Sentence(NamedTuple):
    page: str
    text: str
    shape: Shape


def disputes(published: Published) -> Iterator[Finding]:
    for page, record in published.pages.items():
        for group in published.value(claims_of, page).disputes:
            first, *others = (_place(published, page, c, c.block.first) for c in group)
            reason = "the sources disagree: " + _quoted(*(claim.block.text for claim in group))
            shown_at = Place.in_page(record.path)
            yield Finding.at(first, "contradiction", reason, _FIX, *others, shown_at)


def clashing_sentences(published: Published) -> Iterator[Finding]:
    """Without those that a page already shows as a dispute."""
    disputed = {
        (page, sentence)
        for page in published.pages
        for group in published.value(claims_of, page).disputes
        for claim in group
        for sentence in split_sentences(claim.block.text)
    }
    for sentences in _twins(published):
        for one, other in combinations(sentences, 2):
            is_known = {(one.page, one.text), (other.page, other.text)} <= disputed
            if not is_known and (finding := _clash(published, one, other)):
                yield finding
                break


def _twins(published: Published) -> Iterator[list[_Sentence]]:
    """Groups of sentences that are the same but for their figures and negations."""
    by_frame: dict[str, list[_Sentence]] = defaultdict(list)
    for page in sorted(published.pages, key=lambda page: published.pages[page].path):
        if is_echo(published, published.pages[page]):
            continue
        claims = published.value(claims_of, page)
        prose = published.value(wording_of, page).texts("prose")
        for passage in (each for each in prose if each not in (*claims.past, *claims.settled)):
            for text in filter(stands_by_itself, split_sentences(passage)):
                shape = shape_of(text)
                by_frame[shape.frame].append(_Sentence(page, text, shape))
    for sentences in by_frame.values():
        if 1 < len({sentence.shape for sentence in sentences}) <= _MOST_VERSIONS:
            yield sentences


def _clash(published: Published, one: _Sentence, other: _Sentence) -> Finding | None:
    if not (what := clash(one.shape, other.shape)):
        return None
    if are_counterparts(*(published.value(wording_of, s.page) for s in (one, other))):
        return None
    first, second = _place_of(published, one), _place_of(published, other)
    if one.page == other.page and first.file == second.file:
        return None
    reason = f"two statements differ only in {what}: {_quoted(one.text, other.text)}"
    return Finding.at(first, "contradiction", reason, _FIX, second)


def _place_of(published: Published, sentence: _Sentence) -> Place:
    for claim, passage in published.value(claims_of, sentence.page).passages:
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
