"""What the runner needs to know of a question. Items are cached, and batches of them are asked."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Protocol, Self, TypeVar

from wiki_build.ledger.records import ReplyRecord
from wiki_build.models.prompt import Prompt


class Item(Protocol):
    @property
    def key(self) -> str: ...

    @property
    def sources(self) -> tuple[str, ...]:
        """Those that are not done until it is answered."""


ItemT = TypeVar("ItemT", bound=Item)
ReplyT = TypeVar("ReplyT")
T = TypeVar("T")


@dataclass
class Reading:
    """What a reply was good for."""

    records: list[ReplyRecord] = field(default_factory=list)
    # By item key: why it is still unanswered.
    faults: dict[str, str] = field(default_factory=dict)
    # It only prepares the way for further questions on the same items.
    is_step: bool = False


@dataclass(frozen=True)
class Question(ABC, Generic[ItemT, ReplyT]):
    """A plain value, which needs neither the ledger nor the build."""

    instructions: str
    recipe: str
    items: tuple[ItemT, ...]

    @abstractmethod
    def make_prompt(self) -> Prompt[ReplyT]: ...

    @abstractmethod
    def reply_size(self) -> float:
        """Of a usual reply."""

    @abstractmethod
    def read(self, reply: ReplyT, *, is_retry: bool) -> Reading: ...

    @cached_property
    def prompt(self) -> Prompt[ReplyT]:
        return self.make_prompt()

    @property
    def sources(self) -> set[str]:
        return {source for item in self.items for source in item.sources}

    def bare(self) -> Self:
        """Without text that is only there as context, which may be what a model has declined."""
        return self

    def halves(self) -> list[Self]:
        middle = len(self.items) // 2
        return [
            replace(self, items=part) for part in (self.items[:middle], self.items[middle:]) if part
        ]


AnyQuestion = Question[Any, Any]


def batches(
    items: Iterable[T], weigh: Callable[[T], float], limit: float
) -> Iterator[tuple[T, ...]]:
    batch: list[T] = []
    filled = 0.0
    for item in items:
        weight = weigh(item)
        if batch and filled + weight > limit:
            yield tuple(batch)
            batch, filled = [], 0
        batch.append(item)
        filled += weight
    if batch:
        yield tuple(batch)
