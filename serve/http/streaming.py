"""Running a call that has steps: each as it happens, and no further than the client stays."""

import asyncio
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from concurrent.futures import Executor
from contextlib import aclosing, suppress

import msgspec
from fastapi import Request
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event
from starlette.requests import ClientDisconnect

from serve.http.payloads import failure_of
from wiki_build.answering.results import OnStep, Step

_PING_SECONDS = 15
Call = Callable[[OnStep], object]


async def result(call: Call, threads: Executor, request: Request) -> object:
    async with aclosing(_run(call, threads, request)) as run:
        async for event in run:
            if not isinstance(event, Step | None):
                return event
    raise ClientDisconnect


async def events(call: Call, threads: Executor, request: Request) -> AsyncIterator[bytes]:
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
