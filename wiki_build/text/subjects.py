"""Whether two texts are versions of one, or only made from one template.

Words are held as hashes, so that what is stored of a deleted text does not repeat it.
"""

import posixpath
import re
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from wiki_build.text.language import has_unspaced_script
from wiki_build.text.words import commonness, is_content_word, stem, tagged_words

_READ, _SAMPLE = 20_000, 16
# On the Zipf scale. A commoner word has its capital only because it opens a sentence.
_COMMON, _COMMON_CHINESE = 4.7, 3.5
_ORDINAL = re.compile(r"^\W*\d{1,3}(?:\.\d+)*[-_.)、 ]+(?=\D)")
_DATE = re.compile(r"\d{4}[-/.年]\d\d?[-/.月]\d\d?")
LAST_SAVED = re.compile(r"(?im)^[\w -]*(?:updated?|modified|lastmod|edited)[\w -]*:.*")


class Subject(NamedTuple):
    """In the order in which `packed` stores them."""

    # Of all its words in order, but for the title; and of the numbers in its title and file name.
    body: frozenset[str]
    numbers: frozenset[str]
    # Proper names, dates, and those words of its title and path that it repeats.
    names: frozenset[str]
    title: frozenset[str]
    words: frozenset[str]

    @property
    def packed(self) -> str:
        sample = sorted(self.words)[:_SAMPLE]
        return "/".join(" ".join(sorted(part)) for part in (*self[:-1], sample))


def subject_of(title: str, body: str, path: str = "", *, only_labels: bool = False) -> Subject:
    """With `only_labels`, nothing is a name that the title and the path lack."""
    body = LAST_SAVED.sub("", body[:_READ])
    tagged = tagged_words(body)
    dates = _DATE.findall(body)
    words = word_hashes([*(word for word, _, _ in tagged), *dates])
    place = re.sub("[-_]", " ", posixpath.splitext(path)[0])
    labels = word_hashes(word for word, _, _ in tagged_words(f"{title} {place}"))
    proper = [*(word for word, tag, at in tagged if _is_name(word, tag, body, at)), *dates]
    numbered = (_ORDINAL.sub("", label) for label in (title, posixpath.basename(place)))
    numbers = " ".join(re.findall(r"(?<![A-Za-z\d])[A-UW-Za-uw-z]?\d+", " ".join(numbered)))
    return Subject(
        body=frozenset([_hash(" ".join(word for word, _, _ in tagged))]),
        numbers=frozenset([_hash(" ".join(sorted(set(numbers.split()))))] if numbers else ()),
        names=(labels & words) | word_hashes(() if only_labels else proper),
        title=word_hashes(word for word, _, _ in tagged_words(_ORDINAL.sub("", title))),
        words=words,
    )


def is_same_subject(old: Subject, new: Subject) -> bool:
    """Of texts that are alike. They are not if one name or number has given way to another."""
    if old.body == new.body:
        return True
    if old.numbers and new.numbers and old.numbers != new.numbers:
        return False
    is_reworded = not (old.words <= new.words or new.words <= old.words)

    def lost(one: Subject, other: Subject) -> bool:
        names = one.names | one.title if is_reworded else one.names
        return bool(names - other.words - other.title - other.names)

    return not (lost(old, new) and lost(new, old))


def is_version_of(packed: str, new: Subject) -> bool:
    """True also if nothing was stored."""
    parts = [frozenset(part.split()) for part in packed.split("/")]
    if len(parts) != len(new):
        return True
    old = Subject(*parts)
    return 2 * len(old.words & new.words) >= len(old.words) and is_same_subject(old, new)


def word_hashes(words: Iterable[str]) -> frozenset[str]:
    return frozenset(_hash(stem(word)) for word in words if is_content_word(word))


def _is_name(word: str, tag: str, text: str, at: int) -> bool:
    if has_unspaced_script(word):
        is_rare = tag not in ("m", "t") and commonness(word) < _COMMON_CHINESE
        return is_rare or tag in ("nr", "ns", "nt", "nz")
    is_inside = re.search(r"[\w,:] [*_\[]*\Z", text[max(0, at - 6) : at])
    return word[0].isupper() and bool(is_inside or commonness(word) < _COMMON)


def _hash(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"[:6]
