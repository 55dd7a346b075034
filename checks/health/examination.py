"""Every rule, on the wiki as it is on disk and as it was last built."""

from checks.acceptance import check_wiki
from checks.health.connections import Connections
from checks.health.contradictions import clashing_sentences, disputes
from checks.health.dates import wrong_dates
from checks.health.duplicates import duplicate_findings
from checks.health.faults import faults_in
from checks.health.findings import KINDS, Finding, Health, count_by_kind
from checks.health.gaps import gaps, wanted_by_sources
from checks.health.staleness import stale_answers, stale_pages
from checks.health.typed_links import dead_typed_links, wanted_by_people
from wiki_build.answering.published import Published
from wiki_build.ledger.store import open_ledger
from wiki_build.project import Project


def examine(project: Project) -> Health:
    with open_ledger(project.ledger_file, snapshot=True) as ledger:
        published = Published(project, ledger)
        findings = sorted(_findings(published), key=lambda found: list(KINDS).index(found.kind))
        return Health(
            ok=not any(KINDS[finding.kind].is_fault for finding in findings),
            generation=published.generation.number,
            examined=project.clock().isoformat(timespec="seconds"),
            pages=len(published.pages),
            counts=count_by_kind(findings),
            findings=findings,
            fixed=[],
            report=project.relative(project.health_report),
        )


def _findings(published: Published) -> list[Finding]:
    checks = check_wiki(published.project).checks
    failures = {failure for check in checks for failure in check.failures}
    typed = [
        link
        for link in dead_typed_links(published)
        if not (link.could_be_citation and link.failure in failures)
    ]
    connections = Connections(published)
    return [
        *faults_in(checks, excused={link.failure for link in typed}),
        *wrong_dates(published),
        *disputes(published),
        *clashing_sentences(published),
        *stale_pages(published),
        *stale_answers(published),
        *duplicate_findings(published),
        *gaps([*wanted_by_sources(published), *wanted_by_people(published, typed)]),
        *connections.orphans(),
        *connections.missing_links(),
    ]
