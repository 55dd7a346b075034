"""Text for a chat: it pings nobody, turns into no markup, and fits."""

import html
import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable
from typing import NamedTuple

from wiki_build.settings.notify import ServiceName

_CUT_MARK = "…"
_JOINER = "\N{ZERO WIDTH JOINER}"
# Within @name, <at …>, <@id> and [label](address).
_INSIDE_MARKUP = re.compile(r"(?<=[@<])(?=\S)|(?<=\])(?=\()")
# Discord would show a backslash in a bare address, so one is matched first and left alone.
_DISCORD_MARKUP = re.compile(
    r"(?P<address>https?://[\w./%?=&#:+~-]+(?!\S))|[\\*_~`|<>\[\]]|(?<!\S)[#-]|(?<=\d)\.(?= )"
)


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


class _Rules(NamedTuple):
    escape: Callable[[str], str]
    size: Callable[[str], int]
    limit: int


# The limit is on the whole request: 20,000 bytes, less room for the other fields.
_LIMITED_BY_REQUEST = _Rules(_broken_up, _bytes_as_json, 19_800)
_RULES: dict[ServiceName, _Rules] = {
    "slack": _Rules(_for_slack, _characters, 40_000),
    "discord": _Rules(_for_discord, _characters, 2_000),
    "telegram": _Rules(_broken_up, _characters, 4_096),
    "wecom": _Rules(_broken_up, _bytes, 2_048),
    "feishu": _LIMITED_BY_REQUEST,
    "lark": _LIMITED_BY_REQUEST,
    "dingtalk": _LIMITED_BY_REQUEST,
    # apprise cuts it again, to the limit of the service.
    "apprise": _Rules(_broken_up, _characters, 40_000),
}


def chat_text(service: ServiceName, text: str, keyword: str = "") -> str:
    """The keyword stays as it is written, or the bot would not find it."""
    opening = f"{keyword} " if keyword else ""
    # A file's name may hold bytes that are no text.
    text = text.encode(errors="replace").decode()
    if service == "json":
        return opening + text
    escape, size, limit = _RULES[service]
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
