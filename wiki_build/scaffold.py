"""Starting a project."""

import json
from collections.abc import Sequence
from pathlib import Path

from wiki_build.errors import UsageError
from wiki_build.project import DEFAULT_SOURCE_FOLDER, SETTINGS_FILE, Project
from wiki_build.settings import Flavor
from wiki_build.sources.scan import holds_documents

TEMPLATE = """\
# Every setting is optional.
sources = {sources}
flavor = "{flavor}"  # how links are written: "markdown", "github" or "obsidian"
# language = "auto"  # of the headings that the build adds: "auto", "en" or "zh"

# [embedding]
# model = "auto"  # or any sentence-transformers model, by name or folder

# [links]
# limit = 8
# min_confidence = 0.5
"""


def init_project(root: Path, folders: Sequence[str] = (), flavor: Flavor | None = None) -> Project:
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
    )
    (project.root / SETTINGS_FILE).write_text(text, encoding="utf-8")
    return Project.open(root)


def _guess_flavor(root: Path) -> Flavor:
    if (root / ".obsidian").is_dir():
        return "obsidian"
    for folder in (root, *root.parents):
        git_config = folder / ".git" / "config"
        if git_config.is_file():
            return "github" if b"github.com" in git_config.read_bytes() else "markdown"
    return "markdown"
