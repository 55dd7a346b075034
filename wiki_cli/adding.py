"""`wiki add`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wiki_build.errors import UsageError
from wiki_build.project import Project
from wiki_cli.output import json_option, print_result

if TYPE_CHECKING:
    from wiki_build.adding.arrivals import Arrivals
    from wiki_build.adding.refreshing import Refreshed


@click.command()
@click.argument("given", nargs=-1, metavar="FILE|URL...")
@click.option("--to", default="", metavar="FOLDER", help="Where in the sources to put it.")
@click.option("--replace", is_flag=True, help="Write over a source of the same name.")
@click.option("--refresh", is_flag=True, help="Fetch added web pages again: all, or those named.")
@json_option
@click.pass_obj
def add(root: Path, given: tuple[str, ...], to: str, replace: bool, refresh: bool) -> None:
    """Copy files, folders, archives or web pages into the sources."""
    from wiki_build.adding.arrivals import add_sources

    if refresh:
        from wiki_build.adding.refreshing import refresh_sources

        if to:
            raise UsageError("A page is refreshed where it lies. Leave out `--to`.")
        result = refresh_sources(Project.open(root), given, force=replace)
        print_result(result, _refreshed)
        sys.exit(1 if result.kept else 0)
    if not given:
        raise UsageError("Name a file, a folder or an address, or give `--refresh`.")
    arrivals = add_sources(Project.open(root), given, to, replace=replace)
    print_result(arrivals, _told)
    sys.exit(1 if arrivals.refused else 0)


def _refreshed(result: "Refreshed") -> str:
    lines = [f"Fetched anew: {path}" for path in result.changed]
    lines += [f"Kept as it was: {problem.path} {problem.reason}" for problem in result.kept]
    lines += [f"Unchanged: {len(result.unchanged)}"] * bool(result.unchanged)
    lines += ["`wiki build` compiles what has changed."] * bool(result.changed)
    return "\n".join(lines) or "No source was added from the web. `wiki add URL` adds one."


def _told(arrivals: "Arrivals") -> str:
    lines = [f"{'Added' if a.is_new else 'Already there:'} {a.path}" for a in arrivals.added]
    lines += [f"Not added: {problem.path} {problem.reason}" for problem in arrivals.refused]
    if any(arrival.is_new for arrival in arrivals.added):
        lines.append("`wiki build` compiles it.")
    return "\n".join(lines)
