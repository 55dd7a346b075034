"""A session of Claude Code: one record a line, chained by their ids."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from wiki_build.tools.mining.formats.interface import (
    Chat,
    Message,
    Record,
    Skipped,
    joined,
    own_words,
    thread,
)

# In the order in which Claude Code prefers them.
_TITLE_FIELDS = ("customTitle", "aiTitle", "lastPrompt", "summary")
_NOT_WORDS = ("isMeta", "isCompactSummary", "isApiErrorMessage")
_NOT_SPOKEN = ("thinking", "redacted_thinking", "tool_use", "tool_result", "image", "document")
# Notices that older logs do not label, and that no log labels while they are queued.
_NOTICE = re.compile(
    r"\s*(?:\[Request interrupted by user|Another Claude session sent a message"
    r"|Your claude\.ai usage limit has reset)"
)


class _Line(NamedTuple):
    # Its own record, or for a prompt that was typed during a turn, the one before it.
    place: str
    message: Message
    # One reply is spread over several lines.
    reply: str = ""
    is_queued: bool = False


@dataclass
class _Session:
    parents: dict[str, str] = field(default_factory=dict)
    lines: list[_Line] = field(default_factory=list)
    replies: dict[str, str] = field(default_factory=dict)
    # Of each prompt that had a turn, whoever wrote it.
    sent: set[str] = field(default_factory=set)
    latest: str = ""
    leaf: str = ""
    is_chained: bool = False


def is_own(record: Record) -> bool:
    return record.get("type") in ("user", "assistant") and isinstance(record.get("message"), dict)


def read(records: Iterable[Record], file: Path, skipped: Skipped) -> Chat:
    session, fields = _Session(), {}
    for number, record in enumerate(records):
        for name in (*_TITLE_FIELDS, "sessionId", "cwd"):
            if value := joined(_own([record.text(name)], None)):
                fields[name] = value
        if not (record.get("isSidechain") or record.get("teamName")):
            _take(session, record, str(number), skipped)
    messages = _messages(session)
    prompts = (message.text for message in messages if message.is_person)
    title = next((fields[name] for name in _TITLE_FIELDS if name in fields), next(prompts, ""))
    name, folder = fields.get("sessionId", file.stem), fields.get("cwd", "")
    return Chat("Claude Code", name, title, messages, folder=folder, is_automatic=not session.leaf)


def _take(session: _Session, record: Record, number: str, skipped: Skipped) -> None:
    time = record.time("timestamp")
    if record.get("type") == "queue-operation" and record.get("operation") == "enqueue":
        blocks = _blocks(record, skipped)
        typed = Message(True, joined(_own(blocks, None)), time, joined(blocks))
        session.lines.append(_Line(session.leaf, typed, is_queued=True))
    if not (is_own(record) or "uuid" in record):
        return
    own = record.text("uuid") or number
    # Compaction cuts the chain, and names the record before it in another field.
    parent = record.text("parentUuid") or record.text("logicalParentUuid")
    is_torn = parent not in session.parents and (parent or record.get("type") == "system")
    session.parents.setdefault(own, session.latest if is_torn else parent)
    session.latest, session.is_chained = own, session.is_chained or bool(parent)
    if is_own(record):
        message, is_person = record.record("message"), record["type"] == "user"
        session.leaf, session.replies[own] = own, message.text("id")
        blocks = _blocks(message, skipped)
        if is_person:
            session.sent.add(joined(blocks))
        if not (any(map(record.get, _NOT_WORDS)) or message.get("model") == "<synthetic>"):
            text = joined(_own(blocks, _is_typed(record)) if is_person else blocks)
            said = Message(is_person, text, time, joined(blocks) if is_person else "")
            session.lines.append(_Line(own, said, "" if is_person else session.replies[own]))


def _is_typed(record: Record) -> bool | None:
    source, origin = record.get("promptSource"), record.record("origin").get("kind")
    if source == "system" or origin not in (None, "human"):
        return False
    return True if origin or source in ("typed", "queued") else None


def _messages(session: _Session) -> list[Message]:
    live = set(thread(session.parents, session.leaf) if session.is_chained else session.parents)
    replies = {session.replies.get(key) for key in live} - {""}
    lines = [
        line
        for line in dict.fromkeys(session.lines)
        if line.message.text and (line.place in live or session.replies.get(line.place) in replies)
    ]
    # A queued prompt that had its own turn later is in the log twice.
    sent = {line.message.text for line in session.lines if not line.is_queued}
    merged: dict[str | int, list[Message]] = {}
    for number, line in enumerate(lines):
        is_repeat = line.message.text in sent or line.message.logged in session.sent
        if not (line.is_queued and is_repeat):
            merged.setdefault(line.reply or number, []).append(line.message)
    return [own[0]._replace(text=joined([part.text for part in own])) for own in merged.values()]


def _blocks(message: Record, skipped: Skipped) -> list[str]:
    texts = [message.text("content")]
    for block in message.records("content"):
        if block.get("type") == "text":
            texts.append(block.text("text"))
        elif block.get("type") not in _NOT_SPOKEN:
            skipped["Claude Code blocks of an unknown kind"] += 1
    return texts


def _own(blocks: list[str], is_typed: bool | None) -> list[str]:
    if is_typed is False:
        return []
    return [text for text in own_words(blocks, is_typed) if not _NOTICE.match(text)]
