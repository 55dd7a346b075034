"""`:::tip` containers and `> [!tip]` callouts as labelled quotes, which every program reads."""

import re

from msgspec.structs import replace

from wiki_build.documents.draft import merged, substituted
from wiki_build.documents.model import Block, Ref
from wiki_build.documents.syntax import CONTAINER
from wiki_build.text.language import Language
from wiki_build.text.markup import escape

CALLOUT = re.compile(r"\[!([\w-]+)(?:\|[^\]\n]*)?\](?![(\[])[+-]?[ \t]*(.*)")
_CHINESE_NAMES = {
    "tip": "提示",
    "info": "信息",
    "note": "说明",
    "warning": "警告",
    "caution": "注意",
    "danger": "危险",
    "details": "详情",
    "important": "重要",
    "question": "问题",
    "example": "示例",
    "abstract": "摘要",
    "summary": "摘要",
    "quote": "引用",
    "todo": "待办",
}


def container_label(marker: str, language: Language) -> tuple[str, int]:
    """The bold name that replaces an opening marker, and where the author's title begins."""
    match = CONTAINER.fullmatch(marker) or CALLOUT.match(marker)
    assert match, marker
    kind, title = match[1], match[2].strip()
    name = _CHINESE_NAMES.get(kind.lower(), kind) if language == "zh" else kind.capitalize()
    name = name.upper() if kind.lower() in ("faq", "tldr") else name
    if not name or title.startswith(name):
        return "", match.start(2)
    return f"**{escape(name)}**" + (" · " if title else ""), match.start(2)


def container_edges(node_type: str, source: str) -> tuple[bool, bool]:
    """Whether a top-level block opens a container, and whether it closes one."""
    if node_type == "container_marker":
        is_bare = not source.strip(": \t")
        return not is_bare, is_bare
    # Notion's callouts.
    return node_type == "paragraph" and source.startswith("<aside>"), source.endswith("</aside>")


def quoted(blocks: list[Block], last_line: int) -> list[Block]:
    """A container's label and content as one quote, unless that would alter code or a heading."""
    if not blocks or any(b.kind not in ("caption", "paragraph", "list", "quote") for b in blocks):
        return blocks
    if any(passage.is_code for block in blocks for passage in block.passages):
        return blocks
    parts: list[str | Ref] = []
    for block in blocks:
        parts += ["\n>\n> " if parts else "> ", *substituted(block.parts, r"\n", "\n> ")]
    return [
        replace(
            blocks[0],
            kind="quote",
            last=last_line,
            parts=merged(parts),
            passages=tuple(passage for block in blocks for passage in block.passages),
            anchors=tuple(anchor for block in blocks for anchor in block.anchors),
            footnotes=tuple(label for block in blocks for label in block.footnotes),
            marked=tuple(phrase for block in blocks[1:] for phrase in block.marked),
        )
    ]
