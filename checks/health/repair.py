"""`--fix`: a build restores what is the build's own, and keeps what people typed."""

from collections import Counter
from collections.abc import Callable

from checks.health.examination import examine
from checks.health.findings import Finding, Health
from wiki_build.build.survey import Request
from wiki_build.project import Project


def repair(project: Project, build: Callable[[Request], object]) -> Health:
    """What is left afterwards, and what was fixed. Advice needs judgement, and starts no build."""
    before = examine(project)
    if before.ok:
        return before
    build(Request(leave_changes=True))
    after = examine(project)
    left = Counter(map(_identity, after.findings))
    for fault in before.faults:
        left[_identity(fault)] -= 1
        if left[_identity(fault)] < 0:
            after.fixed.append(fault)
    return after


def _identity(finding: Finding) -> tuple[str, str, str]:
    """Without the line, which other repairs may shift."""
    return finding.kind, finding.file, finding.reason
