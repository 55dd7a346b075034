"""Fetching one address, as a browser's "Save page" would."""

import codecs
import contextlib
import posixpath
import re
import time
from collections.abc import Mapping
from email.message import Message
from typing import NamedTuple
from urllib.parse import unquote

import httpx

from wiki_build.adding.origins import Origin
from wiki_build.readers.interface import UnreadableError
from wiki_build.sources.formats import format_of
from wiki_build.text.secrets import masked

AGENT = "wiki-build"
_PAUSE, _WHOLE = 30, 600
_HTML = ".html"
_EXTENSIONS = {
    "text/html": _HTML,
    "application/xhtml+xml": _HTML,
    "application/pdf": ".pdf",
    "application/epub+zip": ".epub",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/msword": ".doc",
    "application/vnd.ms-powerpoint": ".ppt",
    "application/vnd.oasis.opendocument.text": ".odt",
    "application/vnd.oasis.opendocument.presentation": ".odp",
    "application/vnd.oasis.opendocument.spreadsheet": ".ods",
    "application/rtf": ".rtf",
    "text/markdown": ".md",
    "text/csv": ".csv",
}
# Servers give these for files of many kinds, so the name counts for more.
_VAGUE = {"text/plain": ".txt", "application/zip": ".zip"}
_BY_HAND = "Save it from your browser, and add the file."


class Download(NamedTuple):
    name: str
    data: bytes
    origin: Origin


class FetchError(UnreadableError):
    """`status` is 0 if no answer came."""

    def __init__(self, reason: str, status: int = 0, retry_after: str = "") -> None:
        super().__init__(reason)
        self.status, self.retry_after = status, retry_after
        self.is_passing = status in (0, httpx.codes.TOO_MANY_REQUESTS) or status >= 500


def download(url: str, most_bytes: float, conditions: Mapping[str, str] | None = None) -> Download:
    """Raises `UnreadableError`."""
    headers = {"User-Agent": AGENT, **(conditions or {})}
    data, deadline = bytearray(), time.monotonic() + _WHOLE
    try:
        with httpx.stream(
            "GET", url, headers=headers, follow_redirects=True, timeout=_PAUSE
        ) as reply:
            if not reply.is_success:
                status = f"{reply.status_code} {reply.reason_phrase}".strip()
                reason = f"answered {status}. Check the address. Or else: {_BY_HAND}"
                raise FetchError(reason, reply.status_code, reply.headers.get("retry-after", ""))
            for chunk in reply.iter_bytes():
                data += chunk
                if len(data) > most_bytes:
                    limit = f"{most_bytes / 2**20:g} MB"
                    raise UnreadableError(f"is larger than {limit}. Raise `reading.megabytes`.")
                if time.monotonic() > deadline:
                    raise FetchError(f"did not arrive within {_WHOLE} s. {_BY_HAND}")
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        cause = str(error) or type(error).__name__
        raise FetchError(f"could not be fetched ({cause}). Check the address.") from error
    name, content = _name(reply), _with_own_encoding(bytes(data), reply)
    # A file's address often leads to one that holds only for minutes.
    is_page = name.endswith(_HTML)
    address = (reply.url if is_page else httpx.URL(url)).copy_with(userinfo=b"", fragment=None)
    version = (reply.headers.get(header, "") for header in ("etag", "last-modified"))
    origin = Origin(str(address), *(each if each.isascii() else "" for each in version))
    return Download(name, _with_address(content, origin.url) if is_page else content, origin)


def _media_type(reply: httpx.Response) -> str:
    return str(reply.headers.get("content-type", "")).partition(";")[0].strip().lower()


def _name(reply: httpx.Response) -> str:
    header = Message()
    header["content-disposition"] = reply.headers.get("content-disposition", "")
    given = (header.get_filename() or unquote(reply.url.path)).replace("\\", "/")
    name = posixpath.basename(re.sub(r"/(index\.html?)?$", "", given))
    media_type = _media_type(reply)
    if extension := _EXTENSIONS.get(media_type):
        is_named = format_of(name) == format_of(f"a{extension}")
        name = posixpath.splitext(name)[0] if is_named else name
        if extension == _HTML:
            # Many sites have an "about", and some tell their pages apart by the query alone.
            query, keys = masked(f"?{reply.url.query.decode(errors='replace')}")
            query = "" if keys else re.sub(r"\W+", "-", query[1:])[:40]
            name = " ".join(filter(None, (name, query if query.count("-") < 2 else "")))
            name = f"{name} ({reply.url.host})" if name else reply.url.host
        return (name or reply.url.host) + extension
    is_named = bool(format_of(name)) or name.lower().endswith((".zip", ".gz", ".tgz"))
    return name if is_named else (name or reply.url.host) + _VAGUE.get(media_type, "")


def _with_own_encoding(data: bytes, reply: httpx.Response) -> bytes:
    """A byte order mark takes the place of the server's word on the encoding."""
    is_text = _media_type(reply).startswith("text/") or _media_type(reply).endswith("xhtml+xml")
    charset = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else reply.charset_encoding
    if is_text and charset and not data.startswith(codecs.BOM_UTF8):
        with contextlib.suppress(LookupError, UnicodeError):
            name = codecs.lookup(charset).name
            # Servers say Latin-1 of any file, and GB2312 of its larger successors.
            if name != "iso8859-1":
                return data.decode("gb18030" if name.startswith("gb") else name).encode("utf-8-sig")
    return data


def _with_address(page: bytes, url: str) -> bytes:
    """In the form that browsers write, so that its links lead back to its site."""
    address = url.replace("--", "-%2D")
    mark = codecs.BOM_UTF8 if page.startswith(codecs.BOM_UTF8) else b""
    comment = f"<!-- saved from url=({len(address):04}){address} -->\n"
    return mark + comment.encode() + page.removeprefix(mark)
