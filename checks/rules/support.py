"""Check 1: every statement is supported by the lines that it cites."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import msgspec

from checks.evidence import Evidence
from checks.reading.markdown import LINK, Place, target_of
from checks.reading.page import Page, Passage, Statement, joined
from checks.reading.source import SourceWords
from checks.suite import RESTORE, Fact, equal, present
from wiki_build.ingest.paths import is_filed_answer
from wiki_build.pages.editing.pieces import pieces_of
from wiki_build.pages.rendering.disk import LINKS_JSON
from wiki_build.pages.rendering.page import RELATED, SOURCES
from wiki_build.project import WIKI_FOLDER
from wiki_build.store.records import Failure
from wiki_build.text.language import one_line, shorten
from wiki_build.text.phrases import INFERENCE, STALE, STALE_NOTICE, UNJUDGED, labelled, phrase
from wiki_build.text.sentences import split_sentences

_RELATED_ROW = re.compile(rf"- ({LINK}) — (.*)")
_FIXED_ROWS = {
    phrase(english, language)
    for english in ("Linked from:", "No related pages yet.")
    for language in ("en", "zh")
}
_LABELS = "|".join(
    re.escape(phrase(e, each)) for e in (INFERENCE, UNJUDGED) for each in ("en", "zh")
)
_FILED_LABEL = re.compile(rf"\*\*(?:{_LABELS})\*\*[:：]\s*")
_NOTICES = {labelled(STALE, phrase(STALE_NOTICE, each), each) for each in ("en", "zh")}
# What a build writes without a citation: a heading, a rule, and a wrapper's label.
_LABEL = re.compile(r"#{3,6}(?: .*)?\s*|---\s*|(?s:.*):\*\s*")
_ENDS_SENTENCE = re.compile(r"[.!?。！？]\W*\Z")
_SOURCE_OR_PAGE = "Undo it if it is a slip. `wiki build` takes in a changed source or a hand edit."
_UNCONFIRMED = "Undo the edit to this page, or run `wiki build` to keep it as your own."


# The summary and the link reasons, which cite nothing, are as published.


def description_facts(evidence: Evidence, page: Page, published: Page | None) -> Iterator[Fact]:
    yield from _stray_rows(page)
    if published is page:
        return
    summary = (page.fields or {}).get("summary")
    if published:
        accepted = (published.fields or {}).get("summary")
    else:
        row = (evidence.listed or {}).get(page.path)
        accepted = row.summary if row else summary
    if summary is not None and summary != (page.note and page.note.summary):
        reason = "the summary is not the one that was published."
        yield equal(
            summary, accepted, Failure(page.path, page.field_line("summary"), reason, RESTORE)
        )
    known = {reason for _, _, reason in _reasons(published)} if published else set()
    outgoing = {} if published else _outgoing_reasons(evidence, page)
    for number, target, said in _reasons(page):
        # Without a ledger, only the page's own links have their reasons on record.
        is_known = said in known if published else outgoing.pop(target, said) == said
        reason = "the reason for this link is not one that was published."
        yield present(is_known, Failure(page.path, page.line(number), reason, RESTORE))


def _stray_rows(page: Page) -> Iterator[Fact]:
    known = {row for row, _, _ in _reasons(page)}
    known |= {each.row for each in page.source_rows} | {each.row for each in page.quotes}
    for section in (RELATED, SOURCES):
        # With the heading of Sources gone, its rows stand under Related.
        if section == RELATED and page.section(SOURCES) is None:
            continue
        for row, text in page.rows_under(section):
            reason = f"this text under {section} has no citation."
            failure = Failure(page.path, page.line(row), reason, RESTORE)
            yield present(row in known or text.strip() in _FIXED_ROWS, failure)


def _reasons(page: Page) -> Iterator[tuple[int, str, str]]:
    for row, text in page.rows_under(RELATED):
        if match := _RELATED_ROW.fullmatch(text):
            path = target_of(match[1], page.path).path
            if path not in page.sources:
                yield row, path, match[2].strip()


def _outgoing_reasons(evidence: Evidence, page: Page) -> dict[str, str]:
    try:
        rows = msgspec.json.decode(evidence.wiki_text(LINKS_JSON) or "")
        return {f"{WIKI_FOLDER}/{r['to']}": r["reason"] for r in rows if r["from"] == page.path}
    except (msgspec.DecodeError, LookupError, TypeError):
        return {}


# A filed statement cites premises, and is labelled unless they state it.


def is_filed(statement: Statement) -> bool:
    return any(is_filed_answer(place.source) for place in statement.places)


def filed_fault(
    passage: Passage,
    places: tuple[Place, ...],
    words: SourceWords,
    built: SourceWords,
    has_judge: bool,
) -> str:
    """What is wrong with it, if anything. `built` has the sources as the last build read them."""
    if passage.text.strip() in _NOTICES:
        return ""
    notes = [place for place in places if is_filed_answer(place.source)]
    premises = [place for place in places if place not in notes]
    if not premises:
        return "cites only a filed answer, which is no evidence"
    if changed := [p for p in premises if built.text(p) not in (None, words.text(p))]:
        return f"rests on {changed[0]}, which has changed"
    label = _FILED_LABEL.match(passage.text)
    start = label.end() if label else 0
    said = Passage(passage.row, passage.text[start:], passage.without_code[start:])
    is_in_note = words.has_each_word(said, notes)
    if label:
        return "" if is_in_note else f"is not what {notes[0]} says"
    # A table's rows are read with its header.
    read = [words.whole(p.source) if "|" in (words.text(p) or "") else p for p in premises]
    # Only a judge can tell that other words say the same.
    if words.has_each_word(said, read) or (is_in_note and has_judge):
        return ""
    return "is not in its premises, and is not labelled as an inference"


# The check as a whole, statement by statement.


def support_facts(evidence: Evidence) -> Iterator[Fact]:
    words = SourceWords(lambda path: evidence.unmarked(path, evidence.source_text(path)))
    built = SourceWords(lambda path: evidence.unmarked(path, evidence.built_source_text(path)))
    for page in evidence.pages:
        published = evidence.published(page)
        yield from _Support(evidence, page, published, words, built).facts()
        yield from description_facts(evidence, page, published)


class _Support:
    def __init__(
        self,
        evidence: Evidence,
        page: Page,
        published: Page | None,
        words: SourceWords,
        built: SourceWords,
    ) -> None:
        self._page, self._published = page, published
        self._words, self._built = words, built
        self._is_distilled = evidence.is_distilled(page)
        # A writer may say that a topic begins in the middle of any line.
        self._has_writer = evidence.settings.models.writer is not None

    def facts(self) -> Iterator[Fact]:
        for quote in self._page.quotes:
            passage = Passage(quote.row, quote.words, quote.words)
            stands = self._words.has(passage, quote.place, is_exact=False)
            reason = f"the quote {_shown(quote.words)} is not in {quote.place}."
            yield self._fact(stands, quote.row, reason, _SOURCE_OR_PAGE)
        for statement in self._page.statements:
            yield from self._statement_facts(statement)

    def _statement_facts(self, statement: Statement) -> Iterator[Fact]:
        blocks, count = statement.blocks, len(statement.blocks)
        start = count
        if is_filed(statement) and blocks:
            start = next(
                (n for n in range(count) if not _LABEL.fullmatch(blocks[n].text)), count - 1
            )
            yield self._filed_fact(joined(blocks[start:]), statement.places)
        elif statement.places and blocks:
            # Mostly its last block; but taking out a tag can make several blocks of one.
            unlabelled = (n for n in range(count) if not _LABEL.fullmatch(blocks[n].text))
            usual = next(unlabelled, count - 1)
            starts = dict.fromkeys([usual, *range(count)])
            found = next((n for n in starts if self._is_supported(blocks[n:], statement)), None)
            start = count - 1 if found is None else found
            if found is None:
                yield self._unsupported(blocks[start:], statement)
            else:
                yield self._fact(True, statement.row, "", "")
        for block in blocks[:start]:
            # A person's edit can take the citation from the rest of a statement.
            needs_none = _LABEL.fullmatch(block.text) or self._page.struck
            stands = bool(needs_none) and (self._is_accepted(block) or self._is_anywhere(block))
            fault = "is in none of the page's sources" if needs_none else "has no citation"
            yield self._fact(stands, block.row, f"{_shown(block.text)} {fault}.", RESTORE)

    def _filed_fact(self, passage: Passage, places: tuple[Place, ...]) -> Fact:
        fault = filed_fault(passage, places, self._words, self._built, self._has_writer)
        if not fault and not self._is_accepted(passage, places):
            fault = "is not the filed statement that was published"
        reason = f"{_shown(passage.text)} {fault}."
        return self._fact(not fault, passage.row, reason, _SOURCE_OR_PAGE)

    def _is_supported(self, blocks: Sequence[Passage], statement: Statement) -> bool:
        passage, places = joined(blocks), statement.places
        if any(self._words.is_all_of(passage, place) for place in places):
            return True
        if not self._is_accepted(passage, places):
            return False
        if self._is_distilled:
            # Only code makes several blocks of a restatement.
            is_one = len(blocks) == 1 or "```" in passage.text
            if is_one and self._is_restatement(statement):
                return not self._has_lost_sentence(passage, places)
            return self._is_quoted_in_pieces(passage, places)
        pieces = [p.text for p in pieces_of(passage.text)] if self._page.struck else []
        parts = [Passage(0, text, text) for text in pieces] or [passage]
        return any(
            all(self._words.has(part, place, is_exact=True) for part in parts)
            for place in places
            if pieces or self._has_writer or self._words.is_in_long_paragraph(place)
        )

    def _is_restatement(self, statement: Statement) -> bool:
        """Its quotes are checked on their own. A summary rests on the statements below it."""
        quoted = (p.holds(quote.place) for quote in self._page.quotes for p in statement.places)
        return statement.is_opening or bool(self._page.struck) or any(quoted)

    def _is_quoted_in_pieces(self, passage: Passage, places: Sequence[Place]) -> bool:
        """A claim in its source's own words has no quote, and several share one citation."""
        if any(self._words.has(passage, place, is_exact=False) for place in places):
            return True
        is_as_built = all(self._words.text(p) == self._built.text(p) for p in places)
        return all(
            any(self._words.has(sentence, place, is_exact=False) for place in places)
            # Where claims are not whole sentences, nothing shows where one ends.
            or (
                (is_as_built or not _ENDS_SENTENCE.search(sentence.text))
                and self._words.has_each_word(sentence, places)
            )
            for sentence in _sentences(passage)
        )

    def _has_lost_sentence(self, passage: Passage, places: Sequence[Place]) -> bool:
        """One in the source's own words has no quote that would show a change to the source."""
        return any(
            self._built.has(sentence, place, is_exact=False)
            and not self._words.has(sentence, place, is_exact=False)
            for place in places
            if self._built.text(place) not in (None, self._words.text(place))
            for sentence in _sentences(passage)
        )

    def _is_anywhere(self, block: Passage) -> bool:
        places = (self._words.whole(source) for source in self._page.sources)
        return any(self._words.has(block, place, is_exact=False) for place in places)

    def _is_accepted(self, passage: Passage, places: tuple[Place, ...] = ()) -> bool:
        if self._published is self._page:
            return True
        return {piece.form for piece in pieces_of(passage.text.strip())} <= self._accepted[places]

    @cached_property
    def _accepted(self) -> dict[tuple[Place, ...], set[str]]:
        """What was published, by the places that it cited; and all of it under none."""
        forms = defaultdict(set)
        for statement in self._published.statements if self._published else ():
            for piece in (p for block in statement.blocks for p in pieces_of(block.text.strip())):
                forms[statement.places].add(piece.form)
                forms[()].add(piece.form)
        return forms

    def _unsupported(self, blocks: Sequence[Passage], statement: Statement) -> Fact:
        passage, places = joined(blocks), statement.places
        where = ", ".join(map(str, places))
        if self._is_distilled and self._published is None:
            reason = (
                f"{_shown(passage.text)} is not in the words of {where}, and cannot be confirmed: "
                "the page was edited, and there is no ledger."
            )
            return self._fact(False, passage.row, reason, _UNCONFIRMED)
        offset = max(self._words.agreement(passage, place) for place in places)
        row = passage.row + passage.text.count("\n", 0, offset)
        start = passage.text.rfind("\n", 0, offset) + 1
        excerpt = passage.text[start:] if offset - start < 40 else f"…{passage.text[offset - 20 :]}"
        return self._fact(
            False, row, f"{_shown(excerpt)} is not what {where} says.", _SOURCE_OR_PAGE
        )

    def _fact(self, stands: bool, row: int, reason: str, fix: str) -> Fact:
        failure = Failure(self._page.path, self._page.line(row), reason, fix)
        return equal("supported" if stands else "unsupported", "supported", failure)


def _sentences(passage: Passage) -> list[Passage]:
    return [Passage(passage.row, text, text) for text in split_sentences(passage.text)]


def _shown(text: str) -> str:
    return f"“{shorten(one_line(text[:300]), 70)}”"
