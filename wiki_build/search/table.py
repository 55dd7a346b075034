"""The adapter for LanceDB: one row a passage, with a vector and a full-text index.

Rows name a page and a position and hold no line numbers. The text of a hit always comes from the
ledger, so that a search can show nothing but what is published.
"""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wiki_build.embeddings.vectors import Vector
from wiki_build.errors import WikiError
from wiki_build.text.language import UNSPACED

RowIds = NDArray[np.uint64]
_TABLE = "passages"
# Cleaning up goes by age, and compaction runs first.
_CLOCK_MARGIN = timedelta(minutes=10)
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")


@dataclass(frozen=True)
class Row:
    page: str
    position: int
    text: str
    vector: Vector | None


def searchable(text: str) -> str:
    """Chinese as single characters and pairs: a segmenter would hide 茶 inside 绿茶."""

    def spread(match: re.Match[str]) -> str:
        run = match[0]
        return f" {' '.join([*run, *(run[i : i + 2] for i in range(len(run) - 1))])} "

    return _UNSPACED_RUN.sub(spread, text)


def create_table(folder: Path, rows: Sequence[Row]) -> int:
    """Returns the table's version, or 0 if there are no rows."""
    if not rows:
        return 0
    connection = _connect(folder)
    from lancedb.index import FTS

    width = next((len(row.vector) for row in rows if row.vector is not None), 1)
    table = connection.create_table(_TABLE, _arrow(rows, width), on_bad_vectors="null")
    table.create_index("text", config=FTS(stem=True, remove_stop_words=False))
    return int(table.version)


def update_table(folder: Path, drop_pages: Collection[str], rows: Sequence[Row]) -> int:
    """Returns the new version. The one before it, which is the published one, stays."""
    table = _connect(folder).open_table(_TABLE)
    published_at = max(version["timestamp"] for version in table.list_versions())
    if drop_pages:
        # Page ids are our own letters and digits, and need no escaping.
        table.delete(f"page IN ({', '.join(repr(page) for page in sorted(drop_pages))})")
    if rows:
        width = table.schema.field("vector").type.list_size
        table.add(_arrow(rows, width), on_bad_vectors="null")
    table.optimize(
        cleanup_older_than=datetime.now(published_at.tzinfo) - published_at + _CLOCK_MARGIN
    )
    return int(table.version)


class SearchTable:
    """One version of the table, for reading. A search gives the ids of rows, and their scores."""

    def __init__(self, folder: Path, version: int) -> None:
        with _reading():
            folder.stat()  # Connecting would create it.
            self._table = _connect(folder).open_table(_TABLE, version=version)

    def places(self) -> tuple[RowIds, list[str], list[int]]:
        """Each row's id, page and position."""
        with _reading():
            every = self._table.search().select(["page", "position"]).limit(None)
            rows = every.with_row_id(True).to_arrow()
        return rows["_rowid"].to_numpy(), rows["page"].to_pylist(), rows["position"].to_pylist()

    def by_word(self, word: str, limit: int) -> tuple[RowIds, Vector]:
        """The rows that hold the word, by BM25."""
        from lancedb.query import FullTextOperator, MatchQuery

        query = MatchQuery(searchable(word), "text", operator=FullTextOperator.AND)
        return self._scores(self._table.search(query), "_score", limit)

    def by_vector(self, vector: Vector, limit: int) -> tuple[RowIds, Vector]:
        """The nearest rows, by cosine."""
        nearest = self._table.search(vector).distance_type("dot")
        ids, distances = self._scores(nearest, "_distance", limit)
        return ids, 1 - distances

    def _scores(self, search: Any, column: str, limit: int) -> tuple[RowIds, Vector]:
        with _reading():
            rows = search.select([column]).with_row_id(True).limit(limit).to_arrow()
        return rows["_rowid"].to_numpy(), rows[column].to_numpy()

    def rows(self) -> list[Row]:
        """Every row, with its text in searchable form."""
        with _reading():
            rows = self._table.to_arrow().to_pylist()
        return [
            Row(r["page"], r["position"], r["text"], r["vector"] and np.array(r["vector"], "f4"))
            for r in rows
        ]


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (ValueError, RuntimeError, OSError) as error:
        raise WikiError(
            "The search index is missing or damaged. Run `wiki build` to repair it, or "
            "`wiki build --force` if that finds nothing to do."
        ) from error


def load_lancedb() -> Any:
    os.environ.setdefault("LANCE_LOG", "error")
    os.environ.setdefault("LANCEDB_LOG", "error")
    import lancedb

    return lancedb


def _connect(folder: Path) -> Any:
    return load_lancedb().connect(folder)


def _arrow(rows: Sequence[Row], width: int) -> Any:
    import pyarrow as pa

    return pa.table(
        {
            "page": pa.array([row.page for row in rows], pa.string()),
            "position": pa.array([row.position for row in rows], pa.int32()),
            "text": pa.array([searchable(row.text) for row in rows], pa.string()),
            "vector": pa.array([row.vector for row in rows], pa.list_(pa.float32(), width)),
        }
    )
