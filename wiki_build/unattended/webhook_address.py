"""Where a webhook leads. Its URL is a secret, so a message names only where it is kept."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

import httpx

from wiki_build.errors import UsageError
from wiki_build.settings.notify import DEFAULT_URL_VARIABLE, NotifySettings, ServiceName

_DOMAINS: dict[str, ServiceName] = {
    "hooks.slack.com": "slack",
    "hooks.slack-gov.com": "slack",
    "discord.com": "discord",
    "discordapp.com": "discord",
    "api.telegram.org": "telegram",
    "open.feishu.cn": "feishu",
    "open.larkoffice.com": "feishu",
    "open.larksuite.com": "lark",
    "qyapi.weixin.qq.com": "wecom",
    "oapi.dingtalk.com": "dingtalk",
}
_NOT_FOR_THE_WEB = re.compile(r"(?i)(?!https?:)\w+://\S*")
_HIDDEN = "[hidden]"
# Shorter parts of a URL, such as "bot" and "v2", are ordinary words.
_SHORTEST_TOKEN = 6


@dataclass(frozen=True)
class Address:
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


def guess_service(url: str) -> ServiceName:
    host = f".{httpx.URL(url).host}".rstrip(".")
    return next((name for end, name in _DOMAINS.items() if host.endswith(f".{end}")), "json")


def find_address(settings: NotifySettings) -> Address:
    if settings.url:
        kept_in, written = "`notify.url` in wiki.toml", settings.url.strip()
    else:
        variable = settings.url_variable or DEFAULT_URL_VARIABLE
        kept_in, written = f"the variable {variable}", _read(variable, "url_variable", "URL")
    if _NOT_FOR_THE_WEB.fullmatch(written):
        return Address("apprise", kept_in, written, "", _signing_secret(settings, "apprise"))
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
    return Address(service, kept_in, str(url), chat_id, _signing_secret(settings, service))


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
