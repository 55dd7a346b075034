"""A conversation in ChatGPT's export: a tree of nodes, of which one branch is the visible chat."""

import re

from wiki_build.text.markup import fenced
from wiki_build.tools.mining.formats.interface import (
    Chat,
    Message,
    Record,
    Skipped,
    thread,
    words_in,
)

_HIDDEN_FLAGS = ("is_visually_hidden_from_conversation", "is_thinking_preamble_message")
_NOT_SPOKEN = {"thoughts", "reasoning_recap", "user_editable_context", "model_editable_context"}
_MARKER = re.compile("\ue200([^\ue200\ue201]*)\ue201")
# What is left of a torn marker, the citations of older exports, and the frame of a draft.
_DEBRIS = re.compile(r"[\ue200-\ue206]|【\d+(?::\d+)?†[^】\n]{0,200}】")
_DRAFT = re.compile(r"^:::writing\b.*\n((?s:.*?))(?:^:::[ \t]*$|\Z)", re.MULTILINE)


def is_own(record: Record) -> bool:
    return "mapping" in record


def read(record: Record, skipped: Skipped) -> Chat:
    nodes = record.record("mapping")
    parents = {key: nodes.record(key).text("parent") for key in nodes}
    leaf = record.text("current_node")
    visible = thread(parents, leaf if leaf in nodes else _newest_leaf(nodes, parents))
    messages = (_message(nodes.record(key).record("message"), skipped) for key in visible)
    return Chat(
        "ChatGPT",
        record.text("conversation_id") or record.text("id"),
        record.text("title"),
        [message for message in messages if message],
        record.time("update_time") or record.time("create_time"),
    )


def _newest_leaf(nodes: Record, parents: dict[str, str]) -> str:
    def time(key: str) -> float:
        own, above = (nodes.record(k).record("message") for k in (key, parents[key]))
        return own.time("create_time") or above.time("create_time")

    inner = set(parents.values())
    leaves = [key for key in nodes if key not in inner] or list(nodes)
    return max(reversed(leaves), key=time, default="")


def _message(message: Record, skipped: Skipped) -> Message | None:
    role = message.record("author").get("role")
    metadata = message.record("metadata")
    is_call = message.get("recipient") not in (None, "all")
    if role not in ("user", "assistant") or is_call or any(map(metadata.get, _HIDDEN_FLAGS)):
        return None
    text = _body(message.record("content"), skipped)
    if role == "assistant":
        text = _DRAFT.sub(r"\1", text)
    known = {each.text("matched_text"): each for each in metadata.records("content_references")}
    text = _MARKER.sub(lambda mark: _resolved(mark[1], Record.of(known.get(mark[0]))), text)
    text = _DEBRIS.sub("", text).rstrip()
    return Message(role == "user", text, message.time("create_time")) if text else None


def _body(content: Record, skipped: Skipped) -> str:
    kind = content.text("content_type")
    if kind in _NOT_SPOKEN:
        return ""
    if kind in ("code", "execution_output"):
        language = content.text("language")
        return fenced(content.text("text"), "" if language == "unknown" else language)
    if kind in ("tether_quote", "tether_browsing_display"):
        return content.text("text") or content.text("result")
    if "parts" not in content:
        skipped["ChatGPT messages of an unknown kind"] += 1
    return words_in(content.array("parts"))


def _resolved(marker: str, reference: Record) -> str:
    """An entity and a link are words of the sentence; a citation is a link to its page, or gone."""
    kind, *fields = marker.split("\ue202")
    if kind == "entity" and fields:
        quoted = re.findall(r'"((?:[^"\\]|\\.)*)"', fields[0])
        return str(quoted[:2][-1]) if quoted else reference.text("alt") or fields[0]
    urls = [item.text("url") for item in reference.records("items")]
    url = next((url for url in (*fields, *urls) if re.fullmatch(r"https?://[^\s<>]+", url)), "")
    if kind == "url" and fields:
        return f"[{fields[0]}](<{url}>)" if url else reference.text("alt") or fields[0]
    return f"([{url.split('/')[2]}](<{url}>))" if url else ""
