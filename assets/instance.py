"""The project's Dagster instance, in `.wiki/dagster`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dagster as dg
import filelock
import yaml

from assets import postgres, storage
from wiki_build.build.assets import mark_all_unrecorded
from wiki_build.errors import UsageError, WikiError
from wiki_build.ledger.store import Ledger
from wiki_build.project import Project
from wiki_build.settings.workers import DATABASE_VARIABLE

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
        postgres.check_database()
        config.setdefault("storage", postgres.STORAGE)
    is_ours = _has_default_storage(config)
    try:
        # Or else one process would take for damage what another is still creating.
        with filelock.FileLock(project.state / "dagster.lock"):
            instance = _create(project, ledger, config, thorough=thorough)
        with instance:
            yield instance
    except Exception as error:
        if is_shared:
            postgres.check_database()  # If the database has gone, that is the cause.
        if is_ours and storage.comes_from_damage(error):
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
        or _has_storage(project.dagster_home / _CONFIG, postgres.STORAGE)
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
        unfinished.exists() or not storage.is_sound(home, thorough=thorough)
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
    storage.discard(project.dagster_home)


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
