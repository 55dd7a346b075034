"""An encoder in a second process, which loads while this one imports and reads."""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache

from wiki_build.errors import WikiError


class EncoderProcess:
    def __init__(self, model: str, meanwhile: Callable[[], None]) -> None:
        self._meanwhile = cache(meanwhile)
        self._process: subprocess.Popen[bytes] | None = _start(model)

    def encode(self, model: str, texts: Sequence[str]) -> bytes:
        """The vectors as rows of float32."""
        self._process = self._process or _start(model)
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        try:
            with _naming_an_early_end():
                pickle.dump((model, list(texts)), requests)
                requests.flush()
            if threading.current_thread() is threading.main_thread():
                self._meanwhile()
            with _naming_an_early_end():
                reply: bytes | WikiError = pickle.load(replies)
        except BaseException:
            # Or else the next request would get this one's vectors.
            self.close()
            raise
        if isinstance(reply, WikiError):
            raise reply
        return reply

    def close(self) -> None:
        """It starts again if it is needed."""
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError):
                process.communicate()


@contextmanager
def _naming_an_early_end() -> Iterator[None]:
    try:
        yield
    # On Windows, a pipe with no reader gives a plain OSError.
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        raise WikiError(
            "The embedding model's process ended early, maybe for lack of memory. What it had "
            "encoded is kept; build again."
        ) from error


def _start(model: str) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", "wiki_build.models.encoder_service", model]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


_RUNNING: list[EncoderProcess] = []


@contextmanager
def encoding_aside(model: str, meanwhile: Callable[[], None]) -> Iterator[None]:
    """`model` is the likely one, or "". `meanwhile` is done while the first vectors are awaited."""
    if "sentence_transformers" in sys.modules:
        yield
        return
    _RUNNING.append(EncoderProcess(model, meanwhile))
    try:
        yield
    finally:
        _RUNNING.pop().close()


def running() -> EncoderProcess | None:
    return _RUNNING[-1] if _RUNNING else None
