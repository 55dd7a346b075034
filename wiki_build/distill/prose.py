"""Where sources meet on a topic, the writer tells their claims as one text.

The claims stay on the page, where they are searched and quoted, and sentences only stand for them.
The judge reads both ways: each sentence against its claims, and each claim against its sentences.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from msgspec import Struct, field

from wiki_build.distill import instructions
from wiki_build.distill.judge import Case
from wiki_build.distill.quotes import has_same_words, invents, markdown_of
from wiki_build.distill.replies import ReplyKind, Stored
from wiki_build.hashing import digest_value
from wiki_build.ingest.parsing.model import without_refs
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.models.prompt import Prompt, Question, Reading, batches
from wiki_build.pages.claims import COLONS, Claim, PageClaims, is_plain
from wiki_build.text.language import one_line, size
from wiki_build.text.numbers import figures_in, numbers_in
from wiki_build.text.sentences import Piece, local_cuts
from wiki_build.text.words import content_stems, held_by, is_known_word, words

# How much an edit to one claim can have reworded.
_TOPIC_SIZE = 2000
BATCH_SIZE = 6000
# What a topic and a claim add to a prompt, and to a reply.
_FRAME_SIZE, _ROW_SIZE = 80, 24
# Of a claim's words, the share that a lead must have to be worth the judge's time.
_LEAST_IN_LEAD = 0.7
_CODE = re.compile(r"`[^`]+`")


class Row(NamedTuple):
    """A claim, as the writer sees it here."""

    # The same while its words and all that they are read under are.
    key: str
    position: int
    source: str
    above: tuple[str, ...]
    markdown: str
    text: str


class Said(Struct, frozen=True, omit_defaults=True):
    """A sentence. With no words of its own, it is its one claim."""

    markdown: str
    claims: tuple[str, ...]
    opens: bool = False


class Composition(Struct, frozen=True, omit_defaults=True):
    claims: tuple[str, ...]
    sentences: tuple[Said, ...]
    # Whether it mends one that was sent back.
    is_second: bool = False


COMPOSITIONS = ReplyKind(instructions.PROSE, Composition)


@dataclass(frozen=True)
class Meeting:
    """Claims of several sources on one topic."""

    page: str
    title: str
    heading: str
    rows: tuple[Row, ...]
    # With the page's main one, whose name for the subject the writer may use.
    sources: tuple[str, ...]
    # For a question: the sentences that stand, and what was wrong with the others.
    draft: tuple[Said, ...] = ()
    objections: tuple[tuple[str, str], ...] = ()

    @property
    def key(self) -> str:
        return digest_value([[row.key for row in self.rows], self.objections])

    @property
    def untold(self) -> list[Row]:
        told = {claim for said in self.draft for claim in said.claims}
        return [row for row in self.rows if row.key not in told]

    def case(self, text: str, evidence: Sequence[str]) -> Case:
        evidence = self.title, *evidence
        key = digest_value(["sentence", text, evidence])[:20]
        return Case(key, "sentence", text, tuple(evidence), self.sources, self.page)


# Which claims can be told in other words.


def rows_of(page: PageClaims, title: str) -> Iterator[tuple[str, list[Row]]]:
    """Each topic's heading, and the prose with which each source opens that topic.

    What leads in to a figure or a list, or follows one, is read with that.
    """
    sections, heading = dict(page.sections), ""
    topics: dict[tuple[int, str], list[Row]] = defaultdict(list)
    start, stopped = 0, set[str]()
    for position, claim in enumerate(page.claims[: page.history_from]):
        if position in sections or claim.block.kind == "heading":
            heading = claim.block.text if claim.block.kind == "heading" else sections[position]
            start, stopped = position, set()
        rows = topics[start, heading]
        if claim.block.kind == "heading" or claim.source in stopped:
            continue
        if _can_be_composed(claim):
            markdown = one_line(without_refs(claim.block.parts))
            key = digest_value([title, claim.source, claim.above, markdown])[:12]
            rows.append(Row(key, position, claim.source, claim.above, markdown, claim.block.text))
        elif claim.layout not in ("dispute", "disputed"):
            stopped.add(claim.source)
            if rows and (rows[-1].source, rows[-1].position) == (claim.source, position - 1):
                rows.pop()
    return ((heading, rows) for (_, heading), rows in topics.items())


def _can_be_composed(claim: Claim) -> bool:
    block = claim.block
    # A restatement that cites its lead-in has taken that in.
    needs_lead_in = claim.is_led_in and not claim.context
    is_bound = needs_lead_in or claim.is_foreign or block.text.endswith(COLONS)
    if is_bound or not claim.is_prose or claim.layout in ("dispute", "disputed"):
        return False
    if claim.is_restated:
        return "\n" not in block.own_words
    can_be_quoted = bool(claim.quoted) or all(map(is_plain, block.passages))
    return can_be_quoted and "$$" not in block.own_words


def may_be_in(lead: str, row: Row) -> bool:
    """A rare name has no other wording."""
    stems = content_stems(row.text)
    names = content_stems(" ".join(w for w in words(row.text) if not is_known_word(w)))
    held = held_by(lead, stems)
    return names <= held and len(held) >= _LEAST_IN_LEAD * len(stems) > 0


def runs_of(rows: Sequence[Row]) -> Iterator[tuple[Row, ...]]:
    """Those in which sources meet."""
    pieces = [Piece(row.key, size(row.markdown) + _ROW_SIZE) for row in rows]
    for run in local_cuts(pieces, _TOPIC_SIZE):
        own = tuple(rows[run.start : run.stop])
        if len({row.source for row in own}) > 1 and len({row.key for row in own}) == len(own):
            yield own


# Which of the writer's sentences a page shows.


def tell(
    meeting: Meeting,
    stored: Sequence[Stored[Composition]],
    objection: Callable[[Case], str],
    admits: Callable[[Case], bool],
) -> tuple[list[Said], Meeting | None]:
    """The sentences that stand, and what to ask the writer, if anything.

    Of the replies on these very claims the earliest counts, so a revert is free and exact.
    """
    keys = {row.key for row in meeting.rows}
    near = [each for each in stored if not keys.isdisjoint(each.value.claims)]
    exact = [each.value for each in near if each.is_current and set(each.value.claims) == keys]
    if not exact:
        best = max(
            reversed(near),
            key=lambda each: (each.is_current, len(keys.intersection(each.value.claims))),
            default=None,
        )
        sentences = _standing(meeting, best.value.sentences, admits) if best else []
        return sentences, replace(meeting, draft=(*sentences,) if best and best.is_current else ())
    objections = tuple(
        (text, why)
        for text, _, fault, case in _trials(meeting, exact[0].sentences)
        if (why := fault or (objection(case) if case else ""))
    )
    second = next((each for each in exact if each.is_second and objections), None)
    sentences = _standing(meeting, (second or exact[0]).sentences, admits)
    if second or not objections:
        return sentences, None
    return sentences, replace(meeting, draft=(*sentences,), objections=objections)


class _Trial(NamedTuple):
    text: str
    # The claims that it bears on; and what code finds wrong, or else what the judge must rule on.
    claims: Collection[str]
    fault: str
    case: Case | None


def _trials(meeting: Meeting, sentences: Sequence[Said]) -> Iterator[_Trial]:
    rows = {row.key: row for row in meeting.rows}
    for said in (said for said in sentences if said.markdown):
        text, grounds = plain_text(said.markdown), [rows[claim] for claim in said.claims]
        evidence = [": ".join(filter(None, (" / ".join(r.above), r.text))) for r in grounds]
        is_invented = invents(text, " ".join((meeting.title, *evidence)))
        fault = "it has a figure or an address that its claims lack" * is_invented
        yield _Trial(text, said.claims, fault, meeting.case(text, evidence))
    for row in meeting.rows:
        own = (said.markdown or row.markdown for said in sentences if row.key in said.claims)
        yield _Trial(row.text, [row.key], *loss_of(meeting, row, " ".join(own)))


def loss_of(meeting: Meeting, row: Row, markdown: str) -> tuple[str, Case | None]:
    """What a text lacks of a claim; or else the case on that, unless it has the very words."""
    text, has_code = plain_text(markdown), all(c in markdown for c in _CODE.findall(row.markdown))
    if not (text and has_code and figures_in(row.text) <= numbers_in(text)):
        return "no sentence on this claim says all of it", None
    return "", None if plain_text(row.markdown) in text else meeting.case(row.text, [text])


def _standing(
    meeting: Meeting, sentences: Sequence[Said], admits: Callable[[Case], bool]
) -> list[Said]:
    """A claim is told by all its sentences or by none, so that none of it is lost or said twice."""

    def without(kept: Sequence[Said], fallen: set[str]) -> list[Said]:
        while touched := [said for said in kept if not fallen.isdisjoint(said.claims)]:
            fallen = fallen.union(*(said.claims for said in touched))
            kept = [said for said in kept if said not in touched]
        return list(kept)

    gone = {claim for said in sentences for claim in said.claims} - {r.key for r in meeting.rows}
    sentences = without(sentences, gone)
    failed = (
        trial.claims
        for trial in _trials(meeting, sentences)
        if trial.fault or (trial.case and not admits(trial.case))
    )
    return without(sentences, set[str]().union(*failed))


# Asking for them.


class SentenceReply(Struct):
    claims: list[int] = field(name="from")
    text: str = ""


class TopicReply(Struct):
    topic: int
    paragraphs: list[list[SentenceReply]]


class ProseReply(Struct):
    topics: list[TopicReply]


@dataclass(frozen=True)
class ProseQuestion(Question[Meeting, ProseReply]):
    def make_prompt(self) -> Prompt[ProseReply]:
        topics = [_shown(number, item) for number, item in enumerate(self.items, start=1)]
        return Prompt(self.instructions, {"topics": topics}, ProseReply)

    def reply_size(self) -> float:
        return sum(_size_of(item.untold) + _ROW_SIZE * len(item.draft) for item in self.items)

    def read(self, reply: ProseReply, *, is_retry: bool) -> Reading:
        said, reading = {topic.topic: topic.paragraphs for topic in reply.topics}, Reading()
        for number, item in enumerate(self.items, start=1):
            if sentences := tuple(dict.fromkeys(_sentences(item, said.get(number, [])))):
                claims = tuple(row.key for row in item.rows)
                value = Composition(claims, sentences, is_second=bool(item.objections))
                reading.records.append(COMPOSITIONS.record(self.recipe, item.sources, value))
            else:
                reading.faults[item.key] = "it left out a topic"
        return reading


def _shown(number: int, item: Meeting) -> dict[str, object]:
    numbers = {row.key: place for place, row in enumerate(item.rows, start=1)}
    claims: dict[str, list[tuple[int, str]]] = {}
    for row in item.rows:
        claims.setdefault(" / ".join(row.above), []).append((numbers[row.key], row.markdown))
    draft = [([numbers[claim] for claim in said.claims], said.markdown) for said in item.draft]
    more = {"draft": draft, "refused": item.objections}
    shown = {"topic": number, "page": item.title, "heading": item.heading, "claims": claims}
    return shown | {key: value for key, value in more.items() if value}


def _sentences(item: Meeting, paragraphs: list[list[SentenceReply]]) -> Iterator[Said]:
    for place, reply in (pair for paragraph in paragraphs for pair in enumerate(paragraph)):
        rows = [row for number, row in enumerate(item.rows, start=1) if number in reply.claims]
        keys, markdown = tuple(row.key for row in rows), markdown_of(one_line(reply.text))
        if len(rows) == 1 and has_same_words(plain_text(markdown), rows[0].text):
            yield Said("", keys, not place)
        elif markdown:
            yield from [Said(markdown, keys, not place)] * bool(rows)
        else:
            kept = [(said.markdown, keys) for said in item.draft if said.claims == keys]
            for step, each in enumerate(kept or [("", (key,)) for key in keys]):
                yield Said(*each, not (place or step))


def _size_of(rows: Sequence[Row]) -> int:
    return sum(size(row.markdown) + _ROW_SIZE for row in rows) + _FRAME_SIZE


def prose_questions(
    items: Sequence[Meeting], instructions: str, recipe: str, room: int
) -> list[ProseQuestion]:
    parts = batches(items, lambda item: _size_of(item.rows), min(BATCH_SIZE, room // 3))
    return [ProseQuestion(instructions, recipe, part) for part in parts]
