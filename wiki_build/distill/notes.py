"""What the writer has said of a source's blocks, and which of that still holds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec import Struct

from wiki_build.distill import instructions
from wiki_build.distill.quotes import Text, find_quote, tokens_of
from wiki_build.distill.replies import ReplyKind, Stored
from wiki_build.distill.units import Unit, units_of
from wiki_build.ingest.parsing.draft import Span
from wiki_build.ingest.parsing.model import Document
from wiki_build.settings import PageType
from wiki_build.text.language import fold, one_line, size
from wiki_build.text.markup import loose_key
from wiki_build.text.phrases import phrase

_MOST_SUBJECTS = 5
# A source of book length gets one more subject for each so much text.
_BOOK_SIZE, _SIZE_PER_SUBJECT = 60_000, 12_000


class Subject(Struct, frozen=True, omit_defaults=True):
    name: str
    type: str
    english: str = ""
    aliases: tuple[str, ...] = ()
    # The words of its name that the source had.
    taken: tuple[str, ...] = ()
    # Its identity under an earlier model, which people's decisions refer to.
    formerly: str = ""

    @property
    def identity(self) -> str:
        return self.formerly or self.key

    @property
    def key(self) -> str:
        return subject_key(self.name)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.name, self.english, *self.aliases)))


class Statement(Struct, frozen=True, omit_defaults=True):
    # A subject's key, or "" to go where its neighbours go.
    subject: str
    section: str
    # None where it is the source's own heading, which it then follows.
    topic: str | None
    # Markdown, and the block's words that it rests on. With no quote, the block is shown as it is;
    # with no text, the quote.
    text: str = ""
    quote: str = ""
    # The keys of other blocks that it needs, and the phrases that it took from the headings.
    leans_on: tuple[str, ...] = ()
    borrowed: tuple[str, ...] = ()
    # The words of its topic that the source had.
    topic_taken: tuple[str, ...] = ()


class BlockNote(Struct, frozen=True, omit_defaults=True):
    key: str
    # A hash of its headings, which tells equal blocks apart.
    under: str
    statements: tuple[Statement, ...] = ()
    # Why it has none.
    skipped: str = ""
    # The phrases that its subjects' names took from the headings.
    borrowed: tuple[str, ...] = ()
    # Whether it is short, and another block's claim has taken it in.
    is_absorbed: bool = False
    # How often a person had reopened the block by then.
    reopened: int = 0


class Notes(Struct, frozen=True, omit_defaults=True):
    """One reply about one source."""

    subjects: tuple[Subject, ...] = ()
    blocks: tuple[BlockNote, ...] = ()
    # The keys of the blocks for which a skim chose these subjects.
    skimmed: tuple[str, ...] = ()


NOTES = ReplyKind(instructions.NOTES, Notes)


def section_named(heading: str, page_type: PageType) -> str | None:
    key = loose_key(heading)
    return next((s for s in page_type.sections if key in (loose_key(s), phrase(s, "zh"))), None)


def subject_key(name: str) -> str:
    return fold(one_line(name))


def unquoted(unit: Unit, statements: Iterable[Statement]) -> list[Span]:
    """The stretches of a block that none of these statements rests on."""
    whole = 0, len(unit.text)
    spans = sorted(find_quote(statement.quote, unit.text) or whole for statement in statements)
    stretches, position = [], 0
    for start, end in (*spans, (whole[1], whole[1])):
        stretches.append((position, start))
        position = max(position, end)
    return [(start, end) for start, end in stretches if tokens_of(unit.text[start:end])]


@dataclass
class Notebook:
    """A source as it is now, beside all that the writer ever said of it."""

    source: str
    document: Document
    stored: Sequence[Stored[Notes]]
    # By a block's key, how often a person has had it asked about again. Its notes from before the
    # last time only stand in.
    reopened: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def units(self) -> list[Unit]:
        return units_of(self.document)

    @cached_property
    def text(self) -> Text:
        return Text("\n".join([self.document.metadata.title, *(unit.text for unit in self.units)]))

    @cached_property
    def most_subjects(self) -> int:
        whole = sum(size(unit.text) for unit in self.units)
        return _MOST_SUBJECTS + max(0, whole - _BOOK_SIZE) // _SIZE_PER_SUBJECT

    @cached_property
    def subjects(self) -> dict[str, Stored[Subject]]:
        """In the order in which they were named, those of current replies first."""
        found: dict[str, Stored[Subject]] = {}
        for reply in sorted(self.stored, key=lambda reply: not reply.is_current):
            for subject in reply.value.subjects:
                if self.text.has_all(subject.taken):
                    found.setdefault(subject.key, Stored(subject, reply.sources, reply.is_current))
        return found

    @cached_property
    def notes(self) -> dict[int, Stored[BlockNote]]:
        """By unit number, for the units that have one which holds."""
        holding = {unit.number: self._holding(unit) for unit in self.units}
        drawn_on: set[str] = set()
        for notes in holding.values():
            if host := next((n.value for n in notes if not n.value.is_absorbed), None):
                drawn_on.update(key for each in host.statements for key in each.leans_on)
        found: dict[int, Stored[BlockNote]] = {}
        for number, notes in holding.items():
            for note in notes:
                if not note.value.is_absorbed or note.value.key in drawn_on:
                    found.setdefault(number, note)
        return found

    @cached_property
    def unanswered(self) -> list[Unit]:
        answered = {
            number
            for number, note in self.notes.items()
            if note.is_current and note.value.reopened >= self.reopened.get(note.value.key, 0)
        }
        return [u for u in self.units if u.role != "heading" and u.number not in answered]

    def note_to_extend(self, unit: Unit) -> BlockNote | None:
        """Of a block that was reopened, the note whose claims it must keep."""
        note = self.notes.get(unit.number)
        return note.value if note and note.is_current and unit.key in self.reopened else None

    def earlier_notes(self, unit: Unit) -> list[Stored[BlockNote]]:
        return self._by_key.get(unit.key, []) if unit.role != "heading" else []

    def nearest(self, key: str, unit: Unit) -> Unit:
        return min(self._by_text[key], key=lambda other: abs(other.number - unit.number))

    def headings(self, unit: Unit) -> str:
        return unit.heading_words(self.document.metadata.title)

    def under(self, unit: Unit) -> str:
        return self.units[unit.headings[-1]].key[:8] if unit.headings else ""

    def holds(self, statement: Statement, unit: Unit) -> bool:
        is_intact = all(key in self._by_text for key in statement.leans_on)
        return is_intact and self._stands_under(statement.borrowed, unit)

    def _holding(self, unit: Unit) -> list[Stored[BlockNote]]:
        """The best first."""
        notes = (note for note in self.earlier_notes(unit) if self._note_holds(note.value, unit))
        under = self.under(unit)
        return sorted(
            notes, key=lambda n: (not n.is_current, -n.value.reopened, n.value.under != under)
        )

    def _note_holds(self, note: BlockNote, unit: Unit) -> bool:
        return self._stands_under(note.borrowed, unit) and all(
            self.holds(s, unit) and (not s.subject or s.subject in self.subjects)
            for s in note.statements
        )

    def _stands_under(self, phrases: tuple[str, ...], unit: Unit) -> bool:
        return not phrases or Text(self.headings(unit)).has_all(phrases)

    @cached_property
    def _by_text(self) -> dict[str, list[Unit]]:
        found: dict[str, list[Unit]] = {}
        for unit in self.units:
            found.setdefault(unit.key, []).append(unit)
        return found

    @cached_property
    def _by_key(self) -> dict[str, list[Stored[BlockNote]]]:
        found = defaultdict(list)
        for reply in self.stored:
            for note in reply.value.blocks:
                found[note.key].append(Stored(note, reply.sources, reply.is_current))
        return found
