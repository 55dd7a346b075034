"""Examining the wiki as it is on disk and as it was last built, and acting on the report."""

from collections import Counter
from collections.abc import Callable
from importlib.resources import files
from urllib.parse import quote

import jinja2

from checks.acceptance import check_wiki
from checks.health.connections import (
    Connections,
    dead_typed_links,
    gaps,
    wanted_by_people,
    wanted_by_sources,
)
from checks.health.contradictions import clashing_sentences, disputes
from checks.health.dates import stale_answers, stale_pages, wrong_dates
from checks.health.duplicates import duplicate_findings
from checks.health.findings import (
    KINDS,
    Finding,
    Health,
    by_kind,
    count_by_kind,
    faults_in,
)
from wiki_build import messages
from wiki_build.answering.snapshot import Published
from wiki_build.errors import WikiError
from wiki_build.files import replacing
from wiki_build.hashing import digest_value
from wiki_build.pages.rendering.disk import INDEX
from wiki_build.pipeline.survey import Request
from wiki_build.project import WIKI_FOLDER, Project
from wiki_build.schedule.turns import Outcome, Turn
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import NewsItem

# The rest of a kind's findings are folded away.
_SHOWN = 12
_MOST_TOLD = 3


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


# The report as one HTML file, which needs no other.


def write_report(project: Project, health: Health) -> None:
    file = project.root / health.report
    try:
        with replacing(file) as stream:
            stream.write(_render(project, health).encode(errors="replace"))
    except OSError as error:
        raise WikiError(
            f"{file} cannot be written: {error.strerror}. Check the permissions of its folder "
            "and the free space on the disk."
        ) from error


def _render(project: Project, health: Health) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = files(__package__).joinpath("report.html").read_text("utf-8")
    return environment.from_string(template).render(
        name=project.root.name,
        health=health,
        sections=by_kind(health.findings),
        index=f"{WIKI_FOLDER}/{INDEX}",
        shown=_SHOWN,
        address=lambda file: f"../{quote(file, errors='replace')}",
    )


# `--fix`: a build restores what is the build's own, and keeps what people typed.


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


# The health report as a scheduled job, which tells only of what it had not found before.


def examine_on_schedule(project: Project, turn: Turn) -> Outcome:
    health = examine(project)
    write_report(project, health)
    found = {_key(finding): finding for finding in health.findings}
    known = set(turn.before.gist)
    new = [finding for key, finding in found.items() if key not in known]
    told = [
        f"New: {messages.findings(count_by_kind(new))}.",
        *map(_line, new[:_MOST_TOLD]),
        f"In all: {health.verdict} `wiki health` lists them.",
    ]
    news = NewsItem(project.clock().timestamp(), turn.name, "\n".join(told))
    output = "\n".join([health.verdict, *map(_line, health.findings)])
    return Outcome(output, news if new else None, tuple(found))


def _key(finding: Finding) -> str:
    """Without its reason, which may count days, and its line, which may shift."""
    others = sorted({place.path for place in finding.others})
    return digest_value([finding.kind, finding.path, others])[:16]


def _line(finding: Finding) -> str:
    return f"{finding.file}: {finding.reason}"
