"""Dagster's event log in SQLite, made quick for a build's many events. The files are the same."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, Self

import dagster as dg
import sqlalchemy as sql
from dagster._core.instance.utils import RUNLESS_RUN_ID
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.event_log.schema import AssetKeyTable, SqlEventLogStorageTable
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS
from sqlalchemy.dialects.sqlite import insert

# The file with the assets' versions. Each other one has the log of one run.
_INDEX = "index"
# By file, the transactions that this thread keeps open.
_HELD: ContextVar[dict[str, sql.Connection]] = ContextVar("held")


class EventLog(SqliteEventLogStorage):
    """It rests on private parts of Dagster, whose version is pinned."""

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(inst_data=inst_data, **config_value)

    def store_materializations(self, events: Sequence[dg.EventLogEntry]) -> None:
        """What `store_event` does for each, in two transactions. They are of one run."""
        rows = [self._event_to_row(event) for event in events]
        add = SqlEventLogStorageTable.insert()
        with self.run_connection(events[0].run_id) as connection:
            connection.execute(add, rows)
        with self.index_transaction() as connection:
            connection.execute(add, rows)
            # No other writer can have come between them.
            last = connection.execute(sql.select(sql.func.last_insert_rowid())).scalar_one()
            ids = range(last - len(rows) + 1, last + 1)
            self._store_asset_event_tags(connection, events, ids)
            latest = [
                self._get_asset_entry_values(event, number, True) | {"asset_key": row["asset_key"]}
                for event, number, row in zip(events, ids, rows, strict=True)
            ]
            put = insert(AssetKeyTable)
            columns = {name: put.excluded[name] for name in latest[0]}
            connection.execute(put.on_conflict_do_update(["asset_key"], set_=columns), latest)

    def wipe_together(self, keys: Sequence[dg.AssetKey]) -> None:
        """The instance's `wipe_assets`, with one transaction for each file."""
        with self._connect(_INDEX) as index, self._connect(RUNLESS_RUN_ID) as log:
            token = _HELD.set({_INDEX: index, RUNLESS_RUN_ID: log})
            try:
                self._instance.wipe_assets(keys)
            finally:
                _HELD.reset(token)

    def has_table(self, table_name: str) -> bool:
        with self._connect(_INDEX) as connection:
            return connection.dialect.has_table(connection, table_name)

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sql.Connection]:
        if held := _HELD.get({}).get(shard):
            yield held
            return
        engine = _engine(self.conn_string_for_shard(shard), shard == _INDEX)
        with self._db_lock:
            if shard not in self._initialized_dbs:
                self._initdb(engine)
                self._initialized_dbs.add(shard)
        with engine.begin() as connection:
            yield connection


@lru_cache(maxsize=8)
def _engine(url: str, is_index: bool) -> sql.Engine:
    """Dagster makes one for each statement, and so compiles each anew. It keeps no file open."""
    waiting = {"timeout": SQLITE_BUSY_TIMEOUT_SECONDS}
    engine = sql.create_engine(url, poolclass=sql.NullPool, connect_args=waiting)
    if not is_index:
        # A run's log is only for people to read, and is not worth a wait for the disk at each line.
        sql.event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA synchronous=OFF"))
    return engine
