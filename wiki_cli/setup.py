"""The commands that set a project up and try its configuration."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import click

from wiki_build.errors import UsageError
from wiki_build.ingest.scan import holds_documents
from wiki_build.models.discovery import PROVIDERS, Offer, find_offers
from wiki_build.project import DEFAULT_SOURCE_FOLDER, SETTINGS_FILE, Project
from wiki_build.settings import Flavor
from wiki_cli.output import command, is_attended, print_result

_TEMPLATE = """\
# Every setting is optional.
sources = {sources}
flavor = "{flavor}"  # how links are written: "markdown", "github" or "obsidian"
# language = "auto"  # of what the build adds; or a tag, such as "en", "zh" or "de"
{writer}
# [embedding]
# model = "auto"  # or any sentence-transformers model, by name or folder

# [links]
# limit = 8
# min_confidence = 0.5

# `wiki up` builds on save, and at these times.
# [schedules.night]
# cron = "0 1 * * *"
"""
_NO_OFFER = """
# With a chat model, such as a local one, pages can be distilled from several sources.
# mode = "distill"
# [models.writer]
# name = "ollama_chat/MODEL"
# [models.navigator]  # words the answers of `wiki ask`
# name = "ollama_chat/MODEL"
"""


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
    offer = next(iter(find_offers()), None)
    if distill and offer is None:
        raise UsageError(
            f"--distill found no chat model. Set one of {', '.join(PROVIDERS)}, or run `wiki init` "
            "without it and name a model under [models.writer] in wiki.toml."
        )
    if (root / SETTINGS_FILE).exists():
        raise UsageError(f"{root / SETTINGS_FILE} already exists. Edit it, or run `wiki build`.")
    try:
        _write_settings(root, folders, flavor, offer, distill)
    except OSError as error:
        raise UsageError(
            f"No project can be started in {root}, because of {error.filename or SETTINGS_FILE}: "
            f"{error.strerror}. Put that right, or give `-C` another folder."
        ) from error
    project = Project.open(root)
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
    lines = (f"{'ok' if each.ok else 'FAILED':<7}{each.name}: {each.detail}" for each in checks)
    print_result({"ok": ok, "checks": checks}, "\n".join(lines), ok=ok)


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


# The first `wiki.toml`.


def _write_settings(
    root: Path,
    folders: Sequence[str],
    flavor: Flavor | None,
    offer: Offer | None,
    distill: bool | None,
) -> None:
    root.mkdir(parents=True, exist_ok=True)
    project = Project.open(root)
    text = _TEMPLATE.format(
        sources=json.dumps(_source_folders(project, folders), ensure_ascii=False),
        flavor=flavor or _guess_flavor(project.root),
        # Last, so that nobody answers a question for nothing.
        writer=_writer_lines(offer, distill) if offer else _NO_OFFER,
    )
    (root / SETTINGS_FILE).write_text(text, encoding="utf-8")


def _source_folders(project: Project, named: Sequence[str]) -> list[str]:
    if folders := [project.relative(folder) for folder in named]:
        for folder in folders:
            if not (project.root / folder).is_dir():
                raise UsageError(f"{folder} is not a folder. Name one that holds your documents.")
        return folders
    raw = project.root / DEFAULT_SOURCE_FOLDER
    if not raw.exists() and holds_documents(project.root):
        return ["."]
    raw.mkdir(exist_ok=True)
    return [DEFAULT_SOURCE_FOLDER]


def _writer_lines(offer: Offer, distill: bool | None) -> str:
    model, accepted = offer.model, _ask(offer) if distill is None else distill
    choice = f'name = "{model.name}"' if model.name else f"command = {json.dumps(model.command)}"
    note = "# In distill mode a chat model writes the pages, and the sources are sent to it."
    lines = ['mode = "distill"', "[models.writer]", f"{choice}  # uses {offer.found}"]
    lines += ["[models.navigator]  # words the answers, and is sent the questions", choice]
    return "\n".join(["", note, *(line if accepted else f"# {line}" for line in lines), ""])


def _guess_flavor(root: Path) -> Flavor:
    if (root / ".obsidian").is_dir():
        return "obsidian"
    for folder in (root, *root.parents):
        git_config = folder / ".git" / "config"
        if git_config.is_file():
            return "github" if b"github.com" in git_config.read_bytes() else "markdown"
    return "markdown"
