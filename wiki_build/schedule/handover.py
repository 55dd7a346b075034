"""Handing work to a process that has the libraries and models loaded: both ends of the line.

Only the work goes over. The caller reads, prompts and prints, so its terminal and pipes stay its
own. With their own keys, a server takes any caller's reads and the builds of a `Wiki`, and a
watcher all builds. The rest goes to the background process, if its surroundings are the caller's.
"""

from __future__ import annotations

import logging
import os
import pickle
import re
import socket
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar, copy_context
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from wiki_build import ENVIRONMENT, running
from wiki_build.errors import WikiError, naming_a_full_disk
from wiki_build.project import SETTINGS_FILE, Project
from wiki_build.running import LOOPBACK, Record

if TYPE_CHECKING:
    from wiki_build.pipeline.report import Progress, Report
    from wiki_build.pipeline.survey import Request

Kind = Literal["read", "price", "build", "publish"]
# Each function gets the `Caller`, and then its arguments.
Work = Mapping[Kind, Callable[..., object]]
_LOG = logging.getLogger(__name__)
# In seconds. A process is hung if it neither speaks nor computes for one `_SILENCE`.
_BEAT, _SILENCE, _MOST_SILENCES = 0.2, 3, 20
_BROKEN_OFF = (OSError, EOFError, AssertionError, AuthenticationError, pickle.UnpicklingError)
# The variables that Python or a library may read only once, or keep in a client.
_READ_ONCE = re.compile(
    r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|PROXY|CERT|BUNDLE|THREADS|OFFLINE|(HOME|PATH|URL|BASE)$"
    r"|^(WIKI|PYTHON|LD_|DYLD_|LANG|LC_|TZ|TMPDIR|HF_|HUGGING|TRANSFORMERS|SENTENCE|(PY)?TORCH|CUDA"
    r"|LITELLM|OPENAI|ANTHROPIC|AZURE|AWS|GOOGLE|VERTEX|DAGSTER|LANCE|GX_)",
    re.IGNORECASE,
)
# These look like those, but differ from one terminal to the next.
_OF_TERMINAL = re.compile(r"(SESSION_KEY|PUBLIC_KEY|WINDOWPATH)$")
# The project of a command that is soon over, and so gains by a process that stays.
_COMMAND: ContextVar[Path | None] = ContextVar("command", default=None)


class _Line(Connection):
    """It waits for the process `pid` only while that shows signs of life."""

    def __init__(self, connection: socket.socket, pid: int | None = None) -> None:
        connection.setblocking(True)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        super().__init__(connection.detach())
        self._pid = pid

    def recv_bytes(self, maxlength: int | None = None) -> bytes:
        used: object = None
        for _ in range(_MOST_SILENCES):
            if self.poll(_SILENCE):
                return super().recv_bytes(maxlength)
            before, used = used, self._pid and running.about_process(self._pid, "cpu_times")
            if used == before:
                break
        raise TimeoutError


def _surroundings(root: Path) -> object:
    """What a running process cannot take over from a caller. Settings can name a key's variable."""
    named: list[str] = []
    with suppress(OSError, ValueError):
        named = re.findall(r"\w\w+", (root / SETTINGS_FILE).read_text("utf-8"))
    once = {k for k in ENVIRONMENT if _READ_ONCE.search(k) and not _OF_TERMINAL.search(k)}
    fixed = {k: v for k, v in ENVIRONMENT.items() if k in once or k in named}
    return fixed, _RIGHTS


def _rights() -> object:
    if sys.platform == "win32":
        return None
    os.umask(mask := os.umask(0o077))
    return mask, os.nice(0), os.getegid(), os.getgroups()


# Once, before there are threads that would make files meanwhile.
_RIGHTS = _rights()


# The caller's end.


class NotDoneError(Exception):
    """No other process has done the work, so the caller must."""

    def __init__(self, *, was_begun: bool) -> None:
        self.was_begun = was_begun


@contextmanager
def as_command(root: Path) -> Iterator[None]:
    """Meanwhile, this project's work may go to its background process."""
    is_off = os.environ.get("WIKI_DAEMON", "").lower() in ("0", "false", "no", "off")
    is_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    token = _COMMAND.set(None if is_off or is_ci or sys.platform == "win32" else root.resolve())
    try:
        yield
    finally:
        _COMMAND.reset(token)


def hand_over(
    project: Project, request: Request, progress: Progress, *, may_use_server: bool = True
) -> Report | None:
    """None if the caller must build. That is safe after half a build, as after any crash."""
    servers = [r.pid for r in running.live_records(project.root) if "publish" in r.kinds]
    # An agent or a program may have no keys, and relies on the server's.
    is_for_server = may_use_server and servers and os.getpid() not in servers
    with suppress(NotDoneError):
        kind: Kind = "publish" if is_for_server else "build"
        report: Report = call(project, kind, request, listener=progress)
        return report
    return None


