"""The ten checks, on what a build would publish and on the wiki as it is on disk.

To add one, write a function that yields facts, and give it a row in `CHECKS`.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from checks import form, links, listings, loss, stamps, support
from checks.evidence import Evidence, OnDisk, Staged, Written
from checks.reading.page import Page
from checks.suite import Fact, unexpected_rows
from wiki_build.pipeline.draft import Draft
from wiki_build.project import Project
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import CheckResult, Failure

# Facts are validated in tables of about this length, which bounds the memory.
_MOST_FACTS = 50_000


class Check(NamedTuple):
    name: str
    # The facts about one page, both in a build and in `wiki check`.
    page: Callable[[Evidence, Page], Iterable[Fact]] | None = None
    # Those about the whole wiki: before a build writes, after that, and in `wiki check`.
    staged: Callable[[Staged], Iterable[Fact]] | None = None
    written: Callable[[Written], Iterable[Fact]] | None = None
    on_disk: Callable[[OnDisk], Iterable[Fact]] | None = None


CHECKS = {
    1: Check("statements are supported", support.facts),
    2: Check("front matter is complete", form.fields, on_disk=form.fields_of_moved_pages),
    3: Check("sections follow the type", form.sections),
    4: Check("sources are listed and dated", form.sources),
    5: Check("file names are safe", staged=form.names_staged, on_disk=form.names_on_disk),
    6: Check("links lead somewhere", links.in_page, on_disk=links.in_index),
    7: Check(
        "sources are stamped and intact",
        staged=stamps.staged,
        written=stamps.written,
        on_disk=stamps.on_disk,
    ),
    8: Check(
        "the index lists each page",
        staged=listings.index_staged,
        written=listings.index_written,
        on_disk=listings.index_on_disk,
    ),
    9: Check(
        "the log is in order", staged=listings.log, written=listings.log, on_disk=listings.log
    ),
    10: Check("nothing was lost", loss.in_page, staged=loss.staged, on_disk=loss.on_disk),
}


class AcceptanceChecks:
    def inspect(self, draft: Draft, pages: Collection[str]) -> list[CheckResult]:
        staged = Staged(draft, pages)
        facts = {n: check.staged(staged) if check.staged else () for n, check in CHECKS.items()}
        return _results(staged, facts)

    def confirm(self, draft: Draft) -> list[CheckResult]:
        written = Written(draft)
        return _results(written, {n: c.written(written) for n, c in CHECKS.items() if c.written})


class CheckReport(Struct):
    ok: bool
    checks: list[CheckResult]
    # The judge of the last build; empty if the checks ran without one.
    judged_by: str = ""
    # Without a ledger, seals and the log stand in for it.
    has_ledger: bool = True


def check_wiki(project: Project) -> CheckReport:
    """Nothing is written, and no model is asked."""
    with open_ledger(project.ledger_file, snapshot=True) as ledger:
        disk = OnDisk(project, ledger)
        results = check_disk(disk)
    generation = disk.survey.published
    reasons = {check.number: check.judge for check in generation.checks}
    checks = [replace(check, judge=reasons.get(check.number, "")) for check in results]
    ok = all(check.passed for check in checks)
    return CheckReport(ok, checks, generation.judged_by, disk.has_ledger)


def check_disk(disk: OnDisk) -> list[CheckResult]:
    return _results(disk, {n: c.on_disk(disk) if c.on_disk else () for n, c in CHECKS.items()})


def _results(evidence: Evidence, of_wiki: Mapping[int, Iterable[Fact]]) -> list[CheckResult]:
    """Of the checks in `of_wiki`, which has their facts about the whole."""
    failures: dict[int, set[Failure]] = {number: set() for number in of_wiki}
    for table in _tables(evidence, of_wiki):
        for row in unexpected_rows([fact for _, fact in table], evidence.settings.page_types):
            number, fact = table[row]
            failures[number].add(fact.failure)
    return [
        CheckResult(number, CHECKS[number].name, not found, tuple(sorted(found)))
        for number, found in failures.items()
    ]


def _tables(
    evidence: Evidence, of_wiki: Mapping[int, Iterable[Fact]]
) -> Iterator[list[tuple[int, Fact]]]:
    """The facts about the whole share one, since a value is unique only within its table."""
    table = [(number, fact) for number, facts in of_wiki.items() for fact in facts]
    for page in evidence.pages:
        if len(table) > _MOST_FACTS:
            yield table
            table = []
        for number, check in CHECKS.items():
            if check.page:
                table += [(number, fact) for fact in check.page(evidence, page)]
    yield table
