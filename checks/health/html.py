"""The report as one HTML file, which needs no other."""

from importlib.resources import files
from urllib.parse import quote

import jinja2

from checks.health.findings import Health, by_kind
from wiki_build.errors import WikiError
from wiki_build.project import WIKI_FOLDER, Project
from wiki_build.publishing.disk import INDEX
from wiki_build.replacing import replacing

# The rest of a kind's findings are folded away.
_SHOWN = 12


def write_report(project: Project, health: Health) -> None:
    file = project.root / health.report
    try:
        with replacing(file) as stream:
            stream.write(_render(project, health).encode(errors="replace"))
    except OSError as error:
        raise WikiError(
            f"{file} cannot be written: {error.strerror}. Check the permissions of its folder "
            "and the free space on the disk."
        ) from error


def _render(project: Project, health: Health) -> str:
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
