"""Telling languages apart, and measuring text fairly across them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache


@dataclass(frozen=True)
class Phrasebook:
    """A language with the words that a person or the writer gave for the build's phrases."""

    tag: str
    # By the English phrase.
    words: Mapping[str, str] = field(hash=False)


# A tag alone, such as "en" or "pt-BR", has only the phrases that are built in.
Language = str | Phrasebook

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002ffff"
KANA = "\u3040-\u30ff"
UNSPACED = HAN + KANA
# All but tabs and line feeds.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# Colours, moves of the cursor and titles, as in a saved log. A converter may have escaped the
# bracket. None spans lines, so that taking them out moves no citation.
TERMINAL_ESCAPE = re.compile(r"\x1b\\?(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_LATIN_WORD = "[A-Za-z]+"
_WRAPPED = f"(?<=[{UNSPACED}，。；：、！？])[ \t]*\n\\s*(?=[{UNSPACED}])"
# Such wide classes take milliseconds to compile, which a build with nothing to do cannot spare.
_HAN, _KANA, _UNSPACED = f"[{HAN}]", f"[{KANA}]", f"[{UNSPACED}]"
_compiled = cache(re.compile)


def size(text: str) -> int:
    """Length in characters, where a Chinese one, which says about as much as three, counts so."""
    return len(text) if text.isascii() else len(text) + 2 * len(_compiled(_UNSPACED).findall(text))


def has_unspaced_script(text: str) -> bool:
    return _compiled(_UNSPACED).search(text) is not None


def tag_of(language: Language) -> str:
    return language if isinstance(language, str) else language.tag


def primary(language: Language) -> str:
    """Without its script or region."""
    return tag_of(language).partition("-")[0].lower()


def is_unspaced(language: Language) -> bool:
    return primary(language) in ("zh", "ja")


def commonest(tags: Iterable[str]) -> str:
    counts = Counter(tags)
    return min(counts, key=lambda tag: (-counts[tag], tag != "en", tag), default="en")


def detect_language(text: str) -> str:
    """Chinese where the text is, otherwise English. `words.language_in` knows more, and is slow."""
    han = 0 if text.isascii() else _count(_HAN, text)
    is_chinese = han and _count(_KANA, text) * 5 <= han and han > _count(_LATIN_WORD, text) / 2
    return "zh" if is_chinese else "en"


def _count(pattern: str, text: str) -> int:
    """Unlike `findall`, this needs no memory for each match in a whole book."""
    return sum(1 for _ in _compiled(pattern).finditer(text))


def fold(text: str) -> str:
    """The form in which two spellings of a name, or of a path on any disk, are equal."""
    return unicodedata.normalize("NFC", text).casefold()


def one_line(text: str) -> str:
    joined = text if text.isascii() else _compiled(_WRAPPED).sub("", text)
    return " ".join(joined.split())


def shorten(text: str, limit: int) -> str:
    if size(text) <= limit:
        return text
    kept = text[:limit]
    while size(kept) > limit:
        kept = kept[:-1]
    if " " in kept and not has_unspaced_script(kept[-8:]):
        kept = kept.rsplit(" ", 1)[0]
    return kept.rstrip(" ,;:，；：、") + "…"
