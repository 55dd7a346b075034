"""The commands that set a project up and try its configuration."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

import click

from wiki_build.errors import UsageError
from wiki_build.models.discovery import PROVIDERS, Offer, find_offers
from wiki_build.settings import Flavor
from wiki_cli.output import command, is_attended, print_result


@command
@click.argument("folders", nargs=-1)
@click.option("--flavor", type=click.Choice(get_args(Flavor)), help="How links are written.")
@click.option(
    "--distill/--no-distill",
    default=None,
    help="Whether a chat model, if one is found, writes the pages. A terminal is asked.",
)
def init(root: Path, folders: tuple[str, ...], flavor: Flavor | None, distill: bool | None) -> None:
    """Start a project, with FOLDERS (or raw/) as its sources."""
    from wiki_build.setup import init_project

    offer = next(iter(find_offers()), None)
    if distill and offer is None:
        raise UsageError(
            f"--distill found no chat model. Set one of {', '.join(PROVIDERS)}, or run `wiki init` "
            "without it and name a model under [models.writer] in wiki.toml."
        )
    project = init_project(
        root, folders, flavor, offer, _ask if distill is None else lambda _: distill
    )
    settings = project.settings
    started = {
        "root": str(project.root),
        "sources": settings.sources,
        "flavor": settings.flavor,
        "mode": settings.mode,
        "offer": offer and {"found": offer.found, "model": offer.model.label},
    }
    print_result(started, _started)


@command
@click.option("--notify", is_flag=True, help="Send the webhook a trial message.")
def doctor(root: Path, notify: bool) -> None:
    """Try the settings, and each chat model with one tiny call."""
    from wiki_build.doctor import examine_project

    checks = examine_project(root, notify=notify)
    ok = all(check.ok for check in checks)
    print_result({"ok": ok, "checks": checks}, _examined, ok=ok)


def _ask(offer: Offer) -> bool:
    question = (
        f"Found {offer.found}. In distill mode {offer.model.label} writes the pages and words "
        "the answers: your sources and questions are sent to its provider, at your expense. "
        "Use distill mode?"
    )
    return is_attended() and click.confirm(question, err=True)


def _started(project: Mapping[str, Any]) -> str:
    folders = ", ".join(f"{folder}/" for folder in project["sources"])
    lines = [
        f"Wrote wiki.toml in {project['root']}, with {project['flavor']} links.",
        f"`wiki build` compiles the documents in {folders}",
    ]
    if project["mode"] == "distill":
        lines.append(
            f"Distill mode sends them to {project['offer']['model']}, and `wiki ask` your "
            "questions. `wiki doctor` tries it, and `wiki plan` shows what a build would take."
        )
    elif offer := project["offer"]:
        lines.append(
            f"Found {offer['found']}, but the mode is verbatim and nothing is sent. To have "
            f"{offer['model']} write the pages, uncomment the lines on distill in wiki.toml."
        )
    lines.append(
        "With git, commit wiki.toml, the sources, wiki/ and notes/. .wiki/ is private to this "
        "machine, and has git ignore it."
    )
    return "\n".join(lines)


def _examined(result: Mapping[str, Any]) -> str:
    return "\n".join(
        f"{'ok' if check.ok else 'FAILED':<7}{check.name}: {check.detail}"
        for check in result["checks"]
    )
