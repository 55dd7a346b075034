"""Sending a message to a chat service, as plain JSON, or through apprise.

apprise cannot serve the chat services: it signs neither Feishu's nor Lark's messages, takes WeCom's
and DingTalk's refusals for success, lets no Discord message forbid pings, and fixes each host.
"""

import base64
import hmac
import html
import json
import logging
import os
import re
import sys
import time
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, unquote

import httpx
import msgspec
from tenacity import Retrying, retry_if_result, stop_after_attempt

from wiki_build.errors import UsageError, WikiError
from wiki_build.models.channel import asked_wait
from wiki_build.settings.schedules import DEFAULT_URL_VARIABLE, NotifySettings, ServiceName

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
_NOT_FOR_THE_WEB = re.compile(r"(?i)(?!https?:)\w+://\S*")
_HIDDEN = "[hidden]"
# Shorter parts of a URL, such as "bot" and "v2", are ordinary words.
_SHORTEST_TOKEN = 6
_DISCORD_NO_PREVIEWS = 4
_SIGNATURE = "Check `secret_variable` under [notify] in wiki.toml, and this machine's clock."
_KEYWORD = "Set `keyword` under [notify] in wiki.toml to one that the bot requires."
_TOO_OFTEN = "Wait, or raise `gap` under [notify] in wiki.toml."
_FIXES_BY_CODE = {
    "19021": _SIGNATURE,
    "19024": _KEYWORD,
    "310000": "Check `keyword` and `secret_variable` under [notify] in wiki.toml against the "
    "bot's security settings, and this machine's clock.",
    "11232": _TOO_OFTEN,
    "45009": _TOO_OFTEN,
    "130101": _TOO_OFTEN,
    "410100": _TOO_OFTEN,
    "90030": f"The organisation has used up its quota of webhook calls. {_TOO_OFTEN}",
}
_CUT_MARK = "…"
_JOINER = "\N{ZERO WIDTH JOINER}"
# Within @name, <at …>, <@id> and [label](address).
_INSIDE_MARKUP = re.compile(r"(?<=[@<])(?=\S)|(?<=\])(?=\()")
# Discord would show a backslash in a bare address, so one is matched first and left alone.
_DISCORD_MARKUP = re.compile(
    r"(?P<address>https?://[\w./%?=&#:+~-]+(?!\S))|[\\*_~`|<>\[\]]|(?<!\S)[#-]|(?<=\d)\.(?= )"
)


class WebhookError(WikiError):
    """A message was not delivered, or is not known to be."""


@dataclass(frozen=True)
class _Address:
    service: ServiceName
    # The setting or the variable that holds the URL.
    kept_in: str
    url: str = field(repr=False)
    chat_id: int | str
    secret: str = field(repr=False)

    def hide(self, text: str) -> str:
        """Without any part of the URL or the secret, which a server may echo."""
        site, _, rest = self.url.partition("://")[2].partition("/")
        names = re.split("[:@]", re.sub(r":\d+$", "", site))
        parts = re.split(r"[/:@,]|[?&][^=&]*=", f"{site}/{rest}")
        tokens = [part for part in parts if len(part) >= _SHORTEST_TOKEN]
        secrets = {self.url, self.secret, rest.partition("?")[0].strip("/"), *names, *tokens}
        forms = {form for s in secrets if s for form in (s, unquote(s), quote(s, safe=""))}
        return re.sub("|".join(map(re.escape, sorted(forms, key=len)[::-1])), _HIDDEN, text)


@dataclass(frozen=True)
class _Reply:
    status: int
    text: str
    retry_after: str

    @cached_property
    def fields(self) -> dict[str, Any]:
        with suppress(ValueError, RecursionError):
            if isinstance(parsed := json.loads(self.text), dict):
                return parsed
        return {}

    @property
    def code(self) -> str:
        return str(self.fields.get("errcode") or self.fields.get("code") or "")

    @property
    def words(self) -> str:
        keys = ("errmsg", "msg", "description", "message", "error")
        return str(next((self.fields[key] for key in keys if self.fields.get(key)), self.text))

    @property
    def wait(self) -> float:
        """The seconds that the service asks for, or one."""
        nested = self.fields.get("parameters")
        asked = (nested if isinstance(nested, dict) else self.fields).get("retry_after")
        wait = asked_wait(self.retry_after if asked is None else str(asked))
        return 1.0 if wait is None else wait


