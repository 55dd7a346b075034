"""Words, their stems, how rare they are in the language at large, and which are proper names.

Rarity comes from fixed tables and never from the wiki, so that one edit changes no other page.
"""

import math
import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import Any

from wiki_build.importing import import_without
from wiki_build.text.language import (
    KANA,
    UNSPACED,
    detect_language,
    fold,
    has_unspaced_script,
    is_unspaced,
    size,
)

_WORD = re.compile(rf"[{UNSPACED}]+|[^\W{UNSPACED}]+(?:['’][a-z]+|\+\+|#(?!\w))?")
# The same for ASCII, and quicker.
_ASCII_WORD = re.compile(r"\w+(?:'[a-z]+|\+\+|#(?!\w))?", re.ASCII)
_WORD_IN_NAME = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|[^\W\d_A-Za-z]+")
_NOT_LATIN = re.compile("[^\0-\u024f]")
# On the Zipf scale: "the" is 7.7, "example" 5.3, "borrow" 4.0, and an unlisted word 2.5.
_UNLISTED = 2.5
_FUNCTION_WORD = 5.6
_CAPITALISED = re.compile(
    r"[A-ZÀ-Þ](?<=\b.)[\w’'-]*(?: (?:(?:of|de|van|von|the|of the) )?[A-ZÀ-Þ][\w’'-]*)*"
)
_SENTENCE_START = re.compile(r"(^|[.!?:]\s*|\n)[“\"(]?$")
_OPENER = re.compile(r"(?:^|[.!?:] )([A-ZÀ-Þ]\w+)\b(?! [A-ZÀ-Þ])", re.MULTILINE)
_NEVER_FIRST = re.compile(
    "A|After|All|Also|Although|An|And|As|At|Because|Before|Both|But|By|Despite|During|Each|Every"
    "|For|From|However|If|In|Its|Like|On|Once|See|Since|So|Some|That|The|Then|These|This|Those"
    "|Though|To|Under|Unlike|Until|Use|Using|When|Where|While|With|Mr|Mrs|Ms|Dr"
)
_COMMAND = re.compile("Add|Choose|Click|Create|Install|Open|Press|Run|Select|Type")
_JOINT = re.compile(r" (?:of the|of|the) ")
_CHINESE_NAMES = {"nr", "nrt", "nrfg", "ns", "nt", "nz"}
_QUALIFIER = re.compile(r"\s*[(（][^()（）]*[)）]$")
_LONGEST = 72
_COMMONEST_WORDS, _LEAST_WORDS = 1000, 8
# On the Zipf scale, whose table ends at 3. "Iowa" is 4.2, "Boston" 4.6 and "English" 5.2.
_LISTED, _RARE, _UNCOMMON, _EVERYDAY = 3.0, 4.0, 4.5, 5.2


def words(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text)
    return [word for word, _, _ in tagged_words(text)]


def spelled_out(code: str) -> list[str]:
    """`parseHTTPDate` is three words."""
    return [word.lower() for word in _WORD_IN_NAME.findall(code)]


def tagged_words(text: str) -> list[tuple[str, str, int]]:
    """Each word, its part of speech (for Chinese only), and its offset."""
    if text.isascii():
        return [(match[0], "", match.start()) for match in _ASCII_WORD.finditer(text)]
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
    from Stemmer import Stemmer

    return str(Stemmer("english").stemWord(fold(word).replace("’", "'")))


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
    found = _of_letters(text[:20_000])
    letters = "".join(found)
    if len(_NOT_LATIN.findall(letters)) * 10 > len(letters):
        return False
    lower_case = [word for word in found if word.islower()]
    known = sum(commonness(word) >= 4 for word in lower_case)
    return len(lower_case) < 8 or known * 2 >= len(lower_case)


