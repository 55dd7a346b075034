"""Copies of the ledger. One is kept beside it, and renewed as the ledger grows."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from wiki_build.errors import WikiError
from wiki_build.files import move_over
from wiki_build.project import Project
from wiki_build.store.ledger import Ledger, open_ledger
from wiki_build.store.records import Problem

# So all copies together take time in proportion to all that was stored, and few builds make one.
_GROWTH = 1.1


def write_copy(ledger: Ledger, file: Path) -> None:
    """The caller holds the writer's lock. A damaged ledger never replaces a sound copy."""
    with staged_copy(ledger, file) as staged:
        move_over(staged, file)


@contextmanager
def staged_copy(ledger: Ledger, file: Path) -> Iterator[Path]:
    """A copy beside `file`, ready to take its name, of a ledger that has been read in full."""
    ledger.examine()
    file.parent.mkdir(parents=True, exist_ok=True)
    staged = file.with_name(f".{file.name}.wiki-build.tmp")
    _remove(staged)
    try:
        ledger.copy_to(staged)
        yield staged
    finally:
        _remove(staged)


def renew_backup_if_due(project: Project, ledger: Ledger) -> list[Problem]:
    """Returns a warning if that failed, which undoes no build."""
    backup = project.backup_file
    try:
        if not backup.exists() or ledger.size() > _size_of(backup) * _GROWTH:
            write_copy(ledger, backup)
    except (OSError, sqlite3.Error, msgspec.DecodeError) as error:
        reason = f"could not be renewed: {error}. `wiki backup` tries again, and says what to do."
        return [Problem(project.relative(backup), reason)]
    return []


def start_backups_afresh(project: Project, ledger: Ledger) -> None:
    """For when the ledger has been purged of something."""
    with suppress(FileNotFoundError):
        shutil.rmtree(project.backup_file.parent)
    renew_backup_if_due(project, ledger)


def journal_of(file: Path) -> Path:
    """SQLite would play it back into any file that has the name."""
    return file.with_name(f"{file.name}-journal")


def _size_of(backup: Path) -> int:
    """One that cannot be read is worth nothing."""
    with suppress(WikiError), open_ledger(backup) as ledger:
        return ledger.size()
    return 0


def _remove(file: Path) -> None:
    file.unlink(missing_ok=True)
    journal_of(file).unlink(missing_ok=True)
