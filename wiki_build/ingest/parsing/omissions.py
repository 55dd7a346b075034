"""A text that is parsed with some stretches left out or replaced, and cited as it is written."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace as with_fields
from itertools import accumulate
from typing import NamedTuple

from markdown_it import MarkdownIt
from msgspec.structs import replace

from wiki_build.ingest.parsing.draft import Draft, Span
from wiki_build.ingest.parsing.model import Item, Passage, Remark
from wiki_build.ingest.parsing.passages import Leaf, passages_of
from wiki_build.ingest.parsing.syntax import CodeMap

_MARKERS = re.compile(r"[ \t>]*(?P<bullet>[-*+][ \t]+)?")
_UNDERLINE = re.compile(r"[ \t>]*(?:-+|=+)[ \t]*$", re.MULTILINE)
_ENDS_SENTENCE = re.compile(r"[.!?。！？][\"”’)）*_]*\s*\Z")
_REST_OF_LINE = re.compile(r"[ \t]*(?P<end>\n|\Z)?")
_LONGEST_MARKERS = 200
QUERY = "a query"
_INDENTATION = re.compile(r"^[ \t]*(?=\S)", re.MULTILINE)
PLACEHOLDER = re.compile(r"<!-- left out: (?P<what>[a-z' ]+) -->(?:\n<!---->)*")


class Omission(NamedTuple):
    start: int
    end: int
    # What stood there. Empty for mere layout, such as indentation.
    what: str = ""
    # What the author should be told.
    warning: str = ""
    # The Markdown that is parsed in its place.
    new: str = ""


def placeholder(what: str, line_breaks: int = 0) -> str:
    """For what is left out of a source's text. It is a comment on each line."""
    return f"<!-- left out: {what} -->" + "\n<!---->" * line_breaks


def placeholders_in(text: str, parser: MarkdownIt) -> list[Omission]:
    if "<!-- left out: " not in text:
        return []
    code, found = CodeMap(text, parser), list[Omission]()
    while each := code.search(PLACEHOLDER.pattern, found[-1].end if found else 0):
        found.append(Omission(*each.span(), each["what"]))
    return found


def indentation_between(text: str, opener: Span, closer: int) -> Iterator[Omission]:
    """By how much the content of a pair of tags stands to their right. Nested ones add up."""
    own = text[max(0, opener[0] - 200) : opener[0]].rpartition("\n")[2]
    lines = list(_INDENTATION.finditer(text, opener[1], closer))
    for line in () if own.strip() else lines:
        width = min(len(line[0]), len(lines[0][0]))
        yield Omission(line.start() + len(own), line.start() + width)


def _with_its_space(text: str, omission: Omission) -> list[Omission]:
    """So that it leaves no empty line, item or indentation, and joins no two lines."""
    start, end = omission[:2]
    before = text[max(0, start - _LONGEST_MARKERS) : start].rpartition("\n")[2]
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


class AbridgedDraft(Draft):
    """Its text, offsets and rows lack the omissions; its lines and quotes are the source's."""

    def __init__(self, written: str, omissions: Sequence[Omission], breaks: Sequence[int]) -> None:
        self._written = Draft(written)
        widened = (_with_its_space(written, o) if o.what else [o] for o in omissions)
        self._omissions = list(_disjoint([o for each in widened for o in each]))
        self._gone = [0, *accumulate(o.end - o.start - len(o.new) for o in self._omissions)]
        # Where each would stand in the abridged text.
        self._places = [
            o.start - gone for o, gone in zip(self._omissions, self._gone, strict=False)
        ]
        self._gaps = [at for at, o in zip(self._places, self._omissions, strict=True) if o.what]
        edges = [0, *(edge for o in self._omissions for edge in o[:2]), len(written)]
        kept = (written[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        text = next(kept) + "".join(o.new + next(kept) for o in self._omissions)
        super().__init__(text, [self._abridged(offset) for offset in breaks])

    def line_at(self, offset: int) -> int:
        return self._written.line_at(self._as_written(offset))

    def lines_of(self, span: Span) -> tuple[int, int]:
        last = self._as_written(max(span[0], span[1] - 1), is_last=True)
        return self.line_at(span[0]), self._written.line_at(last)

    def line_of_row(self, row: int) -> int:
        return self.line_at(self.span_of_rows(row, row + 1)[0])

    def remark(self, omission: Omission, text: str) -> Remark:
        return Remark(self._written.line_at(omission.start), text)

    def passages(self, leaves: Sequence[Leaf], marked: list[str]) -> tuple[Passage, ...]:
        if not self._omissions:
            return passages_of(self, leaves, marked)
        passages, above = [], list[Item]()
        for run in filter(None, self._runs(leaves)):
            position = run[0].span[0]
            for passage in passages_of(self, run, marked, above):
                start = self.text.index(passage.quote, position)
                position = start + len(passage.quote)
                passages.append(replace(passage, quote=self._quote((start, position))))
        return tuple(passages)

    def _runs(self, leaves: Sequence[Leaf]) -> list[list[Leaf]]:
        """A passage ends at a gap, unless that is within a sentence or a row."""
        runs: list[list[Leaf]] = [[]]
        for leaf in leaves:
            start, end = leaf.span
            if runs[-1] and self._gaps_in((runs[-1][-1].span[1] - 1, start + 1)):
                runs.append([])
            for gap in self._gaps_in(leaf.span) if leaf.header is None else ():
                if self.can_cut(gap) and _ENDS_SENTENCE.search(
                    self.text, max(start, gap - 20), gap
                ):
                    runs[-1].append(with_fields(leaf, span=(start, gap)))
                    runs.append([])
                    start = gap
            runs[-1].append(with_fields(leaf, span=(start, end)))
        return runs

    def _quote(self, span: Span) -> str:
        """With any placeholder in it, since half a sentence may say the opposite of the whole."""
        last = self._as_written(span[1] - 1, is_last=True)
        return self._written.text[self._as_written(span[0]) : last + 1]

    def _gaps_in(self, span: Span) -> list[int]:
        return self._gaps[bisect_right(self._gaps, span[0]) : bisect_left(self._gaps, span[1])]

    def _as_written(self, offset: int, *, is_last: bool = False) -> int:
        """Each character of what replaces a stretch stands for all of that."""
        passed = bisect_right(self._places, offset)
        if passed and offset < self._places[passed - 1] + len(self._omissions[passed - 1].new):
            start, end = self._omissions[passed - 1][:2]
            return end - 1 if is_last else start
        return offset + self._gone[passed]

    def _abridged(self, offset: int) -> int:
        passed = bisect_right(self._omissions, offset, key=lambda omission: omission.start)
        return max(offset - self._gone[passed], self._places[passed - 1]) if passed else offset


def _disjoint(omissions: Sequence[Omission]) -> Iterator[Omission]:
    position = 0
    for omission in sorted(omissions, key=lambda omission: (omission.start, -omission.end)):
        if omission.end > max(position, omission.start):
            yield omission._replace(start=max(position, omission.start))
            position = omission.end
