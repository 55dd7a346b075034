"""Looking in a source for a page's words, and for the places that its links name."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

from checks.reading.markdown import Place
from checks.reading.page import Passage
from checks.reading.wording import Span, Wording, departure, page_wording, source_wording
from wiki_build.ingest import formats
from wiki_build.ingest.parsing.logseq import BUILT_IN
from wiki_build.ingest.parsing.passages import BLOCK_SIZE
from wiki_build.ingest.parsing.syntax import container_label
from wiki_build.ingest.parsing.templates import site_values
from wiki_build.text.markup import loose_key

_FENCE = re.compile(r"(`{3,}|~{3,}).*\n(?:(?!\s*\1).*\n)*\s*\1+\s*")
_HEADING = re.compile(r"(?m)^[ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+)*#{1,6}(?:[ \t]+(.*))?$")
_UNDERLINE = re.compile(r"[ \t>]*(?:=+|-+)[ \t]*")
_MISSING_IMAGE = re.compile(r"\*\((?:image: |图片：|▣ (?:[^:：)]*[:：])?)(.*?)\)\*")
_MOST_HEADING_LINES = 10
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
# What opens an admonition or a tab in MkDocs or MyST, up to its title.
_BOX = re.compile(
    r"(?:(?:!!!|\?\?\?\+?) *|/{3,} +|[`~:]{3,} ?\{)(?P<kind>[\w-]+)"
    r'(?:[ a-z-]+(?=")| inline(?: end)?)?|===[+!]*(?= +")'
)
_BOX_OPTIONS = re.compile(r"(?m)[`~:]{3} ?\{.*((?:\n[ \t>]*:[\w-]+:.*)+)")
_ESCAPE = r"\\(?:x\w\w|u\w{4}|U\w{8}|[0abtnvfreNLP_])"
_YAML = re.compile(
    rf"(?m)(?<!\S)(?:\S*{_ESCAPE}\S*|#.*|[&*!]+\w+|[|>][+\d-]*$|=)"
    r"|(?i:\bnull\b)|(?<=\w)=|^[^:=\n]+[:=](?i:[\W_]|null)*?$"
)
# A tag's arguments are shown in an order of their own, and one may be a label twice.
_REPEATS = 4


class SourceWords:
    def __init__(self, text_of: Callable[[str], str | None], most_kept: int | None = None) -> None:
        self.lines = lru_cache(most_kept)(lambda source: _lines_of(text_of(source)))
        # The statements that share a giant line come one after another.
        self._wording = lru_cache(maxsize=16)(self._read)

    def text(self, place: Place) -> str | None:
        lines = self.lines(place.source)
        return "\n".join(lines[max(0, place.first - 1) : place.last]) if lines else None

    def whole(self, source: str) -> Place:
        return Place(source, 1, len(self.lines(source)))

    def is_all_of(self, passage: Passage, place: Place) -> bool:
        if passage.text.split() == (self.text(place) or "").split():
            return True
        return self._departure(passage, place, is_exact=True, may_be_part=False) is None

    def has(self, passage: Passage, place: Place, *, is_exact: bool) -> bool:
        return self._departure(passage, place, is_exact=is_exact, may_be_part=True) is None

    def agreement(self, passage: Passage, place: Place) -> int:
        """The offset at which the passage first differs."""
        return self._departure(passage, place, is_exact=True, may_be_part=False) or 0

    def has_each_word(self, passage: Passage, places: Iterable[Place]) -> bool:
        said = page_wording(passage.text, passage.without_code, is_exact=False)
        sources = [self._wording(place, False, False) for place in places]
        letters = " ".join(f"{each.letters} {''.join(each.required)}" for each in sources)
        return all(word in letters for word in said.required)

    def is_in_long_paragraph(self, place: Place) -> bool:
        """Only such a one is ever cut in the middle of a line."""
        lines = self.lines(place.source)
        first, last = min(max(0, place.first - 1), len(lines)), place.last
        while first and lines[first - 1].strip():
            first -= 1
        while last < len(lines) and lines[last].strip():
            last += 1
        return sum(len(line) + 1 for line in lines[first:last]) > BLOCK_SIZE // 3

    def _departure(
        self, passage: Passage, place: Place, *, is_exact: bool, may_be_part: bool
    ) -> int | None:
        if (cited := self.text(place)) is None:
            return 0
        is_code, in_program = bool(_FENCE.fullmatch(passage.text)), formats.is_code(place.source)
        if is_code and in_program and not may_be_part:
            return _first_changed_line(passage.text, cited)
        said = page_wording(
            passage.text, passage.without_code, is_exact=is_exact, in_program=in_program
        )
        return departure(said, self._wording(place, is_exact, is_code), may_be_part=may_be_part)

    def _read(self, place: Place, is_exact: bool, is_code: bool) -> Wording:
        text = self.text(place) or ""
        if formats.is_code(place.source):
            notation = _markup_in(text)
        else:
            site = site_values(place.source, text, lambda path: "\n".join(self.lines(path)))
            notation = _notation_in(text, self.lines(place.source), place.last, site)
        return source_wording(text, is_exact=is_exact, is_code=is_code, notation=notation)


def _lines_of(text: str | None) -> list[str]:
    return [] if text is None else text.removesuffix("\n").split("\n")


def _first_changed_line(fenced: str, cited: str) -> int | None:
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


class Anchors:
    """What a link's fragment can name. Tools slug a heading variously, so only its words count."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._headings = [*_HEADING.findall(text), *_underlined(text.split("\n"))]
        self._keys = set(map(loose_key, self._headings))

    def has(self, fragment: str) -> bool:
        if fragment.startswith("^"):
            return re.search(rf"(?m){re.escape(fragment)}[ \t]*$", self._text) is not None
        # A wikilink may give a path of headings, and a repeated heading is numbered.
        name = fragment.rpartition("#")[2]
        names = (name, re.sub(r"-\d+$", "", name))
        if any(loose_key(each) in self._keys for each in names):
            return True
        said = [page_wording(each, each, is_exact=False) for each in names]
        return any(departure(s, h, may_be_part=False) is None for s in said for h in self._wordings)

    @cached_property
    def _wordings(self) -> list[Wording]:
        # What stands for a missing image may or may not be in the fragment.
        headings = (_MISSING_IMAGE.sub(r"<!-- \1 -->", heading) for heading in self._headings)
        return [source_wording(heading, is_exact=False) for heading in headings]


