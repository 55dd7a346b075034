"""Check 1: every statement is supported by the lines that it cites."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import msgspec

from checks.evidence import Evidence
from checks.reading.markdown import LINK, Place, target_of
from checks.reading.page import Page, Passage, Statement, joined
from checks.suite import RESTORE, Fact, equal, failure_at, present
from wiki_build.ingest.paths import is_filed_answer
from wiki_build.pages.editing.pieces import pieces_of
from wiki_build.pages.rendering.disk import LINKS_JSON
from wiki_build.pages.rendering.page import QUOTES, RELATED, SOURCES
from wiki_build.project import WIKI_FOLDER
from wiki_build.store.records import Failure
from wiki_build.text.language import one_line, shorten
from wiki_build.text.phrases import INFERENCE, STALE, STALE_NOTICE, UNJUDGED, labelled, phrase
from wiki_build.text.sentences import split_sentences

# What stands around the quotes. A formatter may part a callout's title from its list.
_FOLD = ("<details><summary>{}</summary>", "</details>", "> [!quote]- {}", ">")
_RELATED_ROW = re.compile(rf"- ({LINK}) — (.*)")
_FILED_LABEL = re.compile(r"\*\*([^*]+)\*\*[:：]\s*")
# What a build writes without a citation: a heading, a rule, and a wrapper's label.
_LABEL = re.compile(r"#{3,6}(?: .*)?\s*|---\s*|(?s:.*):\*\s*")
_ENDS_SENTENCE = re.compile(r"[.!?。！？]\W*\Z")
_SOURCE_OR_PAGE = "Undo it if it is a slip. `wiki build` takes in a changed source or a hand edit."
_UNCONFIRMED = "Undo the edit to this page, or run `wiki build` to keep it as your own."


def facts(evidence: Evidence, page: Page) -> Iterator[Fact]:
    published = evidence.published(page)
    for place, words, row in page.quotes:
        stands = evidence.words.has(Passage(row, words, words), place, is_exact=False)
        reason = f"the quote {_shown(words)} is not in {place}."
        yield present(stands, failure_at(page, row, reason, _SOURCE_OR_PAGE))
    support = _Support(evidence, page, published)
    for statement in page.statements:
        yield from support.facts(statement)
    yield from _stray_rows(page)
    if published is not page:
        yield from _description_facts(evidence, page, published)


class _Support:
    """Of the statements of one page."""

    def __init__(self, evidence: Evidence, page: Page, published: Page | None) -> None:
        self._page, self._published = page, published
        self._words, self._built = evidence.words, evidence.built_words
        self._is_distilled = evidence.is_distilled(page)
        # A writer may say that a topic begins in the middle of any line. It also brings a judge.
        self._has_writer = evidence.settings.models.writer is not None

    def facts(self, statement: Statement) -> Iterator[Fact]:
        blocks, places, start = statement.blocks, statement.places, len(statement.blocks)
        if places and blocks:
            last = len(blocks) - 1
            start = next((n for n in range(last) if not _LABEL.fullmatch(blocks[n].text)), last)
            if statement.is_filed:
                passage = joined(blocks[start:])
                yield self._fact(passage, self._filed_fault(passage, places), _SOURCE_OR_PAGE)
            else:
                # Mostly its last block; but taking out a tag can make several blocks of one.
                starts = dict.fromkeys([start, *range(len(blocks))])
                found = next((n for n in starts if self._is_supported(blocks[n:], statement)), None)
                start = last if found is None else found
                if found is None:
                    yield self._unsupported(blocks[last], places)
        for block in blocks[:start]:
            yield self._fact(block, self._uncited_fault(block), RESTORE)

    def _uncited_fault(self, block: Passage) -> str:
        # A person's edit can take the citation from the rest of a statement.
        if not (_LABEL.fullmatch(block.text) or self._page.struck):
            return "has no citation"
        places = (self._words.whole(source) for source in self._page.sources)
        stands = self._is_accepted(block) or self._is_in_any(block, places)
        return "" if stands else "is in none of the page's sources"

    def _filed_fault(self, passage: Passage, places: tuple[Place, ...]) -> str:
        """A filed statement cites premises, and is labelled unless they state it."""
        notices = (
            labelled(STALE, phrase(STALE_NOTICE, each), each) for each in self._page.languages
        )
        if passage.text.strip() not in notices and (fault := self._premise_fault(passage, places)):
            return fault
        is_accepted = self._is_accepted(passage, places)
        return "" if is_accepted else "is not the filed statement that was published"

    def _premise_fault(self, passage: Passage, places: tuple[Place, ...]) -> str:
        words = self._words
        notes = [place for place in places if is_filed_answer(place.source)]
        premises = [place for place in places if place not in notes]
        if not premises:
            return "cites only a filed answer, which is no evidence"
        if changed := self._changed(premises):
            return f"rests on {changed[0]}, which has changed"
        label = _FILED_LABEL.match(passage.text)
        if label and not any(label[1] in self._page.spellings(n) for n in (INFERENCE, UNJUDGED)):
            label = None
        start = label.end() if label else 0
        said = Passage(passage.row, passage.text[start:], passage.without_code[start:])
        is_in_note = words.has_each_word(said, notes)
        if label:
            return "" if is_in_note else f"is not what {notes[0]} says"
        # A table's rows are read with its header.
        read = [words.whole(p.source) if "|" in (words.text(p) or "") else p for p in premises]
        # Only a judge can tell that other words say the same.
        if words.has_each_word(said, read) or (is_in_note and self._has_writer):
            return ""
        return "is not in its premises, and is not labelled as an inference"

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
        if self._is_in_any(passage, places):
            return True
        is_as_built = all(self._words.text(p) == self._built.text(p) for p in places)
        return all(
            self._is_in_any(sentence, places)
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
            for place in self._changed(places)
            for sentence in _sentences(passage)
        )

    def _changed(self, places: Iterable[Place]) -> list[Place]:
        """Since the last build."""
        return [p for p in places if self._built.text(p) not in (None, self._words.text(p))]

    def _is_in_any(self, passage: Passage, places: Iterable[Place]) -> bool:
        return any(self._words.has(passage, place, is_exact=False) for place in places)

    def _is_accepted(self, passage: Passage, places: tuple[Place, ...] = ()) -> bool:
        return self._published is self._page or self._accepted[places].issuperset(passage.forms)

    @cached_property
    def _accepted(self) -> dict[tuple[Place, ...], set[str]]:
        """What was published, by the places that it cited; and all of it under none."""
        forms: dict[tuple[Place, ...], set[str]] = defaultdict(set)
        for statement in self._published.statements if self._published else ():
            for places in (statement.places, ()):
                forms[places].update(statement.forms)
        return forms

    def _unsupported(self, passage: Passage, places: Sequence[Place]) -> Fact:
        where = ", ".join(map(str, places))
        if self._is_distilled and self._published is None:
            fault = (
                f"is not in the words of {where}, and cannot be confirmed: "
                "the page was edited, and there is no ledger"
            )
            return self._fact(passage, fault, _UNCONFIRMED)
        offset = max(self._words.agreement(passage, place) for place in places)
        row = passage.row + passage.text.count("\n", 0, offset)
        start = passage.text.rfind("\n", 0, offset) + 1
        text = passage.text[start:] if offset - start < 40 else f"…{passage.text[offset - 20 :]}"
        return self._fact(Passage(row, text, text), f"is not what {where} says", _SOURCE_OR_PAGE)

    def _fact(self, passage: Passage, fault: str, fix: str) -> Fact:
        reason = f"{_shown(passage.text)} {fault}."
        return present(not fault, failure_at(self._page, passage.row, reason, fix))


def _sentences(passage: Passage) -> list[Passage]:
    return [Passage(passage.row, text, text) for text in split_sentences(passage.text)]


def _shown(text: str) -> str:
    return f"“{shorten(one_line(text[:300]), 70)}”"


# The summary and the link reasons, which cite nothing, are as published.


def _description_facts(evidence: Evidence, page: Page, published: Page | None) -> Iterator[Fact]:
    summary, listed = page.field("summary"), (evidence.listed or {}).get(page.path)
    accepted = published.field("summary") if published else listed.summary if listed else summary
    if summary is not None and summary != (page.note and page.note.summary):
        line, reason = page.field_line("summary"), "the summary is not the one that was published."
        yield equal(summary, accepted, Failure(page.path, line, reason, RESTORE))
    known = {reason for _, _, reason in _reasons(published)} if published else set()
    outgoing = {} if published else _outgoing_reasons(evidence, page)
    for row, target, said in _reasons(page):
        # Without a ledger, only the page's own links have their reasons on record.
        is_known = said in known if published else outgoing.pop(target, said) == said
        reason = "the reason for this link is not one that was published."
        yield present(is_known, failure_at(page, row, reason))


def _stray_rows(page: Page) -> Iterator[Fact]:
    known = {row for row, _, _ in _reasons(page)}
    known |= {each.row for each in page.source_rows} | {each.row for each in page.quotes}
    fixed = page.spellings("Linked from:") | page.spellings("No related pages yet.")
    fixed |= {frame.format(label) for frame in _FOLD for label in page.spellings(QUOTES)}
    for section in (RELATED, SOURCES):
        # With the heading of Sources gone, its rows stand under Related.
        if section == RELATED and page.section(SOURCES) is None:
            continue
        for row, text in page.rows_under(section):
            failure = failure_at(page, row, f"this text under {section} has no citation.")
            yield present(row in known or text.strip() in fixed, failure)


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
