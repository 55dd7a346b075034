"""Vectors as they are stored and combined."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from wiki_build.hashing import digest_text
from wiki_build.models.local import ENGLISH_MODEL, MULTILINGUAL_MODEL
from wiki_build.store.ledger import Ledger

Vector = NDArray[np.float32]
# A page's vector is kept as whole numbers of this scale. Their dot products stay below 2**24,
# where float32 is exact, so a score is the same in any batch and on any machine.
POINT_SCALE = 2048
# A passage is embedded without its headings, so that renaming one costs a single short text.
# Their vector is mixed in afterwards with this weight.
_CONTEXT_WEIGHT = 0.5


class Embedding(Struct, frozen=True):
    """A page's place among the others."""

    # A hash of the texts and the model. The vectors themselves vary in their last digits.
    version: str
    point: bytes


def vector_key(model: str, text: str) -> str:
    # Any other model may have a prompt for documents, and a vector made without it must not count.
    prompted = "" if model in (ENGLISH_MODEL, MULTILINGUAL_MODEL) else "document\0"
    return digest_text(f"{prompted}{model}\0{text}")[:32]


def pack(vector: Vector) -> bytes:
    return vector.astype("<f2").tobytes()


def stored_vector(ledger: Ledger, model: str, text: str) -> Vector | None:
    data = ledger.vectors.get(vector_key(model, text))
    return None if data is None else np.frombuffer(data, "<f2").astype(np.float32)


def in_context(vector: Vector, context: Vector | None) -> Vector:
    return vector if context is None else _unit(vector + np.float32(_CONTEXT_WEIGHT) * context)


def row_products(matrix: Vector, vector: Vector) -> Vector:
    """`@` would start BLAS's threads, which go on spinning and slow the encoder's next call."""
    products: Vector = np.einsum("ij,j->i", matrix, vector)
    return products


def page_point(passages: Sequence[tuple[Vector, int]], context: Vector | None) -> bytes:
    """The mean of the passages, each weighted by its length, in context."""
    if passages:
        mean = _unit(np.sum([vector * np.float32(size) for vector, size in passages], axis=0))
        return np.rint(in_context(mean, context) * POINT_SCALE).astype("<i2").tobytes()
    return b"" if context is None else page_point([(context, 1)], None)


def point_matrix(points: Sequence[bytes]) -> Vector:
    """A page with nothing to embed lies at the origin, near to nothing."""
    width = max(map(len, points), default=0)
    data = b"".join(point or bytes(width) for point in points)
    return np.frombuffer(data, "<i2").reshape(len(points), width // 2).astype(np.float32)


def _unit(vector: Vector) -> Vector:
    unit: Vector = vector / np.float32(np.linalg.norm(vector) or 1)
    return unit
