"""Why a target ran, in words."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from wiki_build.engine.rules import RuleSet

NEW_CODE = "the code of wiki-build changed"
_MOST_NAMED = 3


class Why(NamedTuple):
    # What it read that differs, and the changes outside the build that led to that.
    reason: str
    causes: tuple[str, ...]


class Explainer:
    """For one build."""

    def __init__(self, rules: RuleSet, name_of: Callable[[str], str]) -> None:
        self._kinds = rules.inputs | rules.rules
        self.name_of = name_of
        # By key, of all that has changed.
        self.causes: dict[str, tuple[str, ...]] = {}

    def change(self, key: str, old: str | None, now: str | None) -> str:
        """Or "" for what has no description."""
        name, _, item = key.partition(":")
        if not (name in self._kinds and (description := self._kinds[name].description)):
            return ""
        verb = "changed" if old and now else "is new" if now else "was removed"
        return f"{description.format(self.name_of(item))} {verb}"

    def why(self, old: Mapping[str, str] | None, now: Mapping[str, str], demand: str) -> Why:
        if old is None:
            origin = next(filter(None, map(self.causes.get, now)), ())
            return Why("it had not been built before", (demand,) if demand else origin[:1])
        if demand and not old:
            return Why(demand, (demand,))
        changed = [key for key in {**now, **old} if old.get(key) != now.get(key)]
        # What it only took up or gave up reading is a consequence, unless there is no other cause.
        altered = [key for key in changed if key in old and key in now] or changed
        causes = [cause for key in altered for cause in self.causes.get(key, ())]
        direct = [self.change(key, old.get(key), now.get(key)) for key in altered[:_MOST_NAMED]]
        direct = list(filter(None, (demand, *direct)))
        distinct = tuple(dict.fromkeys(filter(None, (demand, *causes)))) or tuple(direct)
        rest = len(altered) - _MOST_NAMED
        reason = "; ".join(direct or distinct) + (f"; and {rest} more" if rest > 0 else "")
        return Why(reason, distinct[:_MOST_NAMED])
