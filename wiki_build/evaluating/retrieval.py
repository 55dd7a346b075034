"""Plain retrieval of chunks: BM25, and BM25 fused with the wiki's embedding model."""

from collections import defaultdict
from collections.abc import Sequence

import bm25s
from bm25s.stopwords import STOPWORDS_EN

from wiki_build.answering.passages import highest
from wiki_build.answering.query import embed
from wiki_build.answering.snapshot import Snapshot
from wiki_build.build.progress import Progress
from wiki_build.embeddings.vectors import Vector, page_point, point_matrix, stored_vector
from wiki_build.evaluating.chunks import Chunk
from wiki_build.text.language import fold, size
from wiki_build.text.words import stem, words

# The usual constants of reciprocal-rank fusion.
_DEPTH = 100
_RANK_OFFSET = 60
_BATCH = 256
_STOP_WORDS = frozenset(STOPWORDS_EN)


class Retriever:
    """It lives in memory alone."""

    def __init__(self, snapshot: Snapshot, chunks: Sequence[Chunk], progress: Progress) -> None:
        self._chunks = chunks
        self._snapshot = snapshot
        progress.stage("Indexing chunks for plain retrieval", len(chunks))
        terms = []
        for chunk in chunks:
            # The library cannot index a corpus that has no term at all.
            terms.append(_terms(chunk.text) or [""])
            progress.advance()
        self._bm25 = bm25s.BM25()
        self._bm25.index(terms, show_progress=False)
        vectors = self._vectors(snapshot, progress)
        self._points = point_matrix(
            [
                page_point([(vectors[t], size(t)) for t in c.prose], vectors[c.heading])
                for c in chunks
            ]
        )

    def bm25(self, question: str, limit: int) -> list[Chunk]:
        return [self._chunks[number] for number in self._by_words(question, limit)]

    def hybrid(self, question: str, limit: int) -> list[Chunk]:
        depth = max(_DEPTH, limit)
        by_meaning = highest(self._points @ embed(self._snapshot, [question])[0], depth)
        scores: dict[int, float] = defaultdict(float)
        for ranking in (self._by_words(question, depth), by_meaning):
            for rank, number in enumerate(ranking, start=1):
                scores[number] += 1 / (_RANK_OFFSET + rank)
        return [self._chunks[n] for n in sorted(scores, key=lambda n: -scores[n])[:limit]]

    def _by_words(self, question: str, limit: int) -> list[int]:
        if not (terms := _terms(question)):
            return []
        scores = self._bm25.get_scores(terms)
        return [number for number in highest(scores, limit) if scores[number] > 0]

    def _vectors(self, snapshot: Snapshot, progress: Progress) -> dict[str, Vector]:
        """The ledger has a vector for each text that stands unchanged on a page."""
        texts = dict.fromkeys(t for chunk in self._chunks for t in (chunk.heading, *chunk.prose))
        stored = ((t, stored_vector(snapshot.ledger, snapshot.generation.model, t)) for t in texts)
        vectors = {text: vector for text, vector in stored if vector is not None}
        # Texts of like length in a batch need little padding.
        missing = sorted((text for text in texts if text not in vectors), key=size)
        progress.stage("Embedding text that is on no page", len(missing))
        for start in range(0, len(missing), _BATCH):
            batch = missing[start : start + _BATCH]
            vectors.update(zip(batch, embed(snapshot, batch, are_queries=False), strict=True))
            progress.advance(len(batch))
        return vectors


def _terms(text: str) -> list[str]:
    return [stem(word) for word in words(text) if fold(word) not in _STOP_WORDS]
