"""A source's text with the replacements that make it fit to publish.

Readers note replacements by offset and never change the text, so every piece keeps its lines.
What a parser must not see is omitted beforehand, and still cited as it is written.
"""

import re
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from wiki_build.ingest.parsing.model import Parts, Ref
from wiki_build.text.markup import INLINE_SPECIAL
from wiki_build.text.sentences import line_before

Span = tuple[int, int]

_MARKERS = re.compile(r"[ \t>]*(?P<bullet>[-*+][ \t]+)?")
_UNDERLINE = re.compile(r"[ \t>]*(?:-+|=+)[ \t]*$", re.MULTILINE)
_REST_OF_LINE = re.compile(r"[ \t]*(?P<end>\n|\Z)?")
QUERY = "a query"
_INDENTATION = re.compile(r"^[ \t]*(?=\S)", re.MULTILINE)
PLACEHOLDER = re.compile(r"<!-- left out: (?P<what>[a-z' ]+) -->(?:\n<!---->)*")
_start_of = attrgetter("start")


class _Replacement(NamedTuple):
    start: int
    end: int
    new: str | Ref
    # Where a reference's label stands in the text, if it does.
    label: Span | None


class Omission(NamedTuple):
    start: int
    end: int
    # What stood there. Empty for mere layout, such as indentation.
    what: str = ""
    # What the author should be told.
    warning: str = ""
    # The Markdown that is parsed in its place.
    new: str = ""


class Draft:
    """Its text, offsets and rows lack the omissions; its lines and quotes are the source's."""

    def __init__(
        self,
        source: str,
        breaks: Sequence[int] = (),
        omissions: Sequence[Omission] = (),
        *,
        written: str = "",
        first_line: int = 1,
    ) -> None:
        """Quotes are taken from `written`, if `source` has blanks in the place of some of it."""
        self._written, self._first_line = written or source, first_line
        self._omissions = list(_disjoint(source, omissions))
        self._gone = [0, *accumulate(o.end - o.start - len(o.new) for o in self._omissions)]
        # Where each would stand in the text; and those at which something was left out.
        self._places = [o.start - self._gone[n] for n, o in enumerate(self._omissions)]
        self._gaps = [at for at, o in zip(self._places, self._omissions, strict=True) if o.what]
        self.text = spliced(source, self._omissions)
        # Offsets at which a paragraph must end, in order.
        self.breaks = [self._abridged(offset) for offset in breaks]
        self._row_starts = _line_starts(self.text)
        self._line_starts = _line_starts(source) if omissions else self._row_starts
        self._replacements: list[_Replacement] = []
        # One byte a character: set where a cut would break a link or a code span.
        self._joined = bytearray(len(self.text) + 1)

    def line_at(self, offset: int) -> int:
        return self.written_line_at(self._as_written(offset)[0])

    def written_line_at(self, offset: int) -> int:
        return self._first_line + bisect_right(self._line_starts, offset) - 1

    def lines_of(self, span: Span) -> tuple[int, int]:
        last = self._as_written(max(span[0], span[1] - 1))[1] - 1
        return self.line_at(span[0]), self.written_line_at(last)

    def quote(self, span: Span) -> str:
        """With any placeholder in it, since half a sentence may say the opposite of the whole."""
        return self._written[self._as_written(span[0])[0] : self._as_written(span[1] - 1)[1]]

    def gaps_in(self, span: Span) -> list[int]:
        return self._gaps[bisect_right(self._gaps, span[0]) : bisect_left(self._gaps, span[1])]

    def span_of_rows(self, first: int, end: int) -> Span:
        """Rows count from 0 and exclude `end`, as parsers give them."""
        stop = self._row_starts[end] - 1 if end < len(self._row_starts) else len(self.text)
        start = self._row_starts[first]
        return start, start + len(self.text[start:stop].rstrip())

    def trimmed(self, span: Span) -> Span:
        text = self.text[span[0] : span[1]]
        start = span[0] + len(text) - len(text.lstrip())
        return start, start + len(text.strip())

    def replace(self, start: int, end: int, new: str | Ref = "", label: Span | None = None) -> None:
        if isinstance(new, Ref):
            new = replace(new, line=self.line_at(start))
        insort(self._replacements, _Replacement(start, end, new, label), key=_start_of)
        self.keep_together(start, end)

    def escape(self, start: int, end: int) -> None:
        """So that nothing there is taken for inline Markdown."""
        for special in INLINE_SPECIAL.finditer(self.text, start, end):
            self.replace(*special.span(), "\\" + special[0])

    def keep_together(self, start: int, end: int) -> None:
        self._joined[start + 1 : end] = b"\1" * (end - start - 1)

    def can_cut(self, offset: int) -> bool:
        return not self._joined[offset]

    def parts(self, span: Span) -> Parts:
        position, end = span
        parts: list[str | Ref] = []
        first = bisect_left(self._replacements, position, key=_start_of)
        for item in self._replacements[first : bisect_left(self._replacements, end, key=_start_of)]:
            if item.start < position:
                continue  # It lies inside the previous one.
            parts.append(self.text[position : item.start])
            if isinstance(item.new, Ref) and item.label:
                parts.append(replace(item.new, label=self.parts(item.label)))
            else:
                parts.append(item.new)
            position = item.end
        parts.append(self.text[position:end])
        return merged(parts)

    def _as_written(self, offset: int) -> Span:
        """What the character there stands for. Each of a replacement stands for all of that."""
        passed = bisect_right(self._places, offset)
        if passed and offset < self._places[passed - 1] + len(self._omissions[passed - 1].new):
            return self._omissions[passed - 1][:2]
        return offset + self._gone[passed], offset + self._gone[passed] + 1

    def _abridged(self, offset: int) -> int:
        passed = bisect_right(self._omissions, offset, key=_start_of)
        return max(offset - self._gone[passed], self._places[passed - 1]) if passed else offset


