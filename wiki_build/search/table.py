"""The adapter for LanceDB: a table of rows, searched by words and by meaning.

Each change makes a new version, so a reader keeps the one that it has opened.
"""

import os
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib.util import find_spec, module_from_spec
from itertools import tee
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wiki_build.errors import WikiError
from wiki_build.models.prompt import batches
from wiki_build.models.vectors import Vector
from wiki_build.search.rows import Row, searchable

Numbers = NDArray[np.intp]
# LanceDB has no errors of its own.
TABLE_ERRORS = (ValueError, RuntimeError, OSError)
# Writing a table makes one version for its rows, and one for each index.
MOST_FRESH_VERSIONS = 3
_TABLE = "passages"
_TOKENS = {"stem": True, "remove_stop_words": False}
_WORDS_KEPT = 4096
# From so many rows on, vectors get an index.
_MANY_ROWS = 3000


def write_table(folder: Path, rows: Iterable[Row]) -> int:
    """In place of all rows that it had. Returns the table's version, or 0 if there are no rows."""
    if (data := _arrow(rows)) is None:
        return 0
    connection = load_lancedb().connect(folder)
    from lancedb.index import FTS, IvfFlat

    table = connection.create_table(_TABLE, data, mode="overwrite", on_bad_vectors="null")
    vectors = len(data) - data["vector"].null_count
    del data  # Indexing needs the memory.
    table.create_index("text", config=FTS(**_TOKENS))
    if vectors >= _MANY_ROWS:
        # With one partition it is exact, and ten times as quick as reading the column.
        table.create_index("vector", config=IvfFlat(distance_type="dot", num_partitions=1))
    return int(table.version)


def replace_pages(folder: Path, pages: Collection[str], rows: Iterable[Row]) -> int:
    """The new rows are in no index, which would take as long to update as to write again."""
    table = load_lancedb().connect(folder).open_table(_TABLE)
    table.delete(_among(pages))
    if (data := _arrow(rows, table.schema.field("vector").type.list_size)) is not None:
        table.add(data, on_bad_vectors="null")
    return int(table.version)


class SearchTable:
    """Rows go by their numbers."""

    def __init__(self, folder: Path, version: int) -> None:
        with _reading():
            folder.stat()  # Connecting would create it.
            self._table = load_lancedb().connect(folder).open_table(_TABLE, version=version)
            self._width = self._table.schema.field("vector").type.list_size
            rows = self._all("page", "position")
        self.pages: list[str] = [*map(sys.intern, rows["page"].to_pylist())]
        self.positions: Numbers = rows["position"].to_numpy().astype(np.intp)
        self._ids = rows["_rowid"].to_numpy()
        self._by_id = np.argsort(self._ids)
        self.holding = lru_cache(maxsize=_WORDS_KEPT)(self._holding)

    def rows(self) -> list[Row]:
        with _reading():
            rows = self._all("text", "vector")
        vectors = (v.values.to_numpy() if v.is_valid else None for v in rows["vector"])
        texts = rows["text"].to_pylist()
        return list(map(Row, self.pages, self.positions.tolist(), texts, vectors))

    def nearest(
        self, vector: Vector, count: int, among: Collection[str] | None
    ) -> tuple[Numbers, Vector]:
        """Rows of those pages, or of all, with their cosines."""
        if len(vector) != self._width or (among is not None and not among):
            return np.empty(0, np.intp), np.empty(0, np.float32)
        search = self._table.search(vector).distance_type("dot").limit(count)
        search = search if among is None else search.where(_among(among), prefilter=True)
        rows, distances = self._found(search, "_distance")
        return rows, 1 - distances

    def _holding(self, words: str, in_part: bool) -> tuple[Numbers, Vector]:
        """The rows that have all of their tokens, or any, with their BM25 scores."""
        from lancedb.query import FullTextOperator, MatchQuery

        operator = FullTextOperator.OR if in_part else FullTextOperator.AND
        query = MatchQuery(searchable(words), "text", operator=operator)
        return self._found(self._table.search(query).limit(max(1, len(self.pages))), "_score")

    def _found(self, search: Any, score: str) -> tuple[Numbers, Vector]:
        with _reading():
            rows = search.select([score]).with_row_id(True).to_arrow()
        places = np.searchsorted(self._ids, rows["_rowid"].to_numpy(), sorter=self._by_id)
        return self._by_id[places], rows[score].to_numpy()

    def _all(self, *columns: str) -> Any:
        return self._table.search().select([*columns]).with_row_id(True).limit(None).to_arrow()


def _among(pages: Collection[str]) -> str:
    ids = ",".join("'{}'".format(page.replace("'", "''")) for page in pages)
    return f"page IN ({ids})"


@cache
def load_lancedb() -> Any:
    os.environ.setdefault("LANCE_LOG", "error")
    os.environ.setdefault("LANCEDB_LOG", "error")
    # Its client for remote catalogs would take half the time of the import.
    _defer("lance_namespace_urllib3_client")
    import lancedb

    return lancedb


def _defer(package: str) -> None:
    """Its modules can be imported, and its own `__init__` runs once a name in it is asked for."""
    if package in sys.modules or not (spec := find_spec(package)) or not (loader := spec.loader):
        return
    module = sys.modules[package] = module_from_spec(spec)

    def load(name: str) -> Any:
        if name.startswith("__") and name not in ("__all__", "__version__"):
            raise AttributeError(name)  # Tools that look at every module ask for these.
        del vars(module)["__getattr__"]
        loader.exec_module(module)
        return getattr(module, name)

    vars(module)["__getattr__"] = load


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except TABLE_ERRORS as error:
        raise WikiError(
            "The search index is missing or damaged. Run `wiki build` to repair it, or "
            "`wiki build --force` if that finds nothing to do."
        ) from error


def _arrow(rows: Iterable[Row], width: int = 1) -> Any:
    """None if there are none. They are taken in parts, since as objects they need much memory."""
    import pyarrow as pa

    rows, ahead = tee(rows)
    width = next((len(row.vector) for row in ahead if row.vector is not None), width)
    del ahead
    parts = [_record_batch(part, width) for part in batches(rows, lambda _: 1, 4096)]
    return pa.Table.from_batches(parts) if parts else None


def _record_batch(rows: Sequence[Row], width: int) -> Any:
    import pyarrow as pa

    zeros, is_null = np.zeros(width, np.float32), pa.array([row.vector is None for row in rows])
    flat = np.concatenate([zeros if row.vector is None else row.vector for row in rows], dtype="f4")
    columns = {
        "page": pa.array([row.page for row in rows], pa.string()),
        "position": pa.array([row.position for row in rows], pa.int32()),
        "text": pa.array([row.text for row in rows], pa.string()),
        "vector": pa.FixedSizeListArray.from_arrays(flat, width, mask=is_null),
    }
    return pa.record_batch(columns)
