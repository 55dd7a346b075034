"""What a page holds. A claim is a block of its source, or a restatement of words in one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.ingest.parsing.draft import merged
from wiki_build.ingest.parsing.model import (
    Block,
    Document,
    Parts,
    Passage,
    Ref,
    refs_in,
    without_refs,
)
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.pages.code_pages import CodeKind, CodeTopic
from wiki_build.pages.outline import Outline, page_anchor
from wiki_build.text.language import Language, fold, one_line
from wiki_build.text.markup import escape, escape_heading, loose_key
from wiki_build.text.phrases import INFERENCE, STALE, STALE_NOTICE, UNJUDGED, labelled, phrase
from wiki_build.text.sentences import split_sentences

Layout = Literal["apart", "runs on", "bullet", "dispute", "disputed"]
FiledRole = Literal["", "frame", "statement", "inference", "premise"]
# How a statement is shown: as it is, under one of two labels, or not at all but by its premises.
Ruling = Literal["stated", "follows", "unjudged", "refused"]
COLONS = (":", "：")
_LABELS = {"follows": INFERENCE, "unjudged": UNJUDGED}


class Claim(Struct, frozen=True, omit_defaults=True):
    source: str
    # The source's heading above it, for readers that can link to headings and not to lines.
    under: str
    # A heading's level is its depth on the page, from 1.
    block: Block
    # Whether the block is a model's, for some words of the source; and those words as a reader
    # sees them, unless they are the same.
    is_restated: bool = False
    quoted: str = ""
    # How a restatement stands to the claim before it.
    layout: Layout = "apart"
    # Other places that it draws on.
    context: "tuple[Claim, ...]" = ()
    # Other places that say the same.
    repeats: "tuple[Claim, ...]" = ()
    # Its part in a filed answer, if it has one.
    filed: FiledRole = ""
    # Whether it is in another language than its page, and so shares no paragraph.
    is_foreign: bool = False

    @property
    def places(self) -> "list[Claim]":
        return [place for claim in (self, *self.repeats) for place in (claim, *claim.context)]

    @property
    def above(self) -> tuple[str, ...]:
        """The headings and the lead-in under which its source has it."""
        context = (text for passage in self.block.passages[:1] for text in passage.context)
        return tuple(dict.fromkeys(filter(None, (*context, self.under))))

    @property
    def is_prose(self) -> bool:
        """Whether the writer's or its source's."""
        has_image = any(ref.is_image for ref in refs_in(self.block.parts))
        return self.block.kind == "paragraph" and bool(self.block.passages) and not has_image

    @property
    def is_led_in(self) -> bool:
        return any(text.endswith(COLONS) for text in self.above[-1:])


class Sentence(Struct, frozen=True):
    """It stands for the claims at those positions. With no words of its own, it is the one."""

    markdown: str
    claims: tuple[int, ...]
    opens: bool = False


class PageClaims(Struct, frozen=True, kw_only=True, dict=True):
    title: str = ""
    context: str
    # The title of its parent page.
    within: str = ""
    aliases: tuple[str, ...] = ()
    description: str = ""
    keywords: tuple[str, ...] = ()
    claims: tuple[Claim, ...]
    # Of a distilled page: the section that begins at a claim, by position; its opening summary as
    # Markdown, with the claims that it rests on; and how sure it is.
    sections: tuple[tuple[int, str], ...] = ()
    opening: str = ""
    opening_cites: tuple[Claim, ...] = ()
    confidence: float = 1.0
    # The claims that the opening says in full, by position; and the topics that are composed.
    in_opening: tuple[int, ...] = ()
    prose: tuple[tuple[Sentence, ...], ...] = ()
    # What a person wrote on it. Their source is no id, but the path of the file that has them.
    own: tuple[Claim, ...] = ()
    # Of an edited page: its first blocks as a reader now finds them, for a summary made by rule.
    lead: tuple[Block, ...] = ()
    # Of a page of code: which kind it is, and a summary if its author gave none.
    code: CodeKind = ""
    gloss: str = ""
    # Whether a filed answer on it has lost a premise.
    is_stale: bool = False
    # The position from which its claims are history.
    history_from: int | None = None
    # A superseded source's claims that it leaves out, since a current one says the same.
    unchanged: tuple[Claim, ...] = ()
    # The texts of the passages that no longer hold, and of those that a person has let stand.
    past: tuple[str, ...] = ()
    settled: tuple[str, ...] = ()
    # The tag of its language, unless its own words are to tell.
    language: str = ""

    @property
    def cited(self) -> list[Claim]:
        return [place for claim in self.claims for place in claim.places]

    @property
    def compiled(self) -> list[Claim]:
        """All that it stands for, without filed answers."""
        return [place for place in (*self.cited, *self.unchanged) if not place.filed]

    @property
    def composed(self) -> list[str]:
        return [sentence.markdown for topic in self.prose for sentence in topic]

    def as_read(self) -> Iterator[tuple[str, Claim, str]]:
        """What an article shows below its opening: a section, a claim, and any words in its place.

        A sentence's further claims are given as the repeats of its first.
        """
        sections, section = dict(self.sections), ""
        topics = {min(n for said in topic for n in said.claims): topic for topic in self.prose}
        told = {*self.in_opening, *(n for topic in self.prose for s in topic for n in s.claims)}
        for position, claim in enumerate(self.claims):
            section = sections.get(position, section)
            for number, said in enumerate(topics.get(position, ())):
                first, *rest = (self.claims[n] for n in said.claims)
                repeats = (*first.repeats, *(c for each in rest for c in (each, *each.repeats)))
                layout: Layout = "runs on" if number and not said.opens else "apart"
                yield section, replace(first, layout=layout, repeats=repeats), said.markdown
            if position not in told:
                is_cut_off = claim.layout == "runs on" and position - 1 in told
                yield section, replace(claim, layout="apart") if is_cut_off else claim, ""

    @property
    def disputes(self) -> list[list[Claim]]:
        """Groups of claims that the writer set against each other."""
        groups: list[list[Claim]] = []
        for claim in self.claims:
            if claim.layout == "dispute":
                groups.append([claim])
            elif claim.layout == "disputed" and groups:
                groups[-1].append(claim)
        return groups

    @cached_property
    def passages(self) -> list[tuple[Claim, Passage]]:
        """What can be searched and quoted. The search table refers to these by position."""
        claims = (*self.cited, *self.own)
        return [(claim, passage) for claim in claims for passage in claim.block.passages]


def verbatim_claims(source: str, document: Document, outline: Outline, number: int) -> PageClaims:
    topic = outline.topics[number]
    code = topic.code or CodeTopic("")
    borrowed, claims = dict(code.borrowed), []
    open_levels: list[int] = []
    under = _heading_before(document, topic.blocks[0])
    for index in topic.blocks:
        block = document.blocks[index]
        if index in borrowed:
            block = _borrowed(block, borrowed[index])
        elif code.kind == "test":
            block = replace(block, passages=tuple(replace(p, gist="") for p in block.passages))
        if block.kind == "heading":
            open_levels = [*(level for level in open_levels if level < block.level), block.level]
            block, under = replace(block, level=len(open_levels)), block.text
        heading = _heading_before(document, index) if block.defines else under
        claims.append(Claim(source, heading, block))
    return PageClaims(
        context=topic.context,
        description=document.metadata.description if topic.parent is None else "",
        keywords=document.metadata.keywords if topic.parent is None else (),
        claims=tuple(claims),
        code=code.kind,
        gloss=code.gloss,
    )


def _borrowed(block: Block, home: int) -> Block:
    """A class's heading links to its page, where alone its words are found and quoted."""
    if block.kind == "heading":
        return replace(block, parts=(Ref(page_anchor(home), block.parts),))
    return replace(block, passages=(), marked=())


