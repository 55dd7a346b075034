"""A page's front matter, sections, statements and sources."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import yaml
from msgspec.structs import replace

from checks.reading.markdown import CITATION, LINK, PLACE, Markdown, Place, place_of, target_of
from wiki_build.ingest.paths import is_filed_answer
from wiki_build.pages.editing.authorship import built_lines
from wiki_build.pages.editing.notes import Note
from wiki_build.pages.editing.pieces import Piece, pieces_of
from wiki_build.pages.rendering.page import RELATED, SOURCES
from wiki_build.pages.rendering.seal import without_seal
from wiki_build.text.language import Language, Phrasebook
from wiki_build.text.markup import escape_heading
from wiki_build.text.phrases import INGESTED, phrase

_FRONT_MATTER = re.compile(r"---[ \t]*\n((?:.*\n)*?)---[ \t]*(?=\n|\Z)")
_SOURCE_ROW = re.compile(rf"- ({LINK})(?: — (.+) (\S+))?\s*")
_QUOTE_ROW = re.compile(rf"[\s>]*- ({PLACE}) “(.*)”\s*")


class Passage(NamedTuple):
    """Some of the page's text, and the row that it starts on."""

    row: int
    text: str
    # The same length, with code blanked.
    without_code: str

    @property
    def forms(self) -> list[str]:
        """Of its pieces, which are the same wherever its links lead."""
        return [piece.form for piece in pieces_of(self.text.strip())]


class Statement(NamedTuple):
    """All that stands before a citation, back to the citation or the section before it."""

    blocks: list[Passage]
    # None at the end of a section, where text may be left over.
    places: tuple[Place, ...]
    row: int
    is_opening: bool

    @property
    def forms(self) -> list[str]:
        return [form for block in self.blocks for form in block.forms]

    @property
    def is_filed(self) -> bool:
        """Whether it comes from a filed answer, and so cites premises."""
        return any(is_filed_answer(place.source) for place in self.places)


class Section(NamedTuple):
    level: int
    name: str
    row: int
    end: int


class SourceRow(NamedTuple):
    source: str
    date: str
    row: int


class Quote(NamedTuple):
    place: Place
    words: str
    row: int


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Leaves dates as they are written, so that an impossible one spoils only its own field."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


