"""A page as the smallest parts that can be edited: statements, items, rows, code and fields."""

import ast
import html
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import yaml

from wiki_build.hashing import digest_text
from wiki_build.pages.rendering.seal import without_seal
from wiki_build.text.front_matter import load_fields, split_front_matter
from wiki_build.text.language import one_line
from wiki_build.text.links import without_targets
from wiki_build.text.phrases import EDITED_FROM, SIGNS, phrase

_LINES = r"L\d+(?:–\d+)?"
_PLACE = (
    rf"\[(?:(?:\\.|[^\[\]\\\n])* )?{_LINES}\]\((?![a-z]+://)[^()\s]*\)"
    rf"|\[\[[^\]|\n]*\|(?:[^\]\n]* )?{_LINES}\]\]"
)
_EDITED = "|".join(f"{phrase(EDITED_FROM, each)} ".replace(" ", r"\s+") for each in ("en", "zh"))
_EDITED += rf"|{SIGNS[EDITED_FROM]}[^()\[\]]*\s"
# In brackets; or raised, by HTML or as Obsidian's inline footnote.
CITATION = re.compile(
    rf"(?:\((?:{_EDITED})?|<sup>|\^\[\s*)((?:{_PLACE})(?:,\s+(?:{_PLACE}))*)(?:\)|</sup>|\s*\])"
)
_MARKER = r"[ \t>]*(?:[-*+]|\d{1,9}[.)])[ \t]"
_FENCE = re.compile(rf"(?:{_MARKER})?[ \t>]*(`{{3,}}(?!.*`)|~{{3,}})")
_LINE = re.compile(r"^.*\S.*$", re.MULTILINE)
_ROW = re.compile(rf"{_MARKER}|[ \t]*\|")
HEADING = re.compile(r"(#{1,6})(?:[ \t]|$)")
# An entry of the front matter: a line, with those that are indented or listed under it.
ENTRY = re.compile(r"^(?![\s-]).*(?:\n(?:[ \t-].*|(?=\n+[ \t-])))*", re.MULTILINE)
# Two pieces of less likeness are not versions of one passage.
ALIKE = 0.5
_MOST_COMPARED = 600
# Each begins with a sign that a text must have for it, which is far quicker to look for.
_RESTYLINGS = (
    ("\n", re.compile(r"\n[ \t]*(?:>[ \t]*)+"), "\n"),
    ("", re.compile(r"\A([ \t>]*)[*+][ \t]"), r"\1- "),
    ("", re.compile(r"\A([ \t>]*)\d{1,3}[.)][ \t]"), r"\g<1>1. "),
    ("", re.compile(r"\A[ \t]+(?=- |1\. )"), "- "),
    ("\\", re.compile(r"\\(?=[!-/:-@\[-`{-~])"), ""),
    ("_", re.compile(r"(?<![^\W_])_|_(?![^\W_])"), "*"),
    ("|", re.compile(r"[ \t]*\|[ \t]*"), "|"),
    ("-", re.compile(r"(?<=[|:])-+(?=[|:])"), "-"),
)
_RULE = re.compile(r"[-*_]{3,}")
# Spaces inside the ticks of a code span, and empty cells at the end of a row.
_PADDING = re.compile(r" ?(``+|\|(?=\|+$))(?: |\|+$)?")

_MARKUP = {"html", "vue", "svelte", "xml", "hbs", "handlebars", "md", "markdown", "mdx"}
_STYLES = ("css", "scss", "less", "pcss", "postcss")
# The languages that are compared by their tokens, each with the signs that it may leave out.
_OPTIONAL_SIGNS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("js", "javascript", "jsx", "mjs", "cjs"), (";",)),
    **dict.fromkeys(("ts", "typescript", "tsx", "mts", "cts", "flow"), (";", ",")),
    **dict.fromkeys(("json", "jsonc", "json5", "graphql", "gql", "toml", *_STYLES), ()),
    **dict.fromkeys(("java", "c", "cpp", "cs", "go", "rust", "rs", "php"), ()),
}
_KEYWORDS = {"return", "await", "yield", "typeof", "throw", "default", "case", "in", "of", "async"}
_TOKEN = re.compile(
    r"""(?<!\w)(["'])(?P<string>(?:\\.|(?!\1)[^\\\n])*)\1"""
    r"|(?<![:\\])(?P<comment>//.*|(?s:/\*.*?\*/))"
    r"|(?P<decimal>\d*\.\d+|\d+\.(?![\w.]))|\w+|=>|[=!]==?|&&|\|\||\S"
)
_PRECEDENCE = {
    operator: strength
    for strength, level in enumerate(("? =", "||", "&&", "== === != !==", "+ -", "* / %", "! ."))
    for operator in level.split()
}


