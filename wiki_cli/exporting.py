"""`wiki export`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from serve import Wiki
from wiki_build import messages
from wiki_build.errors import UsageError
from wiki_build.learning.exports.results import FORMATS, SITE_FOLDER, Export, Kind
from wiki_build.project import Project
from wiki_cli.output import ALL_IN_JSON, command, list_option, print_result

if TYPE_CHECKING:
    from wiki_build.learning.exports.writing import Placed

_MOST_WARNINGS = 8
_NOUNS = {"skill": "Skill", "agents": "Section", "bundle": "Bundle and llms.txt", "site": "Site"}


@command
@click.argument("formats", nargs=-1, type=click.Choice((*FORMATS, "site")))
@click.option("--to", metavar="FOLDER", help="The folder that gets it, in place of the project.")
@click.option("--name", default="", metavar="NAME", help="What to call the wiki.")
@list_option(
    "--folder",
    "folders",
    each="FOLDER",
    help="Give the site only what comes from this folder. It can be repeated.",
)
@click.option("--whole-sources", is_flag=True, help="Give the site more than the cited lines.")
def export(
    root: Path,
    formats: tuple[Kind, ...],
    to: str | None,
    name: str,
    folders: tuple[str, ...],
    whole_sources: bool,
) -> None:
    """Write a skill, a section of AGENTS.md, a bundle with llms.txt, or a static site.

    The skill and the section tell an agent to recall before a task and to record after it. The
    bundle has the pages and the text of their sources, in the Open Knowledge Format. With no
    format, those three are written. The site has the pages as HTML, with search and the graph.
    """
    from wiki_build.learning.exports.refreshing import note_bundle, note_site, site_settings
    from wiki_build.learning.exports.writing import write_export

    others = tuple(kind for kind in formats if kind != "site")
    if (folders or whole_sources) and set(formats) != {"site"}:
        raise UsageError(
            "`--folder` and `--whole-sources` hold only for a site. Run `wiki export site` alone."
        )
    project = Project.open(root)
    folder = _folder(project, to)
    made, notes = Export([], [], 0), []
    if others or not formats:
        made = Wiki(root).export(*others, name=name, project=_way_to(project.root, folder))
    if "site" in formats:
        from serve.site.making import site_export

        settings = site_settings(project, folder / SITE_FOLDER, name, folders, whole_sources)
        site = site_export(project, settings)
        made = Export(made.files + site.files, made.warnings + site.warnings, site.generation)
        notes.append(settings.told())
    exported = write_export(made, folder)
    for placed in exported:
        if placed.format == "bundle":
            note_bundle(project, Path(placed.path), name, made.generation)
            notes.append("The bundle holds the whole text of the sources. Mind who gets it.")
        elif placed.format == "site":
            note_site(project, Path(placed.path))
    result = {"exported": exported, "generation": made.generation, "warnings": made.warnings}
    warnings = messages.listing("Warnings", made.warnings, _MOST_WARNINGS, ALL_IN_JSON)
    print_result(result, "\n".join([*map(_line, exported), *warnings, *notes]))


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


def _line(placed: "Placed") -> str:
    path = Path(placed.path)
    path = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    state = "written" if placed.written or placed.removed else "unchanged"
    if placed.files > 1:
        counts = {"written": len(placed.written), "removed": len(placed.removed)}
        changes = [f"{count:,} {verb}" for verb, count in counts.items() if count]
        state = ", ".join([f"{placed.files:,} files", *(changes or [state])])
    return f"{_NOUNS[placed.format]}: {path} ({state})"
