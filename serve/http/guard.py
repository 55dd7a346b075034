"""Who may call the server. Every request passes here, whichever router it is for."""

import asyncio
import re

from fastapi import Response
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from serve.http.callers import CALLERS_WIKI, Callers
from serve.http.replies import Json, failure_of, refusal
from serve.protocol import PROOF_PATH, TOKEN_VARIABLE, is_loopback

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
        if path == PROOF_PATH:
            return None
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
