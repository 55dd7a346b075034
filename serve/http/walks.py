"""Running a walk for a request: its steps as they happen, and no further than the client stays."""

import asyncio
import threading
from collections.abc import AsyncGenerator, AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress

import msgspec
from fastapi import Request
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event
from starlette.requests import ClientDisconnect

from serve.http.replies import failure_of
from serve.interface import WikiReader
from wiki_build.answering.results import Answer, Question, Step

_MOST_AT_ONCE = 32
_PING_SECONDS = 15


class Walks:
    def __init__(self) -> None:
        # Threads of their own, so that walks which wait for a model hold up no reading of pages.
        self._threads = ThreadPoolExecutor(_MOST_AT_ONCE, "walk")

    async def answer(self, wiki: WikiReader, question: Question, request: Request) -> Answer:
        async with aclosing(self._walk(wiki, question, request)) as walk:
            async for event in walk:
                if isinstance(event, Answer):
                    return event
        raise ClientDisconnect

    async def stream(
        self, wiki: WikiReader, question: Question, request: Request
    ) -> AsyncIterator[bytes]:
        try:
            async with aclosing(self._walk(wiki, question, request)) as walk:
                async for event in walk:
                    if event is None:
                        yield KEEPALIVE_COMMENT
                    else:
                        yield _event("step" if isinstance(event, Step) else "answer", event)
        except Exception as error:
            yield _event("error", failure_of(error))

    async def _walk(
        self, wiki: WikiReader, question: Question, request: Request
    ) -> AsyncGenerator[Step | Answer | None]:
        """None marks a long silence. It ends with no answer if the client leaves."""
        loop = asyncio.get_running_loop()
        events: asyncio.Queue[object] = asyncio.Queue()
        is_over = threading.Event()

        def on_step(step: Step) -> None:
            if is_over.is_set():
                raise ClientDisconnect
            loop.call_soon_threadsafe(events.put_nowait, step)

        walk = loop.run_in_executor(self._threads, wiki.answer, question, on_step)
        # The body has been read, so the only message still to come is that the client has left.
        leaving = asyncio.ensure_future(request.receive())
        for ending in (walk, leaving):
            ending.add_done_callback(events.put_nowait)
        try:
            while True:
                event = None
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PING_SECONDS):
                        event = await events.get()
                if not isinstance(event, Step | None):
                    break
                yield event
            if walk.done():
                yield walk.result()
        finally:
            is_over.set()
            walk.cancel()
            leaving.cancel()


def _event(name: str, value: object) -> bytes:
    return format_sse_event(event=name, data_str=msgspec.json.encode(value).decode())
