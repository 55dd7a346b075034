"""The application: the routes behind the guard."""

from importlib.metadata import version

from fastapi import Depends, FastAPI, Response
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer

from serve.discovery import Record
from serve.http import api
from serve.http.callers import Callers
from serve.http.guard import Guard
from serve.http.replies import handle_errors
from serve.local import Wiki
from serve.protocol import PROOF_PATH
from serve.viewer import routes as viewer


def create_app(
    wiki: Wiki, token: str | None = None, record: Record | None = None, *, is_exposed: bool = False
) -> FastAPI:
    """`record` is what this server tells the project's commands, so that they can use it.

    One that `is_exposed` to other machines never does without tokens.
    """
    keys = [key for key in (token, record and record.key) if key]
    callers = Callers(wiki, keys, is_closed=bool(token) or is_exposed)
    app = FastAPI(
        title="wiki-build",
        version=version("wiki-build"),
        # These two pages would fetch their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    # This only tells OpenAPI of the token. The guard checks it.
    bearer = [Depends(HTTPBearer(auto_error=False))] if callers.need_tokens() else []
    app.include_router(api.router(), dependencies=bearer)
    app.include_router(viewer.router())

    if record:

        @app.get(PROOF_PATH, include_in_schema=False)
        async def proof(challenge: str) -> Response:
            return PlainTextResponse(record.proof(wiki.root, challenge))

    handle_errors(app)
    app.add_middleware(Guard, callers=callers)
    return app
