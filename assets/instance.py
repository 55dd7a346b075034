"""The project's Dagster instance, in `.wiki/dagster`."""

from typing import Any

import dagster as dg
import yaml

from wiki_build.build.assets import mark_all_unrecorded
from wiki_build.errors import UsageError
from wiki_build.ledger.store import Ledger
from wiki_build.project import Project

_CONFIG = "dagster.yaml"
_DEFAULTS: dict[str, Any] = {
    "telemetry": {"enabled": False},
    "nux": {"enabled": False},  # The newsletter dialog.
    # Runs start at once and need no daemon; the writer's lock puts them in line.
    "run_coordinator": {
        "module": "dagster._core.run_coordinator",
        "class": "DefaultRunCoordinator",
    },
    # Capturing output would swallow the progress bar, and start two processes a step.
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    },
}


def open_instance(project: Project, ledger: Ledger) -> dg.DagsterInstance:
    """The project's own `dagster.yaml`, if it has one, is laid over the defaults."""
    home = project.dagster_home
    if not (home / _CONFIG).exists():
        mark_all_unrecorded(ledger)
    home.mkdir(parents=True, exist_ok=True)
    (home / _CONFIG).write_text(yaml.safe_dump(_DEFAULTS | _own_config(project)), encoding="utf-8")
    try:
        return dg.DagsterInstance.from_config(str(home))
    except dg.DagsterInvalidConfigError as error:
        raise UsageError(f"{_CONFIG}: {error}\nCorrect it, or delete the file.") from error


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
