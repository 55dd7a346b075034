"""The command that runs the ten acceptance checks."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wiki_build.project import Project
from wiki_cli.output import json_option, print_result

if TYPE_CHECKING:
    from checks.acceptance import CheckReport

_MOST_SHOWN = 20


@click.command()
@json_option
@click.pass_obj
def check(root: Path) -> None:
    """Run the ten acceptance checks on the wiki as it is on disk."""
    from checks.acceptance import check_wiki

    report = check_wiki(Project.open(root))
    print_result(report, _as_text)
    sys.exit(0 if report.ok else 1)


def _as_text(report: CheckReport) -> str:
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
    if not report.has_ledger:
        lines.append("There is no ledger, so the seals and the log stood in for it.")
    return "\n".join(lines)
