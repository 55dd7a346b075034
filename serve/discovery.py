"""Finding a project's running server.

Each server keeps a record in `.wiki/servers/`, and holds a lock beside it for as long as it lives.
A record whose lock is free was left by a killed server, or copied with the folder. A held lock
does not say whose the port is, as when a container shares the folder. So the server must also prove
that it knows the record's key and serves this very folder, before it is sent anything.
"""

import hmac
import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec

from serve.interface import WikiReader
from serve.protocol import LOOPBACK, PROOF_PATH
from wiki_build.state_folder import make_state_folder

if TYPE_CHECKING:
    from serve.client import Client

_LOG = logging.getLogger(__name__)
_FOLDER = ".wiki/servers"
_PROOF_SECONDS = 2


class Record(msgspec.Struct, frozen=True):
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)]
    # It stands in for the server's token, which is thus never written down.
    key: str

    @classmethod
    def new(cls, port: int) -> "Record":
        return cls(port, secrets.token_urlsafe())

    def proof(self, root: Path, challenge: str) -> str:
        message = os.fsencode(root) + f"\0{self.port}\0{challenge}".encode()
        return hmac.new(self.key.encode(), message, "sha256").hexdigest()


def connect(root: Path | str = ".") -> WikiReader:
    """A client of the project's server if one is running, or else the wiki itself."""
    if client := find_server(root):
        return client
    from serve.local import Wiki

    return Wiki(root)


def find_server(root: Path | str) -> "Client | None":
    root = Path(root).resolve()
    for record in _live_records(root):
        if _is_proven(root, record):
            from serve.client import Client

            return Client(f"http://{LOOPBACK}:{record.port}", record.key)
    return None


@contextmanager
def announcing(root: Path, record: Record) -> Iterator[None]:
    from filelock import FileLock

    file = root / _FOLDER / f"{secrets.token_hex(8)}.json"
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
            _LOG.warning("`wiki ask` will not find this server: %s", error)
        yield


def _live_records(root: Path) -> Iterator[Record]:
    with suppress(OSError):
        for file in sorted((root / _FOLDER).glob("*.json")):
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


def _is_proven(root: Path, record: Record) -> bool:
    from http.client import HTTPConnection, HTTPException

    challenge = secrets.token_hex()
    expected = record.proof(root, challenge).encode()
    # This client knows no proxy and follows no redirect.
    connection = HTTPConnection(LOOPBACK, record.port, timeout=_PROOF_SECONDS)
    try:
        connection.request("GET", f"{PROOF_PATH}?challenge={challenge}")
        return hmac.compare_digest(connection.getresponse().read(len(expected)), expected)
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()
