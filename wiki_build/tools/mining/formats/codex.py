"""A rollout of the Codex CLI: one event a line, with each turn stored twice."""

import html
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from wiki_build.tools.mining.formats.interface import (
    Chat,
    Message,
    Oddities,
    Record,
    joined,
    json_lines,
    list_of,
    own_words,
    record_of,
    records_of,
    text_of,
    time_of,
)

_INSTRUCTIONS = "# AGENTS.md instructions"
# The editor and the app put the open files, selections and comments before the request.
_WRAPPER = re.compile(
    r"(?s).*## My request for Codex:|\s*(?:#[^\n]*:\s*\n.*?|<.*?)?(?<![^\n])## My request:"
)
_COMMENT = re.compile(r'(?s)\nComment:\n(.*?)(?=\n##? )|"annotation": ?"((?:[^"\\]|\\.)*)"')
_SPOKEN = re.compile(r"(?s)\s*<realtime_delegation>\s*<input>(.*?)</input>")
# What a reply tells the app, which does not show it.
_FOR_THE_APP = re.compile(
    r"(?sm)<oai-mem-citation>.*?</oai-mem-citation>|^<oai-mem-citation>.*"
    r"|:{1,2}codex-[\w-]+\{[^{}\n]*\}|^::(?:git-[\w-]+|inbox-item)\{[^\n]*\}$"
)
_THREAD_ID = re.compile(r"rollout-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-([^_.]+)")
_EVENTS = {"user_message": True, "agent_message": False}
# From a day's folder up to the home: DD, MM, YYYY, sessions.
_DEPTH = 5


class _Turn(NamedTuple):
    is_person: bool
    blocks: list[str]
    time: float
    # Whether the log says that a person typed it.
    is_typed: bool | None = None


def is_own(record: Record) -> bool:
    """Early rollouts have their messages bare, with no envelope."""
    kind = record.get("type")
    is_wrapped = kind in ("session_meta", "response_item") and "payload" in record
    return is_wrapped or (kind == "message" and "role" in record)


def read(records: Iterable[Record], file: Path, oddities: Oddities) -> Chat:
    meta: Record = {}
    items: list[_Turn] = []
    events: list[_Turn] = []
    # What was submitted has an event. The context that Codex adds has none.
    submitted: set[str] = set()
    for record in records:
        payload, time = record_of(record.get("payload", record)), time_of(record.get("timestamp"))
        kind = text_of(payload.get("type"))
        if record.get("type") == "session_meta" or ("type" not in record and "id" in record):
            # A fork repeats its parent's after its own.
            meta = meta or payload
        elif kind == "message" and payload.get("role") in ("user", "assistant"):
            items.append(_turn(payload, time, oddities))
        elif kind in _EVENTS:
            events.append(_Turn(_EVENTS[kind], [text_of(payload.get("message"))], time))
            submitted.update(events[-1].blocks if _EVENTS[kind] else ())
        elif (item := record_of(payload.get("item"))).get("type") == "UserMessage":
            submitted.update(text_of(part.get("text")) for part in records_of(item.get("content")))
        elif kind == "thread_rolled_back":
            for turns in (items, events):
                _undo(turns, payload.get("num_turns"), submitted)
    messages = [each for turn in items or events if (each := _message(turn, submitted)).text]
    named = _THREAD_ID.match(file.name)
    name = text_of(meta.get("id")) or (named[1] if named else file.stem)
    # Most threads are never named, and Codex then lists them by their first prompt.
    prompts = (message.text for message in messages if message.is_person)
    return Chat(
        "Codex",
        name,
        _title(file, name) or next(prompts, ""),
        messages,
        time_of(meta.get("timestamp")),
        origin=text_of(meta.get("forked_from_id")),
        folder=text_of(meta.get("cwd")),
        is_automatic="subagent" in record_of(meta.get("source")),
    )


def _turn(payload: Record, time: float, oddities: Oddities) -> _Turn:
    blocks = records_of(payload.get("content"))
    if unknown := sum("text" not in b and b.get("type") != "input_image" for b in blocks):
        oddities["Codex blocks of an unknown kind"] += unknown
    texts = [text_of(block.get("text")) for block in blocks] or [text_of(payload.get("content"))]
    about = record_of(payload.get("internal_chat_message_metadata_passthrough"))
    kinds = [*map(text_of, list_of(about.get("content_item_kinds")))]
    if payload["role"] != "user" or len(kinds) != len(texts) or not all("." in k for k in kinds):
        return _Turn(payload["role"] == "user", texts, time)
    typed = [text for text, kind in zip(texts, kinds, strict=True) if kind.startswith("user.")]
    return _Turn(True, typed, time, is_typed=True)


def _message(turn: _Turn, submitted: set[str]) -> Message:
    if not turn.is_person:
        said = joined([_FOR_THE_APP.sub("", block).rstrip() for block in turn.blocks])
        return Message(False, said, turn.time, joined(turn.blocks))
    blocks = [block for block in turn.blocks if not block.lstrip().startswith(_INSTRUCTIONS)]
    if turn.is_typed or submitted:
        texts = [
            text.strip()
            for block in blocks
            for text in own_words([_request(block)], turn.is_typed or block in submitted)
        ]
    else:
        texts = [text.strip() for text in own_words([*map(_request, blocks)])]
    return Message(True, joined(texts), turn.time, joined(blocks))


def _request(block: str) -> str:
    if spoken := _SPOKEN.match(block):
        return "" if "transcript_tail_flush" in block else html.unescape(spoken[1])
    if wrapper := _WRAPPER.match(block):
        return joined([*map("".join, _COMMENT.findall(wrapper[0])), block[wrapper.end() :]])
    return block


def _undo(turns: list[_Turn], count: object, submitted: set[str]) -> None:
    left = count if isinstance(count, int) else 1
    while turns and left > 0:
        undone = _message(turns.pop(), submitted)
        left -= bool(undone.is_person and undone.text)


def _title(file: Path, thread: str) -> str:
    for folder in file.parents[:_DEPTH]:
        try:
            state = (index := folder / "session_index.jsonl").stat()
            return _titles(index, state.st_size, state.st_mtime_ns).get(thread, "")
        except OSError:
            continue
    return ""


@lru_cache(maxsize=4)
def _titles(index: Path, *_version: int) -> dict[str, str]:
    with index.open("rb") as stream:
        entries = json_lines(stream, Oddities())
        return {text_of(entry.get("id")): text_of(entry.get("thread_name")) for entry in entries}
