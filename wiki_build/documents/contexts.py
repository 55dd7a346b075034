"""What each passage stands under: its headings, and the line that leads in to it.

"Restart the database" means the opposite under "Do not:", so no passage is shown without these.
"""

import re

from msgspec.structs import replace

from wiki_build.documents.model import Block, Document, Passage, without_refs
from wiki_build.text.language import size
from wiki_build.text.sentences import split_sentences

_LONGEST = 300
_BOLD_LINE = re.compile(r"(?:\*\*|__|<b>)([^*_\n]+?)(?:\*\*|__|</b>)[:：]?")
# A line in bold serves as a heading below all others.
_BOLD_LEVEL = 7
_INTRODUCED = ("list", "table", "code", "html")


def with_contexts(document: Document) -> Document:
    blocks: list[Block] = []
    headings: list[tuple[int, str]] = []
    lead = ""
    for block in document.blocks:
        if level := _level(block):
            headings, lead = [each for each in headings if each[0] < level], ""
        elif blocks and block.kind not in ("caption", "properties"):
            before = next((each for each in reversed(blocks) if each.kind != "caption"), blocks[-1])
            is_run_on = before.kind in ("list", "table") and block.kind in (before.kind, "code")
            lead = lead if is_run_on else _lead_in(before, block)
        above = [*(text for _, text in headings), lead] if block.kind != "footnote" else []
        blocks.append(_under(block, tuple(filter(None, above))))
        headings += [(level, block.text)] * bool(level)
    return replace(document, blocks=tuple(blocks))


def is_question(text: str) -> bool:
    return text.endswith(("?", "？")) and size(text) <= _LONGEST


def last_sentence(text: str) -> str:
    """Cut at its start if need be, since its end says what follows."""
    sentence = (split_sentences(text[-3 * _LONGEST :]) or [""])[-1]
    return sentence if len(sentence) <= _LONGEST else f"…{sentence[-_LONGEST:]}"


def _level(block: Block) -> int:
    if block.kind == "heading":
        return block.level
    is_short = block.kind == "paragraph" and 0 < len(block.text) <= _LONGEST // 2
    is_title = is_short and not block.text.endswith((".", "。", "!", "！"))
    return _BOLD_LEVEL if is_title and _BOLD_LINE.fullmatch(without_refs(block.parts)) else 0


def _lead_in(before: Block, block: Block) -> str:
    if before.kind not in ("paragraph", "quote", "list") or _level(before) or not before.passages:
        return ""
    last = before.passages[-1]
    text = last.items[-1].text if last.items else "" if last.is_code else last.text
    is_introduced = block.kind in _INTRODUCED and before.kind == "paragraph"
    is_announced = text.endswith((":", "：")) or is_question(text)
    return last_sentence(text) if is_introduced or is_announced else ""


def _under(block: Block, above: tuple[str, ...]) -> Block:
    passages: list[Passage] = []
    opening: tuple[str, ...] = ()
    for passage in block.passages:
        passages.append(replace(passage, context=(*above, *opening, *passage.context)))
        # In plain text, a list is lines of one paragraph.
        lines = re.findall(r"(?m)^.{1,200}[:：](?=[ \t]*$)", passage.quote)
        if block.kind == "paragraph" and lines and lines[-1].strip() in passage.text:
            opening = (last_sentence(lines[-1].strip()),)
    return replace(block, passages=tuple(passages))
