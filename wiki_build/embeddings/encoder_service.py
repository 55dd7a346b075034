"""The other end of `encoder_process`. It ends when its input does, so it outlives no build."""

import gc
import os
import pickle
import signal
import sys
from contextlib import suppress

from wiki_build.errors import WikiError


def serve(likely_model: str) -> None:
    # Before the slow imports: Ctrl-C is for the build, which ends this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    from wiki_build.embeddings.encoder import encode, import_library, load_model

    # A library that prints must not write into the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    gc.disable()
    import_library()
    # The first request meets the same fault, and reports it.
    with suppress(WikiError):
        if likely_model:
            load_model(likely_model)
    gc.freeze()
    gc.enable()
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            model, texts = pickle.load(sys.stdin.buffer)
            reply: bytes | WikiError
            try:
                reply = encode(model, texts).tobytes()
            except WikiError as error:
                reply = error
            pickle.dump(reply, replies)
            replies.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
    os._exit(0)
