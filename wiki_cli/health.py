"""`wiki health`."""

from __future__ import annotations

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wiki_build.build.survey import Request
from wiki_build.project import Project
from wiki_cli.output import json_option, print_result

if TYPE_CHECKING:
    from checks.health.findings import Finding, Health

_SHORT_LIST = 8
_MOST_OTHERS = 2


@click.command()
@click.option("--fix", is_flag=True, help="Repair what needs no judgement. No model is asked.")
@json_option
@click.pass_obj
def health(root: Path, fix: bool) -> None:
    """Find faults, contradictions, duplicates, orphans and gaps, and write a report."""
    from checks.health.examination import examine
    from checks.health.html import write_report
    from checks.health.repair import repair

    project = Project.open(root)
    found = repair(project, partial(_build, project)) if fix else examine(project)
    write_report(project, found)
    print_result(found, partial(_as_text, project, has_tried=fix))
    sys.exit(0 if found.ok else 1)


def _build(project: Project, request: Request) -> None:
    from assets.run import run_build
    from wiki_cli.progress import progress_bar

    with progress_bar() as progress:
        report = run_build(project, request, progress)
    for path in report.pages.adopted:
        click.echo(f"The edits in wiki/{path} are now kept as yours; look them over.", err=True)


def _as_text(project: Project, found: Health, *, has_tried: bool) -> str:
    from checks.health.findings import by_kind

    groups = [_group("Fixed", found.fixed, with_fixes=False)] if found.fixed else []
    groups += [_group(about.heading, some) for _, about, some in by_kind(found.findings)]
    ending = [found.verdict]
    if not has_tried and not found.ok:
        ending.append("`wiki health --fix` repairs what needs no judgement.")
    elif has_tried and not found.fixed:
        ending.append("Nothing could be repaired without you." if found.findings else "")
    if has_tried and "stale_page" in found.counts:
        ending.append("Stale pages need `wiki build`, because --fix takes in no changed source.")
    ending.append(f"The full report is {project.root / found.report}")
    return "\n\n".join([*groups, "\n".join(filter(None, ending))])


def _group(heading: str, findings: list[Finding], *, with_fixes: bool = True) -> str:
    shown = findings[:_SHORT_LIST]
    has_one_fix = len({finding.fix for finding in shown}) == 1
    lines = [f"{heading} ({len(findings)}):"]
    for finding in shown:
        lines.append(f"  {finding.place}: {finding.reason}")
        if others := [str(place) for place in finding.others]:
            rest = len(others) - _MOST_OTHERS
            more = f" and {rest} more" if rest > 0 else ""
            lines.append(f"    see also {', '.join(others[:_MOST_OTHERS])}{more}")
        lines += [f"    Fix: {finding.fix}"] * (with_fixes and not has_one_fix)
    if rest := len(findings) - len(shown):
        lines.append(f"  and {rest} more, in the report")
    return "\n".join(lines + [f"  Fix: {shown[0].fix}"] * (with_fixes and has_one_fix))
