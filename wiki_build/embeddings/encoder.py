"""The adapter for sentence-transformers, which takes seconds to import."""

import logging
import os
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from wiki_build.embeddings.vectors import Vector
from wiki_build.errors import UsageError, WikiError

T = TypeVar("T")
_LOG = logging.getLogger(__name__)
# Threads cannot share a tokenizer, and should not each load the model.
_IN_USE = threading.Lock()


def encode(model: str, texts: Sequence[str]) -> Vector:
    """One unit vector for each text."""
    with _IN_USE:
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
    def load(local_only: bool) -> Any:
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(model, local_files_only=local_only)

    setting = "`model` under [embedding]"
    return load_or_download(model, load, "embedding", setting, "sentence-transformers")


def load_or_download(
    model: str, load: Callable[[bool], T], kind: str, setting: str, library: str
) -> T:
    """`load` is told whether to keep to the files at hand. The other arguments are for messages."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()

    @retry(
        retry=retry_if_exception_type((ConnectionError, TimeoutError)),
        stop=stop_after_attempt(3),
        wait=wait_exponential(),
        reraise=True,
    )
    def download() -> T:
        return load(False)

    try:
        try:
            # Without this, every load would first ask the hub for news.
            return load(True)
        except (OSError, ValueError):
            if Path(model).is_dir():
                raise
            _LOG.warning("Downloading the %s model %s. This happens once.", kind, model)
            return download()
    except WikiError:
        raise
    except Exception as error:  # The hub's clients and the model loaders share no base class.
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        if Path(model).is_dir():
            raise UsageError(
                f"The {kind} model in {model} could not be loaded: {cause}\nSet {setting} in "
                f"wiki.toml to a folder that {library} saved."
            ) from error
        raise WikiError(
            f"The {kind} model {model} could not be loaded: {cause}\nIt is downloaded once from "
            f"huggingface.co. Check the connection, or set {setting} in wiki.toml to another name "
            "or to a folder."
        ) from error
