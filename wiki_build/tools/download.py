"""Fetching an address as a browser's "Save page" would, and noting where each file came from."""

import codecs
import posixpath
import re
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from email.message import Message
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

import httpx
import msgspec

from wiki_build.files import replacing
from wiki_build.hashing import digest_text
from wiki_build.ingest.converters.interface import UnreadableError
from wiki_build.ingest.formats import format_of
from wiki_build.ingest.stamp import without_stamp
from wiki_build.project import Project
from wiki_build.text.secrets import masked

# As `download` writes it. A browser puts the same comment after the doctype.
_SAVED_FROM = re.compile(rb"(?:\xef\xbb\xbf)?<!-- saved from url=\(\d+\)(https?://\S+) -->\n")
AGENT = "wiki-build"
# In seconds: for the next bytes, and for all of them.
_TIMEOUT, _DEADLINE = 30, 600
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
_NOT_PUBLIC = (
    "leads to no public address, and the server fetches nothing from its own network. Check the "
    f"address. Or else: {_BY_HAND}"
)
# All of IPv6 that is routed on the internet; and the addresses that a gateway turns into IPv4.
_ROUTED, _TRANSLATED = IPv6Network("2000::/3"), IPv6Network("64:ff9b::/96")


# Where each added file was fetched from, and what its server said of that version.


class Origin(msgspec.Struct, frozen=True, omit_defaults=True):
    url: str
    etag: str = ""
    last_modified: str = ""
    # Of the file as it was saved, by which an edit is seen and a move is followed.
    digest: str = ""
    # A caller of the server named it, so no later fetch may reach this machine's network either.
    is_public_only: bool = False


class Origins(msgspec.Struct):
    """They stay on this machine, since an address may hold a key."""

    # By path.
    files: dict[str, Origin] = {}
    # By site, the time before which it has asked not to be called again.
    resting: dict[str, float] = {}

    @classmethod
    def load(cls, project: Project) -> "Origins":
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(project.origins_file.read_bytes(), type=cls)
        return cls()

    def save(self, project: Project) -> None:
        with replacing(project.origins_file) as stream:
            stream.write(msgspec.json.encode(self))


def digest_of(data: bytes) -> str:
    """Neither a build's stamp nor git's line ends are an edit."""
    text = data.decode("utf-8-sig", errors="backslashreplace").replace("\r\n", "\n")
    return digest_text(without_stamp(text))


def stated_origin(path: str, opening: bytes, *, is_named: bool) -> Origin | None:
    """What a page says of itself, for one that was added on another machine or by another release.

    Unless a person names it, its name must have its site as `wiki add` puts it there. A page that a
    browser saved may be one that only its owner is shown.
    """
    if found := _SAVED_FROM.match(opening.replace(b"\r\n", b"\n")):
        with suppress(httpx.InvalidURL, UnicodeError):
            url = found[1].decode().replace("-%2D", "--")
            site = re.escape(httpx.URL(url).host.replace(":", "-"))
            if is_named or re.fullmatch(rf"(.* \()?{site}\)?( \d+)?", PurePosixPath(path).stem):
                return Origin(url)
    return None


def without_stated_origin(data: bytes) -> bytes:
    """One line lower, the comment still gives the page its links, but has nothing fetched."""
    is_stated = _SAVED_FROM.match(data[:8192].replace(b"\r\n", b"\n"))
    return data.replace(b"<!--", b"\n<!--", 1) if is_stated else data


# Reaching the internet, and not this machine or its network.


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        inner = IPv4Address(address.packed[-4:]) if address in _TRANSLATED else address.sixtofour
        if inner or address not in _ROUTED:
            return inner is not None and is_public(inner)
    if not address.is_global or address.is_multicast:
        return False
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    # Only an address of this machine can be listened at.
    with suppress(OSError), socket.socket(family) as own:
        own.bind((str(address), 0))
        return False
    return True


