"""Checking the writer's reply about a source. Only what code can place in that source is kept."""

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
from wiki_build.text.words import content_stems, held_by
from wiki_build.writing.borrowing import Text, invents, runs_from, words_from
from wiki_build.writing.names import forms_of
from wiki_build.writing.notes import (
    BlockNote,
    Notebook,
    Notes,
    Statement,
    Subject,
    section_named,
    subject_key,
    unquoted,
)
from wiki_build.writing.prose import markdown_of, plain_line
from wiki_build.writing.quotes import find_quote, tokens_of
from wiki_build.writing.units import Unit, nearest_heading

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
        self._new_subjects: list[Subject] = []

    def add_subjects(self, named: Iterable[SubjectReply]) -> None:
        for reply in named:
            name = tidy(plain_line(reply.name))
            is_new = loose_key(name) and subject_key(name) not in self._subjects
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
        asked = {unit.number: unit for unit in units}
        statements: dict[int, list[Statement]] = defaultdict(list)
        refused: Counter[int] = Counter()
        # What a block that is shown whole uses, such as its caption, is shown with it.
        captions: dict[int, Statement] = {}
        for part in reply.parts:
            subject = self._subject(part.subject)
            for claim in part.claims if self._subjects else ():
                if unit := self._home(claim, asked):
                    statement = self._statement(claim, part, subject, unit)
                    statements[unit.number].append(statement)
                    captions |= {} if statement.quote else {n - 1: statement for n in claim.uses}
                else:
                    refused[claim.block - 1] += 1
        skipped = {
            number - 1: plain_line(skip.why) or "the writer gave no reason"
            for skip in reply.skipped
            for number in skip.blocks
        }
        notes, faults = [], {}
        drawing_on: dict[str, str] = defaultdict(str)
        for statement in (statement for own in statements.values() for statement in own):
            for key in statement.leans_on:
                drawing_on[key] += f" {statement.text}"
        for number, unit in asked.items():
            earlier = self._book.note_to_extend(unit)
            is_answered = not refused[number] and (statements[number] or number in skipped)
            if earlier and earlier.statements and (is_answered or is_retry):
                notes.append(self._extended(earlier, unit, statements[number], refused[number]))
            elif refused[number] and not (is_retry and statements[number]):
                faults[number] = f"a quote is not in the block at line {unit.block.first}"
            elif statements[number]:
                notes.append(self._note(unit, statements[number], refused[number]))
            elif _is_taken_in(unit, drawing_on[unit.key]):
                notes.append(BlockNote(unit.key, self._book.under(unit), is_absorbed=True))
            elif number in skipped:
                notes.append(BlockNote(unit.key, self._book.under(unit), skipped=skipped[number]))
            elif number in captions:
                notes.append(self._note(unit, [captions[number]], 0))
            else:
                faults[number] = f"it left out the block at line {unit.block.first}"
            if number in faults and earlier and is_retry:
                # It was answered before, so a writer with nothing to add holds up no build.
                notes.append(earlier)
                del faults[number]
        notes = [replace(n, reopened=self._book.reopened.get(n.key, 0)) for n in notes]
        return Notes(self.founded(notes), tuple(notes)), faults

    def founded(self, notes: Sequence[BlockNote] = ()) -> tuple[Subject, ...]:
        """The new subjects. Each succeeds the outdated one with its name, or most of its blocks."""
        outdated = {k: s.value for k, s in self._book.subjects.items() if not s.is_current}
        earlier = [note for reply in self._book.stored for note in reply.value.blocks]
        founded = []
        for subject in sorted(self._new_subjects, key=lambda new: new.key not in outdated):
            blocks = {n.key for n in notes if any(s.subject == subject.key for s in n.statements)}
            shared = Counter(
                key for n in earlier if n.key in blocks for key in {s.subject for s in n.statements}
            )
            alike = (
                key
                for key, old in outdated.items()
                if forms_of(old.names) & forms_of(subject.names)
            )
            covering = (key for key, count in shared.most_common() if 2 * count > len(blocks))
            old = next((key for key in (subject.key, *alike, *covering) if key in outdated), "")
            founded.append(
                replace(subject, formerly=outdated.pop(old).identity) if old else subject
            )
        order = [subject.key for subject in self._new_subjects]
        return tuple(sorted(founded, key=lambda subject: order.index(subject.key)))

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
        page_type = self._types.get(subject.type if subject else "", self._types["concept"])
        section = section_named(part.section, page_type) or page_type.main_section
        topic = tidy(plain_line(part.topic))
        whole = Statement(subject.key if subject else "", section, None)
        if not topic or loose_key(topic) != loose_key(nearest_heading(self._book.units, unit)):
            whole = replace(whole, topic=topic, topic_taken=self._taken(topic, unit))
        span = find_quote(claim.quote or claim.text, unit.text)
        if not span or not claim.text.strip() or unit.number not in self._seen_whole:
            return whole
        # A quote of nothing but a tag would show no words under Sources.
        if not plain_text(unit.text[span[0] : span[1]]):
            return whole
        return self._restatement(claim, replace(whole, quote=unit.text[span[0] : span[1]]), unit)

    def _restatement(self, claim: ClaimReply, quoted: Statement, unit: Unit) -> Statement:
        """The claim, or only its quote if it invents or pads."""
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
        if not words or is_padded or invents(claim.text, "\n".join([own, *(o.text for o in used)])):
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
            replace(s, text=old.text, leans_on=old.leans_on, borrowed=old.borrowed)
            for s in statements
            for old in [before.get(s.quote, s)]
        ]
        if unit.role == "figure":
            # Whatever is said of it, code or a table is shown too.
            kept.append(replace(kept[0], text="", quote="", leans_on=(), borrowed=()))
        if whole := next((statement for statement in kept if not statement.quote), None):
            kept = [statement for statement in kept if statement.quote or statement is whole]
        kept = sorted(dict.fromkeys(kept), key=lambda statement: unit.text.find(statement.quote))
        names = " ".join(self._subjects[s.subject].name for s in kept if s.subject)
        return BlockNote(
            unit.key, book.under(unit), tuple(kept), "", self._borrowed(names, unit), refused
        )

    def _extended(
        self, earlier: BlockNote, unit: Unit, statements: list[Statement], refused: int
    ) -> BlockNote:
        """All the claims that it had, word for word, and the new ones that rest on more of it."""

        def words_left(*more: Statement) -> int:
            return len(tokens_of(" ".join(unquoted(unit, (*earlier.statements, *more)))))

        added = [statement for statement in statements if words_left(statement) < words_left()]
        if not added:
            return earlier
        note = self._note(unit, added, refused)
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


def _is_taken_in(unit: Unit, claims: str) -> bool:
    """Being named for a pronoun's sake is not enough: the claims must have much of what it says."""
    if not claims or unit.role != "text" or size(unit.text) > _SENTENCE_SIZE:
        return False
    stems = content_stems(unit.text)
    return 3 * len(held_by(claims, stems)) >= len(stems)


def _is_alone(quote: str, statements: Iterable[Statement]) -> bool:
    return sum(statement.quote == quote for statement in statements) == 1
