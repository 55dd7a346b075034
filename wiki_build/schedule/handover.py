"""`wiki build` handing its request to the watcher, which has the models loaded."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge

import msgspec

from wiki_build.errors import UsageError, WikiError
from wiki_build.hashing import code_version
from wiki_build.pipeline.report import Progress, Report
from wiki_build.pipeline.survey import Request
from wiki_build.project import Project
from wiki_build.running import LOOPBACK, Record, announcing, live_records

_GREETING_SECONDS = 5
_BROKEN_OFF = (OSError, EOFError, AssertionError, AuthenticationError, ValueError)


class _Message(msgspec.Struct, omit_defaults=True):
    """One thing that the watcher says."""

    stage: tuple[str, int | None] | None = None
    advance: int = 0
    report: Report | None = None
    error: tuple[str, int] | None = None


class CallerLeft(BaseException):
    """Ctrl-C at the other end. Like an interrupt, it is no failure to be caught on the way."""


class Caller:
    """A waiting `wiki build`, as the watcher sees it. It is that build's `Progress`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.request = msgspec.json.decode(connection.recv_bytes(), type=Request)

    def stage(self, description: str, total: int | None = None) -> None:
        self._send(_Message(stage=(description, total)))

    def advance(self, count: int = 1) -> None:
        self._send(_Message(advance=count))

    def finish(self, outcome: Report | WikiError) -> None:
        with self._connection, suppress(CallerLeft):
            if isinstance(outcome, Report):
                self._send(_Message(report=outcome))
            else:
                self._send(_Message(error=(str(outcome), outcome.exit_status)))

    def _send(self, message: _Message) -> None:
        try:
            # It sends nothing more, so whatever can be read is the end.
            if self._connection.poll():
                raise CallerLeft
            self._connection.send_bytes(msgspec.json.encode(message))
        except OSError:
            raise CallerLeft from None


@contextmanager
def taking_requests(project: Project, on_call: Callable[[Caller], None]) -> Iterator[None]:
    def greet(connection: Connection) -> None:
        with suppress(*_BROKEN_OFF):
            deliver_challenge(connection, secret)
            answer_challenge(connection, secret)
            on_call(Caller(connection))

    def accept() -> None:
        with suppress(OSError):
            while True:
                connection = Connection(listener.accept()[0].detach())
                threading.Thread(target=greet, args=[connection], daemon=True).start()

    with socket.create_server((LOOPBACK, 0)) as listener:
        record = Record.new(listener.getsockname()[1])
        secret = _secret(project, record)
        threading.Thread(target=accept, daemon=True).start()
        try:
            with announcing(project.root, "watchers", record):
                yield
        finally:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)


def hand_over(project: Project, request: Request, progress: Progress) -> Report | None:
    """None if no watcher has done it, and the caller must."""
    for record in live_records(project.root, "watchers"):
        with (
            suppress(*_BROKEN_OFF),
            Connection(socket.create_connection((LOOPBACK, record.port)).detach()) as connection,
        ):
            if connection.poll(_GREETING_SECONDS):
                answer_challenge(connection, secret := _secret(project, record))
                deliver_challenge(connection, secret)
                connection.send_bytes(msgspec.json.encode(request))
                progress.stage("Handing over to the watcher")
                return _follow(connection, progress)
    return None


def _secret(project: Project, record: Record) -> bytes:
    """Each side proves that it has this. A copy of the folder, or another release, has another."""
    return record.proof(project.root, code_version()).encode()


def _follow(connection: Connection, progress: Progress) -> Report:
    while not (message := msgspec.json.decode(connection.recv_bytes(), type=_Message)).report:
        if message.error:
            reason, status = message.error
            raise (UsageError if status == UsageError.exit_status else WikiError)(reason)
        if message.stage:
            progress.stage(*message.stage)
        progress.advance(message.advance)
    return message.report
