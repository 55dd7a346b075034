"""A source's text: the lines that citations count, without hidden text and with keys masked."""

import posixpath
from dataclasses import dataclass

from wiki_build import extras
from wiki_build.documents.hidden import without_hidden
from wiki_build.documents.model import Document
from wiki_build.documents.reader import read_document
from wiki_build.project import Project
from wiki_build.readers.hidden import convert_shown
from wiki_build.readers.interface import UnreadableError
from wiki_build.readers.isolation import isolated
from wiki_build.readers.local_links import with_definitions
from wiki_build.settings import ReadingSettings, Withheld
from wiki_build.sources.copies import copy_path
from wiki_build.sources.decode import NotTextError, decode, guess_warnings
from wiki_build.sources.formats import COPY, converter_of, format_of, is_converted, syntax_of
from wiki_build.sources.scan import is_in_vault, read_source
from wiki_build.text.language import TERMINAL_ESCAPE
from wiki_build.text.secrets import masked

_LONGEST_NAME = 255


@dataclass(frozen=True)
class Loaded:
    text: str
    warnings: tuple[str, ...] = ()
    why_empty: str = ""


def load_text(path: str, data: bytes, limits: ReadingSettings, in_vault: bool = False) -> Loaded:
    """Raises `UnreadableError`."""
    if not is_converted(path):
        return _decoded(data, syntax_of(path), limits.include, in_vault)
    if len(posixpath.basename(copy_path(path)).encode()) > _LONGEST_NAME:
        raise UnreadableError("has a name too long for its Markdown copy. Shorten it.")
    if not data.strip():
        return Loaded("")
    extra = converter_of(format_of(path) or "").extra
    if extra and not extras.is_installed(extra):
        raise UnreadableError(extras.needs(extra))
    return isolated(limits.seconds_for(len(data)), converted, format_of(path), data, limits.include)


def text_on_disk(project: Project, path: str) -> str | None:
    """Of the file as it is now. None if it is gone or cannot be read."""
    try:
        # A citation could name anything, and a pipe would never end.
        if (project.root / path).is_file():
            data, in_vault = read_source(project, path), is_in_vault(project, path)
            return load_text(path, data, project.settings.reading, in_vault).text
    except (OSError, ValueError, UnreadableError):
        pass
    return None


def parse_text(text: str, syntax: str, limits: ReadingSettings) -> Document:
    try:
        return isolated(limits.seconds_for(len(text)), read_document, text, syntax)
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
    text = with_definitions(text.replace("\r\n", "\n").replace("\r", "\n"))
    shown = without_hidden(text, COPY, include)
    return _masked(shown.text, (*result.warnings, *shown.warnings), result.why_empty)


def _decoded(data: bytes, syntax: str, include: tuple[Withheld, ...], in_vault: bool) -> Loaded:
    try:
        text, guess = decode(data)
    except NotTextError as error:
        raise UnreadableError(str(error)) from error
    shown = without_hidden(text, syntax, include, in_vault)
    return _masked(shown.text, (*guess_warnings(guess), *shown.warnings))


def _masked(text: str, warnings: tuple[str, ...], why_empty: str = "") -> Loaded:
    text, lines = masked(TERMINAL_ESCAPE.sub("", text))
    if lines:
        more = f" and {len(lines) - 1} more" if len(lines) > 1 else ""
        warnings = (*warnings, f"line {lines[0]}{more}: what looks like a key was masked")
    return Loaded(text, warnings, why_empty)