def _heading_before(document: Document, index: int) -> str:
    before = (document.blocks[i] for i in range(index - 1, -1, -1))
    return next((block.text for block in before if block.kind == "heading"), "")


def caption(line: int, markdown: str) -> Block:
    """A label of the build's, which cites nothing."""
    return Block("caption", line, line, (f"*{markdown}:*",))


def with_links(markdown: str, refs: Iterable[Ref]) -> Parts:
    """The writer sees no addresses. Where it kept a link's words, they get their link back."""
    parts: list[str | Ref] = []
    for ref in refs:
        label = escape(plain_text(without_refs(ref.label)))
        found = re.search(rf"(?<![A-Za-z0-9\\!]){re.escape(label)}(?![A-Za-z0-9])", markdown)
        if label and found and not ref.is_image:
            before = markdown[: found.start()]
            if not (before.count("`") % 2 or "$" in before or "\n" in before):
                parts += [before, replace(ref, label=(label,), in_html=False, in_table=False)]
                markdown = markdown[found.end() :]
    return merged([*parts, markdown])


# A filed answer as claims. It cites passages of the sources, and is itself never evidence.


class Ground(Struct, frozen=True):
    """A premise, where it now stands."""

    source: str
    under: str
    passage: Passage


class Statement(Struct, frozen=True):
    markdown: str
    # In the note.
    lines: tuple[int, int]
    grounds: tuple[Ground, ...]
    # The same as Markdown.
    own_words: tuple[str, ...]

    @property
    def text(self) -> str:
        return self.markdown if "```" in self.markdown else plain_text(self.markdown)

    @property
    def is_quotation(self) -> bool:
        return is_quotation(self.text, [ground.passage for ground in self.grounds])


