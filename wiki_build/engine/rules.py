"""Declaring inputs and rules. Each has a value for some items, under the key `name:item`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar, get_type_hints

from wiki_build.hashing import module_version

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
# The items of a rule that has one target in all.
ONCE = ("",)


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
