"""A `wiki` command that keeps running, and waiting for what it should bring about."""

import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import httpx

# Only a failing test waits so long.
PATIENCE = 240


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def until(condition, patience=PATIENCE, pause=0.05):
    end = time.monotonic() + patience
    while not (found := condition()):
        assert time.monotonic() < end, f"{condition} did not come true"
        time.sleep(pause)
    return found


def graphql(port, query):
    """Just after the start, a busy machine can answer a read with only errors. A reader tries again."""
    url, end = f"http://127.0.0.1:{port}/graphql", time.monotonic() + PATIENCE
    while "data" not in (reply := httpx.post(url, json={"query": query}, timeout=PATIENCE).json()):
        print(reply)
        assert not query.startswith("mutation") and time.monotonic() < end, reply
        time.sleep(0.5)
    return reply["data"]


def runs_of(port):
    """The newest first."""
    query = "{ runsOrError { ... on Runs { results { jobName status tags { key value } } } } }"
    runs = graphql(port, query)["runsOrError"]["results"]
    return [run | {"tags": {tag["key"]: tag["value"] for tag in run["tags"]}} for run in runs]


class Running:
    def __init__(self, process):
        self.process, self.lines = process, []
        threading.Thread(target=lambda: self.lines.extend(process.stdout), daemon=True).start()

    def says(self, words):
        def has_said():
            assert self.process.poll() is None, "".join(self.lines)
            return any(words in line for line in self.lines[:])

        until(has_said)

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)


@contextmanager
def running(root, *arguments, program=(sys.executable, "-m", "wiki_cli"), **options):
    command = [*program, "-C", root, *map(str, arguments)]
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    command = Running(process)
    try:
        yield command
    finally:
        command.stop()
        print("".join(command.lines))
