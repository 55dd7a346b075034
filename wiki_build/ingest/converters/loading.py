"""A source's text: the lines that citations count, without hidden text and with keys masked."""

import html
import io
import pkgutil
import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import accumulate
from urllib.parse import quote

import ahocorasick

from wiki_build.ingest import formats
from wiki_build.ingest.converters.interface import (
    PICTURE_KINDS,
    Converted,
    Findings,
    UnreadableError,
    figure_address,
)
from wiki_build.ingest.converters.isolation import isolated
from wiki_build.ingest.decode import NotTextError, decode, guess_warnings
from wiki_build.ingest.parsing.hidden import without_hidden, without_hidden_fields
from wiki_build.ingest.parsing.model import ALONE, Document, Surroundings, place_at, places_in
from wiki_build.ingest.parsing.reader import WITH_PROPERTIES, read_document
from wiki_build.ingest.paths import FIGURE, is_saved_note
from wiki_build.settings import ReadingSettings, Withheld
from wiki_build.text.language import TERMINAL_ESCAPE, UNSPACED
from wiki_build.text.phrases import counted
from wiki_build.text.secrets import masked

_CODE_OR_TARGET = re.compile(
    r"^[ \t>]*(?P<fence>`{3,}|~{3,})(?s:.*?)(?:^[ \t>]*(?P=fence)|\Z)"
    r"|\\.|(?P<ticks>`+).+?(?P=ticks)"
    r"|\]\((?!(?!figure:)[a-z][a-z0-9+.-]+:|#|//)"
    r"(?P<target>[^\s()<>\[\]\\]{1,500})(?: \"[^\"\n]*\")?\)",
    re.MULTILINE | re.IGNORECASE,
)
_TOLERATED = 0.02
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
# Only the tags that readers write, since code may show others.
_MARKUP = re.compile(r"\]\([^\s()]*\)|<!-- at: .* -->|(?<!\\)</?(?:br|su[bp]|del|strong|em|[bi])>")
# A shorter line could stand anywhere in the copy.
_TELLING_LENGTH = 12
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
    if not formats.is_converted(path):
        return _decoded(data, path, limits.include, in_vault)
    if not data.strip():
        return Loaded("")
    seconds = limits.seconds_for(len(data))
    return isolated(seconds, converted, formats.format_of(path), data, limits.include)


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
        result = run_reader(source_format, data, include)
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
    shown = without_hidden(with_definitions(text), formats.COPY, include)
    loaded = _masked(shown.text, (*warnings, *shown.warnings), result.why_empty)
    # A figure's definition stays when the hidden text that showed it has gone.
    body = "\n".join(line for line in loaded.text.split("\n") if not line.startswith("[./figure:"))
    used = {found[0] for found in FIGURE.finditer(body)}
    kept = (old for old in pictures if names[old] in used and pictures[old])
    return replace(loaded, figures={names[old].partition(":")[2]: pictures[old] for old in kept})


def run_reader(source_format: str, data: bytes, include: tuple[Withheld, ...] = ()) -> Converted:
    """A format's libraries load only when it is needed."""
    reader, findings = formats.converter_of(source_format).reader, Findings(include)
    name = reader if ":" in reader else f"{reader}:convert"
    if not name.startswith("."):
        return findings.added_to(pkgutil.resolve_name(name)(data))
    return findings.added_to(pkgutil.resolve_name(f"{__package__}{name}")(data, findings))


def _decoded(data: bytes, path: str, include: tuple[Withheld, ...], in_vault: bool) -> Loaded:
    try:
        text, guess = decode(data)
    except NotTextError as error:
        raise UnreadableError(str(error)) from error
    if formats.syntax_of(path) in WITH_PROPERTIES and not is_saved_note(path):
        text = without_hidden_fields(text)
    shown = without_hidden(text, formats.syntax_of(path), include, in_vault)
    return _masked(shown.text, (*guess_warnings(guess), *shown.warnings), path=path)


def _masked(text: str, warnings: tuple[str, ...], why_empty: str = "", path: str = "") -> Loaded:
    text = TERMINAL_ESCAPE.sub("", text)
    text, lines = masked(text, is_configuration=formats.is_configuration(path))
    if lines:
        more = f" and {len(lines) - 1} more" if len(lines) > 1 else ""
        warnings = (*warnings, f"line {lines[0]}{more}: what looks like a key was masked")
    return Loaded(text, warnings, why_empty)


def with_definitions(markdown: str) -> str:
    """Moves a copy's links to other files into definitions at its end.

    The copy lies in another folder than its original, and this way only lines that nothing cites
    differ between the text that is compiled and the one that is published.
    """
    # Labels are told apart without case.
    targets: dict[str, str] = {}

    def named(match: re.Match[str]) -> str:
        if not (target := match["target"]):
            return match[0]
        target = re.sub(r"[|`*$^]", lambda special: quote(special[0]), target)
        is_free = targets.setdefault(target.casefold(), target) == target
        return f"][./{target}]" if is_free else match[0]

    text = _CODE_OR_TARGET.sub(named, markdown)
    definitions = "".join(f"[./{target}]: {target}\n" for target in targets.values())
    return f"{text}\n{definitions}" if definitions else text


def _bare_picture(data: bytes) -> bytes:
    """Without its metadata. Empty if it is no picture that a browser shows."""
    from PIL import Image

    with suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        image = Image.open(io.BytesIO(data), formats=PICTURE_KINDS)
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


def loss_warnings(own_text: str, markdown: str) -> tuple[str, ...]:
    """Compares a copy with its file's text. It quotes nothing, since that may be secret."""
    own = [words for line in own_text.splitlines() if (words := _words(line))]
    lines = markdown.split("\n") if own else []
    copy = [_words(html.unescape(_MARKUP.sub("", line))) for line in lines]
    missing = Counter(word for words in own for word in words)
    total = missing.total()
    missing -= Counter(word for words in copy for word in words)
    if missing.total() <= total * _TOLERATED:
        return ()
    found, gaps, after = _lines_in_copy(own, copy), Counter[int](), 0
    for words in own:
        # A line that is there has lost nothing, though its words were joined or parted otherwise.
        if (letters := "".join(words)) in found:
            after = found[letters] if len(letters) >= _TELLING_LENGTH else after
        else:
            lost = Counter(words) & missing
            missing.subtract(lost)
            gaps[after] += lost.total()
    if gaps.total() <= total * _TOLERATED:
        return ()
    ((line, _),) = gaps.most_common(1)
    place = place_at(places_in(markdown), line)
    where = f"after line {line}" if line else "near the start"
    return (
        f"lost {counted(gaps.total(), 'word')} of {total:,} in conversion. The largest gap is "
        f"{where} of its copy{f' ({place})' * bool(place)}. Compare that with the original.",
    )


def _words(line: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", line).casefold())


def _lines_in_copy(own: list[list[str]], copy: list[list[str]]) -> dict[str, int]:
    """For the letters of each line that the copy has, the number of the line where they end."""
    wanted, found = ahocorasick.Automaton(), dict[str, int]()
    for letters in map("".join, own):
        wanted.add_word(letters, letters)
    wanted.make_automaton()
    lines = list(map("".join, copy))
    ends = list(accumulate(map(len, lines)))
    for last, letters in wanted.iter("".join(lines)):
        found.setdefault(letters, bisect_left(ends, last + 1) + 1)
    return found
