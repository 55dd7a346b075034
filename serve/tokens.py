"""Tokens with a scope. `.wiki/tokens.json` has their hashes, and is read again for each request."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from wiki_build.answering.scope import Scope
from wiki_build.errors import NotFoundError, UsageError, WikiError
from wiki_build.files import make_state_folder, replacing
from wiki_build.project import Project

TOKENS_FILE = ".wiki/tokens.json"
_PREFIX = "wikitok_"
_NAME = re.compile(r"\w[\w.@-]{0,63}")


class Grant(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """No field has a default: one that is lost or misspelt must not widen a token."""

    name: str
    folders: tuple[str, ...] | None
    read_only: bool
    created: str

    @property
    def scope(self) -> Scope:
        return Scope(self.folders, self.read_only)


def is_scoped(token: str) -> bool:
    """By its form, so also one that was revoked, or is another project's."""
    return token.startswith(_PREFIX)


class Tokens:
    def __init__(self, root: Path) -> None:
        self._root, self._file = root, root / TOKENS_FILE

    @property
    def are_in_use(self) -> bool:
        """Also once the last is revoked, which must not open the server to everyone."""
        return os.path.lexists(self._file)

    def grants(self) -> list[Grant]:
        return list(self._read().values())

    def scope_of(self, token: str) -> Scope | None:
        grant = self._read().get(_hash(token))
        return grant.scope if grant else None

    def add(self, name: str, scope: Scope) -> tuple[str, Grant]:
        """Returns the token too, which nothing can show again."""
        if not _NAME.fullmatch(name):
            raise UsageError(
                f"“{name}” cannot name a token. Use up to 64 letters, digits, dots and hyphens."
            )
        project, token = Project.open(self._root), _PREFIX + secrets.token_urlsafe()
        folders, today = scope.found_in(project).folders, project.clock().date().isoformat()
        grant = Grant(name, folders, scope.is_read_only, today)
        with self._changing() as grants:
            if any(other.name == name for other in grants.values()):
                raise UsageError(
                    f"There is a token called {name} already. Choose another name, or first run "
                    f"`wiki token revoke {name}`."
                )
            grants[_hash(token)] = grant
        return token, grant

    def revoke(self, name: str) -> None:
        with self._changing() as grants:
            found = [digest for digest, grant in grants.items() if grant.name == name]
            if not found:
                raise NotFoundError(f"No token is called {name}. `wiki token list` shows them.")
            for digest in found:
                del grants[digest]

    def _read(self) -> dict[str, Grant]:
        try:
            data = self._file.read_bytes().removeprefix(b"\xef\xbb\xbf")
            return msgspec.json.decode(data, type=dict[str, Grant])
        except FileNotFoundError:
            return {}
        except (OSError, ValueError) as error:
            raise WikiError(
                f"{TOKENS_FILE} cannot be read: {getattr(error, 'strerror', error)}. Restore it, "
                "or delete it and make the tokens again."
            ) from error

    @contextmanager
    def _changing(self) -> Iterator[dict[str, Grant]]:
        from filelock import FileLock

        try:
            make_state_folder(self._file.parent)
            with FileLock(self._file.with_suffix(".lock")):
                yield (grants := self._read())
                with replacing(self._file) as file:
                    Path(file.name).chmod(0o600)
                    file.write(msgspec.json.format(msgspec.json.encode(grants)) + b"\n")
                # Or it would keep the permissions that a copy of the folder gave it.
                self._file.chmod(0o600)
        except OSError as error:
            raise WikiError(
                f"{TOKENS_FILE} cannot be written: {error.strerror}. Make .wiki/ a writable folder."
            ) from error


def _hash(token: str) -> str:
    """A token is 256 random bits, so it needs neither salt nor a slow hash."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
