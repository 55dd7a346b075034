"""Finding numbered headings in a text that has lost its line breaks, as pasted text often has."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from wiki_build.documents.draft import Span
from wiki_build.documents.numbering import NUMBER, Number
from wiki_build.text.language import has_unspaced_script, shorten, size
from wiki_build.text.words import commonness, is_content_word, tagged_words

_LEAST_HEADINGS = 3
# On average. Items that lie closer together are a list.
_LEAST_SECTION = 300
_SHORTEST, _USUAL, _LONGEST = 6, 55, 110
_STOP = re.compile(r"[.!?:](?=\s)|[。！？]")
_AFTER_STOP = re.compile(r"(?:\A|[.!?。！？][\"'”’）)]?)\s*\Z")
# Words that open a sentence far more often than they go on with a heading.
_OPENER = re.compile(
    "如果|为了|由于|因为|虽然|随着|通过|对于|关于|除了|首先|最后|现在|目前|通常|有时|其实|假设|默认"
    "|很多|许多|有些|有一|大多数|我们|你|我(?!的)|这[个些种是里]|当(?![作成做前中])|用?一[个条种般旦]"
)
# As jieba tags them: nouns and their like, and what binds to the next word or to the last.
_NOUN = re.compile(r"n|vn|an|eng|l|i|$")
_OPEN_END = re.compile(r"[cpudm]")
_OPEN_START = re.compile(r"[ucyqf]")
# As common as "the" and "of", in which no heading ends.
_BINDING = 6.7
_CERTAIN = 3


class RunIn(NamedTuple):
    span: Span
    number: Number
    # Or else its end is a guess, and its words also stay in the text below it.
    is_certain: bool


def run_in_headings(text: str, line: Span) -> Iterator[RunIn]:
    marks = _outline(text, line)
    if len(marks) < _LEAST_HEADINGS:
        return
    if size(text[marks[0].start() : marks[-1].start()]) < (len(marks) - 1) * _LEAST_SECTION:
        return
    ends = [*(mark.start() for mark in marks[1:]), line[1]]
    for mark, end in zip(marks, ends, strict=True):
        length, is_certain = _heading_length(text[mark.end() : min(end, mark.end() + 400)])
        yield RunIn((mark.start(), mark.end() + length), Number.of(mark), is_certain)


def _outline(text: str, line: Span) -> list[re.Match[str]]:
    """The longest run of numbers that count up from 1, each after a sentence or a heading."""
    runs: dict[int, list[re.Match[str]]] = {}
    for mark in NUMBER.finditer(text, *line):
        number, at = Number.of(mark), mark.start()
        run = runs.setdefault(number.style, [])
        is_next = number.follows(Number.of(run[-1])) if run else set(number.parts) == {1}
        is_subheading = bool(run) and number.parts[:-1] == Number.of(run[-1]).parts
        if is_next and (
            _AFTER_STOP.search(text[max(line[0], at - 8) : at])
            or (is_subheading and size(text[run[-1].end() : at]) <= _LONGEST)
        ):
            run.append(mark)
    return max(runs.values(), key=len, default=[])


def _heading_length(opening: str) -> tuple[int, bool]:
    """Of the heading with which a section opens, and whether that is certain."""
    stop = _STOP.search(opening)
    if not stop and size(opening) <= _LONGEST:
        return len(opening.rstrip()), True
    sentence = opening[: stop.start() if stop else None]
    signs = _chinese_signs if has_unspaced_script(sentence) else _english_signs
    ends = [
        (weight - abs(length - _USUAL) / _USUAL - length / _LONGEST, weight, at)
        for at, weight in signs(sentence)
        if _SHORTEST <= (length := size(sentence[:at])) <= _LONGEST
    ]
    _, weight, end = max(ends, default=(0, 0, len(shorten(sentence, _USUAL).rstrip("…"))))
    return len(sentence[:end].rstrip()), weight >= _CERTAIN


def _chinese_signs(sentence: str) -> Iterator[tuple[int, float]]:
    """Offsets at which the text may begin, each with how much speaks for that."""
    for (before, tag, _), (word, next_tag, at) in pairwise(tagged_words(sentence)):
        is_opener = _OPENER.match(sentence, at) is not None
        is_closed = sentence[at - 1] in "”）」》"
        if not is_closed and (_OPEN_END.match(tag) or sentence[at - 1] in "“（「《，、："):
            continue
        if _OPEN_START.match(next_tag) and not is_opener:
            continue
        weight = 1.0 if is_closed or _NOUN.match(tag) else 0.0
        weight += 2 * (is_opener and not _OPENER.fullmatch(before))
        # Where Latin words have spaces round them, a missing one marks a seam.
        is_seam = word.isascii() and sentence.startswith(" ", at + len(word))
        weight += 1.5 * (is_seam and sentence[at - 1] != " ")
        # The text often begins by naming the heading's subject again.
        weight += 0.5 * (len(word) > 1 and is_content_word(word) and word in sentence[:at])
        yield at, weight


def _english_signs(sentence: str) -> Iterator[tuple[int, float]]:
    """The text begins with a capital, which the next word mostly lacks."""
    for found in re.finditer(r"(\w+?)( ?)(?=([A-Z][a-z]*|I),? ([A-Za-z]))", sentence):
        before, space, word, following = found.groups()
        if before.islower() and commonness(before) >= _BINDING:
            continue
        weight = following.islower() + 2 * (not is_content_word(word)) + (not space)
        yield found.end(), weight
