"""The adapter for LanceDB: a table of rows with a full-text index, written once and then only read.

LanceDB could change it in place. But deleted rows would still count in its scores, new ones would
slow each search until they are indexed, and indexing them takes longer as the table grows.
"""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wiki_build.embeddings.vectors import Vector
from wiki_build.errors import WikiError
from wiki_build.search.rows import Row, vector_matrix

Numbers = NDArray[np.intp]
# LanceDB has no errors of its own.
TABLE_ERRORS = (ValueError, RuntimeError, OSError)
_TABLE = "passages"
_TOKENS = {"stem": True, "remove_stop_words": False}
_BATCH = 4096
_WORDS_KEPT = 4096


def create_table(folder: Path, rows: Sequence[Row]) -> int:
    """Returns the table's version, or 0 if there are no rows."""
    if not rows:
        return 0
    connection = load_lancedb().connect(folder)
    from lancedb.index import FTS

    table = connection.create_table(_TABLE, _arrow(rows), on_bad_vectors="null")
    table.create_index("text", config=FTS(**_TOKENS))
    return int(table.version)


class SearchTable:
    """Rows go by their numbers. The vectors are in memory, where one pass is ten times as quick."""

    def __init__(self, folder: Path, version: int) -> None:
        with _reading():
            folder.stat()  # Connecting would create it.
            self._table = load_lancedb().connect(folder).open_table(_TABLE, version=version)
            self._load()
        self.holding = lru_cache(maxsize=_WORDS_KEPT)(self._holding)

    def rows(self) -> list[Row]:
        with _reading():
            texts = self._table.search().select(["text"]).limit(None).to_arrow()["text"].to_pylist()
        vectors = (v if has else None for v, has in zip(self.vectors, self.has_vector, strict=True))
        return list(map(Row, self.pages, self.positions, texts, vectors))

    def _load(self) -> None:
        count, width = self._table.count_rows(), self._table.schema.field("vector").type.list_size
        self.pages: list[str] = []
        self.positions: list[int] = []
        self.vectors: Vector = np.empty((count, width), np.float32)
        self.has_vector, self.lengths = np.empty(count, bool), np.empty(count, np.intp)
        self._ids = np.empty(count, np.uint64)
        for batch in self._table.search().with_row_id(True).limit(None).to_batches(_BATCH):
            own, vectors = slice(len(self.pages), len(self.pages) + len(batch)), batch["vector"]
            values = vectors.values.slice(vectors.offset * width, len(batch) * width)
            self.vectors[own] = values.to_numpy(zero_copy_only=False).reshape(-1, width)
            self.has_vector[own] = vectors.is_valid().to_numpy(zero_copy_only=False)
            self.lengths[own] = lengths_of(batch["text"])
            self._ids[own] = batch["_rowid"].to_numpy()
            self.pages += map(sys.intern, batch["page"].to_pylist())
            self.positions += batch["position"].to_pylist()
        self._by_id = np.argsort(self._ids)

    def _holding(self, word: str) -> tuple[Numbers, Vector]:
        """The rows that have a word of one token, with their BM25 scores."""
        from lancedb.query import MatchQuery

        with _reading():
            search = self._table.search(MatchQuery(word, "text")).select(["_score"])
            rows = search.with_row_id(True).limit(len(self.pages)).to_arrow()
        places = np.searchsorted(self._ids, rows["_rowid"].to_numpy(), sorter=self._by_id)
        return self._by_id[places], rows["_score"].to_numpy()


def tokens_of(text: str) -> list[str]:
    """As the full-text index has them."""
    return [token.text for token in load_lancedb().tokenize(text, **_TOKENS)]


def lengths_of(texts: Any) -> Numbers:
    """In tokens, without making them. The index leaves out the rare one of over 40 bytes."""
    import pyarrow as pa
    import pyarrow.compute as pc

    counts = pc.count_substring_regex(pa.array(texts, pa.string()), r"[\pL\pN]+")
    return np.asarray(counts, np.intp)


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


def _arrow(rows: Sequence[Row]) -> Any:
    import pyarrow as pa

    matrix, is_null = vector_matrix(rows), pa.array([row.vector is None for row in rows])
    columns = {
        "page": pa.array([row.page for row in rows], pa.string()),
        "position": pa.array([row.position for row in rows], pa.int32()),
        "text": pa.array([row.text for row in rows], pa.string()),
        "vector": pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1], mask=is_null),
    }
    return pa.Table.from_batches(pa.table(columns).to_batches(_BATCH))
