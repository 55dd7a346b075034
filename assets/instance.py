"""The project's Dagster instance. Its files hold only history, so damaged ones are thrown away."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import dagster as dg
import filelock
import sqlalchemy as sql
import sqlalchemy.exc
import yaml

from assets.internals import is_garbled_record
from wiki_build import extras
from wiki_build.errors import UsageError, WikiError, causes_of
from wiki_build.pipeline.assets import mark_all_unrecorded
from wiki_build.project import Project
from wiki_build.settings import DATABASE_VARIABLE
from wiki_build.store.ledger import Ledger

# By the variable's name, so that the password is in no file or event.
STORAGE = {"postgres": {"postgres_url": {"env": DATABASE_VARIABLE}}}
_CONFIG = "dagster.yaml"
_STORAGE_KEYS = ("storage", "run_storage", "event_log_storage", "schedule_storage")
DEFAULTS: dict[str, Any] = {
    "telemetry": {"enabled": False},
    "nux": {"enabled": False},  # The newsletter dialog.
    # Runs start at once and need no daemon; the writer's lock puts them in line.
    "run_coordinator": {
        "module": "dagster._core.run_coordinator",
        "class": "DefaultRunCoordinator",
    },
    # A sensor ticks every few seconds.
    "retention": {
        "sensor": {"purge_after_days": {"skipped": 1, "failure": 7, "success": 30}},
        "schedule": {"purge_after_days": 30},
    },
    # Capturing output would swallow the progress bar, and start two processes a step.
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    },
}
RUNS, EVENTS, TICKS = "history/runs.db", "history/runs/index.db", "schedules/schedules.db"
DATABASES = (RUNS, EVENTS, TICKS)
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


# For Dagster's history in PostgreSQL, which a project with Celery workers may have.
def check_database() -> None:
    """Dagster would retry for a while, and then say less."""
    if not extras.is_installed("cluster"):
        raise UsageError(f"Dagster's history in PostgreSQL {extras.needs('cluster')}")
    try:
        url = sql.make_url(os.environ.get(DATABASE_VARIABLE, ""))
    except (sql.exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() != "postgresql":
        raise UsageError(
            f"Dagster's history is kept in PostgreSQL, and {DATABASE_VARIABLE} does not name it. "
            "Set it to an address such as postgresql://wiki:PASSWORD@HOST:5432/wiki. To keep a "
            "new history in the project instead, unset it and delete .wiki/dagster."
        )
    # Dagster's library has psycopg2, which is not the default driver.
    url = url.set(drivername="postgresql+psycopg2")
    os.environ[DATABASE_VARIABLE] = url.render_as_string(hide_password=False)
    os.environ.setdefault("PGCONNECT_TIMEOUT", "10")
    try:
        sql.create_engine(url, poolclass=sql.NullPool).connect().close()
    except sql.exc.DBAPIError as error:
        cause = str(error.orig).strip().partition("\n")[0].rstrip(".")
        raise WikiError(
            f"PostgreSQL at {url.host}:{url.port or 5432} cannot be used: {cause}. "
            f"Start it, or correct {DATABASE_VARIABLE}."
        ) from None


class DiscardedStorageError(WikiError):
    """Dagster's storage turned out to be damaged. A second try begins with a new one."""


@contextmanager
def open_instance(
    project: Project, ledger: Ledger, *, thorough: bool = False
) -> Iterator[dg.DagsterInstance]:
    """The project's own `dagster.yaml`, if it has one, is laid over the defaults.

    With `thorough`, the storage is read in full beforehand, for a caller that cannot try again.
    """
    config = DEFAULTS | _own_config(project)
    if is_shared := _is_in_postgres(project):
        check_database()
        config.setdefault("storage", STORAGE)
    is_ours = _has_default_storage(config)
    try:
        # Or else one process would take for damage what another is still creating.
        with filelock.FileLock(project.state / "dagster.lock"):
            instance = _create(project, ledger, config, thorough=thorough)
        with instance:
            yield instance
    except Exception as error:
        if is_shared:
            check_database()  # If the database has gone, that is the cause.
        if is_ours and _comes_from_damage(error):
            _discard(project, ledger)
            raise DiscardedStorageError(
                f"{project.dagster_home} was damaged, and has been cleared. Try again."
            ) from error
        raise


