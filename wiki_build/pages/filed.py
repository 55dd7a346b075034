"""A filed answer as claims. It cites passages of the sources, and is itself never evidence."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.documents.model import Block, Passage
from wiki_build.documents.passages import plain_text
from wiki_build.pages.claims import Claim, FiledRole, PageClaims
from wiki_build.text.language import Language, detect_language, fold, one_line
from wiki_build.text.markup import escape, escape_heading, loose_key
from wiki_build.text.phrases import INFERENCE, STALE, STALE_NOTICE, UNJUDGED, labelled, phrase
from wiki_build.text.sentences import split_sentences

# How a statement is shown: as it is, under one of two labels, or not at all but by its premises.
Ruling = Literal["stated", "follows", "unjudged", "refused"]
_LABELS = {"follows": INFERENCE, "unjudged": UNJUDGED}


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


def with_answer(page: PageClaims, filing: Filing, rulings: Sequence[Ruling]) -> PageClaims:
    """Below all that the page says, under its question."""
    line, question = filing.question_line, filing.question
    passage = Passage(line, line, f"# {escape_heading(question)}", question)
    block = Block("heading", line, line, (escape_heading(question),), (passage,), level=1)
    heading = Claim(filing.note, question, block, filed="frame")
    claims = (*page.claims, heading, *_claims(filing, rulings, are_searched=False))
    return replace(page, claims=claims, is_stale=page.is_stale or filing.is_stale)


def answer_page(filing: Filing, rulings: Sequence[Ruling], section: str) -> PageClaims:
    """It is found by its question and its premises."""
    claims = tuple(_claims(filing, rulings, are_searched=True))
    language = detect_language(filing.question)
    said = (c.block.own_words for c in claims if c.filed != "frame")
    first = next((plain_text(words) for words in said if "```" not in words), "")
    return PageClaims(
        context=filing.question,
        claims=claims,
        sections=((0, section),),
        description=_notice(language, as_markdown=False) if filing.is_stale else first,
        is_stale=filing.is_stale,
    )


def _claims(filing: Filing, rulings: Sequence[Ruling], *, are_searched: bool) -> Iterator[Claim]:
    language, at = detect_language(filing.question), (filing.question_line,) * 2
    label = phrase("Filed on {date}", language, date=escape(filing.filed))
    yield _claim(filing, f"*{label}:*", at, "frame", kind="caption")
    if filing.is_stale:
        yield _claim(filing, _notice(language, as_markdown=True), at, "frame")
    seen: set[Ground] = set()
    shown: set[str] = set()

    def places(grounds: Iterable[Ground], *, is_quoted: bool) -> Iterator[Claim]:
        for ground in grounds:
            passage = ground.passage
            passages = (passage,) if are_searched and ground not in seen else ()
            seen.add(ground)
            block = Block("paragraph", passage.first, passage.last, (), passages)
            quoted = one_line(passage.text) if is_quoted and _is_plain(passage) else ""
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


def _claim(
    filing: Filing,
    markdown: str,
    lines: tuple[int, int],
    role: FiledRole,
    kind: Literal["paragraph", "caption"] = "paragraph",
) -> Claim:
    """With no passage, so that it is neither searched nor quoted."""
    return Claim(filing.note, filing.question, Block(kind, *lines, (markdown,)), filed=role)


def _notice(language: Language, *, as_markdown: bool) -> str:
    notice = labelled(STALE, phrase(STALE_NOTICE, language), language)
    return notice if as_markdown else plain_text(notice)


def _is_plain(passage: Passage) -> bool:
    """A table's rows are read with their header, and so do not stand in the source as read."""
    return not passage.is_code and loose_key(passage.text) == loose_key(plain_text(passage.quote))


def _form(sentence: str) -> str:
    return fold(one_line(sentence)).rstrip(".。")
