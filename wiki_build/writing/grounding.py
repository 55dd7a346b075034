"""Checking the writer's reply about a source. Only what code can place in that source is kept."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.documents.passages import plain_text
from wiki_build.pages.titles import tidy
from wiki_build.settings import PageType
from wiki_build.text.language import fold, size
from wiki_build.text.markup import loose_key
from wiki_build.text.numbers import figures_in, numbers_in
from wiki_build.text.phrases import phrase
from wiki_build.text.words import content_stems, held_by
from wiki_build.writing.notes import BlockNote, Notebook, Notes, Statement, Subject, subject_key
from wiki_build.writing.prose import markdown_of, plain_line
from wiki_build.writing.quotes import find_quote
from wiki_build.writing.units import Unit, nearest_heading

_ADDRESS = re.compile(r"(?:https?://|www\.)[\w.-]*\w", re.ASCII)
_MOST_ALIASES = 6
# A restatement that is longer than this many times its block, and a sentence more, adds to it.
_MOST_GROWTH, _SENTENCE_SIZE = 3, 300


class SubjectReply(Struct):
    name: str
    type: str = ""
    english: str = ""
    aliases: list[str] = []


class ClaimReply(Struct):
    block: int
    text: str = ""
    quote: str = ""
    uses: list[int] = []


class PartReply(Struct, kw_only=True):
    subject: str
    section: str = ""
    topic: str = ""
    claims: list[ClaimReply]


class SkipReply(Struct):
    blocks: list[int]
    why: str = ""


class DistilReply(Struct, kw_only=True):
    subjects: list[SubjectReply] = []
    parts: list[PartReply]
    skipped: list[SkipReply] = []


class Grounder:
    def __init__(
        self,
        book: Notebook,
        types: Mapping[str, PageType],
        room: int,
        seen_whole: Collection[int],
        file_title: str,
    ) -> None:
        self._book = book
        self._types = types
        self._room = room
        self._seen_whole = seen_whole
        self._file_title = file_title
        self._subjects = {k: known.value for k, known in book.subjects.items() if known.is_current}
        self.new_subjects: list[Subject] = []

    def add_subjects(self, named: Iterable[SubjectReply]) -> None:
        for reply in named:
            name = tidy(plain_line(reply.name))
            is_new = loose_key(name) and subject_key(name) not in self._subjects
            if is_new and len(self.new_subjects) < self._room:
                kind = reply.type.strip().lower()
                others = [plain_line(alias) for alias in (reply.english, *reply.aliases)]
                others = ["" if fold(other) == fold(name) else other for other in others]
                aliases = tuple(dict.fromkeys(filter(None, others[1:])))[:_MOST_ALIASES]
                subject = Subject(
                    name, kind if kind in self._types else "concept", others[0], aliases
                )
                self._subjects[subject.key] = subject
                self.new_subjects.append(subject)

    def check(
        self, reply: DistilReply, units: Sequence[Unit], *, is_retry: bool
    ) -> tuple[Notes, dict[int, str]]:
        """The notes on the blocks that were answered well, and what is wrong with the others."""
        self.add_subjects(reply.subjects)
        asked = {unit.number: unit for unit in units}
        statements: dict[int, list[Statement]] = defaultdict(list)
        refused: Counter[int] = Counter()
        for part in reply.parts:
            subject = self._subject(part.subject)
            for claim in part.claims if self._subjects else ():
                if unit := self._home(claim, asked):
                    statements[unit.number].append(self._statement(claim, part, subject, unit))
                else:
                    refused[claim.block - 1] += 1
        skipped = {
            number - 1: plain_line(skip.why) or "the writer gave no reason"
            for skip in reply.skipped
            for number in skip.blocks
        }
        notes, faults = [], {}
        drawn_on = {key for own in statements.values() for s in own for key in s.leans_on}
        for number, unit in asked.items():
            if refused[number] and not (is_retry and statements[number]):
                faults[number] = f"a quote is not in the block at line {unit.block.first}"
            elif statements[number]:
                notes.append(self._note(unit, statements[number], refused[number]))
            elif unit.key in drawn_on and unit.role == "text" and size(unit.text) <= _SENTENCE_SIZE:
                notes.append(BlockNote(unit.key, self._book.under(unit), is_absorbed=True))
            elif number in skipped:
                notes.append(BlockNote(unit.key, self._book.under(unit), skipped=skipped[number]))
            else:
                faults[number] = f"it left out the block at line {unit.block.first}"
        return Notes(tuple(self.new_subjects), tuple(notes)), faults

    def _subject(self, name: str) -> Subject | None:
        key = subject_key(tidy(plain_line(name)))
        by_other_name = (s for s in self._subjects.values() if key in map(subject_key, s.names))
        if found := self._subjects.get(key) or next(by_other_name, None):
            return found
        self.add_subjects([SubjectReply(name)])
        return self._subjects.get(key)

    def _home(self, claim: ClaimReply, asked: Mapping[int, Unit]) -> Unit | None:
        """The block that it names, or, as models miscount, the only one that holds its quote."""
        named = asked.get(claim.block - 1)
        if named and (not claim.text.strip() or named.number not in self._seen_whole):
            return named
        quote = claim.quote or claim.text
        if named and find_quote(quote, named.text):
            return named
        holders = [unit for unit in asked.values() if find_quote(quote, unit.text)]
        return holders[0] if len(holders) == 1 else None

    def _statement(
        self, claim: ClaimReply, part: PartReply, subject: Subject | None, unit: Unit
    ) -> Statement:
        sections = self._types.get(subject.type if subject else "", self._types["concept"]).sections
        named = fold(part.section.strip())
        section = next(
            (s for s in sections if named in (fold(s), phrase(s, "zh"))), sections[:2][-1]
        )
        topic = tidy(plain_line(part.topic))
        follows = topic and loose_key(topic) == loose_key(nearest_heading(self._book.units, unit))
        whole = Statement(subject.key if subject else "", section, None if follows else topic)
        span = find_quote(claim.quote or claim.text, unit.text)
        if not span or not claim.text.strip() or unit.number not in self._seen_whole:
            return whole
        return self._restatement(claim, replace(whole, quote=unit.text[span[0] : span[1]]), unit)

    def _restatement(self, claim: ClaimReply, quoted: Statement, unit: Unit) -> Statement:
        """The claim, or only its quote if it has a figure or an address that its source lacks."""
        book, text = self._book, markdown_of(claim.text)
        words, headings = plain_text(text), book.headings(unit)
        used = [book.units[n - 1] for n in claim.uses if 0 < n <= len(book.units)]
        used = [other for other in used if other.number != unit.number]
        own = "\n".join([unit.text, headings, self._file_title, *(other.text for other in used)])
        missing = figures_in(words) - numbers_in(own)
        for other in book.units[max(0, unit.number - 2) : unit.number + 2]:
            if missing & numbers_in(other.text):
                missing -= numbers_in(other.text)
                used.append(other)
        is_padded = size(words) > _MOST_GROWTH * size(unit.text) + _SENTENCE_SIZE
        if missing or is_padded or not words or any(a not in own for a in _ADDRESS.findall(words)):
            return quoted
        # A heading is needed only for the words that were taken from it.
        leans_on = tuple(sorted({other.key for other in used if other.role != "heading"}))
        return replace(quoted, text=text, leans_on=leans_on, borrowed=self._borrowed(words, unit))

    def _note(self, unit: Unit, statements: list[Statement], refused: int) -> BlockNote:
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
            replace(before.get(s.quote, s), subject=s.subject, section=s.section, topic=s.topic)
            for s in statements
        ]
        if whole := next((statement for statement in kept if not statement.quote), None):
            kept = [statement for statement in kept if statement.quote or statement is whole]
        kept = sorted(dict.fromkeys(kept), key=lambda statement: unit.text.find(statement.quote))
        names = " ".join(self._subjects[s.subject].name for s in kept if s.subject)
        return BlockNote(
            unit.key, book.under(unit), tuple(kept), "", self._borrowed(names, unit), refused
        )

    def _borrowed(self, words: str, unit: Unit) -> tuple[str, ...]:
        stems = held_by(self._book.headings(unit), content_stems(words))
        return tuple(sorted(stems - held_by(unit.text, stems))) if stems else ()


def _is_alone(quote: str, statements: Iterable[Statement]) -> bool:
    return sum(statement.quote == quote for statement in statements) == 1
