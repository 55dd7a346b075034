"""A conversation in ChatGPT's export: a tree of nodes, of which one branch is the visible chat."""

import re

from wiki_build.text.markup import fenced
from wiki_build.tools.mining.formats.interface import (
    Chat,
    Message,
    Oddities,
    Record,
    joined,
    list_of,
    record_of,
    records_of,
    text_of,
    thread,
    time_of,
)

_HIDDEN_FLAGS = ("is_visually_hidden_from_conversation", "is_thinking_preamble_message")
_NOT_SPOKEN = {"thoughts", "reasoning_recap", "user_editable_context", "model_editable_context"}
_MARKER = re.compile("\ue200([^\ue200\ue201]*)\ue201")
# What is left of a torn marker, the citations of older exports, and the frame of a draft.
_DEBRIS = re.compile(r"[\ue200-\ue206]|【\d+(?::\d+)?†[^】\n]{0,200}】")
_DRAFT = re.compile(r"^:::writing\b.*\n((?s:.*?))(?:^:::[ \t]*$|\Z)", re.MULTILINE)


def is_own(record: Record) -> bool:
    return "mapping" in record


def read(record: Record, oddities: Oddities) -> Chat:
    nodes = {key: record_of(node) for key, node in record_of(record.get("mapping")).items()}
    parents = {key: text_of(node.get("parent")) for key, node in nodes.items()}
    leaf = text_of(record.get("current_node"))
    visible = thread(parents, leaf if leaf in nodes else _newest_leaf(nodes, parents))
    messages = (_message(record_of(nodes[key].get("message")), oddities) for key in visible)
    return Chat(
        "ChatGPT",
        text_of(record.get("conversation_id")) or text_of(record.get("id")),
        text_of(record.get("title")),
        [message for message in messages if message],
        time_of(record.get("update_time")) or time_of(record.get("create_time")),
    )


def _newest_leaf(nodes: dict[str, Record], parents: dict[str, str]) -> str:
    def time(key: str) -> float:
        own, above = (record_of(nodes.get(k, {}).get("message")) for k in (key, parents[key]))
        return time_of(own.get("create_time")) or time_of(above.get("create_time"))

    inner = set(parents.values())
    leaves = [key for key in nodes if key not in inner] or list(nodes)
    return max(reversed(leaves), key=time, default="")


def _message(message: Record, oddities: Oddities) -> Message | None:
    role = record_of(message.get("author")).get("role")
    metadata = record_of(message.get("metadata"))
    is_call = message.get("recipient") not in (None, "all")
    if role not in ("user", "assistant") or is_call or any(map(metadata.get, _HIDDEN_FLAGS)):
        return None
    text = _body(record_of(message.get("content")), oddities)
    if role == "assistant":
        text = _DRAFT.sub(r"\1", text)
    references = records_of(metadata.get("content_references"))
    known = {text_of(reference.get("matched_text")): reference for reference in references}
    text = _MARKER.sub(lambda marker: _resolved(marker[1], known.get(marker[0], {})), text)
    text = _DEBRIS.sub("", text).rstrip()
    time = time_of(message.get("create_time"))
    return Message(role == "user", text, time) if text.strip() else None


def _body(content: Record, oddities: Oddities) -> str:
    kind = text_of(content.get("content_type"))
    if kind in _NOT_SPOKEN:
        return ""
    if kind in ("code", "execution_output"):
        language = text_of(content.get("language"))
        return fenced(text_of(content.get("text")), "" if language == "unknown" else language)
    if kind in ("tether_quote", "tether_browsing_display"):
        return text_of(content.get("text")) or text_of(content.get("result"))
    if "parts" not in content:
        oddities["ChatGPT messages of an unknown kind"] += 1
    # An object among the parts is an image, or else speech with its transcription.
    parts = list_of(content.get("parts"))
    return joined([text_of(part) or text_of(record_of(part).get("text")) for part in parts])


def _resolved(marker: str, reference: Record) -> str:
    """An entity and a link are words of the sentence; a citation is a link to its page, or gone."""
    kind, *fields = marker.split("\ue202")
    if kind == "entity" and fields:
        quoted = re.findall(r'"((?:[^"\\]|\\.)*)"', fields[0])
        return str(quoted[:2][-1]) if quoted else text_of(reference.get("alt")) or fields[0]
    urls = [text_of(item.get("url")) for item in records_of(reference.get("items"))]
    url = next((url for url in (*fields, *urls) if re.fullmatch(r"https?://[^\s<>]+", url)), "")
    if kind == "url" and fields:
        return f"[{fields[0]}](<{url}>)" if url else text_of(reference.get("alt")) or fields[0]
    return f"([{url.split('/')[2]}](<{url}>))" if url else ""
