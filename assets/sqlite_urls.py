"""Dagster puts a folder's path into a URL as it is, where `?` or `%20` would name another file.

The instance takes its first storage from here, so that each of Dagster's processes imports this.
"""

from pathlib import Path

import sqlalchemy as sql
from dagster._core.storage.event_log.sqlite import sqlite_event_log
from dagster._core.storage.runs.sqlite import sqlite_run_storage
from dagster._core.storage.schedules.sqlite import sqlite_schedule_storage

RunStorage = sqlite_run_storage.SqliteRunStorage


def _url(base_dir: str, db_name: str) -> str:
    file = Path(base_dir, f"{db_name}.db").absolute()
    return sql.URL.create("sqlite", database=file.as_posix()).render_as_string()


for _module in (sqlite_event_log, sqlite_run_storage, sqlite_schedule_storage):
    vars(_module)["create_db_conn_string"] = _url
