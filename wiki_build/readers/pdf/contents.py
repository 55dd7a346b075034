"""Leaving out a printed table of contents, but not a price list that looks like one."""

import re
from collections.abc import Sequence
from itertools import pairwise

from wiki_build.readers.pdf.model import Line, Page, lines_of
from wiki_build.readers.pdf.numbering import title_key

_LEADER = re.compile(r"(?:[.·…_] ?){3} ?(\d{1,4}|[ivxlc]{1,7})$")
_PAGE_AT_END = re.compile(r" (?:\d{1,4}|[ivxlc]{1,7})$")
_HEADING = re.compile(
    r"(table ?of ?)?contents|list ?of ?(tables|figures|examples)|目 ?[录錄次]|表格|插图",
    re.IGNORECASE,
)
_FEWEST = 3


def drop_contents(pages: Sequence[Page]) -> list[int]:
    """Gives the numbers of the pages on which it stood."""
    found: list[int] = []
    printed: set[str] = set()
    for page in pages:
        lines = lines_of(page.pieces)
        entries = {i: m for i, line in enumerate(lines) if (m := _LEADER.search(line.text))}
        goes_on = page.number - 1 in found[-1:]
        if not entries:
            continue
        first, last = min(entries), max(entries)
        headings = [i for i in range(first) if _HEADING.fullmatch(lines[i].text)]
        numbers = [int(entry[1]) for entry in entries.values() if entry[1].isdigit()]
        if sum(a > b for a, b in pairwise(numbers)) * 5 > len(numbers):
            continue
        if not (headings or goes_on):
            printed = printed or {title_key(p.text) for other in pages for p in other.pieces}
            named = (title_key(lines[i].text[: entry.start()]) for i, entry in entries.items())
            is_listed = max(numbers, default=0) <= len(pages) and len(entries) >= _FEWEST
            if not is_listed or sum(key in printed for key in named if key) * 2 < len(entries):
                continue
        # Chapters often have no leaders.
        while first and _PAGE_AT_END.search(lines[first - 1].text):
            first -= 1
        while last + 1 < len(lines) and _is_bare_entry(lines[last + 1]):
            last += 1
        dropped = [lines[i] for i in headings]
        dropped += (lines[i] for i in range(first, last + 1) if _is_in_list(lines, i, last))
        gone = {piece for line in dropped for piece in line.pieces}
        page.pieces = [piece for piece in page.pieces if piece not in gone]
        found.append(page.number)
    return found


def _is_bare_entry(line: Line) -> bool:
    return len(line.pieces) > 1 and line.pieces[-1].text.isdigit()


def _is_in_list(lines: list[Line], index: int, last: int) -> bool:
    """An entry, or the start of one that wraps. Prose between two lists is neither."""
    texts = [line.text for line in lines[index : min(last + 1, index + 3)]]
    is_entry = [bool(_LEADER.search(text) or _PAGE_AT_END.search(text)) for text in texts]
    is_prose = any(
        line.ends_sentence for line in lines[index : index + [*is_entry, True].index(True)]
    )
    return any(is_entry) and not is_prose
