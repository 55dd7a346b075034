"""A question as a model gets it: our instructions, the users' text as JSON, and a reply type."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

import msgspec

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
