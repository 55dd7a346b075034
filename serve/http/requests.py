"""What the routes take. A misspelt key is refused, since ignoring it would drop a filter."""

from typing import Any, TypeVar

from fastapi import HTTPException, Request
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from serve.http.replies import in_words
from wiki_build.answering.results import Question

T = TypeVar("T")
_MOST_BYTES = 2**20
_ADAPTERS: dict[type[Any], TypeAdapter[Any]] = {}


class _Query(BaseModel, extra="forbid"):
    pass


class IndexQuery(_Query):
    type: list[str] = []
    tag: list[str] = []
    folder: list[str] = []


class SearchQuery(IndexQuery):
    q: str
    limit: int = Field(10, ge=1)


class PageQuery(_Query):
    name: str = Field(description="A page's path, title or file name.")


class LinksQuery(PageQuery):
    question: str = Field("", description="With one, only the eight links that fit it best.")


class SourceQuery(_Query):
    path: str = Field(description="As a citation gives it.")


async def read_question(request: Request) -> Question:
    return await read_body(request, Question)


async def read_body(request: Request, kind: type[T]) -> T:
    """JSON whatever the content type says, since `curl -d` calls it a form."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MOST_BYTES:
            raise HTTPException(413, "The body is over 1 MB. Shorten its text.")
    try:
        value: T = _adapter(kind).validate_json(body or b"{}", strict=True, extra="forbid")
    except ValidationError as error:
        raise HTTPException(422, in_words(error.errors())) from error
    return value


def body_schema(kind: type[Any]) -> dict[str, Any]:
    """For OpenAPI, which cannot see into `read_body`."""
    schema = _adapter(kind).json_schema()
    parts = schema.pop("$defs", {})

    def inlined(value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("$ref"), str):
            return inlined(parts[value["$ref"].rpartition("/")[2]])
        if isinstance(value, dict):
            return {key: inlined(each) for key, each in value.items()}
        return [*map(inlined, value)] if isinstance(value, list) else value

    content = {"application/json": {"schema": inlined(schema) | {"additionalProperties": False}}}
    return {"requestBody": {"required": True, "content": content}}


def _adapter(kind: type[Any]) -> TypeAdapter[Any]:
    if kind not in _ADAPTERS:
        _ADAPTERS[kind] = TypeAdapter(kind)
    return _ADAPTERS[kind]
