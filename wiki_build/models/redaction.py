"""Keeping keys out of messages, even those that a server or a command echoes."""

import os
import re
from urllib.parse import unquote

from wiki_build.settings import ModelSettings

_HIDDEN = "[hidden]"
_KEY_LIKE_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
# Shorter values, as in TOKENIZERS_PARALLELISM=false, are ordinary words.
_SHORTEST_KEY = 8
_LOGIN = re.compile(r"(?:^|(?<=//))([^/\s]+)@")
_KEY_LIKE_TEXT = re.compile(
    r"(?<=Bearer )[^\s'\"]{8,}|(?<=Basic )[\w+/]{12,}=*|\bsk-[\w*.-]{8,}|(?<=[?&]key=)[^\s&'\"]+"
)


def public_address(url: str) -> str:
    """Without a login or a query, either of which may hold a key."""
    return _LOGIN.sub("", url).partition("?")[0]


def redact(text: str, settings: ModelSettings) -> str:
    for secret in sorted(_secrets(settings), key=len, reverse=True):
        # A short one is hidden only as a word of its own, or no message would stay legible.
        edge = r"\b" if len(secret) < _SHORTEST_KEY and secret.isalnum() else ""
        text = re.sub(edge + re.escape(secret) + edge, _HIDDEN, text)
    return _KEY_LIKE_TEXT.sub(_HIDDEN, text)


def _secrets(settings: ModelSettings) -> set[str]:
    likely = [value for name, value in os.environ.items() if _KEY_LIKE_NAME.search(name)]
    likely += re.findall(r"[?&][^=&]+=([^&]+)", settings.api_base)
    found = [value for value in likely if len(value) >= _SHORTEST_KEY]
    found.append(os.environ.get(settings.key_variable, ""))
    if login := _LOGIN.search(settings.api_base):
        password = login[1].split(":", 1)[-1]
        found += [login[1], password, unquote(password)]
    return {value.strip() for value in found} - {""}
