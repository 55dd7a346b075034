"""The ledger's SQLite file."""

import math
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from wiki_build.errors import WikiError
from wiki_build.files import make_state_folder
from wiki_build.store.records import (
    AssetRecord,
    Candidate,
    ChatRecord,
    Generation,
    JobRecord,
    NewsItem,
    PageRecord,
    QueueEntry,
    ReplyRecord,
    ReviewItem,
    SourceRecord,
    Trace,
    Usage,
)

# Those that a reader must see at one generation.
TABLES = (
    *("generations", "sources", "texts", "pages", "traces", "results"),
    *("files", "log", "decisions", "review", "earlier"),
)
# A reader takes them with its next statement, so this limits its pauses and not its length.
KEPT_SECONDS = 900
T = TypeVar("T")

# The oldest format that was released. Its tables all map keys to values.
OLDEST_FORMAT = 5
_TABLES = (
    *("generations", "sources", "texts", "pages", "retired", "vectors", "traces", "results"),
    *("files", "log", "assets", "replies", "spending", "decisions", "review", "earlier"),
    *("queue", "jobs", "news", "chats", "candidates", "moments"),
)
# By format, the step that leads to it; the first begins with an empty file. None ever changes.
_MIGRATIONS = {
    OLDEST_FORMAT: "".join(
        f"CREATE TABLE {table} (key TEXT PRIMARY KEY, value BLOB NOT NULL);" for table in _TABLES
    ),
    6: """
    CREATE TABLE IF NOT EXISTS superseded
    (id INTEGER PRIMARY KEY, time REAL, name TEXT, key TEXT, value BLOB);
    INSERT OR IGNORE INTO superseded VALUES (1, (julianday() - 2440587.5) * 86400, '', '', NULL);
    CREATE TABLE IF NOT EXISTS edges (read TEXT, reader TEXT, PRIMARY KEY (read, reader))
    WITHOUT ROWID;
    """,
}
FORMAT_VERSION = max(_MIGRATIONS)
BUSY_SECONDS = 120
# It sorts after any key.
_LAST = "\U0010ffff"
# The starts of SQLite's names for errors that lie outside the file.
_UNUSABLE = ("IOERR", "FULL", "CANTOPEN", "READONLY", "PERM", "NOMEM", "LOCKED", "PROTOCOL")


# The earlier values of changed rows, kept a while for requests that began before the change.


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


# The tables, and opening the file.


class DamagedLedgerError(WikiError):
    def __init__(self, file: Path, cause: object) -> None:
        super().__init__(
            f"{file} is damaged: {cause}. `wiki restore` puts its backup in its place. If there is "
            "none, move it away and build again. Hand edits and notes are kept either way."
        )
        self.cause = cause


class Rows(Generic[T]):
    """One table, as a mapping from keys to typed values."""

    def __init__(self, connection: sqlite3.Connection, table: str, row_type: type[T]) -> None:
        self._execute = connection.execute
        self._execute_many = connection.executemany
        self._table = table
        self._keep_superseded = partial(keep_superseded, connection, table)
        self._is_raw = row_type is bytes
        self._decoder = msgspec.json.Decoder(row_type)

    def get(self, key: str) -> T | None:
        row = self._execute(f"SELECT value FROM {self._table} WHERE key = ?", (key,)).fetchone()
        return None if row is None else self.decode(row[0])

    def last(self) -> T | None:
        query = f"SELECT value FROM {self._table} ORDER BY key DESC LIMIT 1"
        row = self._execute(query).fetchone()
        return None if row is None else self.decode(row[0])

    def all(self) -> dict[str, T]:
        rows = self._execute(f"SELECT key, value FROM {self._table} ORDER BY key")
        return {key: self.decode(value) for key, value in rows}

    def keys(self, prefix: str = "") -> list[str]:
        query = f"SELECT key FROM {self._table} WHERE key >= ? AND key < ? ORDER BY key"
        return [key for (key,) in self._execute(query, (prefix, prefix + _LAST))]

    def after(self, key: str) -> dict[str, T]:
        rows = self._execute(f"SELECT * FROM {self._table} WHERE key > ? ORDER BY key", (key,))
        return {key: self.decode(value) for key, value in rows}

    def stored_under(self, prefix: str) -> Iterator[tuple[str, bytes]]:
        """The rows whose keys begin so, not decoded."""
        query = f"SELECT key, CAST(value AS BLOB) FROM {self._table} WHERE key >= ? AND key < ?"
        return self._execute(query, (prefix, prefix + _LAST))

    def keys_outside(self, prefixes: Iterable[str]) -> list[str]:
        """Those that begin with none of them."""
        bounds = ["", *(bound for p in sorted(prefixes) for bound in (p, p + _LAST)), _LAST]
        query = f"SELECT key FROM {self._table} WHERE key >= ? AND key < ?"
        gaps = zip(bounds[::2], bounds[1::2], strict=True)
        return [key for gap in gaps for (key,) in self._execute(query, gap)]

    def holding(self, words: str) -> list[T]:
        """The rows whose stored form has them."""
        query = f"SELECT key, value FROM {self._table} WHERE instr(CAST(value AS BLOB), ?)"
        return [self.decode(row) for _, row in sorted(self._execute(query, (words.encode(),)))]

    def count(self) -> int:
        return int(self._execute(f"SELECT count(*) FROM {self._table}").fetchone()[0])

    def __contains__(self, key: str) -> bool:
        query = f"SELECT 1 FROM {self._table} WHERE key = ?"
        return self._execute(query, (key,)).fetchone() is not None

    def put(self, values: Mapping[str, T]) -> None:
        def rows() -> Iterator[tuple[str, object]]:
            return ((k, v if self._is_raw else msgspec.json.encode(v)) for k, v in values.items())

        self._keep_superseded(rows())
        self._execute_many(f"INSERT OR REPLACE INTO {self._table} VALUES (?, ?)", rows())

    def delete(self, keys: Iterable[str]) -> None:
        gone = dict.fromkeys(keys)
        self._keep_superseded(gone.items())
        self._execute_many(f"DELETE FROM {self._table} WHERE key = ?", ((key,) for key in gone))

    def replace(self, before: Mapping[str, T], after: Mapping[str, T]) -> None:
        """Turn the table from `before` into `after`, touching only the rows that differ."""
        self.delete(before.keys() - after.keys())
        old = before.get
        self.put(
            {k: value for k, value in after.items() if old(k) is not value and old(k) != value}
        )

    def examine(self) -> None:
        for _, value in self._execute(f"SELECT key, value FROM {self._table}"):
            self.decode(value)

    def decode(self, stored: bytes | str) -> T:
        data = stored.encode() if isinstance(stored, str) else stored
        try:
            return data if self._is_raw else self._decoder.decode(data)  # type: ignore[return-value]
        except (UnicodeDecodeError, TypeError) as error:
            raise msgspec.DecodeError(f"a row of {self._table} is no JSON") from error


