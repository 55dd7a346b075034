"""Cutting a quoted table down to the rows that a question is about."""

from collections.abc import Sequence
from dataclasses import replace

from wiki_build.answering.quotes import Quote
from wiki_build.answering.terms import QuestionTerms
from wiki_build.documents.model import Passage

# With more that fit alike, the question is about the table.
_MOST_ROWS = 3


def narrowed(quotes: Sequence[Quote], terms: QuestionTerms) -> list[Quote]:
    """Each row names its columns, so a header that was quoted above its rows goes."""
    tables = {(q.source, q.passage.first - 2) for q in quotes if _is_table(q.passage)}
    kept = (
        q for q in quotes if not (_is_header(q.passage) and (q.source, q.passage.last) in tables)
    )
    return [replace(q, passage=row) for q in kept for row in _fitting(q.passage, terms)]


def _is_table(passage: Passage) -> bool:
    return not passage.is_code and all(line[:1] == "|" for line in passage.quote.split("\n"))


def _is_header(passage: Passage) -> bool:
    return _is_table(passage) and passage.first == passage.last and ": " not in passage.text


def _fitting(passage: Passage, terms: QuestionTerms) -> list[Passage]:
    numbered = enumerate(passage.quote.split("\n"), passage.first)
    lines = [(number, line) for number, line in numbered if line.strip("|-: ")]
    texts = passage.text.split("; ")
    if not _is_table(passage) or len(lines) != len(texts):
        return [passage]
    shares = [terms.share(terms.held_by(text)) for text in texts]
    rows = [
        Passage(number, number, line, text)
        for (number, line), text, share in zip(lines, texts, shares, strict=True)
        if share == max(shares) and ": " in text
    ]
    return rows if 0 < len(rows) <= _MOST_ROWS else [passage]
