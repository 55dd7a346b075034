"""The commands that keep running, and build without being asked."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from serve.protocol import DEFAULT_PORT
from wiki_build.errors import UsageError
from wiki_build.project import Project
from wiki_build.running import LOOPBACK
from wiki_build.settings import broker_url
from wiki_cli.output import number_option, print_aside

_UI_PORT = 3000


@click.command()
@number_option("--port", default=DEFAULT_PORT, least=0, most=65535, help="The viewer's port.")
@number_option("--ui-port", default=_UI_PORT, most=65535, help="The port of Dagster's UI.")
@click.option("--host", default=LOOPBACK, show_default=True, help="As for `wiki serve`.")
@click.option(
    "--service", is_flag=True, help="Print a systemd unit or a launchd file that runs it."
)
@click.pass_obj
def up(root: Path, port: int, ui_port: int, host: str, service: bool) -> None:
    """Keep the wiki current and served: schedules, retries, the watcher and Dagster's UI."""
    project = Project.open(root)
    if service:
        _print_service(project, ["--host", host, "--port", str(port), "--ui-port", str(ui_port)])
        return
    with until_stopped():
        from wiki_cli.supervisor import keep_alive

        keep_alive(project, host, port, ui_port)


@click.command()
@click.pass_obj
def watch(root: Path) -> None:
    """Keep the models loaded, and build whenever a file is saved."""
    project = Project.open(root)
    with until_stopped():
        from wiki_cli.supervisor import watch_alone

        watch_alone(project)


@click.command()
@number_option("--port", default=_UI_PORT, most=65535, help="The port of Dagster's UI.")
@click.option("--open/--no-open", "browse", default=None, help="Whether to open a browser.")
@click.pass_obj
def ui(root: Path, port: int, browse: bool | None) -> None:
    """Open Dagster's UI on the project. Builds can be started there."""
    from assets.services import check_port

    project = Project.open(root)
    check_port(port, "--port")

    def announce(url: str) -> None:
        click.echo(f"Dagster's UI is at {url}. Press Ctrl-C to stop it.")
        if sys.stdout.isatty() if browse is None else browse:
            click.launch(url)

    with until_stopped():
        from wiki_cli.supervisor import show_ui

        show_ui(project, port, announce)


def _print_service(project: Project, options: list[str]) -> None:
    from wiki_build.schedule.service import service_file

    if sys.platform == "win32":
        raise UsageError(
            "Windows has neither systemd nor launchd. Have the Task Scheduler start `wiki up`."
        )
    command = [sys.executable, "-P", "-m", "wiki_cli", "-C", str(project.root), "up", *options]
    found = service_file(project, command, "launchd" if sys.platform == "darwin" else "systemd")
    click.echo(found.text, nl=False)
    print_aside(found.advice)


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C and SIGTERM are the usual end. A shell may have set the first to be ignored."""
    stoppers = (signal.SIGINT, signal.SIGTERM)
    before = {each: signal.signal(each, signal.default_int_handler) for each in stoppers}
    try:
        yield
    except KeyboardInterrupt:
        # All is cleaned up. A normal exit would wait for threads that wait for a model.
        os._exit(0)
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


@click.command()
def worker() -> None:
    """Convert, embed and call models for builds that use the RabbitMQ in WIKI_BROKER_URL."""
    broker_url()  # First, since it says so if Celery is not installed.
    from assets.workers.cluster import serve

    serve(on_ready=lambda: click.echo("The worker is ready. Press Ctrl-C to stop it."))
