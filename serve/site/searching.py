"""The words of the pages, weighed by BM25 and cut into files, of which a search loads a few."""

import math
import re
import unicodedata
from collections import Counter, defaultdict

from wiki_build.search.rows import searchable
from wiki_build.text.words import stem

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75
_TITLE_WEIGHT, _HEADING_WEIGHT = 5, 2
_ENTRIES_IN_A_FILE = 5000
# By a stem and its spellings, with spaces between: page numbers and weights in turn.
Shard = dict[str, list[int]]


class WordIndex:
    """static/search.js cuts a query and chooses a file in the same way."""

    def __init__(self) -> None:
        self._spellings: dict[str, set[str]] = defaultdict(set)
        self._counts: dict[str, list[tuple[int, int]]] = defaultdict(list)
        self._lengths: list[int] = []

    def add(self, names: str, headings: str, text: str) -> None:
        """Pages are numbered as they come."""
        counts = Counter[str]()
        for part, weight in ((names, _TITLE_WEIGHT), (headings, _HEADING_WEIGHT), (text, 1)):
            plain = searchable(unicodedata.normalize("NFKC", part).lower())
            for word, count in Counter(re.findall(r"[^\W_]{1,40}", plain)).items():
                self._spellings[root := stem(word)].add(word)
                counts[root] += count * weight
        for root, count in counts.items():
            self._counts[root].append((len(self._lengths), count))
        self._lengths.append(counts.total())

    def shards(self) -> list[Shard]:
        size = sum(map(len, self._counts.values())) // _ENTRIES_IN_A_FILE + 1
        shards: list[Shard] = [{} for _ in range(size)]
        mean = sum(self._lengths) / max(len(self._lengths), 1)
        for root, counts in sorted(self._counts.items()):
            rarity = math.log(1 + (len(self._lengths) - len(counts) + 0.5) / (len(counts) + 0.5))
            entries: list[int] = []
            for page, count in counts:
                length = 1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * self._lengths[page] / mean
                entries += page, math.ceil(20 * rarity * count / (count + _SATURATION * length))
            spellings = sorted({root, *self._spellings[root]})
            for word in spellings:
                # By two letters, so that a word's beginning leads to the same file.
                number = sum(ord(letter) * 31**n for n, letter in enumerate(word[:2]))
                shards[number % size][" ".join(spellings)] = entries
        return shards
