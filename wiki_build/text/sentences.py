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
_ANYWHERE = re.compile(r".{1,100}", re.DOTALL)

# From the best place to cut to the worst.
BOUNDARIES = (_SENTENCE_END, _CLAUSE_END, _WORD_END, _ANYWHERE)


def split_sentences(text: str) -> list[str]:
    cuts = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    return [sentence for start, end in pairwise(cuts) if (sentence := text[start:end].strip())]
