"""Looking for a page's words in the lines of a source."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

from checks.reading.alignment import departure
from checks.reading.citations import Place
from checks.reading.comments import first_changed_line
from checks.reading.notation import notation_in
from checks.reading.page import Passage
from checks.reading.wording import Wording, page_wording, source_wording
from wiki_build.documents.passages import BLOCK_SIZE
from wiki_build.documents.site_values import site_values
from wiki_build.sources import formats

_FENCE = re.compile(r"(`{3,}|~{3,}).*\n(?:(?!\s*\1).*\n)*\s*\1+\s*")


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
