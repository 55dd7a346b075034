"""The Markdown parser: CommonMark with tables, footnotes, formulas, wikilinks and `:::` containers.

markdown-it gives no offsets inside a line, so the inline rules are wrapped to note what they find.
"""

import html
import re
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, NamedTuple

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_block import StateBlock, reference
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.footnote.index import footnote_def

from wiki_build.ingest.parsing.boxes import box_rule
from wiki_build.ingest.parsing.draft import Draft
from wiki_build.text.language import UNSPACED, Language, one_line
from wiki_build.text.markup import CLOSING_TILDE, escape
from wiki_build.text.sentences import line_after, line_before

# Letters with their marks, digits, emoji and what joins them.
_IN_TAG = (
    r"\w/\-\u0300-\u036f\u0900-\u0963\u0966-\u0e7f\u200d\u2300-\u23ff\u2600-\u27bf\u2b00-\u2bff"
    r"\ufe0f\U0001f000-\U0001faff"
)
_NO_TAG = (
    r"[\d/_-]+(?:st|nd|rd|th|s)?|include|define|ifn?def|endif|pragma"
    # A colour, unless it spells a word.
    r"|(?!(?:ace|add|bad|bed|bee|fab|fee|beef|cafe|dead|face|feed|decade|facade)\b)"
    r"(?:[0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})"
)
HASHTAG = re.compile(
    rf"(?<![^\s，。；：、！？])#(?![/-])(?!(?:{_NO_TAG})(?![{_IN_TAG}]))[{_IN_TAG}]*[{_IN_TAG}](?<![/_-])",
    re.IGNORECASE,
)
# The deepest nesting that is read as Markdown. Each level of a list counts twice.
DEEPEST = 80
InlineRule = Callable[[StateInline, bool], bool]
_INTERRUPTS: Any = {"alt": ["paragraph", "reference", "blockquote", "list"]}

TAG = re.compile(
    r"<(?P<closing>/?)(?P<name>[A-Z]\w*(?:\.\w+)+|[A-Za-z][A-Za-z0-9-]*)"
    r"""(?P<attributes>(?:\s+[\w:@#.\[\]-]+(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'<>`]+))?)*)"""
    r"\s*(?P<empty>/?)>"
)
_ATTRIBUTE = re.compile(r"""([\w:@#.\[\]-]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'<>`]+)))?""")
VOID = {"br", "hr", "img", "input", "wbr", "source", "track", "col", "meta", "link", "embed"}
HIDDEN = re.compile(r"<!--.*?-->|<(script|style)\b[^>]*>.*?</\1\s*>", re.DOTALL | re.IGNORECASE)
WIKILINK = re.compile(r"(!?)\[\[([^\[\]\n]+)\]\](?!\()")
CONTAINER = re.compile(r":{3,}[ \t]*([\w-]*)[ \t]*(.*)")
_CELL_END = re.compile(r"(?<!\\)\|")
_FOOTNOTE = re.compile(r"\[\^([^\]\s]+)\]")
_MARK = re.compile(r"(?<!=)==(?!=)")
_STRAY = re.compile(r"<(?=[A-Za-z/!?])")
# Obsidian would take the first for a comment, and GitHub the second for the end of a strike.
_SIGN = re.compile(rf"%(?=%)|(?<!~){CLOSING_TILDE}(?!~)")
_RAW_OPENING = re.compile(r"<!--|\$\$(?!.*\$\$)|<(script|style|pre|table)(?=[\s>]|$)", re.I)
# Prices and shell variables are not formulas: a formula's dollars hug it, and it holds no tag.
_FORMULA = re.compile(
    rf"(\$\$?)(?![\s$])(?:(?!</|<\w[^$]*>)[^$`\n{UNSPACED}])+?(?<![\s\\])\1(?![A-Za-z0-9])"
    r"|\$\$ (?:(?!</|<\w[^$]*>)[^$`\n])+ \$\$"
)
_ANY_FORMULA = re.compile(rf"{_FORMULA.pattern}|\\\(.+?\\\)")
_ESCAPE_OR_TICKS = r"(?P<escape>\\[^\n])|(?P<ticks>`+)"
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


class Find(NamedTuple):
    # The name of the inline rule that found it.
    kind: str
    start: int
    end: int
    target: str = ""
    title: str = ""
    label: tuple[int, int] = (0, 0)
    definition: str = ""


class Tag(NamedTuple):
    start: int
    end: int
    name: str
    closing: bool
    empty: bool
    attributes: dict[str, str]

    @classmethod
    def parse(cls, source: str, start: int) -> "Tag":
        match = TAG.fullmatch(source)
        assert match, source
        attributes = {
            found[1].lower(): html.unescape(one_line(found[2] or found[3] or found[4] or ""))
            for found in _ATTRIBUTE.finditer(match["attributes"])
        }
        closing, empty = bool(match["closing"]), bool(match["empty"])
        return cls(start, start + len(source), match["name"], closing, empty, attributes)

    @property
    def is_strike(self) -> bool:
        is_styled = "line-through" in self.attributes.get("style", "").lower()
        return is_styled or self.name.lower() in ("del", "s", "strike")


