"""Bytes to text."""

import codecs
import re

# UTF-32's marks come first, since one of them begins like UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_WIDE_CODECS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1a\x1c-\x1f]")
_BINARY = "is binary, not text. Save it as UTF-8 text, or give it its true extension."
_UNKNOWN = "is not valid UTF-8, and its encoding is unclear. Save it as UTF-8."


class NotTextError(Exception):
    """The message says why, and what to do."""


def decode(data: bytes) -> tuple[str, str | None]:
    """The text, with plain line feeds, and the encoding if it had to be guessed."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if encoding is None and b"\0" in data:
        raise NotTextError(_BINARY)
    guess = None
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding:
            raise NotTextError(
                f"is damaged at byte {error.start}: it is marked as {encoding} but is not. "
                "Save it again as UTF-8."
            ) from error
        guess = _guess_encoding(data)
        text = data.decode(guess)
    if "\0" in text or len(_CONTROL.findall(text)) * 20 > len(text):
        raise NotTextError(_BINARY)
    return re.sub(r"\r\n?", "\n", text), guess


def guess_warnings(guess: str | None) -> tuple[str, ...]:
    advice = f"is not UTF-8, and was read as {guess}. If that is wrong, save it as UTF-8."
    return (advice,) if guess else ()


def codec_of(data: bytes) -> str:
    """The codec that reads all of it, its mark included, and adds no mark when it writes."""
    guess = decode(data)[1]
    marked = (codec for codec in _WIDE_CODECS if data.startswith("\ufeff".encode(codec)))
    return guess or next(marked, "utf-8")


def _guess_encoding(data: bytes) -> str:
    """The legacy encoding under which the text reads as real words.

    General detectors misread short files, so only these three are tried.
    """
    as_utf8 = data.decode(errors="replace")
    bad = as_utf8.count("\ufffd")
    if sum(not char.isascii() for char in as_utf8) > 4 * bad:
        line = as_utf8.count("\n", 0, as_utf8.index("\ufffd")) + 1
        raise NotTextError(f"is UTF-8 with a damaged character on line {line}. Correct it.")
    scores = {}
    for encoding in ("cp1252", "gb18030", "big5"):
        try:
            text = data[:50_000].decode(encoding, "ignore") if data.decode(encoding) else ""
        except UnicodeDecodeError:
            continue
        scores[encoding] = _plausible_share(text, encoding)
    best = max(scores, key=lambda name: scores[name], default=None)
    if best is None or scores[best] < 0.7:
        raise NotTextError(_UNKNOWN)
    return best


def _plausible_share(text: str, encoding: str) -> float:
    """The share of the non-ASCII characters that are usual in that encoding's languages."""
    runs = re.findall(r"[^\x00-\x7f]+", text)
    if encoding == "cp1252":
        # Western text has an accent here and there, and never a long run of them.
        usual = sum(len(run) for run in runs if len(run) <= 2 and _is_western(run))
    else:
        # Both standards keep punctuation and their everyday characters in one low range.
        basic, last = ("gb2312", b"\xd7\xfa") if encoding == "gb18030" else ("big5", b"\xc6\x7e")
        usual = sum(b"\xa1" <= char.encode(basic, "ignore") <= last for char in "".join(runs))
    return usual / max(1, sum(map(len, runs)))


def _is_western(run: str) -> bool:
    return len(run) == 1 or all(char.islower() or char in "‘’“”«»–—…€\xa0ÇÃÕ" for char in run)
