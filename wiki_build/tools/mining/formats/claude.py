"""A conversation in Claude.ai's export: the messages of all its branches, in one list."""

from wiki_build.text.markup import fenced
from wiki_build.tools.mining.formats.interface import Chat, Message, Record, Skipped, joined, thread

_NOT_SPOKEN = ("thinking", "tool_result", "token_budget", "image", "injected_prompt_block")
_PLACEHOLDER = "This block is not supported on your current device yet."


def is_own(record: Record) -> bool:
    return "chat_messages" in record


def read(record: Record, skipped: Skipped) -> Chat:
    messages = [
        Message(each["sender"] == "human", text, each.time("created_at"))
        for each in _visible(record)
        if each.get("sender") in ("human", "assistant") and (text := _body(each, skipped))
    ]
    updated = record.time("updated_at") or record.time("created_at")
    return Chat("Claude", record.text("uuid"), record.text("name"), messages, updated)


def _visible(record: Record) -> list[Record]:
    messages = record.records("chat_messages")
    by_id = {message.text("uuid"): message for message in messages}
    parents = {key: each.text("parent_message_uuid") for key, each in by_id.items()}
    # An older export names no parents.
    if not any(parent and parent in by_id for parent in parents.values()):
        return messages
    leaf = record.text("current_leaf_message_uuid")
    if not leaf or leaf not in by_id:
        leaf = max(reversed(by_id), key=lambda key: by_id[key].time("created_at"))
    return [by_id[key] for key in thread(parents, leaf)]


def _body(message: Record, skipped: Skipped) -> str:
    """Without uploaded files, which are nobody's words here."""
    blocks = message.records("content")
    if not blocks:
        flat = message.text("text").replace(f"```\n{_PLACEHOLDER}\n```", "")
        return joined([flat.replace(_PLACEHOLDER, "")])
    texts = []
    for block in blocks:
        if block.get("type") in ("text", "voice_note"):
            texts.append(block.text("text"))
        elif block.get("type") == "tool_use":
            texts.append(_artifact(block.get("name"), block.record("input")))
        elif block.get("type") not in _NOT_SPOKEN:
            skipped["Claude blocks of an unknown kind"] += 1
    return joined(texts)


def _artifact(tool: object, given: Record) -> str:
    """What Claude wrote into a document or a file. A later patch to it is no text to read."""
    if tool == "artifacts":
        text, language = given.text("content"), given.text("language")
        return text if given.get("type") == "text/markdown" else fenced(text, language)
    if tool == "create_file":
        text, ending = given.text("file_text"), given.text("path").rpartition(".")[2]
        return text if ending == "md" else fenced(text, ending)
    return ""
