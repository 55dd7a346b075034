"""Text as the words and signs that it says, with those that may be only markup set apart.

A page and its source differ in markup alone, so the two are never rendered: each marks what the
other may lack, and `source.departure` requires all the rest of both, in order.
"""

import codecs
import html
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from wiki_build.ingest.parsing.logseq import BUILT_IN
from wiki_build.ingest.parsing.syntax import container_label
from wiki_build.text.language import UNSPACED, fold

_MARKUP = re.compile(
    r"^[ \t]*[rRuU](?=[\"'])"  # Before a docstring's quotes.
    r"|^[ \t/*#!\"']*\+(?=\s)"  # A bullet.
    r"|:(?:[\w-]+:){1,2}(?=`)|(?<=\s)<[^<>`]+>(?=`)|<https?://[^<>`]+>(?=`)"  # Sphinx's roles.
    r"|(?<!\w):(?:param|parameter|arg|argument|key|keyword|rtype)\b|\.\. +version[a-z]+::"
    r"|[@\\](?:param|parameter|arg|argument|key|keyword|brief|details|description|[pca])\b"
    r"|[@\\]file(?:overview)?\b|\{@[a-z]+",
    re.MULTILINE,
)
# What a page says in the place of some of it.
_WORDS = {
    ".. versionadded::": "Added in version",
    ".. versionchanged::": "Changed in version",
    ".. versionremoved::": "Removed in version",
    ":rtype": "Return type",
}
_OPENING = re.compile(r"\s*(?://+!?|#+:?|/?\*+!?|[rRuU]?[\"']+)?\s*")
_CLOSING = re.compile(r"\s*(?:\*+/|[\"']+)?\s*")
Span = tuple[int, int]

