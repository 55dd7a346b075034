"""The versions of sources that were written over. Each may have been a person's only copy.

They lie in `.wiki/`, which git, builds and readers do not reach, in a folder for each source's id.
"""

import hashlib
import shutil
from collections.abc import Collection
from functools import cached_property
from io import BufferedIOBase
from pathlib import Path

from wiki_build.errors import WikiError
from wiki_build.files import make_state_folder, replacing
from wiki_build.hashing import new_id
from wiki_build.pipeline.notes.records import numbered
from wiki_build.project import Project
from wiki_build.store.ledger import Ledger, open_ledger

_FOLDER = ".wiki/old-versions"
_MARK_LENGTH = 12


class SourceWriter:
    """It enters in `old_versions`, by a source's path, where it has kept that one's old version."""

    def __init__(self, project: Project, old_versions: dict[str, str]) -> None:
        self._project, self._old_versions = project, old_versions

    def write(self, file: Path, new: BufferedIOBase) -> None:
        """Raises `OSError`, and leaves the file alone, if its old version cannot be kept."""
        if file.is_file():
            self._keep(file, hashlib.file_digest(new, "sha256").hexdigest())
            new.seek(0)
        # In one step, since a watcher may be building.
        with replacing(file) as stream:
            shutil.copyfileobj(new, stream)

    def _keep(self, file: Path, successor: str) -> None:
        project, path = self._project, self._project.relative(file)
        live, taken = self._ids
        # A file that no build has seen goes under the id that it will get.
        folder = project.root / _FOLDER / (live.get(path) or new_id("s", path, taken))
        names = numbered(f"{project.clock():%Y-%m-%d-%H%M%S}-{successor[:_MARK_LENGTH]}")
        copy = next(folder / name for name in names if not (folder / name).exists()) / file.name
        make_state_folder(project.state)
        with file.open("rb") as old, replacing(copy) as stream:
            shutil.copyfileobj(old, stream)
        shutil.copymode(file, copy)
        self._old_versions.setdefault(path, project.relative(copy))

    @cached_property
    def _ids(self) -> tuple[dict[str, str], set[str]]:
        """Those of the present sources, by path; and all that are taken."""
        with open_ledger(self._project.ledger_file) as ledger:
            sources = ledger.sources.all()
        return {each.path: each.id for each in sources.values() if not each.removed}, set(sources)


def forget_old_versions(
    project: Project, ledger: Ledger, path: str, sources: Collection[str], digest: str
) -> None:
    """`sources` are the ids that `path` has had, and `digest` is the hash of its file, if any."""
    taken = set(ledger.sources.keys())
    own = {*sources, new_id("s", path, taken)}
    for folder in (project.root / _FOLDER).glob("*/"):
        # One that was moved before a build saw it is known only by what took its place.
        is_moved = folder.name not in taken and any(folder.glob(f"*-{digest[:_MARK_LENGTH]}*"))
        if folder.name in own or (digest and is_moved):
            try:
                shutil.rmtree(folder)
            except OSError as error:
                raise WikiError(
                    f"{project.relative(folder)} has old versions of {path}, and cannot be "
                    f"removed: {error.strerror}. Delete it, and run `wiki forget` again."
                ) from error
