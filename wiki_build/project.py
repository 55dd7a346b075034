"""A project folder: where things are, and its settings."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from wiki_build.errors import UsageError
from wiki_build.settings import Settings, load_settings

SETTINGS_FILE = "wiki.toml"
LEDGER_FILE = ".wiki/ledger.db"
WIKI_FOLDER = "wiki"
DEFAULT_SOURCE_FOLDER = "raw"
NOTES_FOLDER = "notes"
EDITS_FOLDER = "notes/edits"
CHATS_FOLDER = "notes/chats"
DECISIONS_FOLDER = "notes/decisions"
ANSWERS_FOLDER = "notes/answers"
EXPERIENCE_FOLDER = "notes/experience"
# The JSON Lines files in these are no sources. A build reads those of the first two.
FEEDBACK_FOLDER, WRITE_BACK_FOLDER = "notes/feedback", "notes/write-back"
GAPS_FOLDER, USES_FOLDER = "notes/gaps", "notes/uses"
RECORD_FOLDERS = (FEEDBACK_FOLDER, WRITE_BACK_FOLDER, GAPS_FOLDER, USES_FOLDER)
RECORD_SUFFIX = ".jsonl"
# Records of what people asked without choosing to share it. Earlier releases kept these in notes/.
PRIVATE_GAPS_FOLDER, FOLLOW_UPS_FOLDER = ".wiki/questions/gaps", ".wiki/questions/follow-ups"
ADDED_FOLDER = "notes/added"
# The key in a source's front matter under which a build may note its ingest date.
STAMP_KEY = "wiki_ingested"
# What the product saves. Anything else in notes/ is the user's own.
SAVED_SOURCE_FOLDERS = (
    ADDED_FOLDER,
    ANSWERS_FOLDER,
    CHATS_FOLDER,
    DECISIONS_FOLDER,
    EXPERIENCE_FOLDER,
)
# For edited files that could not be taken in.
SET_ASIDE_FOLDER = f"{EDITS_FOLDER}/set-aside"


def is_record_file(path: str) -> bool:
    return path.endswith(RECORD_SUFFIX) and path.rpartition("/")[0] in RECORD_FOLDERS


def enclosing_project(folder: Path) -> Path:
    """The project that `folder` lies in, so that a build there starts no second one inside it."""
    folder = folder.resolve()
    if (folder / DEFAULT_SOURCE_FOLDER).is_dir():
        return folder
    marks = (SETTINGS_FILE, LEDGER_FILE)
    return next(
        (f for f in (folder, *folder.parents) if any((f / m).is_file() for m in marks)), folder
    )


class _InProject:
    """An attribute of a project: this path, below its root."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __get__(self, project: "Project | None", _: type) -> Path:
        if project is None:  # Asked of the class, as `help` does.
            raise AttributeError(self._path)
        return project.root / self._path


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings
    clock: Callable[[], datetime] = datetime.now

    wiki = _InProject(WIKI_FOLDER)
    state = _InProject(".wiki")
    ledger_file = _InProject(LEDGER_FILE)
    backup_file = _InProject(".wiki/backups/ledger.db")
    edited_copies = _InProject(".wiki/edited")
    withheld_answers = _InProject(".wiki/withheld-answers")
    # Those of the pages that builds have written since the last commit.
    unfinished_seals = _InProject(".wiki/unfinished-seals")
    health_report = _InProject(".wiki/health.html")
    bundles_file = _InProject(".wiki/bundles.json")
    origins_file = _InProject(".wiki/origins.json")
    dagster_home = _InProject(".wiki/dagster")
    search_folder = _InProject(".wiki/cache/search")
    conversions = _InProject(".wiki/cache/conversions")
    staging_folder = _InProject(".wiki/cache/staged")
    hashes_file = _InProject(".wiki/cache/hashes")
    conversation_file = _InProject(".wiki/cache/conversation.json")
    last_answer_file = _InProject(".wiki/cache/answer.json")

    @classmethod
    def open(cls, root: Path | str, clock: Callable[[], datetime] = datetime.now) -> "Project":
        root = Path(root).resolve()
        if not root.is_dir():
            raise UsageError(f"{root} is not a folder. Create it with `wiki -C {root} init`.")
        return cls(root, load_settings(root / SETTINGS_FILE), clock)

    def relative(self, path: Path | str) -> str:
        """A path as the ledger writes it: from the project, with forward slashes."""
        path = Path(path)
        # "~draft" may be a name, and no user's home.
        with suppress(RuntimeError, ValueError):
            path = path.expanduser()
        try:
            return Path(os.path.relpath(self.root / path, self.root)).as_posix()
        except ValueError:  # On Windows, no relative path leads to another drive.
            return path.as_posix()
