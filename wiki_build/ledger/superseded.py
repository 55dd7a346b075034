"""The earlier values of changed rows, kept a while for requests that began before the change."""

import sqlite3
import time
from collections.abc import Iterable

# Those that a reader must see at one generation.
TABLES = (
    *("generations", "sources", "texts", "pages", "traces", "results"),
    *("files", "log", "decisions", "review", "earlier"),
)
# A reader takes them with its next statement, so this limits its pauses and not its length.
KEPT_SECONDS = 900


def last_change(cursor: sqlite3.Cursor) -> tuple[int, float]:
    """Its number and time, which together also tell a restored ledger from the one before."""
    query = "SELECT id, time FROM superseded ORDER BY id DESC LIMIT 1"
    return cursor.execute(query).fetchone() or (0, 0.0)


def keep_superseded(
    connection: sqlite3.Connection, table: str, rows: Iterable[tuple[str, object]]
) -> None:
    """Before those keys get those values. None stands for no row, here and in what is kept."""
    if table not in TABLES or _is_first_build(connection):
        return
    now = time.time()
    kept = connection.executemany(
        "INSERT INTO superseded (time, name, key, value) SELECT :now, :table, :key, old FROM "
        f"(SELECT (SELECT value FROM {table} WHERE key = :key) AS old) WHERE old IS NOT :new",
        ({"now": now, "table": table, "key": key, "new": new} for key, new in rows),
    )
    if kept.rowcount > 0:
        drop_superseded(connection, now - KEPT_SECONDS)


def drop_superseded(connection: sqlite3.Connection, before: float) -> None:
    """The last of them stays as a blank, by which a reader knows that it has missed nothing."""
    execute = connection.execute
    query = "SELECT id - 1 FROM superseded WHERE time >= ? ORDER BY id LIMIT 1"
    last, *_ = execute(query, (before,)).fetchone() or last_change(connection.cursor())
    execute("DELETE FROM superseded WHERE id < ?", (last,))
    execute("UPDATE superseded SET key = '', value = NULL WHERE id = ? AND key != ''", (last,))


def _is_first_build(connection: sqlite3.Connection) -> bool:
    """It can have no reader. A later one may have no generation for a moment, but has changes."""
    query = "SELECT 1 FROM generations UNION ALL SELECT 1 FROM superseded WHERE id > 1 LIMIT 1"
    return connection.execute(query).fetchone() is None
