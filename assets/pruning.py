"""`wiki gc`'s part in Dagster: old runs, with their events and files."""

import dagster as dg

from assets import storage
from assets.checks import wiki_checks
from assets.instance import DiscardedStorageError, has_default_storage, open_instance
from assets.internals import NO_RUN, compact
from assets.keys import WIKI
from wiki_build.ledger.store import Ledger
from wiki_build.project import Project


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
            if old:
                _delete(instance, ledger, old)
            # In this order, since a run that starts now is listed before it has a file.
            files = list((home / storage.EVENTS).parent.glob("*-*.db*"))
            runs = set(instance.get_run_ids())
    except DiscardedStorageError:
        return 0
    for file in files:
        if file.name.partition(".")[0] not in runs:
            file.unlink(missing_ok=True)
    return len(old)


def _old_runs(instance: dg.DagsterInstance, keep: int) -> list[str]:
    """The run that recorded an item's current version or failure stays, for the UI links to it."""
    entries = [record.asset_entry for record in instance.get_asset_records()]
    in_use = {entry.last_materialization.run_id for entry in entries if entry.last_materialization}
    in_use |= {entry.last_run_id for entry in entries if entry.last_run_id}
    runs = instance.get_runs()[keep:]
    return [run.run_id for run in runs if run.is_finished and run.run_id not in in_use]


def _delete(instance: dg.DagsterInstance, ledger: Ledger, runs: list[str]) -> None:
    latest = instance.get_latest_materialization_event(WIKI)
    for run in (*runs, NO_RUN):
        instance.delete_run(run)
    if latest and latest.asset_materialization:
        # The results of checks outlast their runs, and go only with their asset's history.
        instance.wipe_assets([WIKI])
        instance.report_runless_asset_event(latest.asset_materialization)
        for evaluation in wiki_checks(ledger.published()):
            instance.report_runless_asset_event(evaluation)
    compact(instance, [NO_RUN])
