"""Comparing a copy with the text that its file shows, whatever the format."""

import html
import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from itertools import accumulate

import ahocorasick

from wiki_build.documents.places import place_at, places_in
from wiki_build.text.language import UNSPACED
from wiki_build.text.phrases import counted

_TOLERATED = 0.02
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
# Only the tags that readers write, since code may show others.
_MARKUP = re.compile(r"\]\([^\s()]*\)|<!-- at: .* -->|(?<!\\)</?(?:br|su[bp]|del|strong|em|[bi])>")
# A shorter line could stand anywhere in the copy.
_TELLING_LENGTH = 12


def loss_warnings(own_text: str, markdown: str) -> tuple[str, ...]:
    """It quotes nothing, since what a converter dropped may be hidden or secret."""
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
