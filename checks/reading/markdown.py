"""Blocks and links, by stock markdown-it with footnotes, wikilinks and formulas."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from markdown_it import MarkdownIt, rules_inline
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote.index import footnote_def

InlineRule = Callable[[StateInline, bool], bool]

CODE_SPAN = re.compile(r"\\.|(?<!`)(?P<ticks>`+)(?!`)(?s:.+?)(?<!`)(?P=ticks)(?!`)")
# [[1]](notes.md) is a Markdown link, but a bracket may follow a wikilink that has a label.
_WIKILINK = re.compile(r"!?\[\[(?![^\[\]|\n]+\]\]\()([^\[\]\n]+)\]\]")
_FORMULA = re.compile(r"(\$\$?)(?![\s$])[^$`\n]+?(?<![\s\\])\1(?![A-Za-z0-9])|\$\$ [^$`\n]+ \$\$")
# With nothing in it that could hide a bracket or need decoding, as most that a build writes.
_PLAIN_LINK = re.compile(r"\[[^\[\]\\`<$]*\]\(([\w./#?=-]+)\)")
_ADDRESS = re.compile(r"""<(?:a|img)\s[^<>]*?\b(?:href|src)=(?:"([^"]*)"|'([^']*)')""", re.I)


class Link(NamedTuple):
    target: str
    is_wikilink: bool
    # From 0.
    row: int


class Markdown:
    def __init__(self, text: str) -> None:
        self.text = text
        self.rows = text.split("\n")
        self._environment: dict[str, Any] = {}
        self.tokens = _PARSER.parse(text, self._environment)

    def headings(self) -> Iterator[tuple[Token, str]]:
        for token, inline in zip(self.tokens, self.tokens[1:], strict=False):
            if token.type == "heading_open":
                yield token, inline.content

    @cached_property
    def block_starts(self) -> list[int]:
        return sorted({t.map[0] for t in self.tokens if t.map and not t.level})

    @cached_property
    def without_code(self) -> str:
        """The text with each character of code replaced, so that offsets stay."""
        rows = list(self.rows)
        for token in self.tokens:
            first, end = token.map or (0, 0)
            if token.type in ("fence", "code_block"):
                rows[first:end] = ("\0" * len(row) for row in rows[first:end])
            elif token.type in ("paragraph_open", "heading_open", "tr_open"):
                text = CODE_SPAN.sub(_hidden, "\n".join(rows[first:end]))
                rows[first:end] = text.split("\n")
        return "\n".join(rows)

    def links(self) -> Iterator[Link]:
        in_row = False
        for token in self.tokens:
            first = token.map[0] if token.map else 0
            if token.type in ("tr_open", "tr_close"):
                # Read whole, so that a bar in code does not turn the code into links.
                in_row = token.type == "tr_open"
                yield from self._links_in(self.rows[first], first) if in_row else ()
            elif token.type == "inline" and not in_row:
                yield from self._links_in(token.content, first)
            elif token.type == "html_block":
                yield from _addresses(token.content, first)

    def _links_in(self, text: str, first: int) -> Iterator[Link]:
        if "[" not in text and "<" not in text:
            return
        for token in _PARSER.inline.parse(text, _PARSER, self._environment, []):
            row = first + text.count("\n", 0, token.meta.get("start", 0))
            if token.type == "wikilink":
                yield Link(token.content.replace("\\|", "|").partition("|")[0].strip(), True, row)
            elif token.type == "plain_link":
                yield Link(token.content, False, row)
            elif token.type in ("link_open", "image"):
                yield Link(str(token.attrs.get("href", token.attrs.get("src"))), False, row)
            elif token.type == "html_inline":
                yield from _addresses(token.content, row)


def _hidden(match: re.Match[str]) -> str:
    return re.sub(".", "\0", match[0]) if match["ticks"] else match[0]


def _addresses(html: str, first: int) -> Iterator[Link]:
    for match in _ADDRESS.finditer(html):
        row = first + html.count("\n", 0, match.start())
        yield Link(unescapeAll(match[1] or match[2] or ""), False, row)


def _placing(rule: InlineRule) -> InlineRule:
    """markdown-it gives no positions inside a paragraph."""

    def placing(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        matched = rule(state, silent)
        for token in state.tokens[count:]:
            token.meta.setdefault("start", start)
        return matched

    return placing


def _pattern_rule(kind: str, pattern: re.Pattern[str]) -> InlineRule:
    def rule(state: StateInline, silent: bool) -> bool:
        if match := pattern.match(state.src, state.pos, state.posMax):
            if not silent:
                state.push(kind, "", 0).content = match[1] or ""
            state.pos = match.end()
        return match is not None

    return rule


def _formula_block(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    def row(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]

    if state.is_code_block(first) or not re.match(r"\$\$(?!.*\$\$)", row(first)):
        return False
    for last in range(first + 1, end):
        is_outside = row(last) and state.sCount[last] < state.blkIndent
        if is_outside or row(last).startswith(("```", "# ", "## ")):
            break
        if "$$" in row(last):
            if not silent:
                state.push("formula", "", 0).map = [first, last + 1]
                state.line = last + 1
            return True
    return False


def _make_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")
    parser.disable(["inline", "text_join"])
    interrupts: Any = {"alt": ["paragraph", "reference", "blockquote", "list"]}
    parser.block.ruler.before("reference", "footnote_def", footnote_def, interrupts)
    parser.block.ruler.before("fence", "formula", _formula_block, interrupts)
    rules = parser.inline.ruler
    rules.before("link", "wikilink", _placing(_pattern_rule("wikilink", _WIKILINK)))
    rules.before("link", "formula", _pattern_rule("formula", _FORMULA))
    # Only for speed: the stock rule finds the same, a character at a time.
    rules.before("link", "plain_link", _placing(_pattern_rule("plain_link", _PLAIN_LINK)))
    for name in ("link", "image", "html_inline"):
        rules.at(name, _placing(getattr(rules_inline, name)))
    return parser


_PARSER = _make_parser()
