"""Wiring up the parts of `wiki up`, `wiki watch` and `wiki ui`, which stop together."""

import gc
import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial

import click

from assets.run import run_build
from assets.services import Services, check_port
from checks.acceptance import AcceptanceChecks
from serve import Wiki
from serve.http.server import check_address, run_server
from serve.protocol import TOKEN_VARIABLE
from wiki_build import messages
from wiki_build.answering.status import Waiting, queue_of
from wiki_build.errors import UsageError, WikiError
from wiki_build.ingest.scan import source_folders
from wiki_build.pipeline.report import Report
from wiki_build.pipeline.state import remembering
from wiki_build.project import SETTINGS_FILE, Project
from wiki_build.schedule import webhook
from wiki_build.schedule.news import Notifier
from wiki_build.schedule.watcher import Watcher, warm_up
from wiki_build.store.ledger import open_ledger
from wiki_build.store.lock import keeper_lock
from wiki_build.store.records import Generation
from wiki_cli.resident import serving_commands

# In seconds.
_BETWEEN_LOOKS = 2
_TO_STOP = 30


def watch_alone(project: Project) -> None:
    with _running_alone(project, "watch"):
        _say("Loading the models.")
        warm_up(project, AcceptanceChecks())
        with serving_commands(Wiki(project.root), "price", "build", on_built=_report):
            _watcher(project, is_alone=True).run(threading.Event(), _begin_watching)


def show_ui(project: Project, port: int, announce: Callable[[str], None]) -> None:
    stop = threading.Event()
    services = Services(project, port, stop, has_daemon=False)
    services.prepare()
    _run_dagster(services, project, stop, announce)


def keep_alive(project: Project, host: str, port: int, ui_port: int) -> None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    with _running_alone(project, "up"):
        if port == ui_port:
            raise UsageError(f"--port and --ui-port are both {port}. Give each its own.")
        check_address(project.root, host, port, token)
        check_port(ui_port, "--ui-port")
        webhook.check(project.settings.notify)
        _say("Starting Dagster, and loading the models.")
        threads = _Threads()
        services = Services(project, ui_port, threads.stop, has_daemon=True)
        services.prepare()
        try:
            threads.start(partial(_run_dagster, services, project, threads.stop, _announce_ui))
            threads.start(partial(_tell_news, project, threads.stop))
            # Before the server, since two threads cannot safely import the same libraries.
            warm_up(project, AcceptanceChecks())
            # It would advise a build, which the watcher is about to make.
            logging.getLogger(run_server.__module__).setLevel(logging.ERROR)
            wiki = Wiki(project.root)
            serve = partial(run_server, wiki, host, port, token, stop=threads.stop, announce=False)
            threads.start(partial(serve, on_ready=lambda url: click.echo(f"The wiki is at {url}")))
            with serving_commands(wiki, "read", "price", "build", on_built=_report):
                _watcher(project, is_alone=False).run(threads.stop, _begin_watching)
        finally:
            _say("Stopping. What is unfinished goes on at the next start.")
            threads.end()


@contextmanager
def _running_alone(project: Project, command: str) -> Iterator[None]:
    if not (project.ledger_file.exists() or (project.root / SETTINGS_FILE).exists()):
        # In a project, a missing folder may be a drive that comes back. Here it is a mistake.
        source_folders(project, Generation())
    with keeper_lock(project.state, command), remembering(project.root):
        yield


class _Threads:
    """Beside the main one. The first that fails interrupts it, and so ends them all."""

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
        for latest, _ in _looks(project, stop):
            services.tend(latest)


def _tell_news(project: Project, stop: threading.Event) -> None:
    """And print each try that fails, since the daemon's runs print nothing here."""
    notifier, last_error = Notifier(_say), ""
    shown: dict[str, Waiting] = {}
    for latest, settings_error in _looks(project, stop):
        try:
            notifier.look(latest, settings_error)
            with open_ledger(latest.ledger_file) as ledger:
                retrying = [e for e in queue_of(latest, ledger) if e.state == "retrying"]
        except WikiError as error:
            if str(error) != last_error:
                _complain(last_error := str(error))
            continue
        if new := [entry for entry in retrying if shown.get(entry.path) != entry]:
            _say("\n".join(messages.queue(new)))
        shown = {entry.path: entry for entry in retrying}


def _looks(project: Project, stop: threading.Event) -> Iterator[tuple[Project, str]]:
    """With the last settings that could be read, and what is wrong with later ones."""
    while not stop.wait(_BETWEEN_LOOKS):
        try:
            project, problem = Project.open(project.root), ""
        except WikiError as error:
            problem = str(error)
        yield project, problem


def _watcher(project: Project, *, is_alone: bool) -> Watcher:
    return Watcher(project.root, AcceptanceChecks(), run_build, _report, _complain, is_alone)


def _report(report: Report, seconds: float) -> None:
    if report.has_changes or not report.ok:
        _say(f"Built in {seconds:.1f} s.\n{messages.watched(report)}")


def _begin_watching() -> None:
    # The libraries and models stay, so no collection need visit them again.
    gc.freeze()
    click.echo("Watching for changes. Press Ctrl-C to stop.")


def _announce_ui(url: str) -> None:
    click.echo(f"Dagster's UI is at {url}")


def _complain(reason: str) -> None:
    _say(f"Error: {reason}", err=True)


def _say(text: str, *, err: bool = False) -> None:
    lines = messages.printable(text).replace("\n", "\n  ")
    click.echo(f"{datetime.now():%Y-%m-%d %H:%M:%S} {lines}", err=err)
