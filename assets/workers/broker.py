"""PostgreSQL as Celery's broker and as the store of its results, so that it is the only service."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from celery.backends.base import KeyValueStoreBackend
from dagster_postgres import PostgresRunStorage
from dagster_postgres.utils import DagsterPostgresException
from sqlalchemy.exc import DBAPIError

from assets.workers.database import cluster_url


def celery_options() -> dict[str, Any]:
    return {
        "broker": f"sqla+{cluster_url()}",
        "backend": f"{__name__}:Results",
        "config_source": {
            # With these, a busy worker leaves the next step to another.
            "task_acks_late": True,
            "worker_prefetch_multiplier": 1,
            "worker_enable_remote_control": False,
            "broker_transport_options": {"max_retries": 3},
        },
    }


class Results(KeyValueStoreBackend):  # type: ignore[misc]
    """JSON in Dagster's key-value store. Celery's own backend for databases unpickles."""

    @cached_property
    def _store(self) -> Any:
        return PostgresRunStorage(cluster_url(), should_autocreate_tables=False)

    def store_result(self, *arguments: Any, **options: Any) -> None:
        # After an error here, Celery would not acknowledge the step, nor ever take another.
        with suppress(DagsterPostgresException, DBAPIError):
            super().store_result(*arguments, **options)

    def get(self, key: bytes) -> str | None:
        found: str | None = self._store.get_cursor_values({key.decode()}).get(key.decode())
        return found

    def set(self, key: bytes, value: str) -> None:
        self._store.set_cursor_values({key.decode(): value})
