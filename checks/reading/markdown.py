"""Blocks, links, citations and the log, by markdown-it with footnotes, wikilinks and formulas."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt, rules_inline
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote.index import footnote_def

from wiki_build.ingest.formats import format_of
from wiki_build.ingest.paths import original_path
from wiki_build.pages.rendering.seal import without_seal
from wiki_build.project import WIKI_FOLDER

InlineRule = Callable[[StateInline, bool], bool]

CODE_SPAN = re.compile(r"\\.|(?<!`)(?P<ticks>`+)(?!`)(?s:.+?)(?<!`)(?P=ticks)(?!`)")
# [[1]](notes.md) is a Markdown link, but a bracket may follow a wikilink that has a label.
_WIKILINK = re.compile(r"!?\[\[(?![^\[\]|\n]+\]\]\()([^\[\]\n]+)\]\]")
_FORMULA = re.compile(r"(\$\$?)(?![\s$])[^$`\n]+?(?<![\s\\])\1(?![A-Za-z0-9])|\$\$ [^$`\n]+ \$\$")
# With nothing in it that could hide a bracket or need decoding, as most that a build writes.
_PLAIN_LINK = re.compile(r"\[[^\[\]\\`<$]*\]\(([\w./#?=-]+)\)")
_ADDRESS = re.compile(r"""<(?:a|img)\s[^<>]*?\b(?:href|src)=(?:"([^"]*)"|'([^']*)')""", re.I)
LINK = r"\[(?:\\.|[^\[\]\\\n])*\]\([^\s()]*\)|\[\[[^\[\]\n]+\]\]"
_LINES = r"L\d{1,9}(?:–\d{1,9})?"
PLACE = (
    rf"\[(?:(?:\\.|[^\[\]\\\n])* )?{_LINES}\]\([^\s()]+\)"
    rf"|\[\[[^\[\]|\n]+\|(?:[^\[\]\n]* )?{_LINES}\]\]"
)
_PLACES = rf"(?:{PLACE})(?:, (?:{PLACE}))*"
CITATION = re.compile(rf"\({_PLACES}\)|<sup>{_PLACES}</sup>|\^\[ {_PLACES} \]")
LINE_FRAGMENT = re.compile(r"L(\d{1,9})(?:-L(\d{1,9}))?")
_LABEL = re.compile(r"- \*\*(.+?)\*\*:")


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

    if not row(first).startswith("$$") or "$$" in row(first)[2:] or state.is_code_block(first):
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
    # Paragraphs are read only for their links, when asked, and the last four decide none.
    parser.disable(["inline", "text_join", "emphasis", "entity", "balance_pairs", "fragments_join"])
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


# Citations, in every flavor.


class Place(NamedTuple):
    source: str
    first: int
    last: int

    def __str__(self) -> str:
        return f"{self.source} L{self.first}" + f"–{self.last}" * (self.last != self.first)

    def holds(self, other: "Place") -> bool:
        return self.source == other.source and self.first <= other.first <= other.last <= self.last


class Target(NamedTuple):
    label: str
    # From the project's root.
    path: str
    fragment: str


# Several checks ask about each link.
@lru_cache(maxsize=20_000)
def path_of_url(url: str, origin: str) -> tuple[str, str]:
    """The path from the project's root, and the fragment. `origin` is a file under wiki/."""
    address, _, fragment = url.partition("#")
    name, here = unquote(address.partition("?")[0]), f"{WIKI_FOLDER}/{origin}"
    path = posixpath.join(posixpath.dirname(here), name) if name else here
    return posixpath.normpath(path).lstrip("/"), unquote(fragment)


def target_of(link: str, origin: str) -> Target:
    """Of a link in the form that a build writes."""
    if link.endswith("]]"):
        target, _, label = link[2:-2].partition("|")
        name, _, fragment = target.partition("#")
        # The label of a row under Sources tells notes.txt from notes.txt.md.
        is_whole = format_of(name) and not name.endswith(".md") and label != f"{name}.md"
        is_copy = original_path(name) != name
        return Target(label, name if is_whole or is_copy else f"{name}.md", fragment)
    label, _, url = link[1:-1].rpartition("](")
    return Target(label, *path_of_url(url, origin))


def labelled_lines(label: str) -> tuple[int, int]:
    first, _, last = label.rpartition("L")[2].partition("–")
    return int(first), int(last or first)


def fragment_lines(fragment: str) -> tuple[int, int] | None:
    match = LINE_FRAGMENT.fullmatch(fragment)
    return (int(match[1]), int(match[2] or match[1])) if match else None


def place_of(link: str, origin: str, sources: Collection[str]) -> Place | None:
    """None for an author's link that only looks like a citation, as one to an "L2" cache."""
    label, path, fragment = target_of(link, origin)
    path = original_path(path)
    if path not in sources and f"{path}.md" in sources:
        path += ".md"
    if path in sources or (format_of(path) and fragment_lines(fragment)):
        return Place(path, *labelled_lines(label))
    return None


# The entries of `log.md`.


class Entry(NamedTuple):
    line: int
    text: str

    @property
    def time(self) -> str:
        return self.text.partition("\n")[0].removeprefix("## ")


def log_entries(text: str) -> Iterator[Entry]:
    """From the top."""
    line = 1
    for part in re.split("\n(?=## )", without_seal(text).rstrip()):
        if part.startswith("## "):
            yield Entry(line, part.rstrip())
        line += part.count("\n") + 1


def ingest_dates(text: str) -> dict[str, str]:
    """By each path that a source has had, the day on which the log first names the source."""
    dates: dict[str, str] = {}
    for entry in reversed(list(log_entries(text))):
        label = ""
        for row in entry.text.split("\n"):
            label = match[1] if (match := _LABEL.match(row)) else label
            spans = (m for m in CODE_SPAN.finditer(row) if m["ticks"])
            paths = [_content(span[0], len(span["ticks"])) for span in spans]
            if paths and label in ("Ingest", "Update", "Move"):
                dates.setdefault(paths[-1], dates.get(paths[0], entry.time[:10]))
    return dates


def _content(span: str, ticks: int) -> str:
    text = span[ticks:-ticks]
    return text[1:-1] if "`" in text else text
