"""Finding the lines that a PDF's bookmarks name."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from wiki_build.readers.pdf.model import Line
from wiki_build.readers.pdf.numbering import title_key
from wiki_build.text.markup import loose_key

_MOST_LINES = 4


class Bookmark(NamedTuple):
    title: str
    level: int
    page: int


def mark_headings(lines: Sequence[Line], bookmarks: Sequence[Bookmark], body_size: float) -> None:
    """Of one page."""
    named: dict[str, list[Sequence[Line]]] = defaultdict(list)
    for start in range(len(lines) if bookmarks else 0):
        for end in range(start + 1, min(start + _MOST_LINES, len(lines)) + 1):
            run = lines[start:end]
            if not loose_key(run[0].text) or abs(run[-1].size - run[0].size) > 1:
                break
            text = " ".join(line.text for line in run)
            for key in {title_key(text), loose_key(text)}:
                named[key].append(run)
    for bookmark in bookmarks:
        runs = named[loose_key(bookmark.title)] + named[title_key(bookmark.title)]
        free = [run for run in runs if not any(line.level for line in run)]
        if not free:
            continue
        best = max(free, key=lambda run: (run[0].size, run[0].is_bold))
        if best[0].size > body_size or best[0].is_bold or not best[-1].text.endswith((".", "。")):
            for line in best:
                line.level, line.continues = bookmark.level, line is not best[0]
            # Capitals are the style's, and the bookmark has the author's own spelling.
            printed = " ".join(line.text for line in best)
            if printed.isupper() and loose_key(printed) == loose_key(bookmark.title):
                for line in best:
                    line.rename("" if line.continues else bookmark.title)
