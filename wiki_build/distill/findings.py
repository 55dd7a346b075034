"""A source's claims: the writer's statements, each at the lines where its quote now stands."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.distill.notes import Notebook, Statement, Subject
from wiki_build.distill.quotes import (
    find_quote,
    has_same_words,
    literal_markdown,
    tokens_of,
    without_controls,
)
from wiki_build.distill.units import Unit, is_only_links, source_span
from wiki_build.hashing import digest_value, new_id
from wiki_build.ingest.parsing.draft import Draft, Span
from wiki_build.ingest.parsing.model import Block, Passage, Remark, refs_in, without_refs
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.pages.claims import COLONS, Claim, with_links
from wiki_build.pages.outline import Target
from wiki_build.pages.titles import tidy
from wiki_build.text.language import fold, one_line
from wiki_build.text.markup import loose_key
from wiki_build.text.sentences import sentence_spans, split_sentences, whole_sentences
from wiki_build.text.words import content_stems, held_by

_LINE_MARK = re.compile(r"(?m)(?<=\n)[ \t]*(?:>[ \t]*)+")
_CODE, _HOLE = re.compile(r"(?<![`\\])`[^`\n]+`(?!`)"), "\ufffc"
_FIGURES = ("code", "table", "list")
_BULLET = re.compile(r"\s*\n[ \t]*[-*+][ \t]+")


class Finding(Struct, frozen=True, omit_defaults=True):
    # The same while its source, subject and words are.
    id: str
    subject: str
    section: str
    topic: str
    claim: Claim
    # Its block's position in the document, and the number of its unit.
    position: int
    unit: int
    is_from_list: bool = False
    # It stands in for what the writer has yet to say.
    is_waiting: bool = False
    # The writer would not read its block, and is not shown it again.
    is_declined: bool = False
    # The author's links among its words, each with its label.
    links: tuple[tuple[Target, str], ...] = ()
    # If its words are the writer's: what the judge's verdict is stored under, the other units that
    # it needs, and the source's own sentences to show in its place. A figure is shown anyway.
    case: str = ""
    leans: tuple[int, ...] = ()
    stand_in: Claim | None = None
    # On a page: why it is not in the article. Its source is superseded, by one that has the same
    # words or not; or a person chose against it. Else, the numbers of the decisions that let it be.
    fate: Literal["", "unchanged", "superseded", "overruled"] = ""
    settled: tuple[int, ...] = ()
    # It ends the words with which its source announces the next block.
    is_lead_in: bool = False
    # Of code, a table or a list: the heading right above it, which alone says what it is.
    caption: str = ""

    @property
    def is_restated(self) -> bool:
        return self.claim.is_restated

    @property
    def is_prose(self) -> bool:
        return self.claim.is_prose


class Findings(Struct, frozen=True):
    """Of one source."""

    subjects: tuple[Subject, ...] = ()
    findings: tuple[Finding, ...] = ()
    # Blocks that the writer skipped, each with its reason.
    left_out: tuple[Remark, ...] = ()
    warnings: tuple[Remark, ...] = ()
    # The keys of the passages that are here because an answer needed them.
    written_back: tuple[str, ...] = ()
    is_complete: bool = True
    # Whether the writer has said anything of it, or need not.
    is_started: bool = True

    @property
    def why_none(self) -> str:
        reasons = Counter(remark.text for remark in self.left_out).most_common(2)
        return "nothing to distil: " + "; ".join(reason for reason, _ in reasons)


def find_claims(book: Notebook, text: str, wanted: Collection[str] = ()) -> Findings:
    """`wanted` are the keys of passages to show as they are, whatever the writer made of them."""
    if is_only_links(book.document):
        return Findings(left_out=(Remark(book.document.blocks[0].first, "a list of links"),))
    notes = book.notes
    subjects = _live_subjects(book)
    draft = Draft(text)
    findings: dict[str, Finding] = {}
    for unit, statement in _statements(book, subjects) if subjects else ():
        is_waiting = unit.number not in notes or not notes[unit.number].is_current
        _add(findings, replace(_finding(book, unit, statement, draft), is_waiting=is_waiting))
    written_back = _write_back(book, draft, wanted, findings)
    led_in = _lead_in(book, draft, findings)
    with_claims, folded = {f.subject for f in findings.values()}, fold(one_line(text))
    named = (subject for key, subject in subjects.items() if key in with_claims)
    skipped = {n: x.value.skipped for n, x in notes.items() if x.value.skipped and n not in led_in}
    return Findings(
        subjects=tuple(_with_aliases(subject, book, folded) for subject in named),
        findings=tuple(sorted(findings.values(), key=lambda finding: finding.unit)),
        left_out=tuple(Remark(book.units[n].block.first, why) for n, why in skipped.items()),
        written_back=written_back,
        is_complete=not book.unanswered,
        is_started=bool(notes or subjects) or not book.unanswered,
    )


def _add(findings: dict[str, Finding], finding: Finding) -> None:
    # A source may say the same thing twice.
    claim = new_id("", finding.id, findings)
    findings[claim] = replace(finding, id=claim)


def _lead_in(book: Notebook, draft: Draft, findings: dict[str, Finding]) -> set[int]:
    """Code, a table or steps keep the sentence that announces them. Returns the units of those."""
    units = set()
    last = {(f.unit, f.subject): f for f in findings.values()}
    for figure in [f for f in findings.values() if f.unit and not f.is_restated]:
        unit, kind = book.units[figure.unit - 1], figure.claim.block.kind
        is_announced = unit.block.kind == "paragraph" and unit.text.rstrip("*_ ").endswith(COLONS)
        if not (is_announced and unit.role == "text" and kind in _FIGURES):
            continue
        if unit.number in book.notes and book.notes[unit.number].value.is_absorbed:
            continue
        start, end = sentence_spans(unit.text)[-1]
        lead, ending = last.get((unit.number, figure.subject)), tokens_of(unit.block.text)[-2:]
        if not lead or tokens_of(lead.claim.quoted or lead.claim.block.text)[-2:] != ending:
            said = Statement(figure.subject, figure.section, None, quote=unit.text[start:end])
            lead = replace(_finding(book, unit, said, draft), topic=figure.topic)
            _add(findings, replace(lead, is_lead_in=True, is_waiting=figure.is_waiting))
        else:
            findings[lead.id] = replace(lead, is_lead_in=True)
        units.add(unit.number)
    return units


def _write_back(
    book: Notebook, draft: Draft, wanted: Collection[str], findings: dict[str, Finding]
) -> tuple[str, ...]:
    """Each joins the claim before it, and replaces those there that rest on a part of it."""
    done = []
    for unit in book.units if wanted and findings else ():
        under, at = unit.nearest_heading, unit.number
        for passage in (p for p in unit.block.passages if p.key in wanted):
            near = min(
                findings.values(),
                key=lambda f: (f.claim.under != under, f.unit > at, abs(f.unit - at)),
            )
            is_prose = unit.role == "text" and not passage.is_code and unit.block.kind != "table"
            topic = near.topic if near.claim.under == under else None
            said = Statement(near.subject, near.section, topic, quote=passage.quote * is_prose)
            added = _finding(book, unit, said, draft)
            whole = "".join(each.quote for each in added.claim.block.passages)
            for own in [f for f in findings.values() if f.unit == unit.number]:
                is_part = all(p.quote in whole for p in own.claim.block.passages)
                if is_part and own.subject == near.subject:
                    del findings[own.id]
            _add(findings, added)
            done.append(passage.key)
    return tuple(done)


def _with_aliases(subject: Subject, book: Notebook, text: str) -> Subject:
    """An alias is the source's own word, and goes when that does."""
    aliases = [alias for alias in subject.aliases if fold(alias) in text]
    metadata, first = book.document.metadata, book.units[0]
    title = metadata.title or (first.block.text if first.role == "heading" else "")
    if loose_key(title) in map(loose_key, subject.names):
        aliases += metadata.aliases
    return replace(subject, aliases=tuple(dict.fromkeys(aliases)))


