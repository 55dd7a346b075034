"""Finding a project's running servers and its watcher.

Each keeps a record under `.wiki/`, and holds a lock beside it for as long as it lives. A record
whose lock is free was left by a killed process, or copied with the folder. A held lock does not say
whose the port is, as when a container shares the folder. So the process must also prove that it
knows the record's key and works in this very folder, before it is sent anything.
"""

import hmac
import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from wiki_build.files import make_state_folder

_LOG = logging.getLogger(__name__)
# The only address at which a record's port is called.
LOOPBACK = "127.0.0.1"
# The folder of their records.
Kind = Literal["servers", "watchers"]


class Record(msgspec.Struct, frozen=True):
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)]
    # It stands in for a server's token, which is thus never written down.
    key: str

    @classmethod
    def new(cls, port: int) -> "Record":
        return cls(port, secrets.token_urlsafe())

    def proof(self, root: Path, challenge: str) -> str:
        message = os.fsencode(root) + f"\0{self.port}\0{challenge}".encode()
        return hmac.new(self.key.encode(), message, "sha256").hexdigest()


@contextmanager
def announcing(root: Path, kind: Kind, record: Record) -> Iterator[None]:
    from filelock import FileLock

    file = root / ".wiki" / kind / f"{secrets.token_hex(8)}.json"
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
        yield


def live_records(root: Path, kind: Kind) -> Iterator[Record]:
    """The caller has each one prove itself."""
    with suppress(OSError):
        for file in sorted((root / ".wiki" / kind).glob("*.json")):
            # It may be half written, or another user's.
            with suppress(OSError, ValueError):
                if not _is_abandoned(file):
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
