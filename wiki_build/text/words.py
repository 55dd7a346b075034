"""Words, their stems, and how rare they are in the language at large.

Rarity comes from fixed tables and never from the wiki, so that one edit changes no other page.
"""

import math
import re
from collections.abc import Iterable
from functools import cache, lru_cache

from wiki_build.text.language import UNSPACED, fold, has_unspaced_script

_WORD = re.compile(rf"[{UNSPACED}]+|[^\W{UNSPACED}]+(?:['’][a-z]+|\+\+|#(?!\w))?")
# On the Zipf scale: "the" is 7.7, "example" 5.3, "borrow" 4.0, and an unlisted word 2.5.
_UNLISTED = 2.5
_FUNCTION_WORD = 5.6


def words(text: str) -> list[str]:
    if text.isascii():
        return _WORD.findall(text)
    return [word for word, _, _ in tagged_words(text)]


def tagged_words(text: str) -> list[tuple[str, str, int]]:
    """Each word, its part of speech (for Chinese only), and its offset."""
    found = []
    for match in _WORD.finditer(text):
        offset = match.start()
        if match[0].isascii() or not has_unspaced_script(match[0]):
            found.append((match[0], "", offset))
            continue
        import rjieba

        for word, tag in rjieba.tag(match[0]):
            found.append((word, tag, offset))
            offset += len(word)
    return found


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    import snowballstemmer

    return str(snowballstemmer.stemmer("english").stemWord(fold(word).replace("’", "'")))


@lru_cache(maxsize=200_000)
def commonness(word: str) -> float:
    table = _frequencies("zh" if has_unspaced_script(word) else "en")
    frequency = table.get(fold(word).replace("’", "'"))
    return math.log10(frequency) + 9 if frequency else _UNLISTED


def is_known_word(word: str) -> bool:
    return commonness(word) > _UNLISTED or has_unspaced_script(word) or not word.isascii()


def rarity(word: str) -> float:
    return max(0.0, 6.5 - commonness(word))


def is_content_word(word: str) -> bool:
    return word.isdigit() or commonness(word) < _FUNCTION_WORD


def content_stems(text: str) -> set[str]:
    return {stem(word) for word in words(text) if is_content_word(word)}


def held_by(text: str, stems: Iterable[str]) -> frozenset[str]:
    """Those of `stems` that a text has."""
    own = set(map(stem, words(text)))
    # Two texts may segment the same Chinese characters differently.
    return frozenset(s for s in stems if s in own or (has_unspaced_script(s) and s in text))


def is_english(text: str) -> bool:
    """False for other scripts, and for Latin text whose words English mostly lacks."""
    found = [word for word in _WORD.findall(text[:20_000]) if word.isalpha()]
    letters = "".join(found)
    if sum(ord(letter) > 0x24F for letter in letters) * 10 > len(letters):
        return False
    lower_case = [word for word in found if word.islower()]
    known = sum(commonness(word) >= 4 for word in lower_case)
    return len(lower_case) < 8 or known * 2 >= len(lower_case)


@cache
def _frequencies(language: str) -> dict[str, float]:
    import wordfreq

    return dict(wordfreq.get_frequency_dict(language, "small"))
