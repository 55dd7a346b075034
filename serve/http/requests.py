"""What the routes take. A misspelt key is refused, since ignoring it would drop a filter."""

from typing import Any

from fastapi import HTTPException, Request
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from serve.http.replies import in_words
from wiki_build.answering.results import Question

_MOST_BYTES = 2**20
_QUESTION = TypeAdapter(Question)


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
    """JSON whatever the content type says, since `curl -d` calls it a form."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MOST_BYTES:
            raise HTTPException(413, "The body is over 1 MB. Shorten the question or its history.")
    try:
        return _QUESTION.validate_json(body, strict=True, extra="forbid")
    except ValidationError as error:
        raise HTTPException(422, in_words(error.errors())) from error


def question_body() -> dict[str, Any]:
    """For OpenAPI, which cannot see into `read_question`."""
    schema = _QUESTION.json_schema(ref_template="#/components/schemas/{model}")
    # An answer has the same parts, so they are among the components already.
    del schema["$defs"]
    content = {"application/json": {"schema": schema | {"additionalProperties": False}}}
    return {"requestBody": {"required": True, "content": content}}
