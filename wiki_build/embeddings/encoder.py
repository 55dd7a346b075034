"""The adapter for sentence-transformers, which takes seconds to import."""

import logging
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from wiki_build.embeddings.vectors import Vector
from wiki_build.errors import UsageError, WikiError

_LOG = logging.getLogger(__name__)


def encode(model: str, texts: Sequence[str]) -> Vector:
    """One unit vector for each text."""
    vectors = load_model(model).encode(
        list(texts), normalize_embeddings=True, show_progress_bar=False
    )
    return np.asarray(vectors, dtype=np.float32)


def locate_model(model: str, project_root: Path) -> str:
    """A model may be a folder, given from the project's root."""
    folder = project_root / Path(model).expanduser()
    return str(folder) if (folder / "config.json").is_file() else model


@lru_cache(maxsize=2)
def load_model(model: str) -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from sentence_transformers import SentenceTransformer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()

    @retry(
        retry=retry_if_exception_type((ConnectionError, TimeoutError)),
        stop=stop_after_attempt(3),
        wait=wait_exponential(),
        reraise=True,
    )
    def download() -> Any:
        return SentenceTransformer(model)

    try:
        try:
            # Without this, every load would first ask the hub for news.
            return SentenceTransformer(model, local_files_only=True)
        except (OSError, ValueError):
            _LOG.warning("Downloading the embedding model %s. This happens once.", model)
            return download()
    except Exception as error:  # The hub's clients and the model loaders share no base class.
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        if Path(model).is_dir():
            raise UsageError(
                f"The embedding model in {model} could not be loaded: {cause}\nSet `model` under "
                "[embedding] in wiki.toml to a folder that sentence-transformers saved."
            ) from error
        raise WikiError(
            f"The embedding model {model} could not be loaded: {cause}\nIt is downloaded once from "
            "huggingface.co. Check the connection, or set `model` under [embedding] in wiki.toml "
            "to another name or to a folder."
        ) from error
