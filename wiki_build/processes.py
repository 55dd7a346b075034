"""Tying a child process to its parent, and ending it with all that it started, on any system."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import Any

# For `Popen`: the child leads a group of its own, which Ctrl-C in the terminal does not reach.
OWN_GROUP: dict[str, Any]
if sys.platform == "win32":
    OWN_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    OWN_GROUP = {"start_new_session": True}
_TIME_TO_CLEAN_UP = 5


def run_in_group(
    command: Sequence[str | Path], given: bytes, timeout: float, most: int = -1, **options: Any
) -> subprocess.CompletedProcess[bytes]:
    """As `subprocess.run`, which ends only the child itself. It reads `most` bytes of output."""
    # Files and not pipes, which a process that the child leaves behind would hold open.
    with (
        tempfile.TemporaryFile() as stdin,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        stdin.write(given)
        stdin.seek(0)
        child = subprocess.Popen(
            command, stdin=stdin, stdout=out, stderr=err, **OWN_GROUP, **options
        )
        try:
            status = child.wait(timeout)
        except BaseException:
            _stop(child)
            raise
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(command, status, out.read(most), err.read(most))


def _stop(child: subprocess.Popen[bytes]) -> None:
    """Gently at first, so that a program such as git removes its locks."""
    with suppress(OSError, subprocess.TimeoutExpired):
        if sys.platform != "win32":
            os.killpg(child.pid, signal.SIGTERM)
            child.wait(_TIME_TO_CLEAN_UP)
    kill_group(child.pid)
    child.kill()
    child.wait()


def kill_group(leader: int) -> None:
    """Of a process that leads a group. It is no error if all have ended."""
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
        else:
            os.killpg(leader, signal.SIGKILL)


def end_with(parent: int) -> None:
    """This process ends when its parent does, also by a kill. Ctrl-C is for the parent."""
    import psutil

    def wait() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


def take_input() -> FileIO:
    """The standard input, for a thread to wait on. The process is left with an empty one.

    On Windows, while a thread reads that pipe, loading numpy or starting a child hangs.
    """
    pipe = os.fdopen(os.dup(0), "rb", buffering=0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return pipe
