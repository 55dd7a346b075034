"""An operation: a request and its result, the same in Python, over HTTP and over MCP."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from wiki_build.learning.access import Access

Q = TypeVar("Q")
R = TypeVar("R")
# One text stands for a list of one.
Several = str | Iterable[str]


@dataclass(frozen=True)
class Operation(Generic[Q, R]):
    # It is served as POST /api/ROUTE.
    route: str
    # Both are plain dataclasses.
    request: type[Q]
    result: type[R]
    # It imports the core when it runs, since a client never needs that. Its docstring is public.
    run: "Callable[[Access, Q], R]"
    writes: bool


class Performer(ABC):
    @abstractmethod
    def perform(self, operation: Operation[Q, R], request: Q) -> R: ...


def as_tuple(given: Several) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
