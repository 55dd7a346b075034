"""The viewer's files, and what it reads beyond the API that all clients share."""

import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from itertools import takewhile
from pathlib import Path
from textwrap import dedent
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from serve.http.guard import CallersWiki
from serve.local import Wiki
from serve.tokens import is_scoped
from serve.viewer.addresses import Addresses
from serve.viewer.drawing import pdf_page
from serve.viewer.rendering import render
from wiki_build.answering.browsing import index, read_image, read_page
from wiki_build.answering.results import Entry, Filters
from wiki_build.answering.scope import Scope
from wiki_build.answering.scoped_files import index_depths
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.sources import read_source
from wiki_build.errors import ForbiddenError, NotFoundError, UsageError
from wiki_build.ingest import scan
from wiki_build.ingest.formats import COPY, format_of, is_converted, syntax_of
from wiki_build.ingest.paths import cited_path, original_path
from wiki_build.pages.rendering.page import RELATED, SOURCES
from wiki_build.text.language import Language, fold
from wiki_build.text.phrases import phrase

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
_DASH_BEFORE_REASON = re.compile(r"(?<=</a>) — ")
_MOST_CITED = 60
_MARKDOWN = (COPY, "markdown", "mdx")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})([^`]*)")
Line = Annotated[int, Query(ge=1)]


@dataclass(frozen=True)
class Row(Entry):
    depth: int


@dataclass(frozen=True)
class About:
    # Of the project's folder.
    name: str
    is_owner: bool


@dataclass(frozen=True)
class Contents:
    name: str
    pages: list[Row]


@dataclass(frozen=True)
class PageView(Entry):
    updated: str
    # Sanitised HTML. A page that a person wrote may be all body.
    body: str
    related: str
    cited: str


@dataclass(frozen=True)
class Sheet:
    """One page of a PDF as a picture, which any browser shows and in which nothing runs."""

    image: str
    number: int
    count: int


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

    @routes.get("/api/view/about")
    def about(wiki: CallersWiki, request: Request) -> About:
        return About(wiki.root.name, _is_owner(wiki, request))

    @routes.get("/api/view/contents")
    def listing(wiki: CallersWiki) -> Contents:
        return wiki.snapshot().derived(contents)

    @routes.get("/api/view/page")
    def page(wiki: CallersWiki, name: str) -> PageView:
        return view_page(wiki.snapshot(), name)

    @routes.get("/api/view/image")
    def image(wiki: CallersWiki, request: Request, path: str) -> Response:
        if is_scan(wiki.snapshot(), path):
            _require_owner(wiki, request)
        return _respond(*read_image(wiki.snapshot(), path), _IMAGE_POLICY)

    @routes.get("/api/view/cited")
    def cited(wiki: CallersWiki, path: str, first: Line, last: Line) -> str:
        return cited_html(wiki.snapshot(), path, first, last)

    @routes.get("/api/view/original", response_model=None)
    def original(
        wiki: CallersWiki, request: Request, path: str, page: Line | None = None
    ) -> Sheet | Response:
        _require_owner(wiki, request)
        path = original_path(path)
        if page:
            return _read_sheet(wiki.snapshot(), path, page)
        content = _read_original(wiki.snapshot(), path)
        return _respond(content, "application/octet-stream", _IMAGE_POLICY)

    return routes


def _is_owner(wiki: Wiki, request: Request) -> bool:
    """A token that was given to someone else is not the owner's, whatever it reaches."""
    token = request.headers.get("authorization", "").partition(" ")[2].strip()
    return wiki.scope == Scope() and not is_scoped(token)


def _require_owner(wiki: Wiki, request: Request) -> None:
    if not _is_owner(wiki, request):
        raise ForbiddenError("Only the wiki's owner can open an original. Read its copy.")


def _respond(content: bytes, media_type: str, policy: str) -> Response:
    # A browser would otherwise look up the hosts of a page's links ahead of any click.
    headers = {"Content-Security-Policy": policy, "X-DNS-Prefetch-Control": "off"}
    return Response(content, media_type=media_type, headers=headers)


def contents(snapshot: Snapshot) -> Contents:
    entries = {entry.path: entry for entry in index(snapshot, Filters())}
    depths = snapshot.derived(index_depths)
    rows = [Row(**vars(entries[path]), depth=depth) for path, depth in depths.items()]
    return Contents(snapshot.project.root.name, rows)


def view_page(snapshot: Snapshot, name: str) -> PageView:
    try:
        page = read_page(snapshot, name)
    except NotFoundError:
        page = read_page(snapshot, snapshot.derived(_present_paths).get(name, name))
    addresses = Addresses(snapshot, page.path)
    parts = _parts(page.text, ("en", "zh", *snapshot.whole.phrasebooks.values()))
    body, related, cited = (render(part, addresses) for part in parts)
    fields = {field: getattr(page, field) for field in Entry.__dataclass_fields__}
    related = _DASH_BEFORE_REASON.sub(" ", related)
    return PageView(**fields, updated=page.updated, body=body, related=related, cited=cited)


def _present_paths(snapshot: Snapshot) -> dict[str, str]:
    """By each path that a page once had."""
    records = snapshot.pages.values()
    return {former: record.path for record in records for former, _ in record.former_paths}


def cited_html(snapshot: Snapshot, path: str, first: int, last: int) -> str:
    lines = read_source(snapshot, path).text.split("\n")
    cited = lines[first - 1 : last]
    if syntax_of(path) in _MARKDOWN:
        cited = _opening(lines[: first - 1], cited) + cited
    return lines_html(snapshot, path, cited)


def _opening(before: list[str], cited: list[str]) -> list[str]:
    """Rows are no table without their header, and code is no code without its fence."""
    fence = None
    for found in filter(None, map(_FENCE.fullmatch, before)):
        if not fence:
            fence = found
        elif found[1].startswith(fence[1]) and not found[2].strip():
            fence = None
    if fence:
        return [fence[0]]
    rows = list(takewhile(lambda line: line.lstrip().startswith("|"), reversed(before + cited[:1])))
    return rows[:0:-1][:2]


def lines_html(snapshot: Snapshot, path: str, lines: list[str]) -> str:
    text = dedent("\n".join(lines[:_MOST_CITED])) + "\n\n…" * (len(lines) > _MOST_CITED)
    if syntax_of(path) not in _MARKDOWN:
        return f"<pre>{escape(text)}</pre>"
    return render(text, Addresses(snapshot, f"../{cited_path(path)}"))


def _parts(text: str, languages: Iterable[Language]) -> tuple[str, str, str]:
    """Without the title. The closing sections are sought from the end, as code may look alike."""
    text = re.sub(r"\A# .*", "", text)
    for language in languages:
        related, sources = (text.rfind(f"\n## {phrase(s, language)}\n") for s in (RELATED, SOURCES))
        if 0 <= related < sources and text.count("\n## ", related) == 2:
            return text[:related], text[related:sources], text[sources:]
    return text, "", ""


# The files that sources were converted from. They hold what a build masks and hides.


def is_scan(snapshot: Snapshot, path: str) -> bool:
    """Whether an image is itself a source, by any spelling that a disk may take for its path."""
    return fold(posixpath.normpath(path.replace("\\", "/"))) in snapshot.derived(_scans)


def _scans(snapshot: Snapshot) -> set[str]:
    """Also former ones: a scan is no source once a note embeds it, which any editor can do."""
    paths = (source.path for source in snapshot.whole.ledger.sources.all().values())
    return {fold(path) for path in paths if format_of(path) == "image"}


def _read_original(snapshot: Snapshot, path: str) -> bytes:
    if path not in snapshot.source_ids or not is_converted(path):
        raise NotFoundError(f"{path} is not a converted source of this wiki.")
    with suppress(OSError):
        # A pipe would never end.
        if (snapshot.project.root / path).is_file():
            return scan.read_source(snapshot.project, path)
    raise NotFoundError(f"{path} has gone since the last build. Run `wiki build`.")


def _read_sheet(snapshot: Snapshot, path: str, number: int) -> Sheet:
    data = _read_original(snapshot, path)
    image, count = pdf_page(data, number) if format_of(path) == "pdf" else ("", 0)
    if not image:
        raise UsageError(f"{path} cannot be shown as a PDF. Download it instead.")
    return Sheet(image, min(number, count), count)
