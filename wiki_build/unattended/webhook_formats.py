"""What each service is sent, and how it says no.

apprise cannot send these: it signs neither Feishu's nor Lark's, takes WeCom's and DingTalk's
refusals for success, lets no Discord message forbid pings, and fixes each service's host.
"""

import base64
import hmac
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import httpx
import msgspec

from wiki_build.models.resets import asked_wait
from wiki_build.settings.notify import ServiceName
from wiki_build.unattended.webhook_address import Address

# The field that gives the verdict, and its value for a message that was accepted.
_VERDICTS: dict[ServiceName, tuple[str, object]] = {
    "telegram": ("ok", True),
    "feishu": ("code", 0),
    "lark": ("code", 0),
    "wecom": ("errcode", 0),
    "dingtalk": ("errcode", 0),
}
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


def request_for(
    address: Address, text: str, details: Mapping[str, object], now: float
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


@dataclass(frozen=True)
class Reply:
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


def is_accepted(service: ServiceName, reply: Reply) -> bool:
    """Several services refuse with status 200."""
    if not httpx.codes.is_success(reply.status):
        return False
    if service not in _VERDICTS:
        return True
    key, accepted = _VERDICTS[service]
    return bool(reply.fields.get(key) == accepted)


def fix_for(address: Address, reply: Reply) -> str:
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
