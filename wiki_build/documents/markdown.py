"""Reading Markdown."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from msgspec.structs import replace

from wiki_build.documents import logseq
from wiki_build.documents.containers import container_edges, quoted
from wiki_build.documents.draft import Span, merged, stripped, substituted
from wiki_build.documents.html_tags import InlineFacts
from wiki_build.documents.inline import InlineReader
from wiki_build.documents.leaves import LeafWalker, is_closed_fence, rows_of
from wiki_build.documents.metadata import origin_of, read_metadata
from wiki_build.documents.model import (
    ALONE,
    Block,
    BlockKind,
    Document,
    Parts,
    Remark,
    Surroundings,
)
from wiki_build.documents.omissions import (
    PLACEHOLDER,
    QUERY,
    AbridgedDraft,
    Omission,
    placeholders_in,
)
from wiki_build.documents.passages import BLOCK_SIZE, Leaf, split_paragraph
from wiki_build.documents.properties import property_blocks, shown_entries, values_in
from wiki_build.documents.syntax import DEEPEST, PARSER
from wiki_build.documents.tags import distinct_tags
from wiki_build.documents.templates import tags_in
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
# Lines such as "Status: Fired", as Notion and Dataview have them, which must not run together.
_PROPERTIES = re.compile(r"(?:[^\W\d][\w ]{0,30}(?:::? |：).+(?:\n|\Z)){2,}")
_DRAWING = re.compile(r"^excalidraw-plugin:", re.MULTILINE)


@dataclass(frozen=True)
class Dialect:
    parser: MarkdownIt = PARSER
    # What is no part of the text besides the placeholders, found before that is parsed. It is
    # given the values that a tag may name too.
    omissions: Callable[[str, Mapping[str, str]], list[Omission]] = lambda *_: []
    # Whether it has Obsidian's tags, highlights and inline footnotes.
    is_note: bool = False


def _notation_in(text: str, values: Mapping[str, str]) -> list[Omission]:
    # A placeholder's further lines are not indented, and would end the list that it stands in.
    text = PLACEHOLDER.sub(lambda found: re.sub(".", " ", found[0]), text)
    return [*logseq.markup_in(text, PARSER), *tags_in(text, PARSER, values)]


NOTE = Dialect(omissions=_notation_in, is_note=True)


def read_markdown(
    text: str, breaks: Sequence[int] = (), around: Surroundings = ALONE, dialect: Dialect = NOTE
) -> Document:
    metadata, rows, warnings = read_metadata(text, around.values)
    front_matter = "\n".join(text.split("\n", rows)[:rows])
    if _DRAWING.search(front_matter):
        return Document(left_out=(Remark(1, "a drawing"),))
    body = re.sub(".", " ", front_matter) + text[len(front_matter) :]
    values = around.values | values_in(front_matter) if "{" in body else {}
    reader = _BlockReader(body, breaks, dialect, values)
    blocks = reader.read()
    blocks[:0] = _front_blocks(front_matter, around.keys, blocks, reader.left_out)
    metadata = replace(metadata, tags=distinct_tags((*metadata.tags, *reader.hashtags)))
    left_out = [Remark(1, "front matter")] * bool(rows) + reader.left_out
    left_out.sort(key=lambda remark: remark.line)
    document = Document(tuple(blocks), metadata, (*warnings, *reader.warnings), tuple(left_out))
    return logseq.with_properties(document, body) if dialect is NOTE else document


def _front_blocks(
    front_matter: str, keys: Sequence[str], body: list[Block], left_out: list[Remark]
) -> list[Block]:
    has_text = any(block.kind not in ("heading", "rule") for block in body)
    has_query = any(remark.text == QUERY for remark in left_out)
    origin = origin_of(front_matter) if has_text else []
    cited = {block.first for block in origin}
    entries = [entry for entry in shown_entries(front_matter, keys) if entry.first not in cited]
    properties = property_blocks(entries, has_text=has_text, has_query=has_query)
    return sorted([*origin, *properties], key=lambda block: block.first)


class _BlockReader:
    def __init__(
        self, text: str, breaks: Sequence[int], dialect: Dialect, values: Mapping[str, str]
    ) -> None:
        environment: dict[str, Any] = {}
        omissions = [*placeholders_in(text, dialect.parser), *dialect.omissions(text, values)]
        self._draft = draft = AbridgedDraft(text, omissions, breaks)
        tokens = dialect.parser.parse(draft.text, environment)
        if any(token.level > DEEPEST for token in tokens):
            raise RecursionError  # The parser passes over whatever lies deeper than its limit.
        self._tree = SyntaxTreeNode(tokens)
        self._inline = InlineReader(draft, environment, is_note=dialect.is_note)
        self._walker = LeafWalker(draft, self._inline)
        self._found: list[Block] = []
        # Anchors that stood alone, and so name the block after them.
        self._loose_anchors: list[str] = []
        self.hashtags = self._inline.hashtags
        self.left_out = self._inline.left_out
        self.left_out += [draft.remark(o, o.what) for o in omissions if o.what]
        self.warnings: list[Remark] = []

    def read(self) -> list[Block]:
        blocks = self._found
        opened: list[int] = []
        for node in self._tree.children:
            span = self._draft.span_of_rows(*rows_of(node))
            opens, closes = container_edges(node.type, self._draft.text[span[0] : span[1]])
            opened += [len(blocks)] * opens
            if not (closes and node.type == "container_marker"):
                blocks += self._blocks(node)
            if closes and opened:
                first = opened.pop()
                blocks[first:] = quoted(blocks[first:], self._draft.lines_of(span)[1])
        if blocks:
            self._name_last_block()
        for node in self._tree.children:
            if node.type == "definition" and node.meta["id"] not in self._inline.used_definitions:
                self.left_out.append(self._remark(node, "an unused link definition"))
        return blocks

    def _name_last_block(self) -> None:
        last = self._found[-1]
        self._found[-1] = replace(last, anchors=(*last.anchors, *self._loose_anchors))
        self._loose_anchors = []

    def _remark(self, node: SyntaxTreeNode, text: str) -> Remark:
        return Remark(self._draft.line_of_row(rows_of(node)[0]), text)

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
        if node.type in ("table", "blockquote") and isinstance(parts[-1], str):
            # A block's id may have had the last line to itself.
            parts = (*parts[:-1], re.sub(r"\n[ \t>]*\Z", "", parts[-1]))
        if node.type == "html_block" and node.tag == "table":
            # An empty line would end the HTML.
            return stripped(substituted(parts, r"\n\s*\n", "\n"))
        if node.type == "fence" and not is_closed_fence(node):
            self.warnings.append(self._remark(node, "this code fence is never closed"))
            return merged((*parts, f"\n{node.markup}"))
        return parts

    def _prose(self, span: Span, facts: InlineFacts) -> Parts:
        parts = self._draft.parts(span)
        if _PROPERTIES.fullmatch(self._draft.text, *span):
            parts = substituted(parts, r"(?<![ \\])\n", "  \n")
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
            if facts.has_block_id and self._found:
                self._name_last_block()
            return []
        marked: list[str] = []
        passages = self._draft.passages(leaves, marked)
        anchors, self._loose_anchors = tuple(self._loose_anchors), []
        return [
            Block(
                kind,
                *self._draft.lines_of(span),
                parts,
                passages,
                anchors=anchors,
                footnotes=tuple(dict.fromkeys(facts.footnotes)),
                marked=()
                if kind == "caption"
                else tuple(m for m in marked if m not in facts.labels),
            )
        ]
