"""`wiki export`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from serve import Wiki
from wiki_build import messages
from wiki_build.errors import UsageError
from wiki_build.learning.exports.results import FORMATS, Format
from wiki_build.project import Project
from wiki_cli.output import command, print_result

if TYPE_CHECKING:
    from wiki_build.learning.exports.writing import Placed

_MOST_WARNINGS = 8
_NOUNS = {"skill": "Skill", "agents": "Section", "bundle": "Bundle and llms.txt"}


@command
@click.argument("formats", nargs=-1, type=click.Choice(FORMATS))
@click.option("--to", metavar="FOLDER", help="The folder that gets it, in place of the project.")
@click.option("--name", default="", metavar="NAME", help="What to call the wiki.")
def export(root: Path, formats: tuple[Format, ...], to: str | None, name: str) -> None:
    """Write a skill, a section of AGENTS.md, and a bundle with llms.txt.

    The skill and the section tell an agent to recall before a task and to record after it. The
    bundle has the pages and the text of their sources, in the Open Knowledge Format. With no
    format, all three are written.
    """
    from wiki_build.learning.exports.refreshing import note_bundle
    from wiki_build.learning.exports.writing import write_export

    project = Project.open(root)
    folder = _folder(project, to)
    made = Wiki(root).export(*formats, name=name, project=_way_to(project.root, folder))
    exported = write_export(made, folder)
    for bundle in (placed for placed in exported if placed.format == "bundle"):
        note_bundle(project, Path(bundle.path), name, made.generation)
    result = {"exported": exported, "generation": made.generation, "warnings": made.warnings}
    print_result(result, _told)


def _folder(project: Project, to: str | None) -> Path:
    folder = project.root if to is None else _absolute(to)
    for own in (project.wiki, project.state):
        if folder.is_relative_to(own.resolve()):
            raise UsageError(f"{own.name}/ belongs to the build. Give `--to` another folder.")
    return folder


def _absolute(given: str) -> Path:
    path = Path(given)
    with suppress(RuntimeError):
        path = path.expanduser()
    try:
        return path.resolve()
    except (RuntimeError, OSError) as error:
        raise UsageError(f"{given} is a loop of links. Give `--to` a folder.") from error


def _way_to(root: Path, folder: Path) -> str:
    """For an agent that works in `folder`. Within the project, `wiki` finds that by itself."""
    if folder.is_relative_to(root):
        return ""
    return root.relative_to(folder).as_posix() if root.is_relative_to(folder) else str(root)


def _told(result: dict[str, Any]) -> str:
    lines = [*map(_line, result["exported"])]
    lines += messages.listing(
        "Warnings", result["warnings"], _MOST_WARNINGS, "`--json` lists them all"
    )
    if any(placed.format == "bundle" for placed in result["exported"]):
        lines.append("The bundle holds the whole text of the sources. Mind who gets it.")
    return "\n".join(lines)


def _line(placed: "Placed") -> str:
    path = Path(placed.path)
    path = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    state = "written" if placed.written or placed.removed else "unchanged"
    if placed.files > 1:
        counts = {"written": len(placed.written), "removed": len(placed.removed)}
        changes = [f"{count:,} {verb}" for verb, count in counts.items() if count]
        state = ", ".join([f"{placed.files:,} files", *(changes or [state])])
    return f"{_NOUNS[placed.format]}: {path} ({state})"
