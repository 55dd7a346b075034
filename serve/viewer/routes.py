"""The viewer's files, and what it reads beyond the API that all clients share."""

from pathlib import Path

from fastapi import APIRouter, Response

from serve.http.guard import CallersWiki
from serve.viewer.views import Contents, PageView, contents, view_page
from wiki_build.answering.browsing import read_image
from wiki_build.errors import NotFoundError

STATIC = Path(__file__).parent / "static"
# Not from `mimetypes`, which on Windows believes whatever the registry says of scripts.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_VIEWER_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types sanitised"
)
# Opened by its address, an SVG image is a document, and could have scripts.
_IMAGE_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'"


def router() -> APIRouter:
    routes = APIRouter(include_in_schema=False)
    files = {
        file.relative_to(STATIC).as_posix(): file
        for file in STATIC.rglob("*")
        if file.suffix in _MEDIA_TYPES
    }

    @routes.get("/")
    def shell() -> Response:
        return static("index.html")

    @routes.get("/viewer/{name:path}")
    def static(name: str) -> Response:
        if (file := files.get(name)) is None:
            raise NotFoundError(f"The viewer has no file {name}.")
        return _respond(file.read_bytes(), _MEDIA_TYPES[file.suffix], _VIEWER_POLICY)

    @routes.get("/api/view/contents")
    def listing(wiki: CallersWiki) -> Contents:
        return wiki.snapshot().derived(contents)

    @routes.get("/api/view/page")
    def page(wiki: CallersWiki, name: str) -> PageView:
        return view_page(wiki.snapshot(), name)

    @routes.get("/api/view/image")
    def image(wiki: CallersWiki, path: str) -> Response:
        return _respond(*read_image(wiki.snapshot(), path), _IMAGE_POLICY)

    return routes


def _respond(content: bytes, media_type: str, policy: str) -> Response:
    # A browser would otherwise look up the hosts of a page's links ahead of any click.
    headers = {"Content-Security-Policy": policy, "X-DNS-Prefetch-Control": "off"}
    return Response(content, media_type=media_type, headers=headers)