def is_configured(settings: NotifySettings) -> bool:
    """A variable that is named counts even if it is unset, so that `check` reports it."""
    by_default = os.environ.get(DEFAULT_URL_VARIABLE, "").strip()
    return bool(settings.url or settings.url_variable or by_default)


def check(settings: NotifySettings) -> None:
    """Raises what can be known without sending. To have no webhook is no fault."""
    if is_configured(settings) and (address := _find_address(settings)).service == "apprise":
        _load_apprise(address)


def send(settings: NotifySettings, text: str, details: Mapping[str, object]) -> None:
    """`text` is plain text. Only plain JSON carries the `details`."""
    try:
        address = _find_address(settings)
        message = chat_text(address.service, text, settings.keyword)
        if address.service == "apprise":
            _send_by_apprise(address, message)
        else:
            _send_to_webhook(address, message, details)
    except UsageError as error:
        raise WebhookError(str(error)) from None


def _send_to_webhook(address: _Address, message: str, details: Mapping[str, object]) -> None:
    retrying = Retrying(
        retry=retry_if_result(lambda r: r.status in _TURNED_AWAY and r.wait <= _LONGEST_WAIT),
        wait=lambda state: state.outcome.result().wait if state.outcome else 0,
        stop=stop_after_attempt(_ATTEMPTS),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )
    reply = retrying(_post, address, *_request_for(address, message, details, time.time()))
    verdict = _SERVICES[address.service].verdict
    if not (httpx.codes.is_success(reply.status) and verdict.items() <= reply.fields.items()):
        code = f", code {reply.code}" if reply.code else ""
        said = _quoted(address, f"status {reply.status}{code}: {reply.words}")
        raise WebhookError(
            f"The webhook did not accept the message ({said}). {_fix_for(address, reply)}"
        )


def _load_apprise(address: _Address) -> "Apprise":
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


def _send_by_apprise(address: _Address, message: str) -> None:
    with _unlogged() as warnings:
        is_sent = _load_apprise(address).notify(message, body_format="text")
    if not is_sent:
        said = _quoted(address, " ".join(warnings)) or "apprise gave no reason"
        raise WebhookError(
            f"The message was not delivered ({said}). Check the network, and {address.kept_in}."
        )


def _post(address: _Address, url: httpx.URL, body: bytes) -> _Reply:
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
            return _Reply(response.status_code, text, response.headers.get("Retry-After", ""))
    except httpx.ReadTimeout:
        cause = f"gave no answer in {TIMEOUT:g} s, though the message may have arrived"
    # All but the first come from a bad proxy or certificate file in the environment.
    except (httpx.HTTPError, httpx.InvalidURL, ImportError, OSError, ValueError) as error:
        cause = f"could not be reached ({_quoted(address, str(error) or type(error).__name__)})"
    # Raised out here, so that it does not carry httpx's error, which holds the URL.
    raise WebhookError(f"The webhook {cause}. Check the network, any proxy, and {address.kept_in}.")


def _quoted(address: _Address, text: str) -> str:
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


# Where a webhook leads. Its URL is a secret, so a message names only where it is kept.


def guess_service(url: str) -> ServiceName:
    host = f".{httpx.URL(url).host}".rstrip(".")
    names = (n for n, each in _SERVICES.items() for d in each.domains if host.endswith(f".{d}"))
    return next(names, "json")