class Edges:
    """From what is read to the targets that read it; `engine.graph` gives them their meaning."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute
        self._execute_many = connection.executemany

    def readers(self, read: str) -> list[str]:
        return [key for (key,) in self._execute("SELECT reader FROM edges WHERE read = ?", (read,))]

    def read_under(self, prefix: str) -> list[str]:
        """The rest of each key that begins so."""
        query = "SELECT DISTINCT read FROM edges WHERE read >= ? AND read < ?"
        return [key[len(prefix) :] for (key,) in self._execute(query, (prefix, prefix + _LAST))]

    def add(self, edges: Iterable[tuple[str, str]]) -> None:
        self._execute_many("INSERT OR IGNORE INTO edges VALUES (?, ?)", edges)

    def delete(self, edges: Iterable[tuple[str, str]]) -> None:
        self._execute_many("DELETE FROM edges WHERE read = ? AND reader = ?", edges)

    def clear(self) -> None:
        self._execute("DELETE FROM edges")


class Ledger:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.generations = Rows(connection, "generations", Generation)
        self.sources = Rows(connection, "sources", SourceRecord)
        # Each source's text as last read, so that an unreadable file keeps its pages.
        self.texts = Rows(connection, "texts", str)
        self.pages = Rows(connection, "pages", PageRecord)
        # Pages that are gone, so that one which returns has its name and dates again.
        self.retired = Rows(connection, "retired", PageRecord)
        self.vectors = Rows(connection, "vectors", bytes)
        self.traces = Rows(connection, "traces", Trace)
        self.results = Rows(connection, "results", bytes)
        self.edges = Edges(connection)
        # The hash of each file under wiki/ as we last wrote it.
        self.files = Rows(connection, "files", str)
        self.log = Rows(connection, "log", str)
        self.assets = Rows(connection, "assets", AssetRecord)
        # In the order of their arrival.
        self.replies = Rows(connection, "replies", ReplyRecord)
        # By day; `models.budget` gives the keys their meaning.
        self.spending = Rows(connection, "spending", Usage)
        # What people have decided; `store.decisions` gives the keys their meaning.
        self.decisions = Rows(connection, "decisions", str)
        self.review = Rows(connection, "review", ReviewItem)
        # Each page's version before its last, which an editor may still have had open.
        self.earlier = Rows(connection, "earlier", bytes)
        # These three are written without the writer's lock too, in short transactions.
        self.queue = Rows(connection, "queue", QueueEntry)
        self.jobs = Rows(connection, "jobs", JobRecord)
        self.news = Rows(connection, "news", NewsItem)
        # Mining writes these under a lock of its own. The first two are by tool and conversation.
        self.chats = Rows(connection, "chats", ChatRecord)
        self.candidates = Rows(connection, "candidates", Candidate)
        self.moments = Rows(connection, "moments", float)

    def published(self) -> Generation:
        return self.generations.last() or Generation()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing for a writer, and one unchanging state for a reader."""
        (is_reader,) = self._connection.execute("PRAGMA query_only").fetchone()
        # A writer that began by reading could not wait for another: SQLite would refuse at once.
        self._connection.execute("BEGIN" if is_reader else "BEGIN IMMEDIATE")
        with self._connection:
            yield

    def last_change(self) -> object:
        """It differs once a row has changed that readers see at one generation."""
        return last_change(self._connection.cursor())

    def has_present_format(self) -> bool:
        return bool(self._connection.execute("PRAGMA user_version").fetchone()[0] == FORMAT_VERSION)

    def copy(self) -> "Ledger":
        """A read-only copy that threads may share. Its file is nameless, and goes when it does."""
        # A cached statement would be shared between the threads too.
        connection = sqlite3.connect(
            "", isolation_level=None, check_same_thread=False, cached_statements=0
        )
        self._connection.backup(connection)
        _migrate(connection, Path())
        connection.execute("PRAGMA query_only = true")
        return Ledger(connection)

    def copy_to(self, file: Path) -> None:
        """One whole state, also while others write."""
        with closing(sqlite3.connect(file)) as target:
            self._connection.backup(target)
            if self.has_present_format():
                with target:
                    drop_superseded(target, before=math.inf)

    def size(self) -> int:
        """In bytes, without free room and superseded rows."""
        query = """
            SELECT (page_count - freelist_count) * page_size
                - (SELECT total(length(key) + length(value)) FROM superseded)
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size
        """
        return int(self._connection.execute(query).fetchone()[0])

    def examine(self) -> None:
        """Reads the whole file, and raises if its structure or any record is broken."""
        (finding,) = self._connection.execute("PRAGMA integrity_check(1)").fetchone()
        if finding != "ok":
            raise sqlite3.DatabaseError(finding.splitlines()[-1])
        for table in vars(self).values():
            if isinstance(table, Rows):
                table.examine()

    def compact(self) -> None:
        """Write the file afresh, so that no deleted row lingers in it."""
        self.drop_superseded()
        self._connection.execute("VACUUM")

    def drop_superseded(self) -> None:
        drop_superseded(self._connection, before=math.inf)


