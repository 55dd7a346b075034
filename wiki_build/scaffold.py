"""Starting a project, and trying whether it is set up right."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from wiki_build.embeddings.location import locate_model
from wiki_build.errors import UsageError, WikiError
from wiki_build.judging.entailment import entailed
from wiki_build.ledger.records import Generation
from wiki_build.ledger.store import open_ledger
from wiki_build.models.discovery import Offer
from wiki_build.models.doctor import Check, check_models
from wiki_build.project import DEFAULT_SOURCE_FOLDER, SETTINGS_FILE, Project
from wiki_build.settings import Flavor
from wiki_build.sources.scan import holds_documents, scan_sources, source_folders
from wiki_build.unattended import webhook

TEMPLATE = """\
# Every setting is optional.
sources = {sources}
flavor = "{flavor}"  # how links are written: "markdown", "github" or "obsidian"
# language = "auto"  # of the headings that the build adds: "auto", "en" or "zh"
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
    root.mkdir(parents=True, exist_ok=True)
    project = Project.open(root)
    sources = [project.relative(folder) for folder in folders]
    for folder in sources:
        if not (project.root / folder).is_dir():
            raise UsageError(f"{folder} is not a folder. Name one that holds your documents.")
    if not sources:
        raw = project.root / DEFAULT_SOURCE_FOLDER
        if not raw.exists() and holds_documents(project.root):
            sources = ["."]
        else:
            raw.mkdir(exist_ok=True)
            sources = [DEFAULT_SOURCE_FOLDER]
    text = TEMPLATE.format(
        sources=json.dumps(sources, ensure_ascii=False),
        flavor=flavor or _guess_flavor(project.root),
        writer=_writer_lines(offer, accepts(offer)) if offer else _NO_OFFER,
    )
    (project.root / SETTINGS_FILE).write_text(text, encoding="utf-8")
    return Project.open(root)


def examine_project(root: Path, *, notify: bool = False) -> list[Check]:
    try:
        project = Project.open(root)
    except WikiError as error:
        return [Check("settings", False, str(error))]
    origin = SETTINGS_FILE if (project.root / SETTINGS_FILE).exists() else "the defaults"
    settings = Check("settings", True, f"{project.settings.mode.title()} mode, from {origin}.")
    return [
        settings,
        _check_sources(project),
        *check_models(project.settings),
        *_check_entailment(project),
        *_check_webhook(project, notify),
    ]


def _check_sources(project: Project) -> Check:
    try:
        scan = scan_sources(project, source_folders(project, _published(project)))
    except WikiError as error:
        return Check("sources", False, str(error))
    if scan.unreachable:
        first = scan.unreachable[0]
        return Check("sources", False, f"{first.path} {first.reason}")
    count, folders = len(scan.documents), ", ".join(f"{folder}/" for folder in scan.folders)
    if not count:
        return Check("sources", True, f"None yet. Put your documents in {folders}")
    return Check("sources", True, f"{count:,} document{'s' * (count > 1)} in {folders}")


def _check_entailment(project: Project) -> list[Check]:
    if not (model := project.settings.models.entailment):
        return []
    trial = [("The door is red.", "The door is red."), ("The door is red.", "The door is blue.")]
    try:
        is_right = entailed(locate_model(model, project.root), trial) == [True, False]
    except WikiError as error:
        return [Check("local judge", False, str(error))]
    detail = "told a true claim from a false one." if is_right else "failed a trial. Try another."
    return [Check("local judge", is_right, f"{model} {detail}")]


def _published(project: Project) -> Generation:
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        return ledger.published()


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


def _check_webhook(project: Project, notify: bool) -> list[Check]:
    settings = project.settings.notify
    try:
        webhook.check(settings)
        if not webhook.is_configured(settings):
            return [Check("webhook", False, "None is set; docs/unattended.md says how.")] * notify
        if notify:
            webhook.send(settings, f"Wiki {project.root.name}\nThis is a trial message.", {})
    except WikiError as error:
        return [Check("webhook", False, str(error))]
    return [Check("webhook", True, "Sent." if notify else "Set; --notify sends a trial message.")]
