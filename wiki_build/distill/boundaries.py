"""Where topics begin in long text that has no headings. The text itself is not touched."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from msgspec import Struct

from wiki_build.distill import instructions
from wiki_build.distill.quotes import find_quote, plain_line
from wiki_build.distill.replies import ReplyKind, Stored
from wiki_build.distill.units import Unit, block_span, source_span, units_of
from wiki_build.ingest.parsing.draft import Draft
from wiki_build.ingest.parsing.model import Document
from wiki_build.models.prompt import Prompt, Question, Reading
from wiki_build.pages.titles import tidy
from wiki_build.settings import PageSettings
from wiki_build.text.language import shorten, size
from wiki_build.text.sentences import Piece, local_cuts

_STRETCH_SIZE = 24_000
# A stretch that shares less than this with what the writer read is read again.
_LEAST_SHARE = 0.6


class Start(Struct, frozen=True):
    # The first words of a topic, and the key of the block in which they stood.
    opens: str
    block: str
    title: str


class Boundaries(Struct, frozen=True):
    # The keys of the blocks that were read.
    among: tuple[str, ...]
    starts: tuple[Start, ...]


BOUNDARIES = ReplyKind(instructions.BOUNDARIES, Boundaries)


@dataclass(frozen=True)
class Stretch:
    """Text without headings, short enough for one question."""

    source: str
    units: tuple[Unit, ...]
    continues: bool

    @property
    def key(self) -> str:
        return f"{self.source}:{self.units[0].number}"

    @property
    def wording(self) -> str:
        return " ".join([self.source, *(unit.key for unit in self.units)])

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,)

    def settle(self, stored: Sequence[Stored[Boundaries]]) -> tuple[list[tuple[Unit, Start]], bool]:
        """The starts that are still there, and whether they are all that it needs."""
        keys = {unit.key for unit in self.units}
        best: tuple[float, list[tuple[Unit, Start]]] = 0, []
        for each in stored:
            among, starts = set(each.value.among), each.value.starts
            if share := len(keys & among) / len(keys | among):
                found = [(unit, start) for start in starts if (unit := self._holder(start, among))]
                if each.is_current and share >= _LEAST_SHARE and len(found) == len(starts):
                    return found, True
                best = max(best, (share, found), key=lambda option: option[0])
        return best[1], False

    def _holder(self, start: Start, among: set[str]) -> Unit | None:
        """Its block; or, if that was edited, a new one with the same words."""
        same = [unit for unit in self.units if unit.key == start.block]
        new = (u for u in self.units if u.key not in among and find_quote(start.opens, u.text))
        return same[0] if same else next(new, None)


def stretches_of(source: str, document: Document, sizes: PageSettings) -> Iterator[Stretch]:
    for is_heading, run in groupby(units_of(document), key=lambda unit: unit.role == "heading"):
        units = [unit for unit in run if not is_heading]
        pieces = [Piece(unit.text, size(unit.text)) for unit in units]
        if sum(piece.size for piece in pieces) > 2 * sizes.split_size:
            for part in local_cuts(pieces, _STRETCH_SIZE):
                yield Stretch(source, tuple(units[part.start : part.stop]), part.start > 0)


class TopicReply(Struct):
    block: int
    opens: str
    title: str


class TopicsReply(Struct):
    topics: list[TopicReply]


@dataclass(frozen=True)
class BoundariesQuestion(Question[Stretch, TopicsReply]):
    page_size: int
    room: int

    def make_prompt(self) -> Prompt[TopicsReply]:
        (stretch,) = self.items
        # In a small window each block shows only its opening.
        fits = sum(size(unit.text) for unit in stretch.units) <= self.room
        each = self.room if fits else max(20, self.room // len(stretch.units) - 8)
        blocks = [(n, shorten(unit.text, each)) for n, unit in enumerate(stretch.units, start=1)]
        whole = "".join(unit.text for unit in stretch.units)
        every = round(self.page_size * len(whole) / size(whole), -2)
        data = {"every": int(every), "continues": stretch.continues, "blocks": blocks}
        return Prompt(self.instructions, data, TopicsReply)

    def reply_size(self) -> float:
        return 100 + 120 * sum(size(unit.text) for unit in self.items[0].units) / self.page_size

    def read(self, reply: TopicsReply, *, is_retry: bool) -> Reading:
        (stretch,) = self.items
        starts = []
        for topic in reply.topics:
            title, named = plain_line(topic.title), stretch.units[topic.block - 1 : topic.block]
            for unit in (*named, *stretch.units):
                if title and (span := find_quote(topic.opens, unit.text)):
                    starts.append(Start(unit.text[span[0] : span[1]], unit.key, tidy(title)))
                    break
        if len(starts) < len(reply.topics) and not (is_retry and starts):
            return Reading(faults={stretch.key: "a topic's first words are not in the text"})
        found = Boundaries(tuple(unit.key for unit in stretch.units), tuple(starts))
        return Reading([BOUNDARIES.record(self.recipe, stretch.sources, found)])


def boundary_questions(
    items: Sequence[Stretch], instructions: str, recipe: str, room: int, page_size: int
) -> list[BoundariesQuestion]:
    room = int(room * 0.8)
    return [BoundariesQuestion(instructions, recipe, (item,), page_size, room) for item in items]


class Division(Struct, frozen=True):
    is_complete: bool
    # None where nothing divides it.
    document: Document | None = None
    # A topic's title, by the position of its first block.
    starts: tuple[tuple[int, str], ...] = ()


def divide(
    stretches: Sequence[Stretch],
    stored: Sequence[Stored[Boundaries]],
    text: str,
    read_again: Callable[[Sequence[int]], Document],
) -> Division:
    """`read_again` parses the text with a paragraph ending at each offset where a topic begins."""
    settled = [stretch.settle(stored) for stretch in stretches]
    is_complete = all(is_settled for _, is_settled in settled)
    draft = Draft(text)
    titles = {
        source_span(unit, span, draft)[1][0]: start.title
        for starts, _ in settled
        for unit, start in starts
        if (span := find_quote(start.opens, unit.text))
    }
    if not titles:
        return Division(is_complete)
    document = read_again(sorted(titles))
    ends = [block_span(block, draft)[1] for block in document.blocks]
    starts = {bisect_right(ends, offset): title for offset, title in sorted(titles.items())}
    return Division(is_complete, document, tuple(starts.items()))
