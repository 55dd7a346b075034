"""Examining the wiki as it is on disk and as it was last built, and acting on the report."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from importlib.resources import files
from urllib.parse import quote

from checks.acceptance import check_disk
from checks.evidence import OnDisk
from checks.health import connections, contradictions, dates, duplicates
from checks.health.findings import (
    KINDS,
    Finding,
    Health,
    by_kind,
    count_by_kind,
    faults_in,
)
from wiki_build import messages
from wiki_build.answering.snapshot import Published, open_published
from wiki_build.errors import UsageError, WikiError
from wiki_build.files import make_state_folder, replacing
from wiki_build.hashing import digest_value
from wiki_build.pages.rendering.disk import INDEX
from wiki_build.pipeline.rules.composing import card_of, claims_of, profile_of, wording_of
from wiki_build.pipeline.rules.reading import outline_of
from wiki_build.pipeline.rules.rendering import related_of
from wiki_build.pipeline.rules.similarity import neighbours_of
from wiki_build.pipeline.survey import Request
from wiki_build.project import WIKI_FOLDER, Project
from wiki_build.schedule.turns import Outcome, Turn
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import NewsItem

# The rest of a kind's findings are folded away.
_SHOWN = 12
_MOST_TOLD = 3


def examine(project: Project) -> Health:
    """In a clone that has not been built, it finds faults and drift: the rest needs the ledger."""
    from checks.health.drift import drift  # Each build imports this module for its counts.

    with open_ledger(project.ledger_file, snapshot=True) as ledger:
        is_clone = not ledger.published().number and (project.wiki / INDEX).is_file()
        published = None if is_clone else Published(project, ledger)
        disk = OnDisk(project, ledger)
        found = _findings(published, disk) if published else faults_in(check_disk(disk), ())
        findings = sorted([*found, *drift(disk)], key=lambda each: list(KINDS).index(each.kind))
        return Health(
            ok=not any(KINDS[finding.kind].is_fault for finding in findings),
            generation=disk.survey.published.number,
            examined=project.clock().isoformat(timespec="seconds"),
            pages=len(published.pages if published else disk.page_paths),
            counts=count_by_kind(findings),
            findings=findings,
            fixed=[],
            report=project.relative(project.health_report),
        )


def summarise(project: Project) -> dict[str, int]:
    """The counts that follow a build, by kind. They come from the ledger alone."""
    with open_published(project) as published:
        # What was held is not on the disk, and is for `wiki review`.
        checks, held = published.generation.checks, {p.path for p in published.generation.held}
        staged_only = {f for check in checks for f in check.failures if f.path in held}
        return count_by_kind([*faults_in(checks, excused=staged_only), *_quick_advice(published)])


def _findings(published: Published, disk: OnDisk) -> Iterator[Finding]:
    checks = check_disk(disk)
    failures = {failure for check in checks for failure in check.failures}
    typed = [
        link
        for link in connections.dead_typed_links(published, disk)
        if not (link.could_be_citation and link.failure in failures)
    ]
    yield from faults_in(checks, excused={link.failure for link in typed})
    yield from _quick_advice(published, connections.wanted_by_people(published, typed))
    yield from dates.wrong_dates(published)
    yield from dates.stale_pages(published)
    yield from contradictions.clashing_sentences(published)


def _quick_advice(
    published: Published, typed: Iterable[connections.Wanted] = ()
) -> Iterator[Finding]:
    """What is quick enough for every build. Comparing all sentences is not."""
    # Each is needed for every page or source, and is read sooner in one pass.
    for kind in (outline_of, claims_of, wording_of, profile_of, card_of, neighbours_of, related_of):
        published.items_with(kind)
    yield from contradictions.disputes(published)
    yield from dates.stale_answers(published)
    yield from duplicates.duplicate_findings(published)
    yield from connections.gaps([*connections.wanted_by_sources(published), *typed])
    links = connections.Connections(published)
    yield from links.orphans()
    yield from links.missing_links()


# The report as one HTML file, which needs no other.


def write_report(project: Project, health: Health) -> None:
    file = project.root / health.report
    try:
        make_state_folder(project.state)
        with replacing(file) as stream:
            stream.write(_render(project, health).encode(errors="replace"))
    except OSError as error:
        raise WikiError(
            f"{file} cannot be written: {error.strerror}. Check the permissions of its folder "
            "and the free space on the disk."
        ) from error


def _render(project: Project, health: Health) -> str:
    import jinja2  # Each build imports this module for its counts.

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
    if not before.generation:
        raise UsageError(f"Nothing has been built in {project.root} yet. Run `wiki build`.")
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
    """Without its line, which may shift, and a reason that may count days."""
    others = sorted({place.path for place in finding.others})
    what = [finding.reason] * (finding.kind == "drift")
    return digest_value([finding.kind, finding.path, others, *what])[:16]


def _line(finding: Finding) -> str:
    return f"{finding.file}: {finding.reason}"
