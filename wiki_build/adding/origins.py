"""Where each added file was fetched from, and what its server said of that version."""

import re
from contextlib import suppress
from pathlib import PurePosixPath

import httpx
import msgspec

from wiki_build.hashing import digest_text
from wiki_build.project import Project
from wiki_build.replacing import replacing
from wiki_build.sources.stamp import without_stamp

# As `download` writes it. A browser puts the same comment after the doctype.
_SAVED_FROM = re.compile(rb"(?:\xef\xbb\xbf)?<!-- saved from url=\(\d+\)(https?://\S+) -->\n")


class Origin(msgspec.Struct, frozen=True, omit_defaults=True):
    url: str
    etag: str = ""
    last_modified: str = ""
    # Of the file as it was saved, by which an edit is seen and a move is followed.
    digest: str = ""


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
