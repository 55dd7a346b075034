"""`wiki forget`'s part in Dagster: the history in a storage or log folder that was configured."""

import re

import dagster as dg
import sqlalchemy as sql

from assets.instance import open_instance
from wiki_build.errors import WikiError
from wiki_build.ledger.records import Problem
from wiki_build.ledger.store import Ledger
from wiki_build.project import Project

_OUR_MODULES = ("assets.definitions", "assets.catalog")
_OUR_KEY = re.compile(r"wiki|index|log|\w+/\w*[0-9a-f]{8}")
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
    runs, keys = instance.get_runs(), instance.all_asset_keys()
    our_runs = [run.run_id for run in runs if _is_ours(run)]
    our_keys = [key for key in keys if _OUR_KEY.fullmatch(key.to_user_string())]
    is_all_ours = (len(our_runs), len(our_keys)) == (len(runs), len(keys))
    # The events that belong to no run are under an empty id.
    for run in (*our_runs, *[""] * is_all_ours):
        if run:
            instance.compute_log_manager.delete_logs(prefix=[run])
        instance.delete_run(run)
        _compact(instance.event_log_storage, "run_connection", run)
    if is_all_ours:
        instance.wipe()
    else:
        instance.wipe_assets(our_keys)
    _compact(instance.event_log_storage, "index_connection")
    _compact(instance.run_storage, "connect")
    return is_all_ours


def _is_ours(run: dg.DagsterRun) -> bool:
    pointer = run.job_code_origin and run.job_code_origin.repository_origin.code_pointer
    is_tagged = any(tag.startswith("wiki/") for tag in run.tags)
    return is_tagged or getattr(pointer, "module", "") in _OUR_MODULES


def _compact(storage: object, method: str, *arguments: str) -> None:
    """SQLite leaves deleted rows in its file. A storage that is not SQL has no such method."""
    if connect := getattr(storage, method, None):
        with connect(*arguments) as connection:
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql("VACUUM")
