"""Sending a message to a chat service, as plain JSON, or through apprise."""

import logging
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

import httpx
from tenacity import Retrying, retry_if_result, stop_after_attempt

from wiki_build.errors import UsageError, WikiError
from wiki_build.schedule.webhook_formats import (
    Address,
    Reply,
    chat_text,
    find_address,
    fix_for,
    is_accepted,
    request_for,
)
from wiki_build.settings.schedules import DEFAULT_URL_VARIABLE, NotifySettings

if TYPE_CHECKING:
    from apprise import Apprise

TIMEOUT = 15.0
_ATTEMPTS = 3
_LONGEST_WAIT = 5
# After any other failure the message may have arrived, and a second try would double it.
_TURNED_AWAY = (httpx.codes.TOO_MANY_REQUESTS, httpx.codes.SERVICE_UNAVAILABLE)
_LONGEST_REPLY = 200_000
_LONGEST_QUOTE = 200
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_LOGGERS = (
    *("apprise", "httpx", "urllib3.connection", "urllib3.connectionpool"),
    *(f"httpcore.{part}" for part in ("connection", "http11", "proxy", "socks")),
)
# While a message is being sent, the warnings that were kept out of the log.
_warnings: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


class WebhookError(WikiError):
    """A message was not delivered, or is not known to be."""


def is_configured(settings: NotifySettings) -> bool:
    """A variable that is named counts even if it is unset, so that `check` reports it."""
    by_default = os.environ.get(DEFAULT_URL_VARIABLE, "").strip()
    return bool(settings.url or settings.url_variable or by_default)


def check(settings: NotifySettings) -> None:
    """Raises what can be known without sending. To have no webhook is no fault."""
    if is_configured(settings) and (address := find_address(settings)).service == "apprise":
        _load_apprise(address)


def send(settings: NotifySettings, text: str, details: Mapping[str, object]) -> None:
    """`text` is plain text. Only plain JSON carries the `details`."""
    try:
        address = find_address(settings)
        message = chat_text(address.service, text, settings.keyword)
        if address.service == "apprise":
            _send_by_apprise(address, message)
        else:
            _send_to_webhook(address, message, details)
    except UsageError as error:
        raise WebhookError(str(error)) from None


def _send_to_webhook(address: Address, message: str, details: Mapping[str, object]) -> None:
    retrying = Retrying(
        retry=retry_if_result(lambda r: r.status in _TURNED_AWAY and r.wait <= _LONGEST_WAIT),
        wait=lambda state: state.outcome.result().wait if state.outcome else 0,
        stop=stop_after_attempt(_ATTEMPTS),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )
    reply = retrying(_post, address, *request_for(address, message, details, time.time()))
    if not is_accepted(address.service, reply):
        code = f", code {reply.code}" if reply.code else ""
        said = _quoted(address, f"status {reply.status}{code}: {reply.words}")
        raise WebhookError(
            f"The webhook did not accept the message ({said}). {fix_for(address, reply)}"
        )


def _load_apprise(address: Address) -> "Apprise":
    from apprise import Apprise, AppriseAsset, OverflowMode

    asset = AppriseAsset(app_id="wiki-build", app_desc="wiki-build", http_redirects=False)
    with _unlogged():
        service = Apprise.instantiate(address.url, asset)
    if service is None:
        raise UsageError(
            f"The webhook's URL in {address.kept_in} is not a web address, nor one that apprise "
            "can use. Copy it again, whole; docs/unattended.md names the services."
        )
    if service.secure_protocol in ("dingtalk", "wecombot"):
        raise UsageError(
            f"apprise would not notice if {service.service_name} refused a message. Put the bot's "
            f'https:// URL in {address.kept_in}, and leave `service` at "auto".'
        )
    if service.overflow_mode == OverflowMode.UPSTREAM:
        service.overflow_mode = OverflowMode.TRUNCATE
    return Apprise(service, asset)


def _send_by_apprise(address: Address, message: str) -> None:
    with _unlogged() as warnings:
        is_sent = _load_apprise(address).notify(message, body_format="text")
    if not is_sent:
        said = _quoted(address, " ".join(warnings)) or "apprise gave no reason"
        raise WebhookError(
            f"The message was not delivered ({said}). Check the network, and {address.kept_in}."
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
def _unlogged() -> Iterator[list[str]]:
    """These libraries log each URL. What other threads request is logged as before."""
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_is_about_another_request)
    warnings: list[str] = []
    token = _warnings.set(warnings)
    try:
        yield warnings
    finally:
        _warnings.reset(token)


def _is_about_another_request(record: logging.LogRecord) -> bool:
    warnings = _warnings.get()
    if warnings is not None and record.levelno >= logging.WARNING:
        warnings.append(record.getMessage())
    return warnings is None
