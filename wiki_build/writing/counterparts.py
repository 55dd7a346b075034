"""Pages whose names set them apart, however alike their words are."""

from collections.abc import Callable
from typing import NamedTuple

from wiki_build.pages.wording import Wording
from wiki_build.text.markup import loose_key
from wiki_build.writing.names import Form, forms_of, have_other_numbers

# A segmenter may cut one Chinese word in two.
_LONGEST_DIFFERENCE = 2


class _Overlap(NamedTuple):
    """Two names: how many words they start and end with alike, and what lies between."""

    start: int
    end: int
    ours: Form
    theirs: Form

    @property
    def is_contrast(self) -> bool:
        return all(0 < len(rest) <= _LONGEST_DIFFERENCE for rest in (self.ours, self.theirs))


def are_counterparts(one: Wording, other: Wording) -> bool:
    """Two things of one kind: "Pump 3" and "Pump 4", "Draft lease" and "Final lease"."""
    return _by_title_or_parent(_name_two_of_a_kind, one, other)


def are_aspects(one: Wording, other: Wording) -> bool:
    """Two sides of one thing: "Kiln safety" and "Kiln repair"."""
    return _by_title_or_parent(_name_two_sides, one, other)


def _by_title_or_parent(test: Callable[[str, str], bool], one: Wording, other: Wording) -> bool:
    return test(one.title, other.title) or test(one.within, other.within)


def _name_two_of_a_kind(one: str, other: str) -> bool:
    if have_other_numbers(one, other):
        return True
    overlap = _overlap(one, other)
    # "Plan A" and "Plan B"; "C" and "C++".
    is_lettered = all(len(loose_key("".join(rest))) == 1 for rest in (overlap.ours, overlap.theirs))
    is_lettered &= "".join((*overlap.ours, *overlap.theirs)).isascii()
    return overlap.is_contrast and (overlap.end > 0 or is_lettered)


def _name_two_sides(one: str, other: str) -> bool:
    overlap = _overlap(one, other)
    return overlap.is_contrast and overlap.start > 0


def _overlap(one: str, other: str) -> _Overlap:
    ours, theirs = (max(sorted(forms_of([name])), key=len, default=()) for name in (one, other))
    start = _shared_start(ours, theirs)
    ours, theirs = ours[start:], theirs[start:]
    end = _shared_start(ours[::-1], theirs[::-1])
    return _Overlap(start, end, ours[: len(ours) - end], theirs[: len(theirs) - end])


def _shared_start(one: Form, other: Form) -> int:
    shorter = min(len(one), len(other))
    return next((i for i in range(shorter) if one[i] != other[i]), shorter)
