"""`:::tip` containers, which neither GitHub nor Obsidian reads, as labelled quotes."""

from msgspec.structs import replace

from wiki_build.documents.draft import merged, substituted
from wiki_build.documents.model import Block, Ref
from wiki_build.documents.syntax import CONTAINER
from wiki_build.text.language import Language
from wiki_build.text.markup import escape

_CHINESE_NAMES = {
    "tip": "提示",
    "info": "信息",
    "note": "说明",
    "warning": "警告",
    "caution": "注意",
    "danger": "危险",
    "details": "详情",
}


def container_label(marker: str, language: Language) -> tuple[str, int]:
    """The bold name that replaces an opening marker, and where the author's title begins."""
    match = CONTAINER.fullmatch(marker)
    assert match, marker
    kind, title = match[1], match[2].strip()
    name = _CHINESE_NAMES.get(kind.lower(), kind) if language == "zh" else kind.capitalize()
    if not name or title.startswith(name):
        return "", match.start(2)
    return f"**{escape(name)}**" + (" · " if title else ""), match.start(2)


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
