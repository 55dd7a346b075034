"""Runs a module until standard input closes, as it does also when the parent is killed."""

import os
import runpy
import signal
import sys
import threading
import time
from typing import BinaryIO

from wiki_build.processes import kill_group, take_input

_STOP_SECONDS = 15


def _stop_with_parent(pipe: BinaryIO) -> None:
    pipe.read(1)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGINT)
        time.sleep(_STOP_SECONDS)
    kill_group(os.getpid())


if __name__ == "__main__":
    # A shell starts a background job with Ctrl-C ignored, and its children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_stop_with_parent, args=[take_input()], daemon=True).start()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
