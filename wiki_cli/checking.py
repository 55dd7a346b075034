"""The commands that look for faults in the wiki."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wiki_build import messages
from wiki_build.pipeline.survey import Request
from wiki_build.project import Project
from wiki_build.text.phrases import listed
from wiki_cli.output import command, print_aside, print_result, progress_bar

if TYPE_CHECKING:
    from checks.acceptance import CheckReport
    from checks.health.findings import Finding, Health
    from checks.verify import Verdict

_MOST_SHOWN = 20
_SHORT_LIST = 8
_MOST_OTHERS = 2


@command
def check(root: Path) -> None:
    """Run the ten acceptance checks on the wiki as it is on disk."""
    from checks.acceptance import check_wiki

    report = check_wiki(Project.open(root))
    print_result(report, _checked, ok=report.ok)


def _checked(report: CheckReport) -> str:
    lines = []
    for each in report.checks:
        lines.append(f"{each.number:>2} {'pass' if each.passed else 'FAIL'}  {each.name}")
        details = [f"{f.path}:{f.line}: {f.reason} {f.fix}" for f in each.failures[:_MOST_SHOWN]]
        if (rest := len(each.failures) - _MOST_SHOWN) > 0:
            details.append(f"and {rest} more, which `wiki check --json` lists")
        details += [f"Of the last build, the judge said: {each.judge}"] * bool(each.judge)
        lines += [f"{'':9}{detail}" for detail in details]
    passed = sum(each.passed for each in report.checks)
    ruled = "Only rules ran."
    if report.judged_by:
        ruled = f"Rules ran now, and {report.judged_by} judged the last build."
    lines.append(f"{passed} of {len(report.checks)} checks passed. {ruled}")
    lines.append(messages.CHECKS_MEAN)
    if not report.has_ledger:
        lines.append(
            "This folder has no record of its builds (.wiki/), so the hashes and the log in "
            "wiki/ were used."
        )
    return "\n".join(lines)


@command
def verify(root: Path) -> None:
    """Derive everything again, and compare it with the wiki."""
    from checks.verify import verify as verify_project

    verdict = verify_project(Project.open(root))
    print_result(verdict, _differences, ok=verdict.ok)


def _differences(result: Verdict) -> str:
    if result.ok:
        return "The wiki is exactly what a full rebuild gives."
    lines = messages.listing("Differences", [f"{p}: {why}" for p, why in result.reasons.items()])
    if result.left_alone:
        lines.append(
            f"No build writes over {listed(result.left_alone, 'en')}. Move your words to a source "
            "or a page, delete what you edited, and run `wiki build`."
        )
    if len(result.left_alone) < len(result.differences):
        lines.append(
            "`wiki build` takes in changed sources and edited pages; `wiki build --force` derives "
            "all again."
        )
    return "\n".join(lines)


@command
@click.option("--fix", is_flag=True, help="Repair what needs no judgement. No model is asked.")
@click.option("--strict", is_flag=True, help="Also exit with 1 if prose names what code has lost.")
def health(root: Path, fix: bool, strict: bool) -> None:
    """Find faults, drift, contradictions, duplicates and missing links, and write a report."""
    from checks.health.examination import examine, repair, write_report

    project = Project.open(root)
    found = repair(project, partial(_build, project)) if fix else examine(project)
    found.ok &= not (strict and "drift" in found.counts)
    write_report(project, found)
    print_result(found, partial(_examined, project, has_tried=fix), ok=found.ok)


def _build(project: Project, request: Request) -> None:
    from assets.run import run_build

    with progress_bar() as progress:
        report = run_build(project, request, progress)
    for path in report.pages.adopted:
        print_aside(f"The edits in wiki/{path} are now kept as yours; look them over.")


def _examined(project: Project, found: Health, *, has_tried: bool) -> str:
    from checks.health.findings import by_kind

    groups = [_group("Fixed", found.fixed, with_fixes=False)] if found.fixed else []
    groups += [_group(about.heading, some) for _, about, some in by_kind(found.findings)]
    ending = [found.verdict]
    if not has_tried and found.faults and found.generation:
        ending.append("`wiki health --fix` repairs what needs no judgement.")
    elif has_tried and not found.fixed:
        ending.append("Nothing could be repaired without you." if found.findings else "")
    if has_tried and "stale_page" in found.counts:
        ending.append("Stale pages need `wiki build`, because --fix takes in no changed source.")
    if not found.generation:
        ending.append("This folder has no .wiki/ledger.db, so only faults and drift were sought.")
    ending.append(f"The full report is {project.root / found.report}")
    return "\n\n".join([*groups, "\n".join(filter(None, ending))])


def _group(heading: str, findings: list[Finding], *, with_fixes: bool = True) -> str:
    # Each line that has drifted is to be mended, and the log of a CI has no report beside it.
    shown = findings if findings[0].kind == "drift" else findings[:_SHORT_LIST]
    has_one_fix = len({finding.fix for finding in shown}) == 1
    lines = [f"{heading} ({len(findings)}):"]
    for finding in shown:
        lines.append(f"  {finding.place}: {finding.reason}")
        if others := [str(place) for place in finding.others]:
            lines.append(f"    see also {messages.some(others, _MOST_OTHERS)}")
        lines += [f"    Fix: {finding.fix}"] * (with_fixes and not has_one_fix)
    if rest := len(findings) - len(shown):
        lines.append(f"  and {rest} more, in the report")
    return "\n".join(lines + [f"  Fix: {shown[0].fix}"] * (with_fixes and has_one_fix))
