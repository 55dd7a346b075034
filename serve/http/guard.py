"""Who may call the server. Every request passes here, whichever router it is for."""

import asyncio
import re
from hmac import compare_digest
from typing import Annotated

from fastapi import Depends, Request, Response
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from serve.http.payloads import Json, failure_of, refusal
from serve.local import Wiki
from serve.protocol import TOKEN_VARIABLE, is_loopback
from serve.tokens import Tokens, is_scoped
from wiki_build.answering import scope as scopes

# Under this key the guard leaves the caller's wiki in a request. No route has any other.
CALLERS_WIKI = "wiki.caller"
# The viewer's own files and the schema, which hold nothing of the wiki.
_STATIC = re.compile(r"/|/viewer/.*|/openapi\.json")
_HOST = re.compile(r"(?:\[([^]]+)\]|([^:]+))(?::\d*)?")
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Callers:
    def __init__(self, wiki: Wiki, key: str, *, is_exposed: bool) -> None:
        """The `key`, if there is one, allows all that `wiki` does."""
        self._wiki, self._tokens, self._key = wiki, Tokens(wiki.root), key.encode()
        self._is_closed = is_exposed or bool(key) or self._tokens.are_in_use

    def need_tokens(self) -> bool:
        """Once they do, they do until the server ends, whatever becomes of the file."""
        self._is_closed = self._is_closed or self._tokens.are_in_use
        return self._is_closed

    def wiki_for(self, authorization: str) -> Wiki | None:
        """The one place where tokens are checked."""
        scheme, _, token = authorization.partition(" ")
        token = token.strip() if scheme.lower() == "bearer" else ""
        scope: scopes.Scope | None = None
        if is_scoped(token):
            scope = self._tokens.scope_of(token)
        elif not self.need_tokens() or self._is_key(token):
            scope = scopes.Scope()
        return self._wiki.within(scope) if scope else None

    def _is_key(self, token: str) -> bool:
        return bool(self._key) and compare_digest(token.encode("latin-1"), self._key)


async def _callers_wiki(request: Request) -> Wiki:
    wiki: Wiki = request.scope[CALLERS_WIKI]
    return wiki


CallersWiki = Annotated[Wiki, Depends(_callers_wiki)]


class Guard:
    def __init__(self, app: ASGIApp, callers: Callers) -> None:
        self._app = app
        self._callers = callers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        has_replied = False

        async def send_marked(message: Message) -> None:
            nonlocal has_replied
            if message["type"] == "http.response.start":
                has_replied = True
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            reply = self._intercept(scope)
            await (reply or self._app)(scope, receive, send_marked)
            return
        except asyncio.CancelledError:
            # Uvicorn ends overdue requests so, and would print a traceback for each.
            reply = refusal(503, "The server is stopping. Ask again once it is back.")
            if has_replied:
                await send({"type": "http.response.body"})
        except Exception as error:
            failure = failure_of(error)
            reply = refusal(failure.status, failure.error)
        if not has_replied:
            await reply(scope, receive, send_marked)

    def _intercept(self, scope: Scope) -> Response | None:
        path, headers = scope["path"], Headers(scope=scope)
        # A page that points its own name at this machine still has no token.
        if not self._callers.need_tokens() and not _names_this_machine(headers.get("host", "")):
            return refusal(
                403,
                "This server answers only to localhost and loopback addresses. To reach it by "
                f"another name, start it with a token in {TOKEN_VARIABLE}.",
            )
        if _STATIC.fullmatch(path):
            return None
        if _is_from_another_site(headers):
            return refusal(403, "Pages of other sites cannot call this server. Use its own viewer.")
        authorization = headers.get("authorization")
        if wiki := self._callers.wiki_for(authorization or ""):
            scope[CALLERS_WIKI] = wiki
            return None
        if path == "/api/health" and authorization is None:
            # Enough for a supervisor's probe.
            return Json({"ok": True})
        return refusal(
            401,
            f"The token is {'wrong' if authorization else 'missing'}. Send the server's "
            f"{TOKEN_VARIABLE}, or one from `wiki token add`, in the header "
            "`Authorization: Bearer TOKEN`.",
            {"WWW-Authenticate": "Bearer"},
        )


def _names_this_machine(host: str) -> bool:
    match = _HOST.fullmatch(host)
    return match is not None and is_loopback(match[1] or match[2])


def _is_from_another_site(headers: Headers) -> bool:
    """Another port of this machine is another site. Programs send neither header."""
    if headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return True
    origin, host = headers.get("origin"), headers.get("host", "").lower()
    return origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
