"""A conversation in Claude.ai's export: the messages of all its branches, in one list."""

from wiki_build.text.markup import fenced
from wiki_build.tools.mining.formats.interface import (
    Chat,
    Message,
    Oddities,
    Record,
    joined,
    record_of,
    records_of,
    text_of,
    thread,
    time_of,
)

_NOT_SPOKEN = ("thinking", "tool_result", "token_budget", "image", "injected_prompt_block")
_PLACEHOLDER = "This block is not supported on your current device yet."


def is_own(record: Record) -> bool:
    return "chat_messages" in record


def read(record: Record, oddities: Oddities) -> Chat:
    messages = [
        Message(each["sender"] == "human", text, time_of(each.get("created_at")))
        for each in _visible(record)
        if each.get("sender") in ("human", "assistant") and (text := _body(each, oddities))
    ]
    updated = time_of(record.get("updated_at")) or time_of(record.get("created_at"))
    title = text_of(record.get("name"))
    return Chat("Claude", text_of(record.get("uuid")), title, messages, updated)


def _visible(record: Record) -> list[Record]:
    messages = records_of(record.get("chat_messages"))
    by_id = {text_of(message.get("uuid")): message for message in messages}
    parents = {key: text_of(each.get("parent_message_uuid")) for key, each in by_id.items()}
    # An older export names no parents.
    if not any(parent and parent in by_id for parent in parents.values()):
        return messages
    leaf = text_of(record.get("current_leaf_message_uuid"))
    if not leaf or leaf not in by_id:
        leaf = max(reversed(by_id), key=lambda key: time_of(by_id[key].get("created_at")))
    return [by_id[key] for key in thread(parents, leaf)]


def _body(message: Record, oddities: Oddities) -> str:
    """Without uploaded files, which are nobody's words here."""
    blocks = records_of(message.get("content"))
    if not blocks:
        flat = text_of(message.get("text")).replace(f"```\n{_PLACEHOLDER}\n```", "")
        return joined([flat.replace(_PLACEHOLDER, "")])
    texts = []
    for block in blocks:
        if block.get("type") in ("text", "voice_note"):
            texts.append(text_of(block.get("text")))
        elif block.get("type") == "tool_use":
            texts.append(_artifact(block.get("name"), record_of(block.get("input"))))
        elif block.get("type") not in _NOT_SPOKEN:
            oddities["Claude blocks of an unknown kind"] += 1
    return joined(texts)


def _artifact(tool: object, given: Record) -> str:
    """What Claude wrote into a document or a file. A later patch to it is no text to read."""
    if tool == "artifacts":
        text, language = text_of(given.get("content")), text_of(given.get("language"))
        return text if given.get("type") == "text/markdown" else fenced(text, language)
    if tool == "create_file":
        text, ending = (
            text_of(given.get("file_text")),
            text_of(given.get("path")).rpartition(".")[2],
        )
        return text if ending == "md" else fenced(text, ending)
    return ""
