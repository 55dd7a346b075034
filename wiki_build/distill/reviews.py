"""What the writer has said of a whole page, and when that still holds.

A review names claims by id. It outlasts small edits, but not the loss of a claim that it rests on.
Of several that hold, the earliest counts, so that a revert gives the same page for nothing.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.distill import instructions
from wiki_build.distill.replies import ReplyKind, Stored
from wiki_build.hashing import digest_value
from wiki_build.models.prompt import batches
from wiki_build.text.language import one_line, shorten, size
from wiki_build.text.words import content_stems, held_by

# A page that shares less than this with what was summarised has become another.
_LEAST_SHARE = 0.5
# Groups of claims, of each of which one must remain.
Support = tuple[tuple[str, ...], ...]
# Enough of a page to sum it up again, or to compare a few new claims with.
SUMMARY_VIEW = 2200
# What is shown of a page in `verbatim` mode, where nothing has been read yet; and of any page.
QUOTED_VIEW, LARGEST_VIEW = 6000, 16_000
_CLAIM_SIZE, _ROW_SIZE = 400, 8


class Summary(Struct, frozen=True):
    markdown: str
    cites: tuple[str, ...]
    support: Support
    # All the page's claims at the time.
    among: tuple[str, ...]

    def grounds(self, ids: Collection[str]) -> list[str]:
        """As few of those claims as hold all that it took."""
        chosen = [claim for claim in self.cites if claim in ids]
        for group in self.support:
            if not any(claim in chosen for claim in group):
                chosen += [claim for claim in group if claim in ids][:1]
        return chosen


class Labels(Struct, frozen=True, omit_defaults=True):
    title: str = ""
    aliases: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    category: str = ""
    support: Support = ()


class Arrangement(Struct, frozen=True, omit_defaults=True):
    # The claims that were read side by side.
    compared: tuple[str, ...] = ()
    # A claim, to the one that says the same.
    repeats: dict[str, str] = {}
    conflicts: tuple[tuple[str, ...], ...] = ()
    # A claim, to its new heading; and what each such heading rests on.
    moves: dict[str, str] = {}
    headings: dict[str, Support] = {}

    def among(self, ids: set[str]) -> "Arrangement":
        """What still holds of it. Claims whose verdict went with another must be compared again."""
        repeats, orphans = {}, defaultdict(list)
        for claim in ids.intersection(self.repeats):
            way = [claim, self.repeats[claim]]
            while way[-1] not in ids and self.repeats.get(way[-1], claim) not in way:
                way.append(self.repeats[way[-1]])
            if way[-1] in ids:
                repeats[claim] = way[-1]
            else:
                orphans[way[-1]].append(claim)
        broken = [ids.intersection(group) for group in self.conflicts if not ids.issuperset(group)]
        unsettled = {c for group in (*orphans.values(), *broken) if len(group) > 1 for c in group}
        headings = {text: needs for text, needs in self.headings.items() if _holds(needs, ids)}
        return Arrangement(
            tuple(claim for claim in self.compared if claim in ids and claim not in unsettled),
            repeats,
            tuple(group for group in self.conflicts if ids.issuperset(group)),
            {
                claim: text
                for claim, text in self.moves.items()
                if claim in ids and text in headings
            },
            headings,
        )

    def without(self, ids: set[str]) -> "Arrangement":
        """With none of those claims said to repeat or to contradict another."""
        repeats = {one: other for one, other in self.repeats.items() if not ids & {one, other}}
        conflicts = tuple(group for group in self.conflicts if ids.isdisjoint(group))
        return replace(self, repeats=repeats, conflicts=conflicts)


class Review(Struct, frozen=True):
    # A hash of the headings under which its claims were read.
    basis: str
    summary: Summary
    labels: Labels
    arrangement: Arrangement = Arrangement()


REVIEWS = ReplyKind(instructions.REVIEW, Review)


@dataclass(frozen=True)
class Standing:
    """As much of a page's nearest review as holds."""

    summary: Summary | None = None
    labels: Labels = Labels()  # noqa: RUF009 (frozen)
    arrangement: Arrangement = Arrangement()  # noqa: RUF009
    sources: tuple[str, ...] = ()
    # Whether it is from the current model and prompt; whether its summary also still fits the page;
    # and whether nothing at all is left to ask.
    is_current: bool = False
    is_summarised: bool = False
    is_settled: bool = False


class Reviews:
    def __init__(self, stored: Sequence[Stored[Review]]) -> None:
        self._stored = stored
        self._holders: dict[tuple[str, str], list[int]] = defaultdict(list)
        for number, each in enumerate(stored):
            review = each.value
            for claim in {*review.summary.among, *review.arrangement.compared}:
                self._holders[review.basis, claim].append(number)

    def standing(
        self, basis: str, claims: Collection[str], *, has_several_sources: bool
    ) -> Standing:
        ids = set(claims)
        numbers = sorted({n for claim in ids for n in self._holders.get((basis, claim), ())})
        standings = [
            _standing(self._stored[number], ids, has_several_sources) for number in numbers
        ]
        settled = next((standing for standing in standings if standing.is_settled), None)
        return settled or max(
            reversed(standings),
            key=lambda s: (
                s.is_current,
                len(s.arrangement.compared),
                s.is_summarised,
            ),
            default=Standing(),
        )


def _standing(stored: Stored[Review], ids: set[str], has_several_sources: bool) -> Standing:
    review, arrangement = stored.value, stored.value.arrangement.among(ids)
    among = set(review.summary.among)
    is_alike = len(ids & among) >= _LEAST_SHARE * len(ids | among)
    has_summary, has_labels = (
        _holds(review.summary.support, ids),
        _holds(review.labels.support, ids),
    )
    is_summarised = stored.is_current and has_summary and has_labels and is_alike
    is_compared = not has_several_sources or ids.issubset(arrangement.compared)
    return Standing(
        review.summary if has_summary else None,
        review.labels if has_labels else Labels(),
        arrangement,
        stored.sources,
        stored.is_current,
        is_summarised,
        is_summarised and is_compared,
    )


def _holds(support: Support, ids: set[str]) -> bool:
    return all(ids.intersection(group) for group in support)


# A page's claims as the writer is shown them, within what a question has room for.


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
