"""Results and errors as JSON. Every error is `{"error": message}`."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from serve.protocol import Failure, StreamFailure, status_of
from wiki_build.errors import WikiError

_LOG = logging.getLogger(__name__)
_MOST_FAULTS = 5
_UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")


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
    _LOG.error("A request failed.", exc_info=error)
    return StreamFailure("The server met an error of its own. Its log has the cause.", 500)


def in_words(faults: Iterable[Mapping[str, Any]]) -> str:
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
    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        return refusal(422, in_words(error.errors()))

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        message = error.detail
        if message in ("Not Found", "Method Not Allowed"):
            message = f"There is no {request.method} at this path. /openapi.json lists the routes."
        return refusal(error.status_code, message, error.headers)

    @app.exception_handler(ClientDisconnect)
    async def gone(_: Request, error: ClientDisconnect) -> Response:
        return refusal(400, "The request broke off.")

    @app.exception_handler(WikiError)
    async def failed(_: Request, error: WikiError) -> Response:
        failure = failure_of(error)
        return refusal(failure.status, failure.error)
