"""Reading Markdown: a note, a page in MDX, or the copy of a converted source."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from markdown_it.tree import SyntaxTreeNode
from msgspec.structs import replace

from wiki_build.ingest.parsing import logseq
from wiki_build.ingest.parsing.boxes import Boxes
from wiki_build.ingest.parsing.draft import (
    PLACEHOLDER,
    QUERY,
    Draft,
    Omission,
    Span,
    merged,
    stripped,
    substituted,
)
from wiki_build.ingest.parsing.inline import InlineFacts, InlineReader
from wiki_build.ingest.parsing.metadata import front_blocks, read_metadata, values_in
from wiki_build.ingest.parsing.model import (
    ALONE,
    Block,
    BlockKind,
    Document,
    Parts,
    Ref,
    Remark,
    Surroundings,
    distinct_tags,
    without_refs,
)
from wiki_build.ingest.parsing.passages import (
    BLOCK_SIZE,
    Leaf,
    as_parent,
    cells_of,
    passages_of,
    plain_text,
    split_paragraph,
)
from wiki_build.ingest.parsing.syntax import (
    CALLOUT,
    DEEPEST,
    MDX_PARSER,
    NOTE_PARSER,
    PARSER,
    CodeMap,
    container_label,
    parser_for,
)
from wiki_build.ingest.parsing.templates import javascript_in, tags_in
from wiki_build.text.language import detect_language, size
from wiki_build.text.sentences import Piece, local_cuts

_HEADING_ID = re.compile(r"\s*\{#([^\s{}]+)[^{}]*\}\Z")
_ENDS_FOLD = re.compile(r"</details>(?:\s*</?\w[^<>]*>)*\s*\Z", re.IGNORECASE)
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


def read_markdown(
    text: str, breaks: Sequence[int] = (), around: Surroundings = ALONE, syntax: str = "markdown"
) -> Document:
    """Only in a note, whose syntax is "markdown", are the signs of Obsidian and Logseq markup."""
    metadata, rows, warnings = read_metadata(text, around.values)
    front_matter = "\n".join(text.split("\n", rows)[:rows])
    if _DRAWING.search(front_matter):
        return Document(left_out=(Remark(1, "a drawing"),))
    body = re.sub(".", " ", front_matter) + text[len(front_matter) :]
    values = around.values | values_in(front_matter) if "{" in body else {}
    reader = _BlockReader(body, breaks, syntax, *_omissions(body, syntax, values))
    blocks = reader.read()
    has_text = any(block.kind not in ("heading", "rule") for block in blocks)
    has_query = any(remark.text == QUERY for remark in reader.left_out)
    blocks[:0] = front_blocks(front_matter, around.keys, has_text=has_text, has_query=has_query)
    metadata = replace(metadata, tags=distinct_tags((*metadata.tags, *reader.hashtags)))
    left_out = [Remark(1, "front matter")] * bool(rows) + reader.left_out
    left_out.sort(key=lambda remark: remark.line)
    document = Document(tuple(blocks), metadata, (*warnings, *reader.warnings), tuple(left_out))
    return logseq.with_properties(document, body) if syntax == "markdown" else document


def _omissions(
    text: str, syntax: str, values: Mapping[str, str]
) -> tuple[list[Omission], dict[int, int]]:
    """What is no part of the text, and where its boxes end. A template's tag may name `values`."""
    found: list[Omission] = []
    if PLACEHOLDER.search(text):
        code = CodeMap(text, parser_for(syntax))
        while each := code.search(PLACEHOLDER.pattern, found[-1].end if found else 0):
            found.append(Omission(*each.span(), each["what"]))
    if syntax == "markdown":
        boxes = Boxes(text, NOTE_PARSER)
        # A placeholder's further lines are not indented, and would end the list that it stands in.
        text = PLACEHOLDER.sub(lambda each: re.sub(".", " ", each[0]), text)
        found += *logseq.markup_in(text), *tags_in(text, NOTE_PARSER, values)
        return found + boxes.omissions, boxes.ends
    return found + javascript_in(text) if syntax == "mdx" else found, {}


