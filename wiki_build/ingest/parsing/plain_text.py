"""Reading plain text. Nothing in it is markup, so whatever looks like markup is escaped."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from wiki_build.ingest.parsing.draft import Draft, Span, merged, substituted
from wiki_build.ingest.parsing.model import Block, BlockKind, Document, Remark
from wiki_build.ingest.parsing.passages import BLOCK_SIZE, Leaf, passages_of, split_paragraph
from wiki_build.text.language import has_unspaced_script, shorten, size
from wiki_build.text.markup import backticks_around
from wiki_build.text.numbers import han_value
from wiki_build.text.words import commonness, is_content_word, tagged_words

_LINE = re.compile(r"\S(?:.*\S)?")
# Brackets count in pairs, and Chinese only where a path or a value begins with it.
_URL = re.compile(
    r"https?://(?:[A-Za-z0-9_\-./?=&%#~+:@*,;!$]|\([^\s()<>]*\)|(?<=[/=])[^\W\x00-\x7f]+)+"
    r"(?<![.,;:!?*])"
)
_COLUMNS = re.compile(r"\S(?: {3,}|\t)\S|^[+|].*[+|]$")
_BULLET = re.compile(r"(?:[-*+]|\d{1,3}[.)])[ \t]+(?=\w)")
_REQUIREMENT = re.compile(
    r"(?:--?[a-z][\w-]*[ =]\S+|[\w.-]+(?:\[[\w,-]+\])?(?:,?[<>=~!]=?\d[\w.*+]*)*)(?: *[;#].*| \\)?",
    re.ASCII,
)
_BLOCK_MARK = re.compile(r"[#>|~:=+-]")
# Text is wrapped at less than this, so a longer line is a paragraph of its own.
_WRAP_SIZE = 140


def read_plain_text(text: str, breaks: Sequence[int] = ()) -> Document:
    if _lists_packages(text):
        return Document(left_out=(Remark(1, "a list of packages to install"),))
    draft = Draft(text, breaks)
    blocks: list[Block] = []
    position = 0
    for heading in find_headings(text, list(_lines(text, (0, len(text))))):
        blocks += _text_blocks(draft, (position, heading.span[0]))
        # A draft of its own, since these words may stand in the text below too.
        own = Draft(text[slice(*heading.span)], first_line=draft.line_at(heading.span[0]))
        _escape_inline(own, whole := (0, len(own.text)))
        block = _block(own, "heading" if heading.level else "caption", whole)
        blocks.append(replace(block, level=heading.level))
        position = heading.resumes
    return Document((*blocks, *_text_blocks(draft, (position, len(text)))))


def _lists_packages(text: str) -> bool:
    """As pip's requirement files do."""
    lines = (line[0] for line in _LINE.finditer(text) if not line[0].startswith("#"))
    has_version = re.search(r"\w(?:==|>=|~=)\d", text[:10_000]) is not None
    return has_version and all(map(_REQUIREMENT.fullmatch, lines))


def _lines(text: str, span: Span) -> Iterator[Span]:
    """Those that are not empty, without their indentation."""
    return (match.span() for match in _LINE.finditer(text, *span))


def _text_blocks(draft: Draft, span: Span) -> Iterator[Block]:
    text = draft.text
    for lines in _paragraphs(text, span):
        if _is_laid_out(draft, lines):
            yield _preformatted(draft, lines)
            continue
        for line in lines:
            bullet = _BULLET.match(text, *line)
            if not bullet and _BLOCK_MARK.match(text, *line):
                draft.replace(line[0], line[0] + 1, "\\" + text[line[0]])
                _escape_inline(draft, (line[0] + 1, line[1]))
            else:
                _escape_inline(draft, (bullet.end() if bullet else line[0], line[1]))
        for piece in split_paragraph(draft, (lines[0][0], lines[-1][1])):
            yield _block(draft, "paragraph", piece)


