"""Tying a child process to its parent, and ending it with all that it started, on any system."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

# For `Popen`: the child leads a group of its own, which Ctrl-C in the terminal does not reach.
OWN_GROUP: dict[str, Any]
if sys.platform == "win32":
    OWN_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    OWN_GROUP = {"start_new_session": True}


def kill_group(leader: int) -> None:
    """Of a process that leads a group. It is no error if all have ended."""
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
        else:
            os.killpg(leader, signal.SIGKILL)


def take_input() -> BinaryIO:
    """The standard input, for a thread to wait on. The process is left with an empty one.

    On Windows, while a thread reads that pipe, loading numpy or starting a child hangs.
    """
    pipe = os.fdopen(os.dup(0), "rb", buffering=0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return pipe
