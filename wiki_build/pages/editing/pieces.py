"""A page as the smallest parts that an edit can be pinned to: statements, items, rows and code."""

import ast
import html
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

import yaml

from wiki_build.hashing import digest_text
from wiki_build.pages.rendering.seal import without_seal
from wiki_build.text.front_matter import split_front_matter
from wiki_build.text.language import one_line
from wiki_build.text.links import without_targets
from wiki_build.text.phrases import EDITED_FROM, phrase

_TYPED_SCRIPTS = "ts typescript tsx mts cts flow"
_SCRIPTS = f"js javascript jsx mjs cjs {_TYPED_SCRIPTS}"
_STYLES = "css scss less pcss postcss"
_OTHERS = "json jsonc json5 graphql gql toml java c cpp cs go rust rs php"
_KEYWORDS = "return await yield typeof throw default case in of async"
_MARKUP = "html vue svelte xml hbs handlebars md markdown mdx"
_TOKEN = re.compile(
    r"""(?<!\w)(["'])((?:\\.|(?!\1)[^\\\n])*)\1|(?<![:\\])(//.*|(?s:/\*.*?\*/))"""
    r"|\d*\.\d+|\d+\.(?![\w.])|\w+|=>|[=!]==?|&&|\|\||\S"
)
_BINDING = {
    operator: strength
    for strength, level in enumerate(("? =", "||", "&&", "== === != !==", "+ -", "* / %", "! ."))
    for operator in level.split()
}
_LINES = r"L\d+(?:–\d+)?"
_PLACE = (
    rf"\[(?:(?:\\.|[^\[\]\\\n])* )?{_LINES}\]\((?![a-z]+://)[^()\s]*\)"
    rf"|\[\[[^\]|\n]*\|(?:[^\]\n]* )?{_LINES}\]\]"
)
_MARKS = "|".join(f"{phrase(EDITED_FROM, each)} ".replace(" ", r"\s+") for each in ("en", "zh"))
CITATION = re.compile(rf"\((?:{_MARKS})?((?:{_PLACE})(?:,\s+(?:{_PLACE}))*)\)")
_MARKER = r"[ \t>]*(?:[-*+]|\d{1,9}[.)])[ \t]"
_FENCE = re.compile(rf"(?:{_MARKER})?[ \t>]*(`{{3,}}(?!.*`)|~{{3,}})")
_LINE = re.compile(r"^.*\S.*$", re.MULTILINE)
_ROW = re.compile(rf"{_MARKER}|[ \t]*\|")
HEADING = re.compile(r"(#{1,6})(?:[ \t]|$)")
_RULE = re.compile(r"[-*_]{3,}")
# Spaces inside the ticks of a code span, and empty cells at the end of a row.
_PADDING = re.compile(r" ?(``+|\|(?=\|+$))(?: |\|+$)?")
_MOST_COMPARED = 600
_RESTYLINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"\n[ \t]*(?:>[ \t]*)+", "\n"),
        (r"\A([ \t>]*)[*+][ \t]", r"\1- "),
        (r"\A([ \t>]*)\d{1,3}[.)][ \t]", r"\g<1>1. "),
        (r"\A[ \t]+(?=- |1\. )", "- "),
        (r"\\(?=[!-/:-@\[-`{-~])", ""),
        (r"(?<![^\W_])_|_(?![^\W_])", "*"),
        (r"[ \t]*\|[ \t]*", "|"),
        (r"(?<=[|:])-+(?=[|:])", "-"),
    )
]


# A block of code without what a formatter changes in it.
def code_form(block: str) -> str:
    opening, *lines = block.split("\n")[:-1]
    depth = opening.count(">", 0, len(opening) - len(opening.lstrip(" \t>")))
    lines = [re.sub(rf"^(?:[ \t]*>){{0,{depth}}}", "", line).rstrip() for line in lines]
    label = re.sub(r"^.*?(?:`{3,}|~{3,})", "", opening).strip()
    code = textwrap.dedent("\n".join(lines)).strip("\n")
    language = re.split(r"\W", label.lower())[0]
    with suppress(yaml.YAMLError, SyntaxError, ValueError, RecursionError, MemoryError):
        code = _plain(language, code)
    return f"```{label}\n{code}"