def _paragraphs(text: str, span: Span) -> Iterator[list[Span]]:
    lines: list[Span] = []
    for line in _lines(text, span):
        if lines and _is_break(text, lines[-1], line):
            yield lines
            lines = []
        lines.append(line)
    if lines:
        yield lines


def _is_break(text: str, above: Span, below: Span) -> bool:
    if text.count("\n", above[1], below[0]) > 1:
        return True
    previous = text[slice(*above)]
    above_is_row, below_is_row = (
        text[start] == "|" == text[end - 1] for start, end in (above, below)
    )
    if above_is_row != below_is_row:
        # A table's edge, unless it is drawn.
        return not re.match(r"[+=-]{2}", previous) and not text.startswith(("+-", "+="), below[0])
    return size(previous) > _WRAP_SIZE and ENDS_SENTENCE.search(previous[-4:]) is not None


def _is_laid_out(draft: Draft, lines: list[Span]) -> bool:
    """Whether its spaces matter, as in a table, a command or a traceback."""
    if not lines or lines[-1][1] - lines[0][0] > BLOCK_SIZE:
        return False
    texts = [draft.text[start:end] for start, end in lines]
    if sum(bool(_COLUMNS.search(text)) for text in texts) > 1:
        return True
    # Prose may indent its first line, and a list hangs.
    is_indented = any(draft.text.endswith(("  ", "\t"), 0, start) for start, _ in lines[1:])
    return is_indented and not any(_BULLET.match(text) for text in texts)


def _preformatted(draft: Draft, lines: list[Span]) -> Block:
    span = draft.text.rfind("\n", 0, lines[0][0]) + 1, lines[-1][1]
    text = draft.text[span[0] : span[1]]
    fence = backticks_around(text, 3)
    for line in lines:
        _escape_inline(draft, line)
    # Unlike code, it is worth embedding, so its passages are those of prose.
    passages = passages_of(draft, [Leaf(line) for line in lines], [])
    return Block("code", *draft.lines_of(span), (f"{fence}text\n{text}\n{fence}",), passages)


def _escape_inline(draft: Draft, span: Span) -> None:
    position = span[0]
    for url in _URL.finditer(draft.text, *span):
        draft.escape(position, url.start())
        draft.replace(*url.span(), f"<{url[0]}>")
        position = url.end()
    draft.escape(position, span[1])


def _block(draft: Draft, kind: BlockKind, span: Span) -> Block:
    # The author's line breaks are kept: in a log or an address they carry meaning.
    parts = substituted(draft.parts(span), r"[^\S\n]*\n\s*", "  \n")
    if _BLOCK_MARK.match(str(parts[0])) and not _BULLET.match(str(parts[0])):
        parts = merged(("\\", *parts))
    return Block(kind, *draft.lines_of(span), parts, passages_of(draft, [Leaf(span)], []))


# Telling the headings of a plain text from its other short lines.


_CHINESE = "[一二三四五六七八九十]{1,3}"
# Each captures the number. Only the first may have several parts.
_STYLES = (
    r"(\d{1,2}(?:\.\d{1,2})+)\.?[ \t\u3000]+|(\d{1,2})(?:[.)][ \t]+|[、．][ \t]*)",
    rf"({_CHINESE})[、．.][ \t]*",
    rf"[（(]({_CHINESE})[）)][ \t]*",
    *(rf"第({_CHINESE}|\d{{1,3}}){unit}[ \t\u3000：:、]*" for unit in ("章", "节", "部分")),
    *(rf"(?i:{word}) (\d{{1,3}})\b[.:]?[ \t]*" for word in ("chapter", "part", "section", "step")),
    r"([A-H])\.[ \t]+",
)
NUMBER = re.compile("|".join(_STYLES))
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
    # The same for all headings of one level.
    style: Hashable
    # Where the text goes on: after an underline, or at the heading itself if its end is a guess.
    resumes: int
    level: int = 0


# The numbers that people put before headings: "2.1", "三、", "Chapter 4".