def _line_starts(text: str) -> list[int]:
    return [0, *(match.end() for match in re.finditer("\n", text))]


def merged(parts: Iterable[str | Ref]) -> Parts:
    """The same parts, with neighbouring strings joined."""
    result: list[str | Ref] = []
    for is_text, run in groupby(filter(None, parts), key=lambda part: isinstance(part, str)):
        neighbours = list(run)
        result += ["".join(map(str, neighbours))] if is_text else neighbours
    return tuple(result)


def stripped(parts: Parts) -> Parts:
    result = list(parts)
    if result and isinstance(result[0], str):
        result[0] = result[0].lstrip()
    if result and isinstance(result[-1], str):
        result[-1] = result[-1].rstrip()
    return merged(result)


def substituted(parts: Parts, pattern: str, new: str) -> Parts:
    return tuple(
        re.sub(pattern, new, part)
        if isinstance(part, str)
        else replace(part, label=substituted(part.label, pattern, new))
        for part in parts
    )


def placeholder(what: str, line_breaks: int = 0) -> str:
    """For what is left out of a source's text. It is a comment on each line."""
    return f"<!-- left out: {what} -->" + "\n<!---->" * line_breaks


def spliced(text: str, omissions: Iterable[Omission]) -> str:
    """With what is new in the place of each. They must be in order."""
    pieces, position = list[str](), 0
    for omission in omissions:
        pieces += text[position : omission.start], omission.new
        position = max(position, omission.end)
    return "".join([*pieces, text[position:]])


def indentation_between(text: str, opener: Span, closer: int) -> Iterator[Omission]:
    """By how much the content of a pair of tags stands to their right. Nested ones add up."""
    own = line_before(text, opener[0])
    lines = list(_INDENTATION.finditer(text, opener[1], closer))
    for line in () if own.strip() else lines:
        width = min(len(line[0]), len(lines[0][0]))
        yield Omission(line.start() + len(own), line.start() + width)


def _with_its_space(text: str, omission: Omission) -> list[Omission]:
    """So that it leaves no empty line, item or indentation, and joins no two lines."""
    start, end = omission[:2]
    before = line_before(text, start)
    after, markers = _REST_OF_LINE.match(text, end), _MARKERS.fullmatch(before)
    assert after
    if after["end"] is not None:
        has_children = markers and markers["bullet"] and _is_deeper(text, after.end(), before)
        if markers and not has_children and not _UNDERLINE.match(text, after.end()):
            return [omission._replace(start=start - len(before), end=after.end())]
        start -= 0 if markers else len(before) - len(before.rstrip())
        return [omission._replace(start=start, end=after.start("end"))]
    if not markers and (line_end := text.rfind("\n", start, end)) >= 0:
        return [omission._replace(end=line_end), Omission(line_end + 1, after.end(), omission.what)]
    return [omission._replace(end=after.end()) if markers or before.endswith(" ") else omission]


def _is_deeper(text: str, line_start: int, item: str) -> bool:
    indentation = item[: len(item) - len(item.lstrip(" \t>"))]
    return text.startswith((f"{indentation} ", f"{indentation}\t"), line_start)


def _disjoint(text: str, omissions: Sequence[Omission]) -> Iterator[Omission]:
    widened = (part for o in omissions for part in (_with_its_space(text, o) if o.what else [o]))
    position = 0
    for omission in sorted(widened, key=lambda o: (o.start, o.start < o.end, -o.end)):
        if omission.new and omission.start == omission.end:  # A line that is added.
            position = max(position, omission.start)
            line = f"{omission.new}\n" if text.endswith("\n", 0, position) else f"\n{omission.new}"
            yield Omission(position, position, new=line)
        elif omission.end > max(position, omission.start):
            yield omission._replace(start=max(position, omission.start))
            position = omission.end
