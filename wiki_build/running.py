"""Finding the processes that stay with a project; starting and stopping the background one.

Each keeps a record under `.wiki/`, and holds a lock beside it for as long as it lives. A record
whose lock is free was left by a killed process, or copied with the folder.
"""

import logging
import os
import secrets
import signal
import subprocess
import sys
import time
from collections.abc import Container, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any

import msgspec

from wiki_build import ENVIRONMENT
from wiki_build.files import make_state_folder
from wiki_build.hashing import digest_text
from wiki_build.processes import OWN_GROUP, kill_group

_LOG = logging.getLogger(__name__)
# The only address at which a record's port is called.
LOOPBACK = "127.0.0.1"
_RECORDS = ".wiki/running"
_PACKAGES = ("wiki_build", "checks", "assets", "serve", "wiki_cli")
_BACKGROUND = "wiki_cli.background"
# In seconds.
_TO_START, _TO_STOP, _BETWEEN_LOOKS = 20, 5, 0.02


class Record(msgspec.Struct, frozen=True):
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)]
    # The kinds of work that it takes from any caller. The background process has none.
    kinds: tuple[str, ...]
    pid: int = msgspec.field(default_factory=os.getpid)
    key: str = msgspec.field(default_factory=secrets.token_urlsafe)

    def secret(self, root: Path) -> bytes:
        """Both ends prove that they have it. A copy of the folder has another."""
        return f"{self.key}\0{self.port}\0".encode() + os.fsencode(root)


@contextmanager
def announcing(root: Path, record: Record) -> Iterator[Path]:
    from filelock import FileLock

    file = root / _RECORDS / f"{secrets.token_hex(8)}.json"
    with ExitStack() as held:
        try:
            make_state_folder(file.parents[1])
            file.parent.mkdir(exist_ok=True)
            for left in filter(_is_abandoned, file.parent.glob("*.json")):
                _remove(left)
            held.callback(_remove, file)
            held.enter_context(FileLock(file.with_suffix(".lock")))
            file.touch(0o600)
            file.write_bytes(msgspec.json.encode(record))
        except OSError as error:
            _LOG.warning("Other commands will not find this one, and do their own work: %s", error)
        yield file


def live_records(root: Path) -> Iterator[Record]:
    """Of this user's processes. The caller has each one prove itself."""
    with suppress(OSError):
        for file in sorted((root / _RECORDS).glob("*.json")):
            # It may be half written.
            with suppress(OSError, ValueError):
                is_own = sys.platform == "win32" or file.lstat().st_uid == os.geteuid()
                if is_own and not _is_abandoned(file):
                    yield msgspec.json.decode(file.read_bytes(), type=Record)


def _is_abandoned(file: Path) -> bool:
    from filelock import FileLock

    try:
        with FileLock(file.with_suffix(".lock"), blocking=False):
            return True
    except OSError:  # filelock's Timeout is one.
        return False


def _remove(file: Path) -> None:
    for path in (file, file.with_suffix(".lock")):
        with suppress(OSError):
            path.unlink()


@cache
def installation() -> str:
    """A hash that changes with any file of this program, and with any library."""
    found, top = [sys.version], Path(__file__).parents[1]
    places = [(folder, ".py") for name in _PACKAGES for folder, _, _ in os.walk(top / name)]
    for folder, ending in places + [(folder, ".dist-info") for folder in sys.path]:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in (entry for entry in entries if entry.name.endswith(ending)):
                found.append(f"{entry.path} {entry.stat().st_mtime_ns} {entry.stat().st_size}")
    return digest_text(ascii(sorted(set(found))))


def background_of(root: Path) -> Record | None:
    return next((record for record in live_records(root) if not record.kinds), None)


def start_background(root: Path, tried: Container[Record]) -> Record | None:
    """Of several that start at once one stays, and each caller gets that."""
    if record := background_of(root):
        return None if record in tried else record
    with suppress(OSError):
        # With none of the caller's pipes, and outside its terminal.
        nothing: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        command = [sys.executable, "-P", "-m", _BACKGROUND, str(root), installation()]
        child = subprocess.Popen(command, env=ENVIRONMENT, **(nothing | OWN_GROUP))
        end = time.monotonic() + _TO_START
        while not background_of(root) and child.poll() is None and time.monotonic() < end:
            time.sleep(_BETWEEN_LOOKS)
        if not (record := background_of(root)) or record.pid != child.pid:
            child.kill()
    return record


def stop_background(root: Path, record: Record, *, at_once: bool = False) -> None:
    """It has ended when this returns."""

    def wait_for_end() -> None:
        end = time.monotonic() + _TO_STOP
        # Its lock outlasts its command line by a moment.
        while time.monotonic() < end and (is_there() or record in live_records(root)):
            time.sleep(_BETWEEN_LOOKS)

    is_there = partial(_is_background, root, record.pid)
    if not at_once and is_there():
        with suppress(ProcessLookupError):
            os.kill(record.pid, signal.SIGINT)
        wait_for_end()
    if is_there():
        kill_group(record.pid)
        wait_for_end()


def _is_background(root: Path, pid: int) -> bool:
    """A container that shares the folder has other numbers for its processes."""
    return {_BACKGROUND, str(root)} <= set(about_process(pid, "cmdline") or ())


def about_process(pid: int, fact: str) -> Any:
    """By psutil's name for it. None if it cannot be known."""
    import psutil

    with suppress(psutil.Error):
        return getattr(psutil.Process(pid), fact)()
    return None