class Filing(Struct, frozen=True, kw_only=True):
    note: str
    question: str
    question_line: int
    filed: str
    title: str
    type: str
    page: str
    page_id: str
    # Those whose premises all stand.
    statements: tuple[Statement, ...]
    is_stale: bool
    warnings: tuple[str, ...]

    @property
    def sources(self) -> tuple[str, ...]:
        """The note, and those that it cites."""
        cited = (ground.source for each in self.statements for ground in each.grounds)
        return tuple(dict.fromkeys((self.note, *cited)))


def is_quotation(text: str, passages: Sequence[Passage]) -> bool:
    """Of whole sentences or rows, since a part of one can say the opposite."""
    if text.startswith("```"):
        code = text.partition("\n")[2].rpartition("\n")[0]
        return any(p.is_code and code.strip() == p.text.strip() for p in passages)
    whole = [passage.text for passage in passages if not passage.is_code]
    rows = [row for p in passages if p.quote.startswith("|") for row in p.text.split("; ")]
    known = set(map(_form, (*whole, *rows, *(s for each in whole for s in split_sentences(each)))))
    sentences = split_sentences(text)
    return _form(text) in known or (bool(sentences) and all(_form(s) in known for s in sentences))


def with_answer(
    page: PageClaims, filing: Filing, rulings: Sequence[Ruling], language: Language
) -> PageClaims:
    """Below all that the page says, under its question."""
    line, question = filing.question_line, filing.question
    passage = Passage(line, line, f"# {escape_heading(question)}", question)
    block = Block("heading", line, line, (escape_heading(question),), (passage,), level=1)
    heading = Claim(filing.note, question, block, filed="frame")
    claims = (*page.claims, heading, *_claims(filing, rulings, language, are_searched=False))
    return replace(page, claims=claims, is_stale=page.is_stale or filing.is_stale)


def answer_page(
    filing: Filing, rulings: Sequence[Ruling], section: str, language: Language
) -> PageClaims:
    """It is found by its question and its premises."""
    claims = tuple(_claims(filing, rulings, language, are_searched=True))
    said = (c.block.own_words for c in claims if c.filed != "frame")
    first = next((plain_text(words) for words in said if "```" not in words), "")
    return PageClaims(
        context=filing.question,
        claims=claims,
        sections=((0, section),),
        description=plain_text(_notice(language)) if filing.is_stale else first,
        is_stale=filing.is_stale,
    )


def _claims(
    filing: Filing, rulings: Sequence[Ruling], language: Language, *, are_searched: bool
) -> Iterator[Claim]:
    line = filing.question_line
    label = phrase("Filed on {date}", language, date=escape(filing.filed))
    yield Claim(filing.note, filing.question, caption(line, label), filed="frame")
    if filing.is_stale:
        yield _claim(filing, _notice(language), (line, line), "frame")
    seen: set[Ground] = set()
    shown: set[str] = set()

    def places(grounds: Iterable[Ground], *, is_quoted: bool) -> Iterator[Claim]:
        for ground in grounds:
            passage = ground.passage
            passages = (passage,) if are_searched and ground not in seen else ()
            seen.add(ground)
            block = Block("paragraph", passage.first, passage.last, (), passages)
            quoted = one_line(passage.text) if is_quoted and is_plain(passage) else ""
            yield Claim(ground.source, ground.under, block, quoted=quoted, filed="premise")

    for statement, ruling in zip(filing.statements, rulings, strict=True):
        words, grounds = statement.markdown, statement.grounds
        if ruling in _LABELS:
            words = labelled(_LABELS[ruling], words, language)
        parts = [(words, grounds)]
        if ruling == "refused":
            parts = [(own, (g,)) for own, g in zip(statement.own_words, grounds, strict=True)]
        for words, grounds in (part for part in parts if part[0] not in shown):
            shown.add(words)
            is_quoted = ruling != "refused" and not statement.is_quotation
            role: FiledRole = "inference" if ruling in _LABELS else "statement"
            claim = _claim(filing, words, statement.lines, role)
            yield replace(claim, context=tuple(places(grounds, is_quoted=is_quoted)))


def _claim(filing: Filing, markdown: str, lines: tuple[int, int], role: FiledRole) -> Claim:
    """With no passage, so that it is neither searched nor quoted."""
    return Claim(filing.note, filing.question, Block("paragraph", *lines, (markdown,)), filed=role)


def _notice(language: Language) -> str:
    return labelled(STALE, phrase(STALE_NOTICE, language), language)


def is_plain(passage: Passage) -> bool:
    """A table's rows are read with their header, and so do not stand in the source as read."""
    return not passage.is_code and loose_key(passage.text) == loose_key(plain_text(passage.quote))


def _form(sentence: str) -> str:
    return fold(one_line(sentence)).rstrip(".。")
