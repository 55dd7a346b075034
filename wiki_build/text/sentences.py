"""Where lines, sentences and clauses end, and where to cut a long run of text."""

import re
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

_SENTENCE_END = re.compile(
    r"[.!?](?<!\be\.g.)(?<!\bi\.e.)(?<!\bvs.)(?<!\b[A-Z].)(?<!\b[DMS][rt].)(?<!\bMrs.)"
    r"[\"'”’)\]*_]*\s+(?![\sa-z])"
    r"|[。！？]+[”’」』）*_]*\s*"
)
_CLAUSE_END = re.compile(r"[,;:.!?]\s+|[，；：、]\s*")
_WORD_END = re.compile(r"\s+")
_WORD = re.compile(r"[^\W_]")
_ANYWHERE = re.compile(r".{1,100}", re.DOTALL)
_ITEM = re.compile(r"(?m)^[ \t>]*(?:[-*+]|\d+[.)])[ \t]+")

# From the best place to cut to the worst.
BOUNDARIES = (_SENTENCE_END, _CLAUSE_END, _WORD_END, _ANYWHERE)


def line_before(text: str, at: int, reach: int = 200) -> str:
    """What stands before the offset in its line. The reach keeps a giant line quick to read."""
    return text[max(0, at - reach) : at].rpartition("\n")[2]


def line_after(text: str, at: int, reach: int = 200) -> str:
    return text[at : at + reach].partition("\n")[0]


def split_sentences(text: str) -> list[str]:
    cuts = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    return [sentence for start, end in pairwise(cuts) if (sentence := text[start:end].strip())]


def sentence_spans(markdown: str) -> list[tuple[int, int]]:
    """Of its sentences and the items of its lists. An item's mark stays with its first sentence."""
    marks = [match.span() for match in _ITEM.finditer(markdown)]
    ends = {match.end() for match in _SENTENCE_END.finditer(markdown)}
    cuts = [0]
    for cut in sorted(ends - {end for _, end in marks} | {start for start, _ in marks}):
        if _WORD.search(markdown, cuts[-1], cut) and _WORD.search(markdown, cut):
            cuts.append(cut)
    return [(a, a + len(markdown[a:b].rstrip())) for a, b in pairwise([*cuts, len(markdown)])]


def without_item_mark(markdown: str) -> str:
    return markdown[mark.end() :] if (mark := _ITEM.match(markdown)) else markdown


def whole_sentences(markdown: str, span: tuple[int, int]) -> tuple[int, int]:
    """The span, widened to the sentences or the items of a list that it reaches into."""
    breaks = [(match.end(), match.end()) for match in _SENTENCE_END.finditer(markdown)]
    breaks += [match.span() for match in _ITEM.finditer(markdown)]
    start = max((end for _, end in breaks if end <= span[0]), default=0)
    end = min((start for start, _ in breaks if start >= span[1]), default=len(markdown))
    return start, max(span[1], len(markdown[:end].rstrip()))


# Cutting a long run of text so that an edit moves no cut far from itself.


class Piece(NamedTuple):
    text: str
    size: int
    # How bad a place the start of this piece is for a cut; 0 is the best.
    penalty: int = 0


def local_cuts(pieces: Sequence[Piece], limit: int) -> list[range]:
    """Group pieces into runs of at most `limit`, unless a single piece is larger.

    A cut falls before each piece that ranks best among its neighbours, by penalty and then by a
    hash of its opening. Filling runs from the top would let one insertion shift all later cuts.
    """
    starts = [0, *accumulate(piece.size for piece in pieces)]
    total, reach = starts[-1], limit // 5
    if total <= limit:
        return [range(len(pieces))]
    ranks = [(piece.penalty, zlib.crc32(piece.text[:40].encode())) for piece in pieces]
    cuts = [0]
    for index in range(1, len(pieces)):
        if reach <= starts[index] <= total - reach:
            first = bisect_left(starts, starts[index] - reach)
            last = min(bisect_right(starts, starts[index] + reach), len(pieces))
            if all(ranks[index] < ranks[other] for other in range(first, last) if other != index):
                cuts.append(index)
    runs = []
    for first, end in pairwise([*cuts, len(pieces)]):
        # Repeated text has no best place, so what is still too long is filled from its top.
        for index in range(first + 1, end):
            if starts[index + 1] - starts[first] > limit:
                runs.append(range(first, index))
                first = index
        runs.append(range(first, end))
    return runs
