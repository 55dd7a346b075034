"""A rollout of the Codex CLI: one event a line, with each turn stored twice."""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from wiki_build.mining.formats.interface import (
    Chat,
    Message,
    Oddities,
    Record,
    joined,
    record_of,
    records_of,
    text_of,
    time_of,
)
from wiki_build.mining.formats.streams import json_lines

_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions|</?(?:environment_context|user_instructions|skill|image"
    r"|user_shell_command|turn_aborted|subagent_notification)[ >])"
)
_REQUEST = "## My request for Codex:"
_THREAD_ID = re.compile(r"rollout-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-([^_.]+)")
_EVENTS = {"user_message": True, "agent_message": False}
# From a day's folder up to the home: DD, MM, YYYY, sessions.
_DEPTH = 5


def is_own(record: Record) -> bool:
    """Early rollouts have their messages bare, with no envelope."""
    kind = record.get("type")
    is_wrapped = kind in ("session_meta", "response_item") and "payload" in record
    return is_wrapped or (kind == "message" and "role" in record)


def read(records: Iterable[Record], file: Path, oddities: Oddities) -> Chat:
    meta: Record = {}
    items: list[Message] = []
    events: list[Message] = []
    for record in records:
        payload, time = record_of(record.get("payload", record)), time_of(record.get("timestamp"))
        kind = text_of(payload.get("type"))
        if record.get("type") == "session_meta" or ("type" not in record and "id" in record):
            # A fork repeats its parent's after its own.
            meta = meta or payload
        elif kind == "message" and payload.get("role") in ("user", "assistant"):
            _add(items, payload["role"] == "user", _texts(payload.get("content"), oddities), time)
        elif kind in _EVENTS:
            _add(events, _EVENTS[kind], [text_of(payload.get("message"))], time)
        elif kind == "thread_rolled_back":
            for messages in (items, events):
                _undo(messages, payload.get("num_turns"))
    messages = items or events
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


def _texts(content: object, oddities: Oddities) -> list[str]:
    blocks = records_of(content)
    if unknown := sum("text" not in b and b.get("type") != "input_image" for b in blocks):
        oddities["Codex blocks of an unknown kind"] += unknown
    return [text_of(content), *(text_of(block.get("text")) for block in blocks)]


def _add(messages: list[Message], is_person: bool, texts: list[str], time: float) -> None:
    if is_person:
        own = (text for text in texts if not _INJECTED.match(text))
        texts = [text.rpartition(_REQUEST)[2].strip() for text in own]
    if text := joined(texts):
        messages.append(Message(is_person, text, time))


def _undo(messages: list[Message], turns: object) -> None:
    left = turns if isinstance(turns, int) else 1
    while messages and left > 0:
        left -= messages.pop().is_person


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
