"""A question as a model gets it: our instructions, the users' text as JSON, and a reply type."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Generic, Protocol, Self, TypeVar

import msgspec

from wiki_build.store.records import ReplyRecord
from wiki_build.text.language import size

T = TypeVar("T")
# On the scale of `size`, where a Chinese character counts as three.
SIZE_PER_TOKEN = 3.8


@dataclass(frozen=True)
class Prompt(Generic[T]):
    instructions: str
    # Encoded as JSON, so that no source can end its own text and pose as an instruction.
    data: object
    reply_type: type[T]

    @cached_property
    def data_text(self) -> str:
        return msgspec.json.encode(self.data).decode()

    @property
    def response_format(self) -> dict[str, Any]:
        reply_type: type = self.reply_type
        schema = {"name": "reply", "strict": True, "schema": _strict_schema(reply_type)}
        return {"type": "json_schema", "json_schema": schema}

    @cached_property
    def _everything(self) -> str:
        schema = msgspec.json.encode(self.response_format).decode()
        return self.instructions + self.data_text + schema

    @property
    def chars(self) -> int:
        return len(self._everything)

    @property
    def tokens(self) -> int:
        return tokens_in(size(self._everything))


def tokens_in(text_size: float) -> int:
    """An estimate: each model has a tokenizer of its own."""
    return math.ceil(text_size / SIZE_PER_TOKEN)


@cache
def _strict_schema(reply_type: type) -> dict[str, Any]:
    """Short, without references, and with every key required, as strict providers want it."""
    whole = msgspec.json.schema(reply_type)

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            return plain(whole["$defs"][node["$ref"].rpartition("/")[2]])
        if "properties" in node:
            fields = {name: plain(field) for name, field in node["properties"].items()}
            closed = {"required": list(fields), "additionalProperties": False}
            return {"type": "object", "properties": fields, **closed}
        if "items" in node:
            return {"type": "array", "items": plain(node["items"])}
        if "enum" in node:
            return {"type": "string", "enum": node["enum"]}
        return {"type": node["type"]}

    return plain(whole)


# What the runner needs to know of a question. Items are cached, and batches of them are asked.


class Item(Protocol):
    @property
    def key(self) -> str: ...

    @property
    def sources(self) -> tuple[str, ...]:
        """Those that are not done until it is answered."""


ItemT = TypeVar("ItemT", bound=Item)
ReplyT = TypeVar("ReplyT")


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
