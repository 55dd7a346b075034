"""A second process, which loads and runs slow libraries while a command's own does the rest.

It ends when its input does, so it never outlives its parent.
"""

import gc
import io
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from wiki_build.errors import WikiError
from wiki_build.processes import take_input

T = TypeVar("T")


class SecondProcess(ThreadPoolExecutor):
    """It runs what is submitted, in that order. Until it is shut down, `running` gives it."""

    def __init__(self) -> None:
        super().__init__(1)
        command = [sys.executable, "-P", "-m", __name__]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.functions: set[object] = set()
        _RUNNING.append(self)

    def submit(self, function: Callable[..., T], /, *arguments: Any, **options: Any) -> Future[T]:
        self.functions.add(function)
        return super().submit(self._exchange, pickle.dumps((function, arguments, options)))

    def _exchange(self, request: bytes) -> Any:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            reply = pickle.load(self._process.stdout)
        # On Windows, a pipe with no reader gives a plain OSError.
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise WikiError(
                "The build's second process ended early, maybe for lack of memory. What it had "
                "encoded is kept; build again."
            ) from error
        if isinstance(reply, WikiError):
            raise reply
        return reply

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        if self in _RUNNING:
            _RUNNING.remove(self)
            self._process.kill()
            super().shutdown(cancel_futures=True)
            with suppress(OSError):
                self._process.communicate()


_RUNNING: list[SecondProcess] = []


def running() -> SecondProcess | None:
    return _RUNNING[-1] if _RUNNING else None


# The other end.


def _serve() -> None:
    # Ctrl-C is for the command, which ends this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(1_000_000)
    incoming, replies = io.BufferedReader(take_input()), os.fdopen(os.dup(1), "wb")
    # Libraries must not print into the replies.
    os.dup2(2, 1)
    requests: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        """In a thread, so that the command's end is noticed also while a library loads."""
        try:
            while True:
                requests.put(pickle.load(incoming))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    with suppress(BrokenPipeError):
        while True:
            function, arguments, options = pickle.loads(requests.get())
            try:
                reply = function(*arguments, **options)
            except WikiError as error:
                reply = error
            pickle.dump(reply, replies)
            replies.flush()


if __name__ == "__main__":
    _serve()
    os._exit(0)
