"""The routes under /api. Each is one call of the wiki."""

import re
from inspect import cleandoc
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from serve.http.callers import CallersWiki
from serve.http.replies import Json
from serve.http.requests import (
    IndexQuery,
    LinksQuery,
    PageQuery,
    SearchQuery,
    SourceQuery,
    body_schema,
    read_body,
    read_question,
)
from serve.http.walks import Walks
from serve.operations import OPERATIONS
from serve.operations.base import Operation
from serve.protocol import Failure, Hits, Links, Pages
from wiki_build.answering.results import Answer, Graph, Health, Page, Question, SourceText

_EVENTS = "text/event-stream"
Asked = Annotated[Question, Depends(read_question)]


def router() -> APIRouter:
    api = APIRouter(
        prefix="/api",
        responses={
            "4XX": {"model": Failure, "description": "Refused, not found, or wrongly asked."},
            503: {"model": Failure, "description": "The wiki or a model cannot be used."},
        },
        generate_unique_id_function=lambda route: route.name,
    )
    walks = Walks()

    @api.post("/ask", response_model=Answer, openapi_extra=body_schema(Question))
    async def ask(wiki: CallersWiki, question: Asked, request: Request) -> Response:
        """Walk the wiki, and answer with citations."""
        return Json(await walks.answer(wiki, question, request))

    @api.post(
        "/ask/stream",
        response_class=StreamingResponse,
        responses={200: {"content": {_EVENTS: {"schema": {"type": "string"}}}}},
        openapi_extra=body_schema(Question),
    )
    async def ask_stream(wiki: CallersWiki, question: Asked, request: Request) -> Response:
        """Server-sent events: `step` for each Step as it happens, then `answer` or `error`."""
        # The header has nginx pass each event on at once.
        headers = {"X-Accel-Buffering": "no"}
        return StreamingResponse(walks.stream(wiki, question, request), 200, headers, _EVENTS)

    @api.get("/search", response_model=Hits)
    def search(wiki: CallersWiki, by: Annotated[SearchQuery, Query()]) -> Response:
        """The best passage of each of the best pages, by words and by meaning."""
        hits = wiki.search(by.q, by.limit, types=by.type, tags=by.tag, folders=by.folder)
        return Json(Hits(hits))

    @api.get("/page", response_model=Page)
    def page(wiki: CallersWiki, by: Annotated[PageQuery, Query()]) -> Response:
        """A page's fields and its Markdown."""
        return Json(wiki.page(by.name))

    @api.get("/links", response_model=Links)
    def links(wiki: CallersWiki, by: Annotated[LinksQuery, Query()]) -> Response:
        """A page's explained links, in both directions."""
        return Json(Links(wiki.links(by.name, by.question)))

    @api.get("/index", response_model=Pages)
    def index(wiki: CallersWiki, by: Annotated[IndexQuery, Query()]) -> Response:
        """Every page that the filters let through."""
        return Json(Pages(wiki.index(types=by.type, tags=by.tag, folders=by.folder)))

    @api.get("/source", response_model=SourceText)
    def source(wiki: CallersWiki, by: Annotated[SourceQuery, Query()]) -> Response:
        """The text that citations count their lines in."""
        return Json(wiki.source(by.path))

    @api.get("/graph", response_model=Graph)
    def graph(wiki: CallersWiki) -> Response:
        """All pages, and the links between them."""
        return Json(wiki.graph())

    @api.get("/health", response_model=Health)
    def health(wiki: CallersWiki) -> Response:
        """The newest generation. A caller that lacks the server's token gets `ok` alone."""
        return Json(wiki.health())

    for operation in OPERATIONS:
        _add(api, operation)
    return api


def _add(api: APIRouter, operation: Operation[Any, Any]) -> None:
    async def perform(wiki: CallersWiki, request: Request) -> Response:
        asked = await read_body(request, operation.request)
        return Json(await run_in_threadpool(wiki.perform, operation, asked))

    api.add_api_route(
        f"/{operation.route}",
        perform,
        methods=["POST"],
        name=re.sub(r"\W", "_", operation.route),
        description=cleandoc(operation.run.__doc__ or ""),
        response_model=operation.result,
        openapi_extra=body_schema(operation.request),
    )
