"""Asking the writer about the blocks of one source."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from wiki_build.distill.grounding import DistilReply, Grounder
from wiki_build.distill.instructions import explaining
from wiki_build.distill.notes import NOTES, Notebook, Notes, unquoted
from wiki_build.distill.units import Row, Unit
from wiki_build.models.prompt import Prompt, Question, Reading, batches
from wiki_build.pages.editions import Edition
from wiki_build.settings import PageType
from wiki_build.text.language import shorten, size
from wiki_build.text.sentences import sentence_spans

# A reply is about this many times the text, some of which needs no rewording.
_REPLY_FACTOR = 0.6
_FRAME_SIZE, _CLAIM_FRAME_SIZE = 300, 40
# A question needs so many times its text: for its context, and a reply longer than usual.
_BATCH_SIZE, _ROOM_FACTOR = 9000, 3.5
_CODE_SIZE, _TABLE_SIZE, _CONTEXT_SIZE = 240, 1500, 400
_ROW_SIZE = 24


@dataclass(frozen=True)
class BlockItem:
    book: Notebook
    unit: Unit
    # What a source with no title of its own goes by.
    file_title: str
    # Subjects of other sources that this one mentions. A hint, on which no stored reply depends.
    elsewhere: tuple[str, ...]
    edition: Edition = Edition()  # noqa: RUF009 (frozen)

    @property
    def key(self) -> str:
        return f"{self.book.source}:{self.unit.number}"

    @property
    def wording(self) -> str:
        headings = (self.book.units[number].key for number in self.unit.headings)
        return " ".join([self.book.source, self.unit.key, *headings])

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.book.source,)


@dataclass(frozen=True)
class DistilQuestion(Question[BlockItem, DistilReply]):
    types: Mapping[str, PageType]
    # The most of one block that fits.
    most_shown: int
    # The skim of a long source chooses its subjects, so that its batches can be asked at once.
    is_skim: bool = False
    is_bare: bool = False

    def bare(self) -> Self:
        return replace(self, is_bare=True)

    @property
    def _book(self) -> Notebook:
        return self.items[0].book

    @cached_property
    def _rows(self) -> dict[int, Row]:
        return dict(enumerate(self._skim_rows() if self.is_skim else self._reading_rows(), start=1))

    def make_prompt(self) -> Prompt[DistilReply]:
        book, metadata = self._book, self._book.document.metadata
        has_heading = book.units[0].role == "heading"
        title = metadata.title or ("" if has_heading else self.items[0].file_title)
        data: dict[str, object] = {"title": title} if title else {}
        if metadata.type in self.types:
            data |= {"type": metadata.type, "sections": self.types[metadata.type].sections}
        data |= {"subjects": self._known_subjects(), "room": self._room()}
        if self.items[0].elsewhere and self._room():
            data["elsewhere"] = self.items[0].elsewhere
        earlier = [known.value.name for known in book.subjects.values() if not known.is_current]
        if earlier:
            data["earlier"] = earlier[-book.most_subjects :]
        data["blocks"] = [(n, row.role, row.text) for n, row in self._rows.items()]
        # A date that stands in the title is before the writer already.
        if (edition := self.items[0].edition).version or edition.date[:4] not in edition.title:
            data["edition"] = Edition("", edition.date, edition.version)
        if not self.is_skim and (wanted := list(self._wanted())):
            data["wanted"] = wanted
        return Prompt(explaining(self.instructions, data), data, DistilReply)

    def reply_size(self) -> float:
        if self.is_skim:
            return _FRAME_SIZE
        text = sum(size(shown(item.unit, self.most_shown)) for item in self.items)
        return _FRAME_SIZE + _REPLY_FACTOR * text + _CLAIM_FRAME_SIZE * len(self.items)

    def read(self, reply: DistilReply, *, is_retry: bool) -> Reading:
        book, units = self._book, [item.unit for item in self.items]
        grounder = Grounder(book, self.types, self._room(), self._rows, self.items[0].file_title)
        if self.is_skim:
            grounder.add_subjects(reply.subjects)
            notes = Notes(grounder.founded(), skimmed=tuple(unit.key for unit in units))
            return Reading([NOTES.record(self.recipe, [book.source], notes)], is_step=True)
        notes, faults = grounder.check(reply, units, is_retry=is_retry)
        records = [NOTES.record(self.recipe, [book.source], notes)] if notes.blocks else []
        keys = {item.unit.number: item.key for item in self.items}
        return Reading(records, {keys[number]: fault for number, fault in faults.items()})

    def _wanted(self) -> Iterator[int]:
        for number, row in self._rows.items():
            if row.role not in ("heading", "context") and row.unit.key in self._book.reopened:
                note = self._book.note_to_extend(row.unit)
                if row.reaches_into(unquoted(row.unit, note.statements if note else ())):
                    yield number

    def _topics(self) -> dict[str, dict[str, None]]:
        """Of each subject that has claims."""
        book = self._book
        topics: dict[str, dict[str, None]] = defaultdict(dict)
        for number, note in book.notes.items():
            for statement in note.value.statements if note.is_current else ():
                heading = book.units[number].nearest_heading
                topic = heading if statement.topic is None else statement.topic
                topics[statement.subject][topic] = None
        return topics

    def _known_subjects(self) -> list[dict[str, object]]:
        """Those with claims, and the latest without, which the blocks in hand may have had."""
        book, topics = self._book, self._topics()
        current = [known.value for known in book.subjects.values() if known.is_current]
        idle = [subject for subject in current if subject.key not in topics][-book.most_subjects :]
        return [
            {"name": s.name, "type": s.type, "topics": [t for t in topics.get(s.key, ()) if t][:12]}
            for s in current
            if s.key in topics or s in idle
        ]

    def _room(self) -> int:
        book = self._book
        named = sum(known.is_current for known in book.subjects.values())
        if named and not self.is_skim and _are_skimmed(self.items):
            # Batches do not see each other, so each may add only one that the skim missed.
            return int(named < book.most_subjects)
        return max(0, book.most_subjects - len(self._topics().keys() & book.subjects.keys()))

    def _reading_rows(self) -> Iterator[Row]:
        units, asked = self._book.units, {item.unit.number for item in self.items}
        near = {n + step for n in asked for step in (-1, 1) if 0 <= n + step < len(units)}
        above = {heading for number in asked for heading in units[number].headings}
        for unit in (units[number] for number in sorted(asked | near | above)):
            text = shown(unit, self.most_shown)
            if unit.number in asked and unit.role == "text" and text == unit.text:
                for start, end in sentence_spans(text):
                    yield Row(unit, "+" if start else "text", text[start:end], (start, end))
            elif unit.number in asked:
                yield Row(unit, unit.role, text)
            elif unit.number in above:
                yield _heading_row(unit)
            elif unit.role != "heading" and not self.is_bare:
                yield Row(unit, "context", shorten(unit.text, _CONTEXT_SIZE))

    def _skim_rows(self) -> Iterator[Row]:
        """The headings and the opening of each block, thinned out evenly until they fit."""
        asked = {item.unit.number for item in self.items}
        above = {number for item in self.items for number in item.unit.headings}
        units = [u for u in self._book.units if u.role == "heading" or u.number in asked]
        units = [u for u in units if u.number in asked | above] if self.is_bare else units
        headings = [unit for unit in units if unit.role == "heading"]
        texts = [unit for unit in units if unit.role == "text"]
        most = self.most_shown // 150
        chosen = headings[:: len(headings) // most + 1] + texts[:: len(texts) // most + 1]
        each = max(100, self.most_shown * 2 // 3 // max(1, len(chosen)))
        for unit in sorted(chosen, key=lambda unit: unit.number):
            if unit.role == "heading":
                yield _heading_row(unit)
            else:
                yield Row(unit, "context", shorten(unit.text, each))


def shown(unit: Unit, most: int) -> str:
    """A figure is published as it is, so the writer need only see enough to place it."""
    if unit.role == "figure":
        is_code = any(passage.is_code for passage in unit.block.passages)
        most = min(most, _CODE_SIZE if is_code else _TABLE_SIZE)
    return shorten(unit.text, most)


def distil_questions(
    items: Sequence[BlockItem],
    instructions: str,
    recipe: str,
    room: int,
    *,
    types: Mapping[str, PageType],
    skim_instructions: str,
    all_at_once: bool = False,
) -> list[DistilQuestion]:
    """A long source gets only its skim at first, unless `all_at_once`, as for an estimate."""
    limit = int(min(_BATCH_SIZE, room / _ROOM_FACTOR))
    by_source = defaultdict(list)
    for item in items:
        by_source[item.book.source].append(item)
    questions = []
    for own in by_source.values():
        parts = list(batches(own, lambda item: _size_in_rows(shown(item.unit, limit)), limit))
        needs_skim = len(parts) > 1 and not _are_skimmed(own)
        if needs_skim:
            skim = DistilQuestion(skim_instructions, recipe, tuple(own), types, limit, is_skim=True)
            questions.append(skim)
        if all_at_once or not needs_skim:
            questions += [DistilQuestion(instructions, recipe, p, types, limit) for p in parts]
    return questions


def _size_in_rows(text: str) -> int:
    return size(text) + _ROW_SIZE * len(sentence_spans(text))


def _are_skimmed(items: Sequence[BlockItem]) -> bool:
    replies = (reply.value for reply in items[0].book.stored if reply.is_current)
    skimmed = {key for notes in replies for key in notes.skimmed}
    return 2 * sum(item.unit.key in skimmed for item in items) > len(items)


def _heading_row(unit: Unit) -> Row:
    return Row(unit, "heading", f"{'#' * unit.block.level} {shorten(unit.text, 200)}")
