"""A source's text with the replacements that make it fit to publish.

Readers note replacements by offset and never change the text, so every piece keeps its lines.
"""

import re
from bisect import bisect_left, bisect_right, insort
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from wiki_build.ingest.parsing.model import Parts, Ref

Span = tuple[int, int]


@dataclass(frozen=True)
class Replacement:
    start: int
    end: int
    new: str | Ref = ""
    # Where a reference's label stands in the text, if it does.
    label: Span | None = None


class Draft:
    def __init__(self, text: str, breaks: Sequence[int] = ()) -> None:
        self.text = text
        # Offsets at which a paragraph must end, in order.
        self.breaks = breaks
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._replacements: list[Replacement] = []
        # One byte a character: set where a cut would break a link or a code span.
        self._joined = bytearray(len(text) + 1)

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def lines_of(self, span: Span) -> tuple[int, int]:
        return self.line_at(span[0]), self.line_at(max(span[0], span[1] - 1))

    def span_of_rows(self, first: int, end: int) -> Span:
        """Rows count from 0 and exclude `end`, as parsers give them."""
        stop = self._line_starts[end] - 1 if end < len(self._line_starts) else len(self.text)
        start = self._line_starts[first]
        return start, start + len(self.text[start:stop].rstrip())

    def trimmed(self, span: Span) -> Span:
        text = self.text[span[0] : span[1]]
        start = span[0] + len(text) - len(text.lstrip())
        return start, start + len(text.strip())

    def replace(self, start: int, end: int, new: str | Ref = "", label: Span | None = None) -> None:
        if isinstance(new, Ref):
            new = replace(new, line=self.line_at(start))
        insort(self._replacements, Replacement(start, end, new, label), key=_start_of)
        self.keep_together(start, end)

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


def merged(parts: Parts | list[str | Ref]) -> Parts:
    """The same parts, with neighbouring strings joined."""
    result: list[str | Ref] = []
    run: list[str] = []
    for part in (*parts, None):
        if isinstance(part, str):
            run.append(part)
            continue
        if text := "".join(run):
            result.append(text)
        run = []
        if part is not None:
            result.append(part)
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


def _start_of(replacement: Replacement) -> int:
    return replacement.start
