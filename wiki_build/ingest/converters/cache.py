"""The conversions in `.wiki/cache/`, one file for each content and format."""

import hashlib
import posixpath
from collections.abc import Callable, Container
from contextlib import suppress
from pathlib import Path

import msgspec

from wiki_build.files import make_state_folder
from wiki_build.hashing import code_version, digest_bytes
from wiki_build.ingest.converters.interface import UnreadableError
from wiki_build.ingest.converters.loading import Loaded, load_text
from wiki_build.ingest.formats import format_of, is_converted, library_versions
from wiki_build.ingest.paths import copy_path
from wiki_build.ingest.scan import is_in_vault, read_source
from wiki_build.project import Project
from wiki_build.settings import ReadingSettings

# With ".figures" in the place of ".md", a name must fit in 255 bytes.
_LONGEST_NAME = 250
# `load_text`, or whoever has workers do the same.
Convert = Callable[[str, bytes, ReadingSettings], Loaded]


def load_source(
    project: Project,
    path: str,
    data: bytes,
    in_vault: bool = False,
    *,
    again: bool = False,
    convert: Convert = load_text,
) -> Loaded:
    """As `load_text`, which converts a file only if that was not done before, or with `again`."""
    limits = project.settings.reading
    if not is_converted(path):
        return load_text(path, data, limits, in_vault)
    if len(posixpath.basename(copy_path(path)).encode()) > _LONGEST_NAME:
        raise UnreadableError("has a name too long for its Markdown copy. Shorten it.")
    digest = digest_bytes(data)
    if not again and (kept := kept_conversion(project, path, digest)):
        return kept
    loaded = convert(path, data, limits)
    file, stored = _file(project, path, digest), msgspec.msgpack.encode(loaded)
    # Someone who may only read the project still gets the text.
    with suppress(OSError):
        make_state_folder(project.state)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(_checksum(project, path, stored) + stored)
    return loaded


def kept_conversion(project: Project, path: str, digest: str) -> Loaded | None:
    with suppress(OSError):
        stored = _file(project, path, digest).read_bytes()
        if stored[:32] == _checksum(project, path, stored[32:]):
            return msgspec.msgpack.decode(stored[32:], type=Loaded)
    return None


def text_on_disk(project: Project, path: str) -> str | None:
    """Of the file as it is now. None if it is gone or cannot be read."""
    with suppress(OSError, ValueError, UnreadableError):
        # A citation could name anything, and a pipe would never end.
        if (project.root / path).is_file():
            data = read_source(project, path)
            return load_source(project, path, data, is_in_vault(project, path)).text
    return None


def drop_conversions_except(
    project: Project, digests: Container[str], dry_run: bool = False
) -> int:
    files = [f for f in project.conversions.glob("*") if f.name.partition("-")[0] not in digests]
    for file in [] if dry_run else files:
        file.unlink(missing_ok=True)
    return len(files)


def converting_version() -> str:
    """Readers are imported by name, so it covers their whole folders."""
    return code_version("ingest", "text")


def _file(project: Project, path: str, digest: str) -> Path:
    return project.conversions / f"{digest}-{format_of(path)}"


def _checksum(project: Project, path: str, stored: bytes) -> bytes:
    """It fails for another recipe, as it does for a file that is damaged or half written."""
    libraries, include = library_versions(format_of(path) or ""), project.settings.reading.include
    recipe = " ".join([converting_version(), libraries, *sorted(include)])
    return hashlib.sha256(recipe.encode() + stored).digest()