def _plain(language: str, code: str) -> str:
    comments = " ".join(re.findall(r"(?:^|\s)#(.*)", code)).split() if "#" in code else []
    if language in ("yaml", "yml"):
        events = yaml.parse(code, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        fields = ("value", "anchor", "tag", "implicit")
        said = [(type(e).__name__, *(getattr(e, name, None) for name in fields)) for e in events]
        return repr([said, comments])
    if language in ("py", "python"):
        with warnings.catch_warnings(action="ignore"):
            return repr([ast.unparse(ast.parse(code)), comments])
    if language in _MARKUP.split():
        return re.sub(r"""(?m:^[ \t]*- )|[\s"'`;,()*_\\]|--+|/(?=\s*>)""", "", code).lower()
    if language not in f"{_SCRIPTS} {_STYLES} {_OTHERS}".split():
        return code
    found = list(_TOKEN.finditer(code))
    optional = [";"] * (language in _SCRIPTS.split()) + [","] * (language in _TYPED_SCRIPTS.split())
    tokens = [_token(token) for token in found if not token[3] and token[0] not in optional]
    joined = re.sub(r" [,;](?= [\])}>]|\Z)|(?<=[=:(]) \|(?!\|)", "", " ".join(tokens))
    remarks = "".join("".join(token[3].split()) for token in found if token[3])
    plain = " ".join(_without_spare_brackets(joined.split(" ")))
    return f"{plain.lower() if language in _STYLES.split() else plain}\n{remarks}"


def _token(found: re.Match[str]) -> str:
    if found[1]:
        text = re.sub(r"""\\(?=["'])""", "", found[2]).replace(" ", "\0")
        is_key = re.compile(r"\s*[:\]]").match(found.string, found.end())
        return text if is_key and re.fullmatch(r"[\w$]+", text) else f'"{text}"'
    if re.fullmatch(r"\d*\.\d*", found[0]) and found[0] != ".":
        return found[0].strip("0").rstrip(".") or "0"
    return found[0].lower() if found[0][0].isdigit() else found[0]


def _without_spare_brackets(tokens: list[str]) -> list[str]:
    """Round ones stay where they decide the order of operations, or make a call."""
    spare, opened = set(), []
    for number, token in enumerate(tokens):
        if token in ("(", "[", "{"):
            opened.append([number, len(_BINDING)])
        elif token in _BINDING and opened:
            opened[-1][1] = min(opened[-1][1], _BINDING[token])
        elif token in (")", "]", "}") and opened:
            start, weakest = opened.pop()
            before, after = (
                "".join(tokens[start - 1 : start]),
                "".join(tokens[number + 1 : number + 2]),
            )
            binds = _BINDING.get(before, -1) >= weakest > 0 or _BINDING.get(after, -1) > weakest
            is_call = before.isidentifier() and before not in _KEYWORDS.split()
            is_call &= number > start + 1 or "new" not in tokens[max(0, start - 4) : start]
            if token == ")" and not (binds or is_call):
                spare |= {start, number}
    return [token for number, token in enumerate(tokens) if number not in spare]


@dataclass(frozen=True)
class Piece:
    # The white space before it.
    lead: str
    text: str
    line: int = 0

    @cached_property
    def is_code(self) -> bool:
        lines = list(_LINE.finditer(self.text)) if _FENCE.match(self.text) else []
        return bool(lines and _closer(lines, 0))

    @cached_property
    def citation(self) -> re.Match[str] | None:
        return None if self.is_code else CITATION.search(self.text)

    @cached_property
    def words(self) -> str:
        """Its Markdown without its citation, whose line numbers come and go."""
        return self.text[: self.citation.start()].rstrip() if self.citation else self.text

    @cached_property
    def form(self) -> str:
        """Equal unless someone typed. Editors rewrap, renumber, restyle and repoint links."""
        if self.is_code:
            return code_form(self.text)
        text = html.unescape(_restyled(self.words.replace("\\\n", "\n")))
        return "---" if _RULE.fullmatch(text) else _PADDING.sub(r"\1", text)

    @cached_property
    def key(self) -> str:
        """Equal while the source says the same, whichever of its words the build links."""
        text = self.text if self.is_code else re.sub(r"[\[\]]", "", _restyled(self.words))
        return digest_text(text)[:8]

    @property
    def level(self) -> int:
        """Of a heading."""
        return len(match[1]) if (match := HEADING.match(self.text)) else 0


class Parts(NamedTuple):
    # None if it has none.
    front_matter: str | None
    pieces: list[Piece]


def parts_of(page: str) -> Parts:
    page = without_seal(page.removeprefix("\ufeff"))
    written, body = split_front_matter(page.lstrip())
    return Parts(written, pieces_of(page, 0 if written is None else len(page) - len(body)))


def with_sound_front_matter(edited: str, published: str) -> str:
    """If an edit has broken its frame, what is left of the built lines is not the person's text."""
    front_matter, pieces = parts_of(published)
    found = parts_of(edited).front_matter
    if found is not None and pieces[0].text not in found.split("\n"):
        return edited
    built = {"---", *(front_matter or "").split("\n")} - {""}
    head, title, rest = edited.partition(f"\n{pieces[0].text}\n")
    lines = head.removeprefix("\ufeff").split("\n")
    if title and found is None and re.match(r"\s*_{3,}\n", head):
        # A formatter that knows no front matter has taken it for a rule, headings and lists.
        letters = _letters(front_matter or "")
        lines = [line for line in lines if not line or _letters(line) not in letters]
    return "\n".join(line for line in lines if line.rstrip() not in built) + title + rest


def unfenced(pieces: list[Piece], is_known: Callable[[Piece], bool]) -> Iterator[Piece]:
    """With code indented again that a formatter has put between fences."""
    for piece in pieces:
        lines = piece.text.split("\n")
        if piece.is_code and not lines[0].strip("`~ ") and not is_known(piece):
            inner = pieces_of(piece.lead + textwrap.indent("\n".join(lines[1:-1]), "    "))
            if inner and all(map(is_known, inner)):
                yield from inner
                continue
        yield piece


def pieces_of(text: str, start: int = 0) -> list[Piece]:
    pieces, end, line = [], start, text.count("\n", 0, start) + 1
    for first, last in _spans(text, start):
        line += text.count("\n", end, first)
        pieces.append(Piece(text[end:first], text[first:last], line))
        line, end = line + text.count("\n", first, last), last
    return pieces


def joined(pieces: list[Piece]) -> str:
    return "".join(piece.lead * bool(number) + piece.text for number, piece in enumerate(pieces))


def cited_pieces(pieces: list[Piece]) -> Iterator[Piece]:
    """Those with a citation, and those of a list, a table or a quotation that has one below it."""
    is_covered = is_last = False
    for piece in reversed(pieces):
        is_part = piece.is_code or re.match(r"[\s>|$<]|[-*+] |\d+[.)] ", piece.text)
        is_covered = is_covered and bool(is_part or is_last) and not piece.citation
        if piece.citation or is_covered:
            yield piece
        is_last = not piece.words
        is_covered |= is_last


def looks_edited(page: str) -> bool:
    """Whether its body has a statement that is marked as edited, or has no citation."""
    pieces = parts_of(page).pieces
    sections = [number for number, piece in enumerate(pieces) if piece.level == 2]
    body = pieces[: sections[-2]] if len(sections) > 1 else []
    uncited = set(body) - set(cited_pieces(body))
    is_marked = any(piece.citation and piece.citation[0][1] != "[" for piece in body)
    return is_marked or any(not p.level and not p.text.endswith((":*", "---")) for p in uncited)


def without_old_statements(page: str, now: str) -> str:
    """For a page that is as a build wrote it: what it cites and does not mark is a source's."""
    forms = {piece.form for piece in parts_of(now).pieces}
    for piece in parts_of(page).pieces:
        is_built = piece.words and piece.citation and piece.citation[0][1] == "["
        if is_built and piece.form not in forms:
            page = page.replace(piece.text, "", 1)
    return page


def is_left_open(text: str) -> bool:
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


def _restyled(words: str) -> str:
    text = without_targets(words)
    for pattern, plain in _RESTYLINGS:
        text = pattern.sub(plain, text)
    return one_line(text)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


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
