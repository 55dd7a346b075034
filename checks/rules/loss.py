"""Check 10: nothing left a page unless its source changed."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

from checks.evidence import OnDisk, Staged
from checks.reading.markdown import Place
from checks.reading.page import Page, Statement
from checks.rules.support import is_filed
from checks.suite import RESTORE, Fact, at_most, present
from wiki_build.pages.claims import Claim
from wiki_build.pages.editing.pieces import pieces_of
from wiki_build.pipeline.draft import Draft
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


def loss_on_disk(disk: OnDisk) -> Iterator[Fact]:
    missing = {row.path for row in disk.missing_pages}
    for row in (row for row in (disk.listed or {}).values() if row.sources):
        failure = Failure(row.path, 1, "the page was published, and is gone.", "Run `wiki build`.")
        yield present(row.path not in missing, failure)
    for page in disk.pages:
        if (published := disk.published(page)) and published is not page:
            yield from _lost_statements(page, published)


def _lost_statements(page: Page, published: Page) -> Iterator[Fact]:
    """A statement that was reworded and is no shorter is for check 1 to report."""
    left = Counter(form for statement in page.statements for form in _forms(statement))
    left += Counter(piece.form for piece in page.struck)
    successors = defaultdict(list)
    for statement in page.statements:
        successors[statement.places].append(statement)
    # Where the statement before it now ends.
    row = next((section.row for section in page.sections if section.level), 0)
    for statement in published.statements:
        forms, same = Counter(_forms(statement)), successors[statement.places]
        lost, left = forms - left, left - forms
        successor = same.pop(0) if same else None
        row = successor.row if successor else row
        if lost:
            words = shorten(one_line(max(lost, key=len)), 70)
            reason = f"“{words}” was published, and some or all of it is gone."
            failure = Failure(page.path, page.line(row), reason, RESTORE)
            yield at_most(_length(statement), _length(successor) if successor else 0, failure)


def _forms(statement: Statement) -> list[str]:
    return [piece.form for block in statement.blocks for piece in pieces_of(block.text.strip())]


def _length(statement: Statement) -> int:
    return len(re.findall(r"[A-Za-z0-9]+|\w", " ".join(_forms(statement))))


def loss_in_build(staged: Staged) -> Iterator[Fact]:
    draft = staged.draft
    held = (*draft.withheld.values(), *(draft.pages[p] for p in draft.holds if p in draft.pages))
    excused = {source for record in held for source in record.sources}
    for page, before in draft.build.pages_before.items():
        now = draft.pages.get(page)
        if now and now.origin == "sources" and now.path not in staged.page_paths:
            continue
        kept = {s for s in before.sources if s not in excused and _is_unchanged(draft, s)}
        stored = draft.db.published(page_of, page) if kept else None
        if stored is None:
            continue
        ids = {draft.build.sources_before[source].path: source for source in kept}
        earlier = Page(before.path, stored.built or stored.text)
        for row, place in _owed(earlier, ids, is_judged=draft.build.judge is not None):
            if source := ids.get(place.source):
                place = place._replace(source=draft.build.path_of(source))
                lost = _uncited_lines(staged, source, place, now.path if now else "")
                reason = f"{place} was cited here and is now on no page, though it has not changed."
                path, line = now.path if now else before.path, earlier.line(row)
                yield at_most(len(lost), 0, Failure(path, line, reason, _REPORT))


def _owed(
    page: Page, unchanged: Collection[str], *, is_judged: bool
) -> Iterator[tuple[int, Place]]:
    """A filed statement goes with any one of its premises, or at the judge's word."""
    for statement in page.statements:
        is_whole = all(place.source in unchanged for place in statement.places)
        if not is_filed(statement) or (is_whole and not is_judged and len(statement.places) > 1):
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


def _uncited_lines(staged: Staged, source: str, place: Place, home: str) -> set[int]:
    """The source's other pages are read only for lines that have left their own."""
    lines = staged.source_lines(place.source) or []
    span = range(place.first, min(place.last, len(lines)) + 1)
    lost = {number for number in span if loose_key(lines[number - 1])}
    if home:
        lost -= _cited_lines(staged.page(home), place.source)
    if lost:
        lost -= _lines_at_judges_word(staged.draft, source)
    for path in _pages_of(staged.draft, source) if lost else ():
        lost -= _cited_lines(staged.page(path), place.source)
    return lost


def _lines_at_judges_word(draft: Draft, source: str) -> set[int]:
    """A claim and the sentences that stand in for it need not cite quite the same lines."""

    def lines(claim: Claim | None) -> set[int]:
        blocks = [place.block for place in claim.places] if claim else []
        return {number for block in blocks for number in range(block.first, block.last + 1)}

    findings = found.findings if (found := distilled(draft.db, source)) else ()
    return {n for f in findings if f.case for n in lines(f.claim) ^ lines(f.stand_in)}


def _pages_of(draft: Draft, source: str) -> Iterable[str]:
    return (record.path for record in draft.pages.values() if source in record.sources)


def _cited_lines(page: Page, source: str) -> set[int]:
    places = [place for _, place in page.cited if place.source == source]
    return {number for place in places for number in range(place.first, place.last + 1)}
