"""Which pictures are sources: those that look like text, and that nothing else uses."""

import html
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from wiki_build.ingest.clutter import why_folder_is_clutter
from wiki_build.ingest.decode import NotTextError, decode
from wiki_build.ingest.formats import format_of
from wiki_build.text.language import fold

if TYPE_CHECKING:
    from PIL.Image import Image

KINDS = ("PNG", "JPEG", "TIFF", "WEBP")
# Among a document's marks, it begins the end of a picture's name.
MENTION = "@"
_EXTENSION = re.compile(r"(?i)\.(?:png|jpe?g|tiff?|webp|gif|svg|avif|bmp|ico)\b")
_EMBEDDING = ("markdown", "mdx", "text", "html", "rst", "notebook")
# Where programs put the pictures of notes and sites, whose users may be private or not sources.
_IN_USE = re.compile(
    r"(?i)(^|/)(_?(attachments?|assets|static|resources)|public|media|img|icons|res|[^/]*_files)/"
    r"|(^|/)pasted image [^/]*$"
)
# In pixels.
_SMALLEST, _LARGEST_ICON = 300, 512
_TILE = 24


def mentions(path: str, data: bytes) -> set[str]:
    """As marks. Where a name begins cannot be told, since it may have spaces and brackets."""
    text = data.decode(errors="replace")
    if format_of(path) in _EMBEDDING and ("\ufffd" in text or "\0" in text):
        with suppress(NotTextError):
            text = decode(data)[0]
    ends = (text[max(0, m.start() - 250) : m.end()] for m in _EXTENSION.finditer(text))
    ends = (re.sub(r"\\(?=[_()\[\] ])", "", html.unescape(unquote(end))) for end in ends)
    names = (re.split(r'[/\\\n"]|\[\[|\]\(', end)[-1] for end in ends)
    return {MENTION + quote(fold(name), safe=" ") for name in names}


def notes_in(place: str) -> Iterator[str]:
    """The files that may embed a picture, in a file or folder that is no source."""
    if os.path.isfile(place):  # noqa: PTH113 (a Path for each file is slow)
        if format_of(place) in _EMBEDDING or place.endswith((".canvas", ".org", ".tex")):
            yield place
    elif not (Path(place).is_symlink() or _is_clutter(Path(place))):
        for folder, inner, names in os.walk(place):
            inner[:] = (n for n in inner if not _is_clutter(Path(folder, n)))
            yield from (note for name in names for note in notes_in(f"{folder}/{name}"))


def _is_clutter(folder: Path) -> bool:
    """A built wiki counts, since a picture's own page names it."""
    with suppress(OSError):
        is_wiki = (folder / "meta/pages.json").exists()
        return (
            is_wiki or folder.name in (".git", ".wiki") or bool(why_folder_is_clutter(folder, ()))
        )
    return False


def unused(paths: Iterable[str], marks: Iterable[str]) -> list[str]:
    return [path for path in unnamed(paths, marks) if not _IN_USE.search(path)]


def unnamed(paths: Iterable[str], marks: Iterable[str]) -> list[str]:
    names = {unquote(mark[1:]) for mark in marks}
    names |= {name[m.end() :] for name in names for m in re.finditer(r"[^\w.-]", name)}
    return [p for p in paths if fold(p.rpartition("/")[2]) not in names]


def is_scan(file: str) -> bool:
    from PIL import Image

    errors = OSError, ValueError, SyntaxError, Image.DecompressionBombError
    with suppress(*errors), Image.open(file, formats=KINDS) as picture:
        # The first of several pages may be blank.
        if picture.format == "TIFF" and getattr(picture, "n_frames", 1) > 1:
            return True
        is_icon = max(picture.size) < _SMALLEST or picture.width == picture.height <= _LARGEST_ICON
        picture.draft("L", (700, 700))
        return not is_icon and shows_print(picture)
    return False


def shows_print(picture: "Image", fewest_tiles: int = 10) -> bool:
    """Print is small strokes on an even ground. This takes far less time than OCR."""
    import numpy as np

    grey = on_white(picture).convert("L")
    pixels = np.asarray(grey.reduce(max(1, min(grey.size) // 700)), np.int16)
    rows, columns = (side // _TILE for side in pixels.shape)
    grid = pixels[: rows * _TILE, : columns * _TILE].reshape(rows, _TILE, columns, _TILE)
    tiles = grid.swapaxes(1, 2).reshape(-1, _TILE, _TILE)
    tiles = tiles[np.ptp(tiles, axis=(1, 2)) > 50]
    low, high = (end(tiles, axis=(1, 2), keepdims=True) for end in (np.min, np.max))
    shade = (tiles - low) / (high - low)
    ground = np.maximum((shade > 0.85).mean(axis=(1, 2)), (shade < 0.15).mean(axis=(1, 2)))
    across, down = (np.diff(shade > 0.5, axis=axis).sum(axis=(1, 2)) for axis in (1, 2))
    printed = np.sum((ground > 0.45) & (np.minimum(across, down) > 0.8 * _TILE))
    return bool(printed >= max(fewest_tiles, len(tiles) / 4))


def on_white(picture: "Image") -> "Image":
    """With 8 bits a colour, and with what is transparent as a viewer shows it."""
    from PIL import Image

    if picture.mode.startswith("I;16"):
        return picture.convert("I").point(lambda value: value / 256).convert("L")
    if not picture.has_transparency_data:
        return picture
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
