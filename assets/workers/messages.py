"""All that a build and its workers say to each other. Tasks are values, and name no code."""

from typing import Any

from msgspec import Struct

from wiki_build.build.embed import Encoding
from wiki_build.build.extract import Reading
from wiki_build.documents.model import Document
from wiki_build.models.channel import Kind
from wiki_build.settings import ModelSettings


class Read(Struct, tag=True):
    readings: list[Reading]


class Encode(Struct, tag=True):
    encoding: Encoding


class Call(Struct, tag=True):
    """One request. Retries, pauses, the budget and reading the reply stay with the build."""

    model: ModelSettings
    instructions: str
    data: str
    response_format: dict[str, Any]
    max_tokens: int
    window: int


class Documents(Struct, tag=True):
    by_source: dict[str, Document]


class Vectors(Struct, tag=True):
    by_key: dict[str, bytes]


class Answered(Struct, tag=True):
    # Not a string, since a model may send half a surrogate pair.
    text: bytes
    cut_off: bool
    refusal: str
    prompt_tokens: int
    reply_tokens: int
    thinking_tokens: int
    cost: float | None
    had_schema: bool


class Unanswered(Struct, tag=True):
    kind: Kind
    what: str
    cause: str
    fix: str
    retry_after: float | None


class Failed(Struct, tag=True):
    message: str


Task = Read | Encode | Call
Result = Documents | Vectors | Answered | Unanswered | Failed


class Order(Struct):
    number: int
    task: Task


class Alive(Struct, tag=True):
    """This message must stay readable by every release, so that a mismatch can be named."""

    worker: str
    code: str
    # Which of the build's runs its step is in.
    launch: int = 0


class Done(Struct, tag=True):
    worker: str
    number: int
    result: Result


class Leaving(Struct, tag=True):
    worker: str


News = Alive | Done | Leaving