@dataclass(frozen=True)
class Piece:
    # The white space before it.
    lead: str
    text: str
    line: int = 0

    @cached_property
    def is_code(self) -> bool:
        return bool(_FENCE.match(self.text) and _closer(list(_LINE.finditer(self.text)), 0))

    @cached_property
    def citation(self) -> re.Match[str] | None:
        return None if self.is_code else CITATION.search(self.text)

    @cached_property
    def words(self) -> str:
        """Its Markdown without its citation. Empty for the citation below a list or a table."""
        return self.text[: self.citation.start()].rstrip() if self.citation else self.text

    @cached_property
    def form(self) -> str:
        """Equal unless someone typed. Editors rewrap, renumber, restyle and repoint links."""
        return code_form(self.text) if self.is_code else prose_form(self.words)

    @cached_property
    def key(self) -> str:
        """Equal while the source says the same, whichever of its words the build links."""
        text = self.text if self.is_code else re.sub(r"[\[\]]", "", restyled(self.words))
        return digest_text(text)[:8]

    @property
    def level(self) -> int:
        """Of a heading."""
        return len(match[1]) if (match := HEADING.match(self.text)) else 0

    @property
    def is_marked_as_edited(self) -> bool:
        return bool(self.citation and not self.citation[0].startswith(("([", "<", "^")))

    @property
    def needs_citation(self) -> bool:
        """A heading, a caption and a rule have none."""
        return not (self.level or self.text.endswith((":*", "---")))


class Parts(NamedTuple):
    # None if it has none.
    front_matter: str | None
    pieces: list[Piece]


def parts_of(page: str) -> Parts:
    page = without_seal(page.removeprefix("\ufeff"))
    written, body = split_front_matter(page.lstrip())
    return Parts(written, pieces_of(page, 0 if written is None else len(page) - len(body)))


def pieces_of(text: str, start: int = 0) -> list[Piece]:
    pieces, end, line = [], start, text.count("\n", 0, start) + 1
    for first, last in _spans(text, start):
        line += text.count("\n", end, first)
        pieces.append(Piece(text[end:first], text[first:last], line))
        line, end = line + text.count("\n", first, last), last
    return pieces


def joined(pieces: list[Piece]) -> str:
    return "".join(piece.lead * bool(number) + piece.text for number, piece in enumerate(pieces))


def with_bracketed_citations(text: str) -> str:
    """For readers that know neither of the raised forms."""
    pieces = pieces_of(text)
    shown = (
        f"{p.lead}{p.words}{' ' * bool(p.words)}({p.citation[1]})"
        if p.citation and p.citation[0][0] != "("
        else p.lead + p.text
        for p in pieces
    )
    return "".join(shown) + text[sum(len(p.lead + p.text) for p in pieces) :]


def key_of(text: str) -> str:
    return Piece("", text).key


def is_left_open(text: str) -> bool:
    """Whether it has a fence or a comment that would hide the rest of its page."""
    prose = [piece.text for piece in pieces_of(text) if not piece.is_code]
    bare = re.sub(r"`[^`\n]+`", "", "\n".join(prose))
    return bare.rfind("<!--") > bare.rfind("-->") or any(map(_FENCE.match, bare.split("\n")))


def likeness(one: Piece, other: Piece) -> float:
    """From 0 to 1. Words that were only added or cut leave the rest alike."""
    return sum(shares(one, other)) / 2


def shares(one: Piece, other: Piece) -> tuple[float, float]:
    """How much of each stands in the other, in order."""
    texts = (piece.text if piece.is_code else piece.form for piece in (one, other))
    tokens = [re.findall(r"[A-Za-z0-9]+|\w", text)[:_MOST_COMPARED] for text in texts]
    if not all(tokens) or bool(one.level) != bool(other.level):
        return 0, 0
    matcher = SequenceMatcher(None, tokens[0], tokens[1], autojunk=False)
    shared = sum(block.size for block in matcher.get_matching_blocks())
    return shared / len(tokens[0]), shared / len(tokens[1])


def entries_of(front_matter: str) -> dict[str, tuple[str | None, Any]]:
    """Each as it is written, with its key and value. Read alone, one slip spoils no other."""
    found = (entry.rstrip(" \t\r\n") for entry in ENTRY.findall(front_matter))
    return {entry: read_entry(entry) for entry in found if entry}


# Most entries are the same on many pages, and YAML is slow to read.
@lru_cache(maxsize=4096)
def read_entry(entry: str) -> tuple[str | None, Any]:
    """The key is "" for a comment, and None for what is not YAML."""
    try:
        # Other programs read it with types, and must not stumble either.
        if yaml.safe_load(entry) is None:
            return "", None
        return next(iter(load_fields(entry).items()), (None, None))
    except (yaml.YAMLError, RecursionError, ValueError):
        return None, None


def _spans(text: str, start: int) -> Iterator[tuple[int, int]]:
    lines = list(_LINE.finditer(text, start))
    number = 0
    while number < len(lines):
        first = lines[number]
        if closer := _closer(lines, number):
            yield first.start(), lines[closer].end()
            number = closer + 1
            continue
        number += 1
        while number < len(lines) and not HEADING.match(first[0]) and _runs_on(lines, number):
            number += 1
        yield from _statements(text, first.start(), lines[number - 1].end())


