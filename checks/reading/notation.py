"""What in a Markdown source is only the notation of YAML, of a site's templates or of Logseq."""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from wiki_build.documents.logseq import BUILT_IN

Span = tuple[int, int]

_TAG = r"\{%.*?%\}|\{\{.*?\}\}"
# The cited lines may begin or end within one.
_TAGS = re.compile(rf"{_TAG}|\A(?:(?!\{{[%{{]).)*?[%>]\}}|\{{(?:%|\{{<).*", re.DOTALL)
_ADDRESS = re.compile(
    rf"""(?:\]\( *<?|\[[^\[\]]+\]: *)(?:[^\s(){{]*(?>{_TAG}))+[^\s()]*(?: +"[^"]*")?"""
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


def notation_in(
    text: str, lines: Sequence[str], last: int, site: Mapping[str, str]
) -> Iterator[tuple[Span, str]]:
    """Each span that a page may lack, with the words that it may have there.

    `text` is the part of the source's `lines` that ends at the line `last`, and `site` has
    the values of its variables.
    """
    for match in (*_OTHER.finditer(text), *_ADDRESS.finditer(text)):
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
