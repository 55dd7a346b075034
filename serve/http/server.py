"""Running the server."""

import logging
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import uvicorn

from serve.http.app import create_app
from serve.local import Wiki
from serve.protocol import DEFAULT_PORT, TOKEN_VARIABLE, check_token, is_loopback
from serve.resident import server_work
from serve.tokens import Tokens, is_scoped
from wiki_build.answering.ranking import Reranker
from wiki_build.answering.scope import Scope
from wiki_build.errors import UsageError, WikiError
from wiki_build.running import LOOPBACK
from wiki_build.schedule.handover import taking_calls

_LOG = logging.getLogger(__name__)
_GRACE_SECONDS = 3
# Longer than clients keep an idle connection, so that none is closed just as it is reused.
_IDLE_SECONDS = 75


def run_server(
    wiki: Wiki,
    host: str = LOOPBACK,
    port: int = DEFAULT_PORT,
    token: str | None = None,
    *,
    on_ready: Callable[[str], object] = lambda url: None,
    stop: threading.Event | None = None,
    announce: bool = True,
) -> None:
    """Serve until `stop` is set or, in the main thread, until a signal, which is then raised again.

    `on_ready` gets the address once answers are quick. Without `announce`, nothing is written to
    the project, and its commands do not find the server.
    """
    _check_exposure(wiki.root, host, token)
    # The project's commands must not find a wiki with pages missing.
    announce &= wiki.scope == Scope()
    work = server_work(wiki)
    with _listen(host, port) as listener, ExitStack() as announced:
        address, port = listener.getsockname()[:2]
        config = uvicorn.Config(
            create_app(wiki, token, is_exposed=not is_loopback(host)),
            log_config=None,
            log_level="error",
            lifespan="off",
            ws="none",
            server_header=False,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        _warm_up(wiki)

        class Server(uvicorn.Server):
            async def startup(self, sockets: list[socket.socket] | None = None) -> None:
                await super().startup(sockets)
                if announce:
                    calls = taking_calls(wiki.root, tuple(work), lambda caller: caller.serve(work))
                    announced.enter_context(calls)
                on_ready(_url(address, port))

            async def on_tick(self, counter: int) -> bool:
                return await super().on_tick(counter) or (stop is not None and stop.is_set())

        Server(config).run([listener])


def check_address(root: Path, host: str, port: int, token: str | None) -> None:
    """Raises what `run_server` would, for a caller with slow things to do first."""
    _check_exposure(root, host, token)
    _listen(host, port).close()


def _check_exposure(root: Path, host: str, token: str | None) -> None:
    if token and is_scoped(token):
        raise UsageError(
            f"{TOKEN_VARIABLE} holds a token from `wiki token add`, and would let it do "
            "everything. Unset the variable, or give it a long random token of its own."
        )
    if token:
        check_token(token)
    elif not is_loopback(host) and not Tokens(root).are_in_use:
        raise UsageError(
            f"At {host or 'every address'}, other machines could read the wiki. Set a long random "
            f"token in the environment variable {TOKEN_VARIABLE}, run `wiki token add`, or leave "
            "out --host."
        )


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # A name that cannot be encoded is a TypeError.
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise UsageError(
            f"Port {port} of {host} cannot be used: {cause}. Check --host, or choose another "
            "port with --port; 0 takes any that is free."
        ) from error
    # asyncio does this only for sockets that it made. Without it, a reply can idle for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _warm_up(wiki: Wiki) -> None:
    """Load the models and the links. Early callers wait at the socket, and get no false "ok"."""
    try:
        for entry in wiki.index()[:1] if wiki.health().generation else ():
            wiki.links(entry.path, "wiki")
            setting, question = wiki.project.settings.asking.reranker, "What is it?"
            reranker = Reranker(wiki.snapshot(), setting, question)
            if not reranker.scores(question, [entry.title]) and reranker.failure:
                _LOG.warning("%s", reranker.failure)
    except WikiError as error:
        # A later build may mend it.
        _LOG.warning("%s", error)


def _url(address: str, port: int) -> str:
    address = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(address, address)
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