def has_default_storage(project: Project) -> bool:
    return not _is_in_postgres(project) and _has_default_storage(_own_config(project))


def _is_in_postgres(project: Project) -> bool:
    """Also if it was, so that a shell without the variable neither splits it nor fails to purge."""
    return project.settings.workers.executor == "celery" and (
        bool(os.environ.get(DATABASE_VARIABLE))
        or _has_storage(project.dagster_home / _CONFIG, STORAGE)
    )


def _has_default_storage(config: dict[str, Any]) -> bool:
    return config.keys().isdisjoint(_STORAGE_KEYS)


def _create(
    project: Project, ledger: Ledger, config: dict[str, Any], *, thorough: bool
) -> dg.DagsterInstance:
    home = project.dagster_home
    # Dagster would take a half-made database for one of an old release.
    unfinished = project.state / "dagster.unfinished"
    if _has_default_storage(config) and (
        unfinished.exists() or not is_sound(home, thorough=thorough)
    ):
        unfinished.touch()
        _discard(project, ledger)
    elif not _has_storage(home / _CONFIG, config.get("storage")):
        mark_all_unrecorded(ledger)
    if "storage" not in config:
        config = _sqlite_storages(home) | config
    home.mkdir(parents=True, exist_ok=True)
    # In one step, since Dagster's own processes may be reading it.
    staged = home / f"{_CONFIG}.tmp"
    staged.write_text(yaml.safe_dump(config), encoding="utf-8")
    staged.replace(home / _CONFIG)
    try:
        instance = dg.DagsterInstance.from_config(str(home))
    except dg.DagsterInvalidConfigError as error:
        raise UsageError(f"{_CONFIG}: {error}\nCorrect it, or delete the file.") from error
    unfinished.unlink(missing_ok=True)
    return instance


def _sqlite_storages(home: Path) -> dict[str, Any]:
    def stored_by(name: str, folder: str) -> dict[str, Any]:
        config = {"base_dir": str(home / folder)}
        return {"module": "assets.internals", "class": name, "config": config}

    return {
        "run_storage": stored_by("RunStorage", "history"),
        "event_log_storage": stored_by("EventLog", "history/runs"),
        "schedule_storage": stored_by("ScheduleStorage", "schedules"),
    }


def _discard(project: Project, ledger: Ledger) -> None:
    # First, so that no kill in between leaves an item that is thought to be recorded.
    mark_all_unrecorded(ledger)
    # The folder itself stays: it may be a link, and running services have it as theirs.
    for entry in project.dagster_home.glob("*"):
        if entry.is_dir():
            shutil.rmtree(entry, ignore_errors=True)
        else:
            entry.unlink(missing_ok=True)


def _has_storage(file: Path, wanted: object) -> bool:
    """Whether the last run was recorded there too. Another storage knows no asset yet."""
    try:
        before = yaml.safe_load(file.read_bytes())
    except (FileNotFoundError, yaml.YAMLError):
        return False
    return isinstance(before, dict) and before.get("storage") == wanted


def _own_config(project: Project) -> dict[str, Any]:
    try:
        config = yaml.safe_load((project.root / _CONFIG).read_bytes()) or {}
    except FileNotFoundError:
        return {}
    except (OSError, yaml.YAMLError) as error:
        raise UsageError(f"{_CONFIG} cannot be read: {error}\nCorrect it, or delete it.") from error
    if not isinstance(config, dict):
        raise UsageError(f"{_CONFIG} must hold Dagster's settings as a mapping. Correct it.")
    return config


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


def _comes_from_damage(error: BaseException) -> bool:
    """Whether Dagster failed to read its storage. The ledger's errors have other types."""
    for cause in causes_of(error):
        if isinstance(cause, sqlalchemy.exc.DBAPIError) and _is_damage(cause.orig):
            return True
        if is_garbled_record(cause):
            return True
    return False


def _is_damage(error: BaseException | None) -> bool:
    """And not a full disk or a lock. An error with no name is text that could not be decoded."""
    return getattr(error, "sqlite_errorname", _DAMAGE[0]).startswith(_DAMAGE)
