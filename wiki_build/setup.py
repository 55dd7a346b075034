"""Starting a project: its first `wiki.toml`."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from wiki_build.errors import UsageError
from wiki_build.ingest.scan import holds_documents
from wiki_build.models.discovery import Offer
from wiki_build.project import DEFAULT_SOURCE_FOLDER, SETTINGS_FILE, Project
from wiki_build.settings import Flavor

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


def init_project(
    root: Path,
    folders: Sequence[str] = (),
    flavor: Flavor | None = None,
    offer: Offer | None = None,
    accepts: Callable[[Offer], bool] = lambda _: False,
) -> Project:
    """`accepts` is asked last, so that nobody answers a question for nothing."""
    if (root / SETTINGS_FILE).exists():
        raise UsageError(f"{root / SETTINGS_FILE} already exists. Edit it, or run `wiki build`.")
    try:
        root.mkdir(parents=True, exist_ok=True)
        project = Project.open(root)
        text = _TEMPLATE.format(
            sources=json.dumps(_source_folders(project, folders), ensure_ascii=False),
            flavor=flavor or _guess_flavor(project.root),
            writer=_writer_lines(offer, accepts(offer)) if offer else _NO_OFFER,
        )
        (root / SETTINGS_FILE).write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(
            f"No project can be started in {root}, because of {error.filename or SETTINGS_FILE}: "
            f"{error.strerror}. Put that right, or give `-C` another folder."
        ) from error
    return Project.open(root)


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


def _writer_lines(offer: Offer, accepted: bool) -> str:
    model = offer.model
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
