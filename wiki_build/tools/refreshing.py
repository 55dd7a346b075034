"""Fetching added web pages again. A copy is replaced only by a newer version of the same page."""

import re
import time
from collections.abc import Iterator, Sequence
from io import BytesIO

import httpx
from msgspec import Struct
from msgspec.structs import replace
from protego import Protego

from wiki_build.errors import UsageError
from wiki_build.ingest.converters.cache import load_source
from wiki_build.ingest.converters.interface import UnreadableError
from wiki_build.ingest.formats import format_of
from wiki_build.ingest.scan import is_within
from wiki_build.ingest.stamp import without_stamp
from wiki_build.models.channel import asked_wait
from wiki_build.pipeline.survey import Request, take_survey
from wiki_build.project import Project
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import Problem
from wiki_build.text.markup import loose_key
from wiki_build.tools.download import (
    AGENT,
    Download,
    FetchError,
    Origin,
    Origins,
    digest_of,
    download,
    stated_origin,
)
from wiki_build.tools.old_versions import SourceWriter

# What a site says in place of a page.
_WALL = re.compile(
    r"\b(?:(?:sign|log)[ -]?(?:in|on)|password|subscri(?:be|bers?|ption)|captcha|are (?:a )?human"
    r"|not a robot|just a moment|access denied|not authori[sz]ed|not found|unavailable|for sale"
    r"|no longer (?:available|exists)|maintenance|enable (?:javascript|cookies)|accept all cookies"
    r"|anmelden|se connecter|iniciar sesión)\b"
    r"|登[录入錄]|订阅|验证|不存在|已删除|维护中|ログイン|로그인",
    re.IGNORECASE,
)
_PASSWORD_FIELD = re.compile(rb"""type=["']?password""", re.IGNORECASE)
# In seconds: between two requests to a site; and the wait beyond which it is left for later.
_PAUSE = 1.0
_LONGEST_WAIT = 60
# For a site that turns us away without saying for how long; and the most that one can ask.
_REST, _LONGEST_REST = 600, 7 * 86400
_TURNED_AWAY = (httpx.codes.TOO_MANY_REQUESTS, httpx.codes.SERVICE_UNAVAILABLE)
_ANYWAY = "If the new one is right, run `wiki add --refresh --replace` with this path."


# Fetching as a site asks of a program: within its robots.txt, slowly, and not while it rests.


class _Crawler:
    """It makes one request at a time. `resting` is that of `Origins`, and is kept up to date."""

    def __init__(self, resting: dict[str, float], most_bytes: float) -> None:
        self._resting, self._most = resting, most_bytes
        self._rules: dict[Origin, Protego | FetchError] = {}
        self._last: dict[str, float] = {}

    def fetch(self, origin: Origin) -> Download | None:
        """None if it has not changed. Raises `UnreadableError`."""
        url = httpx.URL(origin.url)
        site = f"{url.scheme}://{url.netloc.decode()}"
        rules = self._rules_of(site, _at(origin, f"{site}/robots.txt"))
        if not rules.can_fetch(origin.url, AGENT):
            raise FetchError("is closed to programs by its site's robots.txt. Use `wiki add`.", 403)
        pause = max(_PAUSE, rules.crawl_delay(AGENT) or 0)
        time.sleep(max(0, self._last[site] + min(pause, _LONGEST_WAIT) - time.time()))
        headers = {"If-None-Match": origin.etag, "If-Modified-Since": origin.last_modified}
        try:
            return self._get(site, origin, {k: v for k, v in headers.items() if v})
        except FetchError as error:
            if error.status == httpx.codes.NOT_MODIFIED:
                return None
            raise
        finally:
            if pause > _LONGEST_WAIT:
                self._resting[site] = max(self._resting.get(site, 0), time.time() + pause)

    def _rules_of(self, site: str, file: Origin) -> Protego:
        """A site without the file allows all, and one that fails to give it allows nothing."""
        if file not in self._rules:
            try:
                text = self._get(site, file, {}).data.decode("utf-8-sig", "replace")
                self._rules[file] = Protego.parse(text)
            except FetchError as error:
                self._rules[file] = error if error.is_passing else Protego.parse("")
        if isinstance(rules := self._rules[file], FetchError):
            raise rules
        return rules

    def _get(
        self, site: str, file: Origin, headers: dict[str, str], again: bool = True
    ) -> Download:
        if (left := self._resting.get(site, 0) - time.time()) > _LONGEST_WAIT:
            raise FetchError(f"is on a site that has asked for {left / 60:.0f} minutes of rest.")
        time.sleep(max(0, left))
        self._resting.pop(site, None)
        try:
            return download(file.url, self._most, headers, is_public_only=file.is_public_only)
        except FetchError as error:
            if error.status not in _TURNED_AWAY:
                raise
            asked = asked_wait(error.retry_after)
            wait = _REST if asked is None else min(asked, _LONGEST_REST)
            self._resting[site] = time.time() + (wait if again else max(wait, _REST))
            return self._get(site, file, headers, again=False)
        finally:
            self._last[site] = time.time()


