"""The adapter for sentence-transformers, which takes seconds to import."""

import logging
import os
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from wiki_build.errors import UsageError, WikiError
from wiki_build.importing import import_without
from wiki_build.models.local import MULTILINGUAL_MODEL
from wiki_build.models.vectors import Vector

# The hub's client reads this once, as it is imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

T = TypeVar("T")
_LOG = logging.getLogger(__name__)
# Calls with different options cannot share a tokenizer, and should not each load the model.
_IN_USE = threading.Lock()
PRECISION_VARIABLE = "WIKI_PRECISION"
# For fewer texts, converting the weights costs what half precision saves.
_MANY = 32
# In tokens: about what another batch costs.
_MOST_PADDING = 64
# In a batch. With larger ones, the cores' shares would be uneven.
_MOST_TEXTS = 32
# A passage has about 120 tokens, and one that is dense with names and figures up to twice that.
_LONGEST_PASSAGE = 256


def encode(model: str, texts: Sequence[str], are_queries: bool = False) -> Vector:
    """One unit vector for each text. The library takes a GPU if there is one."""
    with _IN_USE:
        loaded = load_model(model)
        encoder = loaded.encode_query if are_queries else loaded.encode_document
        vectors: dict[int, Vector] = {}

        def encode_group(places: list[int]) -> None:
            with _precision(loaded.device.type, len(texts)):
                alike = [texts[place] for place in places]
                made = encoder(alike, normalize_embeddings=True, show_progress_bar=False)
            vectors.update(zip(places, made, strict=True))

        *others, shortest = _of_like_length(loaded, texts)
        # Alone, since the first call changes the tokenizer's options.
        encode_group(shortest)
        if others:
            _side_by_side(encode_group, others)
    return np.asarray([vectors[place] for place in range(len(texts))], dtype=np.float32)


def _side_by_side(work: Callable[[T], None], items: Sequence[T]) -> None:
    """Cores that share one small batch often wait for each other, and long on a busy machine."""
    import torch

    cores = torch.get_num_threads()
    at_once = min(cores, len(items))
    try:
        with ThreadPoolExecutor(at_once, "", torch.set_num_threads, (cores // at_once,)) as threads:
            list(threads.map(work, items))
    finally:
        torch.set_num_threads(cores)


def _of_like_length(loaded: Any, texts: Sequence[str]) -> list[list[int]]:
    """Their places. A batch is padded to its most tokens, but the library sorts by characters."""
    tokenizer = getattr(loaded, "tokenizer", None)
    if len(texts) < _MANY or loaded.device.type != "cpu" or not callable(tokenizer):
        return [[*range(len(texts))]]
    tokens = tokenizer(list(texts), truncation=True, max_length=loaded.max_seq_length)["input_ids"]
    groups: list[list[int]] = []
    longest = padding = 0
    for place in sorted(range(len(texts)), key=lambda place: -len(tokens[place])):
        padding += longest - len(tokens[place])
        if not groups or padding > _MOST_PADDING or len(groups[-1]) == _MOST_TEXTS:
            groups.append([])
            longest, padding = len(tokens[place]), 0
        groups[-1].append(place)
    return groups


def tokenized(model: str, *texts: str, **options: object) -> Any:
    with _IN_USE:
        return load_model(model).tokenizer(*texts, **options)


def is_loaded() -> bool:
    """Whether `encode` needs no import, which is not safe beside another thread's."""
    return load_model.cache_info().currsize > 0


def load_ahead(model: str) -> None:
    """`model` is the likely one, or "". The first `encode` meets the same fault, and reports it."""
    import_library()
    with suppress(WikiError):
        if model:
            load_model(model)


def import_library() -> None:
    # These serve training and sparse models, and would take a quarter of the time.
    unused = ("sklearn.metrics", "scipy.stats", "scipy.sparse", "scipy.optimize")
    import_without("sentence_transformers", *unused)
    import sentence_transformers  # noqa: F401


def _precision(device: str, count: int) -> AbstractContextManager[object]:
    import torch

    wanted = os.environ.get(PRECISION_VARIABLE) or "auto"
    if wanted not in ("auto", "full", "half"):
        raise UsageError(f"{PRECISION_VARIABLE} is {wanted!r}. Set it to auto, full or half.")
    is_half = wanted == "half" or (wanted == "auto" and count >= _MANY and has_bf16(device))
    return torch.autocast(device, torch.bfloat16) if is_half else nullcontext()


def has_bf16(device: str) -> bool:
    """Without these instructions it is emulated, and slower than full precision."""
    import torch

    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    tests = ("_is_amx_tile_supported", "_is_avx512_bf16_supported")
    return device == "cpu" and any(getattr(torch.cpu, test, bool)() for test in tests)


@lru_cache(maxsize=2)
def load_model(model: str) -> Any:
    def load(local_only: bool) -> Any:
        from sentence_transformers import SentenceTransformer

        loaded = SentenceTransformer(model, local_files_only=local_only)
        # The E5 models need prompts, and do not declare them.
        if re.search(r"\be5\b", Path(model).name) and not any(loaded.prompts.values()):
            loaded.prompts |= {"query": "query: ", "document": "passage: "}
        # The multilingual model would drop what follows its 128th token, though it can read on.
        if model == MULTILINGUAL_MODEL:
            loaded.max_seq_length = _LONGEST_PASSAGE
        return loaded

    setting = "`model` under [embedding]"
    return load_or_download(model, load, "embedding", setting, "sentence-transformers")


def load_tokenizer(model: str, local_only: bool) -> Any:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model, local_files_only=local_only)
    # Without its files, as after half a download, the library makes one that knows no word.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise OSError("the files of its tokenizer are missing")
    return tokenizer


def load_or_download(
    model: str, load: Callable[[bool], T], kind: str, setting: str, library: str
) -> T:
    """`load` is told whether to keep to the files at hand. The other arguments are for messages."""
    import_library()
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
        except (OSError, ValueError, TypeError):  # The last is for a module without its settings.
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