def _find_address(settings: NotifySettings) -> _Address:
    if settings.url:
        kept_in, written = "`notify.url` in wiki.toml", settings.url.strip()
    else:
        variable = settings.url_variable or DEFAULT_URL_VARIABLE
        kept_in, written = f"the variable {variable}", _read(variable, "url_variable", "URL")
    if _NOT_FOR_THE_WEB.fullmatch(written):
        return _Address("apprise", kept_in, written, "", _signing_secret(settings, "apprise"))
    url = _parse(written)
    if url is None:
        raise UsageError(
            f"The webhook's URL in {kept_in} is not a web address. "
            "Copy it again, whole, from its https:// on."
        )
    guess = guess_service(written)
    if guess != "json" and url.scheme != "https":
        raise UsageError(
            f"The webhook's URL in {kept_in} would be sent unencrypted. Begin it with https://."
        )
    service = guess if settings.service == "auto" else settings.service
    chat_id = settings.chat_id or url.params.get("chat_id", "")
    if service == "telegram":
        _check_telegram(url, chat_id, kept_in)
    return _Address(service, kept_in, str(url), chat_id, _signing_secret(settings, service))


def _parse(written: str) -> httpx.URL | None:
    """The error is dropped, because it quotes the URL."""
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(written)
        is_whole = url.scheme in ("http", "https") and url.host and not re.search(r"\s", written)
        # The resolver would fail on an empty or overlong part of the name.
        if is_whole and url.raw_host.decode().encode("idna") and 0 <= (url.port or 0) < 2**16:
            return url
    return None


def _check_telegram(url: httpx.URL, chat_id: int | str, kept_in: str) -> None:
    if not url.path.lower().endswith("/sendmessage"):
        raise UsageError(
            f"The Telegram URL in {kept_in} names no method. End it with /bot<token>/sendMessage."
        )
    if not chat_id:
        raise UsageError(
            "wiki.toml: Telegram needs to know the chat. Set `chat_id` under [notify] "
            'to its number, or to "@channel".'
        )


def _signing_secret(settings: NotifySettings, service: ServiceName) -> str:
    if not settings.secret_variable:
        return ""
    if service not in ("feishu", "lark", "dingtalk"):
        raise UsageError(
            "wiki.toml: only Feishu, Lark and DingTalk take a signature, and the service is "
            f'"{service}". Remove `secret_variable` under [notify], or set `service`.'
        )
    return _read(settings.secret_variable, "secret_variable", "signing secret")


def _read(variable: str, key: str, content: str) -> str:
    if value := os.environ.get(variable, "").strip():
        return value
    # What does not look like a name may be the secret itself.
    name = variable if variable.isupper() else f"that `notify.{key}` names"
    raise UsageError(
        f"The variable {name} is not set. Put the webhook's {content} in it, "
        f"or correct `{key}` under [notify] in wiki.toml."
    )


# The request, and the service's reply.


def _request_for(
    address: _Address, text: str, details: Mapping[str, object], now: float
) -> tuple[httpx.URL, bytes]:
    url = httpx.URL(address.url)
    body: dict[str, object]
    match address.service:
        case "slack":
            body = {"text": text, "mrkdwn": False, "unfurl_links": False}
        case "discord":
            # Unless it is told to wait, Discord may lose a message and report nothing.
            url = url.copy_set_param("wait", "true")
            body = {"content": text, "allowed_mentions": {"parse": []}}
            body["flags"] = _DISCORD_NO_PREVIEWS
        case "telegram":
            body = {"chat_id": address.chat_id, "text": text}
            body["link_preview_options"] = {"is_disabled": True}
        case "feishu" | "lark":
            body = {"msg_type": "text", "content": {"text": text}}
            if address.secret:
                stamp = str(int(now))
                body |= {"timestamp": stamp, "sign": _sign(f"{stamp}\n{address.secret}", "")}
        case "wecom" | "dingtalk":
            body = {"msgtype": "text", "text": {"content": text}}
            if address.secret:
                stamp = str(int(now * 1000))
                sign = _sign(address.secret, f"{stamp}\n{address.secret}")
                url = url.copy_merge_params({"timestamp": stamp, "sign": sign})
        case _:
            body = {"text": text, **msgspec.to_builtins(dict(details), enc_hook=str)}
    return url, json.dumps(body, ensure_ascii=False).encode(errors="replace")


