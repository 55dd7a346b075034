"""Whether a text holds a right answer, whatever its case, punctuation, articles and width."""

import re
import unicodedata
from collections.abc import Iterable

from wiki_build.text.language import UNSPACED

# Thai has no spaces either, and Korean joins its particles to the noun.
_BY_CHARACTER = f"{UNSPACED}\u0e00-\u0e7f\uac00-\ud7a3"
# A decimal point, and the signs of C++ and C#, are part of their word.
_WORD = re.compile(
    rf"(?=\w)[{_BY_CHARACTER}]|(?:[^\W_{_BY_CHARACTER}]|(?<=\d)\.(?=\d))+(?:\+\+|#(?![a-z\d]))?"
)
_THOUSANDS = re.compile(r"(?<!\d)\d{1,3}(?:,\d{3})+(?!\d)")
# The A that ends "vitamin A" is none.
_ARTICLE = re.compile(r"(?<![\w.])(?:a|an|the)\s+(?=\W*\w)")
_YES_OR_NO = (["yes"], ["no"])


def holds_answer(text: str, answers: Iterable[str]) -> bool:
    text = _plain(text)
    whole, bare = _words(text), _words(_ARTICLE.sub(" ", text))
    for answer in map(_plain, answers):
        wanted = _words(answer)
        if not wanted:  # An operator, say.
            is_held = bool(answer) and answer in text
        elif wanted in _YES_OR_NO:  # Any long text has a "no" somewhere.
            is_held = whole[:1] == wanted
        else:
            is_held = _spells(whole, wanted) or _spells(bare, _words(_ARTICLE.sub(" ", answer)))
        if is_held:
            return True
    return False


def is_yes_or_no(answer: str) -> bool:
    return _words(_plain(answer)) in _YES_OR_NO


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().strip()
    return _THOUSANDS.sub(lambda number: number[0].replace(",", ""), text)


def _words(text: str) -> list[str]:
    return _WORD.findall(text)


def _spells(words: list[str], wanted: list[str]) -> bool:
    """Whether a run of whole words does, however it is divided: "U.S." is "US"."""
    if not wanted:
        return False
    (text, starts, ends), (sought, _, _) = _joined(words), _joined(wanted)
    return any(text.startswith(sought, at) and at + len(sought) in ends for at in starts)


def _joined(words: list[str]) -> tuple[str, list[int], set[int]]:
    text, starts, ends = "", [], set()
    for word in words:
        if text[-1:].isdigit() and word[0].isdigit():  # "1, 2" is not "12".
            text += " "
        starts.append(len(text))
        text += word
        ends.add(len(text))
    return text, starts, ends
