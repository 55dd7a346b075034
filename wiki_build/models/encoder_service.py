"""The other end of `encoder_process`. It ends when its input does, so it outlives no build."""

import gc
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import BinaryIO

from wiki_build.errors import WikiError

# Each names a model, and has the texts.
_Requests = SimpleQueue[tuple[str, list[str]]]


def serve(likely_model: str) -> None:
    # Before the slow imports: Ctrl-C is for the build, which ends this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    incoming, replies = _take_pipes()
    requests: _Requests = SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    gc.disable()
    from wiki_build.models.encoder import encode, import_library, load_model

    import_library()
    # The first request meets the same fault, and reports it.
    with suppress(WikiError):
        if likely_model:
            load_model(likely_model)
    gc.freeze()
    gc.enable()
    with suppress(BrokenPipeError):
        while True:
            reply: bytes | WikiError
            try:
                reply = encode(*requests.get()).tobytes()
            except WikiError as error:
                reply = error
            pickle.dump(reply, replies)
            replies.flush()


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Libraries must not print into the replies, or on Windows wait for the input as they load."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes


def _listen(incoming: BinaryIO, requests: _Requests) -> None:
    """In a thread, so that the end of the build is noticed also while a model loads."""
    try:
        while True:
            requests.put(pickle.load(incoming))
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve(sys.argv[1])
    os._exit(0)
