"""What two pages are both about. A word that both happen to use is no subject."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from wiki_build.pages.titles import is_generic, tidy
from wiki_build.pages.wording import FEWEST_LETTERS, Profile, Wording, around, term_key
from wiki_build.text.language import fold, has_unspaced_script, size
from wiki_build.text.sentences import split_sentences
from wiki_build.text.words import commonness, is_content_word, stem, tagged_words, words

# On the Zipf scale, whose table ends at 3.
_LISTED, _EVERYDAY = 3.0, 4.0
# A page dwells on what it says once in 60 words; or three times, and once in 150 words.
_DWELLING, _OFTEN, _THINLY = 60, 3, 150


class Subject(NamedTuple):
    words: str
    # The other page's heading that has them, unless its title does.
    under: str


class _Word(NamedTuple):
    stem: str
    start: int
    end: int
    is_noun: bool


def heading_stems(page: Profile) -> set[str]:
    return {word.stem for text in _headings(page) for run in _runs(text) for word in run}


class Subjects:
    """What one page speaks of."""

    def __init__(self, page: Wording, profile: Profile, is_rare: Callable[[str], bool]) -> None:
        """`is_rare` tells whether few pages have a stem in their headings."""
        self.profile, self._page, self._is_rare = profile, page, is_rare
        self._prose = _stems(". ".join(page.texts("prose")))
        self._headings = _stems(". ".join(_headings(profile)))
        self._length = self._prose.count(" ") // 2

    def means(self, name: str) -> bool:
        """Whether it mentions a name more than in passing. An unusual one always counts."""
        key, is_unusual = _stems(name), min(map(commonness, words(name))) < _LISTED
        return is_unusual or key in self._headings or self._dwells_on(key)

    def heading_over(self, name: str) -> str:
        """That of the first passage with the name, unless it says nothing."""
        passages = zip(self._page.passages, self._page.under, strict=True)
        above = next((under for (_, text), under in passages if fold(name) in fold(text)), ())
        return next((h for h in map(tidy, reversed(above)) if h in self.profile.headings), "")

    def sentence_with(self, name: str) -> str:
        # The items of a list are joined by semicolons.
        items = (item for text in self._page.texts("prose") for item in text.split("; "))
        texts = (text for text in items if fold(name) in fold(text))
        found = (s for text in texts for s in split_sentences(text) if _stems(name) in _stems(s))
        return next((around(name, s) for s in found if size(s) > size(name) + FEWEST_LETTERS), "")

    def shared(self, other: Profile, titles: Iterable[str]) -> Subject | None:
        """The longest that the other has a title or a heading for.

        Not one that has a page of its own among `titles`, nor that of a parent of both.
        """
        family = other.within if other.within == self.profile.within else ""
        taken = _stems(". ".join((*titles, family)))
        found = []
        for number, text in enumerate(_headings(other)):
            for key, run in _noun_spans(text):
                if key not in self._prose or key in taken:
                    continue
                said = text[run[0].start : run[-1].end]
                if len(run) > 1:
                    is_meant = key in self._headings or self._dwells_on(key)
                else:
                    is_meant = not number and self._shares_word(said, other)
                if is_meant and not is_generic(said) and any(self._is_rare(w.stem) for w in run):
                    found.append((len(run), Subject(said, text if number else "")))
        return max(found, key=lambda each: each[0])[1] if found else None

    def _dwells_on(self, key: str) -> bool:
        least = max(1, min(_OFTEN, self._length / _DWELLING), self._length / _THINLY)
        return self._prose.count(key) >= least

    def _shares_word(self, word: str, other: Profile) -> bool:
        """One word must be a key term of both and head this page too, but for a mere note."""
        is_key = all(term_key(word) in map(term_key, p.terms) for p in (self.profile, other))
        is_telling = commonness(word) < _EVERYDAY and _stems(word) in self._headings
        return (is_key and is_telling) or self._length <= _DWELLING // 2


def _headings(page: Profile) -> tuple[str, ...]:
    """First its title, without the parent's that stands in it."""
    parts = re.split(": |：", page.title, maxsplit=1)
    return (parts[-1] if page.within else page.title, *page.headings)


@lru_cache(maxsize=256)
def _stems(text: str) -> str:
    """Each between spaces, with a mark wherever more than white space parts two words."""
    pieces, end = [], 0
    for word, _, start in tagged_words(text):
        pieces.append(f"{'|' * bool(text[end:start].strip(' -'))} {stem(word)} ")
        end = start + len(word)
    return "".join(pieces)


@lru_cache(maxsize=4096)
def _noun_spans(text: str) -> list[tuple[str, tuple[_Word, ...]]]:
    """The parts of its runs that end in a noun, each after its stems."""
    spans = (r[a:b] for r in _runs(text) for a in range(len(r)) for b in range(a + 1, len(r) + 1))
    return [("".join(f" {w.stem} " for w in span), span) for span in spans if span[-1].is_noun]


@lru_cache(maxsize=50_000)
def _runs(text: str) -> tuple[tuple[_Word, ...], ...]:
    """Of words that say something and stand side by side."""
    runs: list[list[_Word]] = []
    end = -1
    for word, tag, start in tagged_words(text):
        is_piece = len(word) < 2 and has_unspaced_script(word) and tag[:1] != "n"
        if is_piece or word.isdigit() or not is_content_word(word):
            continue
        if end < 0 or text[end:start].strip(" -"):
            runs.append([])
        end = start + len(word)
        is_noun = tag[0] == "n" or tag == "vn" if tag else not word.endswith(("ed", "ly"))
        runs[-1].append(_Word(stem(word), start, end, is_noun))
    return tuple(map(tuple, runs))
