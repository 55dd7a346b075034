"""A page's claims as the writer is shown them, within what a question has room for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from wiki_build.hashing import digest_value
from wiki_build.models.questions import batches
from wiki_build.text.language import one_line, shorten, size
from wiki_build.text.words import content_stems, held_by
from wiki_build.writing.reviews import Arrangement, Standing

# Enough of a page to sum it up again, or to compare a few new claims with.
SUMMARY_VIEW = 2200
# What is shown of a page in `verbatim` mode, where nothing has been read yet; and of any page.
QUOTED_VIEW, LARGEST_VIEW = 6000, 16_000
_CLAIM_SIZE, _ROW_SIZE = 400, 8


class Line(NamedTuple):
    """A claim, as the writer sees it here."""

    id: str
    source: str
    heading: str
    text: str
    # Code, a table or a list, which is never folded into another claim.
    is_whole: bool = False


@dataclass(frozen=True)
class PageItem:
    title: str
    basis: str
    lines: tuple[Line, ...]
    standing: Standing
    # Of `verbatim` mode, where there is nothing to arrange.
    is_quoted: bool

    @cached_property
    def key(self) -> str:
        return digest_value([self.basis, self.lines, self.standing.arrangement.compared])

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(line.source for line in self.lines))

    @property
    def has_new_source(self) -> bool:
        return not set(self.sources) <= set(self.standing.sources)

    @property
    def needs_summary(self) -> bool:
        return self.has_new_source or not self.standing.is_summarised

    @property
    def arrangement(self) -> Arrangement:
        return self.standing.arrangement if self.standing.is_current else Arrangement()

    def view(self, most: int) -> list[Line]:
        """The lines to show. Where not all new ones fit, the rest wait for another question."""
        compared = set(self.arrangement.compared)
        if self.is_quoted:
            # A few long blocks are each shown at more length than many short ones.
            each = max(_CLAIM_SIZE // 2, min(most, QUOTED_VIEW) // len(self.lines) - _ROW_SIZE)
            return _spread([_cut(line, each) for line in self.lines], min(most, QUOTED_VIEW))
        lines = [_cut(line, _CLAIM_SIZE) for line in self.lines]
        if len(self.sources) == 1:
            return _spread(lines, min(most, SUMMARY_VIEW) if compared else most)
        old = [line for line in lines if line.id in compared]
        new = _spread(
            [line for line in lines if line.id not in compared], most // 2 if old else most
        )
        stems = content_stems(" ".join(line.text for line in new))
        old[3:] = sorted(old[3:], key=lambda line: -len(held_by(line.text, stems)))
        left = min(most - size_of(new), max(SUMMARY_VIEW, 4 * size_of(new)))
        chosen = {*new, *_fitting(old, left)}
        return [line for line in lines if line in chosen]


def _spread(lines: Sequence[Line], most: int) -> list[Line]:
    """What fits of the page's top, then of the first lines under its headings, then the second."""
    counts: dict[str, int] = {}
    ranks: list[int] = []
    for line in lines:
        counts[line.heading] = counts.get(line.heading, 0) + 1
        ranks.append(0 if len(ranks) < 3 else counts[line.heading])
    by_rank = (lines[place] for place in sorted(range(len(lines)), key=ranks.__getitem__))
    chosen = set(_fitting(by_rank, most))
    return [line for line in lines if line in chosen]


def _fitting(lines: Iterable[Line], most: int) -> list[Line]:
    return list(next(batches(lines, lambda line: size_of([line]), most), ()))


def size_of(lines: Iterable[Line]) -> int:
    return sum(size(line.text) + _ROW_SIZE for line in lines)


def _cut(line: Line, most: int) -> Line:
    return line._replace(
        text=shorten(one_line(line.text), _CLAIM_SIZE // 2 if line.is_whole else most)
    )
