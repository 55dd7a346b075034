"""The application: a route for each operation, MCP and the viewer, all behind the guard."""

import asyncio
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import aclosing, suppress
from functools import partial
from importlib.metadata import version
from typing import Any

import msgspec
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event
from mcp.server import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from serve.declaring import ON_STEP, Operation
from serve.http.guard import CALLERS_WIKI, Callers, CallersWiki, Guard
from serve.http.payloads import MOST_BYTES, Json, RequestReader, failure_of, handle_errors
from serve.local import Wiki
from serve.mcp.server import serve_wiki
from serve.operations import operations
from serve.protocol import MCP_PATH, Failure
from serve.viewer import routes as viewer
from wiki_build.answering.results import OnStep, Step

_MOST_AT_ONCE = 32
_PING_SECONDS = 15
_EVENTS = "text/event-stream"
_SCHEMAS = "#/components/schemas/{name}"
Call = Callable[[OnStep], object]


def create_app(wiki: Wiki, token: str | None = None, *, is_exposed: bool = False) -> FastAPI:
    """One that `is_exposed` to other machines never does without tokens."""
    callers = Callers(wiki, token or "", is_exposed=is_exposed)
    app = FastAPI(
        title="wiki-build",
        version=version("wiki-build"),
        # These two pages would fetch their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    table = operations()
    (failure, *replies), schemas = msgspec.json.schema_components(
        [Failure, *(operation.reply for operation in table)], ref_template=_SCHEMAS
    )
    api = APIRouter(
        responses={
            "4XX": {"description": "Refused, not found, or wrongly asked.", **_json(failure)},
            503: {"description": "The wiki or a model cannot be used.", **_json(failure)},
        },
        generate_unique_id_function=lambda route: route.name,
    )
    # Threads of their own, so that calls which wait for a model hold up no reading of pages.
    slow = ThreadPoolExecutor(_MOST_AT_ONCE, "slow")
    for operation, reply in zip(table, replies, strict=True):
        _add_routes(api, operation, reply, slow)
    # This only tells OpenAPI of the token. The guard checks it.
    bearer = [Depends(HTTPBearer(auto_error=False))] if callers.need_tokens() else []
    app.include_router(api, dependencies=bearer)
    app.include_router(viewer.router())
    app.router.add_route(MCP_PATH, _McpRoute(slow), ["POST"], include_in_schema=False)  # type: ignore[arg-type]
    _add_schemas(app, schemas)
    handle_errors(app)
    app.add_middleware(Guard, callers=callers)
    return app


def _add_routes(api: APIRouter, operation: Operation, reply: Any, slow: Executor) -> None:
    reader = RequestReader(operation)

    async def call_for(wiki: Wiki, request: Request) -> Callable[..., object]:
        # The wiki's own method, which a subclass may have replaced.
        method, arguments = getattr(wiki, operation.name), await reader.read(request, wiki)
        if operation.streams:
            return lambda on_step: operation.call(method, arguments | {ON_STEP: on_step})
        return partial(operation.call, method, arguments)

    async def respond(wiki: CallersWiki, request: Request) -> Response:
        call = await call_for(wiki, request)
        if operation.streams:
            result = await _result(call, slow, request)
        elif operation.writes:
            result = await asyncio.wrap_future(slow.submit(call))
        else:
            result = await run_in_threadpool(call)
        return Json({operation.key: result} if operation.key else result)

    async def stream(wiki: CallersWiki, request: Request) -> Response:
        """Server-sent events: `step` for each Step as it happens, then `answer` or `error`."""
        call = await call_for(wiki, request)
        # The header has nginx pass each event on at once.
        headers = {"X-Accel-Buffering": "no"}
        return StreamingResponse(_events(call, slow, request), 200, headers, _EVENTS)

    name = operation.path.removeprefix("/api/").replace("/", "_")
    add = partial(api.add_api_route, methods=[operation.method], openapi_extra=reader.described())
    add(
        operation.path,
        respond,
        name=name,
        description=operation.description,
        responses={200: _json(reply)},
    )
    if operation.streams:
        add(
            f"{operation.path}/stream",
            stream,
            name=f"{name}_stream",
            response_class=StreamingResponse,
            responses={200: {"content": {_EVENTS: {"schema": {"type": "string"}}}}},
        )


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}


def _add_schemas(app: FastAPI, schemas: dict[str, Any]) -> None:
    """msgspec describes the results, since FastAPI knows only some of their types."""
    own = app.openapi

    def described() -> dict[str, Any]:
        document = own()
        document.setdefault("components", {})["schemas"] = schemas
        return document

    app.openapi = described  # type: ignore[method-assign]


class _McpRoute:
    """The SDK's transport, with no sessions, so that the guard sees the token of every call."""

    def __init__(self, threads: Executor) -> None:
        self._threads = threads
        # By scope, and by whether all tools are listed.
        self._servers: dict[object, MCPServer] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        wiki: Wiki = scope[CALLERS_WIKI]
        all_tools = Request(scope).query_params.get("tools") == "all"
        if (key := (wiki.scope, all_tools)) not in self._servers:
            self._servers[key] = serve_wiki(wiki, self._threads, all_tools=all_tools)
        server = self._servers[key]
        transport = server.streamable_http_app(
            streamable_http_path=MCP_PATH,
            stateless_http=True,
            max_request_body_size=MOST_BYTES,
            # The guard has checked the host and the origin, by the server's own rules.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        # A manager for each request needs no lifespan, which a mounted application is not given.
        async with server.session_manager.run():
            await transport(scope, receive, send)


# A call that has steps: each as it happens, and no further than the client stays.


async def _result(call: Call, threads: Executor, request: Request) -> object:
    async with aclosing(_run(call, threads, request)) as run:
        async for event in run:
            if not isinstance(event, Step | None):
                return event
    raise ClientDisconnect


async def _events(call: Call, threads: Executor, request: Request) -> AsyncIterator[bytes]:
    try:
        async with aclosing(_run(call, threads, request)) as run:
            async for event in run:
                if event is None:
                    yield KEEPALIVE_COMMENT
                else:
                    yield _event("step" if isinstance(event, Step) else "answer", event)
    except Exception as error:
        yield _event("error", failure_of(error))


async def _run(call: Call, threads: Executor, request: Request) -> AsyncGenerator[object]:
    """The steps, then the result, unless the client leaves. None marks a long silence."""
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[object] = asyncio.Queue()
    is_over = threading.Event()

    def on_step(step: Step) -> None:
        if is_over.is_set():
            raise ClientDisconnect
        loop.call_soon_threadsafe(queue.put_nowait, step)

    running = loop.run_in_executor(threads, call, on_step)
    # The body has been read, so the only message still to come is that the client has left.
    leaving = asyncio.ensure_future(request.receive())
    for ending in (running, leaving):
        ending.add_done_callback(queue.put_nowait)
    try:
        while True:
            event = None
            with suppress(TimeoutError):
                async with asyncio.timeout(_PING_SECONDS):
                    event = await queue.get()
            if not isinstance(event, Step | None):
                break
            yield event
        if running.done():
            yield running.result()
    finally:
        is_over.set()
        running.cancel()
        leaving.cancel()


def _event(name: str, value: object) -> bytes:
    return format_sse_event(event=name, data_str=msgspec.json.encode(value).decode())
