"""Why a target ran, in words."""

from collections.abc import Callable
from typing import NamedTuple

from wiki_build.rebuilder.traces import CODE_INPUT, Inputs

_MOST_NAMED = 3


class Why(NamedTuple):
    # The inputs that differ, and the changes outside the build that led to that.
    reason: str
    causes: tuple[str, ...]


class Explainer(NamedTuple):
    """Each of these is given an input's name."""

    describe: Callable[[str], str]
    # None unless it is a target that has changed in this build.
    causes_of: Callable[[str], tuple[str, ...] | None]
    is_removed: Callable[[str], bool]

    def why(self, old: Inputs | None, now: Inputs, demand: str) -> Why:
        if old is None:
            return Why("it had not been built before", (demand,) if demand else self._origin(now))
        # Comparing both sets of names also catches inputs that came or went.
        changed = [name for name in {**now, **old} if old.get(name) != now.get(name)]
        direct, upstream = [demand] * bool(demand), [demand] * bool(demand)
        outside: list[str] = []
        for name in changed:
            verb = "changed" if name in old and name in now else "is new" if name in now else "went"
            direct.append(f"{self.describe(name)} {verb}")
            if (causes := self.causes_of(name)) is not None:
                upstream += causes
            elif name not in now and self.is_removed(name):
                upstream.append(f"{self.describe('item:' + name.partition(':')[2])} was removed")
            elif verb == "changed":
                outside.append(direct[-1])
        # An input that only came or went is a consequence, unless there is no other cause.
        distinct = tuple(dict.fromkeys(upstream or outside or direct))
        return Why(_listed(direct), distinct[:_MOST_NAMED])

    def _origin(self, now: Inputs) -> tuple[str, ...]:
        """Every input is new to a new target; the first is where it came from."""
        for name in now:
            if causes := self.causes_of(name):
                return causes[:1]
        first = next(iter(now))
        return () if first == CODE_INPUT else (f"{self.describe(first)} is new",)


def _listed(phrases: list[str]) -> str:
    rest = len(phrases) - _MOST_NAMED
    return "; ".join(phrases[:_MOST_NAMED]) + (f"; and {rest} more" if rest > 0 else "")
