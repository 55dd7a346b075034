"""Taking footnotes from the foot of a column, and tying them to their marks."""

import re
from collections.abc import Sequence

from wiki_build.readers.pdf.lists import without_start
from wiki_build.readers.pdf.model import Block, Line, Page, Span

_MARK = re.compile(r"\d{1,3}|[*∗†‡§¶]{1,3}|[①-⑳]")


def take_footnotes(columns: Sequence[list[Line]], page: Page, body_size: float) -> list[Block]:
    marks: dict[str, Span] = {}
    for span in (span for lines in columns for line in lines for span in line.spans[1:]):
        if span.is_raised and _MARK.fullmatch(span.text.strip()):
            marks.setdefault(span.text.strip(), span)
    notes: list[Block] = []
    for lines in columns if marks else ():
        start = len(lines)
        while start and lines[start - 1].size < 1.02 * body_size and not lines[start - 1].level:
            start -= 1
        first = next((i for i in range(start, len(lines)) if _opens(lines, i, marks, body_size)), 0)
        if not first:
            continue
        for line in lines[first:]:
            mark = _mark_of(line)
            if mark in marks and (
                line is lines[first] or _is_set_apart(line) or _follows(mark, notes)
            ):
                label = f"{page.number}-{mark if mark.isdigit() else f'n{len(notes) + 1}'}"
                marks.pop(mark).footnote = label
                line.spans = without_start(
                    line.spans, len(mark) + line.text.startswith(f"{mark}. ")
                )
                notes.append(Block("footnote", [], page.number, marker=label))
            notes[-1].lines.append(line)
        del lines[first:]
    return notes


def _opens(lines: Sequence[Line], index: int, marks: dict[str, Span], body_size: float) -> bool:
    line = lines[index]
    if _mark_of(line) not in marks or any(span is marks[_mark_of(line)] for span in line.spans):
        return False
    is_small = all(rest.size < 0.95 * body_size or rest.is_code for rest in lines[index:])
    return is_small or (line.spans[0].is_raised and line.y - lines[index - 1].y > 1.7 * line.size)


def _mark_of(line: Line) -> str:
    mark = _MARK.match(line.spans[0].text)
    return mark[0] if mark else ""


def _is_set_apart(line: Line) -> bool:
    return line.spans[0].is_raised or _MARK.fullmatch(line.spans[0].text) is not None


def _follows(mark: str, notes: Sequence[Block]) -> bool:
    return not mark.isdigit() or notes[-1].marker.endswith(f"-{int(mark) - 1}")
