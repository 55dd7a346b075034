"""The command that shows what reached no page."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from wiki_build.project import Project
from wiki_cli import building
from wiki_cli.output import json_option, print_result

if TYPE_CHECKING:
    from wiki_build.answering.coverage import Coverage, SourceCoverage


@click.command()
@click.argument("sources", nargs=-1)
@click.option("--ask", is_flag=True, help="Ask the writer about those passages again, and build.")
@json_option
@click.pass_obj
def coverage(root: Path, sources: tuple[str, ...], ask: bool) -> None:
    """Show which passages reached no page, and why.

    SOURCES are sources or folders of sources; with none, all.
    """
    from wiki_build.answering.coverage import coverage as find_coverage
    from wiki_build.answering.published import open_published
    from wiki_build.curating.reopening import reopen

    project = Project.open(root)
    if ask:
        request = reopen(project, sources)
        if not request.targets:
            click.echo("The writer left nothing out, so there is nothing to ask again.", err=True)
        building.build_and_report(project, request)
    else:
        with open_published(project) as published:
            found = find_coverage(published, sources)
        print_result(found, _as_text)


def _as_text(found: Coverage) -> str:
    lacking = [source for source in found.sources if source.omissions or source.share != 1]
    lines = [line for source in lacking for line in _lines_on(source)]
    whole = len(found.sources) - len(lacking)
    lines.append(f"Sources with all their text on pages: {whole} of {len(found.sources)}.")
    if any(omission.block for source in lacking for omission in source.omissions):
        lines.append("With `--ask`, the writer is asked again about what it left out.")
    return "\n".join(lines)


def _lines_on(source: SourceCoverage) -> list[str]:
    share = "not compiled" if source.share is None else f"{source.share:.1%} is on pages"
    lines = [f"{source.path}: {share}", *(f"  {problem}" for problem in source.problems)]
    for omission in source.omissions:
        first, last = omission.lines
        place = f"line {first}" if first == last else f"lines {first}–{last}"
        lines.append(f"  {place}: “{omission.opening}” ({omission.reason})")
    return lines