def _closer(lines: list[re.Match[str]], number: int) -> int:
    """Where the fence that opens on that line ends. One that is never closed is none."""
    if fence := _FENCE.match(lines[number][0]):
        closes = re.compile(rf"[ \t>]*{fence[1]}+\s*").fullmatch
        for later in range(number + 1, len(lines)):
            if closes(lines[later][0]):
                return later
            # So a fence that a person has broken swallows nothing beyond its own citation.
            if CITATION.fullmatch(lines[later][0]):
                break
    return 0


def _runs_on(lines: list[re.Match[str]], number: int) -> bool:
    line = lines[number]
    is_next = line.start() == lines[number - 1].end() + 1
    return is_next and not (_ROW.match(line[0]) or HEADING.match(line[0]) or _closer(lines, number))


def _statements(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for citation in CITATION.finditer(text, start, end):
        yield start, citation.end()
        start = end - len(text[citation.end() : end].lstrip())
    if start < end:
        yield start, end


# Prose and code without what a formatter changes in them.
#
# Seals and notes hold hashes of these forms, so a change makes old pages look edited in a clone.


def restyled(markdown: str) -> str:
    """On one line, without link targets, and in one style of bullets, emphasis and tables."""
    text = without_targets(markdown)
    for sign, pattern, plain in _RESTYLINGS:
        if sign in text:
            text = pattern.sub(plain, text)
    return one_line(text)


def prose_form(markdown: str) -> str:
    text = html.unescape(restyled(markdown.replace("\\\n", "\n")))
    return "---" if _RULE.fullmatch(text) else _PADDING.sub(r"\1", text)


def code_form(fenced: str) -> str:
    opening, *lines = fenced.split("\n")[:-1]
    depth = opening.count(">", 0, len(opening) - len(opening.lstrip(" \t>")))
    lines = [re.sub(rf"^(?:[ \t]*>){{0,{depth}}}", "", line).rstrip() for line in lines]
    label = re.sub(r"^.*?(?:`{3,}|~{3,})", "", opening).strip()
    code = textwrap.dedent("\n".join(lines)).strip("\n")
    with suppress(yaml.YAMLError, SyntaxError, ValueError, RecursionError, MemoryError):
        code = _parsed(re.split(r"\W", label.lower())[0], code)
    return f"```{label}\n{code}"


def _parsed(language: str, code: str) -> str:
    comments = " ".join(re.findall(r"(?:^|\s)#(.*)", code)).split()
    if language in ("yaml", "yml"):
        events = yaml.parse(code, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        fields = ("value", "anchor", "tag", "implicit")
        said = [(type(e).__name__, *(getattr(e, name, None) for name in fields)) for e in events]
        return repr([said, comments])
    if language in ("py", "python"):
        with warnings.catch_warnings(action="ignore"):
            return repr([ast.unparse(ast.parse(code)), comments])
    if language in _MARKUP:
        return re.sub(r"""(?m:^[ \t]*- )|[\s"'`;,()*_\\]|--+|/(?=\s*>)""", "", code).lower()
    return _tokenized(language, code) if language in _OPTIONAL_SIGNS else code


def _tokenized(language: str, code: str) -> str:
    found = list(_TOKEN.finditer(code))
    comments = "".join("".join(token[0].split()) for token in found if token["comment"])
    tokens = (t for t in found if not t["comment"] and t[0] not in _OPTIONAL_SIGNS[language])
    # A list may end in a separator, and a union of types may begin with one.
    text = re.sub(r" [,;](?= [\])}>]|\Z)|(?<=[=:(]) \|(?!\|)", "", " ".join(map(_spelled, tokens)))
    text = " ".join(_without_spare_brackets(text.split(" ")))
    return f"{text.lower() if language in _STYLES else text}\n{comments}"


def _spelled(token: re.Match[str]) -> str:
    """Strings and numbers in one way. A key needs no quotes."""
    if token["string"] is not None:
        text = re.sub(r"""\\(?=["'])""", "", token["string"]).replace(" ", "\0")
        is_key = re.compile(r"\s*[:\]]").match(token.string, token.end())
        return text if is_key and re.fullmatch(r"[\w$]+", text) else f'"{text}"'
    if token["decimal"]:
        return token[0].strip("0").rstrip(".") or "0"
    return token[0].lower() if token[0][0].isdigit() else token[0]


def _without_spare_brackets(tokens: list[str]) -> list[str]:
    """Round ones stay where they decide the order of operations, or make a call."""
    spare, opened = set(), []
    for number, token in enumerate(tokens):
        if token in ("(", "[", "{"):
            opened.append([number, len(_PRECEDENCE)])
        elif token in _PRECEDENCE and opened:
            opened[-1][1] = min(opened[-1][1], _PRECEDENCE[token])
        elif token in (")", "]", "}") and opened:
            start, weakest = opened.pop()
            before = "".join(tokens[start - 1 : start])
            after = "".join(tokens[number + 1 : number + 2])
            binds = _PRECEDENCE.get(before, 0) >= weakest > 0 or _PRECEDENCE.get(after, 0) > weakest
            is_call = before.isidentifier() and before not in _KEYWORDS
            is_call &= number > start + 1 or "new" not in tokens[max(0, start - 4) : start]
            if token == ")" and not (binds or is_call):
                spare |= {start, number}
    return [token for number, token in enumerate(tokens) if number not in spare]
