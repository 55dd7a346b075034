"""The project's Dagster instance, in `.wiki/dagster`."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dagster as dg
import yaml

from assets.workers.database import DAGSTER_STORAGE, check_cluster
from wiki_build.build.assets import mark_all_unrecorded
from wiki_build.errors import UsageError
from wiki_build.ledger.store import Ledger
from wiki_build.project import Project

_CONFIG = "dagster.yaml"
DEFAULTS: dict[str, Any] = {
    "telemetry": {"enabled": False},
    "nux": {"enabled": False},  # The newsletter dialog.
    # Runs start at once and need no daemon; the writer's lock puts them in line.
    "run_coordinator": {
        "module": "dagster._core.run_coordinator",
        "class": "DefaultRunCoordinator",
    },
    # A sensor ticks every few seconds.
    "retention": {"sensor": {"purge_after_days": {"skipped": 1, "failure": 7, "success": 30}}},
    # Capturing output would swallow the progress bar, and start two processes a step.
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    },
}


@contextmanager
def open_instance(project: Project, ledger: Ledger) -> Iterator[dg.DagsterInstance]:
    """The project's own `dagster.yaml`, if it has one, is laid over the defaults."""
    home = project.dagster_home
    config = DEFAULTS | _own_config(project)
    if is_shared := project.settings.workers.executor == "celery":
        check_cluster()
        config.setdefault("storage", DAGSTER_STORAGE)
    if "storage" not in config:
        config.setdefault("event_log_storage", _event_log(home))
    if not _has_storage(home / _CONFIG, config.get("storage")):
        mark_all_unrecorded(ledger)
    home.mkdir(parents=True, exist_ok=True)
    # In one step, since Dagster's own processes may be reading it.
    staged = home / f"{_CONFIG}.{uuid.uuid4().hex}"
    staged.write_text(yaml.safe_dump(config), encoding="utf-8")
    staged.replace(home / _CONFIG)
    try:
        instance = dg.DagsterInstance.from_config(str(home))
    except dg.DagsterInvalidConfigError as error:
        raise UsageError(f"{_CONFIG}: {error}\nCorrect it, or delete the file.") from error
    try:
        with instance:
            yield instance
    except Exception:
        if is_shared:
            check_cluster()  # If the database has gone, that is the cause.
        raise


def _event_log(home: Path) -> dict[str, Any]:
    folder = {"base_dir": str(home / "history" / "runs")}
    return {"module": "assets.event_log", "class": "EventLog", "config": folder}


def _has_storage(file: Path, storage: object) -> bool:
    """Whether the last run was recorded there too. Another storage knows no asset yet."""
    try:
        before = yaml.safe_load(file.read_bytes())
    except (FileNotFoundError, yaml.YAMLError):
        return False
    return isinstance(before, dict) and before.get("storage") == storage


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
