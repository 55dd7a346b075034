"""Wiring up the parts of `wiki up`, `wiki watch` and `wiki ui`, which stop together."""

import gc
import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial

import click

from assets.run import run_build
from assets.services import Services, check_port
from checks.gate import Rules
from serve import Wiki
from serve.http.server import check_address, run_server
from serve.protocol import TOKEN_VARIABLE
from wiki_build.build.report import Report
from wiki_build.errors import UsageError, WikiError
from wiki_build.project import Project
from wiki_build.unattended import webhook
from wiki_build.unattended.news import Herald
from wiki_build.unattended.warming import warm_up
from wiki_build.unattended.watcher import Watcher, watcher_lock
from wiki_cli import show

# In seconds.
_BETWEEN_LOOKS = 2
_TO_STOP = 30


def watch_alone(project: Project) -> None:
    with watcher_lock(project):
        _say("Loading the models.")
        warm_up(project, Rules())
        _watcher(project, is_alone=True).run(threading.Event(), _begin_watching)


def show_ui(project: Project, port: int, announce: Callable[[str], None]) -> None:
    services = Services(project, port, has_daemon=False)
    services.prepare()
    _run_dagster(services, project, threading.Event(), announce)


def keep_alive(project: Project, host: str, port: int, ui_port: int) -> None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    with watcher_lock(project):
        if port == ui_port:
            raise UsageError(f"--port and --ui-port are both {port}. Give each its own.")
        check_address(host, port, token)
        check_port(ui_port, "--ui-port")
        webhook.check(project.settings.notify)
        services, crew = Services(project, ui_port, has_daemon=True), _Crew()
        services.prepare()
        try:
            crew.start(partial(_run_dagster, services, project, crew.stop, _announce_ui))
            crew.start(partial(_repeat, Herald(_say).look, project, crew.stop, may_fail=True))
            # Before the server, since two threads cannot safely import the same libraries.
            warm_up(project, Rules())
            # It would advise a build, which the watcher is about to make.
            logging.getLogger(run_server.__module__).setLevel(logging.ERROR)
            serve = partial(run_server, Wiki(project.root), host, port, token, stop=crew.stop)
            crew.start(partial(serve, on_ready=lambda url: click.echo(f"The wiki is at {url}")))
            _watcher(project, is_alone=False).run(crew.stop, _begin_watching)
        finally:
            crew.end()


class _Crew:
    """Threads beside the main one. The first that fails interrupts it, and so ends them all."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self._threads: list[threading.Thread] = []
        self._errors: list[Exception] = []

    def start(self, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            except Exception as error:  # It is raised again in the main thread.
                if not self.stop.is_set():
                    self._errors.append(error)
                    signal.raise_signal(signal.SIGINT)

        self._threads.append(threading.Thread(target=run, daemon=True))
        self._threads[-1].start()

    def end(self) -> None:
        self.stop.set()
        end = time.monotonic() + _TO_STOP
        for thread in self._threads:
            thread.join(max(0, end - time.monotonic()))
        if self._errors:
            raise self._errors[0]


def _run_dagster(
    services: Services, project: Project, stop: threading.Event, announce: Callable[[str], None]
) -> None:
    with services:
        services.start()
        announce(services.url)
        _repeat(services.tend, project, stop, may_fail=False)


def _repeat(
    look: Callable[[Project], None], project: Project, stop: threading.Event, *, may_fail: bool
) -> None:
    """With the last settings that could be read. The watcher says what is wrong with later ones."""
    said = ""
    while not stop.wait(_BETWEEN_LOOKS):
        with suppress(WikiError):
            project = Project.open(project.root)
        try:
            look(project)
        except WikiError as error:
            if not may_fail:
                raise
            if str(error) != said:
                _complain(said := str(error))


def _watcher(project: Project, *, is_alone: bool) -> Watcher:
    return Watcher(project.root, Rules(), run_build, _report, _complain, is_alone)


def _report(report: Report, seconds: float) -> None:
    if report.has_changes or not report.ok:
        _say(f"Built in {seconds:.1f} s.\n{show.watched(report)}")


def _begin_watching() -> None:
    # The libraries and models stay, so no collection need visit them again.
    gc.freeze()
    click.echo("Watching for changes. Press Ctrl-C to stop.")


def _announce_ui(url: str) -> None:
    click.echo(f"Dagster's UI is at {url}")


def _complain(reason: str) -> None:
    _say(f"Error: {reason}", err=True)


def _say(text: str, *, err: bool = False) -> None:
    lines = show.printable(text).replace("\n", "\n  ")
    click.echo(f"{datetime.now():%Y-%m-%d %H:%M:%S} {lines}", err=err)
