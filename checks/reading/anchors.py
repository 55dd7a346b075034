"""The places in a Markdown file that a link's fragment can name."""

import re
from collections.abc import Iterator
from functools import cached_property

from checks.reading.alignment import departure
from checks.reading.wording import Wording, page_wording, source_wording
from wiki_build.text.markup import loose_key

_HEADING = re.compile(r"(?m)^[ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+)*#{1,6}(?:[ \t]+(.*))?$")
_UNDERLINE = re.compile(r"[ \t>]*(?:=+|-+)[ \t]*")
_MISSING_IMAGE = re.compile(r"\*\((?:image: |图片：)(.*?)\)\*")
_MOST_HEADING_LINES = 10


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
