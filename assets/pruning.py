"""`wiki gc`'s part in Dagster: old runs, with their events and files."""

import sqlite3
from contextlib import closing
from pathlib import Path

import dagster as dg

from assets import storage
from assets.instance import DiscardedStorageError, has_default_storage, open_instance
from wiki_build.ledger.store import Ledger
from wiki_build.project import Project

# Dagster leaves these behind when it deletes a run, or has no way to delete them. Of the events
# that belong to no run, each check's latest stays.
_LEFTOVERS = {
    storage.EVENTS: """
        DELETE FROM asset_check_executions WHERE run_id NOT IN (SELECT run_id FROM runs.runs)
            AND id NOT IN (SELECT max(id) FROM asset_check_executions GROUP BY check_name);
        DELETE FROM event_logs WHERE run_id = '' AND dagster_event_type = 'ASSET_CHECK_EVALUATION'
            AND id NOT IN (
                SELECT ifnull(evaluation_event_storage_id, 0) FROM asset_check_executions
            );
        DELETE FROM asset_event_tags WHERE event_id NOT IN (SELECT id FROM event_logs);
        DELETE FROM asset_keys WHERE wipe_timestamp IS NOT NULL AND last_materialization IS NULL
            AND asset_key NOT IN (SELECT asset_key FROM event_logs WHERE asset_key IS NOT NULL);
    """,
    storage.RUNS: """
        DELETE FROM snapshots WHERE snapshot_id NOT IN (
            SELECT snapshot_id FROM runs WHERE snapshot_id IS NOT NULL
            UNION SELECT json_extract(run_body, '$.execution_plan_snapshot_id') FROM runs
        ) AND snapshot_type = 'EXECUTION_PLAN';
    """,
    storage.TICKS: "DELETE FROM job_ticks WHERE timestamp < datetime('now', '-30 days');",
    # Second copies of the events that belong to no run.
    "history/runs/.db": "DELETE FROM event_logs;",
}


def prune_runs(project: Project, ledger: Ledger, dry_run: bool, *, keep: int) -> int:
    """A storage that the user has configured may be shared, and is theirs to prune."""
    home = project.dagster_home
    if not (home.exists() and has_default_storage(project)):
        return 0
    if dry_run and not storage.is_sound(home, thorough=True):
        return 0
    try:
        with open_instance(project, ledger, thorough=not dry_run) as instance:
            old = _old_runs(instance, keep)
            if dry_run:
                return len(old)
            for run in old:
                instance.delete_run(run)
            # In this order, since a run that starts now is listed before it has a file.
            files = list((home / storage.EVENTS).parent.glob("*-*.db*"))
            runs = set(instance.get_run_ids())
    except DiscardedStorageError:
        return 0
    for file in files:
        if file.name.partition(".")[0] not in runs:
            file.unlink(missing_ok=True)
    _compact(home)
    return len(old)


def _old_runs(instance: dg.DagsterInstance, keep: int) -> list[str]:
    """The run that recorded an item's current version stays, for the UI links to it."""
    latest = (record.asset_entry.last_materialization for record in instance.get_asset_records())
    in_use = {event.run_id for event in latest if event}
    runs = instance.get_runs()[keep:]
    return [run.run_id for run in runs if run.is_finished and run.run_id not in in_use]


def _compact(home: Path) -> None:
    for name, script in _LEFTOVERS.items():
        if not (home / name).exists():
            continue
        with closing(sqlite3.connect(home / name, timeout=60)) as database:
            if name == storage.EVENTS:
                database.execute("ATTACH ? AS runs", (str(home / storage.RUNS),))
            database.executescript(f"{script} VACUUM;")