class _PublicTransport(httpx.HTTPTransport):
    """Each redirect comes here too. It uses no proxy, which would look the name up itself."""

    def __init__(self) -> None:
        # A connection that was kept for one name must not serve another at the same address.
        super().__init__(limits=httpx.Limits(max_keepalive_connections=0))

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        name, found = request.url.raw_host.decode(), []
        # A name that is unknown gets the same words, so that none of the network's can be guessed.
        with suppress(OSError):
            found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
        addresses = [ip_address(each[4][0]) for each in found]
        if not (addresses and all(map(is_public, addresses))):
            raise FetchError(_NOT_PUBLIC)
        extensions = {**request.extensions, "sni_hostname": name}

        def send(address: IPv4Address | IPv6Address) -> httpx.Response:
            # To the very address that was checked, since the name may give another next time.
            url = request.url.copy_with(host=str(address))
            pinned = httpx.Request("GET", url, headers=request.headers, extensions=extensions)
            return httpx.HTTPTransport.handle_request(self, pinned)

        for address in addresses[:-1]:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return send(address)
        return send(addresses[-1])


# Fetching one address.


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


def too_large(most_bytes: float) -> UnreadableError:
    return UnreadableError(f"is larger than {most_bytes / 2**20:g} MB. Raise `reading.megabytes`.")


def download(
    url: str,
    most_bytes: float,
    conditions: Mapping[str, str] | None = None,
    *,
    is_public_only: bool = False,
) -> Download:
    """Raises `UnreadableError`."""
    headers = {"User-Agent": AGENT, **(conditions or {})}
    data, deadline = bytearray(), time.monotonic() + _DEADLINE
    try:
        with (
            httpx.Client(transport=_PublicTransport() if is_public_only else None) as http,
            http.stream(
                "GET", url, headers=headers, follow_redirects=True, timeout=_TIMEOUT
            ) as reply,
        ):
            if not reply.is_success:
                status = f"{reply.status_code} {reply.reason_phrase}".strip()
                reason = f"answered {status}. Check the address. Or else: {_BY_HAND}"
                raise FetchError(reason, reply.status_code, reply.headers.get("retry-after", ""))
            for chunk in reply.iter_bytes():
                data += chunk
                if len(data) > most_bytes:
                    raise too_large(most_bytes)
                if time.monotonic() > deadline:
                    raise FetchError(f"did not arrive within {_DEADLINE} s. {_BY_HAND}")
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        cause = str(error) or type(error).__name__
        raise FetchError(f"could not be fetched ({cause}). Check the address.") from error
    name, content = _name(reply), _with_own_encoding(bytes(data), reply)
    # A file's address often leads to one that holds only for minutes.
    is_page = name.endswith(_HTML)
    address = (reply.url if is_page else httpx.URL(url)).copy_with(userinfo=b"", fragment=None)
    version = (reply.headers.get(header, "") for header in ("etag", "last-modified"))
    etag, modified = (each if each.isascii() else "" for each in version)
    origin = Origin(str(address), etag, modified, is_public_only=is_public_only)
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
        with suppress(LookupError, UnicodeError):
            name = codecs.lookup(charset).name
            # Servers say Latin-1 of any file, and GB2312 of its larger successors.
            if name != "iso8859-1":
                return data.decode("gb18030" if name.startswith("gb") else name).encode("utf-8-sig")
    return data


def _with_address(page: bytes, url: str) -> bytes:
    """In the form that browsers write, so that its links lead back to its site."""
    # The page is often committed, so only its `Origin` may have a key that is in the address.
    address = masked(url)[0].encode("ascii", "ignore").decode().replace("--", "-%2D")
    mark = codecs.BOM_UTF8 if page.startswith(codecs.BOM_UTF8) else b""
    comment = f"<!-- saved from url=({len(address):04}){address} -->\n"
    return mark + comment.encode() + page.removeprefix(mark)