_TEMPLATE_TAG = r"\{%.*?%\}|\{\{.*?\}\}"
# The cited lines may begin or end within one.
_TAGS = re.compile(rf"{_TEMPLATE_TAG}|\A(?:(?!\{{[%{{]).)*?[%>]\}}|\{{(?:%|\{{<).*", re.DOTALL)
_TEMPLATED_ADDRESS = re.compile(
    rf"""(?:\]\( *<?|\[[^\[\]]+\]: *)(?:[^\s(){{]*(?>{_TEMPLATE_TAG}))+[^\s()]*(?: +"[^"]*")?"""
    r"|\]\(\[\[.*?\]\]\)"
)
_OTHER = re.compile(
    rf"(?<![^\s-])(?:{BUILT_IN}|(?i:title|alias|tags))::.*|:LOGBOOK:(?s:.*?):END:"
    r"|\(\([0-9a-f-]{36}\)\)|#\+BEGIN_QUERY(?s:.*?)#\+END_QUERY|#\+(?:BEGIN|END)_.*"
    r"|(?:[*1]\.? .*\n)?\{: ?toc.*|\{:[^{}\n]*\}"
)
_ESCAPE = r"\\(?:x\w\w|u\w{4}|U\w{8}|[0abtnvfreNLP_])"
_YAML = re.compile(
    rf"(?m)(?<!\S)(?:\S*{_ESCAPE}\S*|#.*|[&*!]+\w+|[|>][+\d-]*$|=)"
    r"|(?i:\bnull\b)|(?<=\w)=|^[^:=\n]+[:=](?i:[\W_]|null)*?$"
)
# A tag's arguments are shown in an order of their own, and one may be a label twice.
_REPEATS = 4
_DESTINATION = (
    r"\]\(\s*(?:<[^<>\n]*>|(?:\\.|[^\s()\\]|\((?:[^\s()]|\([^\s()]*\))*\))*)"
    r"""(?:\s+(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\([^()]*\)))?\s*\)"""
)
_TAG = re.compile(r"""</?[A-Za-z][\w-]*(?:\s(?:"[^"]*"|'[^']*'|[^<>"'])*)?/?>""")
_BRACES = r"\{(?:[^{}]|" * 6 + r"[{}]" + r")*+\}" * 6
_COMPONENT = rf"""</?[A-Za-z][\w.-]*+(?:"[^"]*"|'[^']*'|{_BRACES}|[^<>"'{{}}])*+>"""
_CONTAINER = re.compile(r":{3,}[ \t]*[\w-]*")
# Look-aheads, so that a look-alike in code does not hide the start of the real thing.
_SOURCE_MARKUP = [
    re.compile(f"(?=({pattern}))", re.IGNORECASE | re.MULTILINE)
    for pattern in (
        r"<!--(?s:.*?)-->|<(script|style)\b(?s:.*?)</\2\s*>",
        _DESTINATION,
        # A callout's kind, a highlight, and a link's id or size.
        r"\[![^\[\]\n]+\][+-]?|==|#\^[\w-]+\]\]|[#&]height=\d+\]\]|(?<=#page)=|(?<=\d)&[^\[\]\n]*\]\]",
        # MDX.
        _COMPONENT,
        r"\]\[[^\[\]]*\]|\[\^[^\]\s]+\]|\{#[^{}\n]*\}|(?<!\S)\^[A-Za-z0-9-]+[ \t]*$",
        r"""\[[^\[\]]+\]:[\s>]*\S+(?:[\s>]+(?:"[^"]*"|'[^']*'|\([^()]*\)))?[ \t]*$""",
        r"\[\[[^\[\]|\n]*\||\|[ \t]*\d+(?:x\d+)?[ \t]*\]\]",
    )
]
# What a quote, which is plain text, leaves out or writes otherwise.
_NOT_IN_QUOTES = re.compile(
    r"(?m)^[ \t>]*\d+[.)](?=\s)|https?://[!-~]+|xn--[\w-]+|~~(?s:.+?)~~"
    r"|<(del|s|strike)>(?s:.*?)</\1>|<(\w+) [^<>]*line-through(?s:.*?)</\2>"
)
_PAGE_ADDRESSES = re.compile(rf"(?<!\\)(?:({_DESTINATION})|(\[\[[^\[\]|\n]*\|)[^\[\]\n]*\]\])")
_PAGE_MARKUP = re.compile(
    r"(?<!\\)</?[a-z]+(?: [a-z]+=\"[^\"]*\")*>|\|\d+\](?=\()"
    r"|\*\((?:image: |图片：).*?\)\*|\((?:image: |图片：)[^)]*\)"
    r"|(?<=[\[|])↪ (?:\\.|[^\]\\])*"
    r"|\*\*(?:提示|信息|说明|警告|注意|危险|详情|重要|问题|示例|摘要|引用|待办)\*\*"
    r"|\A> \*\*(?:The sources disagree|来源说法不一)\*\*"
)
_PAGE_LABELS = re.compile(r"\A(?:`{3,}text$|\(?image\))", re.MULTILINE)
_FENCE_LABEL = re.compile(r"^ *`{3,}[a-z]+$", re.MULTILINE)
_ADDRESS = re.compile(r"https?://\S+")
_TOKEN = re.compile(
    rf"(?P<entity>&(?:amp;)*#?\w+>?;)|(?P<word>[{UNSPACED}]|\d+|[^\W\d_{UNSPACED}]+)"
    r"|(?P<sign>[=+%$]|!(?==)|(?<=\d)[.,](?=\d)|(?<![\w.-])-(?=\d)|(?<=\w )[<>](?==| \w))"
    r"|(?P<mark>[<>!]|[-.,](?![-.\s]))|(?P<other>[^\x00-\x7f\s])"
)
# A tag's name and attributes are shown as a caption, in an order of its own.
_MOST_CAPTION_PARTS = 5
_BREAK = re.compile(r"[\s，。；：、！？]")
_LONGEST_RUN = 300
_OPTIONAL, _DROPPED = 1, 2


# What in a file of code is only the markup of its documentation.
def markup_in(text: str) -> Iterator[tuple[tuple[int, int], str]]:
    """Each span that a page may lack, with the words that it may have there."""
    for match in _MARKUP.finditer(text):
        yield match.span(), _WORDS.get(" ".join(match[0].split()), "")


