"""Reading Markdown."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it.tree import SyntaxTreeNode
from msgspec.structs import replace

from wiki_build.documents.containers import quoted
from wiki_build.documents.draft import Draft, Span, merged, stripped, substituted
from wiki_build.documents.html_tags import InlineFacts
from wiki_build.documents.inline import InlineReader
from wiki_build.documents.leaves import LeafWalker, is_closed_fence, rows_of
from wiki_build.documents.metadata import read_metadata
from wiki_build.documents.model import Block, BlockKind, Document, Parts, Remark
from wiki_build.documents.passages import BLOCK_SIZE, Leaf, passages_of, split_paragraph
from wiki_build.documents.syntax import PARSER
from wiki_build.text.cuts import Piece, local_cuts
from wiki_build.text.language import size

_KINDS: dict[str, BlockKind] = {
    "heading": "heading",
    "table": "table",
    "blockquote": "quote",
    "fence": "code",
    "code_block": "code",
    "formula": "code",
    "hr": "rule",
    "container_marker": "caption",
    "footnote_reference": "footnote",
}
# Text that would start a heading or a fence, now that what stood before it is gone.
_ACCIDENTAL_BLOCK = r"(#{1,6}(?:\s|$)|```(?!.*`)|~~~|[=-]+[ \t]*$)"


def read_markdown(text: str, breaks: Sequence[int] = ()) -> Document:
    metadata, rows, warnings = read_metadata(text)
    reader = _BlockReader(text, rows, breaks)
    blocks = reader.read()
    left_out = [Remark(1, "front matter")] * bool(rows) + reader.left_out
    left_out.sort(key=lambda remark: remark.line)
    return Document(tuple(blocks), metadata, (*warnings, *reader.warnings), tuple(left_out))


class _BlockReader:
    def __init__(self, text: str, front_matter_rows: int, breaks: Sequence[int]) -> None:
        environment: dict[str, Any] = {}
        body = "\n" * front_matter_rows + "\n".join(text.split("\n")[front_matter_rows:])
        self._tree = SyntaxTreeNode(PARSER.parse(body, environment))
        self._draft = Draft(text, breaks)
        self._inline = InlineReader(self._draft, environment)
        self._walker = LeafWalker(self._draft, self._inline)
        # Anchors that stood alone, and so name the block after them.
        self._loose_anchors: list[str] = []
        self.left_out = self._inline.left_out
        self.warnings: list[Remark] = []

    def read(self) -> list[Block]:
        blocks: list[Block] = []
        opened: list[int] = []
        for node in self._tree.children:
            if node.type == "container_marker" and not node.content.strip(": \t"):
                if opened:
                    first = opened.pop()
                    blocks[first:] = quoted(blocks[first:], rows_of(node)[1])
                continue
            if node.type == "container_marker":
                opened.append(len(blocks))
            blocks += self._blocks(node)
        if blocks and self._loose_anchors:
            blocks[-1] = replace(blocks[-1], anchors=(*blocks[-1].anchors, *self._loose_anchors))
        for node in self._tree.children:
            if node.type == "definition" and node.meta["id"] not in self._inline.used_definitions:
                self.left_out.append(Remark(rows_of(node)[0] + 1, "an unused link definition"))
        return blocks

    def _blocks(self, node: SyntaxTreeNode) -> list[Block]:
        if node.type == "definition":
            return []
        if node.type.endswith("_list"):
            return self._list(node)
        facts = InlineFacts()
        leaves = self._walker.walk(node, facts)
        span = self._draft.span_of_rows(*rows_of(node))
        is_html = node.type == "html_block" and node.tag in ("table", "pre")
        kind = "html" if is_html else _KINDS.get(node.type, "paragraph")
        if kind == "paragraph":
            kind = "caption" if facts.captioned else kind
            pieces = split_paragraph(self._draft, leaves[0].span)
            found = [self._block(kind, p, [Leaf(p)], self._prose(p, facts), facts) for p in pieces]
            return [block for blocks in found for block in blocks]
        parts = self._parts(node, span, leaves)
        blocks = self._block(kind, span, leaves, parts, facts)
        if kind == "heading":
            return [replace(block, level=int(node.tag[1])) for block in blocks]
        if kind == "footnote":
            return [replace(block, defines=node.meta["label"].lower()) for block in blocks]
        return blocks

    def _parts(self, node: SyntaxTreeNode, span: Span, leaves: list[Leaf]) -> Parts:
        if node.type == "heading":
            return stripped(substituted(self._draft.parts(leaves[0].span), r"\s+", " "))
        if node.type == "hr":
            return ("---",)
        parts = self._draft.parts(span)
        if node.type == "html_block" and node.tag == "table":
            # An empty line would end the HTML.
            return stripped(substituted(parts, r"\n\s*\n", "\n"))
        if node.type == "fence" and not is_closed_fence(node):
            self.warnings.append(Remark(rows_of(node)[0] + 1, "this code fence is never closed"))
            return merged((*parts, f"\n{node.markup}"))
        return parts

    def _prose(self, span: Span, facts: InlineFacts) -> Parts:
        parts = self._draft.parts(span)
        if facts.unwrapped:
            parts = substituted(parts, r"[ \t]*\n\s*", "\n")
        parts = stripped(substituted(parts, rf"(?m)(?<=\n)[ \t]*{_ACCIDENTAL_BLOCK}", r"\\\1"))
        if (
            parts
            and isinstance(parts[0], str)
            and re.match(_ACCIDENTAL_BLOCK, parts[0], re.MULTILINE)
        ):
            return merged(("\\", *parts))
        return parts

    def _list(self, node: SyntaxTreeNode) -> list[Block]:
        items = [self._draft.span_of_rows(*rows_of(item)) for item in node.children]
        texts = [self._draft.text[start:end] for start, end in items]
        blocks = []
        for run in local_cuts([Piece(text, size(text)) for text in texts], BLOCK_SIZE):
            facts = InlineFacts()
            leaves = [leaf for i in run for leaf in self._walker.walk(node.children[i], facts)]
            span = items[run[0]][0], items[run[-1]][1]
            blocks += self._block("list", span, leaves, self._draft.parts(span), facts)
        return blocks

    def _block(
        self, kind: BlockKind, span: Span, leaves: list[Leaf], parts: Parts, facts: InlineFacts
    ) -> list[Block]:
        """One block, or none if only markup stood there."""
        self._loose_anchors += facts.anchors
        if all(isinstance(part, str) and not part.strip() for part in parts):
            return []
        marked: list[str] = []
        passages = passages_of(self._draft, leaves, marked)
        anchors, self._loose_anchors = tuple(self._loose_anchors), []
        return [
            Block(
                kind,
                *self._draft.lines_of(span),
                parts,
                passages,
                anchors=anchors,
                footnotes=tuple(dict.fromkeys(facts.footnotes)),
                marked=() if kind == "caption" else tuple(marked),
            )
        ]
