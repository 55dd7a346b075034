"""Which conversations are read, and what in each has not been read before."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Literal

from wiki_build.hashing import digest_text
from wiki_build.settings import MiningSettings
from wiki_build.store.records import ChatRecord, Exchange
from wiki_build.text.language import CONTROL, TERMINAL_ESCAPE, UNSPACED, fold, one_line, shorten
from wiki_build.text.secrets import masked
from wiki_build.tools.mining.formats.interface import Chat, Message

Reason = Literal["automatic", "short", "untitled", "old", "unchanged", "deleted"]
# In characters. No assistant writes so much at once, so a longer message is a pasted log or file.
MAX_MESSAGE = 500_000
_TITLE_SIZE = 80
_SURROGATE = re.compile("[\ud800-\udfff]")
# A keyword in the title counts as so many in the text.
_TITLE_WEIGHT = 3


def objection(chat: Chat, settings: MiningSettings, since: float) -> Reason | None:
    """Age comes last, so that each conversation counted as old is one that `--since` would read."""
    if chat.is_automatic:
        return "automatic"
    if len(chat.messages) < max(1, settings.min_messages):
        return "short"
    if settings.needs_title and not chat.title.strip():
        return "untitled"
    return "old" if 0 < chat.last_active < since else None


def key_of(chat: Chat) -> str:
    return f"{chat.tool}:{_name(chat.id) or _opening(chat)}"


def record_for(chat: Chat) -> ChatRecord:
    kin = [key_of(chat), _opening(chat)]
    kin += [key_of(replace(chat, id=chat.origin))] if chat.origin else []
    folder = re.split(r"[/\\]", chat.folder.rstrip("/\\"))[-1]
    return ChatRecord(chat.tool, key_of(chat).partition(":")[2], folder=_name(folder), kin=kin)


def title_of(chat: Chat) -> str:
    return shorten(one_line(clean(chat.title[:MAX_MESSAGE])), _TITLE_SIZE)


def clean(text: str) -> str:
    """Fit to be stored, shown and sent."""
    text = re.sub("\r\n?|[\u2028\u2029]", "\n", _SURROGATE.sub("\ufffd", text))
    return masked(CONTROL.sub("", TERMINAL_ESCAPE.sub("", text)))[0]


def mark_of(message: Message) -> str:
    """By content, since exports change a message without changing its time."""
    return digest_text(f"{message.is_person}{_SURROGATE.sub('', message.text.strip())}")[:12]


def unread_exchanges(chat: Chat, seen: set[str], first_number: int, now: float) -> list[Exchange]:
    """A question that was read before comes again with its further replies."""
    exchanges: list[Exchange] = []
    for turn in _turns(chat.messages):
        if unread := [message for message in turn if not _is_seen(message, seen)]:
            question = "\n\n".join(_fitted(message) for message in turn if message.is_person)
            answers = tuple(_fitted(message) for message in unread if not message.is_person)
            time = max(message.time for message in unread) or chat.last_active or now
            exchanges.append(Exchange(question, answers, time, first_number + len(exchanges)))
    return exchanges


def category_of(title: str, texts: Iterable[str], categories: Mapping[str, Sequence[str]]) -> str:
    """The one whose keywords come most often, or ""."""
    heading, body = fold(title), fold("\n".join(texts))
    counts: Counter[str] = Counter()
    for name, keywords in categories.items():
        if keywords:
            find = _finder(tuple(keywords)).findall
            counts[name] = _TITLE_WEIGHT * len(find(heading)) + len(find(body))
    return next((name for name, count in counts.most_common(1) if count), "")


@cache
def _finder(keywords: tuple[str, ...]) -> re.Pattern[str]:
    """A word is found whole, so that "ai" is not in "rain". Chinese has no such borders."""
    letter = f"[^\\W{UNSPACED}]"
    patterns = []
    for word in map(fold, keywords):
        # Its start is tested after it is found, which is much quicker.
        start = f"(?<!{letter}.{{{len(word)}}})" if re.match(letter, word) else ""
        end = f"s?(?!{letter})" if re.match(letter, word[-1]) else ""
        patterns.append(re.escape(word) + start + end)
    return re.compile("|".join(patterns))


def _is_seen(message: Message, seen: set[str]) -> bool:
    return any(mark_of(message._replace(text=t)) in seen for t in {message.text, message.logged})


def _turns(messages: Sequence[Message]) -> Iterator[list[Message]]:
    turn: list[Message] = []
    for message in messages:
        if message.is_person and turn and not turn[-1].is_person:
            yield turn
            turn = []
        turn.append(message)
    yield turn


def _fitted(message: Message) -> str:
    # Masked first, since half a key would not be recognised.
    text = clean(message.text)
    if len(text) <= MAX_MESSAGE:
        return text
    return f"{text[:MAX_MESSAGE]}\n\n({len(text) - MAX_MESSAGE:,} more characters are left out)"


def _opening(chat: Chat) -> str:
    """A branch or a resumed session begins with the same words at the same moment."""
    first = chat.messages[:2]
    return digest_text(f"{[*map(mark_of, first)]}{(first and first[0].time) or chat.id!a}")[:16]


def _name(text: str) -> str:
    return one_line(clean(text[:200]))