class _BlockReader:
    def __init__(
        self,
        text: str,
        breaks: Sequence[int],
        syntax: str,
        omissions: list[Omission],
        box_ends: dict[int, int],
    ) -> None:
        environment: dict[str, Any] = {}
        self._draft = draft = Draft(text, breaks, omissions)
        tokens = (MDX_PARSER if syntax == "mdx" else PARSER).parse(draft.text, environment)
        if any(token.level > DEEPEST for token in tokens):
            raise RecursionError  # The parser passes over whatever lies deeper than its limit.
        self._tree = SyntaxTreeNode(tokens)
        self._inline = InlineReader(draft, environment, is_note=syntax == "markdown")
        self._walker = _LeafWalker(draft, self._inline)
        self._found: list[Block] = []
        self._box_ends = box_ends
        # The titles of the open boxes, each with the box's last line.
        self._titles: list[tuple[str, int]] = []
        # Anchors that stood alone, and so name the block after them.
        self._loose_anchors: list[str] = []
        self.hashtags, self.left_out = self._inline.hashtags, self._inline.left_out
        self.left_out += [
            Remark(draft.written_line_at(o.start), o.what) for o in omissions if o.what
        ]
        self.warnings: list[Remark] = []

    def read(self) -> list[Block]:
        blocks = self._found
        # Where each open container begins: a `:::` one, or Notion's `<aside>`.
        opened: list[int] = []
        for node in self._tree.children:
            span = _span_of(self._draft, node)
            source, is_marker = self._draft.text[slice(*span)], node.type == "container_marker"
            closes = not source.strip(": \t") if is_marker else source.endswith("</aside>")
            is_aside = node.type == "paragraph" and source.startswith("<aside>")
            if is_aside or (is_marker and not closes):
                opened.append(len(blocks))
            if not (closes and is_marker):
                blocks += self._blocks(node)
            if blocks and _ENDS_FOLD.search(source[-200:]):
                blocks[-1] = replace(blocks[-1], ends_fold=True)
            if closes and opened:
                first = opened.pop()
                blocks[first:] = _quoted(blocks[first:], self._draft.lines_of(span)[1])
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
        return Remark(self._draft.line_at(_span_of(self._draft, node)[0]), text)

    def _blocks(self, node: SyntaxTreeNode) -> list[Block]:
        if node.type == "definition":
            return []
        if node.type.endswith("_list"):
            return self._list(node)
        facts = InlineFacts()
        leaves = self._walker.walk(node, facts)
        span = _span_of(self._draft, node)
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
        opening = parts[0] if parts and isinstance(parts[0], str) else ""
        return merged(("\\", *parts)) if re.match(f"(?m){_ACCIDENTAL_BLOCK}", opening) else parts

    def _list(self, node: SyntaxTreeNode) -> list[Block]:
        items = [_span_of(self._draft, item) for item in node.children]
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
        passages = passages_of(self._draft, list(map(self._titled, leaves)), marked)
        anchors, self._loose_anchors = tuple(self._loose_anchors), []
        terms = () if kind == "caption" else tuple(m for m in marked if m not in facts.labels)
        block = Block(kind, *self._draft.lines_of(span), parts, passages, anchors=anchors)
        return [replace(block, footnotes=tuple(dict.fromkeys(facts.footnotes)), marked=terms)]

    def _titled(self, leaf: Leaf) -> Leaf:
        line = self._draft.line_at(leaf.span[0])
        self._titles = [(title, last) for title, last in self._titles if line <= last]
        if last := self._box_ends.pop(line, 0):
            title = plain_text(without_refs(self._draft.parts(leaf.span)))
            self._titles += [(as_parent(title), last)] * bool(title)
        return leaf._replace(titles=tuple(title for title, _ in self._titles))


def _quoted(blocks: list[Block], last_line: int) -> list[Block]:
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


def _rows_of(node: SyntaxTreeNode) -> tuple[int, int]:
    assert node.map, node
    return node.map


def _span_of(draft: Draft, node: SyntaxTreeNode) -> Span:
    return draft.span_of_rows(*_rows_of(node))


def is_closed_fence(node: SyntaxTreeNode) -> bool:
    first, end = _rows_of(node)
    return end - first == len(node.content.removesuffix("\n").split("\n")) + 1 + bool(node.content)


def _opens_quote(inline: SyntaxTreeNode) -> bool:
    paragraph = inline.parent
    quote = paragraph and paragraph.parent
    return quote is not None and quote.type == "blockquote" and quote.children[0] is paragraph


