"""Deleting Dagster's history: old runs for `wiki gc`, and all of it for `wiki forget`."""

from typing import Any

import dagster as dg
import sqlalchemy as sql

from assets.instance import (
    EVENTS,
    DiscardedStorageError,
    has_default_storage,
    is_sound,
    open_instance,
)
from assets.internals import NO_RUN, compact
from assets.recording import WIKI, wiki_checks
from wiki_build.errors import WikiError
from wiki_build.project import Project
from wiki_build.store.ledger import Ledger
from wiki_build.store.records import Problem

_OUR_MODULES = ("assets.definitions", "assets.catalog")
_SHARED = (
    "also holds other programs' runs, which were left. The wiki's runs are deleted and its assets "
    "wiped, but Dagster keeps the keys of wiped assets, which are made of the names of files."
)


def prune_runs(project: Project, ledger: Ledger, dry_run: bool, *, keep: int) -> int:
    """A storage that the user has configured may be shared, and is theirs to prune."""
    home = project.dagster_home
    if not (home.exists() and has_default_storage(project)):
        return 0
    if dry_run and not is_sound(home, thorough=True):
        return 0
    try:
        with open_instance(project, ledger, thorough=not dry_run) as instance:
            old = _old_runs(instance, keep)
            if dry_run or not old:
                return len(old)
            _delete(instance, ledger, old)
            # In this order, since a run that starts now is listed before it has a file.
            files = list((home / EVENTS).parent.glob("*-*.db*"))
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


def clear_history(project: Project, ledger: Ledger) -> list[Problem]:
    try:
        with open_instance(project, ledger) as instance:
            return [] if _clear(instance) else [Problem("Dagster's storage", _SHARED)]
    except (WikiError, OSError, sql.exc.SQLAlchemyError) as error:
        raise WikiError(
            f"Dagster's history could not be cleared, so nothing is purged yet. {error} "
            "Then run `wiki forget` again."
        ) from error


def _clear(instance: dg.DagsterInstance) -> bool:
    """Whether all that was there was the wiki's, and is gone."""
    runs, keys = instance.get_runs(), instance.get_asset_records()
    our_runs = {run.run_id for run in runs if _is_ours(run)}
    our_keys = [r.asset_entry.asset_key for r in keys if _is_our_asset(r.asset_entry, our_runs)]
    is_all_ours = (len(our_runs), len(our_keys)) == (len(runs), len(keys))
    for run in our_runs:
        instance.compute_log_manager.delete_logs(prefix=[run])
        instance.delete_run(run)
    if is_all_ours:
        instance.delete_run(NO_RUN)
        instance.wipe()
    else:
        instance.wipe_assets(our_keys)
    compact(instance, [*our_runs, NO_RUN])
    return is_all_ours


def _is_our_asset(entry: Any, our_runs: set[str]) -> bool:
    made = entry.last_materialization and entry.last_materialization.asset_materialization
    is_item = made is not None and "content hash" in made.metadata
    return is_item or entry.asset_key == WIKI or entry.last_run_id in our_runs


def _is_ours(run: dg.DagsterRun) -> bool:
    pointer = run.job_code_origin and run.job_code_origin.repository_origin.code_pointer
    is_tagged = any(tag.startswith("wiki/") for tag in run.tags)
    return is_tagged or getattr(pointer, "module", "") in _OUR_MODULES
