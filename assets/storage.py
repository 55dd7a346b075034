"""Dagster's SQLite files. They hold only history, so damaged ones are thrown away."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy.exc

from assets.internals import is_garbled_record
from wiki_build.errors import causes_of

RUNS, EVENTS, TICKS = "history/runs.db", "history/runs/index.db", "schedules/schedules.db"
DATABASES = (RUNS, EVENTS, TICKS)
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


def is_sound(home: Path, *, thorough: bool = False) -> bool:
    """A glance finds a file that is gone, cut short or overwritten, in a time that never grows."""
    question = "PRAGMA quick_check(1)" if thorough else "SELECT 'ok' FROM sqlite_master"
    for file in (home / name for name in DATABASES):
        if not file.is_file():
            return False
        try:
            with closing(sqlite3.connect(file, timeout=60)) as database:
                if database.execute(question).fetchone() != ("ok",):
                    return False
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if _is_damage(error):
                return False
    return True


def comes_from_damage(error: BaseException) -> bool:
    """Whether Dagster failed to read its storage. The ledger's errors have other types."""
    for cause in causes_of(error):
        if isinstance(cause, sqlalchemy.exc.DBAPIError) and _is_damage(cause.orig):
            return True
        if is_garbled_record(cause):
            return True
    return False


def discard(home: Path) -> None:
    """The folder itself stays: it may be a link, and running services have it as theirs."""
    for entry in home.glob("*"):
        if entry.is_dir():
            shutil.rmtree(entry, ignore_errors=True)
        else:
            entry.unlink(missing_ok=True)


def _is_damage(error: BaseException | None) -> bool:
    """And not a full disk or a lock. An error with no name is text that could not be decoded."""
    return getattr(error, "sqlite_errorname", _DAMAGE[0]).startswith(_DAMAGE)
