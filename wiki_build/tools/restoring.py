"""`wiki backup` and `wiki restore`."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from wiki_build.errors import FullDiskError, UsageError, WikiError, lack_of_room
from wiki_build.files import move_over
from wiki_build.project import Project
from wiki_build.store.backups import journal_of, staged_copy, write_copy
from wiki_build.store.ledger import DamagedLedgerError, Ledger, open_ledger
from wiki_build.store.lock import keeper, mining_lock, writer_lock
from wiki_build.tools.forgetting import purge_backup

REPLACED = "replaced-"


class Backup(Struct):
    file: str
    generation: int
    built: str
    # After a restore, where the ledger is that was there before.
    replaced: str | None = None
    # Whether it was from before a `wiki forget`, and so was not taken whole.
    purged: bool = False


def back_up(project: Project, file: Path | None = None) -> Backup:
    file = file or project.backup_file
    with open_ledger(project.ledger_file) as ledger:
        if not _has_content(ledger):
            way = "restore" if project.backup_file.exists() else "build"
            raise UsageError(
                f"{project.ledger_file} is missing or empty, so there is nothing to back up. "
                f"Run `wiki {way}`."
            )
    with writer_lock(project.state), open_ledger(project.ledger_file) as ledger:
        _check_target(project, file)
        with _naming(file):
            write_copy(ledger, file)
        published = ledger.published()
    return Backup(str(file), published.number, published.time)


def restore(project: Project, file: Path | None = None) -> Backup:
    """Touches no page and no note. The next build takes in all that happened since the backup."""
    file, target = file or project.backup_file, project.ledger_file
    if not file.is_file():
        raise UsageError(
            f"There is no backup at {file}. Name one with `wiki restore FILE`, or move "
            f"{target} away if it is damaged, and build again."
        )
    if running := keeper(project.state):
        raise UsageError(f"`{running}` is running in {project.root}. Stop it first.")
    with mining_lock(project.state), writer_lock(project.state):
        # This refuses other formats, and takes back what a killed build left half written.
        with suppress(DamagedLedgerError), open_ledger(target):
            pass
        with _opened_backup(file) as backup, _naming(target):
            published, is_purged = backup.published(), purge_backup(project, backup)
            with staged_copy(backup, target) as staged:
                replaced = _set_aside(project)
                move_over(staged, target)
    return Backup(str(file), published.number, published.time, replaced, is_purged)


@contextmanager
def _opened_backup(file: Path) -> Iterator[Ledger]:
    try:
        # A copy, so that the file itself is never changed.
        with open_ledger(file, scratch=True) as backup:
            if not _has_content(backup):
                raise DamagedLedgerError(file, "it holds nothing of a wiki")
            yield backup
    except DamagedLedgerError as error:
        raise WikiError(
            f"{file} is damaged, or no ledger: {error.cause}. Nothing was changed. Name another "
            "backup with `wiki restore FILE`."
        ) from error


def _has_content(ledger: Ledger) -> bool:
    tables = (ledger.generations, ledger.replies, ledger.chats)
    return any(table.last() for table in tables)


def _check_target(project: Project, file: Path) -> None:
    """Only an earlier backup is written over."""
    if file == project.backup_file or not file.exists():
        return
    if file.is_file() and not file.samefile(project.ledger_file):
        with suppress(WikiError), _opened_backup(file):
            return
    raise UsageError(f"{file} exists, and is no backup of a ledger. Name another file.")


def _set_aside(project: Project) -> str | None:
    ledger, folder = project.ledger_file, project.backup_file.parent
    journal_of(ledger).unlink(missing_ok=True)
    if not ledger.exists():
        return None
    folder.mkdir(exist_ok=True)
    files = (folder / f"{REPLACED}{project.clock():%Y-%m-%d}-{n}.db" for n in itertools.count(1))
    aside = ledger.rename(next(file for file in files if not file.exists()))
    aside.touch()  # `wiki gc` goes by its age.
    return str(aside)


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        is_refused = getattr(error, "sqlite_errorname", "") == "SQLITE_CANTOPEN"
        if not (isinstance(error, OSError) or is_refused or lack_of_room(error)):
            raise
        raise (FullDiskError if lack_of_room(error) else WikiError)(
            f"{file} could not be written: {getattr(error, 'strerror', None) or error}. Nothing "
            "was changed. Check its folder's permissions and the free space on the disk."
        ) from error
