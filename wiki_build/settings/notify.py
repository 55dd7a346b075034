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
    url: str = ""
    # The variable that holds the URL, if it is not the default one.
    url_variable: _Variable = ""
    service: ServiceName | Literal["auto"] = "auto"
    # For Telegram.
    chat_id: int | str = ""
    # The variable that holds the secret, for a Feishu or DingTalk bot that wants a signature.
    secret_variable: _Variable = ""
    # Opens each message, for a bot that accepts none without it.
    keyword: Annotated[str, Meta(max_length=100)] = ""
    # The least time between two messages about saved files.
    gap: str = "10m"

    def __post_init__(self) -> None:
        seconds(self.gap, "gap")
        if self.url and self.url_variable:
            raise ValueError("A webhook needs either a `url` or a `url_variable`, and not both")
