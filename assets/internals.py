"""All that rests on private parts of Dagster, whose version is pinned.

Its public API commits each event by itself, which is too slow for a large build (see
docs/benchmarks.md). Here a batch of events shares a transaction. The files are the same.
"""

import shutil
import tempfile
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import dagster as dg
import sqlalchemy as sql
from dagster._core.events import (
    AssetMaterializationPlannedData,
    AssetObservationData,
    StepMaterializationData,
)
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.event_log.schema import AssetKeyTable, SqlEventLogStorageTable
from dagster._core.storage.runs import SqliteRunStorage
from dagster._core.storage.schedules import SqliteScheduleStorage
from dagster._serdes import deserialize_values
from sqlalchemy.dialects.sqlite import insert

from wiki_build.models.prompt import batches

# A bare key says that the run is to make that asset. If it fails without, the asset has failed.
Event = dg.AssetMaterialization | dg.AssetObservation | dg.AssetCheckEvaluation | dg.AssetKey
# The id of the events that belong to no run.
NO_RUN = ""
# The file with the assets' versions. Each other one has the log of one run.
_INDEX = "index"
# By file, the transactions that this thread keeps open.
_HELD: ContextVar[dict[str, sql.Connection]] = ContextVar("held")


def log_events(context: dg.OpExecutionContext, events: Sequence[Event]) -> None:
    """`log_event` takes no key and no check, and keeps all in memory until the run ends."""
    step, run, job = context.get_step_execution_context().step, context.run.run_id, context.job_name
    entries = []
    for kind, data in map(_typed, events):
        event = dg.DagsterEvent(kind, job, step.handle, event_specific_data=data)
        entries.append(dg.EventLogEntry(None, "DEBUG", "", run, time.time(), step.key, job, event))
    if isinstance(storage := context.instance.event_log_storage, EventLog):
        storage.store_event_batch(entries)
    else:
        for entry in entries:
            context.instance.handle_new_event(entry)


def _typed(event: Event) -> tuple[str, Any]:
    if isinstance(event, dg.AssetMaterialization):
        return "ASSET_MATERIALIZATION", StepMaterializationData(event)
    if isinstance(event, dg.AssetObservation):
        return "ASSET_OBSERVATION", AssetObservationData(event)
    if isinstance(event, dg.AssetKey):
        return "ASSET_MATERIALIZATION_PLANNED", AssetMaterializationPlannedData(event)
    return "ASSET_CHECK_EVALUATION", event


def wipe(instance: dg.DagsterInstance, keys: Sequence[dg.AssetKey]) -> None:
    storage = instance.event_log_storage
    # In parts, so that no other process waits long for the files.
    for batch in batches(keys, lambda _: 1, 500):
        with storage.holding(NO_RUN) if isinstance(storage, EventLog) else nullcontext():
            instance.wipe_assets(list(batch))


def compact(instance: dg.DagsterInstance, runs: Sequence[str]) -> None:
    """SQLite leaves deleted rows in its files. A storage that is not SQL has no such methods."""
    log = instance.event_log_storage
    places = [(log, "run_connection", [run]) for run in runs] + [(log, "index_connection", [])]
    for storage, method, arguments in (*places, (instance.run_storage, "connect", [])):
        if connect := getattr(storage, method, None):
            with connect(*arguments) as connection:
                if connection.dialect.name == "sqlite":
                    connection.exec_driver_sql("VACUUM")


def is_garbled_record(error: BaseException) -> bool:
    """Reading one can raise an error of any type."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_code is deserialize_values.__code__ for frame, _ in frames)


class EventLog(SqliteEventLogStorage):
    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(inst_data=inst_data, **config_value)

    def conn_string_for_shard(self, shard_name: str) -> str:
        return _url(Path(self.path_for_shard(shard_name)))

    @contextmanager
    def holding(self, run: str) -> Iterator[None]:
        with self._connect(_INDEX) as index, self._connect(run) as log:
            token = _HELD.set({_INDEX: index, run: log})
            try:
                yield
            finally:
                _HELD.reset(token)

    def store_event_batch(self, events: Sequence[dg.EventLogEntry]) -> None:
        with self.holding(events[0].run_id):
            for kind, alike in groupby(events, attrgetter("dagster_event_type")):
                if kind == dg.DagsterEventType.ASSET_MATERIALIZATION:
                    self._store_materializations(list(alike))
                else:
                    super().store_event_batch(list(alike))

    def _store_materializations(self, events: Sequence[dg.EventLogEntry]) -> None:
        """What `store_event` does for each, with one statement for each table."""
        index, log = _HELD.get()[_INDEX], _HELD.get()[events[0].run_id]
        rows, add = list(map(self._event_to_row, events)), SqlEventLogStorageTable.insert()
        log.execute(add, rows)
        index.execute(add, rows)
        # No other writer can have come between them.
        last = index.execute(sql.select(sql.func.last_insert_rowid())).scalar_one()
        ids = range(last - len(rows) + 1, last + 1)
        self._store_asset_event_tags(index, events, ids)
        latest = [
            self._get_asset_entry_values(event, number, True) | {"asset_key": row["asset_key"]}
            for event, number, row in zip(events, ids, rows, strict=True)
        ]
        put = insert(AssetKeyTable)
        columns = {name: put.excluded[name] for name in latest[0]}
        index.execute(put.on_conflict_do_update(["asset_key"], set_=columns), latest)

    # Dagster asks these for each event, in case an older version of it made the files.
    def has_table(self, table_name: str) -> bool:
        return True

    def _has_asset_key_index_cols_on_connection(self, conn: sql.Connection) -> bool:
        return True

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


class RunStorage(SqliteRunStorage):
    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(_created(cls, Path(config_value["base_dir"], "runs.db")), inst_data)


class ScheduleStorage(SqliteScheduleStorage):
    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(_created(cls, Path(config_value["base_dir"], "schedules.db")), inst_data)


def _created(storage: type[RunStorage | ScheduleStorage], file: Path) -> str:
    """The file's URL. Dagster makes it in another folder, whose path it cannot misread."""
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            storage.from_local(folder)
            shutil.copyfile(Path(folder, file.name), file)
    return _url(file)


def _url(file: Path) -> str:
    """Dagster puts a path into a URL as it is, where `?` or `%20` would name another file."""
    return sql.URL.create("sqlite", database=file.absolute().as_posix()).render_as_string()


@lru_cache(maxsize=8)
def _engine(url: str, is_index: bool) -> sql.Engine:
    """Dagster makes one for each statement, and so compiles each anew. It keeps no file open."""
    engine = sql.create_engine(url, poolclass=sql.NullPool, connect_args={"timeout": 30})
    if not is_index:
        # A run's log is only for people to read, and is not worth a wait for the disk at each line.
        sql.event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA synchronous=OFF"))
    return engine
