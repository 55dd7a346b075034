"""Walking one top-level Markdown block for the paragraphs, rows and code inside it."""

import re

from markdown_it.tree import SyntaxTreeNode

from wiki_build.documents.containers import CALLOUT, container_label
from wiki_build.documents.draft import Draft, Span
from wiki_build.documents.html_tags import InlineFacts
from wiki_build.documents.inline import InlineReader
from wiki_build.documents.model import without_refs
from wiki_build.documents.passages import Leaf, cells_of, plain_text
from wiki_build.text.language import detect_language

_HEADING_ID = re.compile(r"\s*\{#([^\s{}]+)[^{}]*\}\Z")


def rows_of(node: SyntaxTreeNode) -> tuple[int, int]:
    assert node.map, node
    return node.map


def is_closed_fence(node: SyntaxTreeNode) -> bool:
    first, end = rows_of(node)
    return end - first == len(node.content.removesuffix("\n").split("\n")) + 1 + bool(node.content)


def _opens_quote(inline: SyntaxTreeNode) -> bool:
    paragraph = inline.parent
    quote = paragraph and paragraph.parent
    return quote is not None and quote.type == "blockquote" and quote.children[0] is paragraph


class LeafWalker:
    def __init__(self, draft: Draft, inline: InlineReader) -> None:
        self._draft = draft
        self._inline = inline
        self._language = detect_language(draft.text)

    def walk(self, node: SyntaxTreeNode, facts: InlineFacts, *, quoted: bool = False) -> list[Leaf]:
        if node.type in ("fence", "code_block", "formula"):
            first, end = rows_of(node)
            if node.type == "fence":
                first, end = first + 1, end - is_closed_fence(node)
            return [Leaf(self._draft.span_of_rows(first, end), is_code=True)] if first < end else []
        if node.type == "table":
            return self._table(node, facts)
        if node.type == "definition":
            if node.level:
                span = self._draft.span_of_rows(*rows_of(node))
                self._draft.replace(self._draft.text.index("[", span[0]), span[1])
            return []
        if node.type in ("inline", "html_block", "container_marker"):
            is_heading = node.parent is not None and node.parent.type == "heading"
            return [Leaf(self._text(node, facts), quoted=quoted, is_heading=is_heading)]
        quoted |= node.type == "blockquote"
        return [leaf for child in node.children for leaf in self.walk(child, facts, quoted=quoted)]

    def _text(self, node: SyntaxTreeNode, facts: InlineFacts) -> Span:
        start, source = self._locate(node)
        end = start + len(source)
        if node.type == "container_marker":
            label, title_at = container_label(source, self._language)
            # Inside a list, a hard break keeps the label off the line that follows.
            ending = "  " if node.level and label and title_at == len(source) else ""
            self._draft.replace(start, start + title_at, label + ending)
            self._inline.read(source[title_at:], start + title_at, facts)
        elif node.type == "html_block" and node.tag in ("table", "pre"):
            self._inline.read_html(source, start, facts)
        elif node.parent and node.parent.type == "heading":
            return self._heading(node.parent, start, source, facts)
        elif _opens_quote(node) and (callout := CALLOUT.match(source)):
            self._callout(callout, start, facts)
        else:
            self._inline.read(source, start, facts)
        return start, end

    def _callout(self, callout: re.Match[str], start: int, facts: InlineFacts) -> None:
        source, title_end = callout.string, start + callout.end()
        label, title_at = container_label(source, self._language)
        facts.labels.append(label.strip("* ·"))
        self._draft.replace(start, start + title_at, label)
        self._inline.read(source[title_at:], start + title_at, facts)
        if callout.end() < len(source) and self._draft.can_cut(title_end):
            # A hard break keeps the title off the line that follows.
            self._draft.replace(title_end, title_end, "  ")

    def _heading(self, node: SyntaxTreeNode, start: int, source: str, facts: InlineFacts) -> Span:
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
            start, end = self._draft.span_of_rows(*rows_of(row))
            source = self._draft.text[start:end].lstrip(" \t>")
            span = end - len(source), end
            self._inline.read(source, span[0], facts, in_table=True)
            leaves.append(Leaf(span, header=header))
            if len(leaves) == 1:
                header = tuple(map(plain_text, cells_of(without_refs(self._draft.parts(span)))))
        return leaves

    def _locate(self, node: SyntaxTreeNode) -> tuple[int, str]:
        """Where a node's content starts, and its text from there with markers blanked."""
        start, end = self._draft.span_of_rows(*rows_of(node))
        text = self._draft.text[start:end]
        lines, contents = text.split("\n"), node.content.split("\n")
        if len(lines) == len(contents):
            is_heading = node.parent is not None and node.parent.type == "heading"
            for index, (line, content) in enumerate(zip(lines, contents, strict=True)):
                content = content.strip()
                if is_heading:
                    line = re.sub(r"\s+#+$", "", line)
                at = max(0, line.rfind(content))
                lines[index] = " " * at + line[at:]
            text = "\n".join(lines).rstrip()
        source = text.lstrip()
        return start + len(text) - len(source), source
