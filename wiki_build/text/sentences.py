"""Where sentences and clauses end."""

import re
from itertools import pairwise

_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\b[A-Z])(?<!\b[DMS][rt])(?<!\bMrs)"
    r"[.!?][\"'”’)\]*_]*\s+(?![\sa-z])"
    r"|[。！？]+[”’」』）*_]*\s*"
)
_CLAUSE_END = re.compile(r"[,;:.!?]\s+|[，；：、]\s*")
_WORD_END = re.compile(r"\s+")
_WORD = re.compile(r"[^\W_]")
_ANYWHERE = re.compile(r".{1,100}", re.DOTALL)
_ITEM = re.compile(r"(?m)^[ \t>]*(?:[-*+]|\d+[.)])[ \t]+")

# From the best place to cut to the worst.
BOUNDARIES = (_SENTENCE_END, _CLAUSE_END, _WORD_END, _ANYWHERE)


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
