"""Reading the images that pages show, and no other file."""

import posixpath
from pathlib import Path
from typing import NamedTuple

from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import NotFoundError
from wiki_build.project import WIKI_FOLDER
from wiki_build.sources.copies import COPIES, is_figure, original_path
from wiki_build.sources.scan import is_within, lies_in

_MAX_BYTES = 100 * 2**20
MEDIA_TYPES = {
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".gif": "image/gif",
    ".ico": "image/x-icon",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
}


class Image(NamedTuple):
    content: bytes
    media_type: str


def read_image(snapshot: Snapshot, path: str) -> Image:
    """`path` starts at the project. It must lie in a source folder or the wiki, as must its end."""
    root, folders = snapshot.project.root, (*snapshot.generation.source_folders, WIKI_FOLDER)
    path = posixpath.normpath(path.replace("\\", "/"))
    try:
        is_open = not (path.startswith("/") or lies_in(path, snapshot.generation.private))
        if is_open and any(is_within(path, folder) for folder in folders):
            file = (root / path).resolve()
            media_type = MEDIA_TYPES.get(file.suffix.lower())
            is_inside = any(_shows(file, (root / folder).resolve()) for folder in folders)
            is_inside &= _is_allowed(snapshot, path, file)
            if media_type and is_inside and file.is_file() and file.stat().st_size < _MAX_BYTES:
                return Image(file.read_bytes(), media_type)
    # A null character in the path, or a loop of links, is no image either.
    except (OSError, ValueError, RuntimeError):
        pass
    raise NotFoundError(f"{path} is not an image in the source folders or in {WIKI_FOLDER}/.")


def _is_allowed(snapshot: Snapshot, path: str, file: Path) -> bool:
    """A figure goes with its source, and a link must not lead out of the scope."""
    root, folders = snapshot.project.root, snapshot.scope.folders
    if is_figure(path):
        is_plain = file == snapshot.project.wiki.resolve() / path.removeprefix(f"{WIKI_FOLDER}/")
        return is_plain and original_path(path) in snapshot.source_ids
    # Not by another spelling either, which a link or a disk that ignores case would allow.
    copies = f"{snapshot.project.wiki.resolve().as_posix()}/{COPIES}".lower()
    is_among_copies = file.as_posix().lower().startswith(copies)
    if not snapshot.scope.allows(path) or (is_among_copies and folders is not None):
        return False
    return folders is None or any(file.is_relative_to((root / f).resolve()) for f in folders)


def _shows(file: Path, folder: Path) -> bool:
    """As in a build, names that start with a dot are out of sight."""
    return file.is_relative_to(folder) and not any(
        name.startswith(".") for name in file.relative_to(folder).parts
    )
