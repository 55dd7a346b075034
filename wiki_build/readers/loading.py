"""A source's text: the lines that citations count, without hidden text and with keys masked."""

import io
from contextlib import suppress
from dataclasses import dataclass, field, replace

from wiki_build.documents.hidden import without_hidden, without_hidden_fields
from wiki_build.documents.model import ALONE, Document, Surroundings
from wiki_build.documents.reader import WITH_PROPERTIES, read_document
from wiki_build.readers.hidden import convert_shown
from wiki_build.readers.interface import UnreadableError, figure_address
from wiki_build.readers.isolation import isolated
from wiki_build.readers.local_links import with_definitions
from wiki_build.readers.losses import loss_warnings
from wiki_build.settings import ReadingSettings, Withheld
from wiki_build.sources.copies import FIGURE
from wiki_build.sources.decode import NotTextError, decode, guess_warnings
from wiki_build.sources.formats import (
    COPY,
    format_of,
    is_configuration,
    is_converted,
    syntax_of,
)
from wiki_build.sources.note_kinds import is_saved_note
from wiki_build.text.language import TERMINAL_ESCAPE
from wiki_build.text.secrets import masked

_ORIENTATION = 0x0112
# What a picture's file may say besides how to draw it, such as where a photo was taken.
_METADATA = {"exif", "xmp", "comment", "photoshop"}


@dataclass(frozen=True)
class Loaded:
    text: str
    warnings: tuple[str, ...] = ()
    why_empty: str = ""
    # Those that the text shows, by their file names.
    figures: dict[str, bytes] = field(default_factory=dict)


def load_text(path: str, data: bytes, limits: ReadingSettings, in_vault: bool = False) -> Loaded:
    """Raises `UnreadableError`."""
    if not is_converted(path):
        return _decoded(data, path, limits.include, in_vault)
    if not data.strip():
        return Loaded("")
    return isolated(limits.seconds_for(len(data)), converted, format_of(path), data, limits.include)


def parse_text(
    text: str, syntax: str, limits: ReadingSettings, around: Surroundings = ALONE
) -> Document:
    try:
        seconds = limits.seconds_for(len(text))
        return isolated(seconds, read_document, text, syntax, (), around)
    except UnreadableError as error:
        return Document(failure=str(error))


def converted(source_format: str, data: bytes, include: tuple[Withheld, ...] = ()) -> Loaded:
    """In this process."""
    try:
        result = convert_shown(source_format, data, include)
    except NotTextError as error:
        raise UnreadableError(str(error)) from error
    # A library may hand over what no file can hold, or what would end a line for some readers.
    text = result.markdown.encode(errors="replace").decode().replace("\0", "")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        lost = "has text, but none of it could be converted. Save it in another format."
        return Loaded("", result.warnings, result.why_empty or lost * bool(result.own_text.strip()))
    warnings = (*result.warnings, *loss_warnings(result.own_text, text))
    pictures = {old: _bare_picture(picture) for old, picture in result.figures.items()}
    names = {old: figure_address(new, old.rpartition(".")[2]) for old, new in pictures.items()}
    text = FIGURE.sub(lambda found: names.get(found[0], found[0]), text)
    shown = without_hidden(with_definitions(text), COPY, include)
    loaded = _masked(shown.text, (*warnings, *shown.warnings), result.why_empty)
    # A figure's definition stays when the hidden text that showed it has gone.
    body = "\n".join(line for line in loaded.text.split("\n") if not line.startswith("[./figure:"))
    used = {found[0] for found in FIGURE.finditer(body)}
    kept = (old for old in pictures if names[old] in used and pictures[old])
    return replace(loaded, figures={names[old].partition(":")[2]: pictures[old] for old in kept})


def _bare_picture(data: bytes) -> bytes:
    """Without its metadata. Empty if it is no picture that a browser shows."""
    from PIL import Image

    with suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        image = Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP"))
        if not (_METADATA & image.info.keys() or getattr(image, "text", None)):
            return data
        exif, bare = Image.Exif(), io.BytesIO()
        exif[_ORIENTATION] = image.getexif().get(_ORIENTATION, 1)
        image.load()
        image.info = {key: value for key, value in image.info.items() if key not in _METADATA}
        kind = "JPEG" if image.format == "MPO" else image.format
        image.save(bare, kind, exif=exif, quality=92, save_all=kind != "JPEG")
        return bare.getvalue()
    return b""


def _decoded(data: bytes, path: str, include: tuple[Withheld, ...], in_vault: bool) -> Loaded:
    try:
        text, guess = decode(data)
    except NotTextError as error:
        raise UnreadableError(str(error)) from error
    if syntax_of(path) in WITH_PROPERTIES and not is_saved_note(path):
        text = without_hidden_fields(text)
    shown = without_hidden(text, syntax_of(path), include, in_vault)
    return _masked(shown.text, (*guess_warnings(guess), *shown.warnings), path=path)


def _masked(text: str, warnings: tuple[str, ...], why_empty: str = "", path: str = "") -> Loaded:
    text, lines = masked(TERMINAL_ESCAPE.sub("", text), is_configuration=is_configuration(path))
    if lines:
        more = f" and {len(lines) - 1} more" if len(lines) > 1 else ""
        warnings = (*warnings, f"line {lines[0]}{more}: what looks like a key was masked")
    return Loaded(text, warnings, why_empty)
