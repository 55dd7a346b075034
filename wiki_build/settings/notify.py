"""Where news goes."""

from typing import Annotated, Literal

from msgspec import Meta

from wiki_build.settings.table import Table, seconds

ServiceName = Literal[
    "slack", "discord", "telegram", "feishu", "lark", "wecom", "dingtalk", "json", "apprise"
]
DEFAULT_URL_VARIABLE = "WIKI_WEBHOOK_URL"
# A URL pasted here by mistake is refused, and so is never repeated as a variable's name.
_Variable = Annotated[str, Meta(pattern=r"^\w*\Z")]


class NotifySettings(Table, frozen=True):
    """Where `wiki up` sends news."""

    url: str = ""
    """The webhook's URL. It is a secret, so a variable is safer."""
    url_variable: _Variable = ""
    """The variable that holds the URL, if it is not `WIKI_WEBHOOK_URL`."""
    service: ServiceName | Literal["auto"] = "auto"
    """By default the URL decides, and an unknown host is sent JSON."""
    chat_id: int | str = ""
    """For Telegram, the chat's number or "@channel"."""
    secret_variable: _Variable = ""
    """The variable with the secret of a Feishu, Lark or DingTalk bot that wants signatures."""
    keyword: Annotated[str, Meta(max_length=100)] = ""
    """Opens each message, for a bot that requires it."""
    gap: str = "10m"
    """The least time between two messages about saved files."""

    def __post_init__(self) -> None:
        seconds(self.gap, "gap")
        if self.url and self.url_variable:
            raise ValueError("A webhook needs either a `url` or a `url_variable`, and not both")
