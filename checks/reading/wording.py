"""Text as the words and signs that it says, with those that may be only markup set apart.

A page and its source differ in markup alone, so the two are never rendered: each marks what the
other may lack, and `departure` requires all the rest of both, in order.
"""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from wiki_build.ingest.parsing.syntax import container_label
from wiki_build.text.language import UNSPACED, fold

Span = tuple[int, int]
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
    r"|\*\((?:image: |图片：|▣ ).*?\)\*|\((?:image: |图片：|▣ )[^)]*\)"
    r"|(?<=[\[|])↪ (?:\\.|[^\]\\])*"
    r"|\*\*(?:提示|信息|说明|警告|注意|危险|详情|重要|问题|示例|摘要|引用|待办)\*\*"
    r"|\A> \*\*(?:The sources disagree|来源说法不一|⚠ [^*]+)\*\*"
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


def departure(said: Wording, source: Wording, *, may_be_part: bool) -> int | None:
    """None if the page has the source's words in order, or else the offset up to which it does."""
    ours, theirs = said.letters, source.letters
    if said.required == source.required or (may_be_part and not said.required):
        return None
    starts = [0]
    if may_be_part:
        # Each place where the first word stands; the search steps over what is optional before it.
        firsts = {ours[at] for at in _leading(said) if at < len(ours)}
        starts = [at for at, letter in enumerate(theirs) if letter in firsts]
        starts = [at for at in starts if _is_boundary(source, at)]
    pending = [(0, start) for start in reversed(starts)]
    forks: set[tuple[int, int]] = set()
    furthest = 0
    while pending:
        here, there = pending.pop()
        while True:
            if here in said.skips or there in source.skips:
                if (here, there) in forks:
                    break
                forks.add((here, there))
                pending += [(said.skips[here], there)] if here in said.skips else []
                pending += [(here, source.skips[there])] if there in source.skips else []
            furthest = max(furthest, here)
            if here == len(ours):
                if there == len(theirs) or (may_be_part and _is_boundary(source, there)):
                    return None
                break
            if there == len(theirs) or ours[here] != theirs[there]:
                break
            here, there = here + 1, there + 1
    return max((offset for at, offset in said.offsets.items() if at <= furthest), default=0)


def _leading(said: Wording) -> list[int]:
    """The starts of its tokens, up to the first that is required."""
    starts = [0]
    while starts[-1] in said.skips:
        starts.append(said.skips[starts[-1]])
    return starts


def _is_boundary(source: Wording, at: int) -> bool:
    return at in source.offsets or at == len(source.letters) or source.is_unbroken


def source_wording(
    text: str, *, is_exact: bool, is_code: bool = False, notation: Iterable[tuple[Span, str]] = ()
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
    for span, words in notation:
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


def _mark(marks: bytearray, span: Span, mark: int) -> None:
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
