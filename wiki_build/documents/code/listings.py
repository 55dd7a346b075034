"""Lines of code as fenced blocks, whose passages can be found by meaning."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from wiki_build.documents.model import Block, Passage
from wiki_build.documents.passages import BLOCK_SIZE, CODE_PASSAGE_SIZE, PASSAGE_SIZE
from wiki_build.text.language import shorten
from wiki_build.text.markup import backticks_around

# Enough for a short function, or for one step of a long one.
_PASSAGE_SIZE = 700
_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|[^\W\d_A-Za-z]+")
_KEYWORDS = frozenset(
    re.findall(
        r"\w+",
        """self this cls def fn func function let var const mut pub public private protected static
        final void if else elif end return none null nil true false str int bool any""",
    )
)


def listing(
    source: Sequence[str], first: int, shown: Sequence[str], language: str, about: str | None = None
) -> list[Block]:
    """`shown` are the source's lines from row `first`, perhaps without the marks of a comment.

    Code that is `about` something, such as its function's name, is given a gist.
    """
    blocks = []
    for block in _runs(shown, range(len(shown)), BLOCK_SIZE):
        passages = []
        for rows in _runs(shown, block, _PASSAGE_SIZE):
            lines = first + rows.start + 1, first + rows.stop
            quote = "\n".join(source[lines[0] - 1 : lines[1]]).strip()[:CODE_PASSAGE_SIZE]
            text = _dedented(shown, rows).strip("\n")[:CODE_PASSAGE_SIZE]
            gist = "" if about is None else _gist(about, text)
            passages.append(Passage(*lines, quote, text, is_code=True, gist=gist))
        fence = backticks_around(text := _dedented(shown, block), 3)
        parts = (f"{fence}{language}\n{text}\n{fence}",)
        lines = first + block.start + 1, first + block.stop
        blocks.append(Block("code", *lines, parts, tuple(passages)))
    return blocks


def spelled_out(code: str) -> list[str]:
    """`parseHTTPDate` is three words."""
    return [word.lower() for word in _WORD.findall(code)]


def _gist(about: str, code: str) -> str:
    said = [word for word in spelled_out(code) if len(word) > 1 and word not in _KEYWORDS]
    words = " ".join(dict.fromkeys(said))
    return shorten(f"{' '.join(spelled_out(about))}: {words}", PASSAGE_SIZE) if said else ""


def _dedented(lines: Sequence[str], rows: range) -> str:
    return textwrap.dedent("\n".join(lines[row].rstrip() for row in rows))


def _runs(lines: Sequence[str], rows: range, limit: int) -> Iterator[range]:
    """Without blank lines at their ends, and cut at a blank line where there is one."""
    start, gap, filled = None, None, 0
    last = rows.start
    for row in rows:
        if not (length := len(lines[row].strip())):
            continue
        if start is not None and row > last + 1:
            gap = last + 1, row, filled
        if start is not None and filled + length > limit:
            end, following, before = gap if gap and gap[2] > limit // 4 else (last + 1, row, filled)
            yield range(start, end)
            start, gap, filled = following, None, filled - before
        start, last, filled = row if start is None else start, row, filled + length
    if start is not None:
        yield range(start, last + 1)