def language_in(text: str) -> str:
    """By its script, or by its commonest words. English where it shows no other language."""
    if (chinese := detect_language(text)) == "zh":
        return chinese
    found = _of_letters(text)
    if 4 * len(re.findall(f"[{KANA}]", text)) > len(found):
        return "ja"

    def count(language: str) -> tuple[int, int]:
        """Words with a capital are passed over, as in Los Angeles."""
        common = _commonest_words(language)
        held = [word for word in found if word in common]
        return len(held), len(set(held))

    english, _ = count("en")
    if 4 * english >= len(found) or len(found) < _LEAST_WORDS:
        return "en"
    best = max(sorted(_wordfreq().available_languages("small")), key=count)
    hits, kinds = count(best)
    # In another script, few common words are enough.
    share = 15 if 2 * sum(word > "\u0370" for word in found) > len(found) else 5
    is_shown = share * hits >= len(found) and hits > 2 * english and kinds > 3
    return best if is_shown and not is_unspaced(best) else "en"


def _of_letters(text: str) -> list[str]:
    """Its words without digits or signs. A run of Chinese is one."""
    return list(filter(str.isalpha, (_ASCII_WORD if text.isascii() else _WORD).findall(text)))


@cache
def _commonest_words(language: str) -> frozenset[str]:
    """A lone letter says nothing."""
    listed = (w for band in _bands(language) for w in band if len(w) > 1 or not w.isascii())
    return frozenset(islice(listed, _COMMONEST_WORDS))


@cache
def _frequencies(language: str) -> dict[str, float]:
    table: dict[str, float] = {}
    for centibels, band in enumerate(_bands(language)):
        table |= dict.fromkeys(band, _wordfreq().cB_to_freq(-centibels))
    return table


def _bands(language: str) -> list[list[str]]:
    """Its words by frequency, the commonest first. wordfreq's own look-up would keep each table."""
    return list(_wordfreq().read_cBpack(_wordfreq().available_languages("small")[language]))


@cache
def _wordfreq() -> Any:
    # That serves only its tokenizer, and takes longer to import than a table does to read.
    import_without("wordfreq", "ftfy.fixes")
    import wordfreq

    return wordfreq


# Proper names in running text. Capitals show them in English, and the segmenter in Chinese.


def proper_names(text: str, tagged: list[tuple[str, str, int]]) -> set[str]:
    """`tagged` are the text's words. "Battle of Ayacucho" also gives "Ayacucho"."""
    found = {part for name in _capitalised(text) for part in (name, *_JOINT.split(name))}
    # What is also written in lower case only began a sentence.
    found -= {word.capitalize() for word, _, _ in tagged if word.islower()}
    found |= {word for word, tag, _ in tagged if tag in _CHINESE_NAMES and len(word) > 2}
    found.update(re.findall(r"《([^《》\n]{2,20})》", text))
    return {name for name in found if _is_name(name, _EVERYDAY)}


def openers(text: str) -> set[str]:
    """Words that begin a sentence, and are names only if another text shows them to be."""
    return {word for word in _OPENER.findall(text) if _is_name(word, _EVERYDAY)}


def is_distinctive(name: str) -> bool:
    """Whether two pages that hold it are likely to mean the same thing by it."""
    return _is_name(name, _RARE)


@lru_cache(maxsize=50_000)
def is_full_name(name: str) -> bool:
    """Such as a person's or a firm's, which is a reason for a link all by itself."""
    parts = name.split()
    return len(parts) > 1 and name[0].isupper() and min(map(commonness, parts)) < _UNCOMMON


def bare_title(title: str) -> str:
    """What a text calls "Mercury (planet)"."""
    return _QUALIFIER.sub("", title) or title


def _capitalised(text: str) -> Iterator[str]:
    for match in _CAPITALISED.finditer(text):
        name = re.sub(r"['’]s$", "", match[0]).rstrip("-'’")
        first, _, rest = name.partition(" ")
        starts = _SENTENCE_START.search(text[max(0, match.start() - 3) : match.start()])
        # There a capital proves nothing, so a word alone must be unusual in itself.
        is_ordinary = _COMMAND.fullmatch(first) if rest else commonness(first) >= _LISTED
        if _NEVER_FIRST.fullmatch(first) or (starts and is_ordinary):
            name = rest
        if name[:1].isupper() and not has_unspaced_script(name):
            yield name


@lru_cache(maxsize=200_000)
def _is_name(name: str, commonest: float) -> bool:
    parts = words(name)
    if len(parts) > 1:
        return size(name) <= _LONGEST and any(map(is_content_word, parts))
    return bool(parts) and size(parts[0]) > 2 and commonness(parts[0]) < commonest
