"""Ending a child process with all that it has started, on any system."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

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
