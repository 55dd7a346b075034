"""Whose token a request has, and the wiki as that caller may see it."""

from collections.abc import Sequence
from hmac import compare_digest
from typing import Annotated

from fastapi import Depends, Request

from serve.local import Wiki
from serve.tokens import Tokens, is_scoped
from wiki_build.answering.scope import Scope

# Under this key the guard leaves the caller's wiki in a request. No route has any other.
CALLERS_WIKI = "wiki.caller"


class Callers:
    def __init__(self, wiki: Wiki, keys: Sequence[str], *, is_closed: bool) -> None:
        """`keys` allow all that `wiki` does."""
        self._wiki, self._tokens = wiki, Tokens(wiki.root)
        self._keys = [key.encode() for key in keys]
        self._is_closed = is_closed or self._tokens.are_in_use

    def need_tokens(self) -> bool:
        """Once they do, they do until the server ends, whatever becomes of the file."""
        self._is_closed = self._is_closed or self._tokens.are_in_use
        return self._is_closed

    def wiki_for(self, authorization: str) -> Wiki | None:
        """The one place where tokens are checked."""
        scheme, _, token = authorization.partition(" ")
        token = token.strip() if scheme.lower() == "bearer" else ""
        scope: Scope | None = None
        if is_scoped(token):
            scope = self._tokens.scope_of(token)
        elif not self.need_tokens() or self._is_key(token):
            scope = Scope()
        return self._wiki.within(scope) if scope else None

    def _is_key(self, token: str) -> bool:
        matches = [compare_digest(token.encode("latin-1"), key) for key in self._keys]
        return any(matches)


async def _callers_wiki(request: Request) -> Wiki:
    wiki: Wiki = request.scope[CALLERS_WIKI]
    return wiki


CallersWiki = Annotated[Wiki, Depends(_callers_wiki)]
