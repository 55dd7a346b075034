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
    Record,
    Skipped,
    joined,
    json_lines,
    own_words,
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


def read(records: Iterable[Record], file: Path, skipped: Skipped) -> Chat:
    meta = Record()
    items: list[_Turn] = []
    events: list[_Turn] = []
    # What was submitted has an event. The context that Codex adds has none.
    submitted: set[str] = set()
    for record in records:
        payload, time = Record.of(record.get("payload", record)), record.time("timestamp")
        kind = payload.text("type")
        if record.get("type") == "session_meta" or ("type" not in record and "id" in record):
            # A fork repeats its parent's after its own.
            meta = meta or payload
        elif kind == "message" and payload.get("role") in ("user", "assistant"):
            items.append(_turn(payload, time, skipped))
        elif kind in _EVENTS:
            events.append(_Turn(_EVENTS[kind], [payload.text("message")], time))
            submitted.update(events[-1].blocks if _EVENTS[kind] else ())
        elif (item := payload.record("item")).get("type") == "UserMessage":
            submitted.update(part.text("text") for part in item.records("content"))
        elif kind == "thread_rolled_back":
            for turns in (items, events):
                _undo(turns, payload.get("num_turns"), submitted)
    messages = [each for turn in items or events if (each := _message(turn, submitted)).text]
    named = _THREAD_ID.match(file.name)
    name = meta.text("id") or (named[1] if named else file.stem)
    # Most threads are never named, and Codex then lists them by their first prompt.
    prompts = (message.text for message in messages if message.is_person)
    return Chat(
        "Codex",
        name,
        _title(file, name) or next(prompts, ""),
        messages,
        meta.time("timestamp"),
        origin=meta.text("forked_from_id"),
        folder=meta.text("cwd"),
        is_automatic="subagent" in meta.record("source"),
    )


def _turn(payload: Record, time: float, skipped: Skipped) -> _Turn:
    blocks = payload.records("content")
    if unknown := sum("text" not in b and b.get("type") != "input_image" for b in blocks):
        skipped["Codex blocks of an unknown kind"] += unknown
    texts = [block.text("text") for block in blocks] or [payload.text("content")]
    about = payload.record("internal_chat_message_metadata_passthrough")
    kinds = [kind for kind in about.array("content_item_kinds") if isinstance(kind, str)]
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
        entries = json_lines(stream, Skipped())
        return {entry.text("id"): entry.text("thread_name") for entry in entries}
