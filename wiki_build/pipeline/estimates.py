"""Estimating the questions that cannot be written yet."""

import math
from collections.abc import Mapping
from dataclasses import astuple, dataclass

from wiki_build.distill import introductions, judge, prose
from wiki_build.distill.instructions import LINK, PROSE, REVIEW
from wiki_build.distill.judge import INSTRUCTIONS
from wiki_build.distill.reviews import (
    BATCH_SIZE,
    LARGEST_VIEW,
    PAGE_REPLY_SIZE,
    PAGE_SIZE,
    QUOTED_VIEW,
    SUMMARY_VIEW,
)
from wiki_build.links.judging import FACE_SIZE, MOST_PAIRS, PAIR_REPLY_SIZE
from wiki_build.models.prompt import SIZE_PER_TOKEN, tokens_in
from wiki_build.settings import LinkSettings
from wiki_build.store.records import Usage
from wiki_build.text.language import size

_SCHEMA_SIZE = 700
# A source gives a page for each so much text up to three, and then one for each much more.
_SIZE_PER_PAGE, _SIZE_PER_FURTHER_PAGE = 1000, 9000
# Of a source's text, the share that its claims take.
_CLAIMS_SHARE = 0.8
# Of a page's neighbours, the share that have it as theirs too.
_MUTUAL_SHARE = 0.6
_CANDIDATES, _FACES_PER_CALL = LinkSettings().limit, 32
_PAIR_SIZE = 4
# For the judge: some pairs are linked, each with two reasons; a text is read beside its
# claims, where it is restated; and a page is listed in several questions.
_REASONS_PER_PAIR, _MOST_REASONS, _REASON_SIZE = 0.8, 16, 65
_JUDGED_FACTOR, _SUMMARY_CASE_SIZE, _TIMES_LISTED = 0.6, 300, 2
# Of a source that names another's subject, the share that is composed with other sources' claims.
# The judge reads each such claim and its sentences both ways, and mostly with other cases.
_MEETING_SHARE, _PROSE_JUDGED_FACTOR = 0.15, 4
_BRIEF_SIZE, _VERDICTS_SHARE, _CITED_SHARE = 600, 0.02, 0.35


