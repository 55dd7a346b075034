"""A wiki behind `wiki serve`."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TypeVar
from urllib.parse import urlencode

import httpx
import msgspec

from serve.interface import WikiReader
from serve.operations.base import Operation, Q, R, Several, as_tuple
from serve.protocol import (
    Failure,
    Hits,
    Links,
    Pages,
    StreamFailure,
    check_token,
    error_for,
    is_loopback,
)
from wiki_build.answering.results import (
    Answer,
    Entry,
    Filters,
    Graph,
    Health,
    Hit,
    OnStep,
    Page,
    PageLink,
    Question,
    SourceText,
    Step,
)
from wiki_build.errors import UsageError, WikiError

T = TypeVar("T")
# A walk's stream is never silent for this long, however slow the model is.
_TIMEOUT = httpx.Timeout(300, connect=10)


class Client(WikiReader):
    """Threads may share it. It raises the errors that the server's own `Wiki` raised."""

    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = url.rstrip("/")
        address = _parse(self.url)
        check_token(token or "")
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=_TIMEOUT,
            trust_env=not is_loopback(address.host),
            # Loading the certificates would take longer than an answer. No redirect is followed.
            verify=address.scheme == "https",
        )

    def close(self) -> None:
        self._http.close()

    def answer(self, question: Question, on_step: OnStep | None = None) -> Answer:
        with self._request("POST", "ask/stream", _body(question)) as response:
            answer = None
            # To its end, so that the connection can be used again.
            for name, data in self._events(response):
                if name == b"step" and on_step:
                    on_step(self._decode(data, Step))
                elif name == b"answer":
                    answer = self._decode(data, Answer)
                elif name == b"error":
                    failure = self._decode(data, StreamFailure)
                    raise error_for(failure.status, failure.error)
        if answer is None:
            raise WikiError(f"The reply from {self.url} ended without an answer. Ask again.")
        return answer

    def perform(self, operation: Operation[Q, R], request: Q) -> R:
        with self._request("POST", operation.route, _body(request)) as response, self._reaching():
            return self._decode(response.read(), operation.result)

    def page(self, name: str) -> Page:
        return self._get("page", Page, name=name)

    def links(self, name: str, question: str = "") -> list[PageLink]:
        return self._get("links", Links, name=name, question=question).links

    def source(self, path: str) -> SourceText:
        return self._get("source", SourceText, path=path)

    def graph(self) -> Graph:
        return self._get("graph", Graph)

    def health(self) -> Health:
        return self._get("health", Health)

    def _search(self, query: str, limit: int, filters: Filters) -> list[Hit]:
        return self._get("search", Hits, q=query, limit=str(limit), **_labels(filters)).hits

    def _index(self, filters: Filters) -> list[Entry]:
        return self._get("index", Pages, **_labels(filters)).pages

    def _get(self, route: str, kind: type[T], /, **query: Several) -> T:
        pairs = [(key, _encoded(each)) for key, given in query.items() for each in as_tuple(given)]
        with self._request("GET", f"{route}?{urlencode(pairs)}") as response, self._reaching():
            return self._decode(response.read(), kind)

    @contextmanager
    def _request(self, method: str, route: str, body: bytes = b"") -> Iterator[httpx.Response]:
        headers = {"Content-Type": "application/json"} if body else {}
        with self._reaching():
            request = self._http.build_request(
                method, f"/api/{route}", content=body, headers=headers
            )
            response = self._http.send(request, stream=True)
        with closing(response):
            if not response.is_success:
                with self._reaching():
                    raise self._refusal(response.status_code, response.read())
            yield response

    def _events(self, response: httpx.Response) -> Iterator[tuple[bytes, bytes]]:
        """httpx's own lines also end at U+2028 and its kin, which JSON leaves unescaped."""
        name = rest = b""
        with self._reaching():
            for chunk in response.iter_bytes():
                *lines, rest = (rest + chunk).split(b"\n")
                for field, _, value in (line.partition(b": ") for line in lines):
                    if field == b"event":
                        name = value
                    elif field == b"data":
                        yield name, value

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.InvalidURL as error:
            raise UsageError(f"The request cannot be sent: {error}. Shorten it.") from error
        except httpx.HTTPError as error:
            raise WikiError(
                f"{self.url} did not answer: {str(error).rstrip('.') or type(error).__name__}. "
                "Check that `wiki serve` is running there."
            ) from error

    def _refusal(self, status: int, body: bytes) -> WikiError:
        try:
            return error_for(status, msgspec.json.decode(body, type=Failure).error)
        except ValueError:
            return WikiError(
                f"{self.url} replied with status {status}, and not as a wiki does. Check that "
                "`wiki serve` is running there."
            )

    def _decode(self, data: bytes, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(data, type=kind)
        except ValueError as error:
            raise WikiError(
                f"The reply from {self.url} cannot be read: {error}. Check the address and the "
                "token, and that the server is of the same release."
            ) from error


def _parse(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host:
            return address
    raise UsageError(f"{url} is not a server's address. Give the one that `wiki serve` printed.")


def _labels(filters: Filters) -> dict[str, tuple[str, ...]]:
    return {"type": filters.types, "tag": filters.tags, "folder": filters.folders}


def _body(request: object) -> bytes:
    return _encoded(json.dumps(msgspec.to_builtins(request), ensure_ascii=False))


def _encoded(text: str) -> bytes:
    """A terminal in another encoding leaves lone surrogates in its arguments."""
    return text.encode(errors="replace")