def first_changed_line(fenced: str, cited: str) -> int | None:
    """In code every sign counts. None if each line is as cited, or else its offset in `fenced`."""
    opening, *lines, _ = fenced.rstrip().split("\n")
    offset, originals = len(opening) + 1, cited.split("\n")
    for line, original in zip(lines, originals, strict=False):
        if not _shows(line.strip(), original):
            return offset
        offset += len(line) + 1
    return None if len(lines) == len(originals) else offset


def _shows(line: str, original: str) -> bool:
    """An example in a comment is shown without the comment's marks."""
    opening = _OPENING.match(original)
    starts = (len(original) - len(original.lstrip()), opening.end() if opening else 0)
    return any(
        original.startswith(line, start) and _CLOSING.fullmatch(original, start + len(line))
        for start in starts
    )


# What in a Markdown source is only the notation of YAML, of a site's templates or of Logseq.
def notation_in(
    text: str, lines: Sequence[str], last: int, site: Mapping[str, str]
) -> Iterator[tuple[Span, str]]:
    """Each span that a page may lack, with the words that it may have there.

    `text` is the part of the source's `lines` that ends at the line `last`, and `site` has
    the values of its variables.
    """
    for match in (*_OTHER.finditer(text), *_TEMPLATED_ADDRESS.finditer(text)):
        yield match.span(), ""
    for tag in _TAGS.finditer(text) if re.search(r"\{[%{]|[%>]\}", text) else ():
        given = (value for name, value in site.items() if name in tag[0].lower())
        words = [f"if else text {tag[0]} " * _REPEATS, _values(tag[0], lines), *given]
        yield tag.span(), " ".join(words)
    if _is_in_front_matter(lines, last):
        for match in _YAML.finditer(text):
            yield match.span(), _unescaped(match[0])


def _is_in_front_matter(lines: Sequence[str], last: int) -> bool:
    first = next((row for row, line in enumerate(lines) if line.strip()), 0)
    if not lines or lines[first].strip() not in ("---", "+++"):
        return False
    return not any(line.rstrip() in ("---", "+++", "...") for line in lines[first + 1 : last])


def _values(tag: str, lines: Sequence[str]) -> str:
    """The lines that give a value to the variable that it names."""
    if not (name := re.match(r"\{\{[<%]?[\s-]*(?:param +\W?)?[\w.]*?([\w-]+)(?![\w.-])", tag)):
        return ""
    giving = rf"""(?mi)(?:^\W*|(?:assign|set) +){name[1]}["']? *[:=].*(?:\n(?:[ -].*)?$)*"""
    return _unescaped(" ".join(re.findall(giving, "\n".join(lines))))


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        with suppress(UnicodeError):
            return codecs.decode(escape[0], "unicode_escape")
        return escape[0]

    return re.sub(r"\\(?:x\w\w|u\w{4}|U\w{8}|[nt])", character, text)


@dataclass(frozen=True)
class Wording:
    # Its tokens, with nothing between them: taking out a tag can join two words.
    letters: str
    # By where a token starts in `letters`: its offset in the text, and where an optional one ends.
    offsets: dict[int, int]
    skips: dict[int, int]
    # Whether it runs on for so long without a space or a stop that a cut may fall inside a word.
    is_unbroken: bool

    @cached_property
    def required(self) -> list[str]:
        pairs = pairwise([*self.offsets, len(self.letters)])
        return [self.letters[start:end] for start, end in pairs if start not in self.skips]