class _LeafWalker:
    """Walks one top-level block for the paragraphs, rows and code inside it."""

    def __init__(self, draft: Draft, inline: InlineReader) -> None:
        self._draft = draft
        self._inline = inline
        self._language = detect_language(draft.text)

    def walk(self, node: SyntaxTreeNode, facts: InlineFacts, *, quoted: bool = False) -> list[Leaf]:
        if node.type in ("fence", "code_block", "formula"):
            first, end = _rows_of(node)
            if node.type == "fence":
                first, end = first + 1, end - is_closed_fence(node)
            return [Leaf(self._draft.span_of_rows(first, end), is_code=True)] if first < end else []
        if node.type == "table":
            return self._table(node, facts)
        if node.type == "definition":
            if node.level:
                span = _span_of(self._draft, node)
                self._draft.replace(self._draft.text.index("[", span[0]), span[1])
            return []
        if node.type in ("inline", "html_block", "container_marker"):
            return [Leaf(self._text(node, facts), quoted=quoted)]
        if node.type == "heading":
            return [Leaf(self._heading(node, facts), quoted=quoted, is_heading=True)]
        quoted |= node.type == "blockquote"
        return [leaf for child in node.children for leaf in self.walk(child, facts, quoted=quoted)]

    def _text(self, node: SyntaxTreeNode, facts: InlineFacts) -> Span:
        start, source = self._locate(node)
        if node.type == "container_marker":
            label, title_at = container_label(source, self._language)
            # Inside a list, a hard break keeps the label off the line that follows.
            ending = "  " if node.level and label and title_at == len(source) else ""
            self._draft.replace(start, start + title_at, label + ending)
            self._inline.read(source[title_at:], start + title_at, facts)
        elif node.type == "html_block" and node.tag in ("table", "pre"):
            self._inline.read_html(source, start, facts)
        elif _opens_quote(node) and (callout := CALLOUT.match(source)):
            self._callout(callout, start, facts)
        else:
            self._inline.read(source, start, facts)
        return start, start + len(source)

    def _callout(self, callout: re.Match[str], start: int, facts: InlineFacts) -> None:
        source, title_end = callout.string, start + callout.end()
        label, title_at = container_label(source, self._language)
        facts.labels.append(label.strip("* ·"))
        self._draft.replace(start, start + title_at, label)
        self._inline.read(source[title_at:], start + title_at, facts)
        if callout.end() < len(source) and self._draft.can_cut(title_end):
            # A hard break keeps the title off the line that follows.
            self._draft.replace(title_end, title_end, "  ")

    def _heading(self, node: SyntaxTreeNode, facts: InlineFacts) -> Span:
        start, source = self._locate(node.children[0], is_heading=True)
        if explicit := _HEADING_ID.search(source):
            facts.anchors.append(explicit[1])
            self._draft.replace(start + explicit.start(), start + len(source))
            source = source[: explicit.start()]
        self._inline.read(source, start, facts)
        span = start, start + len(source)
        if node.level:
            facts.anchors.append(plain_text(without_refs(self._draft.parts(span))))
            if node.markup in ("#", "##") and source:
                # The top two levels belong to the page.
                marker = self._draft.text.rindex(node.markup, 0, start)
                self._draft.replace(marker, marker + len(node.markup), "###")
        return span

    def _table(self, node: SyntaxTreeNode, facts: InlineFacts) -> list[Leaf]:
        leaves: list[Leaf] = []
        header: tuple[str, ...] = ()
        for row in (row for section in node.children for row in section.children):
            start, end = _span_of(self._draft, row)
            source = self._draft.text[start:end].lstrip(" \t>")
            span = end - len(source), end
            self._inline.read(source, span[0], facts, in_table=True)
            leaves.append(Leaf(span, header=header))
            if len(leaves) == 1:
                header = tuple(map(plain_text, cells_of(without_refs(self._draft.parts(span)))))
        return leaves

    def _locate(self, node: SyntaxTreeNode, *, is_heading: bool = False) -> tuple[int, str]:
        """Where a node's content starts, and its text from there with markers blanked."""
        start, end = _span_of(self._draft, node)
        text = self._draft.text[start:end]
        lines, contents = text.split("\n"), node.content.split("\n")
        if len(lines) == len(contents):
            for index, (line, content) in enumerate(zip(lines, contents, strict=True)):
                content = content.strip()
                if is_heading:
                    line = re.sub(r"\s+#+$", "", line)
                at = max(0, line.rfind(content))
                lines[index] = " " * at + line[at:]
            text = "\n".join(lines).rstrip()
        source = text.lstrip()
        return start + len(text) - len(source), source
