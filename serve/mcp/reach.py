"""Which wiki an agent's calls go to."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from serve.client import Client
from serve.discovery import find_server
from serve.interface import WikiReader
from serve.protocol import TOKEN_VARIABLE
from serve.tokens import Tokens, is_scoped
from wiki_build.answering.scope import Scope
from wiki_build.errors import ForbiddenError, UsageError
from wiki_build.project import Project

if TYPE_CHECKING:
    from serve.local import Wiki


class Reach:
    def __init__(self, root: Path, scope: Scope, url: str, token: str) -> None:
        if url and scope != Scope():
            raise UsageError(
                "With --url, the token decides what is shown. Leave out --folder and --read-only, "
                "and give them to `wiki token add` on the server."
            )
        self._remote = Client(url, token) if url else None
        self._root, self._token = root, token if is_scoped(token) and not url else ""
        self.scope = scope
        if not url:
            project = Project.open(root)
            self._root, self.scope = project.root, scope.found_in(project)
            self.scope &= self._granted()

    @contextmanager
    def wiki(self) -> Iterator[WikiReader]:
        if self._remote:
            yield self._remote
        elif self._token or self.scope != Scope():
            # Never through the project's server, whose key allows everything.
            yield self._local.within(self.scope & self._granted())
        elif client := find_server(self._root):
            # It has its model loaded already. It may come and go between calls.
            with client:
                yield client
        else:
            yield self._local

    def _granted(self) -> Scope:
        """Looked up for each call, so that revoking the token ends a session."""
        scope = Tokens(self._root).scope_of(self._token) if self._token else Scope()
        if scope is None:
            raise ForbiddenError(
                f"The token in {TOKEN_VARIABLE} was revoked, or is another project's. Use one that "
                "`wiki token add` made here, or name its server with --url."
            )
        return scope

    @cached_property
    def _local(self) -> "Wiki":
        from serve.local import Wiki

        return Wiki(self._root)
