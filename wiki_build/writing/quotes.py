"""Finding a model's quote in a text. Only words count, so what is published is the text's own."""

import re
from difflib import SequenceMatcher
from unicodedata import normalize

from wiki_build.documents.draft import Span
from wiki_build.text.language import UNSPACED, fold
from wiki_build.text.typography import LOWERED, RAISED, struck_spans

_SHIFTED = RAISED + LOWERED
_TOKEN = re.compile(
    rf"[{UNSPACED}]|(?:(?=\w)[{_SHIFTED}])+"
    rf"|(?:[^\W_{UNSPACED}{_SHIFTED}][\u0300-\u036f]*)+(?:\+\+|#(?!\w))?"
)
_GAP = re.compile(r"…+|\.{3,}")
_OPENS = re.compile(r"(?:[`*_\[(<\"'“‘（《「$€£¥#@/~+−-]|(?<!\S)\.)*\Z")
_CLOSES = re.compile(r"(?:\]\([^\s)]*\)|</su[pb]>|[`*_\])>\"'”’）》」%°+#.!?。！？])*")


def find_quote(quote: str, text: str) -> Span | None:
    """An ellipsis stands for any words. The span takes in the marks that cling to its ends."""
    tokens = list(_TOKEN.finditer(text))
    found = [fold(token[0]) for token in tokens]
    pieces = [words for piece in _GAP.split(quote) if (words := tokens_of(piece))]
    firsts, end = [], 0
    for piece in pieces:
        first = _index(found, piece, end, len(found))
        if first is None:
            return None
        firsts.append(first)
        end = first + len(piece)
    if not pieces:
        return None
    # The opening words may stand several times before the rest; the nearest is the one meant.
    first, limit = firsts[0], firsts[1] if len(firsts) > 1 else 0
    while (later := _index(found, pieces[0], first + 1, limit)) is not None:
        first = later
    return _with_marks(text, tokens[first].start(), tokens[end - 1].end())


def span_in_source(span: Span, visible: str, raw: str) -> tuple[Span, Span]:
    """The span of the text as a reader sees it, and where it stands among links, tags and comments.

    It is cut to the words that the source has, which leaves out a label that we put before them.
    """
    seen, written = list(_TOKEN.finditer(visible)), list(_TOKEN.finditer(raw))
    inside = [i for i, token in enumerate(seen) if span[0] <= token.start() < span[1]]
    struck = struck_spans(raw)
    written = [t for t in written if not any(start <= t.start() < end for start, end in struck)]
    ours, theirs = ([normalize("NFKC", token[0]) for token in each] for each in (seen, written))
    place = {i: i for i in inside}
    if ours != theirs:
        runs = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
        place = {run.a + i: run.b + i for run in runs for i in range(run.size)}
    if not (found := [i for i in inside if i in place]):
        return span, (0, len(raw))
    if found[0] != inside[0]:
        span = _with_marks(visible, seen[found[0]].start(), span[1])[0], span[1]
    return span, _with_marks(raw, written[place[found[0]]].start(), written[place[found[-1]]].end())


def has_same_words(one: str, other: str) -> bool:
    return tokens_of(one) == tokens_of(other)


def tokens_of(text: str) -> list[str]:
    return [fold(token) for token in _TOKEN.findall(text)]


def _index(words: list[str], piece: list[str], start: int, end: int) -> int | None:
    places = range(start, end - len(piece) + 1)
    return next(
        (i for i in places if words[i] == piece[0] and words[i : i + len(piece)] == piece), None
    )


def _with_marks(text: str, start: int, end: int) -> Span:
    opening, closing = _OPENS.search(text, max(0, start - 8), start), _CLOSES.match(text, end)
    assert opening and closing
    return opening.start(), closing.end()
