"""A message as Markdown that stays in its place. It is parsed, and written anew block by block.

So no fence stays open, no heading cuts the note, and nothing is hidden or links into the wiki.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from wiki_build.ingest.converters.interface import list_item, quote, tables
from wiki_build.pipeline.notes.markup import code_block, escaped
from wiki_build.text.language import one_line
from wiki_build.text.markup import UNSEEN_BOLD, as_prose, code_span, fenced

_PARSER = (
    MarkdownIt("commonmark", {"html": False, "maxNesting": 100})
    .enable("table")
    .disable(["reference", "lheading"])
)
# Chat tools write formulas so, and Markdown would take the backslashes away.
_FORMULA = re.compile(r"(`[^`]*`)|\\\(([^`\n]{1,500}?)\\\)|\\\[(\s[^`]{1,2000}?\s)\\\]")


@dataclass(frozen=True)
class Block:
    markdown: str
    # What a reader sees: each paragraph, item or row, or else each line of code.
    texts: tuple[str, ...]
    is_code: bool = False
    is_heading: bool = False


def blocks_of(message: str) -> list[Block]:
    blocks = []
    try:
        for node in SyntaxTreeNode(_PARSER.parse(message)).children:
            if (markdown := _block(node)).strip():
                is_code = node.type in ("fence", "code_block")
                blocks.append(Block(markdown, tuple(_texts(node)), is_code, node.type == "heading"))
    except RecursionError:
        # Rows of asterisks nest without end, and one message must not stop all mining.
        return [Block(fenced(message), tuple(message.split("\n")), is_code=True)]
    return blocks


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "fence" | "code_block":
            return code_block(node.content, node.info.strip().partition(" ")[0])
        case "heading":
            words = one_line(" ".join(_texts(node)))
            return f"**{escaped(words)}**" if words else ""
        case "paragraph":
            lines = _inline(_parsed(node.children[0])).split("\n")
            return "\n".join(as_prose(line.strip()) for line in lines if line.strip())
        case "blockquote":
            return quote(_blocks(node))
        case "bullet_list" | "ordered_list":
            return "\n".join(_items(node))
        case "table":
            header, *rows = ([_inline(cell) for cell in row] for row in _rows(node))
            return "\n\n".join(table for _, table in tables(header, rows or [[]]))
    return ""


def _blocks(node: SyntaxTreeNode) -> str:
    text = ""
    for child in node.children:
        if block := _block(child):
            # A blank line before a nested list would loosen the whole.
            is_tight = node.type == "list_item" and child.type == "bullet_list"
            text += ("\n" if is_tight else "\n\n") * bool(text) + block
    return text


def _items(node: SyntaxTreeNode) -> Iterator[str]:
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1)) % 10**8):
        marker = "- " if node.type == "bullet_list" else f"{number}. "
        if text := _blocks(item):
            yield list_item(marker, text)


def _rows(table: SyntaxTreeNode) -> list[list[SyntaxTreeNode]]:
    rows = (row for part in table.children for row in part.children)
    return [[_parsed(cell.children[0]) for cell in row.children] for row in rows]


def _parsed(inline: SyntaxTreeNode) -> SyntaxTreeNode:
    source = _FORMULA.sub(lambda m: m[1] or code_span((m[2] or m[3]).strip()), inline.content)
    if source == inline.content:
        return inline
    return SyntaxTreeNode(_PARSER.parseInline(source)).children[0]


def _inline(node: SyntaxTreeNode) -> str:
    # A `!` before a link would make an image of it.
    parts = [*map(_inline, node.children), ""]
    inner = "".join(
        f"{part[:-1]}\\!" if part.endswith("!") and after.startswith("[") else part
        for part, after in pairwise(parts)
    )
    match node.type:
        case "text" | "text_special":
            return escaped(UNSEEN_BOLD.sub(r"\1", node.content))
        case "code_inline":
            return code_span(node.content)
        case "softbreak" | "hardbreak":
            return "\n"
        case "strong" | "em":
            return f"{node.markup}{inner}{node.markup}"
        case "link" if re.match("https?://", target := str(node.attrs["href"])):
            return f"[{inner}](<{target}>)"
    # An image is not fetched, and a link to a file of the chat would lead nowhere.
    return inner


def _texts(node: SyntaxTreeNode) -> Iterator[str]:
    if node.type in ("fence", "code_block"):
        yield from node.content.split("\n")
    elif node.type == "table":
        header, *rows = ([_plain(cell) for cell in row] for row in _rows(node))
        for row in rows or [[""] * len(header)]:
            yield ", ".join(f"{name}: {cell}" for name, cell in zip(header, row, strict=False))
    elif node.type == "inline":
        yield one_line(_plain(node))
    else:
        for child in node.children:
            yield from _texts(child)


def _plain(node: SyntaxTreeNode) -> str:
    if node.type.endswith("break"):
        return "\n"
    if node.type in ("text", "text_special", "code_inline"):
        return UNSEEN_BOLD.sub(r"\1", node.content)
    return "".join(map(_plain, node.children))
