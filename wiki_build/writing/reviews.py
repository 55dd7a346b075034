"""What the writer has said of a whole page, and when that still holds.

A review names claims by id. It outlasts small edits, but not the loss of a claim that it rests on.
Of several that hold, the earliest counts, so that a revert gives the same page for nothing.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.writing import instructions
from wiki_build.writing.replies import ReplyKind, Stored

# A page that shares less than this with what was summarised has become another.
_LEAST_SHARE = 0.5
# Groups of claims, of each of which one must remain.
Support = tuple[tuple[str, ...], ...]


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
