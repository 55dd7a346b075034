"""Requests, results and errors as JSON. Every error is `{"error": message}`."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, field, make_dataclass
from typing import Annotated, Any, get_origin

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import Field, TypeAdapter, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from serve.declaring import DATA, REQUIRED, Arguments, Operation
from serve.local import Wiki
from serve.protocol import Failure, StreamFailure, status_of
from wiki_build.errors import WikiError

MOST_BYTES = 2**20
_LOG = logging.getLogger(__name__)
_MOST_FAULTS = 5
_UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")


class RequestReader:
    """For one operation. A misspelt key is refused, since ignoring it would drop a filter."""

    def __init__(self, operation: Operation) -> None:
        self._operation = operation
        self._is_query = operation.method == "GET" or operation.takes_file
        self._fields = {operation.query_names.get(f.name, f.name): f for f in operation.fields}
        members = []
        for key, each in self._fields.items():
            least = 1 if self._is_query and key == "limit" else None
            kind = Annotated[each.type, Field(description=each.description or None, ge=least)]  # type: ignore[name-defined]
            default = MISSING if each.default is REQUIRED else each.default
            members.append((key, kind, field(default=default)))
        self._adapter = TypeAdapter[Any](make_dataclass(operation.name, members, kw_only=True))

    async def read(self, request: Request, wiki: Wiki) -> Arguments:
        # First, so that no large file is read for a caller who may not send it.
        self._operation.require(wiki.scope)
        try:
            if self._is_query:
                value = self._adapter.validate_python(self._query(request), extra="forbid")
            else:
                body = await _body(request, MOST_BYTES, "The body is over 1 MB. Shorten its text.")
                value = self._adapter.validate_json(body or b"{}", strict=True, extra="forbid")
        except ValidationError as error:
            raise HTTPException(422, _in_words(error.errors())) from error
        arguments = {each.name: getattr(value, key) for key, each in self._fields.items()}
        if self._operation.takes_file:
            from wiki_build.tools.adding import most_bytes
            from wiki_build.tools.download import too_large

            most = most_bytes(wiki.project, value.name)
            arguments[DATA] = bytes(await _body(request, most, f"The file {too_large(most)}"))
        return arguments

    def described(self) -> dict[str, Any]:
        """For OpenAPI, which cannot see into `read`."""
        schema = self._adapter.json_schema()
        schema = _inlined(schema, schema.pop("$defs", {})) | {"additionalProperties": False}
        if not self._is_query:
            content = {"application/json": {"schema": schema}}
            return {"requestBody": {"required": True, "content": content}}
        required = schema.get("required", ())
        parameters = [
            {"name": key, "in": "query", "required": key in required, "schema": each}
            for key, each in schema["properties"].items()
        ]
        file = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}
        return {"parameters": parameters, **(file if self._operation.takes_file else {})}

    def _query(self, request: Request) -> dict[str, Any]:
        """Where there is no field, no key can be a misspelt one."""
        lists = {key for key, each in self._fields.items() if get_origin(each.type) is tuple}
        given = request.query_params
        return {k: given.getlist(k) if k in lists else given[k] for k in given if self._fields}


async def _body(request: Request, most: float, if_larger: str) -> bytearray:
    """It is read as JSON whatever the content type says, since `curl -d` calls it a form."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise HTTPException(413, if_larger)
    return body


def _inlined(value: Any, parts: Mapping[str, Any]) -> Any:
    if isinstance(value, dict) and isinstance(value.get("$ref"), str):
        return _inlined(parts[value["$ref"].rpartition("/")[2]], parts)
    if isinstance(value, dict):
        return {key: _inlined(each, parts) for key, each in value.items()}
    return [_inlined(each, parts) for each in value] if isinstance(value, list) else value


class Json(Response):
    """Encoded as the commands encode it, so that both give the same bytes."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return msgspec.json.encode(content)


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Json:
    return Json(Failure(message), status, headers)


def failure_of(error: Exception) -> StreamFailure:
    if isinstance(error, WikiError):
        return StreamFailure(str(error).encode(errors="replace").decode(), status_of(error))
    if isinstance(error, ClientDisconnect):
        return StreamFailure("The request broke off.", 400)
    _LOG.error("A request failed.", exc_info=error)
    return StreamFailure("The server met an error of its own. Its log has the cause.", 500)


def _in_words(faults: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's findings, without the values, which may be huge."""
    sentences = []
    for fault in list(faults)[:_MOST_FAULTS]:
        key = ".".join(map(str, fault["loc"])).removeprefix("query.")[:80]
        if fault["type"] in _UNKNOWN_KEY:
            sentences.append(f"`{key}` is not a known key.")
        elif fault["type"] == "missing":
            sentences.append(f"`{key}` is missing.")
        else:
            sentences.append(f"{f'`{key}`' if key else 'The body'}: {fault['msg']}.")
    return " ".join([*sentences, "/openapi.json describes each request."])


def handle_errors(app: FastAPI) -> None:
    """Those that FastAPI would answer in a form of its own. The guard answers the rest."""

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        return refusal(422, _in_words(error.errors()))

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        message = error.detail
        if message in ("Not Found", "Method Not Allowed"):
            message = f"There is no {request.method} at this path. /openapi.json lists the routes."
        return refusal(error.status_code, message, error.headers)
