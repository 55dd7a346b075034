"""The vectors of chats' words, from the wiki's embedding model."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from wiki_build.build.progress import Progress
from wiki_build.embeddings.choice import ENGLISH_MODEL, MULTILINGUAL_MODEL
from wiki_build.embeddings.encoder import encode
from wiki_build.embeddings.location import locate_model
from wiki_build.embeddings.vectors import Vector, pack, vector_key
from wiki_build.ledger.store import Ledger
from wiki_build.project import Project
from wiki_build.text.words import is_english

_BATCH = 256
_UNRELATED = (
    "The ferry leaves the island at dawn.",
    "Knead the dough until it is smooth.",
    "Interest is paid at the end of each quarter.",
    "A violin has four strings.",
    "Restart the printer after the update.",
    "Owls hunt mice by their sound.",
)


def model_for(project: Project, ledger: Ledger, texts: Iterable[str]) -> str:
    """The wiki's, unless that knows only English and some chat is in another language."""
    named = project.settings.embedding.model
    model = (ledger.published().model or ENGLISH_MODEL) if named == "auto" else named
    is_enough = model != ENGLISH_MODEL or all(map(is_english, texts))
    return model if is_enough else MULTILINGUAL_MODEL


class Meaning:
    def __init__(self, project: Project, ledger: Ledger, model: str, progress: Progress) -> None:
        self._ledger, self._model, self._progress = ledger, model, progress
        self._location = locate_model(model, project.root)

    def store(self, texts: Iterable[str]) -> None:
        """Committed batch by batch, so that no later run embeds them again."""
        keys = {vector_key(self._model, text): text for text in texts}
        missing = sorted(
            (k for k in keys if k not in self._ledger.vectors), key=lambda k: len(keys[k])
        )
        self._progress.stage("Embedding chats", len(missing))
        for start in range(0, len(missing), _BATCH):
            batch = missing[start : start + _BATCH]
            vectors = self.passing([keys[key] for key in batch])
            with self._ledger.transaction():
                self._ledger.vectors.put(dict(zip(batch, map(pack, vectors), strict=True)))
            self._progress.advance(len(batch))

    def mean(self, texts: Sequence[str]) -> Vector:
        """Of texts that are stored."""
        rows = (self._ledger.vectors.get(vector_key(self._model, text)) or b"" for text in texts)
        total = np.sum([np.frombuffer(row, "<f2") for row in rows], axis=0, dtype=np.float32)
        return np.asarray(total / (np.linalg.norm(total) or 1), np.float32)

    def passing(self, texts: Sequence[str]) -> Vector:
        """For texts that are compared once."""
        return encode(self._location, texts)

    def cosine_for(self, likeness: float) -> float:
        """Likeness runs from 0 for unrelated texts, to which some models give a cosine of 0.7."""
        return self._floor + likeness * (1 - self._floor)

    @cached_property
    def _floor(self) -> float:
        if self._model in (ENGLISH_MODEL, MULTILINGUAL_MODEL):
            return 0
        self.store(_UNRELATED)
        vectors = np.array([self.mean([text]) for text in _UNRELATED])
        return max(0, float(np.median((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)])))
