"""Dagster's web server, on one project."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable

import yaml

from assets import PROJECT_VARIABLE
from assets.instance import open_instance
from wiki_build.errors import UsageError
from wiki_build.ledger.store import open_ledger
from wiki_build.project import Project

HOST = "127.0.0.1"
_LOCATIONS = {"build": "assets.definitions", "catalog": "assets.catalog"}


def serve_ui(project: Project, port: int, on_ready: Callable[[str], None]) -> int:
    """Run the server until it ends or is interrupted, and return its exit status."""
    command = _prepare(project, port)
    variables = {"DAGSTER_HOME": str(project.dagster_home), PROJECT_VARIABLE: str(project.root)}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with subprocess.Popen(
        command, cwd=project.dagster_home, env=os.environ | variables, stdout=sys.stderr
    ) as server:
        try:
            while server.poll() is None and not _is_listening(port):
                time.sleep(0.2)
            if server.returncode is None:
                on_ready(f"http://{HOST}:{port}")
            return server.wait()
        except KeyboardInterrupt:
            server.terminate()
            server.wait()
            return 0


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _prepare(project: Project, port: int) -> list[str]:
    """The command that starts the server."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise UsageError(
            f"Port {port} cannot be used: {error.strerror}. Choose another with --port."
        ) from error
    with open_ledger(project.ledger_file, write=True) as ledger, open_instance(project, ledger):
        pass
    # Not the project's root, where a user's own assets/ folder would hide ours.
    folder = str(project.dagster_home)
    modules = [
        {
            "python_module": {
                "module_name": module,
                "location_name": name,
                "working_directory": folder,
            }
        }
        for name, module in _LOCATIONS.items()
    ]
    workspace = project.dagster_home / "workspace.yaml"
    workspace.write_text(yaml.safe_dump({"load_from": modules}), encoding="utf-8")
    options = ["--host", HOST, "--port", str(port), "--workspace", str(workspace)]
    return [
        sys.executable,
        "-m",
        "dagster_webserver",
        *options,
        "--log-level",
        "warning",
        "--code-server-log-level",
        "warning",
    ]
