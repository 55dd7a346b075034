"""Check 10: nothing left a page unless its source changed."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

from checks.evidence import Evidence, OnDisk, Staged
from checks.reading.markdown import Place
from checks.reading.page import Page, Statement
from checks.suite import REBUILD, Fact, at_most, failure_at, present
from wiki_build.ingest.parsing.model import Block
from wiki_build.pages.claims import Claim
from wiki_build.pipeline.draft import Draft
from wiki_build.pipeline.rules.composing import claims_of
from wiki_build.pipeline.rules.filing import filing_of
from wiki_build.pipeline.rules.reading import (
    distilled,
    division_of,
    document_of,
    findings_of,
    outline_of,
)
from wiki_build.pipeline.rules.rendering import page_of
from wiki_build.store.records import Failure
from wiki_build.text.language import one_line, shorten
from wiki_build.text.markup import loose_key

_SIZES = "setting:pages"
_REPORT = "Run `wiki build --force`; if that fails too, report it as a fault of wiki-build."


def on_disk(disk: OnDisk) -> Iterator[Fact]:
    for row in (row for row in (disk.listed or {}).values() if row.sources):
        failure = Failure(row.path, 1, "the page was published, and is gone.", REBUILD)
        yield present(row.path in disk.wiki_files, failure)


def in_page(evidence: Evidence, page: Page) -> Iterator[Fact]:
    """A statement that was reworded and is no shorter is for check 1 to report."""
    published = evidence.published(page)
    if published is None or published is page:
        return
    left = Counter(form for statement in page.statements for form in statement.forms)
    left += Counter(piece.form for piece in page.struck)
    successors = defaultdict(list)
    for statement in page.statements:
        successors[statement.places].append(statement)
    # Where the statement before it now ends.
    row = next((section.row for section in page.sections if section.level), 0)
    for statement in published.statements:
        forms, same = Counter(statement.forms), successors[statement.places]
        lost, left = forms - left, left - forms
        successor = same.pop(0) if same else None
        row = successor.row if successor else row
        if lost:
            words = shorten(one_line(max(lost, key=len)), 70)
            reason = f"“{words}” was published, and some or all of it is gone."
            length = _length(successor) if successor else 0
            yield at_most(_length(statement), length, failure_at(page, row, reason))


def _length(statement: Statement) -> int:
    return len(re.findall(r"[A-Za-z0-9]+|\w", " ".join(statement.forms)))


def staged(evidence: Staged) -> Iterator[Fact]:
    draft = evidence.draft
    held = (*draft.withheld.values(), *(draft.pages[p] for p in draft.holds if p in draft.pages))
    excused = {source for record in held for source in record.sources}
    for page, before in draft.build.pages_before.items():
        now = draft.pages.get(page)
        if now and now.origin == "sources" and now.path not in evidence.page_paths:
            continue
        kept = {s for s in before.sources if s not in excused and _is_unchanged(draft, s)}
        stored = draft.db.published(page_of, page) if kept else None
        if stored is None:
            continue
        ids = {draft.build.sources_before[source].path: source for source in kept}
        earlier = Page(before.path, stored.built or stored.text, books=evidence.books)
        for row, place in _owed(earlier, ids, is_judged=draft.build.judge is not None):
            if source := ids.get(place.source):
                place = place._replace(source=draft.build.path_of(source))
                lost = _uncited_lines(evidence, source, place, now.path if now else "")
                reason = f"{place} was cited here and is now on no page, though it has not changed."
                path, line = now.path if now else before.path, earlier.line(row)
                yield at_most(len(lost), 0, Failure(path, line, reason, _REPORT))


def _owed(
    page: Page, unchanged: Collection[str], *, is_judged: bool
) -> Iterator[tuple[int, Place]]:
    """A filed statement goes with any one of its premises, or at the judge's word."""
    for statement in page.statements:
        is_whole = all(place.source in unchanged for place in statement.places)
        if not statement.is_filed or (is_whole and not is_judged and len(statement.places) > 1):
            yield from ((statement.row, place) for place in statement.places)


def _is_unchanged(draft: Draft, source: str) -> bool:
    """A change of mode shows as a result that comes or goes."""
    for rule in (document_of, division_of, findings_of, filing_of, outline_of):
        before, now = draft.build.ledger.traces.get(rule.key(source)), draft.db.trace(rule, source)
        if before is None or now is None:
            if before is not now:
                return False
        elif rule is outline_of:
            # An earlier release's hashes are longer.
            if not before.inputs.get(_SIZES, "").startswith(now.inputs[_SIZES]):
                return False
        elif before.digest != now.digest:
            return False
    return True


def _uncited_lines(evidence: Staged, source: str, place: Place, home: str) -> set[int]:
    """The source's other pages are read only for lines that have left their own."""

    def cited_in(path: str) -> set[int]:
        return _lines(each for _, each in evidence.page(path).cited if each.source == place.source)

    lines = evidence.words.lines(place.source)
    span = range(place.first, min(place.last, len(lines)) + 1)
    lost = {number for number in span if loose_key(lines[number - 1])}
    if home:
        lost -= cited_in(home)
    if lost:
        lost -= _lines_at_judges_word(evidence.draft, source)
    for record in evidence.draft.pages.values() if lost else ():
        if source in record.sources:
            # A superseded source is not cited for what a current one says too.
            for claim in evidence.draft.db.get(claims_of, record.id).unchanged:
                lost -= _lines(each.block for each in claim.places if each.source == source)
            lost -= cited_in(record.path)
    return lost


def _lines(spans: Iterable[Place | Block]) -> set[int]:
    return {number for span in spans for number in range(span.first, span.last + 1)}


def _lines_at_judges_word(draft: Draft, source: str) -> set[int]:
    """A claim and the sentences that stand in for it need not cite quite the same lines."""

    def lines(claim: Claim | None) -> set[int]:
        return _lines(place.block for place in claim.places) if claim else set()

    findings = found.findings if (found := distilled(draft.db, source)) else ()
    return {n for f in findings if f.case for n in lines(f.claim) ^ lines(f.stand_in)}
