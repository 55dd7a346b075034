"""Dagster's web server and daemon, on one project."""

import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any, Self

import dagster as dg
import httpx
import yaml

from assets import PROJECT_VARIABLE
from assets.instance import open_instance
from assets.run import JOB_TAG, fail_abandoned_runs
from wiki_build.errors import UsageError, WikiError
from wiki_build.hashing import digest_value
from wiki_build.pipeline.assets import items_of
from wiki_build.processes import OWN_GROUP, kill_group
from wiki_build.project import Project
from wiki_build.store.ledger import open_ledger
from wiki_build.store.lock import writer_lock

HOST = "127.0.0.1"
_STOP_SECONDS = 20
_RELOAD_SECONDS = 600
# Most edits change some page's neighbours. For that alone, the catalog is reloaded only after
# this many times as long as its last reload took.
_RELOAD_PAUSE = 30
_MOST_LOG_BYTES = 2**24
# Launching a run takes an event for each of its assets.
_BATCHED = {"DAGSTER_EVENT_BATCH_SIZE": "500"}
_QUIET = ("--log-level", "warning")
_RELOAD = """mutation($name: String!) {
  reloadRepositoryLocation(repositoryLocationName: $name) { __typename }
}"""


def check_port(port: int, option: str) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise UsageError(
            f"Port {port} cannot be used: {cause}. Choose another with {option}."
        ) from error


class Services:
    """With `has_daemon`, the caller holds the keeper's lock, so that there is no second one."""

    def __init__(
        self, project: Project, port: int, stop: threading.Event, *, has_daemon: bool
    ) -> None:
        self.url = f"http://{HOST}:{port}"
        self._project, self._port, self._has_daemon = project, port, has_daemon
        self._is_stopping = stop
        self._workspace = project.dagster_home / f"workspace-{port}.yaml"
        self._log = project.dagster_home / f"services-{port}.log"
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        # By part of the definitions: a hash of what is loaded.
        self._loaded: dict[str, object] = {}
        self._catalog, self._next_reload = (-1, 0, 0), 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def prepare(self) -> None:
        """Before any build begins, since two cannot both create Dagster's databases."""
        project = self._project
        with (
            open_ledger(project.ledger_file, write=True) as ledger,
            open_instance(project, ledger, thorough=True) as instance,
        ):
            if self._has_daemon:
                fail_abandoned_runs(instance, JOB_TAG)
            instance.all_instigator_state()
            instance.has_asset_key(dg.AssetKey("wiki"))

    def start(self) -> None:
        """Returns once the UI answers."""
        project = self._project
        self._log.write_bytes(b"")
        self._loaded = self._definitions(project)
        # Not the project's root, where a user's own assets/ folder would hide ours.
        folder = str(project.dagster_home)
        build = self._module("build", "assets.definitions")
        if self._has_daemon:
            # One server for both, which the daemon would otherwise start anew every minute.
            port = _free_port()
            where = ("--host", HOST, "--port", str(port), "--location-name", "build")
            what = ("-m", "assets.definitions", "-d", folder)
            self._spawn("code server", "dagster", "code-server", "start", *where, *what)
            self._await(port)
            build = {"grpc_server": {"host": HOST, "port": port, "location_name": "build"}}
            (file := project.dagster_home / "daemon.yaml").write_bytes(_workspace(build))
            self._spawn("daemon", "dagster._daemon", "run", "--workspace", str(file))
        self._workspace.write_bytes(_workspace(build, self._module("catalog", "assets.catalog")))
        where = ("--host", HOST, "--port", str(self._port), "--workspace", str(self._workspace))
        self._spawn("web server", "dagster_webserver", *where, "--code-server-log-level", "warning")
        self._await(self._port)

    def tend(self, project: Project) -> None:
        """Raises if one has ended. Has them show new pages and schedules."""
        self._project = project
        if not (self._workspace.exists() and self._log.exists()):
            # Dagster's folder is safe to delete, and `wiki forget` does.
            with writer_lock(project.state):
                self._stop()
                self.prepare()
            self.start()
            return
        self._check()
        if self._log.stat().st_size > _MOST_LOG_BYTES:
            self._log.write_bytes(b"")
        now, began = self._definitions(project), time.monotonic()
        changed = {part for part in now if now[part] != self._loaded[part]}
        if "schedules" in changed and self._reload("build"):
            self._loaded["schedules"] = now["schedules"]
        is_due = "items" in changed or ("edges" in changed and began >= self._next_reload)
        if is_due and self._reload("catalog"):
            self._loaded |= {"items": now["items"], "edges": now["edges"]}
            self._next_reload = time.monotonic() + _RELOAD_PAUSE * (time.monotonic() - began)

    def _definitions(self, project: Project) -> dict[str, object]:
        with open_ledger(project.ledger_file) as ledger, ledger.transaction():
            if (number := ledger.published().number) != self._catalog[0]:
                edges = {item.key: frozenset(item.rests_on) for item in items_of(ledger)}
                self._catalog = number, hash(frozenset(edges)), hash(frozenset(edges.items()))
        schedules = digest_value(project.settings.schedules)
        return {"schedules": schedules, "items": self._catalog[1], "edges": self._catalog[2]}

    def _reload(self, location: str) -> bool:
        query = {"query": _RELOAD, "variables": {"name": location}}
        try:
            with httpx.Client(trust_env=False, timeout=_RELOAD_SECONDS) as client:
                return client.post(f"{self.url}/graphql", json=query).is_success
        except httpx.HTTPError:
            return False

    def _module(self, location: str, module: str) -> dict[str, Any]:
        place = {"location_name": location, "working_directory": str(self._project.dagster_home)}
        return {"python_module": {"module_name": module, **place}}

    def _spawn(self, name: str, *command: str) -> None:
        home, root = self._project.dagster_home, self._project.root
        own = {"DAGSTER_HOME": str(home), PROJECT_VARIABLE: str(root)}
        with self._log.open("ab") as log:
            self._processes[name] = subprocess.Popen(
                [sys.executable, "-m", "assets.tethered", *command, *_QUIET],
                cwd=home,
                env=os.environ | own | _BATCHED,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                # Ctrl-C comes to us alone, and we stop them with all that they have started.
                **OWN_GROUP,
            )

    def _await(self, port: int) -> None:
        end = time.monotonic() + _RELOAD_SECONDS
        while not _is_listening(port):
            self._check()
            if time.monotonic() > end:
                raise WikiError(
                    f"Dagster has not started within {_RELOAD_SECONDS} s. {self._log} may say "
                    "why; put that right, and start again."
                )
            if self._is_stopping.wait(0.2):
                raise WikiError("Dagster was stopped while it started.")

    def _check(self) -> None:
        for name, process in self._processes.items():
            if (status := process.poll()) is not None and status < 0:
                raise WikiError(f"Dagster's {name} was killed. Start again.")
            if status is not None:
                raise WikiError(
                    f"Dagster's {name} has ended with status {status}. "
                    f"{self._log} says why; put that right, and start again."
                )

    def _stop(self) -> None:
        processes, self._processes = list(self._processes.values()), {}
        for process in processes:
            assert process.stdin
            process.stdin.close()
        end = time.monotonic() + _STOP_SECONDS
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, end - time.monotonic()))
            kill_group(process.pid)
            process.kill()
            process.wait()
        self._workspace.unlink(missing_ok=True)


def _workspace(*locations: dict[str, Any]) -> bytes:
    return yaml.safe_dump({"load_from": list(locations)}).encode()


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