class Page:
    """Rows count the lines that a build wrote, from 0; `line` gives their numbers in the file."""

    def __init__(
        self,
        path: str,
        text: str,
        note: Note | None = None,
        under: str = "",
        books: Iterable[Phrasebook] = (),
    ) -> None:
        """`under` is the page that the note was laid over to give this very text, if known."""
        self.path, self.note = path, replace(note, changes=()) if note and under else note
        # It may have been built under an earlier setting.
        self.languages: tuple[Language, ...] = ("en", "zh", *books)
        lines = _numbered_as(under, text) if under else built_lines(text, note)
        self._numbers, rows = zip(*lines or [(1, "")], strict=True)
        built = without_seal("\n".join(rows)).removeprefix("\ufeff")
        self._front = _FRONT_MATTER.match(built)
        front = self._front[0] if self._front else ""
        self.markdown = Markdown("\n" * front.count("\n") + built[len(front) :])
        self._starts = [0, *accumulate(len(row) + 1 for row in self.markdown.rows)]

    def spellings(self, english: str) -> frozenset[str]:
        return _spellings(english, self.languages)

    def line(self, row: int) -> int:
        return int(self._numbers[min(row, len(self._numbers) - 1)])

    @cached_property
    def fields(self) -> dict[Any, Any] | None:
        """None if the front matter is missing, or no YAML mapping."""
        try:
            fields = yaml.load(self._front[1], _Loader) if self._front else None
        except (yaml.YAMLError, ValueError, RecursionError):
            return None
        return fields if isinstance(fields, dict) else None

    def field(self, name: str) -> Any:
        return (self.fields or {}).get(name)

    def field_line(self, name: str) -> int:
        front = self._front[0] if self._front else ""
        return self.line(front.count("\n", 0, front.find(f"\n{name}:") + 1))

    @cached_property
    def declared_sources(self) -> list[str] | None:
        """None if the field is not a list."""
        value = self.field("sources")
        return [str(source) for source in value] if isinstance(value, list) else None

    @cached_property
    def sources(self) -> set[str]:
        return {*(self.declared_sources or ()), *(row.source for row in self.source_rows)}

    @cached_property
    def struck(self) -> list[Piece]:
        """What a build wrote, and a person has since changed, removed or moved."""
        changes = self.note.changes if self.note else ()
        kinds = ("changed", "removed", "moved")
        return [piece for c in changes if c.kind in kinds for piece in pieces_of(c.was)]

    def is_section_struck(self, section: str) -> bool:
        return any(
            piece.text.removeprefix("## ") in self.spellings(section) for piece in self.struck
        )

    @cached_property
    def sections(self) -> list[Section]:
        """One for each heading of the top two levels, and first one for what precedes them."""
        found = [(0, "", -1)] + [
            (len(token.markup), name, token.map[0])
            for token, name in self.markdown.headings()
            if token.markup in ("#", "##") and token.map and not token.level
        ]
        ends = [*(row for _, _, row in found[1:]), len(self.markdown.rows)]
        return [Section(*heading, end) for heading, end in zip(found, ends, strict=True)]

    def section(self, name: str) -> Section | None:
        names = self.spellings(name)
        return next((s for s in reversed(self.sections) if s.level == 2 and s.name in names), None)

    def rows_under(self, name: str) -> list[tuple[int, str]]:
        section, rows = self.section(name), self.markdown.rows
        numbers = range(section.row + 1, section.end) if section else ()
        return [(row, rows[row]) for row in numbers if rows[row].strip()]

    @cached_property
    def source_rows(self) -> list[SourceRow]:
        matches = ((row, _SOURCE_ROW.fullmatch(text)) for row, text in self.rows_under(SOURCES))
        labels = {None, *self.spellings(INGESTED)}
        found = ((row, match) for row, match in matches if match and match[2] in labels)
        return [SourceRow(target_of(m[1], self.path).path, m[3] or "", row) for row, m in found]

    @cached_property
    def quotes(self) -> list[Quote]:
        found = []
        for row, text in self.rows_under(SOURCES):
            match = _QUOTE_ROW.fullmatch(text)
            if match and (place := place_of(match[1], self.path, self.sources)):
                found += [Quote(place, words, row) for words in match[2].split("” “")]
        return found

    @cached_property
    def statements(self) -> list[Statement]:
        closing = (self.section(RELATED), self.section(SOURCES))
        return [s for each in self.sections if each not in closing for s in self._statements(each)]

    @cached_property
    def cited(self) -> list[tuple[int, Place]]:
        return [(s.row, place) for s in self.statements for place in s.places]

    def _statements(self, section: Section) -> Iterator[Statement]:
        start, end = self._starts[section.row + 1], self._starts[section.end] - 1
        is_opening = section.level < 2
        for match in CITATION.finditer(self.markdown.without_code, start, end):
            links = re.findall(PLACE, self.markdown.text[match.start() : match.end()])
            places = [p for link in links if (p := place_of(link, self.path, self.sources))]
            if places:
                blocks = self._blocks(start, match.start())
                yield Statement(blocks, tuple(places), self._row(match.start()), is_opening)
                start = match.end()
        if blocks := self._blocks(start, end):
            yield Statement(blocks, (), blocks[0].row, is_opening)

    def _blocks(self, start: int, end: int) -> list[Passage]:
        rows, text = self.markdown.block_starts, self.markdown.text
        inside = rows[bisect_right(rows, self._row(start)) : bisect_right(rows, self._row(end))]
        blocks = []
        for first, last in pairwise([start, *(self._starts[row] for row in inside), end]):
            if text[first:last].strip():
                first = last - len(text[first:last].lstrip())
                masked = self.markdown.without_code[first:last]
                blocks.append(Passage(self._row(first), text[first:last], masked))
        return blocks

    def _row(self, offset: int) -> int:
        return bisect_left(self._starts, offset + 1) - 1


@lru_cache(maxsize=256)
def _spellings(english: str, languages: tuple[Language, ...]) -> frozenset[str]:
    return frozenset(escape_heading(phrase(english, each)).strip() for each in languages)


def _numbered_as(under: str, text: str) -> list[tuple[int, str]]:
    """A line that was edited has the number of the one that stands in its place."""
    rows = under.split("\n")
    steps = SequenceMatcher(None, rows, text.split("\n"), autojunk=False).get_opcodes()
    return [
        (max(1, min(first + row - start + 1, last)), rows[row])
        for _, start, end, first, last in steps
        for row in range(start, end)
    ]


def joined(blocks: Sequence[Passage]) -> Passage:
    text, masked = "".join(b.text for b in blocks), "".join(b.without_code for b in blocks)
    return Passage(blocks[0].row, text, masked)
