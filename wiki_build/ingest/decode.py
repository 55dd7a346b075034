"""Bytes to text."""

import re

_WIDE_CODECS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_BINARY = "is binary, not text. Save it as UTF-8 text, or give it its true extension."


class NotTextError(Exception):
    """The message says why, and what to do."""


def decode(data: bytes) -> tuple[str, str | None]:
    """The text, with plain line feeds, and the encoding if it had to be guessed."""
    # Imported here, since a build that finds no change seldom decodes anything.
    from chardet import EncodingEra, detect

    encoding = detect(
        data,
        encoding_era=EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO,
        max_bytes=len(data) + 1,
        prefer_superset=False,
        compat_names=False,
        no_match_encoding=None,
    )["encoding"]
    is_marked = encoding in ("utf-8-sig", "utf-16", "utf-32")
    if not is_marked and _is_damaged_utf8(data):
        encoding = "utf-8"
    try:
        # It names none for a binary file, but neither for a log with a terminal's colour codes.
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        damaged = f"is damaged at byte {error.start}, in line {line}. Save it again as UTF-8."
        raise NotTextError(damaged if encoding else _BINARY) from error
    if "\0" in text:
        raise NotTextError(_BINARY)
    is_certain = is_marked or text.encode() == data
    return re.sub(r"\r\n?", "\n", text), None if is_certain else encoding


def _is_damaged_utf8(data: bytes) -> bool:
    """chardet rules UTF-8 out for one bad byte. In other encodings, most bytes are bad as UTF-8."""
    good = data.decode(errors="ignore")
    bad_bytes = len(data) - len(good.encode())
    return 0 < bad_bytes <= len(good) - len(good.encode("ascii", "ignore"))


def guess_warnings(guess: str | None) -> tuple[str, ...]:
    advice = f"is not UTF-8, and was read as {guess}. If that is wrong, save it as UTF-8."
    return (advice,) if guess else ()


def codec_of(data: bytes) -> str:
    """The codec that reads all of it, its mark included, and adds no mark when it writes."""
    guess = decode(data)[1]
    marked = (codec for codec in _WIDE_CODECS if data.startswith("\ufeff".encode(codec)))
    return guess or next(marked, "utf-8")
