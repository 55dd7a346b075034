"""A wiki behind `wiki serve`."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from typing import Any, TypeVar
from urllib.parse import urlencode

import httpx
import msgspec

from serve.declaring import DATA, ON_STEP, Arguments, Operation
from serve.operations import WikiReader
from serve.protocol import Failure, StreamFailure, check_token, error_for, is_loopback
from wiki_build.answering.results import Step
from wiki_build.errors import UsageError, WikiError

T = TypeVar("T")
# Its name, and its data.
Event = tuple[bytes, bytes]
# A walk's stream is never silent for this long, however slow the model is.
_TIMEOUT = httpx.Timeout(300, connect=10)
# What writes may build, which is silent for as long as it takes.
_BUILD_TIMEOUT = httpx.Timeout(300, connect=10, read=None)


class Client(WikiReader):
    """Threads may share it. It raises the errors that the server's own `Wiki` raised."""

    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = url.rstrip("/")
        address = _parse(self.url)
        check_token(token or "")
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            trust_env=not is_loopback(address.host),
            # Loading the certificates would take longer than an answer. No redirect is followed.
            verify=address.scheme == "https",
        )

    def close(self) -> None:
        self._http.close()

    def perform(self, operation: Operation, arguments: Arguments) -> Any:
        reply, on_step = None, arguments.get(ON_STEP)
        with closing(self._exchange(operation, arguments)) as events:
            # To their end, so that the connection can be used again.
            for name, data in events:
                if name == b"step" and on_step:
                    on_step(self._decode(data, Step))
                elif name == b"answer":
                    reply = self._decode(data, operation.reply)
                elif name == b"error":
                    failure = self._decode(data, StreamFailure)
                    raise error_for(failure.status, failure.error)
        if reply is None:
            raise WikiError(f"The reply from {self.url} ended without an answer. Ask again.")
        return getattr(reply, operation.key) if operation.key else reply

    def _exchange(self, operation: Operation, arguments: Arguments) -> Generator[Event]:
        """A reply that is no stream counts as the one event `answer`."""
        given = {name: value for name, value in arguments.items() if name != ON_STEP}
        path, body = operation.path + "/stream" * operation.streams, b""
        if operation.method == "GET" or operation.takes_file:
            body = given.pop(DATA, b"")
            path += f"?{_query(operation, given)}"
        else:
            plain = msgspec.to_builtins(given, enc_hook=dict)
            body = _encoded(json.dumps(plain, ensure_ascii=False))
        headers = {"Content-Type": "application/json"} if body and not operation.takes_file else {}
        timeout = _BUILD_TIMEOUT if operation.writes else _TIMEOUT
        try:
            with self._http.stream(
                operation.method, path, content=body, headers=headers, timeout=timeout
            ) as response:
                if not response.is_success:
                    raise self._refusal(response.status_code, response.read())
                if operation.streams:
                    yield from _events(response)
                else:
                    yield b"answer", response.read()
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


def _events(response: httpx.Response) -> Iterator[Event]:
    """httpx's own lines also end at U+2028 and its kin, which JSON leaves unescaped."""
    name = rest = b""
    for chunk in response.iter_bytes():
        *lines, rest = (rest + chunk).split(b"\n")
        for field, _, value in (line.partition(b": ") for line in lines):
            if field == b"event":
                name = value
            elif field == b"data":
                yield name, value


def _parse(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host:
            return address
    raise UsageError(f"{url} is not a server's address. Give the one that `wiki serve` printed.")


def _query(operation: Operation, given: Arguments) -> str:
    """A list repeats its key."""
    pairs = [
        (operation.query_names.get(name, name), _encoded(str(each)))
        for name, value in given.items()
        for each in (value if isinstance(value, tuple | list) else [value])
        if each is not None
    ]
    return urlencode(pairs)


def _encoded(text: str) -> bytes:
    """A terminal in another encoding leaves lone surrogates in its arguments."""
    return text.encode(errors="replace")
