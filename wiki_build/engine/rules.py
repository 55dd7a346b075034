"""Declaring inputs and rules, and saying why one ran.

Each has a value for some items, under the key `name:item`.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Literal, NamedTuple, TypeVar, get_type_hints

from wiki_build.hashing import module_version

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
# The items of a rule that has one target in all.
ONCE = ("",)
NEW_CODE = "the code of wiki-build changed"
_MOST_NAMED = 3


@dataclass(frozen=True, eq=False)
class Kind(Generic[T_co]):
    name: str
    # For reasons, with `{}` for the item. Only a rule that has one is reported and explained.
    description: str

    def key(self, item: str) -> str:
        return f"{self.name}:{item}"


@dataclass(frozen=True, eq=False)
class Input(Kind[T]):
    """Values that cannot be derived."""

    # The part of a value that counts. Its readers may use no other part.
    version: Callable[[T], object] | None = None
    # Whether its changes only follow from others, and so are a reason of last resort.
    is_consequence: bool = False


@dataclass(frozen=True)
class Search:
    """For a rule that looks through all of something, of which most changes are nothing to it."""

    through: tuple[Kind[object], ...]
    # Is given the database and the items that have changed there, or an index's keys. Returns
    # the rule's own items that they may bear on, each with the reason.
    reaches: Callable[[Any, set[str]], Iterable[tuple[str, str]]]


@dataclass(frozen=True, eq=False)
class Rule(Kind[T_co]):
    function: Callable[[Any, str], T_co]
    # It has a target for each item of an input, for each key of an index, or for each of these.
    over: Kind[object] | tuple[str, ...]
    # Its "result" is stored; or only the "hash" of that, so that it runs again when it is needed;
    # or "nothing", for a result that has no hash, and counts as changed whenever it runs.
    keeps: Literal["result", "hash", "nothing"]
    # Of an index: a key under which more items are filed is found as if none were.
    most: float | None = None
    search: Search | None = None

    @cached_property
    def result_type(self) -> Any:
        return get_type_hints(self.function)["return"]

    @property
    def version(self) -> str:
        return module_version(self.function.__module__)


@dataclass
class RuleSet:
    inputs: dict[str, Input[Any]] = field(default_factory=dict)
    rules: dict[str, Rule[Any]] = field(default_factory=dict)

    def input(
        self,
        name: str,
        description: str,
        version: Callable[[T], object] | None = None,
        *,
        is_consequence: bool = False,
    ) -> Input[T]:
        self.inputs[self._unused(name)] = Input(name, description, version, is_consequence)
        return self.inputs[name]

    def rule(
        self,
        over: Kind[object] | tuple[str, ...],
        description: str = "",
        *,
        keeps: Literal["result", "hash", "nothing"] = "result",
        most: float | None = None,
        search: Search | None = None,
    ) -> Callable[[Callable[[Any, str], T]], Rule[T]]:
        """For a function of the database and an item. `card_of` becomes the rule `card`."""

        def declare(function: Callable[[Any, str], T]) -> Rule[T]:
            name = self._unused(function.__name__.removesuffix("_of"))
            self.rules[name] = Rule(name, description, function, over, keeps, most, search)
            return self.rules[name]

        return declare

    def index(
        self, over: Kind[object] | tuple[str, ...], most: float = float("inf")
    ) -> Callable[[Callable[[Any, str], dict[str, T]]], Rule[dict[str, T]]]:
        """For a rule that files its item under keys. `Database.find` reads one key's entries."""
        return self.rule(over, most=most)

    @property
    def described(self) -> list[Rule[Any]]:
        """Each comes after those that it reads."""
        return [rule for rule in self.rules.values() if rule.description]

    def _unused(self, name: str) -> str:
        if name in self.inputs or name in self.rules:
            raise ValueError(f"two inputs or rules are called {name}")
        return name


# Why a target ran, in the words of the descriptions.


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
