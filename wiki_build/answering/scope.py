"""What one caller may do with a wiki."""

import os
import posixpath
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches

from wiki_build.errors import ForbiddenError, UsageError
from wiki_build.ingest.paths import is_filed_answer
from wiki_build.ingest.scan import source_folders
from wiki_build.project import (
    ANSWERS_FOLDER,
    CHATS_FOLDER,
    DECISIONS_FOLDER,
    EXPERIENCE_FOLDER,
    NOTES_FOLDER,
    RECORD_FOLDERS,
    WIKI_FOLDER,
    Project,
)
from wiki_build.store.ledger import open_ledger
from wiki_build.text.language import fold

# A scope may name these before anything is saved in them.
_MADE_ON_DEMAND = (
    NOTES_FOLDER, CHATS_FOLDER, DECISIONS_FOLDER, ANSWERS_FOLDER, EXPERIENCE_FOLDER, *RECORD_FOLDERS
)  # fmt: skip


@dataclass(frozen=True)
class Scope:
    # From the project, and spelt as on the disk. None stands for all.
    folders: tuple[str, ...] | None = None
    is_read_only: bool = False

    def __post_init__(self) -> None:
        if self.folders is not None:
            folders = [self.folders] if isinstance(self.folders, str) else self.folders
            object.__setattr__(self, "folders", tuple(dict.fromkeys(folders)))

    def allows(self, path: str) -> bool:
        """Whether a source, a note or a folder of them may be read."""
        return self.folders is None or any(_lies_in(path, folder) for folder in self.folders)

    def allows_page(self, sources: Collection[str]) -> bool:
        """A filed answer says only what it cites, so the other sources of its page decide."""
        if self.folders is None:
            return True
        deciding = [path for path in sources if not is_filed_answer(path)] or sources
        return bool(deciding) and all(map(self.allows, deciding))

    def require(self, folder: str) -> None:
        if not self.allows(folder):
            raise ForbiddenError(f"This token does not reach {folder}/. Use one that does.")

    def require_writing(self) -> None:
        if self.is_read_only:
            raise ForbiddenError("This token can only read. Use one that can also write.")

    def __and__(self, other: "Scope") -> "Scope":
        """What both allow."""
        is_read_only = self.is_read_only or other.is_read_only
        if self.folders is None and other.folders is None:
            return Scope(None, is_read_only)
        named = (*(self.folders or ()), *(other.folders or ()))
        return Scope(tuple(f for f in named if self.allows(f) and other.allows(f)), is_read_only)

    def found_in(self, project: Project) -> "Scope":
        """With each folder as the build spells it. One that the project lacks is an error."""
        if not self.folders:
            return self
        with open_ledger(project.ledger_file) as ledger:
            tops = (*source_folders(project, ledger.published()), NOTES_FOLDER, WIKI_FOLDER)
        return replace(self, folders=tuple(_folder(project, name, tops) for name in self.folders))


def _lies_in(path: str, folder: str) -> bool:
    """By whole names, in their own case: raw/hr holds neither raw/hr-public nor raw/HR."""
    path = posixpath.normpath(path)
    if folder != "." and not f"{path}/".startswith(f"{folder}/"):
        return False
    rest = path if folder == "." else path[len(folder) + 1 :]
    return not rest.startswith("/") and ".." not in rest.split("/")


def _folder(project: Project, name: str, tops: Collection[str]) -> str:
    if not name.strip():
        raise UsageError("A folder's name is empty. Give its path, such as raw/public.")
    if (path := project.relative(name)) in _MADE_ON_DEMAND:
        return path
    found = "."
    for part in path.split("/"):
        names = [part] if part in (".", "..") else _folders_in(project, found)
        # A Mac may store an accent apart from its letter. Case is not guessed at.
        alike = [n for n in names if n == part] or [n for n in names if _nfc(n) == _nfc(part)]
        if len(alike) != 1:
            known = [posixpath.normpath(f"{found}/{each}") for each in names]
            raise _unknown(name, posixpath.normpath(f"{found}/{part}"), [*known, *_MADE_ON_DEMAND])
        found = posixpath.normpath(f"{found}/{alike[0]}")
    if not any(_lies_in(found, top) or _lies_in(top, found) for top in tops):
        choices = ", ".join(f"{top}/" for top in tops)
        raise UsageError(f"{name} holds no sources of this wiki. Name a folder within {choices}.")
    return found


def _folders_in(project: Project, folder: str) -> list[str]:
    with suppress(OSError):
        return [entry.name for entry in os.scandir(project.root / folder) if entry.is_dir()]
    return []


def _unknown(name: str, missing: str, known: Iterable[str]) -> UsageError:
    here = posixpath.dirname(missing)
    beside = {fold(posixpath.basename(k)): k for k in known if posixpath.dirname(k) == here}
    close = get_close_matches(fold(posixpath.basename(missing)), beside, n=1)
    fix = f"Did you mean {beside[close[0]]}?" if close else "Give its path, such as raw/public."
    return UsageError(f"There is no folder {name} in this project. {fix}")


def _nfc(name: str) -> str:
    return unicodedata.normalize("NFC", name)