def _sign(key: str, message: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()


def _fix_for(address: _Address, reply: _Reply) -> str:
    if reply.code in _FIXES_BY_CODE:
        return _FIXES_BY_CODE[reply.code]
    if reply.status == httpx.codes.TOO_MANY_REQUESTS:
        return _TOO_OFTEN
    if httpx.codes.is_server_error(reply.status):
        return "The fault is the service's; try again later."
    if httpx.codes.is_redirect(reply.status):
        return f"Redirects are not followed; put the final URL in {address.kept_in}."
    if address.service == "telegram" and reply.status in (400, 403):
        return "Check `chat_id` under [notify] in wiki.toml, and that the bot is in that chat."
    return (
        f"Check that the webhook still exists, that {address.kept_in} holds its URL, "
        f'and that "{address.service}" is the right `service` under [notify].'
    )


# Text for a chat: it pings nobody, turns into no markup, and fits.


def _for_slack(text: str) -> str:
    return html.escape(text, quote=False)


def _for_discord(text: str) -> str:
    return _DISCORD_MARKUP.sub(lambda found: found["address"] or f"\\{found[0]}", text)


def _broken_up(text: str) -> str:
    """For services whose plain text has markup, but no way to escape it."""
    return _INSIDE_MARKUP.sub("\N{ZERO WIDTH SPACE}", text)


def _characters(text: str) -> int:
    """Most emoji count as two, which is the stricter way to count."""
    return len(text.encode("utf-16-le")) // 2


def _bytes(text: str) -> int:
    return len(text.encode())


def _bytes_as_json(text: str) -> int:
    return _bytes(json.dumps(text, ensure_ascii=False))


class _Service(NamedTuple):
    domains: tuple[str, ...]
    escape: Callable[[str], str]
    size: Callable[[str], int]
    limit: int
    # Several refuse with status 200. The reply's fields, if the message was accepted.
    verdict: Mapping[str, object] = {}


# The limit is on the whole request: 20,000 bytes, less room for the other fields.
_BY_REQUEST = _broken_up, _bytes_as_json, 19_800
_SERVICES: dict[ServiceName, _Service] = {
    "slack": _Service(("hooks.slack.com", "hooks.slack-gov.com"), _for_slack, _characters, 40_000),
    "discord": _Service(("discord.com", "discordapp.com"), _for_discord, _characters, 2_000),
    "telegram": _Service(("api.telegram.org",), _broken_up, _characters, 4_096, {"ok": True}),
    "wecom": _Service(("qyapi.weixin.qq.com",), _broken_up, _bytes, 2_048, {"errcode": 0}),
    "feishu": _Service(("open.feishu.cn", "open.larkoffice.com"), *_BY_REQUEST, {"code": 0}),
    "lark": _Service(("open.larksuite.com",), *_BY_REQUEST, {"code": 0}),
    "dingtalk": _Service(("oapi.dingtalk.com",), *_BY_REQUEST, {"errcode": 0}),
    # apprise cuts it again, to the limit of the service.
    "apprise": _Service((), _broken_up, _characters, 40_000),
    "json": _Service((), str, len, sys.maxsize),
}


def chat_text(service: ServiceName, text: str, keyword: str = "") -> str:
    """The keyword stays as it is written, or the bot would not find it."""
    opening = f"{keyword} " if keyword else ""
    # A file's name may hold bytes that are no text.
    text = text.encode(errors="replace").decode()
    _, escape, size, limit, _ = _SERVICES[service]
    if size(whole := opening + escape(text)) <= limit:
        return whole

    def cut_at(end: int) -> str:
        """Escaped after the cut, which therefore splits no escape."""
        return opening + escape(text[:end] + _CUT_MARK)

    ends = range(min(len(text), limit))
    most = bisect_right(ends, limit, key=lambda end: size(cut_at(end))) - 1
    end = _clean_end(text, most)
    # A shorter text can be longer once it is escaped, if the cut is in an address.
    while size(cut_at(end)) > limit:
        end -= 1
    return cut_at(end)


def _clean_end(text: str, most: int) -> int:
    """After a line or a word if one ends nearby, and never before an accent."""
    for gap in "\n ":
        if (found := text.rfind(gap, most * 3 // 4, most)) >= 0:
            return found + 1
    for end in range(most, most * 3 // 4, -1):
        if unicodedata.category(text[end])[0] != "M" and _JOINER not in text[end - 1 : end + 1]:
            return end
    return most