def _live_subjects(book: Notebook) -> dict[str, Subject]:
    used = {s.subject for note in book.notes.values() for s in note.value.statements}
    keys = [key for key in book.subjects if key in used]
    if not keys and (used or book.unanswered):
        # Every block that it had was edited. Their quotes stand in, on the page that it had.
        noted = [n for reply in book.stored for n in reply.value.blocks if n.statements]
        latest = [s.subject for note in noted[-1:] for s in note.statements]
        keys = [key for key in latest if key in book.subjects][:1]
        if used and not keys:
            keys = list(book.subjects)[:1]
    return {key: book.subjects[key].value for key in keys[: book.most_subjects]}


def _statements(book: Notebook, subjects: dict[str, Subject]) -> Iterator[tuple[Unit, Statement]]:
    """What has no page of its own goes where the statement before it went, or else the first."""
    placed = (s for note in book.notes.values() for s in note.value.statements)
    first = Statement(next(iter(subjects)), "", None)
    before = next((statement for statement in placed if statement.subject in subjects), first)
    heading = None
    for unit in book.units:
        if unit.role == "heading":
            continue
        note = book.notes.get(unit.number)
        topic = before.topic if unit.headings[-1:] == heading else None
        stand_in = Statement("", before.section, topic, topic_taken=before.topic_taken)
        for statement in note.value.statements if note else (stand_in,):
            if statement.subject not in subjects:
                statement = replace(statement, subject=before.subject)
            before, heading = statement, unit.headings[-1:]
            yield unit, statement


