"""The command for the files that wait outside the wiki."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wiki_build.build.survey import Request
from wiki_build.errors import UsageError
from wiki_build.project import Project
from wiki_build.text.phrases import counted
from wiki_cli import show
from wiki_cli.building import build_and_report
from wiki_cli.output import json_option, print_result

if TYPE_CHECKING:
    from wiki_build.curating.inbox import Inbox

_GATE_IS_OFF = (
    "The gate is off, so every file is compiled. `gate.switches` or `gate.marker` in wiki.toml "
    "turns it on."
)


@click.command()
@click.argument("files", nargs=-1)
@click.option("--rate", is_flag=True, help="Score each by the knowledge in it, the best first.")
@click.option("--admit", is_flag=True, help="Admit FILES, or with none the worthy, and build.")
@click.option("--withdraw", is_flag=True, help="Take back the admission of FILES, and build.")
@click.option(
    "--min-score",
    type=click.IntRange(0, 100),
    default=50,
    show_default=True,
    help="The score from which a file is worthy.",
)
@click.option("--local", is_flag=True, help="Rate by rules, and send nothing to the writer.")
@json_option
@click.pass_obj
def inbox(
    root: Path,
    files: tuple[str, ...],
    *,
    rate: bool,
    admit: bool,
    withdraw: bool,
    min_score: int,
    local: bool,
) -> None:
    """Show which files wait for their switches or marker, and why; rate or admit them.

    FILES are files or folders. If a writer model is set, rating sends it the waiting files.
    """
    from wiki_build.curating import inbox as waiting

    if withdraw and (admit or rate or not files):
        raise UsageError("Name the files to withdraw, and give neither --admit nor --rate with it.")
    if files and (rate or not (admit or withdraw)):
        raise UsageError("Files are named only with --admit or --withdraw, and are not rated.")
    project = Project.open(root)
    if withdraw:
        _announce("Withdrawn", waiting.withdraw(project, files))
    elif admit:
        _announce("Admitted", waiting.admit(project, files or _worthy(project, min_score, local)))
    elif rate:
        print_result(_rated(project, local), lambda found: _ranking(found, min_score))
    else:
        print_result(waiting.list_inbox(project), _listing)
    if admit or withdraw:
        build_and_report(project, Request())


def _rated(project: Project, local: bool) -> Inbox:
    from wiki_build.curating.inbox import rate_inbox
    from wiki_cli.progress import progress_bar

    with progress_bar() as progress:
        return rate_inbox(project, local=local, progress=progress)


def _worthy(project: Project, least: int, local: bool) -> list[str]:
    found = _rated(project, local)
    if found.waiting:
        click.echo(show.printable("\n".join([*_scores(found), *_remarks(found)])), err=True)
    return found.worthy(least)


def _announce(verb: str, paths: Sequence[str]) -> None:
    click.echo(f"{verb}: {counted(len(paths), 'file')}.", err=True)


def _listing(found: Inbox) -> str:
    by_reason = defaultdict(list)
    for each in found.waiting:
        by_reason[each.reason].append(each.path)
    lines = []
    for reason, paths in by_reason.items():
        lines += [reason[0].upper() + reason[1:], *(f"  {path}" for path in paths)]
    if found.admitted:
        lines.append("Admitted with `--admit`, until `--withdraw` or a switch takes them out:")
        lines += [f"  {path}" for path in found.admitted]
    advice = "`wiki inbox --rate` scores them, and `wiki inbox --admit FILE` admits one."
    return "\n".join([*lines, *_remarks(found), _ending(found, advice)])


def _ranking(found: Inbox, least: int) -> str:
    command = f"wiki inbox --admit --min-score {least}"
    if found.waiting and all(each.rated_by == "rules" for each in found.waiting):
        command += " --local"
    advice = f"`{command}` would admit {len(found.worthy(least))}."
    return "\n".join([*_scores(found), *_remarks(found), _ending(found, advice)])


def _scores(found: Inbox) -> list[str]:
    is_mixed = len({each.rated_by for each in found.waiting}) > 1
    return [
        f"{each.score:3}  {each.path}: {each.why}"
        + " (by rules)" * (is_mixed and each.rated_by == "rules")
        + " (you took it out, so it is admitted only by name)" * each.declined
        for each in found.waiting
    ]


def _remarks(found: Inbox) -> list[str]:
    use = [f"Models: {show.model_use(found.model)}"] * bool(found.model.calls)
    return [*(f"Warning: {warning}" for warning in found.warnings), *use]


def _ending(found: Inbox, advice: str) -> str:
    if not found.waiting:
        return "Nothing waits." if found.gate else _GATE_IS_OFF
    return f"Waiting: {counted(len(found.waiting), 'file')}. {advice}"
