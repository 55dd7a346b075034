"""Sending a message to a chat service, or as plain JSON."""

import logging
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

import httpx
from tenacity import Retrying, retry_if_result, stop_after_attempt

from wiki_build.errors import UsageError, WikiError
from wiki_build.settings.notify import DEFAULT_URL_VARIABLE, NotifySettings
from wiki_build.unattended.chat_text import chat_text
from wiki_build.unattended.webhook_address import Address, find_address
from wiki_build.unattended.webhook_formats import Reply, fix_for, is_accepted, request_for

TIMEOUT = 15.0
_ATTEMPTS = 3
_LONGEST_WAIT = 5
# After any other failure the message may have arrived, and a second try would double it.
_TURNED_AWAY = (httpx.codes.TOO_MANY_REQUESTS, httpx.codes.SERVICE_UNAVAILABLE)
_LONGEST_REPLY = 200_000
_LONGEST_QUOTE = 200
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_LOGGERS = ("httpx", *(f"httpcore.{part}" for part in ("connection", "http11", "proxy", "socks")))
_is_sending = ContextVar("is_sending", default=False)


class WebhookError(WikiError):
    """A message was not delivered, or is not known to be."""


def is_configured(settings: NotifySettings) -> bool:
    """A variable that is named counts even if it is unset, so that `check` reports it."""
    by_default = os.environ.get(DEFAULT_URL_VARIABLE, "").strip()
    return bool(settings.url or settings.url_variable or by_default)


def check(settings: NotifySettings) -> None:
    """Raises what can be known without sending. To have no webhook is no fault."""
    if is_configured(settings):
        find_address(settings)


def send(settings: NotifySettings, text: str, details: Mapping[str, object]) -> None:
    """`text` is plain text. Only plain JSON carries the `details`."""
    try:
        address = find_address(settings)
    except UsageError as error:
        raise WebhookError(str(error)) from None
    retrying = Retrying(
        retry=retry_if_result(lambda r: r.status in _TURNED_AWAY and r.wait <= _LONGEST_WAIT),
        wait=lambda state: state.outcome.result().wait if state.outcome else 0,
        stop=stop_after_attempt(_ATTEMPTS),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )
    message = chat_text(address.service, text, settings.keyword)
    reply = retrying(_post, address, *request_for(address, message, details, time.time()))
    if not is_accepted(address.service, reply):
        code = f", code {reply.code}" if reply.code else ""
        said = _quoted(address, f"status {reply.status}{code}: {reply.words}")
        raise WebhookError(
            f"The webhook did not accept the message ({said}). {fix_for(address, reply)}"
        )


def _post(address: Address, url: httpx.URL, body: bytes) -> Reply:
    deadline = time.monotonic() + TIMEOUT
    headers = {"Content-Type": "application/json; charset=utf-8"}
    try:
        with (
            _unlogged(),
            # A proxy could not reach this machine, and would see the URL.
            httpx.Client(
                timeout=TIMEOUT, follow_redirects=False, trust_env=url.host not in _THIS_MACHINE
            ) as client,
            client.stream("POST", url, content=body, headers=headers) as response,
        ):
            text = ""
            for part in response.iter_text():
                text += part
                if len(text) > _LONGEST_REPLY or time.monotonic() > deadline:
                    break
            return Reply(response.status_code, text, response.headers.get("Retry-After", ""))
    except httpx.ReadTimeout:
        cause = f"gave no answer in {TIMEOUT:g} s, though the message may have arrived"
    # All but the first come from a bad proxy or certificate file in the environment.
    except (httpx.HTTPError, httpx.InvalidURL, ImportError, OSError, ValueError) as error:
        cause = f"could not be reached ({_quoted(address, str(error) or type(error).__name__)})"
    # Raised out here, so that it does not carry httpx's error, which holds the URL.
    raise WebhookError(f"The webhook {cause}. Check the network, any proxy, and {address.kept_in}.")


def _quoted(address: Address, text: str) -> str:
    """Hidden before it is cut, or half a token would show."""
    line = " ".join(address.hide(text).split())
    return "".join(filter(str.isprintable, line[:_LONGEST_QUOTE])).rstrip(":. ")


@contextmanager
def _unlogged() -> Iterator[None]:
    """httpx logs each URL. What other threads request is logged as before."""
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_is_about_another_request)
    token = _is_sending.set(True)
    try:
        yield
    finally:
        _is_sending.reset(token)


def _is_about_another_request(_: logging.LogRecord) -> bool:
    return not _is_sending.get()
