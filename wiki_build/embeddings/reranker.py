"""The adapter for a cross-encoder, which reads a question and a passage together."""

import platform
import threading
import time
import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from wiki_build.embeddings.encoder import load_or_download
from wiki_build.errors import UsageError, WikiError

_IN_USE = threading.Lock()
_LONGEST = 256
# By model: when it could not be downloaded, and why. No question waits for another try at once.
_FAILED: dict[str, tuple[float, WikiError]] = {}
_SECONDS_BETWEEN_TRIES = 600


def relevance(model: str, question: str, passages: Sequence[str]) -> list[float]:
    """A logit for each passage. Raises `WikiError` if the model is not to be had."""
    return [_relevance(model, question, passage) for passage in passages]


@lru_cache(maxsize=4096)
def _relevance(model: str, question: str, passage: str) -> float:
    # One pair at a time needs no padding, and its score does not vary with the others.
    with _IN_USE:
        loaded = _loaded(model)
        import torch

        cut = {"truncation": True, "max_length": _LONGEST, "return_tensors": "pt"}
        pair = loaded.tokenizer(question, passage, **cut).to(loaded.device)
        with torch.inference_mode():
            return round(float(loaded.model(**pair).logits[0, -1]), 3)


def _loaded(model: str) -> Any:
    when, error = _FAILED.get(model, (0, None))
    if error and time.monotonic() - when < _SECONDS_BETWEEN_TRIES:
        raise error
    try:
        return _load(model)
    except WikiError as failure:
        if not isinstance(failure, UsageError):
            _FAILED[model] = time.monotonic(), failure
        raise


@lru_cache(maxsize=2)
def _load(model: str) -> Any:
    def load(local_only: bool) -> Any:
        from sentence_transformers import CrossEncoder

        return CrossEncoder(model, local_files_only=local_only).float().eval()

    setting = "`reranker` under [asking]"
    loaded = load_or_download(model, load, "reranking", setting, "sentence-transformers")
    if loaded.device.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64"):
        _quantize(loaded.model)
    return loaded


def _quantize(network: Any) -> None:
    """In int8 it takes two thirds of the time."""
    import torch
    from torch.ao import quantization

    with warnings.catch_warnings(action="ignore"):
        layers = {torch.nn.Linear: quantization.per_channel_dynamic_qconfig}
        quantization.quantize_dynamic(network, layers, inplace=True)