def generation_key(number: int) -> str:
    return f"{number:09d}"


@contextmanager
def open_ledger(
    file: Path, *, write: bool = False, snapshot: bool = False, scratch: bool = False
) -> Iterator[Ledger]:
    """Open a ledger. Without `write` nothing is created, and a missing one reads as empty.

    A slow reader takes a `snapshot`, a private copy, so that no build has to wait for it.
    A `scratch` copy can be written to as well, and is thrown away.
    """
    if write:
        make_state_folder(file.parent)
    on_disk = write or (file.exists() and file.stat().st_size > 0)
    with explaining_errors(file):
        # The default rollback journal keeps the ledger one file, which reading leaves alone.
        connection = sqlite3.connect(
            file if on_disk else ":memory:", timeout=BUSY_SECONDS, isolation_level=None
        )
        try:
            if snapshot or scratch:
                with closing(connection) as original:
                    connection = sqlite3.connect("", isolation_level=None)
                    original.backup(connection)
            # For a new file. Many rows would leave half of a smaller page empty.
            connection.execute("PRAGMA page_size = 8192")
            _migrate(connection, file, leaves_file=on_disk and not (write or snapshot or scratch))
            connection.execute(f"PRAGMA query_only = {not (write or scratch)}")
            ledger = Ledger(connection)
            try:
                yield ledger
            except (LookupError, ValueError, TypeError, AttributeError, AssertionError):
                # A row that damage has hidden trips up whatever code counted on it.
                ledger.examine()
                raise
        finally:
            connection.close()


@contextmanager
def explaining_errors(file: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
        if name.startswith("BUSY"):
            raise WikiError(
                f"{file} is held by another program. Close that, and try again."
            ) from error
        if name.startswith(_UNUSABLE):
            raise WikiError(
                f"{file} cannot be used: {error}. Check its permissions and the free space on the "
                "disk."
            ) from error
        raise DamagedLedgerError(file, error) from error


def refuse_other_formats(file: Path) -> None:
    """For a command that may not open the ledger, but writes what a later release will read."""
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True, timeout=0)) as db,
    ):
        _format_of(db, file)


def _format_of(connection: sqlite3.Connection, file: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise WikiError(
            f"{file} has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "It was left untouched; upgrade wiki-build."
        )
    if 0 < version < OLDEST_FORMAT:
        raise WikiError(
            f"{file} has format {version}, from before the first release, and cannot be read. It "
            "was left untouched. Move it away and build again: hand edits and notes are kept, but "
            "a model's replies are asked for again."
        )
    if version < 0:
        raise sqlite3.DatabaseError(f"no release has the format {version}")
    return version


def _migrate(connection: sqlite3.Connection, file: Path, *, leaves_file: bool = False) -> None:
    """A reader may not be allowed to write. Steps only add tables, so it gets temporary ones."""
    version = _format_of(connection, file)
    for number, script in _MIGRATIONS.items():
        if number <= version:
            continue
        if leaves_file:
            connection.executescript(script.replace("CREATE TABLE", "CREATE TEMP TABLE"))
        else:
            connection.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")
