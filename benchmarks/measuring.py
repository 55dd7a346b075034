"""Running a command as a user would, with its time and peak memory."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

WIKI = str(Path(sys.executable).with_name("wiki"))
MAXRSS_PER_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10
_SMALL_PARENT = """
import os, subprocess, sys
print(os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)[2].ru_maxrss)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    status: int
    output: str


def measure(*command):
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    megabytes = usage.ru_maxrss / MAXRSS_PER_MEGABYTE
    return Run(time.perf_counter() - start, megabytes, os.waitstatus_to_exitcode(status), output)


def own_megabytes(*command):
    """For a small command: a process begins with its parent's peak as its own."""
    return int(measure(sys.executable, "-c", _SMALL_PARENT, *command).output) / MAXRSS_PER_MEGABYTE


def wiki(project, *arguments):
    """The run, and its JSON. Anything but success ends the benchmark."""
    run = measure(WIKI, "-C", str(project), *arguments, "--json")
    if run.status:
        sys.exit(f"wiki {' '.join(arguments)} ended with {run.status}: {run.output}")
    return run, json.loads(run.output)


def project_from(corpus, folder):
    project = Path(folder)
    shutil.copytree(corpus, project / "raw", copy_function=shutil.copyfile)
    for path in (project / "raw", *project.rglob("*/")):
        path.chmod(0o755)
    return project
