"""`wiki add`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wiki_build.project import Project
from wiki_cli.output import json_option, print_result

if TYPE_CHECKING:
    from wiki_build.adding.arrivals import Arrivals


@click.command()
@click.argument("given", nargs=-1, required=True, metavar="FILE|URL...")
@click.option("--to", default="", metavar="FOLDER", help="Where in the sources to put it.")
@click.option("--replace", is_flag=True, help="Write over a source of the same name.")
@json_option
@click.pass_obj
def add(root: Path, given: tuple[str, ...], to: str, replace: bool) -> None:
    """Copy files, folders, archives or web pages into the sources."""
    from wiki_build.adding.arrivals import add_sources

    arrivals = add_sources(Project.open(root), given, to, replace=replace)
    print_result(arrivals, _told)
    sys.exit(1 if arrivals.refused else 0)


def _told(arrivals: "Arrivals") -> str:
    lines = [f"{'Added' if a.is_new else 'Already there:'} {a.path}" for a in arrivals.added]
    lines += [f"Not added: {problem.path} {problem.reason}" for problem in arrivals.refused]
    if any(arrival.is_new for arrival in arrivals.added):
        lines.append("`wiki build` compiles it.")
    return "\n".join(lines)