def _underlined(lines: list[str]) -> Iterator[str]:
    for end, line in enumerate(lines):
        if _UNDERLINE.fullmatch(line):
            for first in range(end - 1, max(-1, end - _MOST_HEADING_LINES), -1):
                if not lines[first].strip():
                    break
                yield "\n".join(lines[first:end])


# What in a source is only notation. Each span that a page may lack comes with the words that it may
# have there.


def _markup_in(text: str) -> Iterator[tuple[Span, str]]:
    """Of the documentation in a file of code."""
    for match in _MARKUP.finditer(text):
        yield match.span(), _WORDS.get(" ".join(match[0].split()), "")


def _notation_in(
    text: str, lines: Sequence[str], last: int, site: Mapping[str, str]
) -> Iterator[tuple[Span, str]]:
    """Of YAML, of a site's templates and boxes, and of Logseq, in Markdown.

    `text` is the part of the source's `lines` that ends at the line `last`, and `site` has
    the values of its variables.
    """
    for match in (*_OTHER.finditer(text), *_TEMPLATED_ADDRESS.finditer(text)):
        yield match.span(), ""
    for box in _BOX.finditer(text):
        yield box.span(), container_label(f":::{box['kind'] or ''}", "zh")[0]
    for options in _BOX_OPTIONS.finditer(text):
        yield options.span(1), ""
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
