"""Where in its original a line of a Markdown copy stands: on which page, slide or sheet."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from wiki_build.text.language import one_line, shorten

# Each with the line from which it holds.
Places = Sequence[tuple[int, str]]

MARK = re.compile(r"^<!-- at: (.+) -->$", re.MULTILINE)
_LONGEST = 40


def place_mark(place: str) -> str:
    """A block of its own. Citations of what follows name the place, as in "p. 3" or "slide 2"."""
    words = one_line(re.sub(r"[\[\]|#^<>`*_\\%]|--+", " ", place))
    return f"<!-- at: {shorten(words, _LONGEST) or '?'} -->"


def places_in(text: str) -> tuple[tuple[int, str], ...]:
    places, line, offset = [], 1, 0
    for mark in MARK.finditer(text):
        line, offset = line + text.count("\n", offset, mark.start()), mark.start()
        places.append((line, mark[1]))
    return tuple(places)


def place_at(places: Places, line: int) -> str:
    index = bisect_right(places, line, key=lambda place: place[0])
    return places[index - 1][1] if index else ""
