"""Asking the writer about the blocks of one source, and checking its reply."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

from msgspec import Struct, field
from msgspec.structs import replace

from wiki_build.distill.instructions import explaining
from wiki_build.distill.names import forms_of
from wiki_build.distill.notes import (
    NOTES,
    BlockNote,
    Notebook,
    Notes,
    Statement,
    Subject,
    section_named,
    subject_key,
    unquoted,
)
from wiki_build.distill.quotes import (
    Text,
    invents,
    markdown_of,
    plain_line,
    runs_from,
    tokens_of,
    words_from,
)
from wiki_build.distill.units import Row, Unit, quote_of, restated_by, runs_of
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.models.prompt import Prompt, Question, Reading, batches
from wiki_build.pages.editions import Edition
from wiki_build.pages.titles import tidy
from wiki_build.settings import PageType
from wiki_build.text.language import fold, shorten, size
from wiki_build.text.markup import loose_key
from wiki_build.text.numbers import figures_in, numbers_in
from wiki_build.text.sentences import sentence_spans
from wiki_build.text.words import content_stems, held_by

# A reply is about this many times the text, some of which needs no rewording.
_REPLY_FACTOR = 0.6
_FRAME_SIZE, _CLAIM_FRAME_SIZE = 300, 40
# A question needs so many times its text: for its context, and a reply longer than usual.
_BATCH_SIZE, _ROOM_FACTOR = 9000, 3.5
_CODE_SIZE, _TABLE_SIZE, _CONTEXT_SIZE = 240, 1500, 400
_ROW_SIZE = 24
_MOST_ALIASES = 6
# A restatement that is longer than this many times its block, and a sentence more, adds to it.
_MOST_GROWTH, _SENTENCE_SIZE = 3, 300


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


class ClaimReply(Struct):
    rows: list[int] = field(name="from")
    text: str = ""


class PartReply(Struct, kw_only=True):
    section: str = ""
    topic: str = ""
    claims: list[ClaimReply]


class SubjectReply(Struct):
    name: str
    type: str = ""
    english: str = ""
    aliases: list[str] = []
    parts: list[PartReply] = []


class SkipReply(Struct):
    rows: list[int] = field(name="from")
    why: str = ""


class DistilReply(Struct):
    subjects: list[SubjectReply]
    skipped: list[SkipReply] = []


@dataclass(frozen=True)
class DistilQuestion(Question[BlockItem, DistilReply]):
    types: Mapping[str, PageType]
    # The most of one block that fits.
    most_shown: int
    # The skim of a long source chooses its subjects, so that its batches can be asked at once.
    is_skim: bool = False
    is_bare: bool = False

    def bare(self) -> Self:
        return dataclasses.replace(self, is_bare=True)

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
        grounder = _Grounder(book, self.types, self._room(), self._rows, self.items[0].file_title)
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


# Checking the reply. Only what code can place in that source is kept.


class _Grounder:
    def __init__(
        self,
        book: Notebook,
        types: Mapping[str, PageType],
        room: int,
        rows: Mapping[int, Row],
        file_title: str,
    ) -> None:
        """`room` is how many subjects may be added, and `rows` are what the writer was shown."""
        self._book, self._types, self._room = book, types, room
        self._rows, self._file_title = rows, file_title
        self._subjects = {k: known.value for k, known in book.subjects.items() if known.is_current}
        self._new_subjects: list[Subject] = []

    def add_subjects(self, named: Iterable[SubjectReply]) -> None:
        for reply in named:
            name = tidy(plain_line(reply.name))
            is_new = loose_key(name) and not self._subject(name)
            if is_new and len(self._new_subjects) < self._room:
                kind = reply.type.strip().lower()
                others = [plain_line(alias) for alias in (reply.english, *reply.aliases)]
                others = ["" if fold(other) == fold(name) else other for other in others]
                aliases = tuple(dict.fromkeys(filter(None, others[1:])))[:_MOST_ALIASES]
                kind = kind if kind in self._types else "concept"
                subject = Subject(name, kind, others[0], aliases, self._taken(name))
                self._subjects[subject.key] = subject
                self._new_subjects.append(subject)

    def check(
        self, reply: DistilReply, units: Sequence[Unit], *, is_retry: bool
    ) -> tuple[Notes, dict[int, str]]:
        """The notes on the blocks that were answered well, and what is wrong with the others."""
        self.add_subjects(reply.subjects)
        statements, figures = self._claims(reply, {unit.number for unit in units})
        skipped = {
            row.unit.number: plain_line(skip.why) or "the writer gave no reason"
            for skip in reply.skipped
            for row in self._named(skip.rows)
        }
        drawing_on: dict[str, str] = defaultdict(str)
        for statement in chain(*statements.values()):
            for key in statement.leans_on:
                drawing_on[key] += f" {statement.text}"
        notes, faults = [], {}
        for unit in units:
            number, own = unit.number, statements[unit.number]
            earlier = self._book.note_to_extend(unit)
            if earlier and earlier.statements and (own or number in skipped or is_retry):
                notes.append(self._extended(earlier, unit, own))
            elif own:
                notes.append(self._note(unit, _joined(unit, own)))
            elif _is_taken_in(unit, drawing_on[unit.key]):
                notes.append(BlockNote(unit.key, self._book.under(unit), is_absorbed=True))
            elif number in skipped:
                notes.append(BlockNote(unit.key, self._book.under(unit), skipped=skipped[number]))
            elif number in figures:
                notes.append(self._note(unit, [figures[number]]))
            elif earlier and is_retry:
                # It was answered before, so a writer with nothing to add holds up no build.
                notes.append(earlier)
            else:
                faults[number] = f"it left out the block at line {unit.block.first}"
        notes = [replace(n, reopened=self._book.reopened.get(n.key, 0)) for n in notes]
        return Notes(self.founded(notes), tuple(notes)), faults

    def _claims(
        self, reply: DistilReply, asked: Container[int]
    ) -> tuple[dict[int, list[Statement]], dict[int, Statement]]:
        """By unit: its statements, and for a figure that a claim draws on, that claim's place."""
        offered = [row for row in self._rows.values() if row.unit.number in asked]
        statements, figures = defaultdict(list), {}
        parts = [(self._subject(each.name), part) for each in reply.subjects for part in each.parts]
        for subject, part in parts if self._subjects else ():
            for claim in part.claims:
                named = self._named(claim.rows)
                if claim.text.strip():
                    runs = [restated_by(claim.text, named, offered)]
                else:
                    runs = runs_of(named, offered)
                for rows in filter(None, runs):
                    whole = self._place(part, subject, rows[0].unit)
                    statements[rows[0].unit.number].append(self._statement(claim, whole, rows))
                for unit in (row.unit for row in named if row.role == "figure"):
                    figures[unit.number] = self._place(part, subject, unit)
        return statements, figures

    def founded(self, notes: Sequence[BlockNote] = ()) -> tuple[Subject, ...]:
        """The new subjects. Each succeeds the outdated one with its name, or most of its blocks."""
        outdated = {k: s.value for k, s in self._book.subjects.items() if not s.is_current}
        earlier = [note for reply in self._book.stored for note in reply.value.blocks]
        founded = {subject.key: subject for subject in self._new_subjects}
        for subject in sorted(self._new_subjects, key=lambda new: new.key not in outdated):
            blocks = {n.key for n in notes if any(s.subject == subject.key for s in n.statements)}
            shared = Counter(
                key for n in earlier if n.key in blocks for key in {s.subject for s in n.statements}
            )
            forms = forms_of(subject.names)
            alike = (key for key, old in outdated.items() if forms_of(old.names) & forms)
            covering = (key for key, count in shared.most_common() if 2 * count > len(blocks))
            if old := next((k for k in (subject.key, *alike, *covering) if k in outdated), ""):
                founded[subject.key] = replace(subject, formerly=outdated.pop(old).identity)
        return tuple(founded.values())

    def _subject(self, name: str) -> Subject | None:
        key = subject_key(tidy(plain_line(name)))
        by_other_name = (s for s in self._subjects.values() if key in map(subject_key, s.names))
        return self._subjects.get(key) or next(by_other_name, None)

    def _named(self, numbers: Iterable[int]) -> list[Row]:
        return [self._rows[number] for number in numbers if number in self._rows]

    def _place(self, part: PartReply, subject: Subject | None, unit: Unit) -> Statement:
        """The whole block, where that part puts it."""
        page_type = self._types.get(subject.type if subject else "", self._types["concept"])
        section = section_named(part.section, page_type) or page_type.main_section
        topic = tidy(plain_line(part.topic))
        whole = Statement(subject.key if subject else "", section, None)
        if not topic or loose_key(topic) != loose_key(unit.nearest_heading):
            return replace(whole, topic=topic, topic_taken=self._taken(topic, unit))
        return whole

    def _statement(self, claim: ClaimReply, whole: Statement, rows: Sequence[Row]) -> Statement:
        quoted = replace(whole, quote=quote_of(rows))
        # A quote of nothing but a tag would show no words under Sources.
        if not tokens_of(plain_text(quoted.quote)):
            return whole
        return self._restatement(claim, quoted, rows[0].unit) if claim.text.strip() else quoted

    def _restatement(self, claim: ClaimReply, quoted: Statement, unit: Unit) -> Statement:
        """The claim, or only its quote if it invents or pads."""
        book, text = self._book, markdown_of(claim.text)
        words, headings = plain_text(text), book.headings(unit)
        used = [row.unit for row in self._named(claim.rows) if row.unit is not unit]
        own = "\n".join([unit.text, headings, self._file_title, *(other.text for other in used)])
        missing = figures_in(words) - numbers_in(own)
        for other in book.units[max(0, unit.number - 2) : unit.number + 2]:
            if missing & numbers_in(other.text):
                missing -= numbers_in(other.text)
                used.append(other)
        is_padded = size(words) > _MOST_GROWTH * size(unit.text) + _SENTENCE_SIZE
        if not words or is_padded or invents(claim.text, "\n".join([own, *(o.text for o in used)])):
            return quoted
        # A heading is needed only for the words that were taken from it.
        leans_on = tuple(sorted({other.key for other in used if other.role != "heading"}))
        return replace(quoted, text=text, leans_on=leans_on, borrowed=self._borrowed(words, unit))

    def _note(self, unit: Unit, statements: list[Statement]) -> BlockNote:
        book = self._book
        # When a block is asked about again for one claim's sake, the others keep their wording.
        earlier = [note.value.statements for note in book.earlier_notes(unit) if note.is_current]
        before = {
            old.quote: old
            for olds in earlier
            for old in olds
            if book.holds(old, unit) and all(_is_alone(old.quote, s) for s in (olds, statements))
        }
        kept = [
            replace(s, text=old.text, leans_on=old.leans_on, borrowed=old.borrowed)
            for s in statements
            for old in [before.get(s.quote, s)]
        ]
        if whole := next((statement for statement in kept if not statement.quote), None):
            kept = [statement for statement in kept if statement.quote or statement is whole]
        kept = sorted(dict.fromkeys(kept), key=lambda statement: unit.text.find(statement.quote))
        names = " ".join(self._subjects[s.subject].name for s in kept if s.subject)
        return BlockNote(unit.key, book.under(unit), tuple(kept), "", self._borrowed(names, unit))

    def _extended(self, earlier: BlockNote, unit: Unit, statements: list[Statement]) -> BlockNote:
        """All the claims that it had, word for word, and the new ones that rest on more of it."""

        def words_left(*more: Statement) -> int:
            left = unquoted(unit, (*earlier.statements, *more))
            return sum(len(tokens_of(unit.text[start:end])) for start, end in left)

        added = [statement for statement in statements if words_left(statement) < words_left()]
        if not added:
            return earlier
        note = self._note(unit, added)
        both = dict.fromkeys((*earlier.statements, *note.statements))
        return replace(
            note,
            statements=tuple(sorted(both, key=lambda statement: unit.text.find(statement.quote))),
            borrowed=tuple(sorted({*earlier.borrowed, *note.borrowed})),
        )

    def _borrowed(self, words: str, unit: Unit) -> tuple[str, ...]:
        runs = runs_from(self._book.headings(unit), words)
        own = Text(unit.text if runs else "")
        return tuple(sorted(run for run in runs if not own.has(run)))

    def _taken(self, name: str, unit: Unit | None = None) -> tuple[str, ...]:
        runs = runs_from(self._book.headings(unit), name) if unit else set()
        return tuple(sorted(runs | words_from(self._book.text, name)))


def _joined(unit: Unit, statements: list[Statement]) -> list[Statement]:
    """A block that is only quoted, in one place, keeps its form. A list keeps all its steps."""
    places = {replace(statement, quote="") for statement in statements}
    is_all = unit.block.kind == "list" or not unquoted(unit, statements)
    return [*places] if len(places) == 1 and not statements[0].text and is_all else statements


def _is_taken_in(unit: Unit, claims: str) -> bool:
    """Being named for a pronoun's sake is not enough: the claims must have much of what it says."""
    if not claims or unit.role != "text" or size(unit.text) > _SENTENCE_SIZE:
        return False
    stems = content_stems(unit.text)
    return 3 * len(held_by(claims, stems)) >= len(stems)


def _is_alone(quote: str, statements: Iterable[Statement]) -> bool:
    return sum(statement.quote == quote for statement in statements) == 1
