"""Looking in a source for a page's words, and for the places that its links name."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache

from checks.reading.markdown import Place
from checks.reading.page import Passage
from checks.reading.wording import (
    Wording,
    first_changed_line,
    notation_in,
    page_wording,
    source_wording,
)
from wiki_build.ingest import formats
from wiki_build.ingest.parsing.passages import BLOCK_SIZE
from wiki_build.ingest.parsing.templates import site_values
from wiki_build.text.markup import loose_key

_FENCE = re.compile(r"(`{3,}|~{3,}).*\n(?:(?!\s*\1).*\n)*\s*\1+\s*")
_HEADING = re.compile(r"(?m)^[ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+)*#{1,6}(?:[ \t]+(.*))?$")
_UNDERLINE = re.compile(r"[ \t>]*(?:=+|-+)[ \t]*")
_MISSING_IMAGE = re.compile(r"\*\((?:image: |图片：)(.*?)\)\*")
_MOST_HEADING_LINES = 10


# Whether a page's words are its source's, in order, with none added and none left out.
def departure(said: Wording, source: Wording, *, may_be_part: bool) -> int | None:
    """None if they agree, or else the offset in the page's text up to which they do."""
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


class SourceWords:
    def __init__(self, text_of: Callable[[str], str | None]) -> None:
        self._lines = cache(lambda source: _lines_of(text_of(source)))
        # The statements that share a giant line come one after another.
        self._wording = lru_cache(maxsize=16)(self._read)

    def text(self, place: Place) -> str | None:
        lines = self._lines(place.source)
        return "\n".join(lines[max(0, place.first - 1) : place.last]) if lines else None

    def whole(self, source: str) -> Place:
        return Place(source, 1, len(self._lines(source)))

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
        lines = self._lines(place.source)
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
            return first_changed_line(passage.text, cited)
        said = page_wording(
            passage.text, passage.without_code, is_exact=is_exact, in_program=in_program
        )
        return departure(said, self._wording(place, is_exact, is_code), may_be_part=may_be_part)

    def _read(self, place: Place, is_exact: bool, is_code: bool) -> Wording:
        text, in_program = self.text(place) or "", formats.is_code(place.source)
        site = site_values(place.source, text, lambda path: "\n".join(self._lines(path)))
        notation = notation_in(text, self._lines(place.source), place.last, site)
        return source_wording(
            text, is_exact=is_exact, is_code=is_code, in_program=in_program, notation=notation
        )


def _lines_of(text: str | None) -> list[str]:
    return [] if text is None else text.split("\n")


# The places in a Markdown file that a link's fragment can name.
class Anchors:
    """Tools make different slugs of one heading, so only its words are compared."""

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