def call(
    project: Project, kind: Kind, *arguments: object, listener: object = None, is_heavy: bool = True
) -> Any:
    """`listener` hears of the progress. Light work neither starts a process nor waits for one."""
    root = project.root
    is_command = _COMMAND.get() == root and project.settings.background.enabled
    records = [
        r for r in running.live_records(root) if kind in r.kinds or (is_command and not r.kinds)
    ]
    records.sort(key=lambda record: not record.kinds)

    def candidates() -> Iterator[Record]:
        yield from records
        if is_command and is_heavy and (started := running.start_background(root, records)):
            yield started

    was_begun = False
    for record in candidates():
        with closing(_exchange(root, record, (os.getpid(), kind, is_heavy, arguments))) as messages:
            for name, *values in messages:
                if name == "result":
                    return values[0]
                if name == "error":
                    raise values[0]
                if name == "begun":
                    was_begun = True
                elif name == "stderr":
                    sys.stderr.write(*values)
                else:
                    getattr(listener, name)(*values)
        if was_begun:
            _LOG.warning("The process that had taken over has ended. Going on without it.")
            break
    if is_heavy or was_begun:
        # The command now loads all by itself.
        _COMMAND.set(None)
    raise NotDoneError(was_begun=was_begun)


def _exchange(root: Path, record: Record, request: object) -> Generator[Any]:
    """What the process says. It says nothing if it declines, and stops early if it fails."""
    has_begun = False
    with (
        suppress(*_BROKEN_OFF),
        _Line(socket.create_connection((LOOPBACK, record.port), _SILENCE), record.pid) as line,
    ):
        try:
            answer_challenge(line, record.secret(root))
            deliver_challenge(line, record.secret(root))
            line.send(running.installation())
            line.send((request, _surroundings(root), ENVIRONMENT, _working_folder()))
            while True:
                if message := pickle.loads(line.recv_bytes()):
                    has_begun |= message == ("begun",)
                    yield message
        except TimeoutError:
            running.stop_background(root, record, at_once=True)
        except KeyboardInterrupt:
            if has_begun:
                # So that the work has ended, and its locks are free, when this command has.
                running.stop_background(root, record)
            raise


def _working_folder() -> Path:
    with suppress(OSError):
        return Path.cwd()
    return Path("/")


# The other end.


class CallerLeft(BaseException):
    """Ctrl-C at the other end. Like an interrupt, it is no failure to be caught on the way."""


class Caller:
    """A waiting command, as the process that does its work sees it. It is a build's `Progress`."""

    def __init__(self, root: Path, line: _Line, kinds: tuple[Kind, ...]) -> None:
        self._root, self._line, self._sending = root, line, threading.Lock()
        self.fits = pickle.loads(line.recv_bytes()) == running.installation()
        # From another release, this may be anything.
        rest, self.is_heavy = line.recv_bytes(), True
        if self.fits:
            request, surroundings, self.environment, self.folder = pickle.loads(rest)
            self.pid, self.kind, self.is_heavy, self._arguments = request
            self.fits = self.kind in kinds if kinds else surroundings == _surroundings(root)
        self.is_done = threading.Event()
        # By default, the work ends at its next step.
        self.on_leaving: Callable[[], None] | None = None
        # Gives what has been written to standard error for it.
        self.overheard: Callable[[], str] = str
        self._outcome: tuple[object, ...] = ()

    def serve(self, work: Work) -> None:
        """If it ends in any error but a `WikiError`, the caller does the work, and may meet it."""
        if not self.fits or self.kind not in work or self._line.poll():
            return
        self.tell("begun")
        try:
            with naming_a_full_disk(self._root):
                self._outcome = "result", work[self.kind](self, *self._arguments)
        except WikiError as error:
            kind = next(k for k in type(error).__mro__ if k.__module__ == WikiError.__module__)
            self._outcome = "error", kind(str(error))

    def stage(self, description: str, total: int | None = None) -> None:
        self._report("stage", description, total)

    def advance(self, count: int = 1) -> None:
        self._report("advance", count)

    def step(self, step: object) -> None:
        self._report("__call__", step)

    def _report(self, *message: object) -> None:
        if not self.on_leaving and self._line.poll():
            raise CallerLeft
        self.tell(*message)

    def tell(self, *message: object) -> None:
        with self._sending, suppress(OSError):
            if text := self.overheard():
                self._line.send(("stderr", text))
            self._line.send(message)

    def attend(self) -> None:
        """Until it is done. The caller sends nothing more, so whatever can be read is the end."""
        is_there = True
        while not self.is_done.wait(_BEAT):
            self.tell()
            if is_there and self.on_leaving and self._line.poll():
                is_there = False
                self.on_leaving()
        self.tell(*self._outcome)


@contextmanager
def taking_calls(
    root: Path, kinds: tuple[Kind, ...], on_call: Callable[[Caller], None]
) -> Iterator[Path]:
    """Gives the file of its record. Each call has a thread, with this one's context."""
    context = copy_context()
    running.installation()

    def serve(caller: Caller) -> None:
        try:
            with suppress(CallerLeft):
                on_call(caller)
        finally:
            caller.is_done.set()

    def greet(line: _Line) -> None:
        with line, suppress(*_BROKEN_OFF):
            deliver_challenge(line, record.secret(root))
            answer_challenge(line, record.secret(root))
            caller = Caller(root, line, kinds)
            threading.Thread(target=context.copy().run, args=[serve, caller], daemon=True).start()
            caller.attend()

    def accept() -> None:
        with suppress(OSError):
            while True:
                line = _Line(listener.accept()[0])
                threading.Thread(target=greet, args=[line], daemon=True).start()

    with socket.create_server((LOOPBACK, 0)) as listener:
        record = Record(listener.getsockname()[1], kinds)
        threading.Thread(target=accept, daemon=True).start()
        try:
            with running.announcing(root, record) as file:
                yield file
        finally:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