def _at(origin: Origin, url: str) -> Origin:
    """Of no known version, and trusted as far as `origin` is."""
    return Origin(url, is_public_only=origin.is_public_only)


# Refreshing the copies.


class Refreshed(Struct):
    changed: list[str] = []
    unchanged: list[str] = []
    # Those whose copies stay as they were, each with the cause.
    kept: list[Problem] = []
    # How many of these a later try may reach.
    unreachable: int = 0
    # By the path of each that changed, where its old version is kept.
    old_versions: dict[str, str] = {}


def refresh_sources(project: Project, named: Sequence[str], *, force: bool = False) -> Refreshed:
    """`named` are files or folders; with none, all. `force` puts up with edits and doubts."""
    origins, result = Origins.load(project), Refreshed()
    crawler = _Crawler(origins.resting, project.settings.reading.megabytes * 2**20)
    writer = SourceWriter(project, result.old_versions)
    found = dict(_fetched_files(project, origins, [*map(project.relative, named)]))
    for name in named:
        if not any(is_within(path, project.relative(name)) for path in found):
            raise UsageError(
                f"{name} is no source that `wiki add` has fetched. Give its path from the "
                "project's root, or name none to refresh them all."
            )
    for path, origin in sorted(found.items(), key=lambda item: item[1].url):
        try:
            origin, has_changed = _refresh(project, crawler, writer, path, origin, force)
            (result.changed if has_changed else result.unchanged).append(path)
        except UnreadableError as error:
            result.kept.append(Problem(path, str(error)))
            result.unreachable += isinstance(error, FetchError) and error.is_passing
        except OSError as error:
            result.kept.append(Problem(path, f"cannot be replaced: {error.strerror}."))
        # Another `wiki add` may have run meanwhile.
        Origins(Origins.load(project).files | {path: origin}, origins.resting).save(project)
    return result


def _fetched_files(
    project: Project, origins: Origins, named: list[str]
) -> Iterator[tuple[str, Origin]]:
    """Among the sources, so none that is ignored or forgotten."""
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        sources = take_survey(project, ledger, Request(allow_empty=True)).scan.documents
    gone = {path: each for path, each in origins.files.items() if path not in sources}
    moved, formats = {each.digest: each for each in gone.values()}, {*map(format_of, gone)}
    for path in sources:
        if named and not any(is_within(path, name) for name in named):
            continue
        file, origin = project.root / path, origins.files.get(path)
        if origin is None and format_of(path) in formats:
            origin = moved.get(digest_of(file.read_bytes()))
        if origin is None and format_of(path) == "html":
            with file.open("rb") as stream:
                origin = stated_origin(path, stream.read(8192), is_named=path in named)
        if origin:
            yield path, origin


def _refresh(
    project: Project,
    crawler: _Crawler,
    writer: SourceWriter,
    path: str,
    origin: Origin,
    force: bool,
) -> tuple[Origin, bool]:
    file = project.root / path
    old = file.read_bytes()
    is_edited = origin.digest not in ("", digest_of(old))
    new = crawler.fetch(_at(origin, origin.url) if is_edited else origin)
    if new is None:
        return origin, False
    if format_of(new.name) != format_of(path):
        raise UnreadableError("is now served in another format, as a page to sign in would be.")
    after = load_source(project, path, new.data)
    if not after.text.strip():
        raise UnreadableError(f"was fetched, but what came {after.why_empty or 'is empty.'}")
    before = without_stamp(_text_of(project, path, old))
    # Sites change their tokens and advertisements at each visit.
    if before == without_stamp(after.text):
        return replace(new.origin, digest=digest_of(old)), False
    if not force and is_edited:
        raise UnreadableError(f"was edited here, and differs from its site's version. {_ANYWAY}")
    if not force and (doubt := _doubt(before, after.text, new, origin)):
        raise UnreadableError(f"was fetched, but what came {doubt}. {_ANYWAY}")
    if file.read_bytes() != old:
        raise UnreadableError("was saved while it was being fetched.")
    writer.write(file, BytesIO(new.data))
    return replace(new.origin, digest=digest_of(new.data)), True


def _text_of(project: Project, path: str, data: bytes) -> str:
    try:
        return load_source(project, path, data).text
    except UnreadableError:
        return ""


def _doubt(before: str, after: str, new: Download, origin: Origin) -> str:
    """Why it may be a wall, a teaser or an error page, which many sites send with status 200."""
    lines, said = [*map(loose_key, before.split("\n"))], loose_key(after)
    total, gone = sum(map(len, lines)), sum(len(line) for line in lines if line not in said)
    if gone * 3 <= total:
        return ""
    known = {word.lower() for word in _WALL.findall(before)}
    words = [word for word in _WALL.findall(after) if word.lower() not in known]
    if _PASSWORD_FIELD.search(new.data) and gone * 2 > total:
        return "asks for a password, and lacks most of the page"
    if words and len(said) < max(total, 2000):
        return f'says "{words[0]}", and lacks much of the page'
    if new.origin.url != origin.url and gone * 2 > total:
        return "is another page, to which its address now leads"
    return "is less than a third as long" if len(said) * 3 < total else ""