def find_inline(source: str, environment: dict[str, Any]) -> list[Find]:
    """The links, tags and code spans in one paragraph, in order."""
    finds: list[Find] = []
    if re.search(r"[\[<`$#~]|==|%%", source):
        PARSER.inline.parse(source, PARSER, {**environment, "source": source, "finds": finds}, [])
    return sorted(finds, key=lambda find: find.start)


def is_in_formula(text: str, at: int) -> bool:
    """Whether the offset lies in a formula within its line."""
    before = line_before(text, at, 500)
    for found in _ANY_FORMULA.finditer(before + line_after(text, at, 500)):
        # As in "$5 or more in US$".
        if found.start() < len(before) < found.end() and not re.match(r"\$\d.*\s.*\w\w", found[0]):
            return True
    return False


def _note(state: StateInline, find: Find) -> None:
    # An image's description is parsed apart, with offsets of its own.
    if state.src is state.env["source"]:
        state.env["finds"].append(find)


def _noting_link(kind: str, rule: InlineRule) -> InlineRule:
    def noting(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        if not rule(state, silent):
            return False
        if not silent:
            token = next(t for t in state.tokens[count:] if t.type in ("link_open", "image"))
            bracket = start + (kind == "image")
            label = bracket + 1, state.md.helpers.parseLinkLabel(state, bracket, False)
            target = str(token.attrs.get("href", token.attrs.get("src", "")))
            title, definition = str(token.attrs.get("title", "")), token.meta.get("label", "")
            _note(state, Find(kind, start, state.pos, target, title, label, definition))
        return True

    return noting


def _noting_code(state: StateInline, silent: bool) -> bool:
    start = state.pos
    matched = rules_inline.backtick(state, silent) or rules_inline.autolink(state, silent)
    if matched and not silent:
        _note(state, Find("code", start, state.pos))
    return matched


def _inline_footnote(state: StateInline, silent: bool) -> bool:
    """What is in it is read on, as part of the paragraph."""
    start = state.pos
    if silent or not state.src.startswith("^[", start) or WIKILINK.match(state.src, start + 1):
        return False
    end = state.md.helpers.parseLinkLabel(state, start + 1, False)
    if end < 0 or state.src.startswith("(", end + 1):
        return False
    # As ^[a-z] is not.
    is_words = re.search(r"[^!-~]|\]|^[A-Za-z]{4,}\.?$", state.src[start + 2 : end])
    if is_words:
        _note(state, Find("aside", start, end + 1))
        state.pos += 2
    return bool(is_words)


def _hashtag(state: StateInline, silent: bool) -> bool:
    """It stays text, so it is only noted."""
    if state.src[state.pos] == "#" and not silent and not state.linkLevel:
        match = HASHTAG.match(state.src, state.pos, state.posMax)
        if match:
            _note(state, Find("hashtag", *match.span()))
    return False


def _pattern_rule(kind: str, openers: str, pattern: re.Pattern[str]) -> InlineRule:
    def rule(state: StateInline, silent: bool) -> bool:
        if state.src[state.pos] not in openers:
            return False
        match = pattern.match(state.src, state.pos, state.posMax)
        if match is None:
            return False
        if not silent:
            _note(state, Find(kind, state.pos, match.end()))
        state.pos = match.end()
        return True

    return rule


def _row(state: StateBlock, row: int) -> str:
    return state.src[state.bMarks[row] + state.tShift[row] : state.eMarks[row]]


def _container_marker(state: StateBlock, row: int, end: int, silent: bool) -> bool:
    if state.is_code_block(row) or not CONTAINER.fullmatch(_row(state, row)):
        return False
    if not silent:
        token = state.push("container_marker", "", 0)
        token.content, token.map = _row(state, row), [row, row + 1]
        state.line = row + 1
    return True


def _raw_block(state: StateBlock, row: int, end: int, silent: bool) -> bool:
    """Formulas, comments, scripts, styles, `pre` and tables are taken whole, if they close.

    Other tags usually wrap Markdown, so they are read as part of a paragraph.
    """
    opening = None if state.is_code_block(row) else _RAW_OPENING.match(_row(state, row))
    if opening is None:
        return False
    name = (opening[1] or "").lower()
    closer, depth = f"</{name}" if name else opening[0].replace("<!--", "-->"), 0
    for last in range(row, end):
        text = _row(state, last).lower()
        if text and state.sCount[last] < state.blkIndent:
            return False
        depth += text.count("<table") - text.count("</table") if name == "table" else 0
        if closer == "$$" and (TAG.search(text) or text.startswith(("```", "# ", "## "))):
            return False
        if closer in text[2 if last == row else 0 :] and depth <= 0:
            if not silent:
                token = state.push("formula" if closer == "$$" else "html_block", name, 0)
                token.content = state.getLines(row, last + 1, state.blkIndent, False)
                token.map = [row, last + 1]
                state.line = last + 1
            return True
    return False


def _definition(state: StateBlock, row: int, end: int, silent: bool) -> bool:
    """`[TODO]: tomorrow` has the form of a link definition, but nothing uses it: it is a remark."""
    remark = re.fullmatch(r"(\[[^\]]+\]):\s*[^\s/.#:<]+\s*", _row(state, row))
    if remark and not re.search(f"{re.escape(remark[1])}(?!:)", state.src, re.IGNORECASE):
        return False
    return reference(state, row, end, silent)


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return url

    def validateLink(self, url: str) -> bool:
        # The resolver turns unsafe links into text. Refused here, they would pass through.
        return True


def _make_parser() -> MarkdownIt:
    options = {"inline_definitions": True, "store_labels": True, "maxNesting": DEEPEST + 20}
    parser = _Parser("commonmark", options).enable("table").disable(["inline", "text_join"])
    parser.block.ruler.at("html_block", _raw_block, _INTERRUPTS)
    parser.block.ruler.before("fence", "container_marker", _container_marker, _INTERRUPTS)
    parser.block.ruler.before("reference", "footnote_def", footnote_def, _INTERRUPTS)
    parser.block.ruler.at("reference", _definition)
    rules = parser.inline.ruler
    rules.at("backticks", _noting_code)
    rules.at("link", _noting_link("link", rules_inline.link))
    rules.at("image", _noting_link("image", rules_inline.image))
    rules.before("link", "wikilink", _pattern_rule("wikilink", "![", WIKILINK))
    rules.after("link", "footnote", _pattern_rule("footnote", "[", _FOOTNOTE))
    rules.at("html_inline", _pattern_rule("tag", "<", TAG))
    rules.before("html_inline", "hidden", _pattern_rule("hidden", "<", HIDDEN))
    rules.before("link", "aside", _inline_footnote)
    rules.before("link", "hashtag", _hashtag)
    rules.before("link", "mark", _pattern_rule("mark", "=", _MARK))
    rules.before("link", "sign", _pattern_rule("sign", "%~", _SIGN))
    rules.before("link", "formula", _pattern_rule("code", "$", _FORMULA))
    rules.after("html_inline", "stray", _pattern_rule("stray", "<", _STRAY))
    return parser


PARSER = _make_parser()
# MDX has no indented code.
MDX_PARSER = _make_parser().disable("code")
# For a note as it is written, before its boxes have become containers.
NOTE_PARSER = _make_parser()
NOTE_PARSER.block.ruler.before("container_marker", "box", box_rule, _INTERRUPTS)


def parser_for(syntax: str) -> MarkdownIt:
    return {"markdown": NOTE_PARSER, "mdx": MDX_PARSER}.get(syntax, PARSER)


# Where a Markdown text has code, in which nothing is markup.


class CodeBlock(NamedTuple):
    start: int
    end: int
    language: str
    # Whether it is a `<pre>`.
    is_html: bool


class CodeMap:
    def __init__(self, text: str, parser: MarkdownIt) -> None:
        self._text = text
        draft = Draft(text)
        # An outline's empty item is no underline, after which its text would be code.
        parsed = parser.parse(re.sub(r"(?m)(?<=\t)-$", "x", text))
        tokens = [(t, draft.span_of_rows(*t.map)) for t in parsed if t.map]
        self.blocks = [
            CodeBlock(*span, token.info.strip().lower(), token.tag == "pre")
            for token, span in tokens
            if token.type in ("fence", "code_block", "formula") or token.tag == "pre"
        ]
        # A code span ends with its paragraph, item or cell.
        rows = (span for token, span in tokens if token.type == "tr_open")
        cells = (bar.start() for row in rows for bar in _CELL_END.finditer(text, *row))
        self._ends = sorted({len(text), *cells, *(span[1] for _, span in tokens)})

    def block_at(self, offset: int) -> CodeBlock | None:
        index = bisect_right(self.blocks, offset, key=lambda block: block.start) - 1
        return self.blocks[index] if index >= 0 and offset < self.blocks[index].end else None

    def search(self, pattern: str, position: int, *, in_pre: bool = False) -> re.Match[str] | None:
        """The next match that is neither in code nor escaped. A tag may also stand `in_pre`."""
        wanted = re.compile(f"{_ESCAPE_OR_TICKS}|{pattern}", re.MULTILINE)
        while found := wanted.search(self._text, position):
            position, block = found.end(), self.block_at(found.start())
            if block and block.is_html and in_pre:
                if re.match("<[A-Za-z/!]", found[0]):
                    return found
            elif block:
                position = max(position, block.end)
            elif found["ticks"]:
                end = self._ends[bisect_right(self._ends, found.start())]
                closer = re.compile(f"(?<!`){found[0]}(?!`)").search(self._text, position, end)
                position = closer.end() if closer else position
            elif not found["escape"]:
                return found
        return None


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
