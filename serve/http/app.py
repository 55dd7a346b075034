"""The application: the routes behind the guard."""

from importlib.metadata import version

from fastapi import Depends, FastAPI, Response
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer

from serve.discovery import Record
from serve.http import api
from serve.http.guard import Guard
from serve.http.replies import handle_errors
from serve.local import Wiki
from serve.protocol import PROOF_PATH
from serve.viewer import routes as viewer


def create_app(wiki: Wiki, token: str | None = None, record: Record | None = None) -> FastAPI:
    """`record` is what this server tells the project's commands, so that they can use it."""
    app = FastAPI(
        title="wiki-build",
        version=version("wiki-build"),
        # These two pages would fetch their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    # This only tells OpenAPI of the token. The guard checks it.
    bearer = [Depends(HTTPBearer(auto_error=False))] if token else []
    app.include_router(api.router(wiki), dependencies=bearer)
    app.include_router(viewer.router(wiki))

    if record:

        @app.get(PROOF_PATH, include_in_schema=False)
        async def proof(challenge: str) -> Response:
            return PlainTextResponse(record.proof(wiki.root, challenge))

    handle_errors(app)
    tokens = [token, record.key] if token and record else [token] if token else []
    app.add_middleware(Guard, tokens=tokens)
    return app
