"""`wiki build` handing its request to the watcher, which has the models loaded.

The watcher leaves its port and a key in `.wiki/watcher.json`. Each side proves that it knows the
key, so a record that a killed watcher left leads nowhere.
"""

import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge

import msgspec

from wiki_build.build.progress import Progress
from wiki_build.build.report import Report
from wiki_build.build.survey import Request
from wiki_build.errors import UsageError, WikiError
from wiki_build.hashing import code_version
from wiki_build.project import Project

_LOOPBACK = "127.0.0.1"
_GREETING_SECONDS = 5


class _Record(msgspec.Struct):
    port: int
    key: str
    # A copy of the folder, or another release, must do its own work.
    root: str
    code: str


class _Word(msgspec.Struct, omit_defaults=True):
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
        self._say(_Word(stage=(description, total)))

    def advance(self, count: int = 1) -> None:
        self._say(_Word(advance=count))

    def finish(self, outcome: Report | WikiError) -> None:
        with self._connection, suppress(CallerLeft):
            if isinstance(outcome, Report):
                self._say(_Word(report=outcome))
            else:
                self._say(_Word(error=(str(outcome), outcome.exit_status)))

    def _say(self, word: _Word) -> None:
        try:
            # It sends nothing more, so whatever can be read is the end.
            if self._connection.poll():
                raise CallerLeft
            self._connection.send_bytes(msgspec.json.encode(word))
        except OSError:
            raise CallerLeft from None


@contextmanager
def taking_requests(project: Project, on_call: Callable[[Caller], None]) -> Iterator[None]:
    def greet(connection: Connection) -> None:
        with suppress(OSError, EOFError, AssertionError, AuthenticationError, ValueError):
            deliver_challenge(connection, record.key.encode())
            answer_challenge(connection, record.key.encode())
            on_call(Caller(connection))

    def accept() -> None:
        with suppress(OSError):
            while True:
                connection = Connection(listener.accept()[0].detach())
                threading.Thread(target=greet, args=[connection], daemon=True).start()

    with socket.create_server((_LOOPBACK, 0)) as listener:
        port, file = listener.getsockname()[1], project.watcher_file
        record = _Record(port, secrets.token_hex(), str(project.root), code_version())
        threading.Thread(target=accept, daemon=True).start()
        file.unlink(missing_ok=True)
        file.touch(0o600)
        file.write_bytes(msgspec.json.encode(record))
        try:
            yield
        finally:
            file.unlink(missing_ok=True)
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)


def hand_over(project: Project, request: Request, progress: Progress) -> Report | None:
    """None if no watcher has done it, and the caller must."""
    with suppress(
        OSError, EOFError, AssertionError, AuthenticationError, ValueError, OverflowError
    ):
        record = msgspec.json.decode(project.watcher_file.read_bytes(), type=_Record)
        if (record.root, record.code) != (str(project.root), code_version()):
            return None
        with Connection(socket.create_connection((_LOOPBACK, record.port)).detach()) as connection:
            if not connection.poll(_GREETING_SECONDS):
                return None
            answer_challenge(connection, record.key.encode())
            deliver_challenge(connection, record.key.encode())
            connection.send_bytes(msgspec.json.encode(request))
            progress.stage("Handing over to the watcher")
            return _follow(connection, progress)
    return None


def _follow(connection: Connection, progress: Progress) -> Report:
    while not (word := msgspec.json.decode(connection.recv_bytes(), type=_Word)).report:
        if word.error:
            message, status = word.error
            raise (UsageError if status == UsageError.exit_status else WikiError)(message)
        if word.stage:
            progress.stage(*word.stage)
        progress.advance(word.advance)
    return word.report
