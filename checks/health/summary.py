"""The counts that follow a build. They come from the ledger, and import nothing heavy."""

from checks.health.connections import Connections, gaps, wanted_by_sources
from checks.health.contradictions import disputes
from checks.health.dates import stale_answers
from checks.health.duplicates import duplicate_findings
from checks.health.findings import count_by_kind, faults_in
from wiki_build.answering.snapshot import open_published
from wiki_build.project import Project


def summarise(project: Project) -> dict[str, int]:
    """By kind, where there are any. Comparing all sentences is too slow for every build."""
    with open_published(project) as published:
        connections, generation = Connections(published), published.generation
        # What was held is not on the disk, and is for `wiki review`.
        held = {problem.path for problem in generation.held}
        staged_only = {f for check in generation.checks for f in check.failures if f.path in held}
        return count_by_kind(
            [
                *faults_in(generation.checks, excused=staged_only),
                *disputes(published),
                *stale_answers(published),
                *duplicate_findings(published),
                *gaps(wanted_by_sources(published)),
                *connections.orphans(),
                *connections.missing_links(),
            ]
        )