def source_wording(
    text: str,
    *,
    is_exact: bool,
    is_code: bool = False,
    in_program: bool = False,
    notation: Iterable[tuple[Span, str]] = (),
) -> Wording:
    """Signs, but for a minus, count only if it `is_exact`: a model may write them otherwise.

    `notation` has further spans that a page may lack, each with the words that it may have there.
    """
    marks = bytearray(len(text))
    extras: dict[int, str] = {}
    if not is_code:
        for match in (m for pattern in _SOURCE_MARKUP for m in pattern.finditer(text)):
            _mark(marks, match.span(1), _OPTIONAL)
        for start in (match.start() for match in re.finditer("<", text)):
            if tag := _TAG.match(text, start):
                _mark(marks, tag.span(), _OPTIONAL)
                extras[start] = tag[0] * min(tag[0].count("="), _MOST_CAPTION_PARTS)
        for match in _CONTAINER.finditer(text):
            _mark(marks, match.span(), _OPTIONAL)
            extras[match.start()] = container_label(match[0], "zh")[0]
    for span, words in markup_in(text) if in_program else notation:
        _mark(marks, span, _OPTIONAL)
        extras[span[0]] = extras.get(span[0], "") + words
    for match in () if is_exact else _NOT_IN_QUOTES.finditer(text):
        _mark(marks, match.span(), _OPTIONAL)
    return _wording(text, marks, extras, is_exact)


def page_wording(
    text: str, without_code: str, *, is_exact: bool, in_program: bool = False
) -> Wording:
    marks = bytearray(len(text))
    for match in _FENCE_LABEL.finditer(text) if in_program else ():
        _mark(marks, match.span(), _OPTIONAL)
    optional = [*_PAGE_MARKUP.finditer(without_code), *_PAGE_LABELS.finditer(text)]
    for match in (*optional, *(() if is_exact else _ADDRESS.finditer(text))):
        _mark(marks, match.span(), _OPTIONAL)
    for match in _PAGE_ADDRESSES.finditer(without_code):
        _mark(marks, match.span(match.lastindex or 0), _DROPPED)
    return _wording(text, marks, {}, is_exact)


def _mark(marks: bytearray, span: tuple[int, int], mark: int) -> None:
    marks[span[0] : span[1]] = bytes([mark]) * (span[1] - span[0])


def _wording(text: str, marks: bytearray, extras: dict[int, str], is_exact: bool) -> Wording:
    tokens = [
        (offset, token, is_optional or marks[offset] == _OPTIONAL)
        for offset, token, is_optional in _tokens(text, is_exact)
        if marks[offset] != _DROPPED
    ]
    for offset, extra in extras.items():
        tokens += [(offset, token, True) for _, token, _ in _tokens(extra, is_exact)]
    tokens.sort(key=lambda token: token[0])
    offsets, skips, length = {}, {}, 0
    for offset, token, is_optional in tokens:
        offsets[length] = offset
        if is_optional:
            skips[length] = length + len(token)
        length += len(token)
    is_unbroken = max(map(len, _BREAK.split(text))) > _LONGEST_RUN
    return Wording("".join(token for _, token, _ in tokens), offsets, skips, is_unbroken)


def _tokens(text: str, is_exact: bool) -> Iterator[tuple[int, str, bool]]:
    """Each with its offset, and whether it may be mere punctuation."""
    for match in _TOKEN.finditer(text):
        kind, found = match.lastgroup, match[0]
        if kind == "word":
            # Decomposed, since an accent may be a character of its own on one side only.
            token = found.lower() if found.isascii() else unicodedata.normalize("NFKD", fold(found))
            yield match.start(), token, False
        elif kind == "entity":
            # The bracket that closes a web address can fall inside one.
            found = found.replace(">", "")
            decoded = html.unescape(found)
            inner = _tokens(found[1:] if decoded == found else decoded, is_exact)
            for _, token, is_optional in inner:
                yield match.start(), token, is_optional or not is_exact
            # A quote may begin or end inside one, and then shows its name.
            for _, token, _ in () if is_exact else _tokens(found[1:], is_exact):
                yield match.start(), token, True
        elif kind == "other":
            category = unicodedata.category(found)[0]
            if category == "M" or (category == "S" and is_exact):
                yield match.start(), found, category == "M" and not is_exact
        elif is_exact:
            yield match.start(), found, kind == "mark"
        elif found == "-":
            # After anything but a space it may be a hyphen that markup has parted from its word.
            is_minus = kind == "sign" and text.endswith(" ", 0, match.start())
            yield match.start(), found, not is_minus
