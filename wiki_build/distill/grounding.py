"""Checking the writer's reply about a source. Only what code can place in that source is kept."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import chain

from msgspec import Struct, field
from msgspec.structs import replace

from wiki_build.distill.names import forms_of
from wiki_build.distill.notes import (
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
from wiki_build.pages.titles import tidy
from wiki_build.settings import PageType
from wiki_build.text.language import fold, size
from wiki_build.text.markup import loose_key
from wiki_build.text.numbers import figures_in, numbers_in
from wiki_build.text.words import content_stems, held_by

_MOST_ALIASES = 6
# A restatement that is longer than this many times its block, and a sentence more, adds to it.
_MOST_GROWTH, _SENTENCE_SIZE = 3, 300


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


class Grounder:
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
