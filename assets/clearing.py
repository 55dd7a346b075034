"""`wiki forget`'s part in Dagster: the history in a storage or log folder that was configured."""

from typing import Any

import dagster as dg
import sqlalchemy as sql

from assets.instance import open_instance
from assets.internals import NO_RUN, compact
from assets.keys import WIKI
from wiki_build.errors import WikiError
from wiki_build.ledger.records import Problem
from wiki_build.ledger.store import Ledger
from wiki_build.project import Project

_OUR_MODULES = ("assets.definitions", "assets.catalog")
_SHARED = (
    "also holds other programs' runs, which were left. The wiki's runs are deleted and its assets "
    "wiped, but Dagster keeps the keys of wiped assets, which are made of the names of files."
)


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
