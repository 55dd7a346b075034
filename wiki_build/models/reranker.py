"""The adapter for a cross-encoder, which reads a question and a passage together."""

import platform
import threading
import time
import warnings
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

from wiki_build.errors import UsageError, WikiError
from wiki_build.models.encoder import has_bf16, load_or_download, load_tokenizer, tokenized
from wiki_build.models.local import MULTILINGUAL_MODEL, MULTILINGUAL_RERANKER

_IN_USE = threading.Lock()
_LONGEST = 256
# By model: when it could not be downloaded, and why. No question waits for another try at once.
_FAILED: dict[str, tuple[float, WikiError]] = {}
_SECONDS_BETWEEN_TRIES = 600


def relevance(
    model: str, question: str, passages: Sequence[str], embedder: str = ""
) -> list[float]:
    """A logit for each passage. Raises `WikiError` if the model is not to be had."""
    # These two have the same tokenizer, of which a second copy would take 380 MB.
    shared = embedder if (model, embedder) == (MULTILINGUAL_RERANKER, MULTILINGUAL_MODEL) else ""
    return [_relevance(model, shared, question, passage) for passage in passages]


def forget_failures() -> None:
    _FAILED.clear()


@lru_cache(maxsize=4096)
def _relevance(model: str, shared: str, question: str, passage: str) -> float:
    # One pair at a time needs no padding, and its score does not vary with the others.
    with _IN_USE:
        network, tokenize = _loaded(model, shared)
        import torch

        pair = tokenize(
            question, passage, truncation=True, max_length=_LONGEST, return_tensors="pt"
        )
        with torch.inference_mode():
            return round(float(network(**pair.to(network.device)).logits[0, -1]), 3)


def _loaded(model: str, shared: str) -> Any:
    when, error = _FAILED.get(model, (0, None))
    if error and time.monotonic() - when < _SECONDS_BETWEEN_TRIES:
        raise error
    try:
        return _load(model, shared)
    except WikiError as failure:
        if not isinstance(failure, UsageError):
            _FAILED[model] = time.monotonic(), failure
        raise


@lru_cache(maxsize=2)
def _load(model: str, shared: str) -> tuple[Any, Any]:
    def load(local_only: bool) -> tuple[Any, Any]:
        from sentence_transformers.util import get_device_name
        from transformers import AutoModelForSequenceClassification

        network = AutoModelForSequenceClassification.from_pretrained(
            model, local_files_only=local_only
        )
        tokenize = partial(tokenized, shared) if shared else load_tokenizer(model, local_only)
        return network.to(get_device_name()).float().eval(), tokenize

    setting = "`reranker` under [asking]"
    network, tokenize = load_or_download(model, load, "reranking", setting, "sentence-transformers")
    # In int8 this model's logits are off by about 0.3, ten times as much as the English one's.
    if model == MULTILINGUAL_RERANKER and has_bf16(network.device.type):
        network.bfloat16()
    elif network.device.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64"):
        _quantize(network)
    return network, tokenize


def _quantize(network: Any) -> None:
    """In int8 it takes a third to two thirds of the time."""
    import torch
    from torch.ao import quantization

    with warnings.catch_warnings(action="ignore"):
        layers = {torch.nn.Linear: quantization.per_channel_dynamic_qconfig}
        quantization.quantize_dynamic(network, layers, inplace=True)