@dataclass(frozen=True)
class Outlook:
    """Questions that will follow from replies which are still missing."""

    # Pages to summarise, with the size and the characters of what the writer would read of them.
    reviewed: float = 0
    review_size: float = 0
    review_chars: float = 0
    # Pages with a new summary, whose links are chosen again.
    linked: float = 0
    # The size and the characters of the text whose claims the judge will read.
    claims_size: float = 0
    claims_chars: float = 0
    # The size of the claims that will be composed.
    prose_size: float = 0

    def __add__(self, other: "Outlook") -> "Outlook":
        return Outlook(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def usage(self, instructions: Mapping[str, str], other_pages: float) -> Usage:
        if not self.linked:
            return Usage()
        reviews = math.ceil(self.review_size / (0.9 * BATCH_SIZE))
        pages, pairs = self.linked + other_pages, self._pairs(other_pages)
        links = math.ceil(pairs / MOST_PAIRS)
        faces = min(links * min(pages, _FACES_PER_CALL), pairs + self.linked)
        fixed = faces * FACE_SIZE + pairs * _PAIR_SIZE
        calls = {REVIEW: reviews, LINK: links, PROSE: math.ceil(self.prose_size / prose.BATCH_SIZE)}
        fixed += sum(n * (len(instructions[kind]) + _SCHEMA_SIZE) for kind, n in calls.items() if n)
        density = self.review_chars / self.review_size if self.review_size else 1
        text = self.review_size + self.prose_size
        return Usage(
            sum(calls.values()),
            round(fixed + text * density - faces * FACE_SIZE * (1 - density)),
            tokens_in(fixed + text),
            tokens_in(self.reviewed * PAGE_REPLY_SIZE + pairs * PAIR_REPLY_SIZE + self.prose_size),
        )

    def judging(self, other_pages: float) -> Usage:
        """What the judge is asked when all those replies have come."""
        if not self.linked:
            return Usage()
        reasons = min(self._pairs(other_pages) * _REASONS_PER_PAIR, self.linked * _MOST_REASONS)
        faces = min(reasons, (self.linked + other_pages) * _TIMES_LISTED)
        text = reasons * _REASON_SIZE + faces * FACE_SIZE + self.linked * _SUMMARY_CASE_SIZE
        text += _PROSE_JUDGED_FACTOR * self.prose_size
        read = text + _JUDGED_FACTOR * self.claims_size
        calls = math.ceil(read / (0.9 * judge.BATCH_SIZE))
        fixed = calls * (len(INSTRUCTIONS) + _SCHEMA_SIZE + _BRIEF_SIZE)
        density = self.review_chars / self.review_size if self.review_size else 1
        return Usage(
            calls,
            round(fixed + text * density + _JUDGED_FACTOR * self.claims_chars),
            tokens_in(fixed + read),
            tokens_in(calls * judge.CHECKS_SIZE + read * _VERDICTS_SHARE),
        )

    def with_judging(self, instructions: Mapping[str, str], other_pages: float) -> Usage:
        return self.usage(instructions, other_pages) + self.judging(other_pages)

    def _pairs(self, other_pages: float) -> float:
        """Its own candidates and those whose candidate it is, but no pair twice."""
        pages = self.linked + other_pages
        own = self.linked * min(_CANDIDATES, pages - 1)
        mutual = max(_MUTUAL_SHARE, min(1.0, _CANDIDATES / max(1.0, pages - 1)))
        return own * (2 - mutual) * (1 - self.linked / pages / 2)


def judging_prose(claims: str) -> Usage:
    """What the judge is asked of the sentences that are to stand for those claims."""
    read, chars = _PROSE_JUDGED_FACTOR * size(claims), _PROSE_JUDGED_FACTOR * len(claims)
    calls = math.ceil(read / judge.BATCH_SIZE)
    return Usage(calls, chars, tokens_in(read), tokens_in(read * _VERDICTS_SHARE))


def introducing(pages: float, instructions: str) -> Usage:
    """For a first build, whose pages are not there yet."""
    if pages < introductions.LEAST_MEMBERS:
        return Usage()
    topics = math.sqrt(pages) / 2
    shown = min(pages, topics * introductions.MOST_OF_TOPIC)
    shown += min(pages, introductions.MOST_OF_WIKI)
    calls = math.ceil(shown * FACE_SIZE / introductions.BATCH_SIZE)
    chars = round(shown * FACE_SIZE + calls * (len(instructions) + _SCHEMA_SIZE))
    return Usage(calls, chars, tokens_in(chars), tokens_in((topics + 1) * introductions.REPLY_SIZE))


def judging_of(asked: Usage, instructions: str) -> Usage:
    """Beside its other cases, the judge reads the replies and the openings that they cite."""
    fixed = asked.calls * (len(instructions) + _SCHEMA_SIZE)
    cited = _CITED_SHARE * max(0, asked.prompt_chars - fixed)
    chars = round(cited + asked.reply_tokens * SIZE_PER_TOKEN)
    return Usage(min(1, asked.calls), chars, tokens_in(chars))


def after_reading(asked_size: int, whole: str, *, may_meet: bool) -> Outlook:
    """What follows from distilling so much of a source's text."""
    most = LARGEST_VIEW if asked_size == size(whole) else SUMMARY_VIEW
    each = min(most, _CLAIMS_SHARE * size(whole) / _pages_from(size(whole)))
    read = Outlook(claims_size=asked_size, claims_chars=asked_size * _density(whole))
    meeting = Outlook(prose_size=asked_size * _MEETING_SHARE * may_meet)
    return _of_pages(_pages_from(asked_size), each, whole) + read + meeting


def of_quoting(pages: float, text: str) -> Outlook:
    """What follows from showing a text on so many pages."""
    return _of_pages(pages, min(QUOTED_VIEW, size(text) / max(1, pages)), text)


def _of_pages(pages: float, size_of_each: float, text: str) -> Outlook:
    frame, shown = pages * PAGE_SIZE, pages * size_of_each
    return Outlook(pages, frame + shown, frame + shown * _density(text), pages)


def _density(text: str) -> float:
    return len(text) / (size(text) or 1)


def _pages_from(text_size: int) -> float:
    return min(3, max(1, text_size / _SIZE_PER_PAGE)) + text_size // _SIZE_PER_FURTHER_PAGE