class Number(NamedTuple):
    # Numbers of one style belong to one outline.
    style: int
    parts: tuple[int, ...]

    @classmethod
    def of(cls, match: re.Match[str]) -> "Number":
        group = match.lastindex or 0
        return cls(max(2, group), tuple(map(_value, match[group].split("."))))

    @property
    def rank(self) -> tuple[int, int]:
        """The same for all headings of one level."""
        return self.style, len(self.parts)

    def follows(self, before: "Number") -> bool:
        """As 2.1 does 2 and 1.4, and as 3 does 2.4."""
        parts = self.parts
        while self.style == before.style and parts:
            *above, last = parts
            if before.parts[: len(parts)] == (*above, last - 1) or before.parts == parts:
                return self.parts != before.parts[: len(self.parts)]
            if last != 1:
                break
            parts = parts[:-1]
        return False


def _value(number: str) -> int:
    if number.isdecimal():
        return int(number)
    return ord(number) - ord("A") + 1 if number.isascii() else han_value(number)


# Finding numbered headings in a text that has lost its line breaks, as pasted text often has.


def _run_in_headings(text: str, line: Span) -> Iterator[Heading]:
    marks = _outline(text, line)
    if len(marks) < _LEAST_HEADINGS:
        return
    if size(text[marks[0].start() : marks[-1].start()]) < (len(marks) - 1) * _LEAST_SECTION:
        return
    ends = [*(mark.start() for mark in marks[1:]), line[1]]
    for mark, end in zip(marks, ends, strict=True):
        length, is_certain = _heading_length(text[mark.end() : min(end, mark.end() + 400)])
        start, stop = mark.start(), mark.end() + length
        yield Heading((start, stop), Number.of(mark).rank, stop if is_certain else start)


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


# Headings on lines of their own.


def find_headings(text: str, lines: Sequence[Span]) -> list[Heading]:
    found = sorted(_Lines(text, lines).candidates())
    if [each.style for each in found[:2]] == [_TITLE] * 2 and found[1].span == lines[1]:
        # The name of a site or a feed, above its first article. It has no level.
        return [Heading(lines[0], _TITLE, lines[0][1]), *_with_levels(found[1:])]
    return _with_levels(found)


def _with_levels(found: Sequence[Heading]) -> list[Heading]:
    """A style of heading lies below those that were met before it."""
    counts = Counter(candidate.style for candidate in found)
    styles: list[Hashable] = [_TITLE]
    headings = []
    for span, style, resumes, _ in found:
        # One short line is no sign that a text has sections.
        if style != _PLAIN or counts[style] > 1:
            styles = styles[: styles.index(style) + 1] if style in styles else [*styles, style]
            headings.append(Heading(span, style, resumes, len(styles)))
    return headings


class _Lines:
    def __init__(self, text: str, spans: Sequence[Span]) -> None:
        self._text, self._spans = text, spans

    def candidates(self) -> Iterator[Heading]:
        numbered: dict[Hashable, list[list[tuple[int, Number]]]] = {}
        for row, span in enumerate(self._spans):
            if span[1] - span[0] > _GIANT:
                yield from _run_in_headings(self._text, span)
            elif span[1] - span[0] > _NUMBERED_SIZE:
                continue
            elif style := self._marked_style(row):
                is_underlined = _UNDERLINE.fullmatch(self._line(row + 1))
                yield Heading(span, style, self._spans[row + bool(is_underlined)][1])
            elif mark := NUMBER.match(self._line(row)):
                number = Number.of(mark)
                runs = numbered.setdefault(number.rank, [])
                if not (runs and number.follows(runs[-1][-1][1])):
                    runs.append([])
                runs[-1].append((row, number))
            elif self._is_plain_heading(row):
                yield Heading(span, _PLAIN, span[1])
        for rank, runs in numbered.items():
            for run in runs:
                if len(run) > 1 and all(self._is_numbered_heading(*each) for each in run):
                    yield from (Heading(self._spans[r], rank, self._spans[r][1]) for r, _ in run)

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
