"""Telling the headings of a plain text from its other short lines."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from wiki_build.documents.draft import Span
from wiki_build.documents.numbering import NUMBER, Number
from wiki_build.documents.run_in_headings import run_in_headings
from wiki_build.text.language import size

ENDS_SENTENCE = re.compile(r"[.!?:;,。！？：；，][\"”’」）)]?$")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_DATE = re.compile(
    r"(?:\w{3,9}, )?(?:\d{1,2} \w{3,9} \d{4}|\w{3,9} \d{1,2}, \d{4}|\d{4}[-/年]\d\d?[-/月]\d\d?日?)"
    r"[\d :+T-]*(?:Z|GMT|UTC)?"
)
_NOT_A_HEADING = re.compile(r"^(?:[a-z]|[^\w“\"《【])|\t|  |[|=;{}]|://|\w: ")
_TITLE_SIZE = 90
_NUMBERED_SIZE = 130
# A line that must have lost its breaks.
_GIANT = 1500
_TITLE, _PLAIN = "title", "plain"


class Heading(NamedTuple):
    span: Span
    level: int
    # Where the text goes on: after an underline, or at the heading itself if its end is a guess.
    resumes: int


class _Candidate(NamedTuple):
    span: Span
    style: Hashable
    resumes: int


def find_headings(text: str, lines: Sequence[Span]) -> list[Heading]:
    found = sorted(_Lines(text, lines).candidates())
    if [each.style for each in found[:2]] == [_TITLE] * 2 and found[1].span == lines[1]:
        # The name of a site or a feed, above its first article. It has no level.
        return [Heading(lines[0], 0, lines[0][1]), *_with_levels(found[1:])]
    return _with_levels(found)


def _with_levels(found: Sequence[_Candidate]) -> list[Heading]:
    """A style of heading lies below those that were met before it."""
    counts = Counter(candidate.style for candidate in found)
    styles: list[Hashable] = [_TITLE]
    headings = []
    for span, style, resumes in found:
        # One short line is no sign that a text has sections.
        if style != _PLAIN or counts[style] > 1:
            styles = styles[: styles.index(style) + 1] if style in styles else [*styles, style]
            headings.append(Heading(span, len(styles), resumes))
    return headings


class _Lines:
    def __init__(self, text: str, spans: Sequence[Span]) -> None:
        self._text, self._spans = text, spans

    def candidates(self) -> Iterator[_Candidate]:
        numbered: dict[Hashable, list[list[tuple[int, Number]]]] = {}
        for row, span in enumerate(self._spans):
            if span[1] - span[0] > _GIANT:
                for each in run_in_headings(self._text, span):
                    yield _Candidate(each.span, each.number.rank, each.span[each.is_certain])
            elif span[1] - span[0] > _NUMBERED_SIZE:
                continue
            elif style := self._marked_style(row):
                is_underlined = _UNDERLINE.fullmatch(self._line(row + 1))
                yield _Candidate(span, style, self._spans[row + bool(is_underlined)][1])
            elif mark := NUMBER.match(self._line(row)):
                number = Number.of(mark)
                runs = numbered.setdefault(number.rank, [])
                if not (runs and number.follows(runs[-1][-1][1])):
                    runs.append([])
                runs[-1].append((row, number))
            elif self._is_plain_heading(row):
                yield _Candidate(span, _PLAIN, span[1])
        for rank, runs in numbered.items():
            for run in runs:
                if len(run) > 1 and all(self._is_numbered_heading(*each) for each in run):
                    yield from (_Candidate(self._spans[r], rank, self._spans[r][1]) for r, _ in run)

    def _line(self, row: int) -> str:
        return self._text[slice(*self._spans[row])] if 0 <= row < len(self._spans) else ""

    def _has_gap_before(self, row: int) -> bool:
        if not 0 < row < len(self._spans):
            return True
        return self._text.count("\n", self._spans[row - 1][1], self._spans[row][0]) > 1

    def _marked_style(self, row: int) -> str:
        """Of a line that is underlined, opens the text, or has a date below it as articles do."""
        line, below = self._line(row), self._line(row + 1)
        if not (below and self._has_gap_before(row) and re.search(r"\w", line)):
            return ""
        if size(line) > _TITLE_SIZE or ENDS_SENTENCE.search(line):
            return ""
        if not self._has_gap_before(row + 1):
            return "" if not _UNDERLINE.fullmatch(below) else below[0] if row else _TITLE
        is_dated = _DATE.fullmatch(below) and self._is_prose(row + 2)
        return _TITLE if is_dated or not (row or NUMBER.match(line)) else ""

    def _is_plain_heading(self, row: int) -> bool:
        line = self._line(row)
        if not (self._has_gap_before(row) and self._has_gap_before(row + 1)):
            return False
        is_label = size(line) <= _TITLE_SIZE and not ENDS_SENTENCE.search(line)
        if not is_label or _NOT_A_HEADING.search(line) or _DATE.fullmatch(line):
            return False
        is_introduced = self._line(row - 1).endswith((":", "："))
        has_words = re.search(r"[^\W\d]{2}", line) is not None
        return has_words and not is_introduced and (self._is_prose(row + 1) or self._opens(row + 1))

    def _opens(self, row: int) -> bool:
        """Whether a table or a list begins there."""
        line = self._line(row)
        return "\t" in line or line.startswith(("|", "•", "- ")) or bool(NUMBER.match(line))

    def _is_numbered_heading(self, row: int, number: Number) -> bool:
        """An item of a list has the next one below it, or runs on into the next line."""
        line, below = self._line(row), self._line(row + 1)
        if size(line) > _NUMBERED_SIZE or (ENDS_SENTENCE.search(line) and line[-1] not in "?？"):
            return False
        if mark := NUMBER.match(below):
            return Number.of(mark).rank != number.rank
        is_wrapped = below[:1].islower() and not self._has_gap_before(row + 1)
        return bool(below) and not is_wrapped

    def _is_prose(self, row: int) -> bool:
        """Whether a sentence ends in the paragraph that begins there."""
        for later in range(row, min(row + 12, len(self._spans))):
            if later > row and self._has_gap_before(later):
                break
            if ENDS_SENTENCE.search(self._line(later)[-4:]):
                return True
        return False