def _finding(book: Notebook, unit: Unit, statement: Statement, draft: Draft) -> Finding:
    under = unit.nearest_heading
    claim = Claim(book.source, under, unit.block)
    refs = [(Target.of(r), plain_text(without_refs(r.label))) for r in refs_in(unit.block.parts)]
    case, stand_in = "", None
    if span := find_quote(statement.quote, unit.text):
        whole = replace(claim, context=tuple(_context(book, unit, statement, draft)))
        # A bare quote could stop short of the word that turns it round.
        claim = restated(whole, unit, "", whole_sentences(unit.text, span), draft)
        if statement.text:
            stand_in = claim if unit.role == "text" else None
            claim = restated(whole, unit, statement.text, span, draft)
            grounds = [book.source, unit.key, statement.leans_on, statement.borrowed]
            case = digest_value(["claim", statement.text, grounds])[:20]
        refs = [(target, label) for target, label in refs if label in plain_text(statement.quote)]
    has_own_topic = statement.topic is not None and book.text.has_all(statement.topic_taken)
    words = statement.text or statement.quote or unit.key
    is_headed = unit.block.kind in _FIGURES and unit.headings[-1:] == (unit.number - 1,)
    return Finding(
        id=digest_value([book.source, statement.subject, words]),
        subject=statement.subject,
        section=statement.section,
        topic=(statement.topic or "") if has_own_topic else tidy(under),
        claim=claim,
        position=unit.position,
        unit=unit.number,
        is_from_list=unit.block.kind in ("list", "properties"),
        links=tuple(refs),
        case=case,
        caption=tidy(under) if is_headed and not claim.is_restated else "",
        leans=tuple(book.nearest(key, unit).number for key in statement.leans_on),
        stand_in=stand_in,
    )


def restated(claim: Claim, unit: Unit, text: str, span: Span, draft: Draft) -> Claim:
    own, place = source_span(unit, span, draft)
    quoted = _as_seen(unit.text, own)
    markdown = text or _as_written(unit.text, span)
    marked: list[str] = []
    first, last = draft.lines_of(place)
    context = next((each.context for each in unit.block.passages if each.last >= first), ())
    quote, shown = draft.text[place[0] : place[1]], plain_text(markdown, marked)
    passage = Passage(first, last, quote, shown, context=context)
    refs = refs_in(unit.block.parts)
    parts = with_links(markdown, (r for r in refs if r.target.startswith(("http://", "https://"))))
    block = Block("paragraph", passage.first, passage.last, parts, (passage,), marked=tuple(marked))
    quoted = "" if has_same_words(quoted, passage.text) else quoted
    return replace(claim, block=block, is_restated=True, quoted=quoted)


def _context(book: Notebook, unit: Unit, statement: Statement, draft: Draft) -> Iterator[Claim]:
    """The sentences of other blocks that gave it words which its own block and headings lack."""
    stems = content_stems(plain_text(statement.text)) if statement.leans_on else set()
    stems -= held_by(f"{unit.text}\n{book.headings(unit)}", stems)
    others = (book.nearest(key, unit) for key in statement.leans_on)
    for other in sorted(others, key=lambda other: other.number):
        giving = [s for s in split_sentences(other.text) if held_by(s, stems)]
        is_absorbed = other.number in book.notes and book.notes[other.number].value.is_absorbed
        quote = other.text if is_absorbed else " … ".join(giving)
        if other.role == "text" and (span := find_quote(quote, other.text)):
            span, place = source_span(other, span, draft)
            block = Block("paragraph", *draft.lines_of(place), ())
            quoted = _as_seen(other.text, span)
            yield Claim(book.source, other.nearest_heading, block, quoted=quoted)


def _as_written(markdown: str, span: Span) -> str:
    """A source's sentences as a paragraph, in which code is still code."""
    before, text = markdown[: span[0]], markdown[span[0] : span[1]]
    code = [] if before.count("`") % 2 or _HOLE in text else _CODE.findall(text)
    text = before + (_CODE.sub(_HOLE, text) if code else text)
    paragraph = literal_markdown(_as_seen(text, (span[0], len(text))))
    for each in code:
        paragraph = paragraph.replace(_HOLE, without_controls(each), 1)
    return paragraph


def _as_seen(markdown: str, span: Span) -> str:
    """A quote may begin or end inside emphasis or code, whose other mark is then left over."""
    text = _LINE_MARK.sub("", markdown[span[0] : span[1]])
    for mark in ("`", "**"):
        if text.count(mark) % 2:
            is_open = markdown.count(mark, 0, span[0]) % 2
            text = mark + text if is_open else text + mark
    seen = without_controls(plain_text(_BULLET.sub(" • ", text)))
    return seen if "`" in text else seen.strip("*_")
