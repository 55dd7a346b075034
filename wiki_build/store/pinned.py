"""Reading the ledger as it was at one moment, without copying it and without holding a lock.

Each statement is a short transaction on the ledger's own file. Rows that builds have changed since
that moment are taken from `superseded`, where they left them.

SQLite's write-ahead log would do the same, but it needs a folder that can be written to and is on
no network drive, and an idle reader would keep forgotten words on the disk.
"""

import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wiki_build.errors import WikiError
from wiki_build.store.ledger import BUSY_SECONDS, TABLES, Ledger, explaining_errors, last_change

# The file is let go so soon, since Windows lets nobody replace or delete one that is open.
_ATTACHED_SECONDS = 1.0
_VIEW = """
    CREATE TEMP VIEW {0} AS
    SELECT key, value FROM live.{0} AS now
    WHERE NOT EXISTS (SELECT 1 FROM was WHERE name = '{0}' AND key = now.key)
    UNION ALL SELECT key, value FROM was WHERE name = '{0}' AND value IS NOT NULL;
"""


def pinned_ledger(file: Path) -> Ledger:
    """For reading only, by any threads. The file must have the present format."""
    return Ledger(_PinnedConnection(file))


class _Fetched:
    """As much of a cursor as the ledger's tables use."""

    def __init__(self, rows: list[Any]) -> None:
        self._rows = iter(rows)

    def __iter__(self) -> Iterator[Any]:
        return self._rows

    def fetchone(self) -> Any:
        return next(self._rows, None)


class _PinnedConnection(sqlite3.Connection):
    def __init__(self, file: Path) -> None:
        super().__init__(
            ":memory:", timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        self._file, self._lock, self._is_attached = file, threading.Lock(), False
        # The last change that `was` makes up for. The first statement sets it.
        self._seen: tuple[int, float] | None = None
        # A view hides the table of its name.
        self.executescript(
            "CREATE TABLE was (name TEXT, key TEXT, value BLOB, PRIMARY KEY (name, key));"
            f"{''.join(map(_VIEW.format, TABLES))} PRAGMA query_only = true;"
        )

    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        with self._lock, explaining_errors(self._file):
            self._attach()
            with self:
                (cursor := self.cursor()).execute("BEGIN")
                last = last_change(cursor)
                if self._seen not in (None, last):
                    self._catch_up(cursor)
                rows = cursor.execute(sql, parameters).fetchall()
            self._seen = last
        return _Fetched(rows)

    def _catch_up(self, cursor: sqlite3.Cursor) -> None:
        assert self._seen
        query = "SELECT 1 FROM superseded WHERE id = ? AND time = ?"
        if not cursor.execute(query, self._seen).fetchone():
            raise self._gone()
        cursor.execute("PRAGMA query_only = false")
        try:
            # Of several changes to a row, the first has the value that we want.
            cursor.execute(
                "INSERT OR IGNORE INTO was SELECT name, key, value FROM superseded "
                "WHERE id > ? ORDER BY id",
                self._seen[:1],
            )
        finally:
            cursor.execute("PRAGMA query_only = true")

    def _attach(self) -> None:
        if self._is_attached:
            return
        if not self._file.exists():
            raise self._gone()
        self.cursor().execute("ATTACH ? AS live", (str(self._file),))
        self._is_attached = True
        timer = threading.Timer(_ATTACHED_SECONDS, self._detach)
        timer.daemon = True
        timer.start()

    def _detach(self) -> None:
        with self._lock:
            self.cursor().execute("DETACH live")
            self._is_attached = False

    def _gone(self) -> WikiError:
        return WikiError(
            f"{self._file} no longer has the version of the wiki that was being read. Try again."
        )
